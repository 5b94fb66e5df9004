"""Scenes built from cut-out objects: few stills give endless targets, look-alikes and occluders."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from moetrack.runtime.geometry import Window, box_about, centre_of
from moetrack.runtime.result import Box
from moetrack.training.data.cameras import recolouring
from moetrack.training.data.cutouts import Cutout, any_warmth
from moetrack.training.data.shadows import Sun
from moetrack.training.data.shots import Moment, Photograph, Pixels, Pose, Random, Shapes, Shot, SimulatedThermal

Backgrounds = Callable[[Random], Photograph]

FILMED_SHARE = 0.5
"""Of the targets, those that come from video, if there are enough."""
ENOUGH_FILMED = 200


class PastedScenes:
    """Each object is a list of its looks in order of time: one from a still, and several from a video."""

    def __init__(self, objects: list[list[Cutout]], backgrounds: Backgrounds, sunlit: float) -> None:
        self._objects, self._backgrounds, self._sunlit = objects, backgrounds, sunlit
        self._shapes = Shapes([looks[0].aspect for looks in objects])
        self._filmed = np.flatnonzero([len(looks) > 1 for looks in objects])

    def shoot(self, random: Random, moments: list[Moment], *, augmented: bool) -> list[Shot]:
        filmed = random.random() < FILMED_SHARE * min(len(self._filmed) / ENOUGH_FILMED, 1)
        number = int(random.choice(self._filmed if filmed else len(self._objects)))
        looks, warmth = self._objects[number], any_warmth(random)
        now = random.integers(len(looks))
        target = looks[now].warmed(warmth)
        # A fifth of the targets are squeezed upright, because people are what is tracked most.
        upright = target.aspect > 0.7 and random.random() < 0.2
        pose = Pose(random.normal(0, 0.25), random.uniform(0.5, 0.7) if upright else math.exp(random.normal(0, 0.12)))
        crowd = [
            self._companion(random, number, target) for _ in range(random.choice(5, p=[0.15, 0.3, 0.25, 0.2, 0.1]))
        ]
        ground = _Ground(random, self._backgrounds)
        # Coarse sensors and haze draw a distant object's colours towards its background's.
        opacity = min(random.uniform(0.65, 1.4), 1)
        restless = random.uniform(0.5, 1.5) / (1 if len(looks) == 1 else 2)  # real looks change by themselves
        sun = Sun(random) if self._sunlit and random.random() < self._sunlit else None

        shots = []
        for moment in moments:
            far = random.random() < 0.5 * moment.change**2
            canvas = (_Ground(random, self._backgrounds) if far else ground).view(random, moment)
            amount = restless * (0.3 + moment.change)
            then = min(max(round(now + random.uniform(-1, 1) * len(looks) * moment.change**1.5), 0), len(looks) - 1)
            look = target if then == now else looks[then].warmed(warmth)
            look = self._lookalike(random, number, warmth) if moment.lookalike else look
            look = look.mirrored() if random.random() < 0.25 * moment.change**2 else look
            look = look.bent(random, pose.varied(random, amount, moment.turn), amount)
            look = look.with_pixels(cv2.transform(look.pixels, recolouring(random, 0.25 * amount)))
            box = moment.framing.box(look.aspect)
            if sun:
                sun.shade(random, canvas, look, box, moment.change)
            for other in crowd if moment.change == 0 else crowd[: random.integers(2)]:
                _paste_near(random, canvas, other.bent(random, pose.varied(random, 1), 1), box, 0.7, 2.3, opacity)
            shots.append(Shot(canvas, look.paste(canvas, box, opacity)))
        return shots

    def occlude(self, random: Random, shot: Shot) -> None:
        """Cover a part of the target."""
        _paste_near(random, shot.pixels, self._any(random), shot.box, 0.45, 0.9, 1)

    def distract(self, random: Random, shot: Shot) -> None:
        """Put something beside the target, so that looking pasted is never what gives a target away."""
        _paste_near(random, shot.pixels, self._any(random), shot.box, 1.1, 2.3, 1)

    def _any(self, random: Random) -> Cutout:
        return self._look(random, int(random.integers(len(self._objects)))).warmed(any_warmth(random))

    def _look(self, random: Random, number: int) -> Cutout:
        looks = self._objects[number % len(self._objects)]
        return looks[random.integers(len(looks))]

    def _lookalike(self, random: Random, number: int, warmth: SimulatedThermal) -> Cutout:
        other = self._shapes.like(random, number)
        if other is None or random.random() < 0.2:
            look = self._look(random, number).warmed(any_warmth(random))
            return look.with_pixels(cv2.transform(look.pixels, recolouring(random, 2)))
        return self._look(random, other).warmed(warmth)

    def _companion(self, random: Random, number: int, target: Cutout) -> Cutout:
        kind = random.random()
        if kind < 0.3:  # the same shape in other colours
            return target.with_pixels(cv2.transform(target.pixels, recolouring(random, 1.5)))
        if kind < 0.5:
            other = self._lookalike(random, number, any_warmth(random))
        elif kind < 0.8:  # neighbouring files tend to show the same kind of thing
            neighbour = int(number + random.choice([-1, 1]) * random.integers(1, 8))
            other = self._look(random, neighbour).warmed(any_warmth(random))
        else:
            other = self._any(random)
        if random.random() < 0.5:  # another shape in the same colours
            shift = np.subtract(cv2.mean(target.pixels, target.opacity), cv2.mean(other.pixels, other.opacity))
            other = other.with_pixels(cv2.transform(other.pixels, np.column_stack([np.eye(4), shift])))
        return other


class _Ground:
    """A place in a background picture, from which the target has moved the further, the longer ago it was."""

    def __init__(self, random: Random, backgrounds: Backgrounds) -> None:
        self._photograph = backgrounds(random)
        self._size = np.array(self._photograph.visible.shape[1::-1])
        self._extent = self._size.min() * math.exp(random.uniform(math.log(0.04), math.log(0.22)))
        self._centre = random.uniform(0, 1, 2) * self._size
        low = random.uniform(0, 100)
        self._simulated = SimulatedThermal(random, low, low + random.uniform(30, 155))
        self._at_the_edge = random.random() < 0.15

    def view(self, random: Random, moment: Moment) -> Pixels:
        framing = moment.framing
        side = max(round(framing.size / framing.extent * self._extent), 2)
        offset = random.normal(0, 2 * moment.change, 2) - (framing.shift_x, framing.shift_y)
        corner = self._centre + offset * self._extent - side / 2
        outside = side / 3 if self._at_the_edge else 0
        left, top = np.clip(corner, -outside, self._size - 1 - side + outside)
        return self._photograph.crop(Window(round(left), round(top), side), framing.size, self._simulated)


def _paste_near(
    random: Random, canvas: Pixels, cutout: Cutout, box: Box, nearest: float, farthest: float, opacity: float
) -> None:
    direction, distance = random.uniform(0, math.tau), random.uniform(nearest, farthest)
    x, y = centre_of(box)
    extent, stretch = math.sqrt(box[2] * box[3]) * math.exp(random.normal(-0.08, 0.2)), math.sqrt(cutout.aspect)
    x, y = x + math.cos(direction) * distance * box[2], y + math.sin(direction) * distance * box[3]
    cutout.paste(canvas, box_about(x, y, extent * stretch, extent / stretch), opacity)
