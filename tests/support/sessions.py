"""A tracker that follows a script, and views made by hand, for testing what surrounds the real one."""

from itertools import count

import numpy as np

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.outputs.view import StreamInfo, View


class ScriptedTracker:
    """Each entry of the script is one frame's: a result for every target, a dict of them by id, or an exception."""

    description, config = "scripted", ModelConfig()
    starts, candidates = None, ()

    def __init__(self, script, alignment=None):
        self.alignment, self.targets, self.calls = alignment, [], []
        self.labels = {}
        self._script, self._ids = iter(script), count(1)

    def check(self, rgb, tir):
        pass

    def add(self, rgb, tir, box, time=None):
        self.targets.append(next(self._ids))
        return self.targets[-1]

    def remove(self, target):
        self.targets.remove(target)

    def update(self, rgb, tir, time=None, detections=None, pose=None):
        self.calls[-8:] = [*self.calls[-7:], (rgb is not None, tir is not None, time)]
        outcome = next(self._script)
        if isinstance(outcome, BaseException):
            raise outcome
        return {target: outcome[target] if isinstance(outcome, dict) else outcome for target in self.targets}


def view_of(state, box=None, others=(), **step):
    """A 200x100 visible picture. Target 1 is selected, unless the state is "idle", and `others` are boxes from id 2."""
    targets = {} if state == "idle" else {1: Target(state, box)}
    targets |= {number: Target("tracking", other) for number, other in enumerate(others, 2)}
    step = Step(0, targets, None if state == "idle" else 1, **step)
    return View((np.zeros((100, 200, 3), np.uint8), None), step, StreamInfo(("rgb",), is_live=True))
