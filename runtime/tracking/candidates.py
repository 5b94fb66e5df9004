"""What a track asks to have searched, and the candidates that it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from moetrack.runtime.geometry import iou
from moetrack.runtime.result import Box, Expert
from moetrack.runtime.tracking.settings import Settings

Purpose = Literal["follow", "correlate", "guess", "tile", "verify", "retry", "scan"]
"""At the prediction, by the network or by correlation; at a second guess at it; re-detection's wide, centred and
second looks; for look-alikes."""


class Search(NamedTuple):
    purpose: Purpose
    around: Box
    first_only: bool = False
    """Whether the first template stands in for the recent one."""
    masked: Box | None = None
    """A map shows only the likeliest object, so what is to be seen past must be painted out."""
    may_rest: bool = False
    """Whether one camera may be left out."""
    other_view: bool = False
    """Whether to turn the crop by the camera's roll if the track does not, and the other way round."""
    narrow: bool = False
    """Whether the middle of the window is enough."""


class Detection(NamedTuple):
    """A local maximum of one expert's map, in the picture."""

    score: float
    box: Box


@dataclass(frozen=True, eq=False)
class Candidate:
    """An object that one search found. Its expert is the most confident one."""

    box: Box
    expert: Expert
    scores: dict[Expert, float]
    search: Search
    mismatch: float = -1.0
    """Positive where its colours are more a distractor's than the target's. It is the logarithm of a ratio."""
    penalty: float = 0.0
    """In score, for colours that are not the target's. It counts against a find whose place does not vouch for it."""

    @property
    def score(self) -> float:
        return self.scores[self.expert]


def merge_experts(found: Mapping[Expert, Sequence[Detection]], search: Search, settings: Settings) -> list[Candidate]:
    """Weighted boxes fusion across the experts, whose errors partly cancel. The best comes first."""
    objects: list[dict[Expert, Detection]] = []
    detections = [(one, expert) for expert, own in found.items() for one in own]
    for one, expert in sorted(detections, key=lambda pair: -pair[0].score):
        known = (votes for votes in objects if iou(next(iter(votes.values())).box, one.box) > settings.same_object)
        if votes := next(known, None):
            votes.setdefault(expert, one)
        else:
            objects.append({expert: one})
    return [
        Candidate(
            _mean_box(list(votes.values()), settings.fusion_power),
            next(iter(votes)),
            {expert: votes[expert].score if expert in votes else 0.0 for expert in found},
            search,
        )
        for votes in objects
    ]


def _mean_box(votes: Sequence[Detection], power: float) -> Box:
    """The best comes first."""
    (best, mean), total = votes[0], 1.0
    for score, box in votes[1:] if best else ():
        weight = (score / best) ** power
        total += weight
        mean = between(mean, box, weight / total)
    return mean


def between(box: Box, other: Box, share: float) -> Box:
    """So much of the way from one box to the other."""
    x, y, w, h = (start + share * (end - start) for start, end in zip(box, other, strict=True))
    return x, y, w, h
