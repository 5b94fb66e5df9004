"""One frame's outcome, as every output receives it."""

from dataclasses import dataclass

from moetrack.runtime.result import Box, Result


@dataclass(frozen=True)
class Step:
    index: int
    """Counted from 0."""
    box: Box | None
    result: Result | None
    """None on the first frame, whose box was given and not found."""
    seconds: float
    """Spent in the tracker."""
