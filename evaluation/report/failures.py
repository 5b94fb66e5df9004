"""The sequences on which the first tracker did worst, each with a picture of the moment it went wrong."""

from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib.colors import to_rgb

from moetrack.evaluation.comparison import ComparedRun
from moetrack.evaluation.measures import Floats, stretches
from moetrack.evaluation.report.build import Report
from moetrack.evaluation.report.plots import tracker_colour
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.stream.gain import ThermalGain

TRUTH_COLOUR = "#ffe600"

_SHOWN = 6
_PANEL = (440, 300)


@dataclass(frozen=True)
class Failure:
    sequence: str
    figure: float
    frame: int
    """Counted from 1."""
    length: int
    """Of the longest failure, in frames."""
    jpeg: bytes | None


def worst_failures(report: Report) -> list[Failure]:
    first = report.scores[0]
    failures: list[Failure] = []
    for name in sorted(first.sequences, key=lambda name: first.sequences[name][report.headline]):
        runs = first.comparisons[name].runs
        spans = [(number, span) for number, run in enumerate(runs) for span in stretches(run.tracked & ~run.on_target)]
        if not spans or len(failures) == _SHOWN:
            continue
        number, span = max(spans, key=lambda found: len(found[1]))
        run = runs[number]
        # A few frames in, the drift is plain and its cause is still in view.
        row = min(span[: 1 + 10 // run.sequence.layout.stride], key=lambda row: (run.overlap[row], -row))
        jpeg = None
        if report.study.correlations is not None:
            jpeg = _picture([score.comparisons[name].runs[number:][:1] for score in report.scores], row)
        length = abs(run.frames[span[-1]] - run.frames[span[0]]) + 1
        failures.append(Failure(name, first.sequences[name][report.headline], run.frames[row] + 1, length, jpeg))
    return failures


def _picture(runs_by_tracker: list[tuple[ComparedRun, ...]], row: int) -> bytes:
    """Each camera's view around the target, side by side. A tracker that lacks this run has an empty tuple."""
    (first,) = runs_by_tracker[0]
    boxes = [
        (run.boxes[row], tracker_colour(index))
        for index, runs in enumerate(runs_by_tracker)
        for run in runs
        if run.reported[row]
    ]
    view = _view(
        np.array([first.truth[row], *([first.boxes[row]] if first.reported[row] else [])]), first.sequence.size
    )
    pictures = [next(camera.at([int(first.frames[row])])) for camera in first.sequence.cameras()]
    panels = [
        _panel(picture, view, [*boxes[::-1], (first.truth[row], TRUTH_COLOUR)])
        for picture in pictures
        if picture.shape[:2] == pictures[0].shape[:2]  # The boxes are not in the pixels of a camera of another size.
    ]
    return cv2.imencode(".jpg", np.hstack(panels), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _view(boxes: Floats, size: tuple[int, int]) -> Floats:
    """The 2x3 map from the picture to a panel that shows these boxes with room around them."""
    low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    panel = np.array(_PANEL)
    zoom = np.clip((panel / (2.5 * (high - low))).min(), min(2, (panel / size).min()), 2)
    slack = panel - zoom * np.array(size)
    shift = np.where(slack > 0, slack / 2, np.clip(panel / 2 - zoom * (low + high) / 2, slack, 0))
    return np.array([[zoom, 0, shift[0]], [0, zoom, shift[1]]])


def _panel(picture: Picture, view: Floats, boxes: list[tuple[Floats, str]]) -> Picture:
    panel = cv2.warpAffine(ThermalGain().to_8_bit(picture), view, _PANEL)
    panel = cv2.cvtColor(panel, cv2.COLOR_GRAY2BGR) if panel.ndim == 2 else panel
    for (x, y, w, h), colour in boxes:
        corners = (view @ [[x, x + w], [y, y + h], [1, 1]]).T.clip(-10, 10_000) + (0 if w else np.array([[-3], [3]]))
        low, high = corners.round().astype(int).tolist()
        cv2.rectangle(panel, low, high, [255 * part for part in to_rgb(colour)[::-1]], 2)
    return panel
