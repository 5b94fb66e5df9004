"""Re-identification by colour. The network scores one pedestrian much like another, but their clothes differ."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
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

    def judged(self, candidate: Candidate, frame: Frame, *, is_sought: bool) -> Candidate:
        """If the visible camera sees it: with its mismatch among distractors, and its penalty after a miss."""
        settings = self._settings
        self._forget(frame.time - settings.gallery_seconds)
        is_seen = min(candidate.score, candidate.scores.get("rgb", 1)) >= settings.low_score
        if not (is_seen and (self._gallery or is_sought)):
            return candidate
        if self._mean is None or (histogram := _histogram(candidate.box, frame)) is None:
            return candidate
        own = min(_distance(histogram, self._mean), settings.max_colour_distance)
        candidate = replace(candidate, penalty=settings.colour_penalty * max(own - settings.same_colours, 0))
        if not self._gallery:
            return candidate
        other = min(_distance(histogram, one) for _, one in self._gallery)
        floor, (least, most) = settings.min_colour_distance, settings.mismatch_range
        mismatch = min(max(math.log((own + floor) / (other + floor)), least), most)
        return replace(candidate, mismatch=mismatch)

    def resembles(self, box: Box, frame: Frame) -> bool:
        if self._mean is None or (histogram := _histogram(box, frame)) is None:
            return False
        return _distance(histogram, self._mean) < self._settings.same_colours

    def preference(self, box: Box, other: Box, frame: Frame) -> float:
        """Positive if the first box's colours are nearer the target's. It is the logarithm of a ratio."""
        first, second = _histogram(box, frame), _histogram(other, frame)
        if self._mean is None or first is None or second is None:
            return 0.0
        floor = self._settings.min_colour_distance
        return math.log((_distance(second, self._mean) + floor) / (_distance(first, self._mean) + floor))

    def note(self, match: Candidate) -> None:
        self._mismatch += self._settings.mismatch_rate * (match.mismatch - self._mismatch)

    def restart(self, match: Candidate) -> None:
        """Take a match that may be another object than the last one."""
        self._mismatch = match.mismatch

    def learn(self, box: Box, frame: Frame) -> None:
        """Take the box of a match that is surely the target."""
        settings = self._settings
        if (histogram := self._next_histogram(box, frame)) is None:
            return
        self._updates += 1
        rate = max(settings.colour_rate, 1 / self._updates)
        if self._mean is not None:  # Otherwise the visible camera was missing at the start.
            self._usual += rate * (_distance(histogram, self._mean) - self._usual)
        self._blend(histogram, rate)
        # The light may take the target into the colours of a neighbour who is long gone.
        self._forget(frame.time - settings.neighbour_seconds)

    def adapt(self, box: Box, frame: Frame) -> None:
        """Take the box of a match in doubtful colours that has nobody near it, so that no doubt lasts for ever."""
        if (histogram := self._next_histogram(box, frame)) is not None:
            self._blend(histogram, self._settings.doubtful_colour_rate)
            distinct = [entry for entry in self._gallery if self._is_distinct(entry[1], self._usual)]
            self._gallery = deque(distinct, self._gallery.maxlen)

    def learn_distractors(self, boxes: Sequence[Box], target: Box, frame: Frame) -> None:
        if not boxes or self._mean is None or (own := _histogram(target, frame)) is None:
            return
        # A change of light takes the target from its mean as far as it takes its twin.
        usual = max(self._usual, _distance(own, self._mean))
        for box in boxes:
            histogram = _histogram(box, frame)
            if histogram is not None and self._is_distinct(histogram, usual):
                self._gallery.append((frame.time, histogram))

    def is_due(self, frame: Frame) -> bool:
        return frame.time + frame.interval / 2 >= self._updated_at + self._settings.colour_interval

    def _is_distinct(self, histogram: NDArray[np.float32], usual: float) -> bool:
        """A distractor in the target's colours would make every match a toss-up, so it is left to the filter."""
        least = self._settings.distinct * (usual + self._settings.min_colour_distance)
        return self._mean is not None and _distance(histogram, self._mean) > least

    def _next_histogram(self, box: Box, frame: Frame) -> NDArray[np.float32] | None:
        if not self.is_due(frame):
            return None
        self._updated_at = frame.time
        return _histogram(box, frame)

    def _blend(self, histogram: NDArray[np.float32], rate: float) -> None:
        mean = histogram if self._mean is None else self._mean + rate * (histogram - self._mean)
        self._mean = mean / math.sqrt(mean @ mean)

    def _forget(self, before: float) -> None:
        while self._gallery and self._gallery[0][0] < before:
            self._gallery.popleft()


def _distance(histogram: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    """The squared Hellinger distance, from 0 to 1, of two histograms that are stored as their square roots."""
    return 1 - float(histogram @ other)


def _histogram(box: Box, frame: Frame) -> NDArray[np.float32] | None:
    if not frame.device or "rgb" not in frame.pictures:
        return None
    x, y, w, h = box
    region = x - w / 4, y - h / 4, 1.5 * w, 1.5 * h
    return _native.colour_histogram(frame.device.sample_colours(frame.pictures["rgb"], region, SAMPLES, SAMPLES))
