"""YOLO's label files: on each line a class, then a box or a polygon in fractions of the picture."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from moetrack.evaluation.measures import Floats
from moetrack.runtime.errors import InputError
from moetrack.runtime.text import read_text

OVERHANG = 0.5
"""How far labelling tools may let an object reach outside the picture. Pixels and percentages are beyond it."""
_TRACKED_OVERHANG = 0.05
"""How far a tracker's smoothing may push a box outside the picture."""


class Label(NamedTuple):
    box: Floats
    """Centre x, centre y, w, h."""
    polygon: Floats | None
    """[corners, 2]."""


def read_labels(path: Path) -> list[Label]:
    labels, doubtful = [], []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            labels += [_label(line)] if line.strip() else []
        except ValueError:
            raise InputError(
                f"{path}, line {number}: this is not a YOLO label; write a class, then a box's centre and size or a "
                "polygon's corners, in fractions of the picture and with spaces between"
            ) from None
        doubtful += [number] if _could_be_tracked(line) else []
    polygons = sum(label.polygon is not None for label in labels)
    if doubtful and len(doubtful) == polygons and path.parent.name != "polygons":  # Among polygons it is a triangle.
        raise InputError(
            f"{path}, line {doubtful[0]}: this could be a triangle, or a box with a confidence and a track id; "
            "delete the id, or write the triangle's last number as 1.0"
        )
    return labels


def _could_be_tracked(line: str) -> bool:
    """Ultralytics' tracker adds a confidence and an id to a box. Ids start at 1, and the rest are beyond OVERHANG."""
    words = line.split()
    if words[6:] != ["1"]:
        return False
    centre, size = np.array(words[1:5], float).reshape(2, 2)
    return bool((size > 0).all() and (np.abs(centre - 0.5) + size / 2 <= 0.5 + _TRACKED_OVERHANG).all())


def _label(line: str) -> Label:
    numbers = np.array(line.split()[1:], float)
    if len(numbers) < 4 or not (np.abs(numbers - 0.5) <= 0.5 + OVERHANG).all():
        raise ValueError
    points = numbers[: len(numbers) // 2 * 2].reshape(-1, 2)  # A detector adds its confidence.
    if len(points) == 2:
        return Label(points.ravel(), None)
    low, high = points.min(axis=0), points.max(axis=0)
    return Label(np.concatenate([(low + high) / 2, high - low]), points)
