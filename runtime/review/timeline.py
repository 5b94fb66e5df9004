"""Summaries of whole tracks: the timeline's strips, and the moments that deserve a look."""

from typing import NamedTuple

from moetrack.runtime.result import EXPERTS
from moetrack.runtime.review.store import TrackStore

_STRIP = """
SELECT (frame - ?1) * ?3 / (?2 - ?1) AS place, max(is_given), max(state = 'lost'), max(state = 'coasting'),
       total(expert = 'rgb'), total(expert = 'tir'), total(expert = 'fused')
FROM boxes WHERE track = ?4 AND frame >= ?1 AND frame < ?2 GROUP BY place
"""
# Consecutive frames keep the same distance from their rank.
_DOUBTFUL_STRETCHES = """
SELECT min(frame), max(frame), max(state = 'lost') FROM (
    SELECT frame, state, frame - row_number() OVER (ORDER BY frame) AS stretch
    FROM boxes WHERE track = ? AND state != 'tracking'
) GROUP BY stretch
"""


class Strip(NamedTuple):
    columns: str
    """For each, the initial of its worst state or else of its usual winner; "g" if only given, and " " if untracked."""
    given: list[int]
    """The columns that hold a box which was drawn."""


def strip_of(store: TrackStore, track: int, frames: range, width: int) -> Strip:
    """Of at most `width` columns. One doubtful frame in an hour still shows."""
    width = min(width, len(frames))
    columns, given = [" "] * width, []
    for place, is_given, is_lost, is_coasting, *wins in store.query(_STRIP, frames.start, frames.stop, width, track):
        winner = EXPERTS[wins.index(max(wins))] if any(wins) else "given"
        columns[place] = ("lost" if is_lost else "coasting" if is_coasting else winner)[0]
        given += [place] * is_given
    return Strip("".join(columns), given)


def doubts_of(store: TrackStore, track: int) -> list[int]:
    """The frames on which doubt begins, and those after a loss, where another object may have been taken up."""
    frames = []
    for first, last, was_lost in store.query(_DOUBTFUL_STRETCHES, track):
        frames.append(first)
        if was_lost and (found := store.first_trusted(track, range(last + 1, last + 2))) and not found.target.is_given:
            frames.append(found.frame)
    return frames
