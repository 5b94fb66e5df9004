"""PyTorch on the device's stream, where the extension's graph captures it as it would an engine."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from moetrack.model.network import MoETrack
from moetrack.runtime import _native
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.gpu import Gpu, undisturbed
from moetrack.runtime.backends.interface import Buffer, Part, Step
from moetrack.runtime.errors import DeviceError

BATCH_SIZES = (1, 2, 4, 8, 16)
"""Few, because each is captured in graphs of its own."""


def require_cuda_build(_: Gpu) -> None:
    if not torch.cuda.is_available():
        raise DeviceError("this PyTorch cannot use CUDA; install a CUDA build of it, or run trt-build")
    # No other allocator has pools, in which the addresses that a graph captured stay its own.
    if torch.cuda.get_allocator_backend() != "native" or os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING") == "1":
        raise DeviceError(
            "PyTorch is not using its own caching allocator; "
            "unset PYTORCH_ALLOC_CONF, PYTORCH_CUDA_ALLOC_CONF and PYTORCH_NO_CUDA_MEMORY_CACHING, or run trt-build"
        )


class TorchOnCuda:
    def __init__(self, network: MoETrack, device: CudaDevice) -> None:
        self._device = device
        self._place = torch.device("cuda", device.gpu.index)
        with undisturbed(), _as_device_errors(device.gpu), torch.cuda.device(self._place):
            self._stream = torch.cuda.ExternalStream(device.stream, self._place)  # type: ignore[no-untyped-call]
            self._network = copy.deepcopy(network).to(self._place).eval()
            torch.cuda.current_stream().synchronize()  # the weights were copied on that stream
            # A graph replays into the addresses that it captured, so PyTorch must never lend them to anyone else.
            self._pool = torch.cuda.MemPool()

    def batch_sizes(self, part: Part) -> Sequence[int]:
        return BATCH_SIZES

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        tensors = {name: torch.as_tensor(_OnDevice(buffer), device=self._place) for name, buffer in inputs.items()}
        result = torch.as_tensor(_OnDevice(output), device=self._place)

        # Not no_grad: `result` is an inference tensor if the caller happened to be in that mode just now.
        @torch.inference_mode()
        @_as_device_errors(self._device.gpu)
        def step() -> None:
            with torch.cuda.stream(self._stream), torch.cuda.use_mem_pool(self._pool, self._place), _true_float32():
                result.copy_(self._network.part(part)(**tensors))

        # The allocator knows only of PyTorch's own captures. During ours it goes on polling the program's events.
        return partial(_native.run_relaxed, step)

    def close(self) -> None:
        with undisturbed():
            self._device.release_graphs()
            del self._network, self._pool


@dataclass(frozen=True)
class _OnDevice:
    buffer: Buffer

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {"shape": self.buffer.shape, "typestr": "<f4", "data": (self.buffer.address, False), "version": 2}


@contextmanager
def _as_device_errors(gpu: Gpu) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise gpu.out_of_memory() from error
    except torch.AcceleratorError as error:
        raise gpu.failure(str(error).partition("\n")[0]) from error


@contextmanager
def _true_float32() -> Iterator[None]:
    """Convolutions default to TF32's 10-bit mantissa. The settings are the whole process's, so they are put back."""
    backends: Any = torch.backends
    with ExitStack() as restore, torch.autocast("cuda", enabled=False):
        restore.callback(setattr, backends, "fp32_precision", backends.fp32_precision)
        backends.fp32_precision = "ieee"
        # From the widest down. One that is written no longer follows those above it, so only those that differ are.
        for scope in (backends.cudnn, backends.cudnn.conv, backends.cuda.matmul):
            if scope.fp32_precision == "tf32":
                restore.callback(setattr, scope, "fp32_precision", "tf32")
                scope.fp32_precision = "ieee"
        yield
