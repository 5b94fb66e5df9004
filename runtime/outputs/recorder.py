"""The sink that writes a run's files, and pushes them to the disk as they grow."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from moetrack.runtime.claims import CHECKPOINT_SECONDS, Claim, is_stream
from moetrack.runtime.errors import writing
from moetrack.runtime.outputs.background import BackgroundWriter
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.formats import BoxFormat
from moetrack.runtime.outputs.lines import LineFile
from moetrack.runtime.outputs.log import log_line
from moetrack.runtime.outputs.maps import GEOJSON, KML, MapWriter
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.outputs.tracks import track_writer
from moetrack.runtime.outputs.view import View

_STEP_BACKLOG = 4096
"""Over two minutes at 30 frames a second. Steps hold no pictures."""
_VIEW_BACKLOG = 16


class Recorder:
    """No file is touched before the first view, by when the tracker has accepted the first pictures and boxes.

    `captions`, if any, has one for each frame of the video. `may_add` says that an operator can add targets, and
    `has_positions` that there is telemetry.
    """

    def __init__(
        self,
        destinations: Destinations,
        claim: Claim,
        *,
        box_format: BoxFormat = "boxes",
        captions: Sequence[str] = (),
        may_add: bool = False,
        has_positions: bool = False,
    ) -> None:
        self._destinations, self._claim, self._captions, self._may_add = destinations, claim, captions, may_add
        self._box_format, self._has_positions, self._is_open = box_format, has_positions, False
        self._texts: list[Callable[[Step], None]] = []
        self._video: BackgroundWriter[View] | None = None
        self._stack = ExitStack()

    def __call__(self, view: View) -> None:
        if not self._is_open:
            self._open(view)
        for write in self._texts:
            write(view.step)
        if self._video:
            self._video.put(view)

    @property
    def video_has_failed(self) -> bool:
        return self._video is not None and self._video.failure is not None

    def close(self) -> None:
        self._stack.close()

    def _open(self, first: View) -> None:
        self._is_open, names, enter = True, self._destinations, self._stack.enter_context
        for path in names.paths:
            if not is_stream(path):
                path.write_bytes(b"")
        enter(_checkpointing(self._claim))
        if names.boxes:
            file = enter(closing(LineFile(names.boxes)))
            writer = track_writer(
                file, self._box_format, first, may_add=self._may_add, has_positions=self._has_positions
            )
            self._add_text(file.name, enter(writer), first)
        if names.log:
            log = enter(closing(LineFile(names.log)))
            self._add_text(log.name, lambda step: log.write(log_line(step)), first)
        for name, form in ((names.geojson, GEOJSON), (names.kml, KML)):
            if name:
                self._add_text(str(name), enter(closing(MapWriter(name, form))).write, first)
        if names.video:
            self._open_video(names.video, first)

    def _add_text(self, name: str, write: Callable[[Step], None], first: View) -> None:
        # Waking a thread costs more than writing a line, so only cameras, which cannot wait for a slow disk, get one.
        if first.stream.is_live:
            write = self._stack.enter_context(closing(BackgroundWriter(name, write, _STEP_BACKLOG, live=True))).put
        self._texts.append(write)

    def _open_video(self, path: Path, first: View) -> None:
        # FFmpeg is slow to load, and most runs do without it.
        from moetrack.runtime.outputs.overlay import Overlay
        from moetrack.runtime.outputs.video import VideoWriter

        writer = VideoWriter(path, Overlay(first, self._captions), first.stream)
        self._stack.callback(writing(path)(writer.close))
        self._video = BackgroundWriter(str(path), writer.write, _VIEW_BACKLOG, live=first.stream.is_live)
        self._stack.callback(self._video.close)


@contextmanager
def _checkpointing(claim: Claim) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        claim.checkpoint()
        while not done.wait(CHECKPOINT_SECONDS):
            claim.checkpoint()

    thread = threading.Thread(target=repeat, name="checkpoint", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        claim.checkpoint()
