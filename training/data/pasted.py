"""Scenes built from cut-out objects: few stills give endless targets, look-alikes and occluders."""

import math

import cv2
import numpy as np

from moetrack.runtime.geometry import Window, box_about, centre_of
from moetrack.runtime.result import Box
from moetrack.training.data.cameras import recolouring
from moetrack.training.data.cutouts import Cutout
from moetrack.training.data.shadows import Sun
from moetrack.training.data.shots import Moment, Photograph, Pixels, Pose, Random, Shot, SimulatedThermal
from moetrack.training.data.still_scenes import any_still
from moetrack.training.data.stills import Still


class PastedScenes:
    def __init__(self, cutouts: list[Cutout], backgrounds: list[list[Still]], sunlit: float) -> None:
        self._cutouts, self._backgrounds, self._sunlit = cutouts, backgrounds, sunlit

    def shoot(self, random: Random, moments: list[Moment], *, augmented: bool) -> list[Shot]:
        number = int(random.integers(len(self._cutouts)))
        # A fifth of the targets are squeezed upright, because people are what is tracked most.
        upright = self._cutouts[number].aspect > 0.7 and random.random() < 0.2
        pose = Pose(random.normal(0, 0.25), random.uniform(0.5, 0.7) if upright else math.exp(random.normal(0, 0.12)))
        target = self._cutouts[number].warmed(random)
        crowd = [
            self._companion(random, number, target) for _ in range(random.choice(5, p=[0.15, 0.3, 0.25, 0.2, 0.1]))
        ]
        ground = _Ground(random, self._backgrounds)
        # Coarse sensors and haze draw a distant object's colours towards its background's.
        opacity = min(random.uniform(0.65, 1.4), 1)
        restless = random.uniform(0.5, 1.5)
        sun = Sun(random) if self._sunlit and random.random() < self._sunlit else None

        shots = []
        for moment in moments:
            far = random.random() < 0.5 * moment.change**2
            canvas = (_Ground(random, self._backgrounds) if far else ground).view(random, moment)
            amount = restless * (0.3 + moment.change)
            look = target.mirrored() if random.random() < 0.25 * moment.change**2 else target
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
        return self._cutouts[random.integers(len(self._cutouts))].warmed(random)

    def _companion(self, random: Random, number: int, target: Cutout) -> Cutout:
        kind = random.random()
        if kind < 0.3:  # the same shape in other colours
            return target.with_pixels(cv2.transform(target.pixels, recolouring(random, 1.5)))
        if kind < 0.7:  # neighbouring files tend to show the same kind of thing
            neighbour = int(number + random.choice([-1, 1]) * random.integers(1, 8))
            other = self._cutouts[neighbour % len(self._cutouts)].warmed(random)
        else:
            other = self._any(random)
        if random.random() < 0.5:  # another shape in the same colours
            shift = np.subtract(cv2.mean(target.pixels, target.opacity), cv2.mean(other.pixels, other.opacity))
            other = other.with_pixels(cv2.transform(other.pixels, np.column_stack([np.eye(4), shift])))
        return other


class _Ground:
    """A place in a background picture, from which the target has moved the further, the longer ago it was."""

    def __init__(self, random: Random, backgrounds: list[list[Still]]) -> None:
        self._photograph: Photograph = any_still(random, backgrounds).photograph()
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
