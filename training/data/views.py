"""What each camera makes of a sample's shots, and the ways in which that can be odd or invalid."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.result import Box, Modality
from moetrack.runtime.sources.frames import Picture
from moetrack.training.data import faults
from moetrack.training.data.shots import THERMAL, Random, Shot

PALETTES = (cv2.COLORMAP_INFERNO, cv2.COLORMAP_HOT, cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_VIRIDIS)


@dataclass(frozen=True)
class View:
    """One camera's part of a sample."""

    pictures: list[Picture]
    """The templates, then the search."""
    boxes: list[Box]
    """For a template, the box that the tracker believed; for the search, the true one."""
    visible: bool


def view_of(shots: list[Shot], modality: Modality, present: bool) -> View:
    pictures = [
        cv2.cvtColor(shot.pixels, cv2.COLOR_BGRA2BGR) if modality == "rgb" else cv2.extractChannel(shot.pixels, THERMAL)
        for shot in shots
    ]
    *in_templates, in_search = (shot.blind != modality for shot in shots)
    return View(pictures, [shot.box for shot in shots], present and in_search and any(in_templates))


def misaligned(random: Random, view: View, deviation: float) -> View:
    """Parallax shifts the templates too, so the box to report is still the visible camera's."""
    shift = _any_shift(random, view, deviation)
    return replace(view, pictures=[_shifted(picture, shift) for picture in view.pictures])


def odd_thermal(random: Random, view: View, *, paired: bool) -> View:
    kind = random.uniform(0, 1 if paired else 0.5)
    if kind < 0.35:  # black-hot, and now and then switched since the first template
        first = int(random.random() < 0.15)
        return replace(view, pictures=view.pictures[:first] + [~picture for picture in view.pictures[first:]])
    if kind < 0.5:
        palette = PALETTES[random.integers(len(PALETTES))]
        return replace(view, pictures=[cv2.applyColorMap(picture, palette) for picture in view.pictures])
    if kind < 0.75:
        return misaligned(random, view, 0.2)
    # A late camera shows the target elsewhere. Its own expert says so, and the fused one keeps to the visible box.
    shift, (x, y, w, h) = _any_shift(random, view, 0.3), view.boxes[-1]
    pictures = [*view.pictures[:-1], _shifted(view.pictures[-1], shift)]
    return View(pictures, [*view.boxes[:-1], (x + shift[0], y + shift[1], w, h)], view.visible)


def impaired(random: Random, view: View, modality: Modality) -> View:
    fault = faults.FAULTS[modality][random.integers(len(faults.FAULTS[modality]))]
    blind = random.random() < 0.6
    severity = random.uniform(0.97, 1) if blind else random.uniform(0.3, 0.6 if fault is faults.hidden else 0.8)
    # The fault may have begun since the templates were cut, have lasted throughout, or be over.
    affected = [slice(-1, None), slice(None), slice(-1)][random.choice(3, p=[0.65, 0.25, 0.1])]
    pictures = list(view.pictures)
    for index in range(len(pictures))[affected]:
        pictures[index] = fault(random, pictures[index], view.boxes[index], severity)
    return View(pictures, view.boxes, view.visible and not blind)


def _any_shift(random: Random, view: View, deviation: float) -> NDArray[np.float64]:
    """`deviation` is in target extents, and the shift in pixels."""
    return random.normal(0, deviation * math.sqrt(view.boxes[-1][2] * view.boxes[-1][3]), 2)


def _shifted(picture: Picture, shift: NDArray[np.float64]) -> Picture:
    matrix = np.column_stack([np.eye(2), shift])
    return cv2.warpAffine(picture, matrix, picture.shape[:2], borderMode=cv2.BORDER_REPLICATE)
