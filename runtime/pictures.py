"""Checks the arrays that users hand in, and describes their memory to the extension."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.yuv import YuvPicture as YuvPicture

MIN_SIDE, MAX_SIDE = 2, 16384
LEGACY_DEFAULT_STREAM = 1
DEPTHS = {"|u1": _native.Depth.uint8, "<u2": _native.Depth.uint16, "<f4": _native.Depth.float32}
_DEEP = _native.Depth.uint16, _native.Depth.float32

ColourOrder = Literal["bgr", "rgb"]
Gain = tuple[float, float]
"""The sample that is black, and the grey levels for each unit above it."""


class DeviceArray(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


Array = NDArray[Any] | DeviceArray | YuvPicture


class PictureView(NamedTuple):
    native: _native.Picture
    address: int
    owner: Array
    """Keeps the memory alive."""
    producer_stream: int | None
    """The CUDA stream that may still be writing a picture on the device."""
    gain_about: Callable[[Box], Gain | None] | None = None
    """Set for a deep picture whose gain follows the place that is looked at."""
    keep: Callable[[Box], "Retake | None"] | None = None
    """Copies the surroundings of a box, where the picture may have an overlay that is not known yet."""
    palette: NDArray[np.uint8] | None = None
    """Keeps the table alive that `native` points to."""
    is_negative: bool = False
    """Whether the network is better shown its negative. That is a guess, which detectors and people are spared."""

    @property
    def size(self) -> tuple[int, int]:
        return self.native.width, self.native.height

    @property
    def is_deep(self) -> bool:
        return self.native.depth in _DEEP

    def copy(self) -> "PictureView":
        """The same pixels, with settings of its own."""
        return PictureView(self.native.copy(), self.address, self.owner, self.producer_stream)

    def exposed_for(self, box: Box) -> "PictureView":
        """The same pixels, with the gain and polarity that show that box best."""
        gain = self.gain_about and self.gain_about(box)
        if not (gain or self.is_negative):
            return self
        exposed = self.copy()
        if gain:
            exposed.native.black, exposed.native.gain = gain
        if (exposed.native.gain < 0) != ((self.native.gain < 0) != self.is_negative):
            exposed.native.invert()
        return exposed

    def transformed(self, matrix: Sequence[Sequence[float]]) -> "PictureView":
        """The same pixels, read through a 2x3 affine map from the new view's coordinates to this one's."""
        return PictureView(self.native.transformed(matrix), self.address, self.owner, self.producer_stream)


Retake = Callable[[], PictureView | None]
"""Gives a kept part of a picture each time that more of the overlay can be removed from it."""


def view_picture(array: Array, modality: Modality, colour_order: ColourOrder = "bgr") -> PictureView:
    """Describe a [height, width] or [height, width, 1, 3 or 4] array, in place wherever its layout allows."""
    if isinstance(array, YuvPicture):
        return _view_yuv(array, modality)
    stream = None
    if isinstance(array, np.ndarray):
        if not (array.flags.aligned and _is_readable(array.dtype, array.strides)):
            array = array.astype(_readable_type(array.dtype), order="C")
        address, on_device = _native.address_of(array), False
        layout = _layout(array.shape, array.strides, array.dtype, modality, colour_order)
    elif hasattr(array, "__cuda_array_interface__"):
        interface, on_device = array.__cuda_array_interface__, True
        shape, strides = tuple(interface["shape"]), tuple(interface.get("strides") or ())
        address, dtype = interface["data"][0], np.dtype(interface["typestr"])
        layout = _layout(shape, strides, dtype, modality, colour_order)
        if any(step % dtype.itemsize for step in (address, *layout.strides)):
            raise InputError(f"the {modality} picture is not aligned to its {dtype} samples; pass a contiguous copy")
        # Producers that name no stream, PyTorch among them, normally work on the default one.
        stream = interface.get("stream", LEGACY_DEFAULT_STREAM)
    else:
        raise InputError(f"the {modality} picture is a {type(array).__name__}; pass a NumPy array or a CUDA array")
    native = _native.Picture(address + layout.red, layout.strides, layout.width, layout.height, layout.depth, on_device)
    return PictureView(native, address, array, stream)


class _Layout(NamedTuple):
    red: int
    """The bytes from the array's first sample to its first red one."""
    strides: tuple[int, int, int]
    width: int
    height: int
    depth: _native.Depth


@lru_cache(maxsize=16)
def _layout(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any], modality: Modality, order: ColourOrder
) -> _Layout:
    """A camera's frames all have one layout, so it is checked once."""
    _check(shape, dtype, modality)
    height, width, channels = (*shape, 1)[:3]
    dense = (width * channels * dtype.itemsize, channels * dtype.itemsize, dtype.itemsize)
    row_stride, pixel_stride, channel_stride = (*(strides or dense), 0)[:3]
    channel_stride *= channels > 1
    red, channel_stride = (2 * channel_stride, -channel_stride) if order == "bgr" else (0, channel_stride)
    return _Layout(red, (row_stride, pixel_stride, channel_stride), width, height, DEPTHS[dtype.str])


def _view_yuv(picture: YuvPicture, modality: Modality) -> PictureView:
    _check(picture.shape, picture.dtype, modality)
    if not picture.on_device:
        return PictureView(picture.describe(), picture.y.ctypes.data, picture, None)
    interface = picture.y.__cuda_array_interface__
    return PictureView(
        picture.describe(), interface["data"][0], picture, interface.get("stream", LEGACY_DEFAULT_STREAM)
    )


@lru_cache(maxsize=16)
def _is_readable(dtype: np.dtype[Any], strides: tuple[int, ...]) -> bool:
    """False for the rare layouts that the extension cannot read or upload row by row."""
    return dtype == _readable_type(dtype) and all(abs(stride) <= 16 for stride in strides[1:])


def _readable_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if dtype.kind == "f" else dtype.newbyteorder("=")


def _check(shape: tuple[int, ...], dtype: np.dtype[Any], modality: Modality) -> None:
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(
            f"the {modality} picture has shape {shape}; pass (height, width) or (height, width, 1, 3 or 4 channels)"
        )
    if not all(MIN_SIDE <= side <= MAX_SIDE for side in shape[:2]):
        raise InputError(f"the {modality} picture is {shape[1]}x{shape[0]}; sides must be {MIN_SIDE} to {MAX_SIDE} px")
    if modality == "rgb" and dtype != np.uint8:
        raise InputError(f"the rgb picture is {dtype}; convert it to uint8 (only thermal pictures may be deeper)")
    if dtype.str not in DEPTHS:
        raise InputError(f"the tir picture is {dtype}; convert it to uint8, uint16 or float32")
