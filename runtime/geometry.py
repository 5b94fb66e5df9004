"""Boxes, the windows cropped around them, and the way back from a window to the picture."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box

Size = tuple[int, int]
"""Width and height."""
Point = tuple[float, float]


class Window(NamedTuple):
    """A square of the picture, which may reach outside it."""

    left: int
    top: int
    side: int


class Peak(NamedTuple):
    """An expert's answer. The box is in fractions of the search window."""

    confidence: float
    centre_x: float
    centre_y: float
    width: float
    height: float


def named_size(size: Size) -> str:
    return f"{size[0]}x{size[1]}"


def centre_of(box: Box) -> Point:
    x, y, w, h = box
    return x + w / 2, y + h / 2


def box_about(centre_x: float, centre_y: float, w: float, h: float) -> Box:
    return centre_x - w / 2, centre_y - h / 2, w, h


def centre_point(box: Box) -> complex:
    """As x + iy, for arithmetic."""
    x, y, w, h = box
    return complex(x + w / 2, y + h / 2)


def box_at(centre: complex, w: float, h: float) -> Box:
    return box_about(centre.real, centre.imag, w, h)


def size_of(box: Box) -> float:
    return math.sqrt(box[2] * box[3])


def nearest_inside(point: complex, size: Size) -> complex:
    return complex(min(max(point.real, 0), size[0]), min(max(point.imag, 0), size[1]))


def touches_edge(box: Box, size: Size) -> bool:
    x, y, w, h = box
    return min(x, y, size[0] - x - w, size[1] - y - h) < 1


def overlaps_any(box: Box, others: Iterable[Box], least_iou: float) -> bool:
    return any(iou(box, other) > least_iou for other in others)


def iou(box: Box, other: Box) -> float:
    (x, y, w, h), (other_x, other_y, other_w, other_h) = box, other
    across = min(x + w, other_x + other_w) - max(x, other_x)
    if across <= 0 or (down := min(y + h, other_y + other_h) - max(y, other_y)) <= 0:
        return 0.0
    return across * down / (w * h + other_w * other_h - across * down)


def window_around(box: Box, factor: float) -> Window:
    side = math.ceil(factor * math.sqrt(box[2] * box[3]))
    centre_x, centre_y = centre_of(box)
    return Window(round(centre_x - side / 2), round(centre_y - side / 2), side)


def box_in_crop(box: Box, window: Window, size: int) -> Box:
    """`box` in pixels of the `size` px crop of `window`."""
    x, y, w, h = box
    zoom = size / window.side
    return (x - window.left) * zoom, (y - window.top) * zoom, w * zoom, h * zoom


def box_of_peak(peak: Peak, centre: Point, side: int) -> Box:
    """The peak's box in the picture, for a search window of `side` px about `centre`."""
    centre_x, centre_y = centre[0] + (peak.centre_x - 0.5) * side, centre[1] + (peak.centre_y - 0.5) * side
    return box_about(centre_x, centre_y, peak.width * side, peak.height * side)


def clip_box(box: Box, size: Size, floor: float) -> Box:
    """The part of `box` inside the picture, at least `floor` px each way."""

    def clip(start: float, length: float, limit: int) -> tuple[float, float]:
        least = min(floor, limit)
        near, far = min(max(start, 0.0), limit - least), min(max(start + length, least), limit)
        return near, max(far - near, least)

    (x, w), (y, h) = clip(box[0], box[2], size[0]), clip(box[1], box[3], size[1])
    return x, y, w, h


def angles_to(box: Box, size: Size, field_of_view: float) -> tuple[float, float]:
    """The pan to the right, and then the tilt upward, that would centre `box`. All in degrees, for a pinhole camera."""
    (x, y), (width, height) = centre_of(box), size
    right, up, ahead = x - width / 2, height / 2 - y, width / 2 / math.tan(math.radians(field_of_view / 2))
    return math.degrees(math.atan2(right, ahead)), math.degrees(math.atan2(up, math.hypot(right, ahead)))


def checked_box(box: Iterable[float], size: Size) -> Box:
    """A user's box as four floats. It may reach past the picture's edges."""
    try:
        x, y, w, h = (float(value) for value in (() if isinstance(box, str) else box))
    except (TypeError, ValueError):
        raise InputError(
            f"the box {' '.join(repr(box).split())[:60]} is not four numbers; give x, y, w, h in pixels"
        ) from None
    named, (width, height) = f"the box {x:g},{y:g},{w:g},{h:g}", size
    if not all(math.isfinite(value) for value in (x, y, w, h)):
        raise InputError(f"{named} is not finite; give x, y, w, h in pixels")
    if w < 1 or h < 1:
        raise InputError(f"{named} is empty; give x, y, w, h in pixels, with w and h of at least 1")
    if x >= width or y >= height or x + w <= 0 or y + h <= 0:
        raise InputError(f"{named} lies outside the {named_size(size)} picture; give x, y, w, h in its pixels")
    if w > 2 * width or h > 2 * height:
        raise InputError(
            f"{named} is over twice the size of the {named_size(size)} picture; give it in that one's pixels"
        )
    return x, y, w, h


def checked_point(point: Iterable[float], size: Size) -> Point:
    try:
        x, y = (float(value) for value in (() if isinstance(point, str) else point))
    except (TypeError, ValueError):
        raise InputError("the point is not two numbers; give x, y in pixels") from None
    if not (0 <= x <= size[0] and 0 <= y <= size[1]):
        raise InputError(f"the point {x:g},{y:g} lies outside the {named_size(size)} picture; give x, y in its pixels")
    return x, y


def enclosing(box: Box, matrix: Sequence[Sequence[float]]) -> Box:
    """The upright box around that one, once a 2x3 affine map has moved it."""
    (xx, xy, right), (yx, yy, down) = matrix
    x, y = centre_of(box)
    w, h = abs(xx) * box[2] + abs(xy) * box[3], abs(yx) * box[2] + abs(yy) * box[3]
    return xx * x + xy * y + right - w / 2, yx * x + yy * y + down - h / 2, w, h
