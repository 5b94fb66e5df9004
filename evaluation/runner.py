"""The one loop that drives a tracker. Protocols differ only in where it starts and who supervises it."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import ClassVar, Literal, Protocol

import numpy as np

from moetrack.evaluation.measures import Floats
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.tracks import NO_EXPERT, Track
from moetrack.runtime.errors import concerning
from moetrack.runtime.result import EXPERTS, Box, Result
from moetrack.runtime.sources.frames import Decoded

Action = Literal["track", "skip", "restart"]


class AnyTracker(Protocol):
    """The part of a Tracker that evaluation uses."""

    def init(self, rgb: Decoded | None, tir: Decoded | None, box: Box, /, time: float | None = None) -> None: ...

    def update(self, rgb: Decoded | None, tir: Decoded | None, /, time: float | None = None) -> Result: ...


@dataclass(frozen=True)
class Start:
    frames: range
    box: Box
    row: int = 0
    """Where in `frames` the box is given. Earlier rows stay empty."""


@dataclass(frozen=True)
class DescribedStart:
    """The tracker is given words and no box, and finds the target when it can."""

    frames: range
    description: str
    row: ClassVar[int] = 0


class Supervisor:
    """Decides what happens on each frame after the start. This one never steps in."""

    camera_fps: float | None = None
    """Replaces the recording's rate."""

    def step(self, frame: int) -> Action:
        return "track"

    def observe(self, frame: int, box: Floats, seconds: float) -> None:
        """Called after each tracked frame."""


def as_box(row: Floats) -> Box:
    x, y, w, h = map(float, row)
    return x, y, w, h


def run(
    tracker: AnyTracker,
    sequence: LabelledSequence,
    start: Start | DescribedStart,
    supervisor: Supervisor,
    on_frame: Callable[[], None] = lambda: None,
    clock: Callable[[], float] = perf_counter,
) -> Track:
    length = len(start.frames)
    boxes = np.zeros((length, 4))
    given: list[int] = []
    confidence, seconds, experts = np.full(length, np.nan), np.full(length, np.nan), np.full(length, NO_EXPERT)
    states, fps = [""] * length, supervisor.camera_fps or sequence.cameras()[0].fps
    with closing(iter(sequence.pairs(start.frames[start.row :]))) as pairs:
        for row, (rgb, tir) in enumerate(pairs, start.row):
            frame, time = start.frames[row], row / fps if fps else None
            first_box = start.box if isinstance(start, Start) and not given else None
            step = "restart" if first_box else supervisor.step(frame)
            with concerning(f"{sequence.name}, frame {frame + 1}"):
                if step == "restart":
                    boxes[row] = first_box or sequence.boxes[frame]
                    tracker.init(rgb, tir, as_box(boxes[row]), time=time)
                    given.append(row)
                elif step == "skip":
                    boxes[row] = boxes[row - 1]
                else:
                    began = clock()
                    result = tracker.update(rgb, tir, time=time)
                    seconds[row] = clock() - began
                    boxes[row], confidence[row], states[row] = result.box or 0, result.confidence, result.state
                    experts[row] = EXPERTS.index(result.expert) if result.box else NO_EXPERT
                    supervisor.observe(frame, boxes[row], seconds[row])
            on_frame()
    return Track(start.frames, boxes, tuple(given), confidence, experts, seconds, np.array(states))
