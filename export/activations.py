"""Measures how large a model's tensors become, by running its float32 graphs."""

from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np

from moetrack.calibration.watching import Graphs
from moetrack.export.evaluator import Array, numpy_model
from moetrack.runtime.backends.interface import Part
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.store.probe import ProbeFrame

Peaks = dict[str, float]
"""The largest magnitude of each float tensor of a graph, weights included."""


def measure_peaks(graphs: Graphs, config: ModelConfig, frames: Iterable[ProbeFrame]) -> dict[Part, Peaks]:
    peaks: dict[Part, Peaks] = {part: {} for part in graphs}

    def note(part: Part, name: str, value: Array) -> None:
        if value.dtype == np.float32:
            peaks[part][name] = max(peaks[part].get(name, 0.0), float(np.abs(value).max(initial=0)))

    with closing(numpy_model(graphs, config, note).backend()) as backend:
        for frame in frames:
            frame.maps(backend, EXPERTS)
    return peaks


def harsh_frames(frame: ProbeFrame) -> Iterator[ProbeFrame]:
    """`frame`, then what failing cameras send, which drives activations further than any scene."""
    yield frame
    shape = frame.pictures["rgb"].shape
    static = np.random.default_rng(0).integers(0, 2, shape, np.uint8) * np.uint8(255)
    yield ProbeFrame({"rgb": np.zeros(shape, np.uint8), "tir": np.full(shape, 255, np.uint8)}, frame.box)
    yield ProbeFrame({"rgb": static, "tir": static[..., 0]}, frame.box)
