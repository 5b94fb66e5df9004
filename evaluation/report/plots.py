"""The page's charts, as SVG. Trackers are told apart by colour; their names are the page's business."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from moetrack.evaluation.curves import Curve
from moetrack.evaluation.report.build import Report

_COLOURS = ("#d81b60", "#1f6fe0", "#e07800", "#00916e", "#9440c4", "#8c564b", "#6b6b6b", "#b08900")

_CURVES = {
    "success": ("Success", "Overlap above", "Frames, %"),
    "precision": ("Precision", "Centre error within, pixels", "Frames, %"),
    "normalised_precision": ("Normalised precision", "Centre error within, target sizes", "Frames, %"),
    "picture_normalised_precision": ("N-PRE", "Error within, share of the worst possible", "Frames, %"),
    "long_term": ("Long-term, as the confidence threshold falls", "Recall, %", "Precision, %"),
    "challenge": ("Challenge", "Correlation with the previous frame below", "Frames with overlap of 0.5, %"),
    "expected_overlap": ("Expected overlap", "Length of the run, frames", "Overlap, %"),
    "hota": ("HOTA", "Overlap that counts as a match", "HOTA, %"),
}
_POINTS = {
    ("restarts", "longest_run"): ("Robustness under restarts", "Restarts per run", "Longest successful run, frames"),
    ("robustness", "accuracy"): ("Accuracy and robustness", "Robustness, %", "Accuracy, %"),
}


@dataclass(frozen=True)
class Chart:
    title: str
    svg: bytes


def tracker_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def charts(report: Report) -> Iterator[Chart]:
    for key in _CURVES:
        curves = {index: score.curves[key] for index, score in enumerate(report.scores) if key in score.curves}
        if any(len(curve.x) for curve in curves.values()):
            yield curve_chart(key, curves)
    for (x, y), (title, *labels) in _POINTS.items():
        if x in report.scores[0].figures:
            axes = _axes(*labels)
            for index, score in enumerate(report.scores):
                each, colour = score.sequences.values(), tracker_colour(index)
                axes.plot([one[x] for one in each], [one[y] for one in each], ".", c=colour, alpha=0.35, clip_on=False)
                axes.plot(score.figures[x], score.figures[y], "D", c=colour, markersize=8, clip_on=False)
            axes.set(xlim=(0, None), ylim=(0, None))
            yield _chart(f"{title} (dots are sequences)", axes)


def curve_chart(key: str, curves: Mapping[int, Curve]) -> Chart:
    """`curves` are by the tracker's place in the report."""
    title, *labels = _CURVES[key]
    axes = _axes(*labels)
    for index, curve in curves.items():
        marker = "o" if len(curve.x) < 21 else ""
        axes.plot(curve.x, curve.y, color=tracker_colour(index), marker=marker, markersize=3, clip_on=False)
    axes.margins(x=0)
    axes.set(ylim=(0, 100), xlim=(0, 100) if key == "long_term" else None)
    return _chart(title, axes)


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.4, 3.3), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _chart(title: str, axes: Axes) -> Chart:
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    with matplotlib.rc_context({"svg.hashsalt": "moetrack"}):  # The same results give the same page.
        axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return Chart(title, svg.getvalue())
