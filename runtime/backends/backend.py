"""Runs search requests in batches. This is the same for ONNX Runtime, TensorRT and PyTorch."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends import batching
from moetrack.runtime.backends.batching import Layout, Mode, Rows, Span
from moetrack.runtime.backends.interface import Buffer, Decoded, Device, Network, Route, Step, input_shapes
from moetrack.runtime.backends.search import Response, SearchRequest, Template
from moetrack.runtime.backends.template_bank import TemplateBank
from moetrack.runtime.backends.template_encoder import TemplateEncoder
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.crops import Cropper
from moetrack.runtime.errors import ModelError
from moetrack.runtime.geometry import Peak, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import MODALITIES, MODALITIES_OF, Box, Expert, Modality

DeviceT = TypeVar("DeviceT", bound=Device)

MAX_CACHED_PLANS = 256


class _Plan(NamedTuple):
    """How one sequence of requests runs. The lists have an entry for each request."""

    route: Route
    rows: Sequence[Rows]
    maps: Sequence[Mapping[Expert, int]]
    """Indices into the route's maps."""
    padding: Sequence[_native.Crop]


class Backend:
    """Owns the device, the network and the template bank. Each modality of a request is one row of a batch.

    Every method but `close` must be called inside `device.active()`.
    """

    def __init__(self, config: ModelConfig, device: DeviceT, open_network: Callable[[DeviceT], Network]) -> None:
        self.config = config
        self.device: Device = device
        self._cropper = Cropper(config)
        self._backbone_steps: dict[tuple[int, int], Step] = {}
        self._expert_steps: dict[Span, tuple[Step, Buffer]] = {}
        self._routes: dict[Layout, tuple[Route, dict[Span, int]]] = {}
        self._plans: dict[tuple[Mode, ...], _Plan] = {}
        self._encoder: TemplateEncoder | None = None
        with ExitStack() as on_failure:
            on_failure.callback(device.close)
            with device.active():
                self._network = open_network(device)
                on_failure.pop_all()
                on_failure.callback(self.close)
                sizes = [size for size in self._network.batch_sizes("backbone") if size <= device.max_rows]
                self.batch_sizes = sorted({*sizes, len(MODALITIES)})
                """The numbers of rows that a round can have."""
                self.max_rows = self.batch_sizes[-1]
                """More rows than this take more rounds."""
                self._allocate()
                if device.pads:
                    self._prepare_routes()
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
        responses = []
        for some in batching.split_into_rounds([request.experts for request in requests], self.max_rows):
            plan, decoded = self._run_round(requests[some])
            responses += [{expert: _response(decoded[index]) for expert, index in one.items()} for one in plan.maps]
        return responses

    def maps(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, NDArray[np.float32]]]:
        """As `search`, but the experts' whole maps, finite or not."""
        maps = []
        for some in batching.split_into_rounds([request.experts for request in requests], self.max_rows):
            plan, _ = self._run_round(requests[some])
            buffers = [Buffer(address, self.config.maps_shape) for address in plan.route.maps]
            maps += [{expert: self.device.read(buffers[index]) for expert, index in one.items()} for one in plan.maps]
        return maps

    def close(self) -> None:
        try:
            with self.device.active():
                for bound in (self._plans, self._routes, self._expert_steps, self._backbone_steps):
                    bound.clear()
                if self._encoder:
                    self._encoder.close()
                self._network.close()
        finally:
            self.device.close()

    def _allocate(self) -> None:
        config, rows = self.config, range(self.max_rows)
        self._bank = TemplateBank(self.device, config.stored_template_shape)
        if config.encoded_templates:
            self._encoder = TemplateEncoder(config, self.device, self._network, self.max_rows)
        self._templates = self.device.allocate((self.max_rows, *input_shapes(config, "backbone")["templates"]))
        self._searches = self.device.allocate((self.max_rows, *config.search_shape))
        self._features = self.device.allocate((self.max_rows, *config.features_shape))
        slots = range(config.templates_shape[0])
        self._template_addresses = [[self._templates[row][slot].address for slot in slots] for row in rows]
        self._search_addresses = [self._searches[row].address for row in rows]
        self._crops_in_a_row = 1 + len(slots)
        self._crop_size = max(config.search_size, config.template_size)

    def _prepare_routes(self) -> None:
        """Otherwise a graph would first be captured when it is needed, which is when a target is being lost."""
        for rows in reversed(self.batch_sizes):
            for layout in batching.padded_layouts(rows).values():
                self.device.prepare(rows, rows * self._crops_in_a_row, self._crop_size, self._route(layout)[0])
        if self._encoder:
            self._encoder.prepare(self.device)

    def _run_round(self, requests: Sequence[SearchRequest]) -> tuple[_Plan, Sequence[Decoded]]:
        modes = tuple([request.experts for request in requests])
        plan = self._plans.get(modes) or self._plan(modes)
        if not plan.route.maps:
            return plan, []
        cropper, crops = self._cropper, [*plan.padding]
        for request, rows in zip(requests, plan.rows, strict=True):
            for modality, row in rows.items():
                picture, window, templates, masked = request.inputs[modality]
                crops.append(cropper.search(picture, modality, window, self._search_addresses[row], masked))
                for template, address in zip(templates, self._template_addresses[row], strict=True):
                    crops.append(cropper.stored_template(template.address, address))
        return plan, self.device.run(crops, self._crop_size, plan.route)

    def _plan(self, modes: tuple[Mode, ...]) -> _Plan:
        pads = self.device.pads and any(modes)
        layout, placed = batching.padded_layout(modes, self.batch_sizes) if pads else batching.exact_layout(modes)
        route, index_of = self._route(layout)
        maps = [
            {expert: index_of[Span(expert, tuple(rows[one] for one in MODALITIES_OF[expert]), 1)] for expert in mode}
            for mode, rows in zip(modes, placed, strict=True)
        ]
        padding = [_native.Crop()] * (layout.rows - sum(map(len, placed))) * self._crops_in_a_row
        if len(self._plans) == MAX_CACHED_PLANS:
            self._plans.clear()
        self._plans[modes] = _Plan(route, placed, maps, padding)
        return self._plans[modes]

    def _route(self, layout: Layout) -> tuple[Route, dict[Span, int]]:
        """The route, and the index among its maps of each row of each span. Routes share the steps that they can."""
        if layout not in self._routes:
            runs = batching.split_to_fit(layout.rows, self._network.batch_sizes("backbone"))
            steps = [self._backbone_step(*run) for run in runs]
            addresses: dict[Span, int] = {}
            for span in layout.spans:
                for offset, length in batching.split_to_fit(span.length, self._network.batch_sizes(span.expert)):
                    step, maps = self._expert_step(span.part(offset, length))
                    steps.append(step)
                    addresses |= {span.part(offset + row, 1): maps[row].address for row in range(length)}
            route = Route(steps, list(addresses.values()), self.config.cells)
            self._routes[layout] = route, {span: index for index, span in enumerate(addresses)}
        return self._routes[layout]

    def _backbone_step(self, first: int, count: int) -> Step:
        if (first, count) not in self._backbone_steps:
            crops = {"templates": self._templates.rows(first, count), "search": self._searches.rows(first, count)}
            self._backbone_steps[first, count] = self._network.bind(
                "backbone", crops, self._features.rows(first, count)
            )
        return self._backbone_steps[first, count]

    def _expert_step(self, span: Span) -> tuple[Step, Buffer]:
        """Each step has maps of its own, because a row of shared ones need not be aligned as TensorRT requires."""
        if span not in self._expert_steps:
            starts = zip(MODALITIES_OF[span.expert], span.starts, strict=True)
            features = {str(modality): self._features.rows(start, span.length) for modality, start in starts}
            maps = self.device.allocate((span.length, *self.config.maps_shape))
            self._expert_steps[span] = self._network.bind(span.expert, features, maps), maps
        return self._expert_steps[span]


def _response(decoded: Decoded) -> Response:
    if not math.isfinite(sum(map(sum, decoded))):
        raise ModelError("the network's output is not finite; export or build the model again, in fp32")
    peak, *maxima = map(Peak._make, decoded)
    return Response(peak, maxima)
