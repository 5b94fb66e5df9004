"""Trackers that stay the same however moetrack changes: another release of it, and OpenCV's."""

from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

import cv2

from moetrack.benchmarks.clips import Frame
from moetrack.benchmarks.peers import OpenCvTracker, opencv_trackers
from moetrack.benchmarks.release import ReleasedTracker
from moetrack.benchmarks.timing import Work
from moetrack.runtime.result import Box

NANO = "TrackerNano"


class Nano:
    """OpenCV's TrackerNano, on the visible picture."""

    def __init__(self, weights: Path) -> None:
        create = opencv_trackers(weights)[NANO]
        assert create is not None
        self._tracker = OpenCvTracker(create)
        self.description = f"OpenCV {cv2.__version__}, float32, on the CPU, with the visible camera"

    def init(self, frame: Frame) -> None:
        self._tracker.init(frame.rgb, None, frame.box)

    def update(self, frame: Frame) -> Sequence[Box | None]:
        return [self._tracker.update(frame.rgb, None).box]

    def work(self) -> Work:
        return Work({}, None)

    def close(self) -> None:
        pass


class Release:
    """Passing it the pictures is not counted."""

    def __init__(self, python: Path, device: str, threads: int | None) -> None:
        self._tracker, self._uncounted = ReleasedTracker(python, device, threads), 0.0
        self.version, self.description = self._tracker.version, self._tracker.description

    def init(self, frame: Frame) -> None:
        self._tracker.init(frame.rgb, frame.tir, frame.box)

    def update(self, frame: Frame) -> Sequence[Box | None]:
        started = perf_counter()
        box = self._tracker.update(frame.rgb, frame.tir).box
        self._uncounted = perf_counter() - started - self._tracker.seconds
        return [box]

    def work(self) -> Work:
        return Work({}, None, self._uncounted)

    def close(self) -> None:
        self._tracker.close()
