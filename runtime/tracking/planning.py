"""Where a track looks on a frame: once where it expects its target, and once more for whatever is in most doubt."""

from collections.abc import Sequence

from moetrack.runtime.geometry import iou
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.gating import is_stranger
from moetrack.runtime.tracking.masking import neighbour_mask
from moetrack.runtime.tracking.states import Phase
from moetrack.runtime.tracking.target_model import TargetModel


def stand_in(target: TargetModel, frame: Frame, occupied: Sequence[Box]) -> Candidate | None:
    """The correlation filter's find, if it makes a search needless."""
    is_clear = target.phase is Phase.CONFIRMED and not neighbour_mask(target.box, occupied, target.settings)
    return target.easy.stand_in(target.correlation.held, frame) if is_clear else None


def first_search(target: TargetModel, frame: Frame, occupied: Sequence[Box]) -> Search:
    if target.phase is Phase.LOST and frame.pictures:  # An outage must not use up the nearest tiles.
        return _redetect(target)
    masked = neighbour_mask(target.box, occupied, target.settings)
    if target.phase is not Phase.CONFIRMED:
        return Search("follow", target.box, target.first_only, masked)
    narrow = target.easy.may_narrow(target.prediction.motion.spread)
    return Search("follow", target.box, target.appearance.templates.is_check_due, masked, may_rest=True, narrow=narrow)


def second_search(target: TargetModel, frame: Frame, match: Claim | None, occupied: Sequence[Box]) -> Search | None:
    settings, first, found = target.settings, target.findings.searches[0], match.candidate if match else None
    is_good = found and found.score >= settings.high_score
    if not match and first.purpose != "tile" and (taken := _taken(target, first, occupied)):
        return first._replace(masked=taken, may_rest=False, narrow=False)
    if target.phase is Phase.LOST:
        return None if match or not frame.pictures else _redetect(target)
    if (guess := target.prediction.second_guess) and not target.tentative and not is_good:
        return Search("guess", guess.box)
    on_course = found if match and match.support >= settings.on_course else None
    if not target.appearance.cameras.is_enough(on_course) or (first.narrow and not is_good):
        return Search("follow", target.box)
    if not match:
        return Search("follow", target.box, not first.first_only) if settings.has_recent_template else None
    return _past(target, match, frame)


def _past(target: TargetModel, match: Claim, frame: Frame) -> Search | None:
    """A search for what the match may hide, or for a better view of it."""
    settings, first, found = target.settings, target.findings.searches[0], match.candidate
    if target.tentative:
        return _redetect(target)._replace(masked=found.box)
    if is_stranger(target, match):
        return Search("follow", target.prediction.motion.box, target.first_only, masked=found.box)
    is_confirmed = target.phase is Phase.CONFIRMED
    if is_confirmed and (search := target.reckoning.search(found.box, frame)):
        return search
    if found.mismatch > settings.colour_tolerance:
        return Search("follow", target.box, not target.colours.was_clean, masked=found.box)
    if first.first_only and target.appearance.view.is_in_doubt:
        return first._replace(other_view=True)
    return target.distractors.scan(found.box, frame) if is_confirmed else None


def _taken(target: TargetModel, search: Search, occupied: Sequence[Box]) -> Box | None:
    """A distractor or the match of another track, if that is what the search found best."""
    for best in target.findings.found.get(search, ())[:1]:
        if best.score >= target.settings.low_score and target.distractors.holds(best.box):
            return best.box
        if taken := next((box for box in occupied if iou(box, best.box) > target.settings.same_object), None):
            target.distractors.note(best.score)
            return taken
    return None


def _redetect(target: TargetModel) -> Search:
    assert target.redetection
    return target.redetection.next_search(target.prediction.motion.spread)
