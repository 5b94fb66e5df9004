"""Copies of a frame's pictures, which outlast the caller's buffers."""

from copy import deepcopy

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.backends.interface import Device
from moetrack.runtime.detection.detector import Snapshot
from moetrack.runtime.pictures import ColourOrder, PictureView, view_picture
from moetrack.runtime.result import Modality
from moetrack.runtime.stream.stream import Pictures
from moetrack.runtime.stream.validation import Validator

MAX_HEADROOM = 2
"""The most by which a deep picture is darkened, to make room for what is hotter than the scene."""


def kept(pictures: Pictures, validator: Validator) -> dict[Modality, PictureView]:
    """In host memory, and as the cameras gave them."""
    return {modality: _host_copy(picture, modality, validator) for modality, picture in pictures.items()}


def snapshot_of(rgb: PictureView | None, tir: PictureView | None, validator: Validator, index: int) -> Snapshot:
    """`tir` is as a stream has read it, with its palette, gain and polarity."""
    device = validator.device
    visible = _bgr(rgb, device, validator.colour_order) if rgb else None
    return Snapshot(visible, _white_hot(tir, device) if tir else None, validator.alignment, index)


def _host_copy(picture: PictureView, modality: Modality, validator: Validator) -> PictureView:
    if not picture.native.on_device:
        return view_picture(deepcopy(picture.owner), modality, validator.colour_order)
    read = _samples if picture.is_deep else _colours
    return view_picture(read(picture, validator.device), modality)


def _bgr(picture: PictureView, device: Device, order: ColourOrder) -> NDArray[np.uint8]:
    array = picture.owner
    if isinstance(array, np.ndarray) and array.shape[2:] == (3,):
        return array.copy() if order == "bgr" else np.asarray(cv2.cvtColor(array, cv2.COLOR_RGB2BGR), np.uint8)
    return _colours(picture, device)


def _white_hot(picture: PictureView, device: Device) -> NDArray[np.uint8]:
    levels = (_samples(picture, device) - np.float32(picture.native.black)) * np.float32(picture.native.gain)
    if picture.is_deep:  # The gain suits the scene, and would clip a warm thing to the level of its warmest parts.
        levels *= 255 / np.clip(np.fmax.reduce(levels, None, initial=0), 255, 255 * MAX_HEADROOM)
    return np.asarray(np.fmin(np.fmax(levels, 0), 255) + 0.5, np.uint8)  # These two make NaN black.


def _colours(picture: PictureView, device: Device) -> NDArray[np.uint8]:
    return device.sample_colours(picture, (0, 0, *picture.size), *picture.size)


def _samples(picture: PictureView, device: Device) -> NDArray[np.float32]:
    """One for each of the picture's own pixels, whatever its alignment."""
    unaligned = picture.copy()
    unaligned.native.set_warp([(1, 0, 0), (0, 1, 0)])
    return device.sample(unaligned, (0, 0, *picture.size), *picture.size, invalid=np.nan)
