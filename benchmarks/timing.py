"""What every benchmark times, and the loop that times it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean, median
from time import perf_counter
from typing import Literal, Protocol

import numpy as np

from moetrack.runtime.synthetic.scene import SceneFrame

Stage = Literal["crop", "backbone", "experts"]
STAGES: tuple[Stage, ...] = ("crop", "backbone", "experts")
REST = "rest"


class Contestant(Protocol):
    description: str

    def init(self, frame: SceneFrame) -> None: ...

    def update(self, frame: SceneFrame) -> None: ...

    def stage_seconds(self) -> Mapping[Stage, float]:
        """Of the last frame. Decoding and deciding are what is left of it."""

    def close(self) -> None: ...


class Run:
    """One contestant on a clip that plays forward and backward for ever, so that the target never jumps."""

    def __init__(self, contestant: Contestant, clip: Sequence[SceneFrame]) -> None:
        self.contestant = contestant
        self._frames: Iterator[SceneFrame] = cycle([*clip, *clip[-2:0:-1]])
        contestant.init(next(self._frames))

    def step(self) -> float:
        """Seconds from pictures in to box out."""
        frame = next(self._frames)
        started = perf_counter()
        self.contestant.update(frame)
        return perf_counter() - started

    def skip(self, frames: int) -> None:
        for frame in islice(self._frames, frames):
            self.contestant.update(frame)


def timed_frame(run: Run) -> dict[str, float]:
    """The seconds of each stage of the next frame, which add up to the whole."""
    whole = run.step()
    stages = {str(stage): seconds for stage, seconds in run.contestant.stage_seconds().items()}
    return {**stages, REST: whole - sum(stages.values())}


@dataclass(frozen=True)
class Timing:
    percentiles_ms: dict[str, float]
    frames_per_second: float
    """From the mean, so that slow frames count."""
    stages_ms: dict[str, float]
    """Medians."""

    @classmethod
    def of(cls, frames: Sequence[Mapping[str, float]]) -> "Timing":
        wholes = [1000 * sum(frame.values()) for frame in frames]
        return cls(
            {f"p{rank}": float(np.percentile(wholes, rank)) for rank in (50, 95, 99)},
            1000 / fmean(wholes),
            {stage: 1000 * median(frame[stage] for frame in frames) for stage in frames[0]},
        )
