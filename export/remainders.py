"""Writes model/builtin_graphs.npz from the built-in model's exported graphs: python -m moetrack.export.remainders."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from moetrack.calibration.layers import Layer, find_layers
from moetrack.model.builtin_graphs import REMAINDERS, Recipe, exported_tensors, xor_predictions
from moetrack.runtime.atomic import staged
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, ModelFolder, part_file

SMALLEST_PREDICTED = 1024
"""In bytes. A smaller tensor is cheaper to keep than its recipe."""


def write_remainders(out: Path = REMAINDERS) -> None:
    tensors = exported_tensors()
    source_of = {tensor.tobytes(): name for name, tensor in tensors.items() if tensor.nbytes >= SMALLEST_PREDICTED}
    arrays: dict[str, NDArray[Any]] = {}
    recipes: dict[str, list[Recipe]] = {}
    for part in ModelFolder.open(BUILTIN_FOLDER).parts:
        layers = find_layers(onnx.load_from_string(ModelFolder.open(BUILTIN_FOLDER).read_part(part)), "cpu")
        for folder in (BUILTIN_FOLDER, BUILTIN_FOR_CPU):
            name, content = f"{folder.name}/{part_file(part, engine=False)}", ModelFolder.open(folder).read_part(part)
            graph = onnx.load_from_string(content).graph
            stored = {tensor.raw_data for tensor in graph.initializer}
            recipes[name] = [
                Recipe(_place_of(raw, content), source) for raw, source in source_of.items() if raw in stored
            ]
            for layer, raw, smoothing, weight_scales in _quantised(graph, layers):
                source = source_of[layer.stored_weights.raw_data]
                keys = f"{part}/{source}/smoothing", f"{part}/{source}/scales"
                arrays |= dict(zip(keys, (smoothing, weight_scales), strict=True))
                recipes[name].append(Recipe(_place_of(raw, content), source, keys))
            arrays[name] = np.frombuffer(xor_predictions(content, recipes[name], tensors, arrays), np.uint8)
    arrays["recipes"] = np.frombuffer(json.dumps(recipes).encode(), np.uint8)
    with staged(out) as draft:
        np.savez_compressed(draft, **arrays)  # type: ignore[arg-type]


def _place_of(raw: bytes, content: bytes) -> int:
    """The search includes the field's length, because one tensor can be the beginning of another."""
    field = onnx.TensorProto(raw_data=raw).SerializeToString()
    return content.index(field) + len(field) - len(raw)


def _quantised(graph: onnx.GraphProto, layers: list[Layer]) -> Iterator[tuple[Layer, bytes, Any, Any]]:
    """Each INT8 layer, its weights' bytes, and its smoothing and scales in shapes that fit its stored weights."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for layer in layers:
        nodes = {node.op_type: node for node in graph.node if node.name.startswith(f"{layer.name}/")}
        if not nodes:
            continue
        smoothing = np.ones(1, np.float32)
        if layer.norm:
            smoothing = numpy_helper.to_array(layer.norm[1]) / constants[nodes["LayerNormalization"].input[1]]
        elif "Mul" in nodes:
            smoothing = 1 / constants[nodes["Mul"].input[1]]
        if layer.is_convolution:
            weights, scales = (constants[nodes["QLinearConv"].input[index]] for index in (3, 4))
            yield layer, weights.tobytes(), smoothing.reshape(-1, 1, 1), scales.reshape(-1, 1, 1, 1)
        else:
            weights, scales = (constants[nodes["MatMulIntegerToFloat"].input[index]] for index in (1, 3))
            yield layer, weights.tobytes(), smoothing[:, None], scales


if __name__ == "__main__":
    write_remainders()
