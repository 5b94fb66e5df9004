"""Measures how large a model's tensors become, by running its float32 graphs."""

from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np
import onnx
from onnx import helper, numpy_helper

from moetrack.calibration.watching import FunctionModel, Graphs, RunPart, Tensor, runner
from moetrack.runtime.backends.interface import Part
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.store.probe import ProbeFrame

Peaks = dict[str, float]
"""The largest magnitude of each float tensor of a graph, weights included."""


def measure_peaks(graphs: Graphs, config: ModelConfig, frames: Iterable[ProbeFrame]) -> dict[Part, Peaks]:
    peaks: dict[Part, Peaks] = {part: {} for part in graphs}
    parts = {part: _watching_peaks(graph, peaks[part]) for part, graph in graphs.items()}
    with closing(FunctionModel(config, parts).backend()) as backend:
        for frame in frames:
            frame.maps(backend, EXPERTS)
    return peaks


def harsh_frames(frame: ProbeFrame) -> Iterator[ProbeFrame]:
    """`frame`, then what failing cameras send, which drives activations further than any scene."""
    yield frame
    shape = frame.pictures["rgb"].shape
    static = np.random.default_rng(0).integers(0, 2, shape, np.uint8) * np.uint8(255)
    yield ProbeFrame({"rgb": np.zeros(shape, np.uint8), "tir": np.full(shape, 255, np.uint8)}, frame.box)
    yield ProbeFrame({"rgb": static, "tir": static[..., 0]}, frame.box)


def _watching_peaks(model: onnx.ModelProto, peaks: Peaks) -> RunPart:
    """Each tensor is reduced inside the graph, because all of ViT-B's at once would take a gigabyte."""
    watched = onnx.shape_inference.infer_shapes(model)
    graph = watched.graph
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT:
            peaks[weights.name] = float(np.abs(numpy_helper.to_array(weights)).max(initial=0))
    values = (*graph.input, *graph.value_info, *graph.output)
    floats = {value.name for value in values if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT}
    names = {f"{name}/peak": name for name in sorted(floats - peaks.keys())}
    for peak, name in names.items():
        graph.node.append(helper.make_node("Abs", [name], [f"{name}/magnitude"]))
        graph.node.append(helper.make_node("ReduceMax", [f"{name}/magnitude"], [peak], keepdims=0))

    def note(peak: str, value: Tensor) -> None:
        peaks[names[peak]] = max(peaks.get(names[peak], 0.0), float(value))

    return runner(watched, list(names), note)
