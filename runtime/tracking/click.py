"""From a click to a box. The network is shown the point at every scale, and its answers vote."""

from collections.abc import Mapping, Sequence

from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.search import SearchInput, SearchRequest
from moetrack.runtime.config import CLICK_MARK
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Point, Size, box_about, box_of_peak, clip_box, iou, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.tracking.candidates import Detection
from moetrack.runtime.tracking.experts import experts_to_run

SCALES = 10
"""The number of sizes that are tried, evenly spaced in their logarithm."""
LEAST_EXTENT = 8.0
"""In pixels. The greatest is half of the picture's shorter side."""


def box_at(backend: Backend, pictures: Mapping[Modality, PictureView], size: Size, point: Point) -> Detection:
    """The object under `point`, and the IoU that the network expects of its box. Call it in `device.active()`."""
    if not backend.config.point_prompts:
        raise InputError("this model was not trained to start from a point; give a box, or use the built-in model")
    ratio = max(min(size) / 2 / LEAST_EXTENT, 1)
    extents = [LEAST_EXTENT * ratio ** (step / (SCALES - 1)) for step in range(SCALES)]
    found = _detections(backend, pictures, point, extents)
    best = max(found, key=lambda one: sum(other.score * iou(one.box, other.box) for other in found))
    return best._replace(box=clip_box(best.box, size, 1))


def _detections(
    backend: Backend, pictures: Mapping[Modality, PictureView], point: Point, extents: Sequence[float]
) -> list[Detection]:
    """Each expert's answer, were the object about as large as each of `extents`, in pixels."""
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
        Detection(peak.confidence, box_of_peak(peak, (left + side / 2, top + side / 2), side))
        for (left, top, side), responses in zip(windows, backend.search(requests), strict=True)
        for peak, _ in responses.values()
    ]
