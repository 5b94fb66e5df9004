"""One frame's outcome, as every output receives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from moetrack.runtime.result import Box, Modality, Result, State
from moetrack.runtime.sources.feed import Reception

Phase = State | Literal["idle"]
"""The tracker's state, or "idle" while it has been given no target."""


@dataclass(frozen=True)
class Step:
    index: int
    """Counted from 0."""
    state: Phase
    box: Box | None
    result: Result | None
    """None where the tracker did not search: the box was given, or there was no target or no picture."""
    seconds: float
    """Spent in the tracker."""
    time: float | None = None
    """When a live pair was taken, by `time.monotonic`."""
    latency: float | None = None
    """Seconds from then until this outcome."""
    cameras: Mapping[Modality, Reception] = field(default_factory=dict)
