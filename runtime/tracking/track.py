"""One target under the default policy: a frame's steps in order, and what a match or a miss means for its phase."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace

from moetrack.runtime.backends.search import Response, SearchRequest, Template
from moetrack.runtime.geometry import centre_point, overlaps_any
from moetrack.runtime.result import EXPERTS, Box, Expert, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking import following, gating, planning
from moetrack.runtime.tracking.appearance import TemplateRequest
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.experts import required_experts
from moetrack.runtime.tracking.findings import Findings
from moetrack.runtime.tracking.learning import learn
from moetrack.runtime.tracking.reporting import report
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.states import TRANSITIONS, Event, Phase
from moetrack.runtime.tracking.target_model import TargetModel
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
        self._settings, self._is_duplicate = settings, is_duplicate
        self._target = TargetModel(box, frame, settings, pinned, resting=resting)
        self.is_unbroken = True
        """Whether it has never had to be found again, so that what it follows is surely what it was given."""
        self._interval = math.inf
        self._expert = required_experts(frame.pictures, pinned, settings.fused_only)[0]

    @property
    def box(self) -> Box:
        return self._target.box

    @property
    def phase(self) -> Phase:
        return self._target.phase

    @property
    def is_lost(self) -> bool:
        return self.phase is Phase.LOST

    # The frame that it was started on.

    def first_request(self, frame: Frame) -> SearchRequest | None:
        """Its answer is for `calibrate`."""
        return self._target.appearance.request(Search("verify", self.box, first_only=True), frame)

    def calibrate(self, frame: Frame, responses: Mapping[Expert, Response]) -> None:
        self._target.appearance.calibrate(self.box, responses, frame)

    # Every later frame.

    def predict(self, frame: Frame) -> None:
        if frame.interval > max(self._settings.coast_seconds, self._settings.gap_frames * self._interval):
            self._undergo(Event.MISSED)
        self._interval = frame.interval
        self._target.predict(frame)

    def request(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> SearchRequest | None:
        target = self._target
        self._pass_on_rejects(match, occupied)
        searches = target.findings.searches
        if not searches and (found := planning.stand_in(target, frame, occupied)):
            target.findings = Findings.of(found)
            return None
        if searches and searches[0].purpose == "correlate":
            if match:
                return None
            target.findings = Findings()  # It was refused, so the network looks after all.
        search = (
            planning.second_search(target, frame, match, occupied)
            if target.findings.searches
            else planning.first_search(target, frame, occupied)
        )
        if not search:
            return None
        target.findings.searches.append(search)
        return target.appearance.request(search, frame)

    def observe(self, frame: Frame, responses: Mapping[Expert, Response]) -> None:
        target = self._target
        search = target.findings.searches[-1]
        found = target.appearance.candidates(search, responses, frame)
        if search.purpose not in ("tile", "scan") and "rgb" not in target.appearance.cameras.left_out:
            found = [target.colours.judged(one, frame, is_sought=self.phase is not Phase.CONFIRMED) for one in found]
            if target.identity.may_be_back(found[0].score) and target.colours.resembles(found[0].box, frame):
                target.identity.cuts = 0
        target.findings.found[search] = found

    def claims(self) -> list[Claim]:
        claims = [claim for one in self._target.findings.candidates if (claim := gating.claim(self._target, one))]
        # A new track's low threshold must not win it an older track's object.
        yields = self._is_duplicate and self._target.identity.is_new
        return [one._replace(affinity=1) for one in claims] if yields else claims

    def conclude(self, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Result:
        target = self._target
        self._pass_on_rejects(match, occupied)
        if match and self.phase is Phase.CONFIRMED:
            match = self._reclaim(match, frame, occupied)
        if match and match.candidate.search.purpose == "guess":
            target.prediction.take_second_guess()
        self._undergo(self._weigh(match, frame) if match else self._miss(occupied))
        found = match.candidate if match else None
        if self.is_lost:
            self._lose(frame)
        elif found:
            following.follow(target, found, frame)
            learn(target, found, frame, occupied)
        else:
            following.coast(target, frame, occupied)
        if not found:
            target.distractors.follow(target.findings.candidates, frame)
        target.distractors.give_way(occupied)
        if self.phase is Phase.CONFIRMED:
            target.tentative = target.redetection = None
        self._economise(match, frame)
        shown = found or max(target.findings.without("scan"), key=lambda one: one.score, default=None)
        self._expert = shown.expert if shown else self._expert
        return report(target, shown, self._expert, frame, occupied)

    def wanted_templates(self) -> list[TemplateRequest]:
        return self._target.appearance.wanted_templates()

    def store_templates(self, templates: Sequence[Template]) -> None:
        self._target.appearance.store_templates(templates)

    # What a detector asks and says, once the frame has been concluded.

    def probe(self, box: Box, frame: Frame, support: float) -> tuple[SearchRequest | None, float]:
        """The search that tells whether a detection is the target, and the score that it needs with that support."""
        needed = self._target.identity.required_score(support, unbroken=False)
        return self._target.appearance.request(Search("verify", box), frame), needed

    def confirm_at(self, box: Box, frame: Frame) -> None:
        """The target is in `box`. The track moves there, and wants its recent templates updated."""
        target, motion = self._target, self._target.followed
        if motion.support(box) >= self._settings.off_course:
            motion.update(box)
            motion.centre = centre_point(box)
            if not target.appearance.view.roll:  # Otherwise the box only encloses the track's own.
                motion.w, motion.h = box[2:]
        else:
            motion, self.is_unbroken = motion.restarted_at(box), False
        target.phase, target.box = Phase.CONFIRMED, motion.box
        target.tentative = target.redetection = None
        target.unmatched_seconds, target.steering = 0.0, 0j
        target.identity.unseen_seconds, target.identity.cuts = 0.0, 0
        target.prediction.confirm(motion, frame, is_good=True)
        target.reckoning.restart(motion, frame)
        target.easy.update(None, frame)
        seen = Candidate(self.box, self._expert, dict.fromkeys(EXPERTS, 1.0), Search("follow", self.box, True))
        target.appearance.learn(seen, self.box, frame)

    # What a match or a miss means.

    def _undergo(self, event: Event) -> None:
        self._target.phase = TRANSITIONS.get((self.phase, event), self.phase)

    def _reclaim(self, match: Claim, frame: Frame, occupied: Sequence[Box]) -> Claim:
        """Go back to the target, if the match is something that crossed it."""
        target = self._target
        if not (real := gating.left_behind(target, match.candidate, frame, occupied)):
            return match
        real = replace(real, search=Search("follow", real.box, first_only=True))
        target.prediction.motion, target.findings = copy(target.reckoning.motion), Findings.of(real)
        target.correlation.let_go()
        target.distractors.give_way([real.box])
        target.colours.restart(real)
        return Claim(match.affinity, 1, real)

    def _weigh(self, match: Claim, frame: Frame) -> Event:
        settings, target, found = self._settings, self._target, match.candidate
        if self.phase is Phase.CONFIRMED and not gating.is_stranger(target, match):
            return Event.RECOGNISED
        if self.phase is Phase.COASTING and match.support >= settings.on_course:
            return Event.RECOGNISED
        tentative = target.tentative
        if not (tentative and tentative.continues_as(found)):
            self._start_tentative(match, frame)
            return Event.MATCHED
        tentative.weigh(found, target.identity.reacquisition_score, frame.interval)
        if tentative.is_rejected and target.identity.unseen_seconds > settings.coast_seconds:
            return Event.GAVE_UP
        return Event.RECOGNISED if tentative.is_confirmed and not target.colours.is_in_doubt else Event.MATCHED

    def _start_tentative(self, match: Claim, frame: Frame) -> None:
        target, found = self._target, match.candidate
        self.is_unbroken = False
        target.start_redetection(frame)
        target.colours.restart(found)
        target.tentative = Tentative(
            target.followed.restarted_at(found.box),
            found,
            self._settings,
            vouching=target.identity.vouching(match.support),
            remoteness=target.prediction.motion.remoteness(found.box),
            crowding=target.distractors.crowding,
        )

    def _miss(self, occupied: Sequence[Box]) -> Event:
        settings, target, rounding = self._settings, self._target, 1e-3
        is_occluded = not target.tentative and overlaps_any(self.box, occupied, settings.overlapping)
        patience = settings.occluded_seconds if is_occluded else settings.coast_seconds
        has_coasted = target.identity.unseen_seconds > patience + rounding
        has_vanished = target.unmatched_seconds > settings.tentative_miss_seconds + rounding
        return Event.GAVE_UP if has_coasted and has_vanished else Event.MISSED

    def _lose(self, frame: Frame) -> None:
        target = self._target
        redetection = target.start_redetection(frame)
        if target.tentative:
            redetection.reject(self.box)
        target.tentative, target.steering = None, 0j

    def _pass_on_rejects(self, match: Claim | None, occupied: Sequence[Box]) -> None:
        """Tell re-detection what its latest search found, unless that was matched."""
        findings, redetection = self._target.findings, self._target.redetection
        search = findings.searches[-1] if findings.searches else None
        is_matched = match and match.candidate.search is search
        if redetection and search in findings.found and search.purpose != "follow" and not is_matched:
            redetection.observe(findings.found[search], [*occupied, *filter(None, [search.masked])])

    def _economise(self, match: Claim | None, frame: Frame) -> None:
        """Decide how little of the network the next frame needs."""
        target = self._target
        if match and match.candidate.search.purpose == "correlate":
            target.easy.correlated += 1
            target.appearance.cameras.rest_all_but(match.candidate, frame)
            return
        confirmed = match if self.phase is Phase.CONFIRMED else None
        target.appearance.cameras.update(frame, confirmed.candidate if confirmed else None)
        is_settled = target.identity.is_settled and not target.colours.is_in_doubt
        target.easy.update(confirmed if is_settled else None, frame)
