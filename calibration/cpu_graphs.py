"""What the CPU's INT8 graphs get beside integers: fused attention, and room for narrow searches. Both are exact."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, helper, numpy_helper

from moetrack.calibration.rewriting import RUNTIME_DOMAIN
from moetrack.calibration.watching import Graphs
from moetrack.runtime.backends.narrow import can_narrow
from moetrack.runtime.config import PATCH, ModelConfig


def for_cpu(graphs: Graphs, config: ModelConfig) -> Graphs:
    changed = {}
    for part, original in graphs.items():
        changed[part] = model = onnx.ModelProto()
        model.CopyFrom(original)
        graph = model.graph
        graph.ClearField("value_info")
        _fuse_attention(graph, config)
        if can_narrow(config) and part != "template":
            for value in (*graph.input, *graph.output):
                if value.name != "templates":
                    for side in value.type.tensor_type.shape.dim[-2:]:
                        side.dim_param = "pixels" if value.name == "search" else "cells"
            if part == "backbone":
                _follow_search_size(graph, config)
        _drop_unread(graph)
        if all(opset.domain != RUNTIME_DOMAIN for opset in model.opset_import):
            model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
    return changed


def _fuse_attention(graph: GraphProto, config: ModelConfig) -> None:
    """One node in place of twelve. A block whose queries are sliced, as ViT-B's last is, stays as it was."""
    writer = {name: node for node in graph.node for name in node.output}

    def behind(name: str, *kinds: str) -> NodeProto | None:
        """The last of those nodes, if each wrote the first input of the one before."""
        for kind in kinds:
            if (node := writer.get(name)) is None or node.op_type != kind:
                return None
            name = node.input[0]
        return node

    for node in graph.node:
        mixing = behind(node.output[0], "Reshape", "Transpose", "MatMul")
        if not mixing or not (scores := behind(mixing.input[0], "Softmax", "MatMul")):
            continue
        queries = behind(scores.input[0], "Mul", "Transpose", "Reshape")
        keys, values = (behind(product.input[1], "Transpose", "Reshape") for product in (scores, mixing))
        if queries and keys and values:
            inputs, heads = [one.input[0] for one in (queries, keys, values)], config.attention_heads
            node.CopyFrom(
                helper.make_node("MultiHeadAttention", inputs, node.output, domain=RUNTIME_DOMAIN, num_heads=heads)
            )


def _follow_search_size(graph: GraphProto, config: ModelConfig) -> None:
    """With attention fused, only the cutting into patches, the positions and the grid of features know the size."""
    added: list[NodeProto] = []

    def node(kind: str, *inputs: str | Sequence[int], **attributes: Any) -> str:
        name = f"search/{kind}{len(added)}"
        names = [one if isinstance(one, str) else f"{name}/{at}" for at, one in enumerate(inputs)]
        graph.initializer.extend(
            numpy_helper.from_array(np.array(one, np.int64), own)
            for one, own in zip(inputs, names, strict=True)
            if not isinstance(one, str)
        )
        added.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    cells = node("Div", node("Shape", "search", start=3), [PATCH])
    margin = node("Div", node("Sub", [config.cells], cells), [2])
    grid = node("Reshape", "search_position", [config.cells, config.cells, config.width])
    middle = node("Slice", grid, node("Expand", margin, [2]), node("Expand", node("Add", margin, cells), [2]))
    positions = node("Reshape", middle, [1, -1, config.width])
    patches = node("Concat", [-1, config.search_shape[0]], cells, [PATCH], cells, [PATCH], axis=0)
    tokens = node("Concat", [-1], node("Mul", cells, cells), [config.search_shape[0] * PATCH**2], axis=0)
    features = node("Concat", [-1, config.width], cells, cells, axis=0)

    def reader_of(name: str) -> NodeProto:
        reader: NodeProto = next(one for one in graph.node if name in one.input)
        return reader

    cutting = reader_of("search")
    cutting.input[1] = patches
    reader_of(reader_of(cutting.output[0]).output[0]).input[1] = tokens
    reader_of("search_position").input[1] = positions
    next(one for one in graph.node if graph.output[0].name in one.output).input[1] = features
    for one in reversed(added):
        graph.node.insert(0, one)


def _drop_unread(graph: GraphProto) -> None:
    read = {value.name for value in graph.output}
    for index in reversed(range(len(graph.node))):
        if read.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            read.update(graph.node[index].input)
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in read:
            del graph.initializer[index]
