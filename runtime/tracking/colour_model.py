"""Re-identification by colour. The network scores one pedestrian much like another, but their clothes differ."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.geometry import centre_point, size_of
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.settings import Settings

SAMPLES = 36
"""Each way, over a box and a quarter of it more on every side."""


class ColourModel:
    """A running mean of the target's colour histogram, and a gallery of its distractors'.

    A change of light takes a candidate away from both, so it is judged by the ratio of its two distances.
    """

    def __init__(self, box: Box, frame: Frame, settings: Settings) -> None:
        self._settings, self._mean = settings, _histogram(box, frame)
        self._updates, self._updated_at = 1, frame.time
        self._usual = 0.0
        """The target's own distance from the mean."""
        self._gallery: deque[tuple[float, NDArray[np.float32]]] = deque(maxlen=settings.gallery_size)
        """With the time at which each was seen, the oldest first."""
        self._mismatch = Candidate.mismatch
        """The mean over the last few matches."""

    @property
    def was_clean(self) -> bool:
        return self._mismatch < self._settings.colour_tolerance

    @property
    def is_in_doubt(self) -> bool:
        return self._mismatch > self._settings.colour_doubt

    def judged(self, candidate: Candidate, frame: Frame) -> Candidate:
        """With its mismatch and penalty, if the visible camera sees it and there is a distractor to take it for."""
        settings = self._settings
        while self._gallery and self._gallery[0][0] < frame.time - settings.gallery_seconds:
            self._gallery.popleft()
        if not self._gallery or min(candidate.confidence, candidate.scores.get("rgb", 1)) < settings.low_score:
            return candidate
        if self._mean is None or (histogram := _histogram(candidate.box, frame)) is None:
            return candidate
        own = min(_distance(histogram, self._mean), settings.max_colour_distance)
        other = min(_distance(histogram, one) for _, one in self._gallery)
        floor, (least, most) = settings.min_colour_distance, settings.mismatch_range
        mismatch = min(max(math.log((own + floor) / (other + floor)), least), most)
        penalty = settings.colour_weight * max(mismatch - settings.colour_tolerance, 0)
        return replace(candidate, mismatch=mismatch, penalty=penalty)

    def resembles(self, box: Box, frame: Frame) -> bool:
        if self._mean is None or (histogram := _histogram(box, frame)) is None:
            return False
        return _distance(histogram, self._mean) < self._settings.same_colours

    def note(self, match: Candidate) -> None:
        self._mismatch += self._settings.mismatch_rate * (match.mismatch - self._mismatch)

    def restart(self, match: Candidate) -> None:
        """Take a match that may be another object than the last one."""
        self._mismatch = match.mismatch

    def learn(self, box: Box, frame: Frame, other_targets: Sequence[Box]) -> None:
        """The nearest other target is a distractor that needs no scan."""
        settings = self._settings
        if frame.time + frame.interval / 2 < self._updated_at + settings.colour_interval:
            return
        if (histogram := _histogram(box, frame)) is None:
            return
        self._updates, self._updated_at = self._updates + 1, frame.time
        if self._mean is not None:  # Otherwise the visible camera was missing at the start.
            rate = max(settings.colour_rate, 1 / self._updates)
            self._usual += rate * (_distance(histogram, self._mean) - self._usual)
            histogram = self._mean + rate * (histogram - self._mean)
        self._mean = histogram / math.sqrt(histogram @ histogram)
        distances = {other: abs(centre_point(other) - centre_point(box)) for other in other_targets}
        nearest = min(distances, key=distances.__getitem__, default=None)
        if nearest and distances[nearest] < settings.search_factor * size_of(box) / 2:
            self.learn_distractor(nearest, frame)

    def learn_distractor(self, box: Box, frame: Frame) -> None:
        """One in the target's own colours would make every match a toss-up, and so is left to the motion filter."""
        least = self._settings.distinct * (self._usual + self._settings.min_colour_distance)
        histogram = _histogram(box, frame)
        if self._mean is not None and histogram is not None and _distance(histogram, self._mean) > least:
            self._gallery.append((frame.time, histogram))


def _distance(histogram: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    """The squared Hellinger distance, from 0 to 1, of two histograms that are stored as their square roots."""
    return 1 - float(histogram @ other)


def _histogram(box: Box, frame: Frame) -> NDArray[np.float32] | None:
    if not frame.device or "rgb" not in frame.pictures:
        return None
    x, y, w, h = box
    region = x - w / 4, y - h / 4, 1.5 * w, 1.5 * h
    return _native.colour_histogram(frame.device.sample_colours(frame.pictures["rgb"], region, SAMPLES, SAMPLES))
