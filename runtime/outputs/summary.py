"""A whole run in a few figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import get_args

from moetrack.runtime.outputs.step import Step
from moetrack.runtime.result import EXPERTS, Expert, State


@dataclass(frozen=True)
class Summary:
    tracker: str
    frames: int
    fps: float
    """Of the whole loop: decoding, tracking and writing."""
    median_tracker_ms: float | None
    """This and the counts leave out the first frame, whose box was given."""
    states: dict[State, int]
    wins: dict[Expert, int]
    """Among the frames that have a box."""

    def __str__(self) -> str:
        speed = f"{self.frames} frames at {self.fps:.1f} a second"
        if self.median_tracker_ms is None:
            return speed
        states = ", ".join(f"{state} {count}" for state, count in self.states.items())
        wins = ", ".join(f"{expert} {count}" for expert, count in self.wins.items())
        return f"{speed} (tracker alone: median {self.median_tracker_ms:.1f} ms)\nstates: {states}\nwins: {wins}"


def summarise(tracker: str, steps: Sequence[Step], seconds: float) -> Summary:
    results = [step.result for step in steps if step.result]
    states = Counter(result.state for result in results)
    wins = Counter(result.expert for result in results if result.box)
    return Summary(
        tracker=tracker,
        frames=len(steps),
        fps=round(len(steps) / seconds, 2),
        median_tracker_ms=round(1000 * median(step.seconds for step in steps[1:]), 3) if results else None,
        states={state: states[state] for state in get_args(State)},
        wins={expert: wins[expert] for expert in EXPERTS},
    )
