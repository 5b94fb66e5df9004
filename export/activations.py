"""Measures how large a model's tensors become, by running its float32 graphs."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice, host_array
from moetrack.runtime.backends.interface import Buffer, Part, Step
from moetrack.runtime.backends.onnx_runtime import open_session
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.store.probe import ProbeFrame

Peaks = dict[str, float]
"""The largest magnitude of each float tensor of a graph, weights included."""


def measure_peaks(
    graphs: Mapping[Part, onnx.ModelProto], config: ModelConfig, frames: Iterable[ProbeFrame]
) -> dict[Part, Peaks]:
    network = _WatchedNetwork(graphs)
    backend = Backend(config, CpuDevice(), lambda _: network)
    for frame in frames:
        frame.maps(backend, EXPERTS)
    backend.close()
    return {part: watched.peaks for part, watched in network.parts.items()}


def harsh_frames(frame: ProbeFrame) -> Iterator[ProbeFrame]:
    """`frame`, then what failing cameras send, which drives activations further than any scene."""
    yield frame
    shape = frame.pictures["rgb"].shape
    static = np.random.default_rng(0).integers(0, 2, shape, np.uint8) * np.uint8(255)
    yield ProbeFrame({"rgb": np.zeros(shape, np.uint8), "tir": np.full(shape, 255, np.uint8)}, frame.box)
    yield ProbeFrame({"rgb": static, "tir": static[..., 0]}, frame.box)


class _WatchedGraph:
    """A graph with one more output for each float tensor: its largest magnitude."""

    def __init__(self, model: onnx.ModelProto) -> None:
        watched = onnx.shape_inference.infer_shapes(model)
        graph = watched.graph
        self.peaks: Peaks = {
            weights.name: float(np.abs(numpy_helper.to_array(weights)).max(initial=0))
            for weights in graph.initializer
            if weights.data_type == onnx.TensorProto.FLOAT
        }
        values = (*graph.input, *graph.value_info, *graph.output)
        floats = {value.name for value in values if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
        self._names = sorted(floats - self.peaks.keys())
        for name in self._names:
            graph.node.append(helper.make_node("Abs", [name], [f"{name}/magnitude"]))
            graph.node.append(helper.make_node("ReduceMax", [f"{name}/magnitude"], [f"{name}/peak"], keepdims=0))
            graph.output.append(helper.make_tensor_value_info(f"{name}/peak", onnx.TensorProto.FLOAT, []))
        self._session = open_session(watched.SerializeToString())

    def run(self, inputs: Mapping[str, NDArray[np.float32]]) -> NDArray[np.float32]:
        output, *peaks = self._session.run(None, inputs)
        for name, peak in zip(self._names, peaks, strict=True):
            self.peaks[name] = max(self.peaks.get(name, 0.0), float(peak))
        return np.asarray(output)


class _WatchedNetwork:
    def __init__(self, graphs: Mapping[Part, onnx.ModelProto]) -> None:
        self.parts = {part: _WatchedGraph(model) for part, model in graphs.items()}

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        arrays = {name: host_array(buffer) for name, buffer in inputs.items()}
        return lambda: np.copyto(host_array(output), self.parts[part].run(arrays))

    def close(self) -> None:
        pass
