"""The part of a picture that belongs to one sensor, for gimbals that send both in one."""

import re
from collections.abc import Mapping

import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.frames import Decoded
from moetrack.runtime.sources.pairs import Pair
from moetrack.runtime.sources.samples import as_visible

_HALVES = ("left", "right", "top", "bottom")


class Region:
    """A half by name, or x,y,w,h in pixels."""

    def __init__(self, text: str) -> None:
        self.text = text.replace(" ", "")
        if self.text not in _HALVES and not re.fullmatch(r"\d+,\d+,[1-9]\d*,[1-9]\d*", self.text):
            raise InputError(f"{text!r} is not a region; give {', '.join(_HALVES)}, or x,y,w,h in whole pixels")

    def of(self, picture: Decoded) -> Decoded:
        """A view, not a copy."""
        part: Decoded = picture[self._slices(picture)]
        return part

    def _slices(self, picture: Decoded) -> tuple[slice, slice]:
        height, width = picture.shape[:2]
        match self.text:
            case "left":
                return np.s_[:, : width // 2]
            case "right":
                return np.s_[:, width - width // 2 :]
            case "top":
                return np.s_[: height // 2, :]
            case "bottom":
                return np.s_[height - height // 2 :, :]
        x, y, w, h = map(int, self.text.split(","))
        if x + w > width or y + h > height:
            raise InputError(f"the region {self.text} reaches outside the {width}x{height} picture; make it fit")
        return np.s_[y : y + h, x : x + w]

    def origin(self, width: int, height: int) -> tuple[int, int]:
        """The top-left corner in the whole picture, to within a pixel, given the region's own size."""
        if self.text in _HALVES:
            return width * (self.text == "right"), height * (self.text == "bottom")
        x, y, _, _ = map(int, self.text.split(","))
        return x, y


def split(pair: Pair, regions: Mapping[Modality, Region]) -> Pair:
    """Each sensor's picture, from the pictures of their sources."""
    rgb, tir = (
        regions[modality].of(picture) if picture is not None and modality in regions else picture
        for modality, picture in zip(MODALITIES, pair, strict=True)
    )
    return None if rgb is None else as_visible(rgb), tir
