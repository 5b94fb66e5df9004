"""When to fuse: which expert wins, and the paper's table of how evenly a data set needs its two cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from moetrack.evaluation.comparison import Comparison
from moetrack.evaluation.curves import Figures
from moetrack.evaluation.tracks import NO_EXPERT
from moetrack.runtime.result import EXPERTS

ExpertScores = tuple[float, float, float]
"""Of the visible, the thermal and the fused expert, each alone."""

PAPER_SCORES: Mapping[str, Mapping[str, ExpertScores]] = {
    "precision": {
        "GTOT": (84.9, 64.3, 92.9),
        "RGBT234": (81.6, 76.5, 87.5),
        "LasHeR": (62.4, 59.8, 71.7),
        "VTUAV-ST": (76.1, 51.7, 82.9),
        "MV-RGBT": (44.0, 39.7, 65.3),
    },
    "success": {
        "GTOT": (68.9, 56.3, 77.7),
        "RGBT234": (60.7, 54.0, 64.8),
        "LasHeR": (50.2, 47.4, 57.5),
        "VTUAV-ST": (65.7, 41.2, 69.1),
        "MV-RGBT": (34.8, 29.5, 49.1),
    },
}
"""Tables III and IV of Tang et al., for their own weights."""


@dataclass(frozen=True)
class Balance:
    dataset: str
    rgb: float
    tir: float
    fused: float
    gain: float
    """How far the weaker camera falls short of fusion, in percent. Large where it cannot do the job alone."""
    gap: float
    """How far it falls short of the stronger camera. Small where neither dominates."""
    mean_rank: float
    """Of the gain, largest first, and the gap, smallest first. The lowest is the best balanced."""


def modality_balance(scores: Mapping[str, ExpertScores]) -> list[Balance]:
    """The paper writes thermal for the weaker camera, as it is on all of its data sets. Here it may be either."""
    gains = [_shortfall(min(rgb, tir), fused) for rgb, tir, fused in scores.values()]
    gaps = [_shortfall(min(rgb, tir), max(rgb, tir)) for rgb, tir, _ in scores.values()]
    return [
        Balance(name, *three, gain, gap, 1 + (sum(g > gain for g in gains) + sum(g < gap for g in gaps)) / 2)
        for (name, three), gain, gap in zip(scores.items(), gains, gaps, strict=True)
    ]


def shares_won(comparisons: Sequence[Comparison]) -> Figures:
    """Of the frames with a box, in percent. Empty for results that do not name a winner."""
    known = [run.track.experts for one in comparisons for run in one.runs if run.track.experts is not None]
    winners = np.concatenate([[NO_EXPERT], *known])
    won = np.bincount(winners[winners != NO_EXPERT], minlength=len(EXPERTS))
    return {
        f"won_{expert}": float(100 * count / won.sum()) for expert, count in zip(EXPERTS, won, strict=True) if won.any()
    }


def _shortfall(score: float, reference: float) -> float:
    return 100 * (1 - score / reference) if reference else 0.0
