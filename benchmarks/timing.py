"""What every benchmark times, and the loop that times it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean
from time import perf_counter
from typing import Literal, NamedTuple, Protocol

import numpy as np

from moetrack.benchmarks.clips import Frame
from moetrack.evaluation.curves import success_of
from moetrack.evaluation.measures import has_area, overlap
from moetrack.runtime.result import Box

Stage = Literal["crop", "backbone", "experts"]
STAGES: tuple[Stage, ...] = ("crop", "backbone", "experts")
REST = "rest"
TURN_FRAMES = 11
"""A prime, so that work which recurs every few frames does not always fall on a turn's untimed frame."""


class Work(NamedTuple):
    """What a frame took. Decoding and deciding are what is left of its time."""

    stage_seconds: Mapping[Stage, float]
    passes: int | None
    """Through the backbone: one for each camera of each search. None for a tracker that cannot be looked into."""
    uncounted_seconds: float = 0.0


class Contestant(Protocol):
    description: str

    def init(self, frame: Frame) -> None: ...

    def update(self, frame: Frame) -> Sequence[Box | None]:
        """The box of each target that it follows; none at all if its weights cannot track."""

    def work(self) -> Work:
        """Of the last frame."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Timing:
    mean_ms: float
    percentiles_ms: dict[str, float]
    frames_per_second: float
    """From the mean, so that slow frames count."""
    stages_ms: dict[str, float]
    """Means, which add up to the whole."""

    @classmethod
    def of(cls, frames: Sequence[Mapping[str, float]]) -> "Timing":
        wholes = [1000 * sum(frame.values()) for frame in frames]
        return cls(
            fmean(wholes),
            {f"p{rank}": float(np.percentile(wholes, rank)) for rank in (50, 95, 99)},
            1000 / fmean(wholes),
            {stage: 1000 * fmean(frame[stage] for frame in frames) for stage in frames[0]},
        )

    @property
    def outside_network_ms(self) -> float:
        return self.stages_ms["crop"] + self.stages_ms[REST]


@dataclass
class Laps:
    """One contestant's frames."""

    contestant: Contestant
    seconds: list[dict[str, float]] = field(default_factory=list)
    """Of each stage of each timed frame."""
    passes: list[int] = field(default_factory=list)
    overlaps: list[list[float]] = field(default_factory=list)
    """For each clip, of every frame that shows the target."""

    def start(self, frame: Frame) -> None:
        self.contestant.init(frame)
        self.overlaps.append([])

    def step(self, frame: Frame, *, timed: bool = True) -> None:
        started = perf_counter()
        boxes = self.contestant.update(frame)
        whole = perf_counter() - started
        if timed:
            work = self.contestant.work()
            rest = whole - work.uncounted_seconds - sum(work.stage_seconds.values())
            self.seconds.append({**{str(stage): value for stage, value in work.stage_seconds.items()}, REST: rest})
            if work.passes is not None:
                self.passes.append(work.passes)
        found, truth = np.reshape([box or (0, 0, 0, 0) for box in boxes], (-1, 4)), frame.boxes[: len(boxes)]
        self.overlaps[-1] += overlap(found, truth)[has_area(truth)].tolist()

    @property
    def success(self) -> float | None:
        """In percent, averaged over clips."""
        each = [success_of(np.array(overlaps)) for overlaps in self.overlaps if overlaps]
        return fmean(each) if each else None


def frames_needed(timed: int) -> int:
    """The length of a clip in which so many frames are timed."""
    return 1 + timed + math.ceil(timed / (TURN_FRAMES - 1))


def take_turns(everyone: Sequence[Laps], clip: Iterable[Frame]) -> None:
    """All see a few frames before any sees more, so that a busy or a hot spell slows them all alike."""
    frames = iter(clip)
    first = next(frames)
    for laps in everyone:
        laps.start(first)
    while turn := list(islice(frames, TURN_FRAMES)):
        for laps in everyone:
            for index, frame in enumerate(turn):
                laps.step(frame, timed=index > 0)  # The others have just emptied the caches.
