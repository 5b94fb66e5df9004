"""Tracks in the background, forward or backward, and stores each frame's results as they come."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from time import monotonic

from moetrack.runtime.claims import CHECKPOINT_SECONDS
from moetrack.runtime.commands import Remove
from moetrack.runtime.errors import MoETrackError
from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.outputs.step import Target
from moetrack.runtime.outputs.view import StreamInfo
from moetrack.runtime.result import Box
from moetrack.runtime.review.reader import FrameReader
from moetrack.runtime.review.store import Row, TrackStore
from moetrack.runtime.session import Session
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.sources.recording import Recording

logger = logging.getLogger("moetrack")

_MAX_TRACKERS = 8
_TURN_SECONDS = 2.0
"""Long beside the seek that a change of run costs."""


class _TrackSession:
    """One session, from the frame in which `boxes` are given. It is told the time since then, which always rises."""

    def __init__(self, tracker: MultiTracker, stream: StreamInfo, first: Capture, boxes: Mapping[int, Box]) -> None:
        self._origin = first.video_time or 0
        self._session = Session(tracker, stream, [], list(boxes.values()))
        self._session.process(replace(first, video_time=0))
        self._ids = dict(zip(boxes, tracker.targets, strict=True))

    def follow(self, capture: Capture, tracks: set[int]) -> dict[int, Target]:
        for track in self._ids.keys() - tracks:
            self._session.handle.submit(Remove(self._ids.pop(track)))
        self._session.process(replace(capture, video_time=abs((capture.video_time or 0) - self._origin)))
        assert self._session.handle.view
        return {track: self._session.handle.view.step.targets[number] for track, number in self._ids.items()}


@dataclass(eq=False)
class Run:
    edit: int
    start: int
    direction: int
    """1 or -1."""
    boxes: Mapping[int, Box]
    """By track, on the frame `start`."""
    remaining: dict[int, range]
    """By track, the frames still to be tracked. They all begin on the same one, and none is empty."""
    session: _TrackSession | None = None


class Runner:
    """Runs take turns, each with a tracker of its own. A new one goes next, since the operator is waiting for it.

    The store's lock guards the runs.
    """

    def __init__(
        self,
        store: TrackStore,
        recording: Recording,
        open_tracker: Callable[[], MultiTracker],
        report: Callable[[str], None],
    ) -> None:
        self._store, self._open_tracker, self._report = store, open_tracker, report
        self._reader, self._stream = FrameReader(recording), StreamInfo(recording.modalities, recording.fps)
        self._runs: list[Run] = []
        self._trackers: dict[Run, MultiTracker] = {}
        self._spare: list[MultiTracker] = []
        self._changed, self._is_closed = threading.Condition(store.lock), False
        self._save_at = self._turn_ends_at = 0.0
        self._holds = 0
        self._thread = threading.Thread(target=self._work, name="review", daemon=True)
        self._thread.start()

    def submit(self, run: Run) -> None:
        with self._changed:
            self._runs.append(run)
            self._turn_ends_at = monotonic() + _TURN_SECONDS
            self._changed.notify()

    def remaining(self) -> list[tuple[int, range]]:
        """Each track that is being followed or waits for it, with the frames to come."""
        with self._changed:
            return [item for run in self._runs for item in run.remaining.items()]

    def keep_out(self, track: int, frames: range) -> None:
        """Earlier runs stop short of these frames of the track."""
        with self._changed:
            for run in self._runs:
                if frames and (left := run.remaining.pop(track, None)):
                    nearest = min(frames[0], frames[-1], key=lambda frame: frame * run.direction)
                    left = range(0) if left[0] in frames else left[: left.index(nearest)] if nearest in left else left
                    run.remaining |= {track: left} if left else {}

    @contextmanager
    def held(self) -> Iterator[None]:
        """No further frame is begun, which leaves the processor to what the operator is waiting for."""
        with self._changed:
            self._holds += 1
        try:
            yield
        finally:
            with self._changed:
                self._holds -= 1
                self._changed.notify()

    def stop(self, after_edit: int = 0) -> None:
        with self._changed:
            for run in self._runs:
                if run.edit > after_edit:
                    run.remaining.clear()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()
        for tracker in [*self._spare, *self._trackers.values()]:
            tracker.close()
        self._store.save()

    def _work(self) -> None:
        with closing(self._reader):
            while run := self._next_run():
                try:
                    self._advance(run)
                except Exception as error:
                    if not isinstance(error, MoETrackError):
                        logger.exception("tracking failed")
                    with self._changed:
                        self._report(f"tracking has stopped: {error}")
                        run.remaining.clear()

    def _next_run(self) -> Run | None:
        with self._changed:
            while (self._holds or not self._runs) and not self._is_closed:
                if not self._runs:
                    self._reader.close()
                self._changed.wait()
            if self._is_closed:
                return None
            ended = [run for run in self._runs if not run.remaining]
            ready = [run for run in self._runs if run in self._trackers or len(self._trackers) < _MAX_TRACKERS]
            if monotonic() > self._turn_ends_at:
                self._runs.sort(key=lambda run: run is not ready[-1])
                self._turn_ends_at = monotonic() + _TURN_SECONDS
            return (ended or ready)[-1]

    def _advance(self, run: Run) -> None:
        with self._changed:
            remaining = dict(run.remaining)
        if not remaining:
            self._end(run)
            return
        frame = next(iter(remaining.values()))[0]
        if not run.session:
            tracker = self._trackers[run] = self._spare.pop() if self._spare else self._open_tracker()
            run.session = _TrackSession(tracker, self._stream, self._reader.at(run.start), run.boxes)
        capture = self._reader.at(frame)
        targets = run.session.follow(capture, set(remaining))
        with self._changed:  # An edit may have taken the frame away in the meantime.
            for track in run.remaining:
                self._store.put(Row(track, frame, capture.video_time or 0, targets[track]), run.edit)
            run.remaining = {track: left[1:] for track, left in run.remaining.items() if left[1:]}
            if monotonic() > self._save_at or not run.remaining:
                self._store.save()
                self._save_at = monotonic() + CHECKPOINT_SECONDS

    def _end(self, run: Run) -> None:
        with self._changed:
            self._runs.remove(run)
        if tracker := self._trackers.pop(run, None):
            for target in tracker.targets:
                tracker.remove(target)
            self._spare.append(tracker)
        self._store.save()
