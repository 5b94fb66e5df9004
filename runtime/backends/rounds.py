"""Runs search requests of one size in batches, which are called rounds."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends import batching
from moetrack.runtime.backends.batching import Layout, Mode, Rows, Span
from moetrack.runtime.backends.interface import Buffer, Decoded, Device, Network, Route, Step, input_shapes
from moetrack.runtime.backends.search import Response, SearchRequest
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.crops import Cropper
from moetrack.runtime.errors import ModelError
from moetrack.runtime.geometry import Peak
from moetrack.runtime.result import MODALITIES_OF, Expert

MAX_CACHED_PLANS = 256


class _Plan(NamedTuple):
    """How one sequence of requests runs. The lists have an entry for each request."""

    route: Route
    rows: Sequence[Rows]
    maps: Sequence[Mapping[Expert, int]]
    """Indices into the route's maps."""
    padding: Sequence[_native.Crop]


class Rounds:
    """Owns the batch's buffers, and the network's steps that are bound to them. Each modality is one row."""

    def __init__(self, config: ModelConfig, device: Device, network: Network, batch_sizes: Sequence[int]) -> None:
        self._config, self._device, self._network, self._batch_sizes = config, device, network, batch_sizes
        self._cropper, self._max_rows = Cropper(config), batch_sizes[-1]
        self._backbone_steps: dict[tuple[int, int], Step] = {}
        self._expert_steps: dict[Span, tuple[Step, Buffer]] = {}
        self._routes: dict[Layout, tuple[Route, dict[Span, int]]] = {}
        self._plans: dict[tuple[Mode, ...], _Plan] = {}
        self._templates = device.allocate((self._max_rows, *input_shapes(config, "backbone")["templates"]))
        self._searches = device.allocate((self._max_rows, *config.search_shape))
        self._features = device.allocate((self._max_rows, *config.features_shape))
        rows, slots = range(self._max_rows), range(config.templates_shape[0])
        self._template_addresses = [[self._templates[row][slot].address for slot in slots] for row in rows]
        self._search_addresses = [self._searches[row].address for row in rows]
        self._crops_in_a_row = 1 + len(slots)
        self._crop_size = max(config.search_size, config.template_size)

    def prepare(self) -> None:
        """Otherwise a graph would first be captured when it is needed, which is when a target is being lost."""
        for rows in reversed(self._batch_sizes):
            for layout in batching.padded_layouts(rows).values():
                self._device.prepare(rows, rows * self._crops_in_a_row, self._crop_size, self._route(layout)[0])

    def search(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, Response]]:
        responses = []
        for some in batching.split_into_rounds([request.experts for request in requests], self._max_rows):
            plan, decoded = self._run(requests[some])
            responses += [{expert: _response(decoded[index]) for expert, index in one.items()} for one in plan.maps]
        return responses

    def maps(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, NDArray[np.float32]]]:
        maps = []
        for some in batching.split_into_rounds([request.experts for request in requests], self._max_rows):
            plan, _ = self._run(requests[some])
            buffers = [Buffer(address, self._config.maps_shape) for address in plan.route.maps]
            maps += [{expert: self._device.read(buffers[index]) for expert, index in one.items()} for one in plan.maps]
        return maps

    def close(self) -> None:
        for bound in (self._plans, self._routes, self._expert_steps, self._backbone_steps):
            bound.clear()

    def _run(self, requests: Sequence[SearchRequest]) -> tuple[_Plan, Sequence[Decoded]]:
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
        return plan, self._device.run(crops, self._crop_size, plan.route)

    def _plan(self, modes: tuple[Mode, ...]) -> _Plan:
        pads = self._device.pads and any(modes)
        layout, placed = batching.padded_layout(modes, self._batch_sizes) if pads else batching.exact_layout(modes)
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
            route = Route(steps, list(addresses.values()), self._config.cells)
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
            maps = self._device.allocate((span.length, *self._config.maps_shape))
            self._expert_steps[span] = self._network.bind(span.expert, features, maps), maps
        return self._expert_steps[span]


def _response(decoded: Decoded) -> Response:
    if not math.isfinite(sum(map(sum, decoded))):
        raise ModelError("the network's output is not finite; export or build the model again, in fp32")
    peak, *maxima = map(Peak._make, decoded)
    return Response(peak, maxima)
