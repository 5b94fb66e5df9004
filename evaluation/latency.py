"""Tracking as if a camera set the pace: frames pass while the tracker works, and its answers come late.

The clock is simulated from the measured time of each `update`, so that decoding does not count. It starts once the
tracker has been initialised.
"""

from dataclasses import replace

import numpy as np

from moetrack.evaluation.measures import Floats
from moetrack.evaluation.runner import Action, Start, Supervisor
from moetrack.evaluation.tracks import Track


class KeepUpWithCamera(Supervisor):
    """When it is free, the tracker takes the newest frame that has arrived."""

    def __init__(self, start: Start, fps: float) -> None:
        self._last, self._fps, self.camera_fps = start.frames[-1], fps, fps
        self._free_at = float(start.frames[start.row])  # In frames: frame i arrives at time i.

    def step(self, frame: int) -> Action:
        return "skip" if frame + 1 <= self._free_at and frame < self._last else "track"

    def observe(self, frame: int, box: Floats, seconds: float) -> None:
        self._free_at = _finish(self._free_at, frame, seconds, self._fps)


def as_seen(track: Track, fps: float, allowed_delay: float) -> Track:
    """Each frame gets the last answer finished `allowed_delay` frames after it arrived, or else the first box."""
    assert track.seconds is not None and track.confidence is not None
    first = track.given[0]
    answered, finished = [first], [float(first)]
    for row in np.flatnonzero(np.isfinite(track.seconds)):
        answered.append(int(row))
        finished.append(_finish(finished[-1], int(row), track.seconds[row], fps))
    rows = np.arange(len(track.frames))
    newest = np.array(answered)[np.maximum(np.searchsorted(finished, rows + allowed_delay, "right") - 1, 0)]
    shown = np.minimum(newest, rows)
    states = None if track.states is None else track.states[shown]
    return replace(track, boxes=track.boxes[shown], confidence=track.confidence[shown], states=states)


def _finish(free_at: float, frame: int, seconds: float, fps: float) -> float:
    return max(free_at, frame) + seconds * fps
