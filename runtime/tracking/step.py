"""One frame for all tracks: requests, one batch, candidates, association, results."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Protocol

from moetrack.runtime.backends.search import Response, SearchRequest, Template
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box, Expert, Modality, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.association import Claim, assign

ROUNDS = 2
"""The second is only for tracks in doubt."""
SAME_OBJECT = 0.5

TemplateRequest = tuple[Modality, PictureView, Box]


class Searcher(Protocol):
    """The part of a back end that tracking needs."""

    def search(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, Response]]: ...

    def make_templates(self, wanted: Sequence[TemplateRequest]) -> list[Template]: ...


class AnyTrack(Protocol):
    """A frame calls these in order. `occupied` holds the boxes that other tracks have matched."""

    @property
    def box(self) -> Box: ...

    def predict(self, frame: Frame) -> None: ...

    def request(self, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None: ...

    def observe(self, responses: Mapping[Expert, Response]) -> None: ...

    def claims(self) -> list[Claim]: ...

    def conclude(self, match: Claim | None, occupied: Sequence[Box]) -> Result: ...

    def wanted_templates(self) -> list[TemplateRequest]: ...

    def store_templates(self, templates: Sequence[Template]) -> None: ...


def step(tracks: Sequence[AnyTrack], frame: Frame, searcher: Searcher) -> list[Result]:
    for track in tracks:
        track.predict(frame)
    matches: list[Claim | None] = [None] * len(tracks)
    for _ in range(ROUNDS):
        requests = {
            track: request
            for track, match in zip(tracks, matches, strict=True)
            if (request := track.request(match, _occupied(matches, match)))
        }
        if requests:
            for track, responses in zip(requests, searcher.search(list(requests.values())), strict=True):
                track.observe(responses)
            matches = assign([track.claims() for track in tracks], SAME_OBJECT)
    results = [track.conclude(match, _occupied(matches, match)) for track, match in zip(tracks, matches, strict=True)]
    update_templates(tracks, searcher)
    return results


def update_templates(tracks: Sequence[AnyTrack], searcher: Searcher) -> None:
    wanted = [track.wanted_templates() for track in tracks]
    made = iter(searcher.make_templates([one for own in wanted for one in own]) if any(wanted) else ())
    for track, own in zip(tracks, wanted, strict=True):
        track.store_templates(list(islice(made, len(own))))


def _occupied(matches: Sequence[Claim | None], own: Claim | None) -> list[Box]:
    return [match.candidate.box for match in matches if match and match is not own]
