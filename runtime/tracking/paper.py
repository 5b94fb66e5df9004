"""The published algorithm: follow the most confident expert's peak under the Hann window, however weak."""

from collections.abc import Collection, Mapping, Sequence

from moetrack.runtime.backends.search import Response, SearchInput, SearchRequest, Template
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import box_of_peak, centre_of, clip_box, window_around
from moetrack.runtime.result import MODALITIES_OF, Box, Expert, Modality, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.appearance import TemplateRequest
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.experts import required_experts
from moetrack.runtime.tracking.states import Phase

MIN_SIDE = 10.0
"""Of a box, in pixels."""


class PaperTrack:
    """It takes no part in association, so several of them are independent trackers."""

    phase = Phase.CONFIRMED

    def __init__(self, box: Box, frame: Frame, config: ModelConfig, pinned: Expert | None) -> None:
        self.box, self._config, self._pinned, self._size = box, config, pinned, frame.size
        self._templates: dict[Modality, tuple[Template, ...]] = {}
        self._wanted: list[TemplateRequest] = [(modality, picture, box) for modality, picture in frame.pictures.items()]
        self._request: SearchRequest | None = None

    def experts_for(self, available: Collection[Modality]) -> tuple[Expert, ...]:
        ready = [modality for modality in available if modality in self._templates]
        return required_experts(ready, self._pinned, self._config.fused_only)

    def predict(self, frame: Frame) -> None:
        experts = self.experts_for(frame.pictures)
        self._window = window_around(self.box, self._config.search_factor)
        needed = MODALITIES_OF[experts[-1]]
        inputs = {one: SearchInput(frame.pictures[one], self._window, self._templates[one]) for one in needed}
        self._request = SearchRequest(inputs, experts)

    def request(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None:
        request, self._request = self._request, None
        return request

    def observe(self, frame: Frame, responses: Mapping[Expert, Response]) -> None:
        self._peaks = {expert: response.peak for expert, response in responses.items()}

    def claims(self) -> list[Claim]:
        return []

    def conclude(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Result:
        scores = {expert: peak.confidence for expert, peak in self._peaks.items()}
        winner = max(scores, key=scores.__getitem__)
        # The released trackers ignore that the window was rounded to whole pixels.
        found = box_of_peak(self._peaks[winner], centre_of(self.box), self._window.side)
        self.box = clip_box(found, self._size, MIN_SIDE)
        return Result(self.box, scores[winner], winner, scores, "tracking")

    def wanted_templates(self) -> list[TemplateRequest]:
        return self._wanted

    def store_templates(self, templates: Sequence[Template]) -> None:
        for (modality, _, _), template in zip(self._wanted, templates, strict=True):
            self._templates[modality] = (template,) * self._config.templates_shape[0]
        self._wanted = []
