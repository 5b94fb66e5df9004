"""A review's tracks and the edits that made them. They stay on the disk, so memory does not grow with their length."""

import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from moetrack.runtime.outputs.step import Target
from moetrack.runtime.result import EXPERTS, Result
from moetrack.runtime.review.file import reporting_faults

_PAGE_ROWS = 1000
_ROW = "track, frame, time, x, y, w, h, state, reason, expert, confidence, rgb, tir, fused"


class Edit(NamedTuple):
    id: int
    action: str
    track: int | None
    frame: int | None


class Row(NamedTuple):
    track: int
    frame: int
    time: float
    target: Target


class TrackStore:
    """Any thread may call it. Hold `lock` to make several calls as one. Ranges of frames may run backward."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.lock = threading.RLock()
        self.revisions: Counter[int] = Counter()
        """For each track, a number that rises whenever it changes."""
        self._database, self._path = database, path

    def query(self, sql: str, *values: object) -> list[Any]:
        with self.lock, reporting_faults(self._path):
            return self._database.execute(sql, values).fetchall()

    def save(self) -> None:
        with self.lock, reporting_faults(self._path):
            self._database.commit()

    @contextmanager
    def editing(self, action: str, track: int | None, frame: int | None, tracker: str) -> Iterator[int]:
        """Yields the edit's id. It is saved whole or not at all, and edits that were undone are forgotten."""
        with self.lock, reporting_faults(self._path):
            self.save()
            with self._database:
                head = self.head
                if self.edit(head + 1):
                    self.query("DELETE FROM edits WHERE id > ?", head)
                    for table in ("track_history", "box_history"):
                        self.query(f"DELETE FROM {table} WHERE added > ?", head)
                        self.query(f"UPDATE {table} SET removed = NULL WHERE removed > ?", head)
                self.query("INSERT INTO edits VALUES (?, ?, ?, ?, ?)", head + 1, action, track, frame, tracker)
                self.query("UPDATE review SET head = ?", head + 1)
                yield head + 1

    @property
    def head(self) -> int:
        """The id of the latest edit that is in force, or 0."""
        return int(self.query("SELECT head FROM review")[0][0])

    def move_head(self, head: int) -> None:
        with self.lock:
            self.query("UPDATE review SET head = ?", head)
            self.revisions.update(self.labels().keys())
            self.save()

    def edit(self, number: int) -> Edit | None:
        return next(
            map(Edit._make, self.query("SELECT id, action, track, frame FROM edits WHERE id = ?", number)), None
        )

    def labels(self) -> dict[int, str]:
        """Of every track, by id."""
        return dict(self.query("SELECT track, label FROM tracks ORDER BY track"))

    def unused_id(self) -> int:
        return int(
            self.query("SELECT coalesce(max(track), 0) + 1 FROM track_history WHERE added <= ?", self.head)[0][0]
        )

    def set_label(self, track: int, label: str | None, edit: int) -> None:
        """None removes the track."""
        self.query("UPDATE track_history SET removed = ? WHERE track = ? AND removed IS NULL", edit, track)
        if label is not None:
            self.query("INSERT INTO track_history VALUES (?, ?, ?, NULL)", track, label, edit)
        self.revisions[track] += 1

    def clear(self, track: int, frames: range, edit: int) -> None:
        sql = "UPDATE box_history SET removed = ? WHERE track = ? AND frame BETWEEN ? AND ? AND removed IS NULL"
        self.query(sql, edit, track, *_bounds(frames))
        self.revisions[track] += 1

    def put(self, row: Row, edit: int) -> None:
        """The frame must be clear."""
        target, result = row.target, row.target.result
        scores = [result.expert, result.confidence, *map(result.scores.get, EXPERTS)] if result else [None] * 5
        values = *row[:3], *(target.box or [None] * 4), target.state, target.reason, *scores, target.is_given, edit
        self.query(f"INSERT INTO box_history VALUES ({'?, ' * len(values)}NULL)", *values)
        self.revisions[row.track] += 1

    def at(self, frame: int) -> dict[int, Target]:
        return {row[0]: _row(*row).target for row in self.query(f"SELECT {_ROW} FROM boxes WHERE frame = ?", frame)}

    def rows(self, track: int, frames: range) -> Iterator[Row]:
        """In ascending order."""
        sql = f"SELECT {_ROW} FROM boxes WHERE track = ? AND frame BETWEEN ? AND ? ORDER BY frame LIMIT {_PAGE_ROWS}"
        first, last = _bounds(frames)
        while page := self.query(sql, track, first, last):
            yield from (_row(*row) for row in page)
            first = page[-1][1] + 1

    def trusted_sample(self, track: int, stride: int) -> list[Row]:
        """The last trusted row of every `stride` frames, in ascending order."""
        sql = f"SELECT {_ROW}, max(frame) FROM boxes WHERE track = ? AND state = 'tracking' GROUP BY frame / ?"
        return [_row(*row[:-1]) for row in self.query(f"{sql} ORDER BY frame", track, stride)]

    def count_trusted(self, track: int) -> int:
        return int(self.query("SELECT count(*) FROM boxes WHERE track = ? AND state = 'tracking'", track)[0][0])

    def first_given(self, track: int, frames: range) -> Row | None:
        return self._first(track, frames, "is_given")

    def first_trusted(self, track: int, frames: range) -> Row | None:
        return self._first(track, frames, "state = 'tracking'")

    def first_any(self, track: int, frames: range) -> Row | None:
        return self._first(track, frames, "TRUE")

    def first_before_gap(self, track: int, frames: range) -> Row | None:
        following = "SELECT 1 FROM boxes AS next WHERE next.track = boxes.track AND next.frame = boxes.frame + 1"
        return self._first(track, frames, f"NOT EXISTS ({following})")

    def _first(self, track: int, frames: range, condition: str) -> Row | None:
        order = "ASC" if frames.step > 0 else "DESC"
        sql = f"SELECT {_ROW} FROM boxes WHERE track = ? AND frame BETWEEN ? AND ? AND {condition}"
        found = self.query(f"{sql} ORDER BY frame {order} LIMIT 1", track, *_bounds(frames))
        return _row(*found[0]) if found else None


def _bounds(frames: range) -> list[int]:
    return sorted((frames[0], frames[-1])) if frames else [1, 0]


def _row(track: int, frame: int, time: float, *values: Any) -> Row:
    x, y, w, h, state, reason, expert, confidence, *scores = values
    box = None if x is None else (x, y, w, h)
    if expert is None:
        return Row(track, frame, time, Target(state, box, reason=reason))
    votes = {name: score for name, score in zip(EXPERTS, scores, strict=True) if score is not None}
    return Row(track, frame, time, Target.of(Result(box, confidence, expert, votes, state, reason=reason)))
