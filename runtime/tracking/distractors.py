"""Look-alikes near a target, followed as tracks of their own so that the target's track does not take one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from moetrack.runtime.geometry import iou, overlaps_any
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.settings import Settings


@dataclass
class Distractor:
    motion: MotionFilter
    seen_at: float
    """In seconds, as is the next."""
    beside_target_at: float
    """When it was last seen together with the target, which proves that it is not the target."""


class Distractors:
    """They cost no search of their own: their matches are the candidates that the target leaves over.

    A map shows no neighbour while the target is in it, so now and then a *scan* searches with the target masked.
    """

    def __init__(self, time: float, settings: Settings) -> None:
        self._settings, self._next_scan = settings, time
        self._tracks: list[Distractor] = []
        self._score = 0.0
        """The best score of a neighbour, slowly forgotten."""

    @property
    def crowding(self) -> float:
        """From 0, where nothing else resembles the target, to 1."""
        low, high = self._settings.lookalike_score, self._settings.crowded_score
        return min(max((self._score - low) / (high - low), 0), 1)

    @property
    def is_crowded(self) -> bool:
        return 2 * self.crowding > 1

    def scan(self, target: Box, frame: Frame) -> Search | None:
        """If one is due."""
        is_due = frame.time + frame.interval / 2 >= self._next_scan
        return Search("scan", target, first_only=True, masked=target) if is_due else None

    def holds(self, box: Box, against: float = 0.0) -> bool:
        """Whether the box's place says that it is one of them, with more support than `against`."""
        return any(one.motion.support(box) > max(against, self._settings.distractor_support) for one in self._tracks)

    def predict(self, frame: Frame) -> None:
        settings = self._settings
        self._tracks = [
            one
            for one in self._tracks
            if frame.time - one.seen_at < settings.distractor_coast_seconds
            and frame.time - one.beside_target_at < settings.distractor_seconds
            and frame.continuity != "cut"
        ]
        for one in self._tracks:
            one.motion.predict(frame.interval, frame.camera_motion)

    def give_way(self, other_targets: Sequence[Box]) -> None:
        """Association keeps the target off other targets, and knows better where they are."""
        overlapping = self._settings.overlapping
        self._tracks = [one for one in self._tracks if not overlaps_any(one.motion.box, other_targets, overlapping)]

    def note(self, score: float) -> None:
        self._score = max(self._score, score)

    def observe(self, candidates: Iterable[Candidate], match: Candidate, frame: Frame, *, is_sure: bool) -> list[Box]:
        """Take a frame's candidates, and give the look-alikes among them. `is_sure` that the match is the target."""
        settings, lookalikes, target = self._settings, list[Box](), match.box
        area, most = target[2] * target[3], settings.lookalike_area
        for one in sorted(candidates, key=lambda one: -one.score):
            if one.search.masked and iou(one.search.masked, target) > settings.same_object:
                self._next_scan = frame.time + settings.scan_seconds
            is_alike = area / most < one.box[2] * one.box[3] < area * most
            if is_alike and all(iou(one.box, box) < settings.overlapping for box in (target, *lookalikes)):
                self.note(one.score)
                if one.score >= settings.low_score:
                    lookalikes.append(one.box)
                    # What outscores the match may be the target, which a track of its own would shut out.
                    self._follow(one.box, frame, is_sure and one.score < match.score)
        self._score *= math.exp(-frame.interval / settings.crowded_seconds)
        return lookalikes

    def follow(self, candidates: Iterable[Candidate], frame: Frame) -> None:
        """Take the candidates of a frame on which the target was not matched."""
        for one in candidates:
            if one.score >= self._settings.low_score and self.holds(one.box):
                self._follow(one.box, frame, is_beside_target=False)

    def _follow(self, box: Box, frame: Frame, is_beside_target: bool) -> None:
        nearest = max(self._tracks, key=lambda one: one.motion.closeness(box), default=None)
        if nearest and nearest.motion.closeness(box) > self._settings.tentative_closeness:
            if nearest.seen_at < frame.time:
                nearest.motion.update(box)
                nearest.seen_at = frame.time
                nearest.beside_target_at = frame.time if is_beside_target else nearest.beside_target_at
        elif is_beside_target:
            self._tracks.append(Distractor(MotionFilter(box, self._settings), frame.time, frame.time))
            self._next_scan = frame.time + self._settings.rescan_seconds
