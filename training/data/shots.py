"""A shot is a scene as one crop shows it. Both cameras travel as one picture, so one warp serves both."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import Window, box_about, centre_of
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import Box, Modality

Random = np.random.Generator
Pixels = NDArray[Any]
"""uint8 [height, width, 4]: blue, green, red, thermal."""
THERMAL = 3

MARGIN = 1.4
"""A crop is cut this much larger before it is turned, so that its corners stay filled."""


@dataclass(frozen=True)
class Framing:
    """Where in a crop the target is to appear."""

    size: int
    extent: float
    """The square root of the target's area, in pixels of the crop."""
    shift_x: float = 0
    """Of the target from the crop's centre, in extents."""
    shift_y: float = 0

    def box(self, aspect: float) -> Box:
        centre_x, centre_y = (self.size / 2 + shift * self.extent for shift in (self.shift_x, self.shift_y))
        return box_about(centre_x, centre_y, self.extent * math.sqrt(aspect), self.extent / math.sqrt(aspect))


@dataclass(frozen=True)
class Shot:
    pixels: Pixels
    box: Box
    blind: Modality | None = None
    """A real camera that does not show the target."""

    def mirrored(self) -> "Shot":
        x, y, w, h = self.box
        return replace(self, pixels=cv2.flip(self.pixels, 1), box=(self.pixels.shape[1] - x - w, y, w, h))


@dataclass(frozen=True)
class Pose:
    angle: float = 0
    stretch: float = 1

    def varied(self, random: Random, amount: float, turn: float = 0) -> "Pose":
        return Pose(
            self.angle + random.normal(turn, 0.2 * amount), self.stretch * math.exp(random.normal(0, 0.1 * amount))
        )

    @property
    def matrix(self) -> NDArray[np.float64]:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos * self.stretch, -sin * self.stretch], [sin / self.stretch, cos / self.stretch]])


@dataclass(frozen=True)
class Moment:
    framing: Framing
    change: float
    """How different the target may look from its look in the search: 0 for the search itself, 1 for long ago."""
    turn: float = 0
    """Of the target, in radians, beyond what `change` brings."""
    mirrored: bool = False
    lookalike: bool = False
    """It shows something else of the target's kind, in the target's place."""


class Shapes:
    """Finds objects of a like shape, which are mostly of a like kind: people for a person, and cars for a car."""

    def __init__(self, aspects: Sequence[float]) -> None:
        self._by_aspect = np.argsort(aspects)
        self._ranks = np.argsort(self._by_aspect)

    def like(self, random: Random, number: int) -> int | None:
        """Another object's number, if there is another."""
        count, rank = len(self._ranks), self._ranks[number]
        reach = max(count // 20, 1)
        near = np.r_[max(rank - reach, 0) : rank, rank + 1 : min(rank + 1 + reach, count)]
        return int(self._by_aspect[random.choice(near)]) if near.size else None


class Scenes(Protocol):
    def shoot(self, random: Random, moments: list[Moment], *, augmented: bool) -> list[Shot]:
        """One target, chosen at random, at each of the moments."""


@dataclass(frozen=True)
class Photograph:
    visible: NDArray[Any]
    """8-bit, grey or B, G, R, as is the thermal picture."""
    thermal: NDArray[Any] | None
    blind: Modality | None = None

    def crop(self, window: Window, size: int, simulated: "SimulatedThermal") -> Pixels:
        red, green, blue = crop_levels(view_picture(self.visible, "rgb"), window, size)
        thermal = green if self.thermal is None else crop_levels(view_picture(self.thermal, "tir"), window, size)[1]
        pixels: Pixels = cv2.merge([blue, green, red, thermal])
        return simulated.added_to(pixels) if self.thermal is None else pixels

    def shoot(self, box: Box, pose: Pose, framing: Framing, simulated: "SimulatedThermal") -> Shot:
        matrix = pose.matrix
        # Objects are rounder than their boxes, so turn the ellipse inside the box and not its corners.
        w, h = np.hypot(matrix[:, 0] * box[2], matrix[:, 1] * box[3])
        wanted = framing.box(w / h)
        scale = framing.extent / math.sqrt(w * h)
        middle = centre_of(box) + np.linalg.solve(matrix * scale, framing.size / 2 - np.array(centre_of(wanted)))

        size = round(framing.size * MARGIN)
        side = max(round(size / scale), 2)
        window = Window(round(middle[0] - side / 2), round(middle[1] - side / 2), side)
        zoom = size / side
        linear = matrix * scale / zoom
        target = (np.array(centre_of(box)) - window[:2]) * zoom - 0.5
        warp = np.column_stack([linear, np.array(centre_of(wanted)) - 0.5 - linear @ target])
        pixels = self.crop(window, size, simulated)
        pixels = cv2.warpAffine(pixels, warp, (framing.size,) * 2, borderMode=cv2.BORDER_REFLECT)
        return Shot(pixels, wanted, self.blind)


class SimulatedThermal:
    """Stands in for a thermal camera where the data has none: grey, with tones unrelated to the visible ones."""

    def __init__(self, random: Random, low: float = 0, high: float = 255) -> None:
        self._mix = random.dirichlet(np.ones(3) / 2) @ np.eye(3, 4)
        spans = int(random.integers(1, 4))
        curve = np.interp(np.arange(256) * (spans / 255), np.arange(spans + 1), random.permutation(spans + 1) / spans)
        self._tones = (low + (high - low) * curve).astype(np.uint8)

    def added_to(self, pixels: Pixels) -> Pixels:
        pixels[..., THERMAL] = cv2.LUT(cv2.transform(pixels, self._mix[None]), self._tones)
        return pixels
