"""How a track's box moves: to its match, or without one to where the target most likely is."""

from collections.abc import Sequence

from moetrack.runtime.geometry import box_at, centre_point, clip_box, nearest_inside, overlaps_any
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate, between
from moetrack.runtime.tracking.target_model import TargetModel


def follow(target: TargetModel, found: Candidate, frame: Frame) -> None:
    settings, followed, box = target.settings, target.followed, found.box
    target.unmatched_seconds, target.steering, target.first_only = 0.0, 0j, found.search.first_only
    if found.search.other_view:
        followed.w, followed.h = box[2:]
        target.appearance.view.switch()
    elif held := target.correlation.agreeing_with(box):
        # A model whose sizes are taken whole has better boxes than the filter, and needs no help with them.
        followed.w, followed.h = held.box[2:]
        box = between(box, held.box, held.trust * (1 - settings.size_rate))
    followed.update(box, target.easy.correlated + 1)
    target.box = clip_box(box_at(centre_point(box), followed.w, followed.h), frame.size, settings.min_side)
    followed.w, followed.h = target.box[2:]


def coast(target: TargetModel, frame: Frame, occupied: Sequence[Box]) -> None:
    settings, followed = target.settings, target.followed
    target.first_only = False
    if clear := target.correlation.clear:
        target.steering = centre_point(clear.box) - followed.centre
        return
    hints = [
        one
        for one in target.findings.candidates
        if one.score >= settings.hint_score and not overlaps_any(one.box, occupied, settings.overlapping)
    ]
    if hint := max(
        hints, key=lambda one: one.score * (settings.hint_support + followed.support(one.box)), default=None
    ):
        target.steering = centre_point(hint.box) - followed.centre
        target.box = box_at(nearest_inside(centre_point(hint.box), frame.size), *target.box[2:])
