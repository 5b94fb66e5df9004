"""One frame for all tracks: requests, one batch, candidates, association, results."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Protocol

from moetrack.runtime.backends.search import Response, SearchRequest, Template
from moetrack.runtime.result import Box, Expert, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.appearance import TemplateRequest
from moetrack.runtime.tracking.association import Claim, assign
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.states import Phase
from moetrack.runtime.tracking.track import Track

ROUNDS = 2
"""The second is for tracks in doubt, and for scans."""


class Searcher(Protocol):
    """The part of a back end that tracking needs."""

    def search(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, Response]]: ...

    def make_templates(self, wanted: Sequence[TemplateRequest]) -> list[Template]: ...


class Target(Protocol):
    """A frame calls these methods in order: `match` is the track's so far, and `occupied` is where the others are."""

    @property
    def box(self) -> Box: ...

    @property
    def phase(self) -> Phase: ...

    def predict(self, frame: Frame) -> None: ...

    def request(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None: ...

    def observe(self, frame: Frame, responses: Mapping[Expert, Response]) -> None: ...

    def claims(self) -> list[Claim]: ...

    def conclude(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Result: ...

    def wanted_templates(self) -> list[TemplateRequest]: ...

    def store_templates(self, templates: Sequence[Template]) -> None: ...


def step(tracks: Sequence[Target], frame: Frame, searcher: Searcher, settings: Settings) -> list[Result]:
    for track in tracks:
        track.predict(frame)
    matches: dict[Target, Claim] = {}
    places = {track: track.box for track in tracks if track.phase is Phase.CONFIRMED}
    for number in range(ROUNDS):
        requests = {track: track.request(frame, matches.get(track), _others(places, track)) for track in tracks}
        if asked := {track: request for track, request in requests.items() if request}:
            for track, responses in zip(asked, searcher.search(list(asked.values())), strict=True):
                track.observe(frame, responses)
        if asked or number == 0:  # Correlation gives candidates without a request.
            matches = assign({track: track.claims() for track in tracks}, settings.same_object)
        places = {track: match.candidate.box for track, match in matches.items()}
    # A target that has no match is often behind another, and takes up its place all the same.
    places |= {track: track.box for track in tracks if track not in matches and track.phase is not Phase.LOST}
    results = [track.conclude(frame, matches.get(track), _others(places, track)) for track in tracks]
    update_templates(tracks, searcher)
    return results


def start(tracks: Sequence[Track], frame: Frame, searcher: Searcher) -> None:
    """Give new tracks their templates, and show them how the network boxes what they were given."""
    update_templates(tracks, searcher)
    if asked := {track: request for track in tracks if (request := track.first_request(frame))}:
        for track, responses in zip(asked, searcher.search(list(asked.values())), strict=True):
            track.calibrate(frame, responses)


def update_templates(tracks: Sequence[Target], searcher: Searcher) -> None:
    if wanted := {track: own for track in tracks if (own := track.wanted_templates())}:
        made = iter(searcher.make_templates([one for own in wanted.values() for one in own]))
        for track, own in wanted.items():
            track.store_templates(list(islice(made, len(own))))


def _others(places: Mapping[Target, Box], track: Target) -> list[Box]:
    return [box for other, box in places.items() if other is not track]
