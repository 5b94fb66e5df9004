"""PyTorch on the device's stream, where the extension's graph captures it as it would an engine."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from moetrack.model.network import MoETrack
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.gpu import Gpu, undisturbed
from moetrack.runtime.backends.interface import Buffer, Part, Step
from moetrack.runtime.errors import DeviceError


def require_cuda_build(_: Gpu) -> None:
    if not torch.cuda.is_available():
        raise DeviceError("this PyTorch cannot use CUDA; install a CUDA build of it, or run trt-build")


class TorchOnCuda:
    def __init__(self, network: MoETrack, device: CudaDevice) -> None:
        self._device = device
        self._place = torch.device("cuda", device.gpu.index)
        with undisturbed(), torch.cuda.device(self._place):
            self._stream = torch.cuda.ExternalStream(device.stream, self._place)  # type: ignore[no-untyped-call]
            self._network = copy.deepcopy(network).to(self._place).eval()
            torch.cuda.current_stream().synchronize()  # the weights were copied on that stream
            # A graph replays into the addresses that it captured, so PyTorch must never lend them to anyone else.
            self._pool = torch.cuda.MemPool()

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        tensors = {name: torch.as_tensor(_OnDevice(buffer), device=self._place) for name, buffer in inputs.items()}
        result = torch.as_tensor(_OnDevice(output), device=self._place)

        @torch.no_grad()
        def step() -> None:
            with torch.cuda.stream(self._stream), torch.cuda.use_mem_pool(self._pool, self._place), _true_float32():
                result.copy_(self._network.part(part)(**tensors))

        return step

    def close(self) -> None:
        # PyTorch can abort the process if one pool is destroyed while another is in use.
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
def _true_float32() -> Iterator[None]:
    """Convolutions default to TF32's 10-bit mantissa. The setting is the whole process's, so it is put back."""
    backends: Any = torch.backends
    with ExitStack() as restore, torch.autocast("cuda", enabled=False):
        for operation in (backends.cudnn.conv, backends.cuda.matmul):
            if operation.fp32_precision == "tf32":
                restore.callback(setattr, operation, "fp32_precision", "tf32")
                operation.fp32_precision = "ieee"
        yield
