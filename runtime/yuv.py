"""A picture as a video decoder or a camera delivers it. The crop converts only the pixels that it reads."""

from functools import cache
from types import SimpleNamespace
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from moetrack.runtime import _native
from moetrack.runtime.errors import InputError

Matrix = Literal["bt601", "bt709", "bt2020"]
RED_AND_BLUE_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
MAX_SHIFT = 2
"""Chroma may be subsampled by up to four along either axis."""


class YuvPicture:
    """An 8-bit Y'CbCr picture, which a tracker takes wherever it takes an array. The planes are not copied.

    Args:
        y, u, v: 2-D uint8 planes with any strides, all NumPy arrays or all CUDA arrays. The shape of `u` and `v`
            gives the subsampling, such as 4:2:0, 4:2:2 or 4:4:4.
        matrix: the standard that the colours follow. HD video is mostly "bt709".
        full_range: black is 0 and white 255, as in JPEG, instead of 16 and 235.

    `picture[top:bottom, left:right]` is a view of a region, and `np.asarray(picture)` a B, G, R copy.
    """

    dtype = np.dtype(np.uint8)
    ndim = 3

    def __init__(self, y: Any, u: Any, v: Any, *, matrix: Matrix = "bt601", full_range: bool = False) -> None:
        if matrix not in RED_AND_BLUE_WEIGHTS:
            raise InputError(f"the matrix is {matrix!r}; choose from {', '.join(RED_AND_BLUE_WEIGHTS)}")
        self.y, self.u, self.v, self.matrix, self.full_range = y, u, v, matrix, full_range
        self.on_device = not isinstance(y, np.ndarray)
        if any(isinstance(plane, np.ndarray) == self.on_device for plane in (u, v)):
            raise InputError("the planes are of different kinds; pass three NumPy arrays or three CUDA arrays")
        luma, blue, red = self._layouts = [_layout(plane) for plane in (y, u, v)]
        shifts = [_shift(*sides) for sides in zip(luma.shape, blue.shape, strict=True)]
        if blue.shape != red.shape or min(shifts) < 0:
            raise InputError(
                f"the planes have shapes {luma.shape}, {blue.shape} and {red.shape}; u and v must both have y's "
                "shape, or that divided by 2 or 4 and rounded up"
            )
        self._shifts, self._phases = shifts, [0, 0]

    @classmethod
    def nv12(cls, y: Any, uv: Any = None, *, matrix: Matrix = "bt601", full_range: bool = False) -> "YuvPicture":
        """From a [height, width] plane and a [height / 2, width] one of u, v pairs, or from both in one array."""
        if uv is None:
            rows = len(_layout(y))
            if rows % 3:
                raise InputError(f"the NV12 array has {rows} rows; pass one of 1.5 times the height, or both planes")
            y, uv = _part(y, slice(rows // 3 * 2)), _part(y, slice(rows // 3 * 2, None))
        if _layout(uv, dimensions=(2, 3)).ndim == 3:
            u, v = (_part(uv, (..., first), dimensions=(3,)) for first in (0, -1))
        else:
            u, v = (_part(uv, (..., slice(first, None, 2))) for first in (0, 1))
        return cls(y, u, v, matrix=matrix, full_range=full_range)

    @property
    def shape(self) -> tuple[int, int, int]:
        height, width = self._layouts[0].shape
        return height, width, 3

    def __getitem__(self, key: Any) -> Any:
        """A view for slices of rows and columns that step by 1 or -1. Any other key indexes the B, G, R copy."""
        keys = [*(key if isinstance(key, tuple) else (key,))]
        if len(keys) > 2 or not all(isinstance(one, slice) and one.step in (None, 1, -1) for one in keys):
            return np.asarray(self)[key]
        keys += [slice(None)] * (2 - len(keys))
        pixels = [range(side)[one] for side, one in zip(self.shape, keys, strict=False)]
        if not all(pixels):
            return np.empty((*map(len, pixels), 3), np.uint8)
        chroma, phases = zip(*map(_chroma_slice, pixels, self._shifts, self._phases), strict=True)
        view = object.__new__(YuvPicture)
        vars(view).update(vars(self), _phases=list(phases))
        view.y, view.u, view.v = _part(self.y, tuple(keys)), _part(self.u, chroma), _part(self.v, chroma)
        view._layouts = [_layout(plane) for plane in (view.y, view.u, view.v)]
        return view

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a YUV picture cannot become an array without a copy")
        return self.to_bgr().astype(dtype or np.uint8, copy=False)

    def to_bgr(self, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
        """A B, G, R copy, of that width and height if given. Its cost follows its own size, not the picture's."""
        if self.on_device:
            raise InputError("the YUV picture is in GPU memory; copy its planes to NumPy arrays first")
        height, width, _ = self.shape
        columns, rows = size or (width, height)
        if 2 * columns <= width and 2 * rows <= height:
            planes = (_shrunk(plane, (columns, rows)) for plane in (self.y, self.u, self.v))
            return YuvPicture(*planes, matrix=self.matrix, full_range=self.full_range).to_bgr()
        return _native.sample_colours(self.describe(), _native.Grid((0, 0, width, height), columns, rows, False, 0))

    def describe(self) -> _native.Picture:
        """For the extension. It holds addresses, so this picture must outlive it."""
        (y, *strides), u, v = ((plane.ctypes.data, *plane.strides) for plane in self._layouts)
        height, width, _ = self.shape
        native = _native.Picture(y, (strides[0], strides[1], 0), width, height, _native.Depth.uint8, self.on_device)
        native.set_chroma(u, v, self._shifts[::-1], self._phases[::-1], _fixed_point(self.matrix, self.full_range))
        return native


def _shrunk(plane: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[Any]:
    """Each sample is a mean over its cell, which keeps a much smaller copy from flickering."""
    if plane.strides[1] != 1 or plane.strides[0] < 0:  # OpenCV would first copy all of such a plane.
        down, across = (max(side // (2 * wanted), 1) for side, wanted in zip(plane.shape, size[::-1], strict=True))
        plane = plane[down // 2 :: down, across // 2 :: across]
    is_large = plane.shape[1] > 2 * size[0]
    return cv2.resize(cv2.resize(plane, (2 * size[0], 2 * size[1])) if is_large else plane, size)


@cache
def _fixed_point(matrix: Matrix, full_range: bool) -> tuple[int, ...]:
    """The fields of csrc/picture.h's `YuvMatrix`."""
    red, blue = RED_AND_BLUE_WEIGHTS[matrix]
    black, luma, chroma = (0, 1.0, 1.0) if full_range else (16, 255 / 219, 255 / 224)
    red_v, blue_u, green = 2 * (1 - red) * chroma, 2 * (1 - blue) * chroma, 1 - red - blue
    factors = luma, red_v, -blue * blue_u / green, -red * red_v / green, blue_u
    return black, *(round(factor * 65536) for factor in factors)


def _shift(pixels: int, samples: int) -> int:
    """The log of the subsampling, or -1 if none gives that many samples."""
    return next((shift for shift in range(MAX_SHIFT + 1) if -(-pixels >> shift) == samples), -1)


def _chroma_slice(pixels: range, shift: int, phase: int) -> tuple[slice, int]:
    """The samples that those pixels take, and the phase of the first pixel."""
    first, last = ((pixel + phase) >> shift for pixel in (pixels[0], pixels[-1]))
    within = (pixels[0] + phase) % (1 << shift)
    if pixels.step > 0:
        return slice(first, last + 1), within
    return slice(first, last - 1 if last else None, -1), (1 << shift) - 1 - within


def _layout(plane: Any, dimensions: tuple[int, ...] = (2,)) -> NDArray[np.uint8]:
    """The plane itself, or for one on a GPU an array with its address and strides, which must never be read."""
    if not isinstance(plane, np.ndarray):
        if not hasattr(plane, "__cuda_array_interface__"):
            raise InputError(f"a YUV plane is a {type(plane).__name__}; pass a NumPy array or a CUDA array")
        fields = {name: plane.__cuda_array_interface__.get(name) for name in ("shape", "typestr", "data", "strides")}
        plane = np.asarray(SimpleNamespace(__array_interface__={**fields, "version": 3}))
    if plane.dtype != np.uint8 or plane.ndim not in dimensions or not plane.size:
        raise InputError(f"a YUV plane is {plane.dtype} of shape {plane.shape}; pass uint8 of shape (rows, columns)")
    return np.asarray(plane)


def _part(plane: Any, key: Any, dimensions: tuple[int, ...] = (2,)) -> Any:
    """A view of part of a plane. CUDA arrays need not know how to slice themselves."""
    part = _layout(plane, dimensions)[key]
    if isinstance(plane, np.ndarray):
        return part
    changed = {"shape": part.shape, "strides": part.strides, "data": (part.ctypes.data, False)}
    return SimpleNamespace(__cuda_array_interface__={**plane.__cuda_array_interface__, **changed}, owner=plane)
