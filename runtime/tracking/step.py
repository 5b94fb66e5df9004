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

ROUNDS = 2
"""The second is for tracks in doubt, and for scans."""


class Searcher(Protocol):
    """The part of a back end that tracking needs."""

    def search(self, requests: Sequence[SearchRequest]) -> list[dict[Expert, Response]]: ...

    def make_templates(self, wanted: Sequence[TemplateRequest]) -> list[Template]: ...


class AnyTrack(Protocol):
    """A frame calls these in order. `match` is the track's so far, and `occupied` is where the others are."""

    def predict(self, frame: Frame) -> None: ...

    def request(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None: ...

    def observe(self, frame: Frame, responses: Mapping[Expert, Response]) -> None: ...

    def claims(self) -> list[Claim]: ...

    def conclude(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Result | None: ...

    def wanted_templates(self) -> list[TemplateRequest]: ...

    def store_templates(self, templates: Sequence[Template]) -> None: ...


class Target(AnyTrack, Protocol):
    """A track that the user asked for."""

    @property
    def box(self) -> Box: ...

    @property
    def phase(self) -> Phase: ...

    def distractors(self, other_targets: Sequence[Box]) -> Sequence[AnyTrack]: ...


def step(targets: Sequence[Target], frame: Frame, searcher: Searcher, settings: Settings) -> list[Result]:
    tracks = _with_distractors(targets)
    for track in tracks:
        track.predict(frame)
    matches: dict[AnyTrack, Claim] = {}
    places: dict[AnyTrack, Box] = {target: target.box for target in targets if target.phase is Phase.CONFIRMED}
    for _ in range(ROUNDS):
        requests = {track: track.request(frame, matches.get(track), _others(places, track)) for track in tracks}
        asked = {track: request for track, request in requests.items() if request}
        if asked:
            for track, responses in zip(asked, searcher.search(list(asked.values())), strict=True):
                track.observe(frame, responses)
            matches = assign({track: track.claims() for track in tracks}, settings.same_object)
        places = {track: match.candidate.box for track, match in matches.items()}
    # A target that has no match is often behind another, and takes up its place all the same.
    places |= {target: target.box for target in targets if target not in matches and target.phase is not Phase.LOST}
    results = [track.conclude(frame, matches.get(track), _others(places, track)) for track in tracks]
    update_templates(_with_distractors(targets), searcher)
    return [result for result in results if result]


def update_templates(tracks: Sequence[AnyTrack], searcher: Searcher) -> None:
    if wanted := {track: own for track in tracks if (own := track.wanted_templates())}:
        made = iter(searcher.make_templates([one for own in wanted.values() for one in own]))
        for track, own in wanted.items():
            track.store_templates(list(islice(made, len(own))))


def _with_distractors(targets: Sequence[Target]) -> list[AnyTrack]:
    boxes = [target.box for target in targets]
    return [*targets, *(one for at, own in enumerate(targets) for one in own.distractors(boxes[:at] + boxes[at + 1 :]))]


def _others(places: Mapping[AnyTrack, Box], track: AnyTrack) -> list[Box]:
    return [box for other, box in places.items() if other is not track]
