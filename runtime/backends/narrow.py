"""Searches only the middle of a window, at the same magnification, which leaves the backbone fewer tokens."""

from collections.abc import Sequence

from moetrack.runtime.backends.interface import Device, Network
from moetrack.runtime.backends.rounds import Rounds
from moetrack.runtime.backends.search import Response, SearchRequest
from moetrack.runtime.config import PATCH, ModelConfig
from moetrack.runtime.geometry import Peak, Window
from moetrack.runtime.result import MODALITIES_OF, Expert

MARGIN = 1 / 8
"""The share of the window's side that is left out at each edge, in whole cells. Twice this costs accuracy."""


def margin_cells(config: ModelConfig) -> int:
    return int(MARGIN * config.cells)


def can_narrow(config: ModelConfig) -> bool:
    """Under full attention the graph counts its tokens, to tell the templates' from the search's."""
    return config.encoded_templates and margin_cells(config) > 0


def narrowed(config: ModelConfig) -> ModelConfig:
    return config.model_copy(update={"search_size": config.search_size - 2 * PATCH * margin_cells(config)})


class NarrowRounds:
    """Takes requests for whole windows, and answers in fractions of those."""

    def __init__(self, config: ModelConfig, device: Device, network: Network, batch_sizes: Sequence[int]) -> None:
        self._margin = margin_cells(config) / config.cells
        self._rounds = Rounds(narrowed(config), device, network, batch_sizes)

    def search(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, Response]]:
        found = self._rounds.search([self._narrowed(request) for request in requests])
        return [
            {
                expert: self._widened(response, request.inputs[MODALITIES_OF[expert][0]].window)
                for expert, response in responses.items()
            }
            for request, responses in zip(requests, found, strict=True)
        ]

    def close(self) -> None:
        self._rounds.close()

    def _narrowed(self, request: SearchRequest) -> SearchRequest:
        inputs = {modality: one._replace(window=self._middle(one.window)) for modality, one in request.inputs.items()}
        return SearchRequest(inputs, request.experts)

    def _middle(self, window: Window) -> Window:
        left, top, side = window
        margin = round(self._margin * side)
        return Window(left + margin, top + margin, side - 2 * margin)

    def _widened(self, response: Response, window: Window) -> Response:
        share = self._middle(window).side / window.side
        # The heads give sizes in fractions of the whole crop that they were trained on, whatever they are shown.
        zoom = share / (1 - 2 * self._margin)
        peak, *maxima = (
            Peak(score, 0.5 + (x - 0.5) * share, 0.5 + (y - 0.5) * share, width * zoom, height * zoom)
            for score, x, y, width, height in (response.peak, *response.maxima)
        )
        return Response(peak, maxima)
