"""All use of PyCUDA: finding a GPU, its primary context, and streams and memory in it."""

import gc
import importlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.errors import DeviceError

STREAM_NON_BLOCKING = 1
"""CU_STREAM_NON_BLOCKING, which PyCUDA does not name: others' work on the default stream never waits for ours."""

_UNDISTURBED = threading.RLock()


@contextmanager
def undisturbed() -> Iterator[None]:
    """For loading, capturing and freeing, which take turns across the process. An ordinary frame needs no turn.

    A graph capture is ruined if a library synchronises the whole GPU on any thread, or if memory is freed on the
    capturing one, as it would be by the garbage collector closing a forgotten tracker.
    """
    with _UNDISTURBED:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


def _driver() -> Any:
    return importlib.import_module("pycuda.driver")


@dataclass(frozen=True)
class Gpu:
    index: int
    name: str
    capability: tuple[int, int]
    context: Any = field(repr=False, compare=False)

    @property
    def label(self) -> str:
        """What engines are tied to."""
        return f"{self.name} (sm {self.capability[0]}{self.capability[1]})"

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make the context current on this thread, and afterwards put back whichever was."""
        driver = _driver()
        try:
            self.context.push()
            try:
                yield
            finally:
                driver.Context.pop()
        except driver.MemoryError as error:
            raise self.out_of_memory() from error
        except driver.Error as error:
            raise self.failure(str(error)) from error
        except _native.CudaError as error:
            raise DeviceError(f"{self.name}: {error}") from error

    def out_of_memory(self) -> DeviceError:
        return DeviceError(f"the {self.name} is out of memory; free some, or use a smaller model")

    def failure(self, cause: str) -> DeviceError:
        return DeviceError(f"{self.name}: {cause}; run `make gpu-check` to find what fails")


@cache
def find_gpu(index: int) -> Gpu:
    """Its primary context, which other CUDA libraries share, stays retained for the life of the process."""
    try:
        driver = _driver()
    except ModuleNotFoundError:
        raise DeviceError("PyCUDA is not installed; for a GPU, install it as docs/gpu.md describes") from None
    except ImportError as error:
        raise DeviceError(f"PyCUDA cannot load ({error}); install NVIDIA's driver") from None
    if not _native.WITH_CUDA:
        raise DeviceError("moetrack was built without CUDA; put nvcc on PATH and install it again")
    try:
        driver.init()
        if index >= (count := driver.Device.count()):
            raise DeviceError(f"there is no cuda:{index} among {count} GPUs; check nvidia-smi and CUDA_VISIBLE_DEVICES")
        device = driver.Device(index)
        return Gpu(index, device.name(), device.compute_capability(), device.retain_primary_context())
    except driver.Error as error:
        raise DeviceError(f"CUDA cannot start ({error}); check nvidia-smi and CUDA_VISIBLE_DEVICES") from None


class GpuResources:
    """A stream, its branches and the memory used on them. PyCUDA needs the context current, even to `close`."""

    def __init__(self, branches: int = 0) -> None:
        self._driver = _driver()
        self._stream = self._driver.Stream(STREAM_NON_BLOCKING)
        self.stream: int = self._stream.handle
        self._allocations: dict[int, Any] = {}
        self._branches = [self._driver.Stream(STREAM_NON_BLOCKING) for _ in range(branches)]
        self._event = self._driver.Event(self._driver.event_flags.DISABLE_TIMING)

    def side_by_side(self, jobs: Sequence[Callable[[int], None]]) -> None:
        """Gives each job a stream. They follow the work before them, and the work after them waits for them all."""
        streams = [self.stream, *(branch.handle for branch in self._branches)][: len(jobs)]
        # By index, because a traceback would keep a stream in a local variable alive after `close`.
        for index in range(len(streams) - 1):
            self._event.record(self._stream)
            self._branches[index].wait_for_event(self._event)
        try:
            for job, stream in zip(jobs, cycle(streams)):
                job(stream)
        finally:
            # A wait is for the event's latest record at the time of the call, so one event serves them all.
            for index in range(len(streams) - 1):
                self._event.record(self._branches[index])
                self._stream.wait_for_event(self._event)

    def device_memory(self, size: int) -> int:
        allocation = self._driver.mem_alloc(size)
        self._allocations[int(allocation)] = allocation
        self._driver.memset_d8_async(allocation, 0, size, self._stream)
        self.synchronise()
        return int(allocation)

    def pinned_memory(self, size: int) -> tuple[NDArray[np.uint8], int]:
        """Host memory that kernels can also reach, and its address for them."""
        array = self._driver.pagelocked_zeros(size, np.uint8, mem_flags=self._driver.host_alloc_flags.DEVICEMAP)
        address = int(array.base.get_device_pointer())
        self._allocations[address] = array.base
        return array, address

    def free(self, address: int) -> None:
        self._allocations.pop(address).free()

    def upload(self, address: int, source: NDArray[Any]) -> None:
        self._driver.memcpy_htod_async(address, source, self._stream)

    def download(self, destination: NDArray[Any], address: int) -> None:
        self._driver.memcpy_dtoh_async(destination, address, self._stream)

    def synchronise(self) -> None:
        self._stream.synchronize()

    def drain(self) -> None:
        """Wait before freeing. A failure has been reported by the call that caused it, and must not stop the rest."""
        if self._stream is not None:
            with suppress(self._driver.Error):
                self.synchronise()

    def close(self) -> None:
        for address in list(self._allocations):
            self.free(address)
        self._branches.clear()
        self._stream = self._event = None  # PyCUDA has no other way to destroy them
