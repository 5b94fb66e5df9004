"""Finds the layers of a float32 graph that are worth running in INT8."""

from collections import defaultdict
from dataclasses import dataclass

import onnx
from onnx import NodeProto, TensorProto, numpy_helper

from moetrack.calibration.watching import Tensor
from moetrack.runtime.result import Int8Target


@dataclass(frozen=True)
class Layer:
    """A matrix product or convolution with constant weights. Attention, norms and residual sums are never layers."""

    name: str
    """Of the tensor that it writes, bias included."""
    nodes: tuple[NodeProto, ...]
    """The product, then the addition of its bias if that is a node of its own."""
    stored_weights: TensorProto
    bias: TensorProto
    norm: tuple[NodeProto, TensorProto, TensorProto] | None = None
    """The layer norm that feeds this layer and nothing else, with its gain and bias."""

    @property
    def input(self) -> str:
        return str(self.nodes[0].input[0])

    @property
    def is_convolution(self) -> bool:
        return bool(self.nodes[0].op_type == "Conv")

    @property
    def weights(self) -> Tensor:
        """[inputs, taps, outputs]. A matrix product has one tap."""
        stored = numpy_helper.to_array(self.stored_weights)
        return stored.reshape(*stored.shape[:2], -1).transpose(1, 2, 0) if self.is_convolution else stored[:, None]

    def rows_of(self, tensor: Tensor) -> Tensor:
        """A tensor that the layer reads, as [positions, inputs]."""
        channels_last = tensor.transpose(0, 2, 3, 1) if self.is_convolution else tensor
        return channels_last.reshape(-1, channels_last.shape[-1])


def find_layers(model: onnx.ModelProto, target: Int8Target) -> list[Layer]:
    """The blocks' linear layers; and for the CPU a head's convolutions, but for the last, which gives the maps."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    writer = {name: node for node in graph.node for name in node.output}
    readers: dict[str, list[NodeProto]] = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)

    def only_reader(node: NodeProto, kind: str) -> NodeProto | None:
        found = readers[node.output[0]]
        return found[0] if len(found) == 1 and found[0].op_type == kind else None

    # What precedes the first norm embeds the pixels, whose faint shades would not survive another rounding.
    first_norm = next((index for index, node in enumerate(graph.node) if node.op_type == "LayerNormalization"), 0)
    layers = []
    for node in graph.node[first_norm:]:
        source = writer.get(node.input[0]) if node.input else None
        if target == "cpu" and node.op_type == "Conv" and only_reader(node, "Relu"):
            layers.append(Layer(node.output[0], (node,), constants[node.input[1]], constants[node.input[2]]))
        elif node.op_type == "MatMul" and node.input[1] in constants:
            weights, addition = constants[node.input[1]], only_reader(node, "Add")
            bias = next((constants[name] for name in addition.input if name in constants), None) if addition else None
            nodes: tuple[NodeProto, ...] = (node,)
            if addition and bias and list(bias.dims) == list(weights.dims[1:]):
                nodes += (addition,)
            else:  # the exporter drops a bias of zeros
                bias = onnx.helper.make_tensor("", TensorProto.FLOAT, weights.dims[1:], [0.0] * weights.dims[1])
            norm = None
            if source and source.op_type == "LayerNormalization" and only_reader(source, "MatMul"):
                norm = source, constants[source.input[1]], constants[source.input[2]]
            layers.append(Layer(nodes[-1].output[0], nodes, weights, bias, norm))
    return layers
