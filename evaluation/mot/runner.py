"""Runs a MultiTracker on a crowd. It has no detector, so the ground truth says when each target starts and ends."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from moetrack.evaluation.measures import Floats, centres, has_area
from moetrack.evaluation.mot.files import PEDESTRIAN, Rows
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.evaluation.runner import as_box
from moetrack.runtime.errors import concerning
from moetrack.runtime.result import Box, Result
from moetrack.runtime.sources.frames import Decoded


class AnyMultiTracker(Protocol):
    """The part of a MultiTracker that evaluation uses."""

    def add(self, rgb: Decoded | None, tir: Decoded | None, box: Box, /, time: float | None = None) -> int: ...

    def update(
        self, rgb: Decoded | None, tir: Decoded | None, /, time: float | None = None
    ) -> Mapping[int, Result]: ...

    def remove(self, target: int, /) -> None: ...


@dataclass(frozen=True)
class Target:
    person: int
    """The id in the ground truth."""
    box: Box
    first: int
    """The frame of `box`, counted from 1."""
    last: int


@dataclass(frozen=True)
class MotRun:
    """What a tracker reported. The rest is known only of runs made here, whose ids are those of the people."""

    rows: Rows
    states: NDArray[np.str_] | None = None
    """Of each row; empty where the tracker was handed the box."""
    seconds: Floats | None = None
    """Of each call of `update`."""


def targets_of(sequence: MotSequence, start_after: int) -> list[Target]:
    """Each person, from their first box that is centred in the picture and `start_after` frames after they enter."""
    people, targets = sequence.people, []
    middles = centres(people.boxes)
    usable = has_area(people.boxes) & ((middles > 0) & (middles < sequence.size)).all(axis=1)
    for person in np.unique(people.ids):
        is_theirs = people.ids == person
        entry, last = people.frames[is_theirs][[0, -1]]
        for row in np.flatnonzero(is_theirs & usable & (people.frames >= entry + start_after))[:1]:
            targets.append(Target(int(person), as_box(people.boxes[row]), int(people.frames[row]), int(last)))
    return targets


def frames_of(targets: Sequence[Target]) -> range:
    """Counted from 1."""
    return range(min((one.first for one in targets), default=1), max((one.last for one in targets), default=0) + 1)


def run_targets(
    tracker: AnyMultiTracker,
    sequence: MotSequence,
    targets: Sequence[Target],
    on_frame: Callable[[], None] = lambda: None,
) -> MotRun:
    """Leaves the tracker without targets."""
    frames, followed = frames_of(targets), dict[int, Target]()
    rows, states, seconds = [], [], []
    with closing(iter(sequence.pairs(range(frames.start - 1, frames.stop - 1)))) as pairs:
        for frame, (rgb, tir) in zip(frames, pairs, strict=True):
            time = (frame - 1) / sequence.fps if sequence.fps else None
            with concerning(f"{sequence.name}, frame {frame}"):
                if followed:
                    began = perf_counter()
                    results = tracker.update(rgb, tir, time=time)
                    seconds.append(perf_counter() - began)
                    for key, result in results.items():
                        if result.box:
                            rows.append((frame, followed[key].person, *result.box, result.confidence, PEDESTRIAN))
                            states.append(str(result.state))
                for target in (one for one in targets if one.first == frame):
                    followed[tracker.add(rgb, tir, target.box, time=time)] = target
                    rows.append((frame, target.person, *target.box, 1.0, PEDESTRIAN))
                    states.append("")
            for key in [key for key, target in followed.items() if target.last == frame]:
                tracker.remove(key)
                del followed[key]
            on_frame()
    return MotRun(Rows.of(np.array(rows)), np.array(states, str), np.array(seconds))
