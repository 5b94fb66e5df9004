"""One target under the default policy."""

from collections.abc import Mapping, Sequence

from moetrack.runtime.backends.search import Response, SearchInput, SearchRequest, Template
from moetrack.runtime.geometry import box_of_peak, clip_box, iou, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import MODALITIES_OF, Box, Expert, Modality, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.similarity import IDENTITY
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.cameras import CameraSelection
from moetrack.runtime.tracking.candidates import Detection, Search, experts_to_run, merge_experts
from moetrack.runtime.tracking.distractors import Distractors
from moetrack.runtime.tracking.identity import Identity
from moetrack.runtime.tracking.motion_filter import MotionFilter, box_at, centre_point
from moetrack.runtime.tracking.redetection import Redetection
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.states import STATES, TRANSITIONS, Event, Phase
from moetrack.runtime.tracking.templates import Templates, Update


class Track:
    def __init__(self, box: Box, frame: Frame, settings: Settings, pinned: Expert | None, resting: bool) -> None:
        self._settings, self._pinned, self._frame = settings, pinned, frame
        self.phase = Phase.CONFIRMED
        self._motion = MotionFilter(box, settings)
        self._tentative: MotionFilter | None = None
        self._identity, self._distractors = Identity(settings), Distractors(settings)
        self._templates, self._cameras = Templates(settings), CameraSelection(settings, resting=resting and not pinned)
        self._redetection: Redetection | None = None
        self.box = box
        self._remembered = box[2], box[3]
        self._unmatched_seconds = self._evidence = self._tentative_score = 0.0
        self._first_only = False
        self._image_velocity = 0j
        self._expert = experts_to_run(frame.pictures, pinned, settings.fused_only)[0]
        seeing = [one for one in frame.pictures if not frame.fault(one, box, 0)]
        able = experts_to_run(seeing, pinned, settings.fused_only)
        self._updates = [Update(one, True) for one in (seeing if able else frame.pictures)]

    def predict(self, frame: Frame) -> None:
        self._frame, self._searches, self._candidates, self._scores = frame, [], [], {}
        self._roving = None
        motion = frame.camera_motion if self._settings.camera_motion else IDENTITY
        self._last_centre = centre_point(self.box)
        self._motion.predict(frame.interval, motion, unseen=self.phase is not Phase.CONFIRMED)
        if self._tentative:
            self._tentative.predict(frame.interval, motion)
        followed = self._tentative or self._motion
        if self.phase is Phase.COASTING:
            centre = motion(self._last_centre) + followed.velocity * frame.interval
        else:
            centre = followed.centre
        self._remembered = self._remembered[0] * motion.zoom, self._remembered[1] * motion.zoom
        self.box = box_at(self._inside(centre), followed.w, followed.h)
        self._identity.unseen_seconds += frame.interval
        self._unmatched_seconds += frame.interval
        self._distractors.predict(frame)
        self._cameras.registration.predict(frame, centre, self._image_velocity)
        if frame.continuity == "cut":
            self._identity.scene_changed = True
        if frame.continuity == "jump":
            self._motion.widen(0.5)
        if self._redetection and frame.continuity != "continuous":
            self._redetection = self._new_redetection()
        elif self._redetection:
            self._redetection.predict(frame)

    def request(self, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None:
        settings, frame, is_first = self._settings, self._frame, not self._searches
        rests = False
        if self._roving:
            self._roved(occupied)
        if self.phase is Phase.LOST:
            if match:
                return None
            search = self._rove()
        elif is_first:
            first_only = (
                self._templates.is_check_due(frame.interval) if self.phase is Phase.CONFIRMED else self._first_only
            )
            search, rests = (
                Search(self.box, first_only),
                self.phase is Phase.CONFIRMED and not (first_only and settings.sure_score),
            )
        elif "resting" in self._cameras.left_out.values() and not (
            match
            and match.candidate.score >= (settings.sure_score or settings.high_score)
            and match.support >= settings.on_course
        ):
            search = Search(self.box, False)
        elif self._redetection and match:
            search = self._rove()
        elif not match and settings.has_recent_template:
            search = Search(self.box, not self._searches[0].first_only)
        else:
            return None
        self._searches.append(search)
        margin = window_around(search.around, settings.search_factor).side / 2 if self._roving else 0
        usable = self._cameras.usable(frame, self._templates.modalities, search.around, margin)
        experts = experts_to_run(
            self._cameras.awake(usable, frame.time) if rests else usable, self._pinned, settings.fused_only
        )
        needed = {one for expert in experts for one in MODALITIES_OF[expert]}
        self._windows = {
            one: window_around(self._cameras.in_camera(one, search.around), settings.search_factor)
            for one in usable
            if one in needed
        }
        inputs = {
            one: SearchInput(frame.pictures[one], window, self._templates.of(one, search.first_only))
            for one, window in self._windows.items()
        }
        return SearchRequest(inputs, experts) if experts else None

    def _rove(self) -> Search:
        self._roving = self._redetection.next_search(self._inside(self._motion.centre))
        self._roving_found = []
        return self._roving

    def _roved(self, occupied: Sequence[Box]) -> None:
        self._redetection.observe(
            self._roving, self._roving_found, [*occupied, *([self.box] if self._tentative else [])]
        )
        self._roving = None

    def observe(self, responses: Mapping[Expert, Response]) -> None:
        search, found = self._searches[-1], {}
        for expert, (peak, maxima) in responses.items():
            left, top, side = self._windows[MODALITIES_OF[expert][0]]
            found[expert] = [
                Detection(one.confidence, box_of_peak(one, (left + side / 2, top + side / 2), side))
                for one in (peak, *maxima)
            ]
            if expert == "tir":
                found[expert] = [
                    Detection(score, self._cameras.registration.to_visible(box)) for score, box in found[expert]
                ]
        if not self._roving:
            found = self._cameras.voters(found, self._frame)
        if not self._settings.use_peak:
            found = {expert: ones[1:] or ones for expert, ones in found.items()}
        candidates = merge_experts(found, search, self._settings.same_object)
        scores = {expert: max(one.score for one in ones) for expert, ones in found.items()}
        if max(scores.values()) >= max(self._scores.values(), default=0):
            self._scores = scores
        if self._roving:
            self._roving_found = candidates
        if not search.is_tile:
            self._candidates += candidates

    def _support(self, box: Box, motion: MotionFilter) -> float:
        own = motion.likelihood(box)
        share = own / (own + self._distractors.likelihood(box) + 1e-12)
        return motion.closeness(box) * share / (1 + (motion.spread / self._settings.vouching_spread) ** 2)

    def claims(self) -> list[Claim]:
        settings, identity, claims = self._settings, self._identity, []
        anywhere = identity.reacquisition_score(self._redetection.clutter_score if self._redetection else 1)
        for candidate in self._candidates:
            if candidate.score < settings.low_score:
                continue
            support = self._support(candidate.box, self._tentative or self._motion)
            far = anywhere
            if self.phase is Phase.CONFIRMED:
                near = max(settings.low_score, identity.usual - settings.max_drop)
                far = max(identity.usual - settings.return_margin, settings.low_score)
            elif self._tentative:
                near = (settings.low_score + settings.high_score) / 2
                far = max(anywhere, self._tentative_score + settings.rival_margin)
            else:
                near = max((settings.low_score + settings.high_score) / 2, identity.usual - settings.resume_drop)
            if identity.scene_changed:
                near, far = max(near, identity.usual - settings.return_margin), anywhere
            near = min(near, far)
            if (
                self.phase is not Phase.LOST
                and not self._tentative
                and self._distractors.likelihood(candidate.box) > 1 + self._motion.likelihood(candidate.box)
            ):
                far += settings.stranger_margin
            needed = far - (far - near) * min(support / settings.on_course, 1)
            if candidate.score >= needed:
                affinity = candidate.score - needed + 0.3 * support + 1e-6
                claims.append(Claim(affinity + (self.phase is Phase.CONFIRMED) * 0.05, support, candidate))
        return claims

    def conclude(self, match: Claim | None, occupied: Sequence[Box]) -> Result:
        settings, frame, identity, was = self._settings, self._frame, self._identity, self.phase
        candidate = match.candidate if match else None
        if self._roving and not (candidate and candidate.search is self._roving):
            self._roved(occupied)
        event = self._event(match)
        self.phase = TRANSITIONS.get((was, event), was)
        self._updates = []
        if candidate:
            self._unmatched_seconds, self._first_only = 0.0, candidate.search.first_only
            self._expert, self._scores = candidate.expert, candidate.scores
            if self.phase is Phase.CONFIRMED:
                self._motion, self._tentative, self._redetection = self._tentative or self._motion, None, None
            elif not self._tentative or match.support < 0.05:
                self._redetection = self._redetection or self._new_redetection()
                self._tentative = MotionFilter(self._redetection.plausible(candidate.box), settings)
            followed = self._tentative or self._motion
            followed.update(candidate.box)
            self.box = clip_box(
                box_at(centre_point(candidate.box), followed.w, followed.h), frame.size, settings.min_side
            )
            followed.w, followed.h = self.box[2:]
        elif self.phase is Phase.LOST:
            self._tentative, self._redetection = None, self._redetection or self._new_redetection()
        else:
            self._first_only = False
            hints = [
                (one.score * (0.2 + self._support(one.box, self._tentative or self._motion)), one.box)
                for one in self._candidates
                if one.score >= settings.hint_score
                and all(iou(one.box, box) < 0.3 for box in occupied)
                and self._distractors.likelihood(one.box) < 0.5 + self._motion.likelihood(one.box)
            ]
            if hints:
                self.box = box_at(self._inside(centre_point(max(hints)[1])), *self.box[2:])
        if self._scores and not candidate:
            self._expert = max(self._scores, key=self._scores.__getitem__)
        self._image_velocity += 0.3 * (
            (centre_point(self.box) - self._last_centre) / frame.interval - self._image_velocity
        )

        confirmed = self.phase is Phase.CONFIRMED
        self._distractors.update(self._candidates, self.box if confirmed else None, frame.time)
        self._cameras.update(frame, candidate if confirmed else None)
        state, reason = STATES[self.phase], None
        if confirmed and candidate:
            if candidate.score < identity.usual - settings.doubt_drop:
                state, reason = "coasting", "low confidence"
            identity.confirm(candidate.score, frame.interval)
            self._templates.count(frame.interval, self._searches[0].first_only)
            if candidate.score >= settings.high_score:
                rate = min(frame.interval / settings.size_memory_seconds, 1)
                self._remembered = tuple(
                    old + rate * (new - old) for old, new in zip(self._remembered, self.box[2:], strict=True)
                )
            if all(iou(self.box, box) <= settings.overlapping for box in occupied):
                fit = [
                    one
                    for one in frame.pictures
                    if one not in frame.repeating
                    and (one in self._templates.modalities or not frame.fault(one, self.box, -max(self.box[2:]) / 2))
                ]
                self._updates = self._templates.due(candidate, fit)
            used = MODALITIES_OF[candidate.expert]
            if all(frame.repeating.get(one, 0) >= settings.frozen_seconds for one in used):
                state, reason = "coasting", "frozen picture"
        elif not self._scores:
            reason = "no picture"
        elif self._tentative:
            reason = "unconfirmed"
        elif identity.scene_changed:
            reason = "scene cut"
        else:
            reason = "occluded" if any(iou(self.box, box) > settings.overlapping for box in occupied) else "not seen"
        lost = self.phase is Phase.LOST
        velocity = (self._tentative or self._motion).velocity
        return Result(
            None if lost else self.box,
            self._scores.get(self._expert, 0.0),
            self._expert,
            self._scores,
            state,
            reason=reason,
            velocity=None if lost else (velocity.real, velocity.imag),
            cameras=dict(self._cameras.left_out),
        )

    def _event(self, match: Claim | None) -> Event:
        settings, identity = self._settings, self._identity
        if not match:
            limit = settings.tentative_seconds if self._tentative else settings.coast_seconds
            timed_out = (
                self._unmatched_seconds > limit + 1e-3 and identity.unseen_seconds > settings.coast_seconds + 1e-3
            )
            return Event.TIMED_OUT if timed_out else Event.MISSED
        score = match.candidate.score
        if self.phase is Phase.CONFIRMED or (self.phase is Phase.COASTING and match.support >= settings.on_course):
            return Event.RECOGNISED
        bar = identity.reacquisition_score(self._redetection.clutter_score if self._redetection else 1)
        if not self._tentative or match.support < 0.05:
            self._evidence, self._tentative_score = settings.evidence * match.support, score
            return Event.MATCHED
        self._tentative_score += 0.25 * (score - self._tentative_score)
        self._evidence = max(
            self._evidence + (score - bar + settings.confirm_margin) * min(self._frame.interval * 30, 3), 0
        )
        return Event.RECOGNISED if self._evidence >= settings.evidence else Event.MATCHED

    def wanted_templates(self) -> list[tuple[Modality, PictureView, Box]]:
        return [(one, self._frame.pictures[one], self._cameras.in_camera(one, self.box)) for one, _ in self._updates]

    def store_templates(self, templates: Sequence[Template]) -> None:
        for update, template in zip(self._updates, templates, strict=True):
            self._templates.store(update, template)
        self._frame = None

    def _inside(self, point: complex) -> complex:
        width, height = self._frame.size
        return complex(min(max(point.real, 0), width), min(max(point.imag, 0), height))

    def _new_redetection(self) -> Redetection:
        return Redetection(box_at(self._inside(self._motion.centre), *self._remembered), self._frame, self._settings)
