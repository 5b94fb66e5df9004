"""Scenes from one still, seen from slightly different poses. The surroundings and the look-alikes are real."""

import math

import numpy as np

from moetrack.runtime.geometry import box_about
from moetrack.runtime.result import Box
from moetrack.training.data.shots import Moment, Photograph, Pose, Random, Shot, SimulatedThermal
from moetrack.training.data.stills import Still


def any_still(random: Random, collections: list[list[Still]]) -> Still:
    """Collections count equally, because the small ones are the aerial and the thermal ones."""
    collection = collections[random.integers(len(collections))]
    return collection[random.integers(len(collection))]


class StillScenes:
    def __init__(self, collections: list[list[Still]], object_share: float = 0.85) -> None:
        """Beyond `object_share`, and in a still without boxes, the target is some busy region."""
        self._collections, self._object_share = collections, object_share

    def shoot(self, random: Random, moments: list[Moment], *, augmented: bool) -> list[Shot]:
        still = any_still(random, self._collections)
        photograph, boxes = still.photograph(), still.boxes()
        is_object = boxes and random.random() < self._object_share
        box = boxes[random.integers(len(boxes))] if is_object else _detail(random, photograph)
        pose, simulated = Pose().varied(random, 1), SimulatedThermal(random)
        shots = []
        for moment in moments:
            shown = _another(random, photograph, boxes, box) if moment.lookalike else box
            turned = pose.varied(random, moment.change, moment.turn)
            shots.append(photograph.shoot(shown, turned, moment.framing, simulated))
        return shots


def _another(random: Random, photograph: Photograph, boxes: list[Box], box: Box) -> Box:
    """Of a few other objects in the picture, the nearest in size and shape."""
    others = [other for other in boxes if other != box] or [_detail(random, photograph)]
    few: list[Box] = [others[index] for index in random.integers(len(others), size=4)]
    return min(few, key=lambda other: abs(math.log(other[2] / box[2])) + abs(math.log(other[3] / box[3])))


def _detail(random: Random, photograph: Photograph) -> Box:
    """The busiest of a few random regions: users also track a face, a door or a patch of ground."""
    height, width = photograph.visible.shape[:2]

    def region() -> Box:
        extent, stretch = min(height, width) * random.uniform(0.06, 0.2), math.exp(random.normal(0, 0.25))
        x, y = random.uniform(0.2, 0.8, 2) * (width, height)
        return box_about(x, y, extent * stretch, extent / stretch)

    def contrast(box: Box) -> float:
        x, y, w, h = (max(round(value), 1) for value in box)
        return float(np.std(photograph.visible[y : y + h : 3, x : x + w : 3]))

    return max((region() for _ in range(5)), key=contrast)
