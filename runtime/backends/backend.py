"""Wires a network's parts to a device's buffers. This is the same for ONNX Runtime, TensorRT and PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device, Network, Route, Step
from moetrack.runtime.backends.template_slots import TemplateSlots
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.crops import Cropper
from moetrack.runtime.geometry import Peak, Window, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import EXPERTS, MODALITIES, MODALITIES_OF, Box, Expert, Modality

DeviceT = TypeVar("DeviceT", bound=Device)
Mode = tuple[Expert, ...]
"""The experts that run on a frame."""

ROW: Mapping[Modality, int] = {modality: row for row, modality in enumerate(MODALITIES)}


@cache
def modalities_for(mode: Mode) -> tuple[Modality, ...]:
    return tuple(modality for modality in MODALITIES if any(modality in MODALITIES_OF[expert] for expert in mode))


class Backend:
    """Owns the device and the network. Each modality is one row of the backbone's batch.

    Every method but `close` must be called inside `device.active()`.
    """

    def __init__(self, config: ModelConfig, device: DeviceT, open_network: Callable[[DeviceT], Network]) -> None:
        self.config = config
        self.device: Device = device
        self._cropper = Cropper(config)
        self._steps: dict[Expert | tuple[Modality, ...], Step] = {}
        self._routes: dict[Mode, Route] = {}
        with ExitStack() as on_failure:
            on_failure.callback(device.close)
            with device.active():
                self._templates = TemplateSlots(config, device, len(ROW))
                self._searches = device.allocate((len(ROW), *config.search_shape))
                self._features = device.allocate((len(ROW), *config.features_shape))
                self._maps = {expert: device.allocate((1, *config.maps_shape)) for expert in EXPERTS}
                self._network = open_network(device)
            on_failure.pop_all()
        self._search_address = {modality: self._searches[row].address for modality, row in ROW.items()}

    def set_templates(self, pictures: Mapping[Modality, PictureView], box: Box, *, recent_only: bool = False) -> None:
        window = window_around(box, self.config.template_factor)
        crops = [
            self._cropper.template(picture, modality, window, box, slot.address)
            for modality, picture in pictures.items()
            for slot in self._templates.to_fill(ROW[modality], recent_only=recent_only)
        ]
        self.device.crop(crops, self.config.template_size)

    def search(
        self, pictures: Mapping[Modality, PictureView], window: Window, mode: Mode, first_only: bool = False
    ) -> dict[Expert, Peak]:
        """`first_only` has the first template stand in for the recent one, for this search."""
        self._templates.arrange((ROW[modality] for modality in modalities_for(mode)), first_only=first_only)
        if mode not in self._routes:
            self._routes[mode] = Route(
                self._steps_for(mode), [self._maps[expert].address for expert in mode], self.config.cells
            )
        crops = [
            self._cropper.search(pictures[modality], modality, window, self._search_address[modality])
            for modality in modalities_for(mode)
        ]
        return dict(zip(mode, self.device.run(crops, self.config.search_size, self._routes[mode]), strict=True))

    def maps(self, expert: Expert) -> NDArray[np.float32]:
        """A copy of what `expert` produced when it last ran, before the Hann window."""
        return self.device.read(self._maps[expert][0])

    def summits(self, expert: Expert, floor: float) -> list[Peak]:
        """Every local maximum of those maps that reaches `floor`, however far it is from the centre."""
        maps = self.maps(expert)
        return [Peak(*values) for values in _native.summits(maps.ctypes.data, self.config.cells, floor)]

    def close(self) -> None:
        try:
            with self.device.active():
                self._routes.clear()
                self._steps.clear()
                self._network.close()
        finally:
            self.device.close()

    def _steps_for(self, mode: Mode) -> Sequence[Step]:
        """Modes share the steps that they have in common."""
        modalities = modalities_for(mode)
        if modalities not in self._steps:
            rows = ROW[modalities[0]], len(modalities)
            crops = {"templates": self._templates.buffer.rows(*rows), "search": self._searches.rows(*rows)}
            self._steps[modalities] = self._network.bind("backbone", crops, self._features.rows(*rows))
        for expert in mode:
            if expert not in self._steps:
                features = {str(modality): self._features.rows(ROW[modality]) for modality in MODALITIES_OF[expert]}
                self._steps[expert] = self._network.bind(expert, features, self._maps[expert])
        return [self._steps[modalities], *(self._steps[expert] for expert in mode)]
