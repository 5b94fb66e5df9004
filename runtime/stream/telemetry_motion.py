"""Camera motion from telemetry, for the frames on which the picture does not tell.

Telemetry may be late, coarse or blind to the gimbal, so it is scored against the picture whenever that does tell.
Until it has proved itself, it is only a second guess.
"""

import cmath
import math
from collections import deque

import cv2
import numpy as np

from moetrack.runtime.geo.picture_motion import picture_motion
from moetrack.runtime.geo.position import Orientation
from moetrack.runtime.geometry import Size
from moetrack.runtime.stream.camera_motion import estimate_motion
from moetrack.runtime.stream.frame import CameraMotion
from moetrack.runtime.stream.similarity import IDENTITY, Similarity
from moetrack.runtime.stream.thumbnail import Thumbnail

DELAYS = np.arange(16) / 30
"""Seconds by which the pictures may be behind the telemetry, as live video is."""
MEMORY = 2.0
"""Seconds of compared frames after which a comparison counts for about a third."""
MAX_UNEXPLAINED = 0.1
"""The share of the picture's squared motion that proven telemetry may leave unexplained."""
MIN_MOTION = 0.005
"""Of the picture's diagonal in one frame. Less than that loses no target, so it earns no second search."""
_HISTORY = 128
"""Frames, which cover the longest delay at up to 250 a second."""


class TelemetryMotion:
    """Motions are added and compared as two complex numbers: the centre's shift in diagonals, and log(linear) / 4."""

    def __init__(self, size: Size) -> None:
        self._size, self._centre, self._diagonal = size, complex(*size) / 2, math.hypot(*size)
        self.expected: Similarity | None = None
        """The motion since the frame before, if both have a pose."""
        self._pose: Orientation | None = None
        self._times: deque[float] = deque(maxlen=_HISTORY)
        self._path = np.zeros((2, _HISTORY), complex)
        """The sum of the motions up to each of those times, newest last."""
        self._candidates = np.zeros((2, len(DELAYS)), complex)
        """[2, delays]: this frame's motion at each delay."""
        self._errors, self._motion = np.zeros(len(DELAYS)), 0.0
        """Fading sums of the squared error at each delay, and of the squared motion that the picture showed."""

    def advance(self, pose: Orientation | None, time: float) -> None:
        """For each frame that has a new picture."""
        before, self._pose, self.expected = self._pose, pose, None
        if not (before and pose and (motion := picture_motion(before, pose, self._size))):
            self._times.clear()
            self._times.append(time)
            return
        self._times.append(time)
        self._path[:, :-1] = self._path[:, 1:]
        self._path[:, -1] += self._parts(motion)
        times, ends = np.array(self._times), np.subtract.outer((self._times[-2], time), DELAYS)
        places = np.array([np.interp(ends, times, part[-len(times) :]) for part in self._path])
        self._candidates = places[:, 1] - places[:, 0]
        shift, turn = self._candidates[:, self._errors.argmin()].tolist()
        linear = cmath.exp(4 * turn)
        self.expected = Similarity(linear, shift * self._diagonal + self._centre - linear * self._centre)

    def complete(self, seen: CameraMotion) -> CameraMotion:
        """What the picture showed; or, where it showed nothing, what is expected."""
        if (expected := self.expected) is None:
            return seen
        if seen.motion:
            if seen.continuity == "continuous" and self._times[-2] - self._times[0] >= DELAYS[-1]:
                self._score(seen.motion)
            return seen
        fallback = seen.second_guess or IDENTITY
        is_large = math.hypot(*map(abs, self._parts(expected))) > MIN_MOTION
        if self._errors.min() < MAX_UNEXPLAINED * self._motion:
            return CameraMotion(seen.continuity, expected, fallback if is_large else seen.second_guess)
        return seen._replace(second_guess=expected) if is_large and not seen.second_guess else seen

    def _score(self, motion: Similarity) -> None:
        (shift, turn), (shifts, turns) = self._parts(motion), self._candidates
        kept = math.exp((self._times[-2] - self._times[-1]) / MEMORY)
        self._errors = kept * self._errors + np.abs(shifts - shift) ** 2 + np.abs(turns - turn) ** 2
        self._motion = kept * self._motion + abs(shift) ** 2 + abs(turn) ** 2

    def _parts(self, motion: Similarity) -> tuple[complex, complex]:
        """A typical point is a quarter of the diagonal from the centre, which puts both on one scale."""
        return (motion(self._centre) - self._centre) / self._diagonal, cmath.log(motion.linear) / 4


def refine(before: Thumbnail, after: Thumbnail, guess: Similarity) -> Similarity | None:
    """Optical flow from a starting guess, in thumbnail pixels. None unless the pictures bear it out."""
    if guess.zoom >= 1:
        return _refine_inwards(before, after, guess)
    back = _refine_inwards(after, before, guess.inverse)  # Only the narrower view is wholly within the other.
    return back and back.inverse


def _refine_inwards(before: Thumbnail, after: Thumbnail, guess: Similarity) -> Similarity | None:
    # OpenCV's origin is the centre of the first pixel, and ours is its corner.
    linear, shift = guess.linear, guess(0.5 + 0.5j) - (0.5 + 0.5j)
    matrix = np.array([(linear.real, -linear.imag, shift.real), (linear.imag, linear.real, shift.imag)])
    moved = cv2.warpAffine(before, matrix, after.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    as_blurred = cv2.GaussianBlur(after, (0, 0), guess.zoom / 2)
    rest = estimate_motion(np.asarray(moved, np.uint8), np.asarray(as_blurred, np.uint8))
    return rest and rest.after(guess)
