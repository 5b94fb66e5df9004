"""What a tracker reported, whether it ran here or its files came from elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moetrack.evaluation.measures import Flags, Floats, Indices, has_area

NO_EXPERT = -1


@dataclass(frozen=True)
class Track:
    """One run through a sequence. Every array has a row for each of `frames`."""

    frames: range
    """In the order seen, which may be backward."""
    boxes: Floats
    """x, y, w, h. Zeros where the target was reported lost, NaN where a file ended early."""
    given: tuple[int, ...] = (0,)
    """The rows on which the tracker was handed the box: the start, then any restarts. Empty if it had words."""
    confidence: Floats | None = None
    experts: Indices | None = None
    """The winner's position in EXPERTS, or NO_EXPERT."""
    seconds: Floats | None = None
    """Spent in `update`; NaN where it was not called."""
    states: NDArray[np.str_] | None = None
    """As in `Result`; empty where `update` was not called."""
    points: bool = False
    """A mouse or a gaze: the boxes have no size."""

    @property
    def first_answer(self) -> int:
        """The first row that the tracker was asked about."""
        return self.given[0] + 1 if self.given else 0

    @property
    def reported(self) -> Flags:
        return np.asarray(np.abs(self.boxes).sum(axis=1) > 0) if self.points else has_area(self.boxes)


Tracks = Mapping[str, tuple[Track, ...]]
"""The runs on each sequence, by its name."""
