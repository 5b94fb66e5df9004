"""The CPU as a device."""

import ctypes
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Buffer, Decoded, Region, Route
from moetrack.runtime.errors import InputError
from moetrack.runtime.pictures import PictureView


def host_array(buffer: Buffer) -> NDArray[np.float32]:
    """A view of a buffer that a `CpuDevice` allocated."""
    return np.ctypeslib.as_array(ctypes.cast(buffer.address, ctypes.POINTER(ctypes.c_float)), buffer.shape)


class CpuDevice:
    max_rows = 4
    """On one thread a row costs the same from here on, while ONNX Runtime's working memory keeps growing."""
    pads = False

    def __init__(self) -> None:
        self._arrays: list[NDArray[np.float32]] = []

    def active(self) -> AbstractContextManager[None]:
        return nullcontext()

    def allocate(self, shape: tuple[int, ...]) -> Buffer:
        self._arrays.append(np.zeros(shape, np.float32))
        return Buffer(self._arrays[-1].ctypes.data, shape)

    def allocate_table(self, size: int) -> NDArray[np.uint8]:
        return np.zeros(size, np.uint8)

    def read(self, buffer: Buffer) -> NDArray[np.float32]:
        return host_array(buffer).copy()

    def admit(self, picture: PictureView) -> None:
        if picture.native.on_device:
            raise InputError("a picture is in GPU memory but the tracker runs on the CPU; pass a NumPy array")

    def sample(
        self,
        picture: PictureView,
        region: Region,
        columns: int,
        rows: int,
        *,
        supersampled: bool = False,
        invalid: float = 0.0,
        clean: bool = False,
    ) -> NDArray[np.float32]:
        return _native.sample(picture.native, _native.Grid(region, columns, rows, supersampled, invalid, clean))

    def sample_colours(self, picture: PictureView, region: Region, columns: int, rows: int) -> NDArray[np.uint8]:
        return _native.sample_colours(picture.native, _native.Grid(region, columns, rows, False, 0))

    def crop(self, crops: Sequence[_native.Crop], size: int) -> None:
        _native.crop(crops)

    def prepare(self, rows: int, crop_count: int, size: int, route: Route) -> None:
        pass

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> Sequence[Decoded]:
        _native.crop(crops)
        for step in route.steps:
            step()
        return _native.decode(route.maps, route.cells)

    def close(self) -> None:
        self._arrays.clear()
