"""A whole run in a few figures."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from time import perf_counter
from typing import Any, get_args

from moetrack.runtime.outputs.step import Phase
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import EXPERTS, Expert, Modality, State
from moetrack.runtime.sources.feed import Reception


@dataclass(frozen=True)
class Summary:
    tracker: str
    frames: int
    fps: float
    """Of the whole loop: decoding, tracking and writing."""
    median_tracker_ms: float | None
    """This and the counts leave out the frames whose box was given."""
    states: dict[State, int]
    """Summed over the targets, as are the wins."""
    wins: dict[Expert, int]
    """Among the frames that have a box."""
    dropped: dict[Modality, int]
    """This and the next are for each live camera."""
    reconnections: dict[Modality, int]
    targets: dict[int, dict[State, int]]
    """The states of each, by id."""

    def __str__(self) -> str:
        speed = f"{self.frames} frames at {self.fps:.1f} a second"
        if self.median_tracker_ms is not None:
            speed += f" (tracker alone: median {self.median_tracker_ms:.1f} ms)"
        rows: dict[str, Mapping[Any, int]] = {"states": self.states}
        if len(self.targets) > 1:
            rows |= {f"target {number}": states for number, states in self.targets.items()}
        rows |= {"wins": self.wins, "dropped": self.dropped, "reconnections": self.reconnections}
        lines = [
            f"{title}: {', '.join(f'{name} {count}' for name, count in counts.items())}"
            for title, counts in rows.items()
            if any(counts.values())
        ]
        return "\n".join([speed, *lines])


class Tally:
    """A sink that counts a run's steps, in memory that does not grow with its length."""

    def __init__(self) -> None:
        self._frames = 0
        self._started = perf_counter()
        self._states: defaultdict[int, Counter[Phase]] = defaultdict(Counter)
        self._wins: Counter[Expert] = Counter()
        self._milliseconds: Counter[float] = Counter()
        self._cameras: Mapping[Modality, Reception] = {}

    def __call__(self, view: View) -> None:
        step = view.step
        if not self._frames:  # Waiting for a camera or for the first box is no part of the rate.
            self._started = perf_counter()
        self._frames += 1
        self._cameras = step.cameras
        for number, target in step.targets.items():
            self._states[number][target.state] += not target.is_given
            if target.result and target.box:
                self._wins[target.result.expert] += 1
        if any(target.result for target in step.targets.values()):
            self._milliseconds[float(f"{1000 * step.seconds:.3g}")] += 1  # Three figures leave few distinct values.

    def summary(self, tracker: str) -> Summary:
        states = get_args(State)
        return Summary(
            tracker=tracker,
            frames=self._frames,
            fps=round(self._frames / (perf_counter() - self._started), 2),
            median_tracker_ms=_median(self._milliseconds),
            states={state: sum(counts[state] for counts in self._states.values()) for state in states},
            wins={expert: self._wins[expert] for expert in EXPERTS},
            dropped={name: camera.dropped for name, camera in self._cameras.items()},
            reconnections={name: camera.reconnections for name, camera in self._cameras.items()},
            targets={number: {state: counts[state] for state in states} for number, counts in self._states.items()},
        )


def _median(counts: Counter[float]) -> float | None:
    values = sorted(counts)
    so_far = list(accumulate(counts[value] for value in values))
    return values[bisect_left(so_far, counts.total() / 2)] if values else None
