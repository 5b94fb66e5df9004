"""PyTorch as a back end: the oracle for the other two, and a way to run weights that were never exported."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from moetrack.model.cuda_backend import TorchOnCuda, require_cuda_build
from moetrack.model.network import MoETrack
from moetrack.model.released import import_checkpoint
from moetrack.model.sources import Source
from moetrack.model.weights import BUILTIN_WEIGHTS, SUFFIX, load_weights
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice, host_array
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.interface import ANY_BATCH, Buffer, Part, Step
from moetrack.runtime.loading import DeviceRequest, OpenModel
from moetrack.runtime.store.identity import digest_of


@dataclass(frozen=True)
class TorchModel:
    """Hand one to `Tracker`."""

    network: MoETrack
    digest: str = "unsaved"

    @classmethod
    def load(cls, path: str | os.PathLike[str] = BUILTIN_WEIGHTS, source: Source | None = None) -> "TorchModel":
        """From a weights file or a released checkpoint."""
        path = Path(path)
        digest = digest_of(path)
        return cls(load_weights(path) if path.suffix == SUFFIX else import_checkpoint(path, source)[0], digest)

    def open(self, request: DeviceRequest, threads: int | None) -> OpenModel:
        config = self.network.config
        gpu, why_not = request.resolve(require_cuda_build)
        if gpu:
            backend = Backend(config, CudaDevice(gpu), lambda device: TorchOnCuda(self.network, device))
            return OpenModel(backend, "PyTorch", "fp32", gpu.name, self.digest)
        if threads:
            torch.set_num_threads(threads)
        backend = Backend(config, CpuDevice(), lambda _: TorchOnCpu(self.network))
        return OpenModel(backend, "PyTorch", "fp32", "the CPU", self.digest, why_not)


class TorchOnCpu:
    def __init__(self, network: MoETrack) -> None:
        self._network = network.eval()

    def batch_sizes(self, part: Part) -> Sequence[int]:
        return ANY_BATCH

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        tensors = {name: torch.from_numpy(host_array(buffer)) for name, buffer in inputs.items()}
        result = torch.from_numpy(host_array(output))

        @torch.inference_mode()
        def step() -> None:
            result.copy_(self._network.part(part)(**tensors))

        return step

    def close(self) -> None:
        del self._network
