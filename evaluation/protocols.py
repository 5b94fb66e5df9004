"""The ways to run a tracker through a sequence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from moetrack.evaluation import starts
from moetrack.evaluation.latency import KeepUpWithCamera
from moetrack.evaluation.restarts import RestartAfterMisses, RestartOnLowMean
from moetrack.evaluation.runner import Start, Supervisor
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.errors import InputError

_STARTS: Mapping[str, Callable[[LabelledSequence], list[Start]]] = {
    "ope": starts.first_frame,
    "tre": starts.spread_in_time,
    "sre": starts.twelve_perturbed,
    "oper": starts.first_frame,
    "srer": starts.seven_perturbed,
    "r-ope": starts.first_frame,
    "anchors": starts.anchors,
    "latency": starts.first_frame,
}
_NAMES = (*_STARTS, "words", "mot")
_FAILURE_OVERLAP = 0.5
_START_AFTER = 10
"""Frames. Until then, someone who walks in is often cut by the edge of the picture."""


@dataclass(frozen=True)
class Protocol:
    name: str = "ope"
    camera_fps: float | None = None
    """For latency, and only that."""
    failure_overlap: float | None = None
    """For OPER and SRER, and only those."""
    start_after: int | None = None
    """For MOT, and only that: frames from a person's first label to the start of their track."""

    def __post_init__(self) -> None:
        if self.name not in _NAMES:
            raise InputError(f"there is no protocol called {self.name}; choose from {', '.join(_NAMES)}")
        if (self.name == "latency") != (self.camera_fps is not None):
            raise InputError("--protocol latency and --fps, the camera's rate, go together; give both or neither")
        if self.camera_fps is not None and not 0 < self.camera_fps < math.inf:
            raise InputError(f"--fps is {self.camera_fps}; give the camera's frames per second, such as 30")
        if self.name in ("oper", "srer") and self.failure_overlap is None:
            object.__setattr__(self, "failure_overlap", _FAILURE_OVERLAP)
        if self.failure_overlap is not None and not (self.name in ("oper", "srer") and 0 <= self.failure_overlap <= 1):
            raise InputError("--failure-overlap is for the protocols oper and srer; give it there, between 0 and 1")
        if self.name == "mot" and self.start_after is None:
            object.__setattr__(self, "start_after", _START_AFTER)
        if self.start_after is not None and self.name != "mot":
            raise InputError("--start-after is for MOTChallenge data; leave it out")

    def __str__(self) -> str:
        if self.camera_fps is not None:
            return f"latency at {self.camera_fps:g} fps"
        if self.failure_overlap is not None:
            return f"{self.name.upper()} with failure below {self.failure_overlap:g}"
        if self.start_after is not None:
            return f"each person started {self.start_after} frames after entering"
        if self.is_described:
            return "OPE from descriptions"
        return "VOT anchors" if self.name == "anchors" else self.name.upper()

    @property
    def is_described(self) -> bool:
        """Runs start from words, in place of a box."""
        return self.name == "words"

    @property
    def restarts(self) -> bool:
        return self.name in ("oper", "srer", "r-ope")

    def starts(self, sequence: LabelledSequence) -> list[Start]:
        return _STARTS[self.name](sequence)

    def supervisor(self, sequence: LabelledSequence, start: Start) -> Supervisor:
        if self.camera_fps is not None:
            return KeepUpWithCamera(start, self.camera_fps)
        if self.failure_overlap is not None:
            return RestartOnLowMean(sequence, self.failure_overlap)
        return RestartAfterMisses(sequence) if self.restarts else Supervisor()
