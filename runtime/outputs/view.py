"""A step beside its pictures, for everything that shows it to people."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.geometry import Point, Size, box_about, centre_of
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.result import MODALITIES, Box, Modality
from moetrack.runtime.sources.frames import Decoded, Picture
from moetrack.runtime.sources.pairs import Pair
from moetrack.runtime.stream.gain import ThermalGain
from moetrack.runtime.yuv import YuvPicture


@dataclass(frozen=True)
class StreamInfo:
    modalities: tuple[Modality, ...]
    """The cameras of this run, whether or not they have a picture now."""
    fps: float = 30.0
    length: int | None = None
    """In frames. It is an estimate, for showing progress."""
    is_live: bool = False
    goes_on_after: Callable[[float], bool] = lambda seconds: False
    """As in `Feed`."""


@dataclass(frozen=True)
class View:
    """A normalised box is in fractions of one camera's picture, so that it holds at any size of display."""

    pair: Pair
    step: Step
    stream: StreamInfo
    alignment: Alignment | None = None
    time: float | None = None
    """The frame's time in seconds, as the tracker was given it."""
    is_paused: bool = False
    choice: int | None = 0
    """How often an operator has chosen what to follow, or None while their last word is to stop.

    A detector may select targets by itself, and that must not set a gimbal moving against their wish.
    """

    @property
    def pictures(self) -> dict[Modality, Decoded]:
        return {name: picture for name, picture in zip(MODALITIES, self.pair, strict=True) if picture is not None}

    def size(self, modality: Modality) -> Size:
        """Known for a camera that is away, too, as long as the other has a picture."""
        if self.alignment:
            return self.alignment.rgb_size if modality == "rgb" else self.alignment.tir_size
        height, width = next(iter(self.pictures.values())).shape[:2]
        return width, height

    def normalised(self, box: Box | None, modality: Modality) -> Box | None:
        """Where this camera sees one of the tracker's boxes."""
        if not box or not (self.alignment or self.pictures):
            return None
        x, y, w, h = self.alignment.to_thermal(box) if self.alignment and modality == "tir" else box
        width, height = self.size(modality)
        return x / width, y / height, w / width, h / height

    def box_of(self, normalised: Box, modality: Modality) -> Box:
        """The box to give the tracker for one drawn on this camera's picture."""
        (x, y, w, h), (width, height) = normalised, self.size(modality)
        box = x * width, y * height, w * width, h * height
        if not self.alignment or modality == "rgb":
            return box
        matrix, zoom = np.array(self.alignment.matrix), self.alignment.zoom
        centre_x, centre_y = np.linalg.solve(matrix[:, :2], centre_of(box) - matrix[:, 2]).tolist()
        return box_about(centre_x, centre_y, box[2] / zoom, box[3] / zoom)

    def point_of(self, normalised: Point, modality: Modality) -> Point:
        return centre_of(self.box_of((*normalised, 0, 0), modality))


def displayed(picture: Decoded, size: Size, gain: ThermalGain) -> Picture:
    """(H, W, 3) uint8 in B, G, R order."""
    if isinstance(picture, YuvPicture):
        return picture.to_bgr(size)
    small = gain.to_8_bit(cv2.resize(picture, size))
    return cv2.cvtColor(small, cv2.COLOR_GRAY2BGR) if small.ndim == 2 else small
