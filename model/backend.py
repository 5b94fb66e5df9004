"""PyTorch as a back end: the oracle for the other two, and a way to run weights that were never exported."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from moetrack.model.network import MoETrack
from moetrack.model.released import import_checkpoint
from moetrack.model.sources import Source
from moetrack.model.weights import BUILTIN_WEIGHTS, SUFFIX, load_weights
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice, host_array
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.backends.interface import Buffer, Part, Step
from moetrack.runtime.errors import DeviceError
from moetrack.runtime.loading import DeviceRequest, OpenModel
from moetrack.runtime.store.identity import identity_of


@dataclass(frozen=True)
class TorchModel:
    """Hand one to `Tracker`."""

    network: MoETrack
    identity: str = "unsaved"

    @classmethod
    def load(cls, path: str | os.PathLike[str] = BUILTIN_WEIGHTS, source: Source | None = None) -> "TorchModel":
        """From a weights file or a released checkpoint."""
        path = Path(path)
        identity = identity_of(path)
        return cls(load_weights(path) if path.suffix == SUFFIX else import_checkpoint(path, source)[0], identity)

    def open(self, request: DeviceRequest, threads: int | None) -> OpenModel:
        config = self.network.config
        gpu, why_not = request.resolve(_require_cuda_build)
        if gpu:
            backend = Backend(config, CudaDevice(gpu), lambda device: TorchOnCuda(self.network, device))
            return OpenModel(backend, "PyTorch", "fp32", gpu.name, self.identity)
        if threads:
            torch.set_num_threads(threads)
        backend = Backend(config, CpuDevice(), lambda _: TorchOnCpu(self.network))
        return OpenModel(backend, "PyTorch", "fp32", "the CPU", self.identity, why_not)


def _require_cuda_build(_: Gpu) -> None:
    if not torch.cuda.is_available():
        raise DeviceError("this PyTorch cannot use CUDA; install a CUDA build of it, or run trt-build")


def _run(network: MoETrack, part: Part, inputs: Mapping[str, Tensor], output: Tensor) -> None:
    with torch.no_grad():
        output.copy_(network.part(part)(**inputs))


class TorchOnCpu:
    def __init__(self, network: MoETrack) -> None:
        self._network = network.eval()

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        tensors = {name: torch.from_numpy(host_array(buffer)) for name, buffer in inputs.items()}
        result = torch.from_numpy(host_array(output))
        return lambda: _run(self._network, part, tensors, result)

    def close(self) -> None:
        del self._network


@dataclass(frozen=True)
class _OnDevice:
    buffer: Buffer

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {"shape": self.buffer.shape, "typestr": "<f4", "data": (self.buffer.address, False), "version": 2}


class TorchOnCuda:
    """Runs on the device's stream, where the extension's graph captures it as it would an engine."""

    def __init__(self, network: MoETrack, device: CudaDevice) -> None:
        self._place = torch.device("cuda", device.gpu.index)
        self._stream = torch.cuda.ExternalStream(device.stream, self._place)  # type: ignore[no-untyped-call]
        with torch.cuda.device(self._place):
            self._network = copy.deepcopy(network).to(self._place).eval()
            # A graph replays into the addresses that it captured, so PyTorch must never lend them to anyone else.
            self._pool = torch.cuda.MemPool()
            torch.cuda.synchronize()

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        tensors = {name: torch.as_tensor(_OnDevice(buffer), device=self._place) for name, buffer in inputs.items()}
        result = torch.as_tensor(_OnDevice(output), device=self._place)

        def step() -> None:
            with torch.cuda.stream(self._stream), torch.cuda.use_mem_pool(self._pool, self._place):
                _run(self._network, part, tensors, result)

        return step

    def close(self) -> None:
        del self._network, self._pool
