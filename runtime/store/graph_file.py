"""Reads the nodes and constants of an ONNX file, in place.

The `onnx` package is large, slow to import, and only an extra. `protobuf` would need the schema written out, which is
nearly as long as this, and it copies the weights twice, which lengthens start-up by a tenth.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DTYPES = {1: np.float32, 2: np.uint8, 3: np.int8, 6: np.int32}
"""Those of weights and scales, by their numbers in onnx.proto. The fields' numbers below are from there too."""
MODEL_GRAPH = 7
GRAPH_NODE, GRAPH_INITIALIZER = 1, 5
NODE_INPUT, NODE_OUTPUT, NODE_OP_TYPE = 1, 2, 4
TENSOR_DIMS, TENSOR_DATA_TYPE, TENSOR_FLOAT_DATA, TENSOR_NAME, TENSOR_RAW_DATA = 1, 2, 4, 8, 9
VARINT, FIXED_SIZES = 0, {1: 8, 5: 4}
"""Protocol buffers' wire types. The only other is preceded by its length."""


class Node(NamedTuple):
    kind: str
    inputs: list[str]
    output: str
    """The first."""


class Graph(NamedTuple):
    nodes: list[Node]
    constants: dict[str, NDArray[Any]]
    """Views of the file's bytes."""


def read_graph(content: bytes) -> Graph:
    graph = _fields(_fields(memoryview(content))[MODEL_GRAPH][0])
    nodes = [
        Node(_texts(node[NODE_OP_TYPE])[0], _texts(node[NODE_INPUT]), _texts(node[NODE_OUTPUT])[0])
        for node in map(_fields, graph[GRAPH_NODE])
    ]
    constants = {}
    for tensor in map(_fields, graph[GRAPH_INITIALIZER]):
        dtype, stored = DTYPES.get(tensor[TENSOR_DATA_TYPE][0]), tensor[TENSOR_RAW_DATA] or tensor[TENSOR_FLOAT_DATA]
        if dtype and stored:
            constants[_texts(tensor[TENSOR_NAME])[0]] = np.frombuffer(stored[0], dtype).reshape(tensor[TENSOR_DIMS])
    return Graph(nodes, constants)


def _texts(values: list[memoryview]) -> list[str]:
    return [str(value, "utf-8") for value in values]


def _fields(message: memoryview) -> defaultdict[int, list[Any]]:
    """Each field's values: numbers, or the bytes of anything else."""
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        number, wire_type = divmod(tag, 8)
        value, at = (FIXED_SIZES[wire_type], at) if wire_type in FIXED_SIZES else _varint(message, at)
        if wire_type == VARINT:
            fields[number].append(value)
        else:
            fields[number].append(message[at : at + value])
            at += value
    return fields


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = shift = 0
    while message[at] > 127:
        value, at, shift = value | (message[at] & 127) << shift, at + 1, shift + 7
    return value | message[at] << shift, at + 1
