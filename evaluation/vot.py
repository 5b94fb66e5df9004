"""Accuracy, robustness and expected average overlap from anchored runs, as vot-toolkit 0.7.4 computes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moetrack.evaluation.box_files import read_polygons
from moetrack.evaluation.comparison import ComparedRun, Comparison
from moetrack.evaluation.curves import Curve, Figures
from moetrack.evaluation.measures import Floats, clip_to_picture, overlap, stretches

_FAILURE_OVERLAP = 0.1
_GRACE = 10


@dataclass(frozen=True)
class AnchoredSequence:
    length: int
    overlaps: list[Floats]
    """Of each run, up to its failure."""
    run_lengths: list[int]


def cut_at_failures(comparison: Comparison) -> AnchoredSequence:
    sequence = comparison.sequence
    polygons = read_polygons(sequence.truth_file)
    overlaps = []
    for run in comparison.runs:
        shared = _pixel_overlap(run, polygons)
        failures = (one.start for one in stretches((shared <= _FAILURE_OVERLAP) & run.present) if len(one) >= _GRACE)
        overlaps.append(shared[: next(failures, len(shared))])
    return AnchoredSequence(len(sequence.truth.boxes), overlaps, [len(run.rows) for run in comparison.runs])


def anchor_figures(sequences: Sequence[AnchoredSequence], eao_frames: tuple[int, int]) -> Figures:
    before_failure = np.concatenate([run for sequence in sequences for run in sequence.overlaps])
    survival = [sum(map(len, sequence.overlaps)) / sum(sequence.run_lengths) for sequence in sequences]
    low, high = eao_frames
    return {
        "eao": float(expected_overlap(sequences, high).y[low:].mean()),
        "accuracy": 100 * float(before_failure.sum()) / max(1, len(before_failure)),
        "robustness": 100 * float(np.average(survival, weights=[sequence.length for sequence in sequences])),
    }


def expected_overlap(sequences: Sequence[AnchoredSequence], longest: int) -> Curve:
    """The mean overlap to expect of a run of each length. A failed run scores 0 from its failure on, for ever."""
    lengths = np.arange(longest)
    total, active = np.zeros(longest), np.zeros(longest)
    for sequence in sequences:
        for overlaps, run_length in zip(sequence.overlaps, sequence.run_lengths, strict=True):
            summed = np.append(0, np.cumsum(overlaps[1:]))
            counts = (lengths > 0) & ((lengths < run_length) | (len(overlaps) < run_length))
            # Past the end of a failed run, the toolkit divides by one frame fewer.
            divisor = np.maximum(lengths - (lengths >= run_length), 1)
            total += counts * summed[np.minimum(lengths, len(summed) - 1)] / divisor
            active += counts
    return Curve(lengths.astype(float), 100 * total / np.maximum(active, 1))


def _pixel_overlap(run: ComparedRun, polygons: Floats | None) -> Floats:
    """VOT rounds regions and counts the pixels inside the picture. The first frame scores 0, an agreed absence 1."""
    size = run.sequence.size
    boxes = clip_to_picture(np.round(run.boxes), size)
    if polygons is None:
        shared = overlap(boxes, clip_to_picture(np.round(run.truth), size))
    else:
        shared = np.array([_polygon_overlap(*pair, size) for pair in zip(boxes, polygons[run.truth_rows], strict=True)])
    return np.where(run.present, shared * run.unaided, ~run.reported)


def _polygon_overlap(box: Floats, polygon: Floats, size: tuple[int, int]) -> float:
    """Counts a convex polygon's pixels row by row, from the leftmost edge that crosses the row to the rightmost."""
    (x0, y0), (x1, y1) = np.round(polygon).T, np.roll(np.round(polygon), 1, axis=0).T
    rows = np.arange(max(y0.min(), 0), min(y0.max() + 1, size[1]))[:, None]
    crosses = (np.minimum(y0, y1) <= rows) & (rows <= np.maximum(y0, y1))
    xs = np.floor(x0 + (rows - y0) / np.where(y1 == y0, 1, y1 - y0) * (x1 - x0))
    left = np.where(crosses, xs, np.inf).min(axis=1).clip(0, size[0])
    right = (np.where(crosses, xs, -np.inf).max(axis=1) + 1).clip(0, size[0])
    x, y, w, h = box
    in_box = (y <= rows[:, 0]) & (rows[:, 0] < y + h)
    shared = np.maximum(np.minimum(right, x + w) - np.maximum(left, x), 0)[in_box].sum()
    return float(shared / max(1, (right - left).sum() + w * h - shared))
