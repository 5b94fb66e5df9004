"""Tracks as CSV for spreadsheets and data frames: a header, then a row for each target on each frame."""

import csv
import io
from collections.abc import Callable, Mapping

from moetrack.runtime.outputs.boxes import confidence_of, decimal
from moetrack.runtime.outputs.formats import DEFAULT_LABEL
from moetrack.runtime.outputs.log import unix_time
from moetrack.runtime.outputs.step import Step

COLUMNS = ["frame", "time", "id", "x", "y", "w", "h", "confidence", "state", "label"]


class TableWriter:
    def __init__(self, write: Callable[[str], object], labels: Mapping[int, str]) -> None:
        self._write, self._labels = write, {number: _as_text(label) for number, label in labels.items()}
        # Excel reads UTF-8 only after a byte-order mark, which some other readers take for part of the first name.
        mark = "" if all(label.isascii() for label in labels.values()) else "\ufeff"
        write(mark + ",".join(COLUMNS) + "\n")

    def write(self, step: Step) -> None:
        seconds = step.video_time if step.time is None else unix_time(step.time)
        moment = step.index, "" if seconds is None else decimal(seconds)
        text = io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        for number, target in step.targets.items():
            numbers = map(decimal, (*(target.box or (0, 0, 0, 0)), confidence_of(target)))
            rows.writerow([*moment, number, *numbers, target.state, self._labels.get(number, DEFAULT_LABEL)])
        self._write(text.getvalue())


def _as_text(label: str) -> str:
    """A spreadsheet would take "=A1" for a formula, "007" for a number and "3/4" for a date."""
    return label if label[:1].isalpha() else f"'{label}"
