"""Result files: one x,y,w,h row for each frame, the first included, and zeros where the target was lost."""

from collections.abc import Iterable
from pathlib import Path

from moetrack.runtime.atomic import staged
from moetrack.runtime.result import Box


def box_row(box: Box | None) -> str:
    """One row with its line end, to a thousandth of a pixel."""
    return ",".join(f"{value:.3f}".rstrip("0").rstrip(".") for value in box or (0, 0, 0, 0)) + "\n"


def write_boxes(path: Path, boxes: Iterable[Box | None]) -> None:
    """A finished sequence. The file appears whole or not at all, so it can stand for "this one is done"."""
    with staged(path) as draft:
        draft.write_text("".join(map(box_row, boxes)), encoding="ascii")
