"""A whole run in a few figures."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import get_args

from moetrack.runtime.outputs.step import Step
from moetrack.runtime.result import EXPERTS, Expert, Modality, State
from moetrack.runtime.sources.feed import Reception


@dataclass(frozen=True)
class Summary:
    tracker: str
    frames: int
    fps: float
    """Of the whole loop: decoding, tracking and writing."""
    median_tracker_ms: float | None
    """This and the counts cover the frames that were searched: not the first, whose box was given."""
    states: dict[State, int]
    wins: dict[Expert, int]
    """Among the frames that have a box."""
    dropped: dict[Modality, int]
    """This and the next are for each live camera."""
    reconnections: dict[Modality, int]

    def __str__(self) -> str:
        speed = f"{self.frames} frames at {self.fps:.1f} a second"
        if self.median_tracker_ms is not None:
            speed += f" (tracker alone: median {self.median_tracker_ms:.1f} ms)"
        lines = [
            f"{title}: {', '.join(f'{name} {count}' for name, count in counts.items())}"
            for title, counts in asdict(self).items()
            if isinstance(counts, dict) and any(counts.values())
        ]
        return "\n".join([speed, *lines])


class Tally:
    """Counts a run's steps, in memory that does not grow with its length."""

    def __init__(self) -> None:
        self._frames = 0
        self._states: Counter[State] = Counter()
        self._wins: Counter[Expert] = Counter()
        self._milliseconds: Counter[float] = Counter()
        self._cameras: Mapping[Modality, Reception] = {}

    def add(self, step: Step) -> None:
        self._frames += 1
        self._cameras = step.cameras
        if result := step.result:
            self._states[result.state] += 1
            self._wins[result.expert] += result.box is not None
            self._milliseconds[float(f"{1000 * step.seconds:.3g}")] += 1  # Three figures leave few distinct values.

    def summary(self, tracker: str, seconds: float) -> Summary:
        return Summary(
            tracker=tracker,
            frames=self._frames,
            fps=round(self._frames / seconds, 2),
            median_tracker_ms=_median(self._milliseconds),
            states={state: self._states[state] for state in get_args(State)},
            wins={expert: self._wins[expert] for expert in EXPERTS},
            dropped={name: camera.dropped for name, camera in self._cameras.items()},
            reconnections={name: camera.reconnections for name, camera in self._cameras.items()},
        )


def _median(counts: Counter[float]) -> float | None:
    values = sorted(counts)
    so_far = list(accumulate(counts[value] for value in values))
    return values[bisect_left(so_far, counts.total() / 2)] if values else None
