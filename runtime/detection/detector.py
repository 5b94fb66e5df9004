"""What a detector is: a function from one frame's pictures to the objects in them."""

from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import box_about, centre_of
from moetrack.runtime.result import Box


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One frame's pictures, copied to host memory, so that a detector may take its time. At least one is there."""

    rgb: NDArray[np.uint8] | None = None
    """[height, width, 3] in B, G, R order."""
    tir: NDArray[np.uint8] | None = None
    """[height, width] in the thermal camera's own pixels. Hot is white, whatever its palette, polarity or depth."""
    alignment: Alignment | None = None
    index: int = 0
    """The frame's number, counted from 0."""

    @property
    def picture(self) -> NDArray[np.uint8]:
        """B, G, R in the pixels that boxes are in: the visible picture, or else the thermal one."""
        if self.rgb is not None:
            return self.rgb
        assert self.tir is not None
        grey: NDArray[Any] = self.tir
        if self.alignment:
            matrix = np.array(self.alignment.matrix)
            matrix[:, 2] += (matrix[:, :2].sum(axis=1) - 1) / 2  # OpenCV counts from the first pixel's centre.
            grey = cv2.warpAffine(grey, matrix, self.alignment.rgb_size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), np.uint8)

    def from_thermal(self, box: Box) -> Box:
        """A box of `tir`, in the pixels that boxes are in."""
        if not self.alignment:
            return box
        matrix, zoom = np.array(self.alignment.matrix), self.alignment.zoom
        centre_x, centre_y = np.linalg.solve(matrix[:, :2], centre_of(box) - matrix[:, 2]).tolist()
        return box_about(centre_x, centre_y, box[2] / zoom, box[3] / zoom)


def check_snapshot(given: object) -> None:
    """For a detector that is called by hand."""
    if not isinstance(given, Snapshot) or (given.rgb is None and given.tir is None):
        raise InputError("a detector takes a Snapshot with a picture; make one with tracker.snapshot(rgb, tir)")


class Detector(Protocol):
    def __call__(self, snapshot: Snapshot, /) -> Detections | Any:
        """Anything that `Detections.of` takes, holding only what is good enough to start a target.

        A tracker calls it from one thread of its own, one frame at a time. None says that the frame was not looked at.
        """
