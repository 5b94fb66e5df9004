"""An open review: its file, its recording and its tracks."""

import heapq
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from moetrack.runtime.geometry import Size
from moetrack.runtime.locks import exclusive
from moetrack.runtime.outputs.destinations import check_outputs
from moetrack.runtime.outputs.formats import DEFAULT_LABEL
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.outputs.view import StreamInfo, View
from moetrack.runtime.review.file import open_database, settled_setup
from moetrack.runtime.review.positions import Positions
from moetrack.runtime.review.setup import Setup, TelemetrySetup
from moetrack.runtime.review.store import TrackStore
from moetrack.runtime.sources.decoders import Decoder
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.sources.recording import Recording

logger = logging.getLogger("moetrack")


@dataclass(frozen=True)
class Project:
    path: Path
    setup: Setup
    recording: Recording
    length: int
    """In frames."""
    store: TrackStore
    positions: Positions | None = None
    """None without telemetry."""

    def view(self, capture: Capture, length: int | None = None) -> View:
        """The frame with its targets, of which the first is selected."""
        index, recording = capture.index or 0, self.recording
        targets = _labelled(self.store.at(index), self.store.labels())
        step = Step(index, targets, min(targets, default=None), video_time=capture.video_time)
        stream = StreamInfo(recording.modalities, recording.fps, length, goes_on_after=recording.goes_on_after)
        return View(capture.pair, step, stream, self.setup.alignment)

    def steps(self, frames: range) -> Iterator[Step]:
        """One for each frame, without decoding any."""
        by_frame, labels = attrgetter("frame"), self.store.labels()
        rows = heapq.merge(*(self.store.rows(track, frames) for track in labels), key=by_frame)
        following = frames.start
        for frame, group in groupby(rows, by_frame):
            yield from (Step(index, {}, None) for index in range(following, frame))
            found = list(group)
            targets = _labelled({row.track: row.target for row in found}, labels)
            yield Step(frame, targets, found[0].track, video_time=found[0].time)
            following = frame + 1
        yield from (Step(index, {}, None) for index in range(following, frames.stop))

    def frame_at(self, seconds: float) -> int:
        """The nearest, or `length` past the end."""
        capture = self.recording.at_time(seconds) if seconds < self.recording.duration else None
        return (capture.index or 0) if capture else self.length


@contextmanager
def open_project(
    path: Path, given: Setup | None, decoder: Decoder | None = None, telemetry: TelemetrySetup | None = None
) -> Iterator[Project]:
    """Without a setup, the review must exist. A new one in which nothing was done leaves no file.

    `telemetry` takes the place of any that the review has.
    """
    check_outputs([path], [*(given.paths.values() if given else []), *([telemetry.path] if telemetry else [])])
    with exclusive(path):
        setup, is_new = settled_setup(path, given), not path.exists()
        setup = replace(setup, telemetry=telemetry or setup.telemetry)
        recording = setup.open_recording(decoder)
        length, positions = recording.count_frames(), None
        if setup.telemetry and (telemetry or setup.telemetry.path.exists()):
            positions = Positions.read(setup.telemetry, setup, _picture_size(setup, recording), recording.fps)
        elif setup.telemetry:
            logger.warning("%s is gone, so there are no positions; give --telemetry again", setup.telemetry.path)
        with open_database(path, setup) as database:
            store = TrackStore(database, path)
            try:
                yield Project(path, setup, recording, length, store, positions)
            finally:
                if is_new and not store.edit(1):
                    path.unlink(missing_ok=True)


def _picture_size(setup: Setup, recording: Recording) -> Size:
    first = recording.at_frame(0)
    assert first
    return View(first.pair, Step(0, {}, None), StreamInfo(recording.modalities), setup.alignment).size("rgb")


def _labelled(targets: Mapping[int, Target], labels: Mapping[int, str]) -> dict[int, Target]:
    named = {track: label for track, label in labels.items() if label != DEFAULT_LABEL}
    return {track: replace(one, label=named[track]) if track in named else one for track, one in targets.items()}
