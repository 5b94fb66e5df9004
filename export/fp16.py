"""Rewrites a float32 graph in FP16, except where that would overflow, and back. Inputs and outputs stay float32."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from moetrack.export.activations import Peaks

HEADROOM = 64
"""Real pictures may drive a tensor far beyond what was measured, and above 1024 FP16 holds only whole numbers."""
LARGEST_SAFE = float(np.finfo(np.float16).max) / HEADROOM
HEAVY = {"Conv", "Gemm", "MatMul"}
QUANTISING = {"QuantizeLinear", "DequantizeLinear"}
HALF_SUFFIX = "/fp16"


def to_fp16(model: onnx.ModelProto, peaks: Peaks, *, float32_attention: bool = False) -> onnx.ModelProto:
    source = model.graph
    worthwhile = _feeding_heavy_work(source) - (_attention_and_norms(source) if float32_attention else set())
    # Layer norm squares its input, and not every engine widens it first. Such an input is a residual sum, whose small
    # terms would also be rounded away.
    large_sums = {
        node.input[0]
        for node in source.node
        if node.op_type == "LayerNormalization" and peaks[node.input[0]] ** 2 > LARGEST_SAFE
    }
    read_in_half: dict[str, bool] = {}
    halves = []
    for node in reversed(source.node):
        name = node.output[0]
        if node.op_type in QUANTISING:  # a cast between these and their product would cost it its INT8 kernel
            half = read_in_half[name]
        else:
            half = name in worthwhile and _fits(node, peaks) and large_sums.isdisjoint([*node.input, *node.output])
        read_in_half |= dict.fromkeys(node.input, half)
        halves.append(half)
    writer = _TypedWriter(source, peaks)
    for node, half in zip(source.node, reversed(halves), strict=True):
        writer.add(node, TensorProto.FLOAT16 if half else TensorProto.FLOAT)
    graph = helper.make_graph(writer.nodes, source.name, source.input, source.output, writer.initializers)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def to_float32(model: onnx.ModelProto) -> onnx.ModelProto:
    """Undoes `to_fp16`, and drops TensorRT's pairs of quantising nodes. Weights stay as they were rounded."""
    source = model.graph
    unquantised: dict[str, str] = {}
    nodes = []
    for node in source.node:
        inputs, outputs = ([name.removesuffix(HALF_SUFFIX) for name in names] for names in (node.input, node.output))
        inputs = [unquantised.get(name, name) for name in inputs]
        if node.op_type in QUANTISING:
            unquantised[outputs[0]] = inputs[0]
        elif not (node.op_type == "Cast" and node.input[0].removesuffix(HALF_SUFFIX) == outputs[0]):
            nodes.append(helper.make_node(node.op_type, inputs, outputs, node.name))
            nodes[-1].attribute.extend(node.attribute)
    constants = {tensor.name: tensor for tensor in source.initializer}
    for name in [name for name in constants if name.endswith(HALF_SUFFIX)]:
        widened, plain = numpy_helper.to_array(constants.pop(name)).astype(np.float32), name.removesuffix(HALF_SUFFIX)
        constants.setdefault(plain, numpy_helper.from_array(widened, plain))
    read = {name for node in nodes for name in node.input}
    initializers = [tensor for name, tensor in constants.items() if name in read]
    graph = helper.make_graph(nodes, source.name, source.input, source.output, initializers)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


def _attention_and_norms(graph: onnx.GraphProto) -> set[str]:
    """The outputs of norms, of softmax, and of products that have no weights."""
    constants = {tensor.name for tensor in graph.initializer}
    return {
        node.output[0]
        for node in graph.node
        if node.op_type in ("LayerNormalization", "Softmax")
        or (node.op_type == "MatMul" and constants.isdisjoint(node.input))
    }


def _fits(node: onnx.NodeProto, peaks: Peaks) -> bool:
    inputs, outputs = ([peaks[name] for name in names if name in peaks] for names in (node.input, node.output))
    return bool(inputs) and max(inputs + outputs) <= LARGEST_SAFE


def _feeding_heavy_work(graph: onnx.GraphProto) -> set[str]:
    """Tensors up to the last matrix products. What follows costs nothing, and scores need float32's finer steps."""
    names: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type in HEAVY or names.intersection(node.output):
            names.update(node.input, node.output)
    return names


class _TypedWriter:
    """Copies nodes, each in the type that it is given, and casts wherever two types meet."""

    def __init__(self, source: onnx.GraphProto, peaks: Peaks) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers = [tensor for tensor in source.initializer if tensor.name not in peaks]
        self._weights = {tensor.name: tensor for tensor in source.initializer if tensor.name in peaks}
        self._floats = peaks.keys()
        self._outputs = {value.name for value in source.output}
        self._versions: dict[str, dict[int, str]] = {
            value.name: {TensorProto.FLOAT: value.name} for value in source.input
        }
        """For each float tensor, its name in each type that it exists in so far."""

    def add(self, node: onnx.NodeProto, dtype: int) -> None:
        copy = onnx.NodeProto()
        copy.CopyFrom(node)
        for index, name in enumerate(node.input):
            if name in self._floats:
                only_shape = node.op_type == "Shape" and name in self._versions
                copy.input[index] = next(iter(self._versions[name].values())) if only_shape else self._as(name, dtype)
        for index, name in enumerate(node.output):
            if name in self._floats:
                copy.output[index] = _typed_name(name, dtype)
                self._versions[name] = {dtype: copy.output[index]}
        self.nodes.append(copy)
        for name in self._outputs.intersection(node.output):
            self._as(name, TensorProto.FLOAT)

    def _as(self, name: str, dtype: int) -> str:
        versions = self._versions.setdefault(name, {})
        if dtype not in versions:
            typed = _typed_name(name, dtype)
            if name in self._weights:
                values = numpy_helper.to_array(self._weights[name]).astype(helper.tensor_dtype_to_np_dtype(dtype))
                self.initializers.append(numpy_helper.from_array(values, typed))
            else:
                self.nodes.append(helper.make_node("Cast", list(versions.values()), [typed], f"{typed}/cast", to=dtype))
            versions[dtype] = typed
        return versions[dtype]


def _typed_name(name: str, dtype: int) -> str:
    return name + HALF_SUFFIX if dtype == TensorProto.FLOAT16 else name
