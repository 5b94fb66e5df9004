"""A GPU as a device. An ordinary frame is one upload, one graph launch and one synchronisation."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native, gain
from moetrack.runtime.backends.gpu import Gpu, GpuResources, undisturbed
from moetrack.runtime.backends.interface import Buffer, Route, Step
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Peak, Window
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import EXPERTS

FIRST_STAGING_BYTES = 8 << 20
"""Holds what two 256 px crops can read of 1080p frames. Larger pictures enlarge it once."""


class CudaDevice:
    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self._launches: dict[Route, Step] = {}
        self._uses_graphs = True
        with gpu.current(), ExitStack() as on_failure:
            self._resources = GpuResources()
            on_failure.callback(self.close)
            self.stream = self._resources.stream
            # Kernels write their few results straight to host memory, which saves a copy.
            peaks, self._peaks_address = self._resources.pinned_memory(4 * len(EXPERTS) * len(Peak._fields))
            self._peaks = peaks.view(np.float32).reshape(len(EXPERTS), -1)
            samples, self._samples_address = self._resources.pinned_memory(
                4 * max(_native.SURVEY_SAMPLES, _native.GLANCE_SAMPLES)
            )
            self._samples = samples.view(np.float32)
            self._allocate_staging(FIRST_STAGING_BYTES)
            on_failure.pop_all()

    def active(self) -> AbstractContextManager[None]:
        return self.gpu.current()

    def allocate(self, shape: tuple[int, ...]) -> Buffer:
        return Buffer(self._resources.device_memory(4 * int(np.prod(shape))), shape)

    def read(self, buffer: Buffer) -> NDArray[np.float32]:
        values = np.empty(buffer.shape, np.float32)
        self._resources.download(values, buffer.address)
        self._resources.synchronise()
        return values

    def copy(self, source: Buffer, destination: Buffer) -> None:
        self._resources.copy(destination.address, source.address, source.bytes)

    def admit(self, picture: PictureView) -> None:
        if picture.native.on_device and not _native.device_can_read(picture.address):
            raise InputError(f"a picture lies in memory that cuda:{self.gpu.index} cannot read; move it to that GPU")
        if picture.producer_stream is not None:
            _native.synchronise(picture.producer_stream)

    def survey(self, picture: PictureView) -> NDArray[np.float32]:
        if not picture.native.on_device:
            return gain.survey(picture)
        _native.launch_survey(picture.native, self._samples_address, self.stream)
        self._resources.synchronise()
        return self._samples.copy()

    def glance(self, picture: PictureView, window: Window) -> NDArray[np.float32]:
        if picture.native.on_device:
            _native.launch_glance(picture.native, window, self._samples_address, self.stream)
            self._resources.synchronise()
        else:
            _native.glance(picture.native, window, self._samples.ctypes.data)
        return self._samples[: _native.GLANCE_SAMPLES].copy()

    def crop(self, crops: Sequence[_native.Crop], size: int) -> None:
        with self._uploaded(crops):
            _native.launch_crop(self._packet, len(crops), size, self.stream)

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> list[Peak]:
        with self._uploaded(crops):
            if route not in self._launches:
                self._launches[route] = self.capture(partial(self._enqueue, len(crops), size, route))
            self._launches[route]()
        return [Peak(*values) for values in self._peaks[: len(route.maps)].tolist()]

    def capture(self, enqueue: Step) -> Step:
        """Runs `enqueue`, and returns what repeats its work: a graph's launch, unless graphs have been forgone."""
        with undisturbed():
            # On a first run libraries allocate, pick their kernels, and learn whether they can be captured at all.
            enqueue()
            self._resources.synchronise()
            return partial(_native.Graph(self.stream, enqueue).launch, self.stream) if self._uses_graphs else enqueue

    def forgo_graphs(self, reason: str) -> None:
        """Launch one by one all that has not been captured yet."""
        if self._uses_graphs:
            logging.getLogger("moetrack").warning("frames will run without CUDA graphs, which is slower: %s", reason)
        self._uses_graphs = False

    def release_graphs(self) -> None:
        """Graphs hold bare addresses, so they must go before any memory or engine that they captured."""
        self._resources.drain()
        self._launches.clear()

    def close(self) -> None:
        with self.gpu.current(), undisturbed():
            self.release_graphs()
            self._resources.close()

    def _enqueue(self, crop_count: int, size: int, route: Route) -> None:
        _native.launch_crop(self._packet, crop_count, size, self.stream)
        for step in route.steps:
            step()
        _native.launch_decode(route.maps, route.cells, self._peaks_address, self.stream)

    @contextmanager
    def _uploaded(self, crops: Sequence[_native.Crop]) -> Iterator[None]:
        """All that differs between frames is in the packet, so a graph never needs updating."""
        if (needed := _native.staging_capacity(crops)) > self._staging.size:
            self._enlarge_staging(needed)
        used = _native.stage(crops, self._staging.ctypes.data, self._packet)
        try:
            self._resources.upload(self._packet, self._staging[:used])
            yield
        finally:
            # Even after an error or Ctrl-C: the next call overwrites the packet, and the caller its pictures.
            self._resources.synchronise()

    def _enlarge_staging(self, size: int) -> None:
        outgrown = self._staging_on_device, self._packet
        with undisturbed():
            self.release_graphs()
            self._allocate_staging(size)
            for address in outgrown:
                self._resources.free(address)

    def _allocate_staging(self, size: int) -> None:
        packet = self._resources.device_memory(size)
        self._staging, self._staging_on_device = self._resources.pinned_memory(size)
        self._packet = packet
