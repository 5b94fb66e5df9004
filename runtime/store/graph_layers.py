"""Finds the weights of each layer in the float32 graphs that export writes, and in the CPU's INT8 ones."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.store.graph_file import Node, read_graph

Array = NDArray[Any]
Norm = tuple[Array, Array]
"""A layer norm's gain and bias."""


class Quantisation(NamedTuple):
    """As in csrc/network.h."""

    input_scales: Array
    zero_point: int
    output_scales: Array
    output_step: float


class Layer(NamedTuple):
    weights: Array
    """[inputs, outputs]. A convolution's inputs are ordered by tap and then by channel."""
    bias: Array
    """The sum of the constants that are added to the product. The patch embedding's has the positions in it."""
    norm: Norm | None
    quantisation: Quantisation | None


class GraphLayers:
    def __init__(self, content: bytes) -> None:
        self._nodes, self._constants = read_graph(content)
        # Graphs that take narrow searches slice the positions as they run. The whole of them is wanted here.
        for node in self._nodes:
            if node.kind in ("Reshape", "Slice") and node.inputs[0] in self._constants:
                self._constants[node.output] = self._constants[node.inputs[0]]
        self._writers = {node.output: node for node in self._nodes}
        self._readers = {name: node for node in self._nodes for name in node.inputs}

    def __iter__(self) -> Iterator[Layer]:
        for node in self._nodes:
            if node.kind in ("MatMulIntegerToFloat", "QLinearConv"):
                yield self._int8(node)
            elif node.kind in ("MatMul", "Conv") and node.inputs[1] in self._constants:
                weights, *bias = self._constants_of(node)
                weights = _as_matrix(weights)
                total = sum(bias, np.zeros(weights.shape[1], np.float32)) + self.added_to(node.output)
                yield Layer(weights, total, self._norm_writing(node.inputs[0]), None)

    @property
    def last_norm(self) -> Norm | None:
        return self._norm_writing([node.output for node in self._nodes if node.kind == "LayerNormalization"][-1])

    def added_to(self, name: str) -> Array:
        """The exporter drops the addition of zeros."""
        node = self._readers.get(name)
        if node and node.kind == "Add" and (constants := self._constants_of(node)):
            return np.asarray(constants[0] + self.added_to(node.output))
        return np.zeros((), np.float32)

    def _int8(self, node: Node) -> Layer:
        if node.kind == "QLinearConv":
            scale, zero_point, weights, weight_scales, _, output_step, _, bias = self._constants_of(node)
            weights, bias = _as_matrix(weights), bias * (scale * weight_scales)
        else:
            weights, scale, weight_scales, zero_point, bias = self._constants_of(node)
            output_step = np.zeros(())
        source = self._writers[node.inputs[0]].inputs[0]
        input_scales = np.full(len(weights), 1 / scale)
        # A scalar factor is the end of a GELU, and one for each channel is smoothing.
        if (writer := self._writers.get(source)) and writer.kind == "Mul" and self._constants_of(writer)[0].size > 1:
            input_scales *= np.resize(self._constants_of(writer)[0], len(weights))
        output_scales = scale * weight_scales
        bias = bias - float(zero_point) * weights.sum(0, dtype=np.int32) * output_scales
        quantisation = Quantisation(input_scales, int(zero_point), output_scales, float(output_step))
        return Layer(weights, bias, self._norm_writing(source), quantisation)

    def _norm_writing(self, name: str) -> Norm | None:
        if (node := self._writers.get(name)) is None or node.kind != "LayerNormalization":
            return None
        gain, *bias = self._constants_of(node)
        return gain, sum(bias, np.zeros_like(gain))

    def _constants_of(self, node: Node) -> list[Array]:
        return [self._constants[name] for name in node.inputs if name in self._constants]


def _as_matrix(weights: Array) -> Array:
    return weights if weights.ndim == 2 else weights.transpose(2, 3, 1, 0).reshape(-1, len(weights))
