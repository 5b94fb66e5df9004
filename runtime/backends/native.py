"""Runs a small exported model with the extension's own kernels. Each row of a batch takes one thread."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from moetrack.runtime import _native
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.backends.interface import ANY_BATCH, Buffer, Part, Step
from moetrack.runtime.config import MAP_PLANES, PATCH, ModelConfig
from moetrack.runtime.store.folder import ModelFolder
from moetrack.runtime.store.graph_layers import GraphLayers

PANEL, TAPS = 16, 9
"""As in csrc/network.h."""
MAX_OPERATIONS = 400e6
"""Multiplications in one search's blocks. Only ONNX Runtime can share one large search between threads."""


def instruction_set_for(folder: ModelFolder, threads: int | None) -> str | None:
    """None if ONNX Runtime is to run the model."""
    config, calibration = folder.manifest.config, folder.manifest.calibration
    is_for_cpu = calibration.target == "cpu" if calibration else folder.manifest.precision == "fp32"
    widths = config.width / config.attention_heads, *config.head_channels
    fits = config.encoded_templates and config.shared_tower and not any(width % PANEL for width in widths)
    is_small = 12 * config.width**2 * config.depth * config.cells**2 <= MAX_OPERATIONS
    return next(iter(_native.instruction_sets()), None) if is_for_cpu and fits and (is_small or threads == 1) else None


class NativeNetwork:
    def __init__(self, folder: ModelFolder, instruction_set: str, threads: int | None = 1) -> None:
        self._pool = _native.ThreadPool(min(threads or len(os.sched_getaffinity(0)), CpuDevice.max_rows))
        self._parts = {part: _pack(folder, part, instruction_set) for part in folder.parts}

    def batch_sizes(self, part: Part) -> Sequence[int]:
        return ANY_BATCH

    def bind(self, part: Part, inputs: Mapping[str, Buffer], output: Buffer) -> Step:
        packed, cells = self._parts[part], output.shape[-1]
        given, out = {name: _rows_of(buffer) for name, buffer in inputs.items()}, _rows_of(output)
        if part == "template":
            return partial(packed.encode, self._pool, given["crop"], out)
        if part == "backbone":
            return partial(packed.search, self._pool, given["templates"], given["search"], cells, out)
        features, added = [*given.values(), []][:2]
        return partial(packed.head, features, added, cells, out)

    def close(self) -> None:
        self._parts.clear()
        del self._pool


def _rows_of(buffer: Buffer) -> list[int]:
    return [buffer[row].address for row in range(buffer.shape[0])]


def _pack(folder: ModelFolder, part: Part, instruction_set: str) -> _native.PackedPart:
    config, graph = folder.manifest.config, GraphLayers(folder.read_part(part))
    layers = list(graph)
    misfit = folder.refusal(f"has a {part} graph that does not fit its configuration")
    if [(*layer.weights.shape, layer.norm is not None) for layer in layers] != _layers_of(config, part):
        raise misfit
    cells = config.template_size // PATCH if part == "template" else config.cells
    packed = _native.PackedPart(instruction_set, config.attention_heads, cells)
    try:
        if part in ("template", "backbone"):
            packed.set_positions(np.broadcast_to(layers[0].bias, (1, cells**2, config.width)))
            layers[0] = layers[0]._replace(bias=np.zeros(config.width))
        if part == "backbone":
            shape = config.templates_shape[0], *config.encoding_shape
            packed.set_backbone(np.broadcast_to(graph.added_to("templates"), shape), graph.last_norm)
    except ValueError:
        raise misfit from None
    for weights, bias, norm, quantisation in layers:
        if quantisation:
            packed.add_int8(weights, bias, norm, *quantisation)
        else:
            packed.add_float32(weights, bias, norm)
    return packed


def _layers_of(config: ModelConfig, part: Part) -> list[tuple[int, int, bool]]:
    """Each one's inputs and outputs, and whether a norm precedes it."""
    width = config.width
    block = [(width, 3 * width, True), (width, width, False), (width, 4 * width, True), (4 * width, width, False)]
    if part == "template":
        return [(config.templates_shape[1] * PATCH**2, width, False), *block * (config.depth - 1), block[0]]
    if part == "backbone":
        return [(config.search_shape[0] * PATCH**2, width, False), *block * config.depth]
    convolutions = [(TAPS * inputs, outputs, False) for inputs, outputs in pairwise((width, *config.head_channels))]
    return [*convolutions, (config.head_channels[-1], MAP_PLANES, False)]
