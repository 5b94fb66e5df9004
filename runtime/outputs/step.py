"""One frame's outcome, as every output receives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from moetrack.runtime.detection.detections import Detection
from moetrack.runtime.geo.position import Pose, Position
from moetrack.runtime.result import Box, Modality, Result, State
from moetrack.runtime.sources.feed import Reception

Phase = State | Literal["idle"]
"""A target's state, or "idle" where there is no target."""


@dataclass(frozen=True)
class Target:
    state: Phase
    box: Box | None
    result: Result | None = None
    """None where the tracker did not search: the box was given, or the pictures could not be used."""
    reason: str | None = None
    """Why the state is not "tracking"."""
    position: Position | None = None
    label: str | None = None
    """From a detector or a review. It is the user's text, and so needs escaping."""

    @classmethod
    def of(cls, result: Result) -> "Target":
        return cls(result.state, result.box, result, result.reason)

    @property
    def is_given(self) -> bool:
        return self.box is not None and self.result is None


NO_TARGET = Target("idle", None)


@dataclass(frozen=True)
class Step:
    index: int
    """The frame's number, counted from 0."""
    targets: Mapping[int, Target]
    """By id."""
    selected: int | None
    """The id of the target that outputs with room for only one describe."""
    seconds: float = 0
    """Spent in the tracker."""
    video_time: float | None = None
    """Seconds from the start of a recording."""
    time: float | None = None
    """When a live pair was taken, by `time.monotonic`."""
    latency: float | None = None
    """Seconds from then until this outcome."""
    cameras: Mapping[Modality, Reception] = field(default_factory=dict)
    ignored: Mapping[Modality, str] = field(default_factory=dict)
    """The cameras whose pictures the tracker is not given, and why."""
    pose: Pose | None = None
    """The camera's, from telemetry."""
    candidates: Sequence[Detection] = ()
    """What the detector last saw that no target has, moved to this frame."""

    @property
    def target(self) -> Target:
        """The selected one."""
        return NO_TARGET if self.selected is None else self.targets[self.selected]
