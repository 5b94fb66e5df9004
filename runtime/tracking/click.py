"""From a click to a box. The network is shown the point at every scale, looks again at what it saw, and then votes."""

from collections.abc import Mapping, Sequence

import numpy as np

from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.search import SearchInput, SearchRequest
from moetrack.runtime.config import CLICK_MARK
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Point, Size, box_about, box_of_peak, clip_box, iou, size_of, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.tracking.candidates import Detection
from moetrack.runtime.tracking.experts import experts_to_run

SCALES = 10
"""The number of sizes that are tried, evenly spaced in their logarithm."""
LEAST_EXTENT = 8.0
"""In pixels. The greatest is half of the picture's shorter side."""
ROOM = 1.2
"""The second look is framed for an object so many times the first answer's size, which is when boxes are best."""
SHARPNESS = 6
"""A vote weighs its score to this power, or many weak answers for a part would outvote a sure one for the whole."""
AGREEING_IOU = 0.7
"""The answers that overlap the winner by more than this are averaged."""


def box_at(backend: Backend, pictures: Mapping[Modality, PictureView], size: Size, point: Point) -> Detection:
    """The object under `point`, and the IoU that the network expects of its box. Call it in `device.active()`."""
    if not backend.config.point_prompts:
        raise InputError("this model was not trained to start from a point; give a box, or use the built-in model")
    extents = np.geomspace(LEAST_EXTENT, max(min(size) / 2, LEAST_EXTENT), SCALES).tolist()
    firsts = (max(own, key=lambda one: one.score) for own in _answers(backend, pictures, point, extents))
    extents = [max(ROOM * size_of(one.box), LEAST_EXTENT / 2) for one in firsts]
    best = _elected([one for own in _answers(backend, pictures, point, extents) for one in own])
    return best._replace(box=clip_box(best.box, size, 1))


def _elected(answers: Sequence[Detection]) -> Detection:
    weights = np.array([one.score for one in answers]) ** SHARPNESS
    overlaps = np.array([[iou(one.box, other.box) for other in answers] for one in answers])
    winner = int((overlaps @ weights).argmax())
    if not (agreeing := weights * (overlaps[winner] > AGREEING_IOU)).any():
        return answers[winner]
    x, y, w, h = np.average([one.box for one in answers], axis=0, weights=agreeing).tolist()
    return answers[winner]._replace(box=(x, y, w, h))


def _answers(
    backend: Backend, pictures: Mapping[Modality, PictureView], point: Point, extents: Sequence[float]
) -> list[list[Detection]]:
    """For each of `extents`, in pixels: each expert's answer, were the object about that large."""
    config = backend.config
    guesses: list[Box] = [box_about(*point, extent, extent) for extent in extents]
    windows = [window_around(guess, config.search_factor) for guess in guesses]
    wanted = [(modality, picture, guess) for guess in guesses for modality, picture in pictures.items()]
    templates, slots = iter(backend.make_templates(wanted, mark_side=CLICK_MARK)), config.templates_shape[0]
    requests = [
        SearchRequest(
            {one: SearchInput(picture, window, (next(templates),) * slots) for one, picture in pictures.items()},
            experts_to_run(pictures, None, config.fused_only),
        )
        for window in windows
    ]
    return [
        [
            Detection(peak.confidence, box_of_peak(peak, (left + side / 2, top + side / 2), side))
            for peak, _ in responses.values()
        ]
        for (left, top, side), responses in zip(windows, backend.search(requests), strict=True)
    ]
