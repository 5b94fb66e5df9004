"""Tracks as CSV for spreadsheets and data frames: a header, then a row for each target on each frame."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping

from moetrack.runtime.outputs.boxes import confidence_of, decimal
from moetrack.runtime.outputs.formats import DEFAULT_LABEL
from moetrack.runtime.outputs.log import measures_of, unix_time
from moetrack.runtime.outputs.step import Step

COLUMNS = ["frame", "time", "id", "x", "y", "w", "h", "confidence", "state", "label"]
POSITION_COLUMNS = ["latitude", "longitude", "error_radius", "speed", "heading"]


class TableWriter:
    """`labels` are those that are known beforehand, by id. Any other target brings its own."""

    def __init__(self, write: Callable[[str], object], labels: Mapping[int, str], has_positions: bool = False) -> None:
        self._write, self._labels, self._has_header = write, labels, False
        self._position_columns = POSITION_COLUMNS if has_positions else []

    def write(self, step: Step) -> None:
        if not step.targets:
            return
        if not self._has_header:
            self._write_header(target.label or "" for target in step.targets.values())
        seconds = step.video_time if step.time is None else unix_time(step.time)
        moment = step.index, "" if seconds is None else decimal(seconds)
        text = io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        for number, target in step.targets.items():
            numbers = map(decimal, (*(target.box or (0, 0, 0, 0)), confidence_of(target)))
            label = _as_text(self._labels.get(number) or target.label or DEFAULT_LABEL)
            position = measures_of(target.position) if target.position else {}
            rows.writerow([*moment, number, *numbers, target.state, label, *map(position.get, self._position_columns)])
        self._write(text.getvalue())

    def close(self) -> None:
        if not self._has_header:
            self._write_header([])

    def _write_header(self, first_labels: Iterable[str]) -> None:
        # Excel reads UTF-8 only after a byte-order mark, which some other readers take for part of the first name.
        mark = "" if all(map(str.isascii, [*self._labels.values(), *first_labels])) else "\ufeff"
        self._has_header = True
        self._write(mark + ",".join(COLUMNS + self._position_columns) + "\n")


def _as_text(label: str) -> str:
    """A spreadsheet would take "=A1" for a formula, "007" for a number and "3/4" for a date."""
    return label if label[:1].isalpha() else f"'{label}"
