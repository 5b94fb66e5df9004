"""Searches spliced from two shots, in which the surroundings say one thing and the object another.

Without them a network finds the target by what lies around it, and stays confident when only that is left.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from moetrack.runtime.geometry import box_about, centre_of
from moetrack.runtime.result import Box
from moetrack.training.data.faults import cover
from moetrack.training.data.shots import Framing, Moment, Pixels, Random, Scenes, Shot

COARSE = 32
"""The side, in pixels, at which a target is painted out."""
GREY = (104, 116, 124, 115)


def confusing_search(random: Random, scenes: Scenes, moments: list[Moment], shots: list[Shot]) -> Shot:
    """One that still holds the target."""
    first, search, framing, kind = shots[0], shots[-1], moments[-1].framing, random.random()
    if kind < 0.2:
        return transplanted(search, scenes.shoot(random, moments[-1:], augmented=True)[0])
    if kind < 0.45 and math.hypot(framing.shift_x, framing.shift_y) < 0.5:
        # A twin, as the target looked at first. Only the recent template and the position tell them apart.
        return accompanied(random, search, first.mirrored() if random.random() < 0.5 else first)
    if kind < 0.75:
        return accompanied(random, search, scenes.shoot(random, moments[:1], augmented=True)[0])
    return search


def deserted(random: Random, scenes: Scenes, moments: list[Moment], shots: list[Shot]) -> list[Shot]:
    """Templates, and a search that shows their surroundings without their target."""
    *templates, search = shots
    kind = random.random()
    if kind < 0.08:
        return [*templates, blanked(search)]
    if kind < 0.45:
        return [*templates, painted_out(random, search)]
    if kind < 0.7:
        return [*templates, replaced(search, scenes.shoot(random, moments[:1], augmented=True)[0])]
    return scenes.shoot(random, [*moments[:-1], looking_away(random, moments[-1])], augmented=True)


def beside(random: Random, search: Moment, nearest: float, farthest: float) -> Moment:
    """A look-alike's moment, at a distance in target extents from where the target is in `search`."""
    direction, distance, framing = random.uniform(0, math.tau), random.uniform(nearest, farthest), search.framing
    extent = framing.extent * math.exp(random.normal(0, 0.1))
    shift_x, shift_y = (
        framing.shift_x + distance * math.cos(direction),
        framing.shift_y + distance * math.sin(direction),
    )
    return Moment(Framing(framing.size, extent, shift_x, shift_y), 0, lookalike=True)


def together(random: Random, shot: Shot, other: Shot) -> Shot:
    """Both searches' objects, where they are. Either gives the surroundings, so that a seam gives neither away."""
    pixels = other.pixels if random.random() < 0.35 else cover(shot.pixels, other.pixels, other.box, 1, 1)
    return replace(shot, pixels=cover(pixels, shot.pixels, shot.box, 1, 1))


def beside_a_blot(random: Random, shots: list[Shot], neighbour: Moment) -> list[Shot]:
    """Something else has been painted out, so that a blot does not mean that the target has gone."""
    *templates, search = shots
    other = replace(search, box=neighbour.framing.box(search.box[2] / search.box[3]))
    blotted = blanked(other) if random.random() < 0.35 else painted_out(random, other)
    return [*templates, replace(search, pixels=cover(blotted.pixels, search.pixels, search.box, 1, 1))]


def left_behind(random: Random, shot: Shot, other: Shot) -> Shot:
    """The target has gone, and the other search's object stays."""
    return replace(shot, pixels=cover(painted_out(random, shot).pixels, other.pixels, other.box, 1.1, 1))


def painted_out(random: Random, shot: Shot) -> Shot:
    """The target has faded into the colours around it."""
    reach, size = random.uniform(1.1, 1.6), shot.pixels.shape[0]
    x, y, w, h = (value * COARSE / size for value in shot.box)
    known = np.ones((COARSE, COARSE, 4), np.float32)
    left, top, w, h = box_about(x + w / 2, y + h / 2, reach * w, reach * h)
    known[max(round(top), 0) : max(math.ceil(top + h), 0), max(round(left), 0) : max(math.ceil(left + w), 0)] = 1e-6
    small = cv2.resize(shot.pixels, (COARSE, COARSE), interpolation=cv2.INTER_AREA) * known
    spread = min(w, h) * random.uniform(0.15, 0.4) + 0.3
    fill = cv2.divide(cv2.GaussianBlur(small, (0, 0), spread), cv2.GaussianBlur(known, (0, 0), spread), dtype=cv2.CV_8U)
    return replace(shot, pixels=cover(shot.pixels, cv2.resize(fill, (size, size)), shot.box, reach, 1))


def blanked(shot: Shot) -> Shot:
    """The box is filled with grey, as the tracker fills it to look for distractors."""
    x, y, w, h = (round(value) for value in shot.box)
    return replace(shot, pixels=cv2.rectangle(shot.pixels.copy(), (x, y, w, h), GREY, cv2.FILLED))


def replaced(shot: Shot, other: Shot) -> Shot:
    """Another shot's object stands where the target was."""
    pixels, _ = _moved(other, shot, centre_of(shot.box))
    return replace(shot, pixels=cover(shot.pixels, pixels, shot.box, 1.1, 1))


def transplanted(shot: Shot, other: Shot) -> Shot:
    """The target stands in another search's surroundings."""
    return replace(shot, pixels=cover(other.pixels, shot.pixels, shot.box, 1.1, 1))


def accompanied(random: Random, shot: Shot, other: Shot) -> Shot:
    """Another shot's object stands beside the target, or partly behind it."""
    direction, distance = random.uniform(0, math.tau), random.uniform(0.9, 2)
    (x, y), (w, h) = centre_of(shot.box), shot.box[2:]
    pixels, box = _moved(other, shot, (x + math.cos(direction) * distance * w, y + math.sin(direction) * distance * h))
    return replace(shot, pixels=cover(cover(shot.pixels, pixels, box, 0.9, 1), shot.pixels, shot.box, 0.9, 1))


def looking_away(random: Random, moment: Moment) -> Moment:
    """A search that just misses the target, as most of those for a lost one do."""
    framing = moment.framing
    beyond = framing.size / 2 / framing.extent + 0.9
    shift_x, shift_y = random.permutation([beyond * random.choice([-1, 1]), random.uniform(-beyond, beyond)])
    return replace(moment, framing=replace(framing, shift_x=shift_x, shift_y=shift_y))


def _moved(other: Shot, shot: Shot, centre: tuple[float, float]) -> tuple[Pixels, Box]:
    """`other`, in the frame of `shot`, with its object at `centre` and as large as the target."""
    scale = math.sqrt(math.prod(shot.box[2:]) / math.prod(other.box[2:]))
    warp = np.column_stack([scale * np.eye(2), np.subtract(centre, np.multiply(scale, centre_of(other.box)))])
    pixels = cv2.warpAffine(other.pixels, warp, shot.pixels.shape[:2], borderMode=cv2.BORDER_REFLECT)
    return pixels, box_about(*centre, scale * other.box[2], scale * other.box[3])
