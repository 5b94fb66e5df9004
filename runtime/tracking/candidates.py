"""What a track asks to have searched, and the candidates that it gets back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from moetrack.runtime.geometry import iou
from moetrack.runtime.result import EXPERTS, MODALITIES_OF, Box, Expert, Modality


class Search(NamedTuple):
    around: Box
    first_only: bool
    """Whether the first template stands in for the recent one."""
    is_tile: bool = False
    """A wide window, which gives only rough boxes."""
    roll: float | None = None
    """Radians by which to turn the window, if not the track's own."""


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

    @property
    def score(self) -> float:
        return self.scores[self.expert]


def merge_experts(detections: Mapping[Expert, Sequence[Detection]], search: Search, same: float) -> list[Candidate]:
    """Non-maximum suppression across the experts, at an IoU of `same`. The best comes first."""
    candidates: list[Candidate] = []
    ranked = sorted(
        ((one, expert) for expert, found in detections.items() for one in found), key=lambda pair: -pair[0].score
    )
    for (score, box), expert in ranked:
        known = next((one for one in candidates if iou(one.box, box) > same), None)
        if known:
            known.scores[expert] = max(known.scores[expert], score)
        else:
            candidates.append(Candidate(box, expert, dict.fromkeys(detections, 0.0) | {expert: score}, search))
    return candidates


def experts_to_run(available: Collection[Modality], pinned: Expert | None, fused_only: bool) -> tuple[Expert, ...]:
    """Empty if the available modalities cannot feed the pinned expert, or any."""
    wanted = (pinned,) if pinned else EXPERTS
    able = tuple(expert for expert in wanted if all(needed in available for needed in MODALITIES_OF[expert]))
    return ("fused",) if fused_only and "fused" in able else able
