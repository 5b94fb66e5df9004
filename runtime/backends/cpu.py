"""The CPU as a device."""

import ctypes
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native, gain
from moetrack.runtime.backends.interface import Buffer, Route
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Peak, Window
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import EXPERTS


def host_array(buffer: Buffer) -> NDArray[np.float32]:
    """A view of a buffer that a `CpuDevice` allocated."""
    return np.ctypeslib.as_array(ctypes.cast(buffer.address, ctypes.POINTER(ctypes.c_float)), buffer.shape)


class CpuDevice:
    def __init__(self) -> None:
        self._arrays: list[NDArray[np.float32]] = []
        self._peaks = np.empty((len(EXPERTS), len(Peak._fields)), np.float32)
        self._peaks_address = self._peaks.ctypes.data
        self._glance = np.empty(_native.GLANCE_SAMPLES, np.float32)
        self._glance_address = self._glance.ctypes.data

    def active(self) -> AbstractContextManager[None]:
        return nullcontext()

    def allocate(self, shape: tuple[int, ...]) -> Buffer:
        self._arrays.append(np.zeros(shape, np.float32))
        return Buffer(self._arrays[-1].ctypes.data, shape)

    def read(self, buffer: Buffer) -> NDArray[np.float32]:
        return host_array(buffer).copy()

    def copy(self, source: Buffer, destination: Buffer) -> None:
        ctypes.memmove(destination.address, source.address, source.bytes)

    def admit(self, picture: PictureView) -> None:
        if picture.native.on_device:
            raise InputError("a picture is in GPU memory but the tracker runs on the CPU; pass a NumPy array")

    def survey(self, picture: PictureView) -> NDArray[np.float32]:
        return gain.survey(picture)

    def glance(self, picture: PictureView, window: Window) -> NDArray[np.float32]:
        _native.glance(picture.native, window, self._glance_address)
        return self._glance.copy()

    def crop(self, crops: Sequence[_native.Crop], size: int) -> None:
        _native.crop(crops)

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> list[Peak]:
        _native.crop(crops)
        for step in route.steps:
            step()
        _native.decode(route.maps, route.cells, self._peaks_address)
        return [Peak(*values) for values in self._peaks[: len(route.maps)].tolist()]

    def close(self) -> None:
        self._arrays.clear()
