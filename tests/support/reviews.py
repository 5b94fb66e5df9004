"""A review of numbered frames, with a tracker whose every box says where it was started and which frame it saw."""

import threading
from contextlib import closing, contextmanager
from functools import partial
from itertools import count

from moetrack.runtime.geometry import checked_box
from moetrack.runtime.result import Result
from moetrack.runtime.review.editor import Editor
from moetrack.runtime.review.project import open_project
from support.live import PATIENCE, until
from support.videos import number_of


class Script:
    """Shared by a review's trackers. They wait at `pause_at` until `resume` is set."""

    def __init__(self, states=None, pause_at=None):
        self.states, self.pause_at = states or {}, pause_at
        self.paused, self.resume = threading.Event(), threading.Event()


class FrameEcho:
    """A result's x is the number of the frame, and the rest of its box is as it was given."""

    alignment, fingerprint = None, "echo"
    starts, candidates = None, ()

    def __init__(self, script):
        self._script, self._boxes, self._ids, self._time = script, {}, count(1), None
        self.labels = {}

    @property
    def targets(self):
        return tuple(self._boxes)

    def check(self, rgb, tir):
        pass

    def close(self):
        pass

    def add(self, rgb, tir, box, time=None):
        box, self._time = checked_box(box, (96, 64)), time
        self._boxes[target := next(self._ids)] = box
        return target

    def remove(self, target):
        del self._boxes[target]

    def update(self, rgb, tir, time=None, **unused):
        assert time > self._time + 0.01
        frame, script, self._time = number_of(rgb), self._script, time
        if frame == script.pause_at and not script.paused.is_set():
            script.paused.set()
            assert script.resume.wait(PATIENCE)
        state = script.states.get(frame, "tracking")
        if isinstance(state, Exception):
            raise state
        reason = None if state == "tracking" else "occluded"
        return {
            target: Result(
                None if state == "lost" else (frame, *box[1:]), 0.5, "tir", {"tir": 0.5}, state, None, reason
            )
            for target, box in self._boxes.items()
        }


@contextmanager
def editing(path, setup=None, script=None):
    script = script or Script()
    open_tracker = partial(FrameEcho, script)
    with open_project(path, setup) as project, closing(Editor(project, open_tracker(), open_tracker)) as editor:
        try:
            yield editor
        finally:
            script.resume.set()


def draw(editor, frame, y, track=None, wait=True):
    track = editor.draw(editor.project.recording.at_frame(frame), (frame, y, 8, 8), track)
    if wait:
        finish(editor)
    return track


def finish(editor):
    until(lambda: not editor.runner.remaining())


def story(editor, track=1):
    """For each frame, the y of the box that it was tracked from; "." if untracked, and "-" if lost."""
    project = editor.project
    targets = [step.targets.get(track) for step in project.steps(range(project.length))]
    assert all(target.box[0] == frame for frame, target in enumerate(targets) if target and target.box)
    return "".join("." if not target else f"{target.box[1]:g}" if target.box else "-" for target in targets)
