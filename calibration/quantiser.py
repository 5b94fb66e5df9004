"""A model's layers, measured once, from which any choice of them can be written in INT8."""

from collections.abc import Collection, Sequence
from functools import partial

from moetrack.calibration.layers import Layer, find_layers
from moetrack.calibration.rewriting import to_int8
from moetrack.calibration.samples import Sample, map_error
from moetrack.calibration.scales import STRENGTHS, Activations, choose_scales
from moetrack.calibration.watching import Graphs, Parts, Tensor, runner
from moetrack.runtime.backends.interface import Part
from moetrack.runtime.result import Int8Target

LayerId = tuple[Part, str]


class Quantiser:
    """An expert that ran on none of the samples has nothing to be calibrated on, and is left as it is."""

    def __init__(
        self, graphs: Graphs, samples: Sequence[Sample], target: Int8Target, strengths: Sequence[float] = STRENGTHS
    ) -> None:
        self._graphs, self._target = graphs, target
        found = {part: [(layer, Activations(layer)) for layer in find_layers(graphs[part], target)] for part in graphs}
        watched = {part: runner(graphs[part], _tensors_of(found[part]), partial(_note, found[part])) for part in graphs}
        for sample in samples:
            sample.replay(watched)
        self._scaled = {
            (part, layer.name): (layer, choose_scales(layer, seen, target, strengths))
            for part, layers in found.items()
            for layer, seen in layers
            if len(seen.rows)
        }
        self.layers: list[LayerId] = list(self._scaled)

    def graphs(self, in_int8: Collection[LayerId]) -> Graphs:
        """Only the parts that change."""
        return {
            part: to_int8(graph, chosen, self._target)
            for part, graph in self._graphs.items()
            if (chosen := [self._scaled[layer] for layer in self.layers if layer[0] == part and layer in in_int8])
        }

    def harm_of(self, layer: LayerId, samples: Sequence[Sample], exact: Parts) -> float:
        """The error of the maps with this one layer in INT8."""
        part = layer[0]
        return map_error(samples, {**exact, part: runner(self.graphs([layer])[part])})


def _tensors_of(layers: Sequence[tuple[Layer, Activations]]) -> list[str]:
    return sorted({layer.input for layer, _ in layers} | {layer.name for layer, _ in layers if layer.is_convolution})


def _note(layers: Sequence[tuple[Layer, Activations]], name: str, tensor: Tensor) -> None:
    for layer, seen in layers:
        if name == layer.input:
            seen.add(layer.rows_of(tensor))
        elif name == layer.name:
            seen.largest_output = max(seen.largest_output, float(tensor.max()))
