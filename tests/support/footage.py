"""Generated footage whose true boxes are known, and a stand-in for SAM that knows its objects by their brightness."""

from contextlib import nullcontext
from functools import cache

import cv2
import numpy as np

from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.labelling import run
from moetrack.training.labelling.labeller import Labeller
from moetrack.training.labelling.teacher import Masks, Teacher
from support.videos import write_video

WIDTH, HEIGHT, FRAMES = 240, 160, 14
LOGO = (200, 12, 24, 16)


def true_box(index, row=0):
    return 30 + 6 * index, 50 + 60 * row + index // 2, 21, 31


@cache
def ground(seed):
    random = np.random.default_rng(seed)
    layers = [cv2.resize(random.uniform(0, 75, (side, 3 * side, 3)), (3 * WIDTH, HEIGHT)) for side in (3, 30)]
    return sum(layers).astype(np.uint8)


def frames(seed=0, count=FRAMES, rows=(0,), pan=2):
    """A bright ellipse in each row crosses dim ground, which itself slides under a bright logo."""
    pictures = []
    for index in range(count):
        picture = ground(seed)[:, pan * index : pan * index + WIDTH].copy()
        cv2.rectangle(picture, LOGO, (255, 255, 255), -1)
        for x, y, w, h in (true_box(index, row) for row in rows):
            cv2.ellipse(picture, (x + w // 2, y + h // 2), (w // 2, h // 2), 0, 0, 360, (255, 255, 255), -1)
        pictures.append(picture)
    return pictures


def write_clip(path, pictures, fps=10):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, pictures, fps=fps, crf="8", preset="ultrafast")


class BrightSam:
    """Outlines the bright region nearest to the prompt, or to where it last was in the crop."""

    size, scene_size = 96, 128

    def at_points(self, scene, points):
        inside = np.array([_bright_region(scene, point) for point in points])
        return Masks(
            inside, np.array([mask[int(y), int(x)] for mask, (x, y) in zip(inside, points, strict=True)], float)
        )

    def start(self, crops, corners):
        return self.step(crops, _Places((corners[:, :2] + corners[:, 2:]) / 2))

    def step(self, crops, memory):
        inside = np.array([_bright_region(crop, place) for crop, place in zip(crops, memory, strict=True)])
        places = _Places(np.argwhere(mask).mean(0)[::-1] if mask.any() else (0, 0) for mask in inside)
        return Masks(inside, np.ones(len(inside))), places


class _Places(list):
    def of_rows(self, rows):
        return _Places(self[row] for row in rows)


def _bright_region(crop, place):
    count, labels, _, centres = cv2.connectedComponentsWithStats((crop.min(0) > 200).astype(np.uint8))
    return labels == (1 + np.linalg.norm(centres[1:] - place, axis=1).argmin() if count > 1 else -1)


class StandInModels(run.Models):
    def labeller(self, targets):
        return nullcontext(Labeller(Teacher(BrightSam()), None, targets))


def label(footage, out, teacher="stand-in", thermal=None, advance=lambda: None, **options):
    models = StandInModels(teacher, has_student=False)
    return run.label(
        footage, out, models, thermal or ThermalCamera(), lambda *_: nullcontext(advance), targets=3, **options
    )
