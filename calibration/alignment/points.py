"""The alignment that a file of matched points gives."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from moetrack.calibration.alignment.fit import Fit, Unsure
from moetrack.calibration.alignment.views import Matrix, mapped, shared_area, zoom_of
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Size, named_size
from moetrack.runtime.text import read_text

COLUMNS = ("rgb_x", "rgb_y", "tir_x", "tir_y")
LEAST_POINTS = 4
"""Three always fit, so they cannot show a slip."""
MOST_MISFIT = 0.01
"""As a share of the shared view's diagonal."""
MOST_LEVERAGE = 4
"""How many times a point's error may grow towards the shared view's corners."""

_COMMENT = re.compile(r"\s*#(?![A-Z])")  # not a spreadsheet's #REF! or #N/A
_THOUSANDS = re.compile(r"(?<![^\s;\"])[1-9]\d?\.\d{3}(?![\d.])")

Matches = Mapping[int, list[float]]
"""The `COLUMNS` of each line, by its number."""


def align_points(path: Path, rgb_size: Size, tir_size: Size) -> Fit:
    points = read_points(path)
    for number, row in points.items():
        if not all(0 <= value <= limit for value, limit in zip(row, (*rgb_size, *tir_size), strict=True)):
            raise InputError(
                f"{path}, line {number}: a point is outside the {named_size(rgb_size)} visible or the "
                f"{named_size(tir_size)} thermal picture; write {','.join(COLUMNS)} in their pixels"
            )
    if len(points) < LEAST_POINTS:
        raise Unsure(f"{path} holds {len(points)} points; give at least {LEAST_POINTS}, one on each line")

    rows = np.array([*points.values()])
    visible, thermal = rows[:, :2], rows[:, 2:]
    solver = np.linalg.pinv(np.insert(visible, 2, 1, axis=1))
    matrix: Matrix = np.vstack([(solver @ thermal).T, (0, 0, 1)])
    huddled = Unsure(f"the points in {path} lie close together or near one line; add some towards the corners")
    if min(np.linalg.eigvalsh(np.cov(half.T))[0] for half in (visible, thermal)) < 1:
        raise huddled
    low, high = shared_area(matrix, rgb_size, tir_size)
    corners = np.array([(x, y, 1) for x in (low[0], high[0]) for y in (low[1], high[1])])

    misfits = np.linalg.norm(mapped(matrix, visible) - thermal, axis=1) / zoom_of(matrix)
    if misfits.max() > MOST_MISFIT * math.dist(low, high):
        raise Unsure(
            f"the points in {path} disagree: line {[*points][misfits.argmax()]} is {misfits.max():.0f} px from where "
            "they together put it; correct the wrong one, and choose distant things"
        )
    if np.linalg.norm(corners @ solver, axis=1).max() > MOST_LEVERAGE:
        raise huddled
    return Fit.of(matrix, rgb_size, tir_size, f"{len(points)} points agree within {misfits.max():.1f} visible px")


def read_points(path: Path) -> Matches:
    """Titles, comments and empty lines are passed over. A header that names the columns may reorder or add to them."""
    points: dict[int, list[float]] = {}
    names: list[str] = list(COLUMNS)
    text = read_text(path)
    if re.search(r"\d,\d+[;\t]|[;\t]\d+,\d", text) and (grouped := _THOUSANDS.search(text)):
        raise InputError(f"{path} has decimal commas and also {grouped[0]}; write numbers with no mark for thousands")
    for number, line in enumerate(text.splitlines(), 1):
        cells = _cells(line)
        values = [_number(cell) for cell in cells]
        spelled = [re.sub(r"^\W*(rgb|tir)[\W_]*([xy])\b.*", r"\1_\2", cell.lower()) for cell in cells]
        if set(COLUMNS) <= set(spelled):
            names = spelled
        elif not cells or _COMMENT.match(line) or (not points and sum(map(math.isfinite, values)) < 2):
            continue
        elif len(values) == len(names) and all(math.isfinite(values[names.index(name)]) for name in COLUMNS):
            points[number] = [values[names.index(name)] for name in COLUMNS]
        else:
            raise InputError(f"{path}, line {number}: {line[:40]!r} is not a point; write {','.join(names)}")
    return points


def _cells(line: str) -> list[str]:
    """Where something else parts the cells, a comma is a decimal one."""
    line = line.strip(",; \t")
    separator = next((mark for mark in ";\t," if mark in line), None)
    return [cell.strip("\"'()[] \t\xa0").replace(",", ".") for cell in line.split(separator)]


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan
