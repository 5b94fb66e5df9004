"""Box files. One target has an x,y,w,h row for each frame, and several have MOTChallenge's rows."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

from moetrack.runtime.atomic import staged
from moetrack.runtime.outputs.lines import LineFile
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.result import Box

logger = logging.getLogger("moetrack")


def box_row(box: Box | None) -> str:
    """One row with its line end, to a thousandth of a pixel. A lost target's is zeros."""
    return _numbers(box or (0, 0, 0, 0)) + "\n"


def mot_row(frame: int, target: int, box: Box, confidence: float) -> str:
    """MOTChallenge's row, with its line end. It counts frames from 1."""
    return _numbers((frame, target, *box, confidence, -1, -1, -1)) + "\n"


def mot_rows(step: Step) -> str:
    return "".join(
        mot_row(step.index + 1, number, target.box, confidence_of(target))
        for number, target in step.targets.items()
        if target.box
    )


def confidence_of(target: Target) -> float:
    """A box that was given is certain."""
    return target.result.confidence if target.result else float(target.is_given)


def decimal(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".")


def write_boxes(path: Path, boxes: Iterable[Box | None]) -> None:
    """A finished sequence. The file appears whole or not at all."""
    with staged(path) as draft:
        draft.write_text("".join(map(box_row, boxes)), encoding="ascii")


class BoxWriter:
    """Writes a growing box file in the form that its first step needs.

    Where an operator `may_add` targets, a file of one target is written again in MOTChallenge's form when a second
    appears. For that, the same rows are kept in a temporary file.
    """

    def __init__(self, file: LineFile, first: Step, may_add: bool) -> None:
        self._file, self._is_mot, self._has_warned = file, _needs_ids(first), False
        needs_copy = may_add and file.can_rewind and not self._is_mot
        self._copy = tempfile.TemporaryFile("w+", encoding="ascii") if needs_copy else None  # noqa: SIM115

    def write(self, step: Step) -> None:
        if _needs_ids(step) and not self._is_mot:
            self._make_room()
        if self._is_mot:
            self._file.write(mot_rows(step))
            return
        self._file.write(box_row(step.target.box))
        if self._copy:
            self._copy.write(mot_rows(step))

    def close(self) -> None:
        if self._copy:
            self._copy.close()

    def _make_room(self) -> None:
        if self._copy:
            logger.warning("%s now holds several targets, so all its rows are in MOTChallenge's form", self._file.name)
            self._file.rewind()
            self._copy.seek(0)
            while rows := self._copy.readlines(1 << 16):
                self._file.write("".join(rows))
            self._is_mot = True
        elif not self._has_warned:
            logger.warning("%s gets only the selected target; use --out FILE or --log for all", self._file.name)
            self._has_warned = True


def _needs_ids(step: Step) -> bool:
    return any(number != step.selected for number in step.targets)


def _numbers(values: Iterable[float]) -> str:
    return ",".join(map(decimal, values))
