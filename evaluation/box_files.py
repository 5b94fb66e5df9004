"""Reads tables of numbers with one row per frame, however they were typed or saved."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moetrack.evaluation.measures import Floats, round_half_away
from moetrack.runtime.errors import InputError
from moetrack.runtime.text import read_text

# What a header may call the columns, and the matrix that turns such a row into x, y, w, h.
_AS_IS = np.eye(4)
_FROM_CORNERS = np.array([[1, 0, -1, 0], [0, 1, 0, -1], [0, 0, 1, 0], [0, 0, 0, 1]])
_FROM_CENTRE = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [-0.5, 0, 1, 0], [0, -0.5, 0, 1]])
_NAMED_COLUMNS: dict[tuple[str, ...], NDArray[Any]] = {
    ("bbleft", "bbtop", "bbwidth", "bbheight"): _AS_IS,  # First, because MOTChallenge also has an x and a y.
    ("x", "y", "w", "h"): _AS_IS,
    ("x", "y", "width", "height"): _AS_IS,
    ("left", "top", "width", "height"): _AS_IS,
    ("x1", "y1", "x2", "y2"): _FROM_CORNERS,
    ("x0", "y0", "x1", "y1"): _FROM_CORNERS,
    ("xmin", "ymin", "xmax", "ymax"): _FROM_CORNERS,
    ("left", "top", "right", "bottom"): _FROM_CORNERS,
    ("cx", "cy", "w", "h"): _FROM_CENTRE,
    ("cx", "cy", "width", "height"): _FROM_CENTRE,
    ("xcenter", "ycenter", "width", "height"): _FROM_CENTRE,
}
_TITLE_LINES = 10
_DECIMAL_POINT = re.compile(r"\d\.\d")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")


def read_numbers(path: Path) -> Floats:
    """Every number in the file, in one line or one column: flags, confidences or times."""
    return read_table(path)[1].ravel()


def read_boxes(path: Path, *, corners: bool = False, round_polygons: bool = False, points: bool = False) -> Floats:
    """[frames, 4] of x, y, w, h; a row with a NaN becomes zeros.

    Rows are x,y,w,h (x1,y1,x2,y2 if `corners`), or a polygon's four corners, unless a header names other columns.
    With `points`, x,y rows are accepted too and come back as [frames, 2].
    """
    header, rows = read_table(path)
    for row in np.flatnonzero(np.isinf(rows).any(axis=1))[:1]:
        raise _fault_in_row(path, row, "a number is infinite; correct it, or write 0,0,0,0 for a frame without a box")
    columns = rows.shape[1]
    named = _box_columns(header)
    if points and columns == 2:
        boxes = rows[:, ::-1] if header == ["y", "x"] else rows
    elif columns == 8 and named is None:
        boxes = _around_polygons(path, rows.reshape(-1, 4, 2))
        if round_polygons:
            boxes = round_half_away(boxes)
    elif named is not None:
        _check_frame_numbers(path, header, rows)
        boxes = rows[:, [header.index(name) for name in named]] @ _NAMED_COLUMNS[named]
    elif columns == 4 and not (len(header) == 4 and "x" in header[1:]):
        boxes = rows @ _FROM_CORNERS if corners else rows
    else:
        remedy = "write x,y,w,h, or name the columns in a header line such as frame,x,y,w,h"
        raise _fault_in_row(path, 0, f"these {columns} numbers are not a box; {remedy}")
    return np.where(np.isfinite(boxes).all(axis=1, keepdims=True), boxes, 0.0)


def read_polygons(path: Path) -> Floats | None:
    """[frames, 4, 2] if the rows are polygons, which `read_boxes` reduces to the boxes around them."""
    rows = read_table(path)[1]
    return np.nan_to_num(rows).reshape(-1, 4, 2) if rows.shape[1] == 8 else None


def read_table(path: Path, *, keep: Collection[str] = (), numbered: bool = False) -> tuple[list[str], Floats]:
    """The names in the header, if there is one, and the rows under it.

    Where the header names a box, columns other than the box's, `frame` and those in `keep` come back as zeros.
    Rows that are `numbered` carry their own frame number, so an empty line between them shifts nothing.
    """
    lines = _lines(path)
    first = _first_row(lines)
    if first == len(lines):
        raise InputError(f"{path} holds no numbers; it needs one row for each frame")
    names = re.sub("^[#%],?", "", lines[first - 1]).split(",") if first else []
    header = _names(names)
    if named := _box_columns(header):  # Other columns may then hold anything.
        if (columns := len(_cells(lines[first]))) != len(header):
            remedy = "give each column a name, and write decimals with a point"
            raise _fault_in_row(path, 0, f"it has {columns} values under {len(header)} names; {remedy}")
        ignored = {column for column, name in enumerate(header) if name not in (*named, "frame", *keep)}
        lines[first:] = [
            ",".join("0" if column in ignored else cell for column, cell in enumerate(_cells(line))) if line else ""
            for line in lines[first:]
        ]
    try:
        if "" in lines[first:] and not numbered:
            raise ValueError  # NumPy would skip it, and shift every later frame.
        rows = np.loadtxt(lines[first:], delimiter=",", quotechar='"', comments=None, ndmin=2)
    except ValueError:
        raise _locate_fault(path, lines, first, numbered) from None
    return header, rows


def _cells(line: str) -> list[str]:
    """A quoted cell stays whole, and quoted."""
    return re.split(r',(?=(?:[^"]*"[^"]*")*[^"]*$)', line) if '"' in line else line.split(",")


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]


def _box_columns(header: list[str]) -> tuple[str, ...] | None:
    """The header's names for a box's four numbers. A polygon's header has none, though it starts like corners."""
    return next((names for names in _NAMED_COLUMNS if set(names) <= set(header) and "x3" not in header), None)


def _lines(path: Path) -> list[str]:
    """The file's lines, comma-separated, without the empty cells and rows that trail them."""
    typed = read_text(path).splitlines()
    if _commas_are_decimal(path, typed):
        typed = [line.replace(",", ".") if ";" in line.rstrip(",; \t") else line for line in typed]
    lines = [
        line.rstrip(",; \t") if "," in line else ",".join(line.split(";") if ";" in line else line.split()).rstrip(", ")
        for line in typed
    ]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _commas_are_decimal(path: Path, lines: list[str]) -> bool:
    # Without names for the columns, 1,5;2,5;3,5;4,5 could as well be a polygon's four corners.
    headers = [_names(line.split(";")) for line in lines[:_TITLE_LINES]]
    header = next(filter(_box_columns, headers), [])
    if not (named := _box_columns(header)):
        return False
    start = headers.index(header) + 1
    cells = [
        (number, cell.strip('" \t'))
        for number, line in enumerate(lines[start:], start + 1)
        if ";" in line.rstrip(",; \t")
        for name, cell in zip(header, line.split(";"), strict=False)
        if name in named
    ]
    with_comma = [(number, cell) for number, cell in cells if "," in cell]
    if with_comma and all(_THOUSANDS.fullmatch(cell) for _, cell in with_comma):
        number, cell = with_comma[0]
        remedy = "write decimals with a point, and thousands without a mark"
        raise InputError(f"{path}, line {number}: the comma in {cell!r} could mark decimals or thousands; {remedy}")
    return not any(_DECIMAL_POINT.search(cell) for _, cell in cells)


def _first_row(lines: list[str]) -> int:
    """Titles and headers are mostly words. A first row with one mistyped number is still a row."""
    for index, line in enumerate(lines):
        cells = re.split(r"[,;\s]+", line.strip())
        if 2 * sum(map(_is_number, cells)) > len(cells):
            return index
    return len(lines)


def _is_number(cell: str) -> bool:
    return (
        re.fullmatch(r'"?\s*[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf)\s*"?', cell.strip(), re.I | re.A) is not None
    )


def _locate_fault(path: Path, lines: list[str], first: int, numbered: bool) -> InputError:
    columns = lines[first].count(",") + 1
    removal = "delete the row" if numbered else "write 0,0,0,0 for a frame without a box"
    for number, line in enumerate(lines[first:], first + 1):
        if numbered and not line:
            continue
        cells = line.split(",")
        wrong = next((cell for cell in cells if not _is_number(cell)), None)
        if not line:
            fault = "it is empty; delete it, or write 0,0,0,0 for a frame without a box"
        elif wrong is not None and re.search(r"\d[;\s]+-?\d", wrong):
            fault = "commas are mixed with another separator; write decimals with a point, or a header x;y;w;h"
        elif wrong is not None:
            fault = f"{wrong!r} is not a number; correct it, or {removal}"
        elif len(cells) != columns:
            fault = f"it has {len(cells)} numbers and line {first + 1} has {columns}; give every row the same columns"
        else:
            continue
        return InputError(f"{path}, line {number}: {fault}")
    return InputError(f"{path} is not a table of numbers; write one x,y,w,h row for each frame")


def _check_frame_numbers(path: Path, header: list[str], rows: Floats) -> None:
    if "frame" not in header:
        return
    frames = rows[:, header.index("frame")]
    for row in np.flatnonzero(np.diff(frames) != 1)[:1] + 1:
        remedy = "list every frame in order, with zeros where there is no box"
        raise _fault_in_row(path, row, f"frame {frames[row]:g} follows {frames[row - 1]:g}; {remedy}")


def _around_polygons(path: Path, polygons: Floats) -> Floats:
    # Four numbers with decimal commas also make eight. Unlike a rectangle's, their diagonals do not share a middle.
    low, high = polygons.min(axis=1), polygons.max(axis=1)
    skew = np.abs(polygons[:, 0] + polygons[:, 2] - polygons[:, 1] - polygons[:, 3]) / 2
    is_skewed = (skew > (high - low) / 4 + 1).any(axis=1)
    if is_skewed.mean() > 0.5:
        remedy = "write x,y,w,h with a point for decimals, or name the columns in a header line"
        raise _fault_in_row(path, int(is_skewed.argmax()), f"its 8 numbers are not the corners of a box; {remedy}")
    return np.hstack([low, high - low])


def _fault_in_row(path: Path, row: int, fault: str) -> InputError:
    return InputError(f"{path}, line {_first_row(_lines(path)) + row + 1}: {fault}")
