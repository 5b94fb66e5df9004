"""Reads telemetry from a CSV file whose header names its columns."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.attitude import Vector
from moetrack.runtime.text import read_text

_SECONDS = {"s": 1, "sec": 1, "second": 1, "ms": 1e-3, "millisecond": 1e-3, "us": 1e-6}
_METRES = {"m": 1, "metre": 1, "meter": 1, "ft": 0.3048, "feet": 0.3048}
_DEGREES = {"deg": 1, "degree": 1, "°": 1, "rad": math.degrees(1), "radian": math.degrees(1)}
_COLUMNS: Mapping[str, tuple[Sequence[str], Mapping[str, float]]] = {
    "time": (["time", "videotime", "seconds"], _SECONDS),
    "latitude": (["latitude", "lat"], _DEGREES),
    "longitude": (["longitude", "lon", "lng", "long"], _DEGREES),
    "height": (["height", "heightabovetakeoff", "relalt", "relativealt"], _METRES),
    "altitude": (["altitudeabovesealevel", "absalt", "altitude", "alt"], _METRES),
    # A plain yaw or pitch is left alone, because in a flight log it is the aircraft's.
    "yaw": (["camerayaw", "gimbalyaw", "gimbalheading", "gbyaw"], _DEGREES),
    "pitch": (["camerapitch", "gimbalpitch", "gbpitch"], _DEGREES),
    "roll": (["cameraroll", "gimbalroll", "gbroll"], _DEGREES),
    "field_of_view": (["fieldofview", "fov", "hfov"], _DEGREES),
    "zoom": (["zoom"], {"x": 1}),
    "is_recording": (["isvideo"], {}),
}
"""Each column's names without punctuation, best first, and what its units are worth."""
_TITLE_LINES = 20
_EMPTY = ("", "nan", "n/a", "na", "#n/a", "null", "none", "-")
_WORDS = {"true": 1.0, "false": 0.0}


def read_table(path: Path) -> dict[str, Vector]:
    """Columns by name, in seconds, metres and degrees, with NaN for an empty cell."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    try:
        start, delimiter, header = _find_header(lines)
        reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
        numbered = ((start + 1 + reader.line_num, row) for row in reader)
        rows = {line: row for line, row in numbered if "".join(row).strip() and row != header}
    except csv.Error as error:
        raise InputError(f"it is not a table ({error}); save it as CSV") from None
    if not rows:
        raise InputError("it has a header and no rows; export the flight again")
    for line, row in rows.items():
        if "".join(row[len(header) :]).strip():
            raise InputError(f"line {line} has more values than the header has names; write decimals with a point")
    cells = {
        name: ({line: row[index].strip() if index < len(row) else "" for line, row in rows.items()}, unit)
        for name, (index, unit) in _columns_in(header).items()
    }
    # A latitude has decimals and no thousands, so it tells what a comma means in this file.
    mark = "," if any("," in cell for cell in cells["latitude"][0].values()) else "."
    return {
        name: unit * np.array([_number(cell, mark, name, line) for line, cell in column.items()])
        for name, (column, unit) in cells.items()
    }


def _find_header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in ",;\t|":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if {"latitude", "longitude"} <= _columns_in(header).keys():
                return index, delimiter, header
    raise InputError("it has no header; name the columns, as in time,latitude,longitude,height,camera_yaw,camera_pitch")


def _columns_in(header: Sequence[str]) -> dict[str, tuple[int, float]]:
    """Each known column's index, and what its unit is worth."""
    titles = [re.split(r"[(\[]", cell.lower(), maxsplit=1) for cell in header]
    words = [re.sub(r"[\W_]", "", title[0]) for title in titles]
    found = {}
    for name, (aliases, units) in _COLUMNS.items():
        spellings = (alias + unit for alias in aliases for unit in ("", *units))
        if not (word := next(filter(words.__contains__, spellings), None)):
            continue
        if words.count(word) > 1:
            raise InputError(f"two columns are named {header[words.index(word)].strip()!r}; rename one")
        index, alias = words.index(word), max(filter(word.startswith, aliases), key=len)
        unit = "".join(titles[index][1:]).strip(")] \t") or word.removeprefix(alias)
        if not (worth := units.get(unit) or units.get(unit.removesuffix("s")) if unit else 1):
            raise InputError(f"the unit of {header[index].strip()!r} is not known; use {', '.join(units)}")
        found[name] = index, worth
    return found


def _number(cell: str, mark: str, name: str, line: int) -> float:
    if cell.lower() in _EMPTY:
        return math.nan
    if name == "is_recording" and cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    try:
        number = float(cell.translate(_AS_TYPED[mark]))
    except ValueError:
        number = math.inf
    if math.isinf(number):
        form = "seconds into the video" if name == "time" else "a plain number"
        raise InputError(f"line {line}: the {name} {cell[:40]!r} cannot be read; write {form}, such as 12{mark}5")
    return number


_AS_TYPED = {".": str.maketrans("\N{MINUS SIGN}", "-"), ",": str.maketrans("\N{MINUS SIGN},.", "-.?")}
"""By the file's decimal mark. The other mark may stand for thousands, so it is refused."""
