"""VOT's long-term precision, recall and F: does the tracker know when it has the target?"""

from collections.abc import Sequence

import numpy as np

from moetrack.evaluation.comparison import ComparedRun, Comparison
from moetrack.evaluation.curves import Curve, Figures
from moetrack.evaluation.measures import Floats

_THRESHOLDS = 100


def long_term_curve(comparisons: Sequence[Comparison]) -> Curve:
    """Precision against recall, as the confidence needed for a box to count falls."""
    claims = [np.hstack([_claims(run) for run in comparison.runs]) for comparison in comparisons]
    confidences = np.sort(np.concatenate([confidence for confidence, _ in claims]))
    quantiles = np.linspace(0, len(confidences) - 1, min(_THRESHOLDS, len(confidences))).round().astype(int)
    thresholds = np.unique(confidences[quantiles])[::-1] if confidences.size else np.array([np.inf])
    precision, recall = [], []
    for comparison, (confidence, overlap) in zip(comparisons, claims, strict=True):
        order = np.argsort(-confidence)
        kept = np.searchsorted(-confidence[order], -thresholds, "right")
        summed = np.append(0, np.cumsum(overlap[order]))[kept]
        precision.append(np.where(kept > 0, summed / np.maximum(kept, 1), 1))
        recall.append(summed / max(1, sum(run.tracked.sum() for run in comparison.runs)))
    return Curve(100 * np.mean(recall, axis=0), 100 * np.mean(precision, axis=0))


def long_term_figures(curve: Curve) -> Figures:
    """At the threshold that gives the best F."""
    recall, precision = curve.x, curve.y
    f = np.divide(2 * precision * recall, precision + recall, out=np.zeros(len(recall)), where=recall > 0)
    best = np.argmax(f)
    values = {"long_term_precision": precision, "long_term_recall": recall, "long_term_f": f}
    return {name: float(value[best]) for name, value in values.items()}


def _claims(run: ComparedRun) -> Floats:
    """[2, boxes reported]: confidence and overlap. A tracker that gives no confidence is sure of every box."""
    confidence = np.ones(len(run.rows)) if run.track.confidence is None else run.track.confidence[run.rows]
    return np.stack([np.nan_to_num(confidence), run.overlap])[:, run.reported & run.unaided]
