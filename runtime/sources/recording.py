"""One or two cameras' recordings, paired by time. Any moment can be read without reading what comes before it."""

import logging
import math
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from itertools import chain, count, takewhile
from pathlib import Path

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.decoders import Decoder
from moetrack.runtime.sources.feed import MAX_SKEW, Capture
from moetrack.runtime.sources.frames import Decoded, Frame
from moetrack.runtime.sources.prefetch import prefetch
from moetrack.runtime.sources.regions import Region, split
from moetrack.runtime.sources.timelines import open_timelines

logger = logging.getLogger("moetrack")

_RAGGED_END = 1.0
"""Seconds. Two cameras stop at slightly different moments, and so small a difference is no news."""
NEAR_FRAMES = 30
"""Frames that are quicker to decode than to seek over."""


class Recording:
    """The visible camera leads, or else the only one: it gives each capture its frame number and time.

    It holds no file open, so several threads can read it at once.
    """

    def __init__(
        self,
        paths: Mapping[Modality, Path],
        regions: Mapping[Modality, Region] | None = None,
        tir_offset: float = 0,
        decoder: Decoder | None = None,
    ) -> None:
        """`tir_offset` is the number of seconds by which the thermal recording started after the visible one."""
        self.modalities = tuple(modality for modality in MODALITIES if modality in paths)
        self._regions, self._offset = regions or {}, tir_offset
        distinct = [paths[modality] for modality in self.modalities]
        if len(set(distinct)) == 1 and not tir_offset:  # A picture that holds both sensors is decoded once.
            distinct = distinct[:1]
        self._lead, *others = open_timelines(distinct, decoder)
        self._thermal = others[0] if others else None
        self.fps = self._lead.fps or 1 / self._lead.interval
        self.duration = self._lead.duration
        """Seconds, by the files' headers."""
        self._thermal_end = (self._lead if self._thermal is None else self._thermal).duration + tir_offset
        if tir_offset >= self.duration or self._thermal_end <= 0:
            raise InputError(f"with an offset of {tir_offset:g} s the two recordings do not overlap; correct it")
        if self._thermal_end > self.duration + _RAGGED_END:
            self.duration = self._thermal_end

    def captures(self, start: float = 0, end: float = math.inf) -> Generator[Capture, None, None]:
        """From the frame nearest to `start` until before the one nearest to `end`. Each camera is decoded ahead."""
        start, end = (time - self._lead.interval / 2 for time in (start, end))
        with ExitStack() as readers:
            frames = readers.enter_context(closing(prefetch(self._lead.read(start))))
            if self._thermal is not None:  # Its truth would be its length, which means reading it all.
                thermal = readers.enter_context(closing(prefetch(self._thermal.read(start - self._offset - MAX_SKEW))))
                captures = self._paired(frames, _Nearest(thermal, self._thermal.interval, self._offset), start)
            else:
                captures = (self._capture(one.index, one.time, one.picture, one.picture) for one in frames)
            yield from takewhile(lambda capture: (capture.video_time or 0) < end, captures)

    def at_time(self, seconds: float) -> Capture | None:
        """The nearest frame, or None past the end."""
        with closing(self.captures(seconds)) as captures:
            return next(captures, None)

    def at_frame(self, index: int) -> Capture | None:
        """The frame of this number, or None past the end."""
        with closing(self.from_frame(index)) as captures:
            return next(captures, None)

    def goes_on_after(self, seconds: float) -> bool:
        with closing(self.captures(seconds)) as captures:
            return any((capture.video_time or 0) > seconds for capture in captures)

    def count_frames(self) -> int:
        """From now on a frame has the same number however it is reached, which can take one reading of the file."""
        self._lead.number_exactly()
        back = self._lead.interval
        while True:  # A cut file's header promises frames that it does not hold.
            start = max(self.duration - back, 0)
            count = max(((capture.index or 0) + 1 for capture in self.captures(start)), default=0)
            if count or not start:
                return count
            back *= 4

    def key_frame_before(self, index: int) -> int:
        """The last frame up to this one that takes no other to decode, if the rate is steady."""
        return min(round(self._lead.key_time(min((index + 0.4) / self.fps, self._lead.duration)) * self.fps), index)

    def from_frame(self, index: int) -> Generator[Capture, None, None]:
        """The captures from the frame of this number on."""
        low, high, time = 0.0, self.duration, index / self.fps
        while True:
            with closing(self.captures(time)) as captures:
                found = next(captures, None)
                ahead = -math.inf if found is None else index - (found.index or 0)
                if 0 <= ahead <= NEAR_FRAMES or high - low < 1e-3:
                    yield from (one for one in chain([found], captures) if one and (one.index or 0) >= index)
                    return
            # At an uneven rate the guess misses, so the search narrows from both sides.
            low, high = (time, high) if ahead > 0 else (low, min(time, high))
            guess = time + ahead / self.fps
            time = guess if low < guess < high else (low + high) / 2

    def _paired(self, frames: Iterator[Frame], thermal: "_Nearest", start: float) -> Iterator[Capture]:
        interval, has_said = self._lead.interval, False
        index = math.ceil(start / interval) - 1
        time = index * interval
        for frame in frames:
            index, time = frame.index, frame.time
            yield self._capture(index, time, frame.picture, thermal.at(time))
            if not has_said and time > thermal.end + _RAGGED_END:
                logger.warning("the thermal recording has ended; going on with the visible one alone")
                has_said = True
        if self._thermal_end <= min(time + interval, self._lead.duration) + _RAGGED_END:
            return
        # The captures keep the visible camera's rate, so that frame numbers go on measuring time.
        logger.warning("the visible recording has ended; going on with the thermal one alone")
        for step in count(1):
            if (picture := thermal.at(time + step * interval)) is not None:
                yield self._capture(index + step, time + step * interval, None, picture)
            elif thermal.end < math.inf:
                return

    def _capture(self, index: int, time: float, rgb: Decoded | None, tir: Decoded | None) -> Capture:
        pair = rgb if "rgb" in self.modalities else None, tir if "tir" in self.modalities else None
        return Capture(split(pair, self._regions), video_time=time, index=index)


class _Nearest:
    """Walks through one camera's frames, giving the nearest to each of a rising series of times."""

    def __init__(self, frames: Iterator[Frame], interval: float, offset: float) -> None:
        self._frames, self._offset = frames, offset
        # A frame a whole interval away stands beside a missing one, and would show the target in the wrong place.
        self._reach = min(MAX_SKEW, 0.9 * interval)
        self._current, self._next = next(frames, None), next(frames, None)

    @property
    def end(self) -> float:
        """The last frame's time, or infinity while more are to come."""
        return math.inf if self._next else self._current.time + self._offset if self._current else -math.inf

    def at(self, time: float) -> Decoded | None:
        time -= self._offset
        while self._current and self._next and self._next.time - time < time - self._current.time:
            self._current, self._next = self._next, next(self._frames, None)
        return self._current.picture if self._current and abs(self._current.time - time) <= self._reach else None
