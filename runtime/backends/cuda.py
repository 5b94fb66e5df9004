"""A GPU as a device. A round of any number of requests is one upload, one graph launch and one synchronisation."""

import logging
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends.gpu import Gpu, GpuResources, undisturbed
from moetrack.runtime.backends.interface import ANY_BATCH, Buffer, Decoded, Region, Route, Step
from moetrack.runtime.errors import InputError
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import EXPERTS

FIRST_SAMPLES = 256 * 256
"""A larger grid enlarges the memory for samples."""


@dataclass(frozen=True, eq=False)
class Branch:
    """A step that may run beside others of its kind, since no step reads its output or shares its scratch memory."""

    enqueue_on: Callable[[int], None]
    stream: int
    """On which it runs when it is called alone."""

    def __call__(self) -> None:
        self.enqueue_on(self.stream)


class CudaDevice:
    max_rows = ANY_BATCH[-1]
    pads = True

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self._launches: dict[Route, Step] = {}
        self._steps_run: set[Step] = set()
        self._spare_tables: defaultdict[int, list[NDArray[np.uint8]]] = defaultdict(list)
        self._uses_graphs = True
        with gpu.current(), ExitStack() as on_failure:
            self._resources = GpuResources(branches=len(EXPERTS) - 1)
            on_failure.callback(self.close)
            self.stream = self._resources.stream
            # Kernels write their few results straight to host memory, which saves a copy.
            response_bytes = len(EXPERTS) * self.max_rows * _native.RESPONSE_BYTES
            responses, self._responses_on_device = self._resources.pinned_memory(response_bytes)
            self._responses = responses.ctypes.data
            self._samples, self._samples_on_device = self._resources.pinned_memory(4 * FIRST_SAMPLES)
            self._allocate_staging(_native.staging_capacity([_native.Crop()]))
            on_failure.pop_all()

    def active(self) -> AbstractContextManager[None]:
        return self.gpu.current()

    def allocate(self, shape: tuple[int, ...]) -> Buffer:
        with undisturbed():
            return Buffer(self._resources.device_memory(4 * int(np.prod(shape))), shape)

    def allocate_table(self, size: int) -> NDArray[np.uint8]:
        spare = self._spare_tables[size]
        if not spare:
            with undisturbed():
                memory, address = self._resources.pinned_memory(size)
            if address != memory.ctypes.data:
                raise self.gpu.failure("it lacks unified addressing")
            spare.append(memory)
        memory = spare.pop()
        memory.fill(0)
        table = memory.view()
        weakref.finalize(table, spare.append, memory)
        return table

    def read(self, buffer: Buffer) -> NDArray[np.float32]:
        values = np.empty(buffer.shape, np.float32)
        self._resources.download(values, buffer.address)
        self._resources.synchronise()
        return values

    def admit(self, picture: PictureView) -> None:
        if picture.native.on_device and not _native.device_can_read(picture.address):
            raise InputError(f"a picture lies in memory that cuda:{self.gpu.index} cannot read; move it to that GPU")
        if picture.producer_stream is not None:
            _native.synchronise(picture.producer_stream)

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
        grid = _native.Grid(region, columns, rows, supersampled, invalid, clean)
        if not picture.native.on_device:
            return _native.sample(picture.native, grid)
        samples = self._gather(_native.launch_sample, picture, grid, 4 * rows * columns)
        return samples.view(np.float32).reshape(rows, columns)

    def sample_colours(self, picture: PictureView, region: Region, columns: int, rows: int) -> NDArray[np.uint8]:
        grid = _native.Grid(region, columns, rows, False, 0)
        if not picture.native.on_device:
            return _native.sample_colours(picture.native, grid)
        return self._gather(_native.launch_sample_colours, picture, grid, 3 * rows * columns).reshape(rows, columns, 3)

    def crop(self, crops: Sequence[_native.Crop], size: int) -> None:
        with self._uploaded(crops):
            _native.launch_crop(self._packet, len(crops), size, self.stream)

    def prepare(self, rows: int, crop_count: int, size: int, route: Route) -> None:
        self._reserve_staging(_native.staging_capacity(crop_count, rows, size))
        with self._uploaded([_native.Crop()] * crop_count):
            self._launch_for(crop_count, size, route)

    def run(self, crops: Sequence[_native.Crop], size: int, route: Route) -> Sequence[Decoded]:
        with self._uploaded(crops):
            self._launch_for(len(crops), size, route)()
        return _native.read_responses(self._responses, len(route.maps))

    def enqueue_steps(self, steps: Sequence[Step]) -> None:
        """A head is a chain of kernels too small to fill a GPU, so three side by side need be no slower than one."""
        for step in steps:
            if not isinstance(step, Branch):
                step()
        self._resources.side_by_side([step.enqueue_on for step in steps if isinstance(step, Branch)])

    def capture(self, enqueue: Step) -> Step:
        """Runs `enqueue`, and returns what repeats its work: a graph's launch, unless graphs have been forgone."""
        with undisturbed():
            enqueue()
            self._resources.synchronise()
            return self._record(enqueue)

    def forgo_graphs(self, reason: str) -> None:
        """Launch one by one all that has not been captured yet."""
        if self._uses_graphs:
            logging.getLogger("moetrack").warning("frames will run without CUDA graphs, which is slower: %s", reason)
        self._uses_graphs = False

    def release_graphs(self) -> None:
        """Graphs hold bare addresses, so they must go before any memory or engine that they captured."""
        self._resources.drain()
        self._launches.clear()
        self._steps_run.clear()

    def close(self) -> None:
        with self.gpu.current(), undisturbed():
            self.release_graphs()
            self._resources.close()

    def _gather(
        self, launch: Callable[..., None], picture: PictureView, grid: _native.Grid, size: int
    ) -> NDArray[np.uint8]:
        """The first `size` bytes that a sampling kernel writes."""
        if size > self._samples.size:
            outgrown = self._samples_on_device
            with undisturbed():
                self._samples, self._samples_on_device = self._resources.pinned_memory(size)
                self._resources.free(outgrown)
        launch(picture.native, grid, self._samples_on_device, self.stream)
        self._resources.synchronise()
        return self._samples[:size].copy()

    def _launch_for(self, crop_count: int, size: int, route: Route) -> Step:
        if route not in self._launches:
            with undisturbed():
                # On a first run libraries allocate, pick their kernels, and learn whether they can be captured at all.
                # Our own kernels are loaded then too, which a capture must not have to do.
                first_runs = [step for step in route.steps if step not in self._steps_run]
                try:
                    if not self._steps_run:
                        self._enqueue(1, size, Route([], route.maps, route.cells))
                    for step in first_runs:
                        step()
                finally:
                    self._resources.synchronise()
                self._steps_run.update(first_runs)
                self._launches[route] = self._record(partial(self._enqueue, crop_count, size, route))
        return self._launches[route]

    def _record(self, enqueue: Step) -> Step:
        return partial(_native.Graph(self.stream, enqueue).launch, self.stream) if self._uses_graphs else enqueue

    def _enqueue(self, crop_count: int, size: int, route: Route) -> None:
        _native.launch_crop(self._packet, crop_count, size, self.stream)
        self.enqueue_steps(route.steps)
        _native.launch_decode(route.maps, route.cells, self._responses_on_device, self.stream)

    @contextmanager
    def _uploaded(self, crops: Sequence[_native.Crop]) -> Iterator[None]:
        """All that differs between rounds is in the packet, so a graph never needs updating."""
        self._reserve_staging(_native.staging_capacity(crops))
        used = _native.stage(crops, self._staging.ctypes.data, self._packet)
        try:
            self._resources.upload(self._packet, self._staging[:used])
            yield
        finally:
            # Even after an error or Ctrl-C: the next call overwrites the packet, and the caller its pictures.
            self._resources.synchronise()

    def _reserve_staging(self, size: int) -> None:
        if size <= self._staging.size:
            return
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
