"""Writes a graph's layers in INT8, in the form that TensorRT or ONNX Runtime runs fastest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import helper, numpy_helper

from moetrack.calibration.layers import Layer
from moetrack.calibration.scales import SYMMETRIC, Scales
from moetrack.runtime.result import Int8Target

OPSET = 19
"""The first in which FP16 tensors can be quantised. For our operators it differs from 18 in nothing else."""
RUNTIME_DOMAIN = "com.microsoft"


def to_int8(model: onnx.ModelProto, layers: Sequence[tuple[Layer, Scales]], target: Int8Target) -> onnx.ModelProto:
    source = model.graph
    replacements: dict[str, list[onnx.NodeProto]] = {}
    constants = list(source.initializer)
    for layer, scales in layers:
        writer = _LayerWriter(layer, scales)
        if target == "tensorrt":
            writer.write_pairs()
        else:
            writer.write_integer_product()
        writer.nodes[-1].output[0] = layer.name
        absorbed = [*layer.nodes, *(layer.norm[:1] if layer.norm else ())]
        replacements |= {node.output[0]: [] for node in absorbed} | {layer.name: writer.nodes}
        constants += writer.constants

    nodes = [new for node in source.node for new in replacements.get(node.output[0], [node])]
    read = {name for node in nodes for name in node.input}
    graph = helper.make_graph(nodes, source.name, source.input, source.output, [c for c in constants if c.name in read])
    opsets = [helper.make_opsetid("", OPSET), *([helper.make_opsetid(RUNTIME_DOMAIN, 1)] if target == "cpu" else [])]
    return helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version)


class _LayerWriter:
    """The nodes that replace one layer, and the norm before it if there is one."""

    def __init__(self, layer: Layer, scales: Scales) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._layer, self._scales = layer, scales
        self._bias = numpy_helper.to_array(layer.bias) + scales.shift @ layer.weights[:, 0]
        self._input = self._smoothed_input()

    def write_pairs(self) -> None:
        """Quantise and dequantise both operands, which TensorRT turns into an INT8 kernel."""
        scales = self._scales

        def pair(name: str, steps: ArrayLike) -> str:
            grid = self._constant(steps), self._constant(np.zeros_like(steps), np.int8)
            return self._node("DequantizeLinear", self._node("QuantizeLinear", name, *grid), *grid)

        centred, bias = self._input, self._bias
        if offset := float(np.float16((SYMMETRIC - scales.zero) * scales.step)):
            centred = self._node("Sub", centred, self._constant(offset))
            bias = bias + offset * scales.rounded_weights.sum((0, 1))
        # A row of steps applies along axis 1, which is the weights' outputs.
        weights = pair(self._constant(self._as_stored(scales.rounded_weights)), scales.weight_steps)
        self._node("Add", self._node("MatMul", pair(centred, scales.step), weights), self._constant(bias))

    def write_integer_product(self) -> None:
        """Unsigned bytes times signed ones. ONNX Runtime runs TensorRT's pairs more slowly than float32."""
        layer, scales = self._layer, self._scales
        step, zero = self._constant(scales.step), self._constant(scales.zero, np.uint8)
        quantised = self._node("QuantizeLinear", self._input, step, zero)
        weights, steps = self._constant(self._as_stored(scales.weights), np.int8), self._constant(scales.weight_steps)
        if layer.is_convolution:
            output_grid = self._constant(scales.output_step), self._constant(0, np.uint8)
            bias = self._constant(np.rint(self._bias / (scales.step * scales.weight_steps)), np.int32)
            operands = quantised, step, zero, weights, steps, self._constant(0, np.int8)
            product = self._node("QLinearConv", *operands, *output_grid, bias, like=layer.nodes[0])
            self._node("DequantizeLinear", product, *output_grid)
        else:
            bias = self._constant(self._bias)
            self._node("MatMulIntegerToFloat", quantised, weights, step, steps, zero, "", bias, domain=RUNTIME_DOMAIN)

    def _smoothed_input(self) -> str:
        layer, scales = self._layer, self._scales
        if layer.norm:
            norm, gain, bias = layer.norm
            folded = numpy_helper.to_array(gain), numpy_helper.to_array(bias) - scales.shift
            constants = (self._constant(values / scales.smoothing) for values in folded)
            return self._node("LayerNormalization", norm.input[0], *constants, like=norm)
        if not scales.is_smoothed:
            return layer.input
        factors = 1 / scales.smoothing
        return self._node(
            "Mul", layer.input, self._constant(factors[:, None, None] if layer.is_convolution else factors)
        )

    def _as_stored(self, weights: NDArray[Any]) -> NDArray[Any]:
        ordered = weights.transpose(2, 0, 1) if self._layer.is_convolution else weights
        return ordered.reshape(tuple(self._layer.stored_weights.dims))

    def _constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"{self._layer.name}/constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def _node(self, kind: str, *inputs: str, like: onnx.NodeProto | None = None, **attributes: Any) -> str:
        name = f"{self._layer.name}/{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        self.nodes[-1].attribute.extend(like.attribute if like else ())
        return name
