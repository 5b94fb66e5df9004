"""One target under the default policy: what it searches, what it would accept, and what a match or a miss means."""

import math
from collections.abc import Mapping, Sequence

from moetrack.runtime.backends.search import Response, SearchRequest, Template
from moetrack.runtime.geometry import box_at, centre_point, clip_box, iou, nearest_inside, overlaps_any, touches_edge
from moetrack.runtime.result import EXPERTS, Box, Expert, Reason, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.appearance import Appearance, TemplateRequest
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.colour_model import ColourModel
from moetrack.runtime.tracking.distractors import Distractors
from moetrack.runtime.tracking.easy_frames import EasyFrames
from moetrack.runtime.tracking.experts import required_experts
from moetrack.runtime.tracking.findings import Findings
from moetrack.runtime.tracking.identity import Identity
from moetrack.runtime.tracking.masking import nearest_within, neighbour_mask, part_outside
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.prediction import Prediction
from moetrack.runtime.tracking.redetection import Redetection
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.states import TRANSITIONS, Event, Phase
from moetrack.runtime.tracking.tentative import Tentative


class Track:
    def __init__(
        self,
        box: Box,
        frame: Frame,
        settings: Settings,
        pinned: Expert | None,
        *,
        resting: bool,
        is_duplicate: bool = False,
    ) -> None:
        self._settings, self.phase, self._is_duplicate = settings, Phase.CONFIRMED, is_duplicate
        self.is_unbroken = True
        """Whether it has never had to be found again, so that what it follows is surely what it was given."""
        self._registration = Registration(box, settings)
        self._appearance = Appearance(box, frame, settings, pinned, resting, self._registration)
        self._prediction = Prediction(box, frame, settings)
        self.box = self._prediction.motion.box
        self._identity, self._distractors = Identity(settings), Distractors(frame.time, settings)
        self._colours = ColourModel(box, frame, settings)
        self._easy = EasyFrames(self._registration, settings, resting=resting)
        self._tentative: Tentative | None = None
        self._redetection: Redetection | None = None
        """While lost or tentative."""
        self._steering = 0j
        """From the prediction to where faint candidates have led a coasting box."""
        self._unmatched_seconds, self._interval = 0.0, math.inf
        self._first_only = False
        """How the last match was found, which is how an unconfirmed track looks first."""
        self._expert = required_experts(frame.pictures, pinned, settings.fused_only)[0]
        self._findings = Findings()

    @property
    def is_lost(self) -> bool:
        return self.phase is Phase.LOST

    def predict(self, frame: Frame) -> None:
        motion, seconds, settings = frame.camera_motion, frame.interval, self._settings
        if seconds > max(settings.coast_seconds, settings.gap_frames * self._interval):
            self.phase = TRANSITIONS.get((self.phase, Event.MISSED), self.phase)
        self._findings, self._interval = Findings(), seconds
        self._unmatched_seconds += seconds
        self._identity.unseen_seconds += seconds
        self._identity.cuts += frame.continuity == "cut"
        self._prediction.advance(frame, unseen=self.phase is not Phase.CONFIRMED)
        self._distractors.predict(frame)
        if self._tentative:
            self._tentative.motion.predict(seconds, motion)
        followed = self._followed
        self._steering *= motion.linear
        centre = followed.centre + self._steering
        self.box = box_at(nearest_inside(centre, frame.size), followed.w, followed.h)
        self._appearance.view.turn(frame)
        self._registration.predict(frame, centre)
        if self._redetection:
            self._redetection.predict(self._home(frame), frame)

    def request(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None:
        self._pass_on_rejects(match, occupied)
        searches = self._findings.searches
        if not searches and (found := self._correlate(frame, occupied)):
            self._findings = Findings.of(found)
            return None
        if searches and searches[0].purpose == "correlate":
            if match:
                return None
            self._findings = Findings()  # It was refused, so the network looks after all.
        plan = self._second_search if self._findings.searches else self._first_search
        if not (search := plan(frame, match, occupied)):
            return None
        self._findings.searches.append(search)
        return self._appearance.request(search, frame)

    def observe(self, frame: Frame, responses: Mapping[Expert, Response]) -> None:
        search = self._findings.searches[-1]
        found = self._appearance.candidates(search, responses, frame)
        if search.purpose not in ("tile", "scan") and "rgb" not in self._appearance.cameras.left_out:
            found = [self._colours.judged(one, frame) for one in found]
            if self._identity.may_be_back(found[0].score) and self._colours.resembles(found[0].box, frame):
                self._identity.cuts = 0
        self._findings.found[search] = found

    def claims(self) -> list[Claim]:
        return [
            claim
            for one in self._findings.candidates
            if one.score >= self._settings.low_score and (claim := self._claim(one))
        ]

    def conclude(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Result:
        self._pass_on_rejects(match, occupied)
        if match and match.candidate.search.purpose == "guess":
            self._prediction.take_second_guess()
        event = self._weigh(match, frame) if match else self._miss(occupied)
        self.phase = TRANSITIONS.get((self.phase, event), self.phase)
        found = match.candidate if match else None
        if self.is_lost:
            self._lose(frame)
        elif found:
            self._follow(found, frame, occupied)
        else:
            self._coast(frame, occupied)
        if not found:
            self._distractors.follow(self._findings.candidates, frame)
        self._distractors.give_way(occupied)
        if found and found.search.purpose == "correlate":
            self._easy.correlated += 1
            self._appearance.cameras.rest_all_but(found, frame)
        else:
            confirmed = match if self.phase is Phase.CONFIRMED else None
            self._appearance.cameras.update(frame, confirmed.candidate if confirmed else None)
            is_settled = self._identity.is_settled and not self._colours.is_in_doubt
            self._easy.update(confirmed if is_settled else None, self.box, frame)
        return self._result(frame, found, occupied)

    def first_request(self, frame: Frame) -> SearchRequest | None:
        """A search of the frame that it was started on, whose answer is for `calibrate`."""
        return self._appearance.request(Search("verify", self.box, first_only=True), frame)

    def calibrate(self, frame: Frame, responses: Mapping[Expert, Response]) -> None:
        self._appearance.calibrate(self.box, responses, frame)

    def wanted_templates(self) -> list[TemplateRequest]:
        return self._appearance.wanted_templates()

    def store_templates(self, templates: Sequence[Template]) -> None:
        self._appearance.store_templates(templates)

    # What a detector asks and says, once the frame has been concluded.

    def probe(self, box: Box, frame: Frame, support: float) -> tuple[SearchRequest | None, float]:
        """The search that tells whether a detection is the target, and the score that it needs with that support."""
        needed = self._identity.required_score(support, unbroken=False)
        return self._appearance.request(Search("verify", box), frame), needed

    def confirm_at(self, box: Box, frame: Frame) -> None:
        """The target is in `box`. The track moves there, and wants its recent templates updated."""
        motion = self._followed
        if motion.support(box) >= self._settings.off_course:
            motion.update(box)
            motion.centre = centre_point(box)
            if not self._appearance.view.roll:  # Otherwise the box only encloses the track's own.
                motion.w, motion.h = box[2:]
        else:
            motion, self.is_unbroken = motion.restarted_at(box), False
        self.phase, self.box = Phase.CONFIRMED, motion.box
        self._tentative = self._redetection = None
        self._unmatched_seconds, self._steering = 0.0, 0j
        self._identity.unseen_seconds, self._identity.cuts = 0.0, 0
        self._prediction.confirm(motion, frame, is_good=True)
        self._easy.update(None, self.box, frame)
        seen = Candidate(self.box, self._expert, dict.fromkeys(EXPERTS, 1.0), Search("follow", self.box, True))
        self._appearance.learn(seen, self.box, frame)

    # Where to look.

    def _correlate(self, frame: Frame, occupied: Sequence[Box]) -> Candidate | None:
        is_clear = self.phase is Phase.CONFIRMED and not neighbour_mask(self.box, occupied, self._settings)
        return self._easy.correlate(self.box, frame) if is_clear else None

    def _first_search(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Search:
        if self.is_lost and frame.pictures:  # An outage must not use up the nearest tiles.
            return self._redetect()
        masked = neighbour_mask(self.box, occupied, self._settings)
        if self.phase is not Phase.CONFIRMED:
            return Search("follow", self.box, self._first_only, masked)
        narrow = self._easy.may_narrow(self._prediction.motion.spread)
        return Search("follow", self.box, self._appearance.templates.is_check_due, masked, may_rest=True, narrow=narrow)

    def _second_search(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Search | None:
        settings, first, found = self._settings, self._findings.searches[0], match.candidate if match else None
        if not match and first.purpose != "tile" and (taken := self._taken(first, occupied)):
            return first._replace(masked=taken, may_rest=False, narrow=False)
        if self.is_lost:
            return None if match or not frame.pictures else self._redetect()
        guess = self._prediction.second_guess
        if guess and not self._tentative and not (found and found.score >= settings.high_score):
            return Search("guess", guess.box)
        if not self._appearance.cameras.is_enough(found if match and match.support >= settings.on_course else None):
            return Search("follow", self.box)
        if first.narrow and not (found and found.score >= settings.high_score):
            return Search("follow", self.box)
        if not (match and found):
            return Search("follow", self.box, not first.first_only) if settings.has_recent_template else None
        if self._tentative:
            return self._redetect()._replace(masked=found.box)
        if self._is_stranger(match):
            return Search("follow", self._prediction.motion.box, self._first_only, masked=found.box)
        if found.mismatch > settings.colour_tolerance:
            # At first the box has swollen over a neighbour. Later it may have left the target for that neighbour.
            part = self._colours.was_clean and part_outside(found.box, self.box, settings.merged)
            return Search("follow", self.box, not self._colours.was_clean, masked=part or found.box)
        if first.first_only and self._appearance.view.is_in_doubt:
            return first._replace(other_view=True)
        return self._distractors.scan(found.box, frame) if self.phase is Phase.CONFIRMED else None

    def _taken(self, search: Search, occupied: Sequence[Box]) -> Box | None:
        """A distractor or the match of another track, if that is what the search found best."""
        for best in self._findings.found.get(search, ())[:1]:
            if best.score >= self._settings.low_score and self._distractors.holds(best.box):
                return best.box
            if taken := next((box for box in occupied if iou(box, best.box) > self._settings.same_object), None):
                self._distractors.note(best.score)
                return taken
        return None

    def _redetect(self) -> Search:
        assert self._redetection
        return self._redetection.next_search(self._prediction.motion.spread)

    def _pass_on_rejects(self, match: Claim | None, occupied: Sequence[Box]) -> None:
        """What re-detection's latest search found, unless that was matched."""
        findings = self._findings
        search = findings.searches[-1] if findings.searches else None
        is_matched = match and match.candidate.search is search
        if self._redetection and search in findings.found and search.purpose != "follow" and not is_matched:
            self._redetection.observe(findings.found[search], [*occupied, *filter(None, [search.masked])])

    # What to accept.

    def _claim(self, candidate: Candidate) -> Claim | None:
        settings, tentative, unbroken = self._settings, self._tentative, self.phase is Phase.CONFIRMED
        guess = self._prediction.second_guess if candidate.search.purpose == "guess" else None
        support = (guess or self._prediction.motion).support(candidate.box)
        if support < settings.on_course and self._distractors.holds(candidate.box, against=support):
            return None
        score = candidate.score - (self._appearance.view.margin if candidate.search.other_view else 0)
        needed = self._identity.required_score(support, unbroken=unbroken)
        affinity = score - needed - settings.colour_affinity * candidate.mismatch
        if tentative and tentative.continues_as(candidate):
            needed = settings.middle_score
        elif tentative:  # A rival that passes takes over.
            needed = max(needed, tentative.rival_score(self._prediction.motion.remoteness(candidate.box)))
            affinity += 1
        if self._identity.is_new and self._is_duplicate:  # Its low threshold must not win it the older track's object.
            affinity = 0
        return Claim(1 + affinity, support, candidate) if score >= needed else None

    def _is_stranger(self, match: Claim) -> bool:
        """Among look-alikes, what turns up out of the target's reach is more often one of them."""
        return match.support < self._settings.off_course and self._distractors.is_crowded

    # What a match or a miss means.

    def _weigh(self, match: Claim, frame: Frame) -> Event:
        settings, identity, found = self._settings, self._identity, match.candidate
        if self.phase is Phase.CONFIRMED and not self._is_stranger(match):
            return Event.RECOGNISED
        if self.phase is Phase.COASTING and match.support >= settings.on_course:
            return Event.RECOGNISED
        if not (self._tentative and self._tentative.continues_as(found)):
            self._redetection = self._redetection or Redetection(self._home(frame), frame, settings)
            box, self.is_unbroken = self._redetection.plausible(found.box), False
            self._colours.restart(found)
            self._tentative = Tentative(
                self._followed.restarted_at(box),
                found.score,
                settings,
                vouching=identity.vouching(match.support),
                remoteness=self._prediction.motion.remoteness(box),
                crowding=self._distractors.crowding,
            )
            return Event.MATCHED
        self._tentative.weigh(found.score, identity.reacquisition_score, frame.interval)
        if self._tentative.is_rejected and identity.unseen_seconds > settings.coast_seconds:
            return Event.GAVE_UP
        return Event.RECOGNISED if self._tentative.is_confirmed and not self._colours.is_in_doubt else Event.MATCHED

    def _miss(self, occupied: Sequence[Box]) -> Event:
        settings, rounding = self._settings, 1e-3
        is_occluded = not self._tentative and overlaps_any(self.box, occupied, settings.overlapping)
        patience = settings.occluded_seconds if is_occluded else settings.coast_seconds
        has_coasted = self._identity.unseen_seconds > patience + rounding
        has_vanished = self._unmatched_seconds > settings.tentative_miss_seconds + rounding
        return Event.GAVE_UP if has_coasted and has_vanished else Event.MISSED

    def _follow(self, found: Candidate, frame: Frame, occupied: Sequence[Box]) -> None:
        settings, appearance, followed = self._settings, self._appearance, self._followed
        self._unmatched_seconds, self._steering, self._first_only = 0.0, 0j, found.search.first_only
        if found.search.other_view:
            followed.w, followed.h = found.box[2:]
            appearance.view.switch()
        followed.update(found.box, self._easy.correlated + 1)
        self.box = clip_box(box_at(centre_point(found.box), followed.w, followed.h), frame.size, settings.min_side)
        followed.w, followed.h = self.box[2:]
        self._colours.note(found)
        is_sure = self.phase is Phase.CONFIRMED and found.mismatch <= settings.colour_tolerance
        lookalikes = self._distractors.observe(self._findings.without("tile"), found.box, frame, is_sure=is_sure)
        if self.phase is not Phase.CONFIRMED:
            return
        self._tentative = self._redetection = None
        self._prediction.confirm(followed, frame, is_good=found.score >= settings.high_score)
        self._identity.confirm(found.score, frame.interval)
        appearance.templates.count_frame(frame.interval, was_check=self._findings.searches[0].first_only)
        if found.search.purpose != "correlate":
            self._learn(found, frame, occupied, lookalikes, is_sure=is_sure)

    def _learn(
        self, found: Candidate, frame: Frame, occupied: Sequence[Box], lookalikes: Sequence[Box], *, is_sure: bool
    ) -> None:
        """Update the templates and colours from a confirmed match. `is_sure` if its colours are the target's."""
        settings = self._settings
        is_clear = not overlaps_any(self.box, occupied, settings.overlapping)
        if is_sure and is_clear:
            self._appearance.learn(found, self.box, frame)
        # A blinded visible camera shows the smoke's colours, and not the target's.
        if found.scores.get("rgb", found.scores.get("fused", 0)) < settings.low_score:
            return
        if is_sure:
            is_learning = is_clear and found.score >= settings.high_score and self._colours.is_due(frame)
            neighbours = nearest_within(self.box, occupied, settings.search_factor / 2) if is_learning else []
            self._colours.learn_distractors([*lookalikes, *neighbours], found.box, frame)
            if is_learning:
                self._colours.learn(found.box, frame)
        elif not lookalikes and not neighbour_mask(self.box, occupied, settings):
            self._colours.adapt(found.box, frame)

    def _coast(self, frame: Frame, occupied: Sequence[Box]) -> None:
        settings, self._first_only = self._settings, False
        if touches_edge(self.box, frame.size):  # What was last seen of it was only the part inside.
            self._prediction.restore_size()
        hints = [
            one
            for one in self._findings.candidates
            if one.score >= settings.hint_score and not overlaps_any(one.box, occupied, settings.overlapping)
        ]
        support, least = self._followed.support, settings.hint_support
        if hint := max(hints, key=lambda one: one.score * (least + support(one.box)), default=None):
            self._steering = centre_point(hint.box) - self._followed.centre
            self.box = box_at(nearest_inside(centre_point(hint.box), frame.size), *self.box[2:])

    def _lose(self, frame: Frame) -> None:
        self._redetection = self._redetection or Redetection(self._home(frame), frame, self._settings)
        if self._tentative:
            self._redetection.reject(self.box)
        self._tentative, self._steering = None, 0j

    # What to report.

    def _result(self, frame: Frame, found: Candidate | None, occupied: Sequence[Box]) -> Result:
        shown = found or max(self._findings.without("scan"), key=lambda one: one.score, default=None)
        self._expert = shown.expert if shown else self._expert
        reason, velocity = self._doubt(frame, shown, occupied), self._followed.velocity
        return Result(
            box=None if self.is_lost else self._appearance.view.upright(self.box),
            confidence=shown.score if shown else 0.0,
            expert=self._expert,
            scores=shown.scores if shown else {},
            state="lost" if self.is_lost else "coasting" if reason else "tracking",
            reason=reason,
            velocity=None if self.is_lost else (velocity.real, velocity.imag),
            cameras=dict(self._appearance.cameras.left_out),
        )

    def _doubt(self, frame: Frame, shown: Candidate | None, occupied: Sequence[Box]) -> Reason | None:
        if not shown:
            return "no picture"
        if self._appearance.cameras.is_stalled(frame, shown):
            return "frozen picture"
        if self.phase is Phase.CONFIRMED or (
            self._tentative and self._tentative.is_credible and not self._unmatched_seconds
        ):
            if self._colours.is_in_doubt:
                return "unconfirmed"
            return None if shown.score >= self._settings.high_score else "low confidence"
        if self.phase is Phase.TENTATIVE:
            return "unconfirmed"
        if self._identity.cuts:
            return "scene cut"
        return "occluded" if overlaps_any(self.box, occupied, self._settings.overlapping) else "not seen"

    @property
    def _followed(self) -> MotionFilter:
        return self._tentative.motion if self._tentative else self._prediction.motion

    def _home(self, frame: Frame) -> Box:
        return self._prediction.home(frame, self._identity.unseen_seconds)
