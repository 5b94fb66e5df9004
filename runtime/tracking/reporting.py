"""What a track tells its user: the box, and any reason for not calling it `tracking`."""

from collections.abc import Sequence

from moetrack.runtime.geometry import overlaps_any
from moetrack.runtime.result import Box, Expert, Reason, Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.states import Phase
from moetrack.runtime.tracking.target_model import TargetModel


def report(
    target: TargetModel, shown: Candidate | None, expert: Expert, frame: Frame, occupied: Sequence[Box]
) -> Result:
    """`shown` is the match, or else the best that was seen."""
    reason, velocity = _doubt(target, shown, frame, occupied), target.followed.velocity
    is_lost = target.phase is Phase.LOST
    return Result(
        box=None if is_lost else target.appearance.view.upright(target.box),
        confidence=shown.score if shown else 0.0,
        expert=expert,
        scores=shown.scores if shown else {},
        state="lost" if is_lost else "coasting" if reason else "tracking",
        reason=reason,
        velocity=None if is_lost else (velocity.real, velocity.imag),
        cameras=dict(target.appearance.cameras.left_out),
    )


def _doubt(target: TargetModel, shown: Candidate | None, frame: Frame, occupied: Sequence[Box]) -> Reason | None:
    if not shown:
        return "no picture"
    if target.appearance.cameras.is_stalled(frame, shown):
        return "frozen picture"
    is_credible = target.tentative and target.tentative.is_credible and not target.unmatched_seconds
    if target.phase is Phase.CONFIRMED or is_credible:
        if target.colours.is_in_doubt:
            return "unconfirmed"
        return None if shown.score >= target.settings.high_score else "low confidence"
    if target.phase is Phase.TENTATIVE:
        return "unconfirmed"
    if target.identity.cuts:
        return "scene cut"
    return "occluded" if overlaps_any(target.box, occupied, target.settings.overlapping) else "not seen"
