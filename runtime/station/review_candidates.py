"""The candidates that one copy of the review page is offered. They are not saved."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, runtime_checkable

from moetrack.runtime.detection.detections import Detection, Detections
from moetrack.runtime.detection.detector import Detector, Snapshot
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import overlaps_any
from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.outputs.view import View
from moetrack.runtime.station.panels import candidate_entry
from moetrack.runtime.station.searching import Asked, OpenDetector, Search

_SAME_OBJECT = 0.5
"""The overlap from which detection benchmarks take two boxes for one object."""
_LEAST_OFFERED = 5


@dataclass(frozen=True)
class Detectors:
    """The page can ask for words or warm spots at any time. The rest is what the command was started with."""

    open: OpenDetector
    words: str | None = None
    warm_spots: bool = False
    recorded: Callable[[int], Detections | None] | None = None
    """It takes a frame's number."""


@runtime_checkable
class Ranking(Protocol):
    """A detector that can also give what scores too little to start a target by itself."""

    def candidates(self, snapshot: Snapshot) -> Detections: ...

    def matches(self, candidates: Detections) -> Detections: ...


class _Offer(NamedTuple):
    frame: int
    candidates: list[Detection]
    matches: int
    """The first so many."""


class Candidates:
    """Words take seconds, so they are looked for on one frame. The other detectors are asked on each that is shown."""

    def __init__(self, detectors: Detectors, tracker: MultiTracker) -> None:
        self.search: Search[_Offer] = Search()
        self._detectors, self._snapshot = detectors, tracker.snapshot
        self._warm_spots = detectors.open(None) if detectors.warm_spots else None
        self._latest: _Offer | None = None

    @property
    def asked(self) -> Asked:
        return "warm spots" if self._warm_spots else "words" if self.search.result else None

    def find(self, view: View, words: str | None) -> None:
        """None asks for warm spots."""
        if words is None:
            self.clear()
            self._warm_spots = self._detectors.open(None)
            return
        snapshot = self._snapshot(*view.pair, view.step.index)
        self.search.start(lambda: _look(self._detectors.open(words), snapshot, words))
        self._warm_spots = self._latest = None

    def clear(self) -> None:
        self.search.result = self._warm_spots = self._latest = None

    def shown_on(self, view: View) -> tuple[View, list[dict[str, object]]]:
        """The view with all of its frame's candidates, and an entry for each that no target has."""
        offer = self._offer_on(view)
        entries = [candidate_entry(rank, one.score, rank < offer.matches) for rank, one in _free(offer, view).items()]
        return replace(view, step=replace(view.step, candidates=offer.candidates)), entries

    def chosen(self, view: View, number: int | None) -> list[Detection]:
        """The one with this id, or else every match that no target has."""
        offer = self._offer_on(view)
        ranks = range(offer.matches) if number is None else [~number]
        if not (chosen := [one for rank, one in _free(offer, view).items() if rank in ranks]):
            raise InputError("that candidate is gone; search again")
        return chosen

    def _offer_on(self, view: View) -> _Offer:
        frame = view.step.index
        for offer in (self.search.result, self._latest):
            if offer and offer.frame == frame:
                return offer
        if not self._warm_spots:
            found = self._detectors.recorded(frame) if self._detectors.recorded else None
        else:
            found = self._warm_spots(self._snapshot(*view.pair, frame)) if "tir" in view.pictures else None
        candidates = [] if found is None else list(Detections.of(found).best_first())
        self._latest = _Offer(frame, candidates, len(candidates))
        return self._latest


def _look(finder: Detector, snapshot: Snapshot, words: str) -> tuple[_Offer, str]:
    """Weak guesses are offered too, since a person can tell one that is right by eye."""
    assert isinstance(finder, Ranking)
    ranked = finder.candidates(snapshot)
    matches = len(finder.matches(ranked))
    offer = _Offer(snapshot.index, list(ranked[: max(matches, _LEAST_OFFERED)]), matches)
    advice = "; click one to track it" if matches else "; the best guesses are grey" if offer.candidates else ""
    return offer, f"matches for “{words}” on frame {offer.frame}: {matches or 'none'}{advice}"


def _free(offer: _Offer, view: View) -> dict[int, Detection]:
    taken = [target.box for target in view.step.targets.values() if target.box and target.state == "tracking"]
    return {rank: one for rank, one in enumerate(offer.candidates) if not overlaps_any(one.box, taken, _SAME_OBJECT)}
