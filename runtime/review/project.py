"""An open review: its file, its recording and its tracks."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from moetrack.runtime.locks import exclusive
from moetrack.runtime.outputs.destinations import check_outputs
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.outputs.view import StreamInfo, View
from moetrack.runtime.review.file import open_database, settled_setup
from moetrack.runtime.review.setup import Setup
from moetrack.runtime.review.store import TrackStore
from moetrack.runtime.sources.decoders import Decoder
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.sources.recording import Recording


@dataclass(frozen=True)
class Project:
    path: Path
    setup: Setup
    recording: Recording
    length: int
    """In frames."""
    store: TrackStore

    def view(self, capture: Capture, length: int | None = None) -> View:
        """The frame with its targets, of which the first is selected."""
        index, recording = capture.index or 0, self.recording
        targets = self.store.at(index)
        step = Step(index, targets, min(targets, default=None), video_time=capture.video_time)
        stream = StreamInfo(recording.modalities, recording.fps, length, goes_on_after=recording.goes_on_after)
        return View(capture.pair, step, stream, self.setup.alignment)

    def steps(self, frames: range) -> Iterator[Step]:
        """One for each frame, without decoding any."""
        by_frame = attrgetter("frame")
        rows = heapq.merge(*(self.store.rows(track, frames) for track in self.store.labels()), key=by_frame)
        following = frames.start
        for frame, group in groupby(rows, by_frame):
            yield from (Step(index, {}, None) for index in range(following, frame))
            found = list(group)
            yield Step(frame, {row.track: row.target for row in found}, found[0].track, video_time=found[0].time)
            following = frame + 1
        yield from (Step(index, {}, None) for index in range(following, frames.stop))

    def frame_at(self, seconds: float) -> int:
        """The nearest, or `length` past the end."""
        capture = self.recording.at_time(seconds) if seconds < self.recording.duration else None
        return (capture.index or 0) if capture else self.length


@contextmanager
def open_project(path: Path, given: Setup | None, decoder: Decoder | None = None) -> Iterator[Project]:
    """Without a setup, the review must exist. A new one in which nothing was done leaves no file."""
    check_outputs([path], list(given.paths.values()) if given else [])
    with exclusive(path):
        setup, is_new = settled_setup(path, given), not path.exists()
        recording = setup.open_recording(decoder)
        length = recording.count_frames()
        with open_database(path, setup) as database:
            store = TrackStore(database, path)
            try:
                yield Project(path, setup, recording, length, store)
            finally:
                if is_new and not store.edit(1):
                    path.unlink(missing_ok=True)
