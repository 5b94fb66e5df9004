"""A session's detector, and what it is to do with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.detection.detector import Detector
from moetrack.runtime.detection.start import Start


@dataclass(frozen=True)
class DetectorSetup:
    """`MultiTracker.use_detector` describes these."""

    detector: Detector | None = None
    start: Start = "none"
    interval: float | None = None
    start_score: float = -math.inf
    recorded: Callable[[int], Detections | None] | None = None
    """Stands in for a detector that has already run, and so needs no pictures: it takes a frame's number."""
