"""Whether the other camera of an aligned pair sees a target, or only smoke, darkness or leaves."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import box_in_crop, window_around
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.sources.frames import Picture
from moetrack.training.labelling.teacher import Outline

SIZE = 96
"""The side in pixels at which both cameras are compared, around a target of a third of that."""
PARALLAX = 4
"""How far the cameras may be apart, in those pixels."""
BORDER = 4
"""How far the blur carries the padding's edge into the picture, in those pixels."""
NOISE = 8.0
"""A Sobel gradient that is not yet an edge: a grey level for each pixel."""
MIN_VISIBILITY = 0.15
"""Below this, a camera is taken not to see the target."""
SMOOTHING = 4
"""Frames averaged on either side."""


def visibility(pictures: Sequence[Picture], outlines: Sequence[Outline]) -> list[float]:
    """For each frame, how well the picture's edges run along the outline: 1 if exactly, and 0 if by chance."""
    matches = np.array([_edge_matches(*case) for case in zip(pictures, outlines, strict=True)])
    # The cameras' offset changes slowly, while chance matches come and go; so average before taking the best offset.
    spans = (matches[max(index - SMOOTHING, 0) : index + SMOOTHING + 1] for index in range(len(matches)))
    return [round(max(float(span.mean(axis=0).max()), 0), 2) for span in spans]


def _edge_matches(picture: Picture, outline: Outline) -> NDArray[Any]:
    """For each offset of the picture from the outline."""
    window = window_around(outline.box, 3)
    x, y, w, h = box_in_crop(outline.box, window, SIZE)
    placing = np.array([[w / len(outline.mask), 0, x], [0, h / len(outline.mask), y]])
    shape = _orientations(cv2.warpAffine(outline.mask.astype(np.float32), placing, (SIZE, SIZE)))
    colours = [_orientations(plane) for plane in crop_levels(view_picture(picture, "rgb"), window, SIZE)]
    # The picture's own edge is no evidence, though it runs exactly along the outline of a target that it cuts off.
    whole = box_in_crop((0, 0, picture.shape[1] - 1, picture.shape[0] - 1), window, SIZE)
    across, down = (
        np.abs(np.arange(SIZE) + 0.5 - start - length / 2) < length / 2 - BORDER - SIZE / window.side
        for start, length in zip(whole[:2], whole[2:], strict=True)
    )
    inside = np.outer(down, across)[..., None]
    shape *= inside
    seen = np.mean(colours, axis=0) * inside
    seen /= np.linalg.norm(seen, axis=2, keepdims=True) + NOISE**2
    shape = shape[PARALLAX:-PARALLAX, PARALLAX:-PARALLAX]
    return np.asarray(cv2.matchTemplate(seen, shape, cv2.TM_CCORR) / (np.linalg.norm(shape, axis=2).sum() + 1e-6))


def _orientations(plane: NDArray[Any]) -> NDArray[np.float32]:
    """Gradients with their angles doubled, so that an edge is the same whichever side of it is brighter."""
    smooth = cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 1)
    across, down = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    return np.dstack([across**2 - down**2, 2 * across * down])
