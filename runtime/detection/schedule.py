"""When a detector runs, on a thread of its own, and on which frame its answer is used."""

import logging
import math
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from moetrack.runtime.detection.backlog import Backlog
from moetrack.runtime.detection.copies import snapshot_of
from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.detection.detector import Detector, Snapshot
from moetrack.runtime.detection.report import Report
from moetrack.runtime.result import Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.stream import Pictures, Stream
from moetrack.runtime.stream.validation import Validator

logger = logging.getLogger("moetrack")


@dataclass(frozen=True)
class _Job:
    answer: Future[Detections | None]
    time: float
    results: Mapping[int, Result]
    backlog: Backlog


class Schedule:
    """One frame is with the detector at a time. Both durations are in the stream's seconds, not the machine's.

    With a `delay`, the tracker waits for the answer once that has passed, so its results do not depend on how fast
    the detector is. With None it never waits.
    """

    def __init__(self, detector: Detector, interval: float, delay: float | None, validator: Validator) -> None:
        self._detector, self._interval, self._delay, self._validator = detector, interval, delay, validator
        self._worker = ThreadPoolExecutor(1, "detector")
        self._failure = ""
        self.restart()

    def restart(self) -> None:
        """For a new stream."""
        self._job: _Job | None = None
        self._asked_at = -math.inf

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def collect(self, pictures: Pictures, frame: Frame, stream: Stream) -> Report | None:
        """The answer about an earlier frame, if this is the frame to use it on."""
        if not (job := self._job):
            return None
        is_due = job.answer.done() if self._delay is None else _has_passed(self._delay, job.time, frame)
        if not (is_due and frame.pictures):
            job.backlog.add(pictures, frame)
            return None
        self._job = None
        found = self._wait(job.answer)
        if found is None or job.backlog.has_cut or frame.continuity == "cut":
            return None
        return Report(found, job.results, job.backlog.replay(stream, frame))

    def ask(self, pictures: Pictures, frame: Frame, index: int, results: Mapping[int, Result]) -> Report | None:
        """Hands this frame to the detector if it is free and due. Only with no delay does the answer come at once."""
        if self._job or not frame.pictures or not _has_passed(self._interval, self._asked_at, frame):
            return None
        self._asked_at = frame.time
        snapshot = snapshot_of(pictures.get("rgb"), frame.pictures.get("tir"), self._validator, index)
        answer = self._worker.submit(self._detect, snapshot)
        if self._delay == 0:
            return None if (found := self._wait(answer)) is None else Report(found, results, [frame])
        self._job = _Job(answer, frame.time, results, Backlog(pictures, frame, self._validator))
        return None

    def _detect(self, snapshot: Snapshot) -> Detections | None:
        return None if (found := self._detector(snapshot)) is None else Detections.of(found)

    def _wait(self, answer: Future[Detections | None]) -> Detections | None:
        if self._delay is not None or not (error := answer.exception()):
            return answer.result()
        if repr(error) != self._failure:  # In flight, a failing detector must not cost the targets.
            self._failure = repr(error)
            logger.warning("the detector failed, and tracking goes on without its answer: %r", error)
        return None


def _has_passed(seconds: float, since: float, frame: Frame) -> bool:
    """To the nearest frame, so that rounding does not add one."""
    return frame.time - since + frame.interval / 2 > seconds
