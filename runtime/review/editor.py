"""What an operator can do to a review. Each action is one edit, which is saved at once and can be undone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from moetrack.runtime.detection.detections import Detection
from moetrack.runtime.errors import InputError
from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.outputs.formats import DEFAULT_LABEL, ExportFormat, one_line
from moetrack.runtime.outputs.step import Target
from moetrack.runtime.result import Box
from moetrack.runtime.review.exporter import BackgroundExport
from moetrack.runtime.review.project import Project
from moetrack.runtime.review.runs import Run, Runner
from moetrack.runtime.review.store import Edit, Row
from moetrack.runtime.sources.feed import Capture

MAX_LABEL = 60


class Editor:
    """Any thread may call it. `checker` tries each box before it is stored, and `open_tracker` makes more like it.

    No tracking replaces or passes a box that was drawn.
    """

    def __init__(self, project: Project, checker: MultiTracker, open_tracker: Callable[[], MultiTracker]) -> None:
        self.project, self.checker, self._store = project, checker, project.store
        self.news: list[str] = []
        """What became of work in the background, oldest first."""
        self.export: BackgroundExport | None = None
        self.runner = Runner(project.store, project.recording, open_tracker, self.news.append)

    def add(self, capture: Capture, objects: Sequence[Detection]) -> int:
        """Starts a track on each, and follows them together. Returns the first one's id."""
        for one in objects:
            self._check(capture, one.box)
        frame = capture.index or 0
        with self._store.lock:
            first, frames = self._store.unused_id(), self._from(frame + 1, 1)
            with self._editing("new targets" if objects[1:] else "new target", first, frame) as edit:
                for track, (box, _, label) in enumerate(objects, first):
                    self._store.set_label(track, one_line(label or "")[:MAX_LABEL] or DEFAULT_LABEL, edit)
                    self._store.put(Row(track, frame, capture.video_time or 0, Target("tracking", box)), edit)
            if frames:
                boxes = {track: one.box for track, one in enumerate(objects, first)}
                self.runner.submit(Run(edit, frame, 1, boxes, dict.fromkeys(boxes, frames)))
        return first

    def draw(self, capture: Capture, box: Box, track: int | None = None) -> int:
        """Adds a track or corrects one, and follows it on. Returns its id.

        A correction is followed as far as the track had reached, or was about to.
        """
        if track is None:
            return self.add(capture, [Detection(box, 1, None)])
        self._check(capture, box)
        frame = capture.index or 0
        with self._store.lock:
            frames = self._to_correct(self._known(track), frame)
            with self._editing("correction", track, frame) as edit:
                self._clear(track, range(frame, frames.stop), edit)
                self._store.put(Row(track, frame, capture.video_time or 0, Target("tracking", box)), edit)
            if frames:
                self.runner.submit(Run(edit, frame, 1, {track: box}, {track: frames}))
        return track

    def follow(self, tracks: Sequence[int], frame: int, direction: int) -> None:
        """Each goes on from its last trusted box up to this frame. Those that start together are tracked together."""
        with self._store.lock:
            starts: dict[int, dict[int, Box]] = {}
            for track in tracks:
                behind = self._from(frame, -direction)
                row = self._store.first_trusted(self._known(track), behind)
                if row and row.target.box and self._free_after(track, row.frame, direction):
                    starts.setdefault(row.frame, {})[track] = row.target.box
            if not starts:
                raise InputError("there is nothing to track that way from here; draw a box, or go to another frame")
            action = f"tracking {'forward' if direction > 0 else 'backward'}"
            with self._editing(action, tracks[0] if len(tracks) == 1 else None, frame) as edit:
                runs = [
                    Run(edit, start, direction, boxes, {one: self._free_after(one, start, direction) for one in boxes})
                    for start, boxes in starts.items()
                ]
                for track, frames in (item for run in runs for item in run.remaining.items()):
                    self._clear(track, frames, edit)
            for run in runs:
                self.runner.submit(run)

    def trim(self, track: int, frame: int, direction: int) -> None:
        """Removes what lies beyond this frame, up to a box that was drawn further on."""
        with self._editing("trim", track, frame) as edit:
            beyond = self._from(frame + direction, direction)
            frames = self._free_after(self._known(track), frame, direction)
            # With nothing left to trim before it, that box goes too. This is how a wrong one is removed.
            if not self._store.first_any(track, frames) and (given := self._store.first_given(track, beyond)):
                frames = range(beyond.start, self._free_after(track, given.frame, direction).stop, direction)
            self._clear(track, frames, edit)

    def name(self, track: int, label: str) -> None:
        label = " ".join(label.split())
        if not (label and label.isprintable() and len(label) <= MAX_LABEL):
            raise InputError(f"a label has 1 to {MAX_LABEL} printable characters; type another")
        with self._editing("label", track, None) as edit:
            self._store.set_label(self._known(track), label, edit)

    def remove(self, track: int) -> None:
        with self._editing("removal", track, None) as edit:
            self._store.set_label(self._known(track), None, edit)
            self.runner.keep_out(track, self._from(0, 1))

    def undo(self) -> Edit:
        with self._store.lock:
            self._require_no_export()
            if not (edit := self._store.edit(self._store.head)):
                raise InputError("there is nothing to undo")
            self.runner.stop(after_edit=edit.id - 1)
            self._store.move_head(edit.id - 1)
            return edit

    def redo(self) -> Edit:
        with self._store.lock:
            self._require_no_export()
            if not (edit := self._store.edit(self._store.head + 1)):
                raise InputError("there is nothing to redo")
            self._store.move_head(edit.id)
            return edit

    def start_export(self, form: ExportFormat) -> None:
        with self._store.lock:
            self._require_no_export()
            if self.runner.remaining():
                raise InputError("tracking is still going on; wait for it, or stop it")
            self.export = BackgroundExport(self.project, form, self.news.append)

    def stop(self) -> None:
        """Ends the tracking, whose results stay, and any export."""
        self.runner.stop()
        if self.export:
            self.export.cancel()

    def close(self) -> None:
        self.stop()
        self.runner.close()

    def _check(self, capture: Capture, box: Box) -> None:
        self.checker.remove(self.checker.add(*capture.pair, box))

    def _to_correct(self, track: int, frame: int) -> range:
        free = self._free_after(track, frame, 1)
        if not self._store.first_any(track, range(frame, frame + 1)):
            return free
        reached = self._store.first_before_gap(track, range(frame, free.stop))
        stop = reached.frame + 1 if reached else free.stop
        is_going_on = any(one == track and frames[0] == stop for one, frames in self.runner.remaining())
        return free if is_going_on else range(free.start, stop)

    def _free_after(self, track: int, frame: int, direction: int) -> range:
        """The frames before the next box that was drawn."""
        beyond = self._from(frame + direction, direction)
        given = self._store.first_given(track, beyond)
        return range(beyond.start, given.frame, direction) if given else beyond

    def _from(self, frame: int, direction: int) -> range:
        return range(frame, self.project.length if direction > 0 else -1, direction)

    def _clear(self, track: int, frames: range, edit: int) -> None:
        self.runner.keep_out(track, frames)
        self._store.clear(track, frames, edit)

    def _known(self, track: int) -> int:
        if track not in self._store.labels():
            raise InputError(f"target {track} has been removed; choose another")
        return track

    @contextmanager
    def _editing(self, action: str, track: int | None, frame: int | None) -> Iterator[int]:
        with self._store.editing(action, track, frame, self.checker.fingerprint) as edit:
            self._require_no_export()
            yield edit

    def _require_no_export(self) -> None:
        if self.export and self.export.is_running:
            raise InputError("an export is being written; wait for it, or stop it")
