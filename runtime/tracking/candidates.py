"""What a track asks to have searched, and the candidates that it gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from moetrack.runtime.geometry import iou
from moetrack.runtime.result import Box, Expert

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
    """An object that one search found. Its box is the most confident expert's."""

    box: Box
    expert: Expert
    scores: dict[Expert, float]
    search: Search
    mismatch: float = -1.0
    """Positive where its colours are more a distractor's than the target's. It is the logarithm of a ratio."""
    penalty: float = 0.0
    """In score, for that mismatch."""

    @property
    def confidence(self) -> float:
        return self.scores[self.expert]

    @property
    def score(self) -> float:
        return self.scores[self.expert] - self.penalty


def merge_experts(found: Mapping[Expert, Sequence[Detection]], search: Search, same_object: float) -> list[Candidate]:
    """Non-maximum suppression across the experts, at an IoU of `same_object`. The best comes first."""
    candidates: list[Candidate] = []
    detections = [(one, expert) for expert, own in found.items() for one in own]
    for (score, box), expert in sorted(detections, key=lambda pair: -pair[0].score):
        if known := next((one for one in candidates if iou(one.box, box) > same_object), None):
            known.scores[expert] = max(known.scores[expert], score)
        else:
            candidates.append(Candidate(box, expert, dict.fromkeys(found, 0.0) | {expert: score}, search))
    return candidates
