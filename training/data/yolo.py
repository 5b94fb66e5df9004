"""YOLO's label files: on each line a class, then a box or a polygon in fractions of the picture."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from moetrack.evaluation.box_files import read_text
from moetrack.evaluation.measures import Floats
from moetrack.runtime.errors import InputError

OVERHANG = 0.5
"""How far labelling tools may let an object reach outside the picture. Pixels and percentages are beyond it."""


class Label(NamedTuple):
    box: Floats
    """Centre x, centre y, w, h."""
    polygon: Floats | None
    """[corners, 2]."""


def read_labels(path: Path) -> list[Label]:
    labels = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            labels += [_label(line)] if line.strip() else []
        except ValueError:
            raise InputError(
                f"{path}, line {number}: this is not a YOLO label; write a class, then a box's centre and size or a "
                "polygon's corners, in fractions of the picture and with spaces between"
            ) from None
    return labels


def _label(line: str) -> Label:
    numbers = np.array(line.split()[1:], float)
    if len(numbers) < 4 or not (np.abs(numbers - 0.5) <= 0.5 + OVERHANG).all():
        raise ValueError
    points = numbers[: len(numbers) // 2 * 2].reshape(-1, 2)  # A detector adds its confidence.
    if len(points) == 2:
        return Label(points.ravel(), None)
    low, high = points.min(axis=0), points.max(axis=0)
    return Label(np.concatenate([(low + high) / 2, high - low]), points)
