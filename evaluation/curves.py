"""Precision and success curves, and the figures that papers read off them. Everything is in percent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from moetrack.evaluation.comparison import Comparison
from moetrack.evaluation.measures import Floats, picture_normalised_error
from moetrack.evaluation.rules import GENERAL, Rules

Figures = dict[str, float]


@dataclass(frozen=True)
class Curve:
    x: Floats
    y: Floats

    def at(self, x: float) -> float:
        return float(np.interp(x, self.x, self.y))

    def area(self, every: int = 1) -> float:
        """By the trapezoid rule on every so many points, as a share of the whole range."""
        y = self.y[::every]
        return float((y[:-1] + y[1:]).mean() / 2)


def benchmark_curves(comparisons: Sequence[Comparison], rules: Rules) -> dict[str, Curve]:
    overlaps, errors, normalised = zip(
        *(np.hstack([run.judged for run in comparison.runs]) for comparison in comparisons), strict=True
    )
    # Dividing whole numbers gives the nearest float to each threshold, so that ties fall the same way everywhere.
    pixels, shares = np.arange(51) * rules.farthest / 50, np.arange(rules.overlap_steps + 1) / rules.overlap_steps
    curves = {
        "precision": Curve(pixels, _share_below(errors, pixels, rules, strictly=rules.radius_is_strict)),
        "normalised_precision": Curve(sizes := np.arange(101) / 200, _share_below(normalised, sizes, rules)),
    }
    if not comparisons[0].runs[0].track.points:
        curves["success"] = Curve(shares, _share_below([-one for one in overlaps], -shares, rules, strictly=True))
    return curves


def benchmark_figures(comparisons: Sequence[Comparison], rules: Rules) -> Figures:
    curves = benchmark_curves(comparisons, rules)
    figures = {"precision": curves["precision"].at(rules.radius)}
    if success := curves.get("success"):
        figures["success"] = success.area() if rules.trapezoid else float(success.y.mean())
    figures["normalised_precision"] = curves["normalised_precision"].at(0.2)
    figures["normalised_precision_area"] = curves["normalised_precision"].area(every=5)
    return figures


def success_of(overlaps: Floats) -> float:
    """Of one run's frames that show the target, by the general rules."""
    return 100 * float((overlaps[:, None] > np.arange(GENERAL.overlap_steps + 1) / GENERAL.overlap_steps).mean())


def pooled_figures(comparisons: Sequence[Comparison]) -> Figures:
    """Over all frames on which there was a target to find: GOT-10k's measures, and VideoCube's ranking score."""
    runs = [run for comparison in comparisons for run in comparison.runs]
    inside = np.concatenate([run.centre_in_box[run.tracked] for run in runs])
    if not inside.size:
        return {}
    values: dict[str, ArrayLike] = {"centre_in_box": inside}
    if not runs[0].track.points:
        overlaps = np.concatenate([run.overlap[run.tracked] for run in runs])
        values |= {"average_overlap": overlaps, "sr50": overlaps > 0.5, "sr75": overlaps > 0.75}
    return {name: 100 * float(np.asarray(value).mean()) for name, value in values.items()}


def picture_precision_curve(comparisons: Sequence[Comparison], rules: Rules) -> Curve:
    """VideoCube's N-PRE. Needs the size of the pictures."""
    errors = []
    for comparison in comparisons:
        size = comparison.sequence.size
        each_run = [
            np.where(run.reported, picture_normalised_error(run.boxes, run.truth, size), np.inf)[run.present]
            for run in comparison.runs
        ]
        errors.append(np.concatenate(each_run))
    return Curve(thresholds := np.arange(101) / 100, _share_below(errors, thresholds, rules))


def _share_below(values: Sequence[Floats], thresholds: Floats, rules: Rules, *, strictly: bool = False) -> Floats:
    """Averaged over sequences. NaN sorts last, so it is never a hit."""
    hits = np.array([np.searchsorted(np.sort(one), thresholds, "left" if strictly else "right") for one in values])
    counts = np.array([[len(one)] for one in values])
    if rules.pooled:
        return np.asarray(100 * hits.sum(axis=0) / counts.sum())
    kept = hits.any(axis=1) if rules.drops_empty_curves and hits.any() else counts[:, 0] > 0
    return np.asarray(100 * (hits[kept] / counts[kept]).mean(axis=0))
