"""Whether the state and the confidence that a tracker reports can be acted on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from moetrack.evaluation.comparison import Comparison
from moetrack.evaluation.curves import Figures
from moetrack.evaluation.measures import Flags, Floats

WRONG_OVERLAP = 0.1
"""Below this IoU, a box is on something else."""
RIGHT_OVERLAP = 0.5
"""Above this IoU, a box is right."""
_BINS = 10


@dataclass(frozen=True)
class ConfidenceBin:
    """The boxes with a confidence from `low` up to `high`. Shares are in percent."""

    low: float
    high: float
    boxes: int
    right: float
    wrong: float


def state_figures(overlap: Floats, present: Flags, tracking: Flags) -> Figures:
    """In percent, from one row for each frame. A share of no frames is left out."""
    shares = {
        "false_tracking": tracking & ((overlap < WRONG_OVERLAP) | ~present),
        "tracking_when_right": tracking[present & (overlap > RIGHT_OVERLAP)],
        "tracking_when_absent": tracking[~present],
    }
    return {name: 100 * float(flags.mean()) for name, flags in shares.items() if flags.size}


def pooled_state_figures(comparisons: Iterable[Comparison]) -> Figures:
    """Over the labelled frames on which the tracker was not handed the box. Empty for results without states."""
    columns = []
    for run in (run for comparison in comparisons for run in comparison.runs):
        if run.track.states is None:
            return {}
        tracking = run.track.states[run.rows] == "tracking"
        columns.append([column[run.unaided] for column in (run.overlap, run.present, tracking)])
    return state_figures(*map(np.concatenate, zip(*columns, strict=True)))


def confidence_bins(comparisons: Sequence[Comparison]) -> list[ConfidenceBin]:
    """Empty unless every run gives boxes with confidences from 0 to 1."""
    claims = []
    for run in (run for comparison in comparisons for run in comparison.runs):
        if run.track.confidence is None or run.track.points:
            return []
        claims.append(np.stack([run.track.confidence[run.rows], run.overlap])[:, run.reported & run.unaided])
    confidence, overlap = np.hstack(claims)
    if ((confidence < 0) | (confidence > 1)).any():
        return []
    bins = np.minimum(np.floor(confidence * _BINS), _BINS - 1)
    return [
        ConfidenceBin(
            index / _BINS,
            (index + 1) / _BINS,
            members.size,
            100 * float((members > RIGHT_OVERLAP).mean()),
            100 * float((members < WRONG_OVERLAP).mean()),
        )
        for index in range(_BINS)
        if (members := overlap[bins == index]).size
    ]
