"""The paper's tracker as others write it: OpenCV crops, a backbone pass for each modality, and NumPy to decode."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from moetrack.benchmarks.clips import Frame
from moetrack.benchmarks.opencv_crops import crop, normalise
from moetrack.benchmarks.timing import STAGES, Work
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import Peak, box_in_crop, box_of_peak, centre_of, clip_box, window_around
from moetrack.runtime.result import EXPERTS, MODALITIES, Box, Expert
from moetrack.runtime.sources.frames import Picture

SMALLEST_SIDE = 10
"""Pixels: the margin with which the paper's code clips a box to the picture."""


class BaselineNetwork(Protocol):
    """Sequences hold the visible camera's item, then the thermal one's. Each call finishes its work."""

    description: str

    def load_templates(self, templates: NDArray[np.float32]) -> None: ...

    def load_searches(self, crops: Sequence[Picture]) -> None:
        """Normalise them, and put them where the network runs."""

    def run_backbone(self) -> None: ...

    def run_experts(self) -> NDArray[np.float32]:
        """[experts, *maps_shape]."""

    def close(self) -> None: ...


class Baseline:
    def __init__(
        self, config: ModelConfig, open_network: Callable[[Sequence[Expert]], BaselineNetwork], *, tracks: bool
    ) -> None:
        """Weights that cannot track search around the true box, because OpenCV's crops slow down as a box grows."""
        self._config, self._tracks = config, tracks
        self._network = open_network(("fused",) if config.fused_only else EXPERTS)
        self.description = self._network.description
        hann = np.hanning(config.cells + 2)[1:-1].astype(np.float32)
        self._window = np.outer(hann, hann)

    def init(self, frame: Frame) -> None:
        config, size, self._box = self._config, self._config.template_size, frame.box
        window = window_around(frame.box, config.template_factor)
        templates = np.zeros((len(MODALITIES), *config.templates_shape), np.float32)
        for modality, picture, slots in zip(MODALITIES, (frame.rgb, frame.tir), templates, strict=True):
            normalise(crop(picture, window, size), config.normalisation(modality), slots[0])
            slots[1:] = slots[0]
        if config.marked_templates:
            x, y, w, h = box_in_crop(frame.box, window, size)
            centres = np.arange(size) + 0.5
            templates[:, :, 3] = np.outer((y <= centres) & (centres < y + h), (x <= centres) & (centres < x + w))
        self._network.load_templates(templates)

    def update(self, frame: Frame) -> Sequence[Box | None]:
        found = self._search(frame, self._box)
        if self._tracks:
            self._box = found
            return [found]
        self._box = frame.box if frame.box[2] > 0 else self._box
        return []

    def _search(self, frame: Frame, around: Box) -> Box:
        config, marks = self._config, [perf_counter()]
        window = window_around(around, config.search_factor)
        self._network.load_searches([crop(picture, window, config.search_size) for picture in (frame.rgb, frame.tir)])
        marks.append(perf_counter())
        self._network.run_backbone()
        marks.append(perf_counter())
        maps = self._network.run_experts()
        self._marks = [*marks, perf_counter()]

        scores = maps[:, 0] * self._window
        expert, row, column = map(int, np.unravel_index(scores.argmax(), scores.shape))
        score, offset_x, offset_y, width, height = maps[expert, :, row, column].tolist()
        peak = Peak(score, (column + offset_x) / config.cells, (row + offset_y) / config.cells, width, height)
        size = frame.rgb.shape[1], frame.rgb.shape[0]
        return clip_box(box_of_peak(peak, centre_of(around), window.side), size, SMALLEST_SIDE)

    def work(self) -> Work:
        return Work(dict(zip(STAGES, np.diff(self._marks).tolist(), strict=True)), len(MODALITIES))

    def close(self) -> None:
        self._network.close()
