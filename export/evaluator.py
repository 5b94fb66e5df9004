"""Runs ONNX graphs in NumPy, so that building engines needs no ONNX Runtime, which aborts on some Jetsons."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from scipy.special import erf

from moetrack.calibration.watching import FunctionModel, Graphs, RunPart, Tensor
from moetrack.runtime.backends.interface import Part
from moetrack.runtime.config import ModelConfig

Array = NDArray[Any]
OnValue = Callable[[Part, str, Array], None]


def numpy_model(graphs: Graphs, config: ModelConfig, on_value: OnValue = lambda *_: None) -> FunctionModel:
    """`on_value` is shown each graph's constants once, and then every tensor of every run."""
    return FunctionModel(config, {part: _runner(graph, partial(on_value, part)) for part, graph in graphs.items()})


def _runner(model: onnx.ModelProto, on_value: Callable[[str, Array], None]) -> RunPart:
    """Node by node, so that each tensor is dropped after its last use. All of ViT-B's would take a gigabyte."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for name, value in constants.items():
        on_value(name, value)
    steps = [(node, ReferenceEvaluator(node, new_ops=[Erf, GatherElements, ScatterElements])) for node in graph.node]
    last_reader = {name: index for index, node in enumerate(graph.node) for name in node.input}

    def run(inputs: Mapping[str, Tensor]) -> Tensor:
        for name, value in inputs.items():
            on_value(name, value)
        values: dict[str, Array] = {**constants, **inputs}
        for index, (node, evaluator) in enumerate(steps):
            operands = {name: values[name] for name in node.input if name}
            for name, value in zip(node.output, _evaluate(node, evaluator, operands), strict=True):
                on_value(name, value)
                values[name] = value
            for name in operands:
                if last_reader[name] == index:
                    del values[name]
        return values[graph.output[0].name]

    return run


def _evaluate(node: onnx.NodeProto, evaluator: Any, operands: Mapping[str, Array]) -> list[Array]:
    """FP16 is stored as such but computed in float32, as GPUs do. NumPy's own FP16 products take minutes."""
    halves = [name for name, value in operands.items() if value.dtype == np.float16 and node.op_type != "Cast"]
    with np.errstate(all="ignore"):  # What overflows is for the probe to find.
        results = evaluator.run(None, {**operands, **{name: operands[name].astype(np.float32) for name in halves}})
        return [value.astype(np.float16) if halves and value.dtype == np.float32 else value for value in results]


# ONNX's own forms of these three loop over the elements in Python.
class Erf(OpRun):
    def _run(self, x: Array) -> tuple[Array]:
        return (erf(x),)


class GatherElements(OpRun):
    def _run(self, data: Array, indices: Array, axis: int) -> tuple[Array]:
        return (np.take_along_axis(data, indices, axis),)


class ScatterElements(OpRun):
    def _run(self, data: Array, indices: Array, updates: Array, axis: int, reduction: str) -> tuple[Array]:
        result = data.copy()
        np.put_along_axis(result, indices, updates, axis)
        return (result,)
