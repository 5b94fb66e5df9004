"""Protocols that hand a failed tracker the true box again, and what they measure."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np

from moetrack.evaluation.comparison import ON_TARGET, ComparedRun, Comparison
from moetrack.evaluation.curves import Figures
from moetrack.evaluation.measures import Floats, Indices, overlap
from moetrack.evaluation.runner import Action, Supervisor
from moetrack.evaluation.sequences import LabelledSequence

_WINDOW = 90
_PATIENCE = 10
_RESTART_SPACING = 30


class RestartOnLowMean(Supervisor):
    """OPER and SRER: a failure is a mean overlap below `threshold` over 90 frames that show the target."""

    def __init__(self, sequence: LabelledSequence, threshold: float) -> None:
        self._sequence, self._threshold = sequence, threshold
        self._recent: deque[float] = deque(maxlen=_WINDOW // sequence.layout.stride)

    def step(self, frame: int) -> Action:
        failed = len(self._recent) == self._recent.maxlen and fmean(self._recent) < self._threshold
        if failed and self._sequence.present[frame]:
            self._recent.clear()
            return "restart"
        return "track"

    def observe(self, frame: int, box: Floats, seconds: float) -> None:
        if self._sequence.present[frame]:
            self._recent.append(_overlap_on(self._sequence, frame, box))


class RestartAfterMisses(Supervisor):
    """R-OPE: after ten misses in a row, at the next restart frame."""

    def __init__(self, sequence: LabelledSequence) -> None:
        self._sequence, self._restart_frames = sequence, set(restart_frames(sequence).tolist())
        self._misses = 0

    def step(self, frame: int) -> Action:
        if self._misses >= _PATIENCE and frame in self._restart_frames:
            self._misses = 0
            return "restart"
        return "track"

    def observe(self, frame: int, box: Floats, seconds: float) -> None:
        if self._sequence.present[frame]:
            self._misses = 0 if _overlap_on(self._sequence, frame, box) >= ON_TARGET else self._misses + 1


def restart_frames(sequence: LabelledSequence) -> Indices:
    """Only VideoCube labels them, so every 30th frame that shows the target stands in."""
    spacing = _RESTART_SPACING // sequence.layout.stride
    return sequence.truth.frames[sequence.truth.present][spacing::spacing]


def restart_figures(comparisons: Sequence[Comparison]) -> Figures:
    runs = [run for comparison in comparisons for run in comparison.runs]
    return {
        "restarts": fmean(fmean(map(_restarts, comparison.runs)) for comparison in comparisons),
        "failures_per_1000_frames": 1000 * sum(map(_restarts, runs)) / sum(len(run.track.frames) for run in runs),
        "longest_run": fmean(fmean(map(_longest_run, comparison.runs)) for comparison in comparisons),
    }


def videocube_robustness(comparison: Comparison, correlation: float) -> float:
    """In percent. `correlation` is the sequence's mean from frame to frame: a restless video earns more."""
    restarted = _restarts(comparison.runs[0]) / max(1, len(restart_frames(comparison.sequence)))
    return 100 * (1 - restarted) / (1 + math.exp(-1 / correlation) if correlation > 0 else 1)


def _restarts(run: ComparedRun) -> int:
    return len(run.track.given) - 1


def _longest_run(run: ComparedRun) -> int:
    """Frames from a start or restart to the last success before the next one."""
    successes = run.rows[run.on_target]
    return max(
        int(np.max(successes[successes < stop], initial=start)) - start + 1
        for start, stop in pairwise([*run.track.given, len(run.track.frames)])
    )


def _overlap_on(sequence: LabelledSequence, frame: int, box: Floats) -> float:
    return float(overlap(box[None], sequence.boxes[frame][None])[0])
