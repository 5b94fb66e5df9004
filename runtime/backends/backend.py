"""Makes templates and answers search requests. This is the same for ONNX Runtime, TensorRT and PyTorch."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.backends.batching import modalities_for
from moetrack.runtime.backends.interface import Device, Network
from moetrack.runtime.backends.narrow import NarrowRounds
from moetrack.runtime.backends.rounds import Rounds
from moetrack.runtime.backends.search import Response, SearchRequest, Template
from moetrack.runtime.backends.template_bank import TemplateBank
from moetrack.runtime.backends.template_encoder import TemplateEncoder
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.crops import Cropper
from moetrack.runtime.geometry import window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import MODALITIES, Box, Expert, Modality

DeviceT = TypeVar("DeviceT", bound=Device)


class Backend:
    """Owns the device, the network and the template bank. `narrows` says that the network takes narrow searches.

    Every method but `close` must be called inside `device.active()`.
    """

    def __init__(
        self, config: ModelConfig, device: DeviceT, open_network: Callable[[DeviceT], Network], *, narrows: bool = False
    ) -> None:
        self.config = config
        self.device: Device = device
        self.passes = 0
        """Through the backbone, so far: one for each camera of each search."""
        self._cropper = Cropper(config)
        self._encoder: TemplateEncoder | None = None
        self._narrow: NarrowRounds | None = None
        self._bound = ExitStack()
        """What holds steps of the network, and so must be closed before it."""
        with ExitStack() as on_failure:
            on_failure.callback(device.close)
            with device.active():
                self._network = network = open_network(device)
                on_failure.pop_all()
                on_failure.callback(self.close)
                sizes = [size for size in network.batch_sizes("backbone") if size <= device.max_rows]
                self.batch_sizes = sorted({*sizes, len(MODALITIES)})
                """The numbers of rows that a round can have."""
                self.max_rows = self.batch_sizes[-1]
                """More rows than this take more rounds."""
                self._bank = TemplateBank(device, config.stored_template_shape)
                self._rounds = Rounds(config, device, network, self.batch_sizes)
                self._bound.callback(self._rounds.close)
                if narrows:
                    self._narrow = NarrowRounds(config, device, network, self.batch_sizes)
                    self._bound.callback(self._narrow.close)
                if config.encoded_templates:
                    self._encoder = TemplateEncoder(config, device, network, self.max_rows)
                    self._bound.callback(self._encoder.close)
                if device.pads:
                    self._rounds.prepare()
                    if self._encoder:
                        self._encoder.prepare(device)
            on_failure.pop_all()

    def make_templates(
        self, wanted: Sequence[tuple[Modality, PictureView, Box]], *, mark_side: float | None = None
    ) -> list[Template]:
        """With `mark_side`, the mark is a centred square of that fraction of the template's side, not the box."""
        templates, config, encoder = [self._bank.take() for _ in wanted], self.config, self._encoder
        most_rows = encoder.max_rows if encoder else self.max_rows
        for start in range(0, len(wanted), most_rows):
            slots = [template.address for template in templates[start : start + most_rows]]
            outs = [encoder.crops[row].address for row in range(len(slots))] if encoder else slots
            crops = [
                self._cropper.template(
                    picture, modality, window_around(box, config.template_factor), box, out, mark_side
                )
                for (modality, picture, box), out in zip(wanted[start:], outs, strict=False)
            ]
            if encoder:
                encoder.run(self.device, crops)
                crops = [
                    self._cropper.stored_template(encoder.encodings[row].address, slot)
                    for row, slot in enumerate(slots)
                ]
            self.device.crop(crops, config.template_size)
        return templates

    def search(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, Response]]:
        """Each request's responses, which do not depend on the other requests."""
        self.passes += sum([len(modalities_for(request.experts)) for request in requests])
        if not self._narrow:
            return self._rounds.search(requests)
        whole = iter(self._rounds.search([request for request in requests if not request.narrow]))
        narrow = iter(self._narrow.search([request for request in requests if request.narrow]))
        return [next(narrow if request.narrow else whole) for request in requests]

    def maps(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, NDArray[np.float32]]]:
        """As `search`, but the experts' maps of the whole window, finite or not."""
        return self._rounds.maps(requests)

    def close(self) -> None:
        try:
            with self.device.active():
                self._bound.close()
                self._network.close()
        finally:
            self.device.close()
