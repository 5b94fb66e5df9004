"""What to paint out of a search, so that the network does not take a target and its neighbour for one object."""

from collections.abc import Sequence

from moetrack.runtime.geometry import centre_point, iou, size_of
from moetrack.runtime.result import Box
from moetrack.runtime.tracking.settings import Settings


def neighbour_mask(box: Box, others: Sequence[Box], settings: Settings) -> Box | None:
    """The largest rectangle of the nearest other target that lies outside `box`, if one is near."""
    centre, reach = centre_point(box), settings.mask_reach / 2

    def is_near(other: Box) -> bool:
        away = centre_point(other) - centre
        return abs(away.real) < reach * (box[2] + other[2]) and abs(away.imag) < reach * (box[3] + other[3])

    near = [other for other in others if is_near(other) and iou(box, other) < settings.same_object]
    nearest = _nearest(box, near)
    return nearest and _part_outside(nearest, box)


def nearest_within(box: Box, others: Sequence[Box], sizes: float) -> list[Box]:
    """The nearest of `others`, if its centre is within so many of the box's sizes."""
    nearest = _nearest(box, others)
    return [nearest] if nearest and abs(centre_point(nearest) - centre_point(box)) < sizes * size_of(box) else []


def _nearest(box: Box, others: Sequence[Box]) -> Box | None:
    centre = centre_point(box)
    return min(others, key=lambda other: abs(centre_point(other) - centre), default=None)


def _part_outside(other: Box, box: Box) -> Box | None:
    (x, y, w, h), (left, top, width, height) = box, other
    after, below = max(left, x + w), max(top, y + h)
    parts = [
        (left, top, min(width, x - left), height),
        (after, top, left + width - after, height),
        (left, top, width, min(height, y - top)),
        (left, below, width, top + height - below),
    ]
    largest = max(parts, key=lambda part: part[2] * part[3])
    return largest if min(largest[2:]) > 1 else None
