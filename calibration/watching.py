"""Runs ONNX graphs straight from memory, with a look at the tensors inside them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice, host_array
from moetrack.runtime.backends.interface import ANY_BATCH, Buffer, Part, Step
from moetrack.runtime.backends.onnx_runtime import open_session
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.loading import DeviceRequest, OpenModel
from moetrack.runtime.tracker import Tracker

Tensor = NDArray[np.float32]
Graphs = Mapping[Part, onnx.ModelProto]
RunPart = Callable[[Mapping[str, Tensor]], Tensor]
Parts = Mapping[Part, RunPart]
OnTensor = Callable[[str, Tensor], None]


def runner(model: onnx.ModelProto, watched: Sequence[str] = (), on_tensor: OnTensor | None = None) -> RunPart:
    """The graph as a function. On every call, `on_tensor` is shown each of the `watched` tensors."""
    # Protocol buffers merge when joined, which adds the outputs without another copy of the graph.
    outputs = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in watched]
    addition = onnx.ModelProto(graph=onnx.GraphProto(output=outputs))
    session = open_session(model.SerializeToString() + addition.SerializeToString())

    def run(inputs: Mapping[str, Tensor]) -> Tensor:
        output, *tensors = session.run(None, inputs)
        if on_tensor:
            for name, tensor in zip(watched, tensors, strict=True):
                on_tensor(name, tensor)
        return np.asarray(output)

    return run


def runners(graphs: Graphs) -> Parts:
    return {part: runner(graph) for part, graph in graphs.items()}


@dataclass(frozen=True)
class FunctionModel:
    """A model whose parts are functions of arrays. A `Tracker` can use one, and it is its own `Network`."""

    config: ModelConfig
    parts: Parts

    def backend(self) -> Backend:
        return Backend(self.config, CpuDevice(), lambda _: self)

    def open(self, request: DeviceRequest, threads: int | None) -> OpenModel:
        return OpenModel(self.backend(), "ONNX Runtime", "fp32", "the CPU", "unsaved")

    def batch_sizes(self, part: Part) -> Sequence[int]:
        return ANY_BATCH

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        arrays, result = {name: host_array(buffer) for name, buffer in inputs.items()}, host_array(output)
        return lambda: np.copyto(result, self.parts[part](arrays))

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class Harness:
    """All of a tracker but its network."""

    config: ModelConfig
    alignment: Path | None = None
    black_hot: bool = False

    def tracker(self, parts: Parts) -> Tracker:
        return Tracker(FunctionModel(self.config, parts), alignment=self.alignment, black_hot=self.black_hot)
