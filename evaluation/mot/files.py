"""MOTChallenge's text files, which have a row for each box: frame, id, x, y, w, h, confidence, class."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moetrack.evaluation.box_files import read_table
from moetrack.evaluation.measures import Flags, Floats, Indices
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.table import COLUMNS
from moetrack.runtime.text import read_text

CLASSES = range(1, 14)
PEDESTRIAN = 1
_BOX_NAMES = (
    ("bbleft", "bbtop", "bbwidth", "bbheight"),
    ("left", "top", "width", "height"),
    ("x", "y", "width", "height"),
    ("x", "y", "w", "h"),
)
_CONFIDENCE_NAMES = ("conf", "confidence", "score", "mark", "flag", "notignored")
_CLASS_NAMES = ("class", "classid")
_LARGEST_NUMBER = 2**31 - 1


@dataclass(frozen=True)
class Rows:
    """In order of frame, and within a frame in the file's order."""

    frames: Indices
    """Counted from 1."""
    ids: Indices
    boxes: Floats
    confidence: Floats
    """In ground truth, 0 marks a box that is not scored."""
    classes: Floats
    """Whatever the eighth column holds, which in MOT15 is a world coordinate."""

    @classmethod
    def of(cls, table: Floats) -> "Rows":
        table = table.reshape(-1, 8)
        table = table[np.argsort(table[:, 0], kind="stable")]
        return cls(table[:, 0].astype(np.intp), table[:, 1].astype(np.intp), table[:, 2:6], table[:, 6], table[:, 7])

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, which: Flags | slice) -> "Rows":
        return Rows(*(column[which] for column in vars(self).values()))

    def each_frame(self, frames: Indices) -> Iterator["Rows"]:
        firsts, stops = (np.searchsorted(self.frames, frames, side) for side in ("left", "right"))
        return (self[first:stop] for first, stop in zip(firsts, stops, strict=True))

    @property
    def has_classes(self) -> bool:
        return bool(np.isin(self.classes, CLASSES).all())


def is_mot_file(path: Path) -> bool:
    """Eight numbers without a header are a polygon, and a table with one id is a single target's."""
    try:
        header, table = read_table(path, keep=["id"], numbered=True)
    except InputError:
        return False  # The reader of box files will say what is wrong.
    if "id" in header and len(header) == table.shape[1]:
        return "bbleft" in header or len(np.unique(table[:, header.index("id")])) > 1
    return table.shape[1] in (6, 7, 9, 10) and len(header) != table.shape[1]


def read_rows(path: Path) -> Rows:
    """An empty file is a tracker that found nobody."""
    table = _read(path)
    numbers, repeated = table[:, :2], np.ones(len(table), bool)
    repeated[np.unique(numbers, axis=0, return_index=True)[1]] = False
    faults = {
        "needs whole numbers for both, with frames from 1 and ids from 0; a detector's file has no ids to score": (
            _is_not_whole(numbers, (1, 0)).any(axis=1)
        ),
        "appears twice; give each id one box in a frame": repeated,
    }
    return _checked(path, table, faults)


def read_detections(path: Path) -> Rows:
    """As `read_rows`, but the ids mean nothing."""
    table = _read(path, needs_ids=False)
    table[:, 1] = -1
    faults = {
        "needs a whole number for its frame, counted from 1": _is_not_whole(table[:, 0], 1),
        "has a negative width or height; write frame,-1,x,y,w,h,score": (table[:, 4:6] < 0).any(axis=1),
    }
    return _checked(path, table, faults)


def _read(path: Path, *, needs_ids: bool = True) -> Floats:
    if path.stat().st_size < 100 and not read_text(path).strip():
        return np.empty((0, 8))
    header, table = read_table(path, keep=["id", *_CONFIDENCE_NAMES, *_CLASS_NAMES], numbered=True)
    columns = _columns(path, header, table.shape[1], needs_ids)
    table = np.column_stack([np.ones(len(table)) if column is None else table[:, column] for column in columns])
    if header[: len(COLUMNS)] == COLUMNS:  # Our own table counts frames from 0, and has zeros for lost targets.
        table = table[table[:, 4] > 0] + np.eye(8)[0]
    return table


def _columns(path: Path, header: list[str], count: int, needs_ids: bool) -> list[int | None]:
    if len(header) != count:
        if count < 6:
            raise InputError(f"{path} has {count} numbers in a row; write MOTChallenge's frame,id,x,y,w,h")
        return [column if column < count else None for column in range(8)]
    box = next((names for names in _BOX_NAMES if {"frame", *names} <= set(header)), None)
    if box is None or (needs_ids and "id" not in header):
        raise InputError(f"{path} has a header that is not understood; remove it, or name the columns frame,id,x,y,w,h")
    optional = (
        next((name for name in names if name in header), names[0]) for names in (_CONFIDENCE_NAMES, _CLASS_NAMES)
    )
    return [header.index(name) if name in header else None for name in ("frame", "id", *box, *optional)]


def _is_not_whole(numbers: Floats, least: int | tuple[int, int]) -> Flags:
    return np.asarray((numbers != numbers.round()) | (numbers < least) | (numbers > _LARGEST_NUMBER))


def _checked(path: Path, table: Floats, faults: Mapping[str, Flags | np.bool_]) -> Rows:
    not_finite = ~np.isfinite(table[:, :7]).all(axis=1)
    for fault, rows in {"has a value that is not finite; remove the row": not_finite, **faults}.items():
        for frame, identity in table[rows, :2][:1]:
            raise InputError(f"{path}: frame {frame:.10g}, id {identity:.10g} {fault}")
    return Rows.of(table)
