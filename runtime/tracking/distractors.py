"""Look-alikes near a target, followed as tracks of their own so that association keeps the target off them."""

from collections.abc import Mapping, Sequence

from moetrack.runtime.backends.search import Response, SearchRequest, Template
from moetrack.runtime.geometry import centre_point, iou, overlaps_any, size_of
from moetrack.runtime.result import MODALITIES_OF, Box, Expert
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.appearance import Appearance, TemplateRequest
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.identity import Identity
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings


class Distractor:
    """A track at its simplest: one camera, at most one search a frame, and no re-detection."""

    def __init__(self, found: Candidate, frame: Frame, registration: Registration, settings: Settings) -> None:
        self._settings, self.motion = settings, MotionFilter(found.box, settings)
        self._appearance = Appearance(found.box, frame, settings, MODALITIES_OF[found.expert][0], False, registration)
        self._identity = Identity(settings)
        self._identity.note_lookalike(1)
        self._is_matched, self._is_occluded, self.is_near = True, False, True
        self._candidates: list[Candidate] = []

    @property
    def box(self) -> Box:
        return self.motion.box

    @property
    def is_lost(self) -> bool:
        patience = self._settings.occluded_seconds if self._is_occluded else self._settings.coast_seconds
        return not self._is_matched and self._identity.unseen_seconds > patience

    def predict(self, frame: Frame) -> None:
        self.motion.predict(frame.interval, frame.camera_motion)
        self._identity.unseen_seconds += frame.interval
        is_due = self.is_near or self._identity.unseen_seconds >= self._settings.distant_seconds
        first_only = self._appearance.templates.is_check_due and self._is_matched
        self._search = Search("follow", self.box, first_only) if is_due else None
        self._candidates = []

    def request(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None:
        return self._appearance.request(self._search, frame) if self._search and not self._candidates else None

    def observe(self, frame: Frame, responses: Mapping[Expert, Response]) -> None:
        assert self._search
        self._candidates = self._appearance.candidates(self._search, responses, frame)

    def claims(self) -> list[Claim]:
        settings, claims = self._settings, []
        for candidate in self._candidates:
            support = self.motion.support(candidate.box)
            surplus = candidate.score - self._identity.required_score(support, unbroken=self._is_matched)
            if surplus >= 0 and support >= settings.off_course:
                affinity = surplus + settings.support_weight * support + settings.confirmed_bonus * self._is_matched
                claims.append(Claim(affinity, support, candidate))
        return claims

    def conclude(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> None:
        if self._search:
            self._is_matched = match is not None
        self._is_occluded = overlaps_any(self.box, occupied, self._settings.overlapping)
        if match:
            found, seconds = match.candidate, self._identity.unseen_seconds
            self.motion.update(found.box)
            self._identity.confirm(found.score, seconds)
            self._appearance.templates.count_frame(seconds, was_check=found.search.first_only)
            if not self._is_occluded:
                self._appearance.learn(found, found.box, frame)

    def wanted_templates(self) -> list[TemplateRequest]:
        return self._appearance.wanted_templates()

    def store_templates(self, templates: Sequence[Template]) -> None:
        self._appearance.store_templates(templates)


class Distractors:
    """A map shows no neighbour while the target is in it, so they are found by *scans*, with the target masked."""

    def __init__(self, time: float, registration: Registration, settings: Settings) -> None:
        self._settings, self._registration = settings, registration
        self.tracks: list[Distractor] = []
        self._scanned_at, self._gap = time - settings.min_scan_seconds, settings.min_scan_seconds

    def is_scan_due(self, frame: Frame, is_crowded: bool) -> bool:
        gap = min(self._gap, self._settings.crowded_scan_seconds) if is_crowded else self._gap
        return frame.time + frame.interval / 2 >= self._scanned_at + gap

    def scanned(self, candidates: Sequence[Candidate], frame: Frame, occupied: Sequence[Box]) -> float:
        """Start a track on what a scan found, if that is new. Gives the best look-alike's score."""
        settings, target = self._settings, candidates[0].search.around
        area, most = target[2] * target[3], settings.distractor_area
        apart = (one for one in candidates if iou(one.box, target) < settings.overlapping)
        found = next((one for one in apart if area / most < one.box[2] * one.box[3] < area * most), None)
        self._scanned_at, self._gap = frame.time, min(2 * self._gap, settings.max_scan_seconds)
        known = [*occupied, *(one.box for one in self.tracks)]
        if (
            found
            and found.score >= settings.distractor_score
            and not overlaps_any(found.box, known, settings.overlapping)
        ):
            self._gap = settings.min_scan_seconds
            if len(self.tracks) < settings.max_distractors:
                self.tracks.append(Distractor(found, frame, self._registration, settings))
        return found.score if found else 0.0

    def prune(self, target: Box, velocity: complex, frame: Frame, *, confirmed: bool) -> None:
        """Drop those that no longer matter, and mark those that must be searched on every frame."""
        settings, centre = self._settings, centre_point(target)
        reach = size_of(target) * (settings.distractor_reach if confirmed else settings.unconfirmed_reach)
        self.tracks = [
            one
            for one in self.tracks
            if not one.is_lost and abs(one.motion.centre - centre) < reach and frame.continuity != "cut"
        ]
        for one in self.tracks:
            closing = (one.motion.velocity - velocity) * settings.look_ahead_seconds
            gaps = (one.motion.centre - centre + share * closing for share in (0, 0.5, 1))
            one.is_near = not confirmed or any(
                abs(gap.real) < settings.near * target[2] and abs(gap.imag) < settings.near * target[3] for gap in gaps
            )

    def give_way(self, targets: Sequence[Box]) -> None:
        """What is another target needs no second track."""
        self.tracks = [one for one in self.tracks if not overlaps_any(one.box, targets, self._settings.same_object)]
