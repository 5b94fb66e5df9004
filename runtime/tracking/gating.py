"""Which candidates a track would take for its target."""

from collections.abc import Sequence

from moetrack.runtime.geometry import overlaps_any
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.states import Phase
from moetrack.runtime.tracking.target_model import TargetModel


def claim(target: TargetModel, candidate: Candidate) -> Claim | None:
    settings, tentative, motion = target.settings, target.tentative, target.prediction.motion
    if candidate.score < settings.low_score:
        return None
    guess = target.prediction.second_guess if candidate.search.purpose == "guess" else None
    support = (guess or motion).support(candidate.box)
    if not tentative and target.correlation.agreeing_with(candidate.box):
        support = max(support, settings.on_course)
    has_just_gone = target.phase is Phase.COASTING and motion.spread < settings.home_spread
    if has_just_gone and support < settings.off_course:  # It cannot have come so far so soon.
        return None
    if support < settings.on_course and target.distractors.holds(candidate.box, against=support):
        return None
    score = candidate.score - (target.appearance.view.margin if candidate.search.other_view else 0)
    needed = target.identity.required_score(support, unbroken=target.phase is Phase.CONFIRMED)
    affinity = 1 + score - needed
    if tentative and tentative.continues_as(candidate):
        needed = settings.middle_score
    elif tentative:  # A rival that passes takes over.
        penalty = candidate.penalty * (1 - target.identity.vouching(support))
        needed = max(needed, tentative.rival_score(motion.remoteness(candidate.box)) + penalty)
        affinity += 1
    return Claim(affinity, support, candidate) if score >= needed else None


def is_stranger(target: TargetModel, match: Claim) -> bool:
    """Among look-alikes, what turns up out of the target's reach is more often one of them."""
    return match.support < target.settings.off_course and target.distractors.is_crowded


def left_behind(target: TargetModel, match: Candidate, frame: Frame, occupied: Sequence[Box]) -> Candidate | None:
    """The real target, if it has kept its course and the track has gone off with something else."""
    settings, course = target.settings, target.reckoning
    for search, (other, *_) in target.findings.found.items():
        is_rival = search.masked and other.score >= settings.middle_score and course.leads_to(other.box)
        if not is_rival or overlaps_any(other.box, [match.box, *occupied], settings.overlapping):
            continue
        lead = other.score - target.identity.checked_score
        is_better = (
            lead > 0 and lead + target.colours.preference(other.box, match.box, frame) > settings.reclaiming_lead
        )
        if is_better and course.motion.closeness(other.box) > course.motion.closeness(match.box):
            return other
    return None
