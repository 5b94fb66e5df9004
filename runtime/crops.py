"""Describes a model's crops to the extension. Tracking and training both crop through here."""

import math

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.config import ModelConfig, Normalisation
from moetrack.runtime.geometry import Window, box_about, box_in_crop
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import MODALITIES, Box, Modality


class Cropper:
    """`out` is the address of float32 memory for one template or one search crop."""

    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._template_floats = math.prod(config.stored_template_shape)
        self._scale_and_bias = {modality: _scale_and_bias(config.normalisation(modality)) for modality in MODALITIES}

    def template(
        self,
        picture: PictureView,
        modality: Modality,
        window: Window,
        target: Box,
        out: int,
        mark_side: float | None = None,
    ) -> _native.Crop:
        size = self._config.template_size
        x, y, w, h = box_in_crop(target, window, size)
        if mark_side is not None:
            x, y, w, h = box_about(size / 2, size / 2, mark_side * size, mark_side * size)
        mark = (x, y, x + w, y + h) if self._config.marked_templates else None
        return _native.Crop(picture.native, window, size, *self._scale_and_bias[modality], out, mark)

    def stored_template(self, template: int, out: int) -> _native.Crop:
        """Copies the template at that address, whether a crop or an encoding."""
        return _native.Crop.copy(template, self._template_floats, self._config.template_size, out)

    def search(
        self, picture: PictureView, modality: Modality, window: Window, out: int, masked: Box | None = None
    ) -> _native.Crop:
        size = self._config.search_size
        crop = _native.Crop(picture.native, window, size, *self._scale_and_bias[modality], out, None)
        if masked:
            x, y, w, h = box_in_crop(masked, window, size)
            crop.mask(x, y, x + w, y + h)
        return crop


def crop_levels(picture: PictureView, window: Window, size: int) -> NDArray[np.uint8]:
    """A host picture's crop before normalisation, as [3, size, size] in R, G, B order."""
    levels = np.empty((3, size, size), np.float32)
    _native.crop([_native.Crop(picture.native, window, size, (1, 1, 1), (0, 0, 0), levels.ctypes.data, None)])
    return levels.astype(np.uint8)


def _scale_and_bias(normalisation: Normalisation) -> tuple[list[float], list[float]]:
    channels = list(zip(normalisation.mean, normalisation.deviation, strict=True))
    return [1 / (255 * deviation) for _, deviation in channels], [-mean / deviation for mean, deviation in channels]
