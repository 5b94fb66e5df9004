"""Trackers that stay the same however moetrack changes: another release of it, and OpenCV's."""

import pickle
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

import cv2

from moetrack.benchmarks.clips import Frame
from moetrack.benchmarks.peers import OpenCvTracker, opencv_trackers
from moetrack.benchmarks.timing import Work
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box

NANO = "TrackerNano"
WORKER = Path(__file__).with_name("release_worker.py")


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
    """The default tracker of the moetrack that another Python has. Passing it the pictures is not counted."""

    def __init__(self, python: Path, device: str, threads: int | None) -> None:
        self._python, self._uncounted = python, 0.0
        command = [str(python.absolute()), "-c", WORKER.read_text(encoding="utf-8")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.version, self.description = self._ask(device, threads)

    def init(self, frame: Frame) -> None:
        self._ask(*_plain(frame), frame.box)

    def update(self, frame: Frame) -> Sequence[Box | None]:
        started = perf_counter()
        box, seconds = self._ask(*_plain(frame), None)
        self._uncounted = perf_counter() - started - seconds
        return [box]

    def work(self) -> Work:
        return Work({}, None, self._uncounted)

    def close(self) -> None:
        self._process.communicate()

    def _ask(self, *message: object) -> Any:
        process = self._process
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError, EOFError):
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        reason = (process.communicate()[1].decode(errors="replace").splitlines() or ["it said nothing"])[-1]
        raise InputError(f"{self._python} cannot track ({reason}); give the Python of an environment with moetrack")


def _plain(frame: Frame) -> list[tuple[tuple[int, ...], bytes]]:
    """The other NumPy may be too old for this one's pickles."""
    return [(picture.shape, picture.tobytes()) for picture in (frame.rgb, frame.tir)]
