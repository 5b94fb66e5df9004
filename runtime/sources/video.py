"""A video file, read through PyAV: by time as a player would, or by position as a data set labels it."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av

from moetrack.runtime.errors import InputError
from moetrack.runtime.pictures import MAX_SIDE
from moetrack.runtime.sources.conversion import Converter, Orientation
from moetrack.runtime.sources.decoders import DecoderFailure, nvdec
from moetrack.runtime.sources.frames import Decoded, Frame, Picture, check_size
from moetrack.runtime.sources.video_stream import StreamFrame, damaged, open_stream

logger = logging.getLogger("moetrack")

_TIME_TOLERANCE = 1e-6


@dataclass(frozen=True)
class _Index:
    times: list[float]
    key_frames: list[int]
    """The positions after the first at which decoding can start."""


class VideoFile:
    """Opening it reads only its header and its first frame."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._on_nvdec = False
        with open_stream(path) as stream:
            first = next(stream.frames(), None)
        if first is None:
            raise damaged(path, f"no frame can be decoded, or they are over {MAX_SIDE} px a side")
        self.fps, self.interval, self.first_time = stream.fps, stream.interval, first.time
        self._is_timed, self._stated_duration = stream.is_timed, stream.duration
        self._lists_frames, self._numbers_by_time = stream.lists_frames, False
        self._orientation = Orientation.of(first.frame)
        self._stored_size = first.frame.width, first.frame.height
        self._shown_size = round(first.frame.width * stream.pixel_aspect), first.frame.height
        check_size(path, *self._shown_size)

    @property
    def duration(self) -> float:
        return self._stated_duration or self.times[-1] + self.interval

    @property
    def times(self) -> list[float]:
        """Seconds, for each frame. Finding them reads the whole file, though mostly without decoding it."""
        return self._index.times

    @cached_property
    def _index(self) -> _Index:
        if self._is_timed:
            with open_stream(self.path) as stream:
                frames = [frame for frame in stream.packet_times() if frame[0] >= self.first_time]
            times = [time for time, _ in frames]
            if len(set(times)) == len(times):  # Files that were joined end to end repeat their times.
                return _Index(times, [index for index, (_, is_key) in enumerate(frames) if is_key and index])
        with open_stream(self.path) as stream:  # Only the decoder can tell which packets become frames.
            return _Index([frame.time for frame in stream.frames()], [])

    def use_nvdec(self) -> None:
        """Has `read` decode on the GPU. Raises DecoderFailure if that cannot decode the first frame."""
        hardware = nvdec()
        try:
            with open_stream(self.path, hardware) as stream:
                next(stream.frames())
        except (InputError, RuntimeError, StopIteration):
            raise DecoderFailure("it does not take this video") from None
        self._on_nvdec = True

    def number_exactly(self) -> None:
        if self._is_timed and not self._lists_frames:
            # Without key frames to seek to, as in files that were joined end to end, decoding starts at the start.
            self._is_timed = self._numbers_by_time = bool(self._index.key_frames)

    def key_time(self, seconds: float) -> float:
        if not self._is_timed:
            return 0
        with open_stream(self.path) as stream:
            return stream.key_time(seconds)

    def read(self, start: float) -> Generator[Frame, None, None]:
        convert, time = Converter(self._shown_size, self._orientation), None
        with open_stream(self.path, nvdec() if self._on_nvdec else None) as stream:
            stream.codec.thread_type, stream.codec.thread_count = "AUTO", 1 if self._on_nvdec else 0
            has_warned = False
            for one in stream.frames(start, self.first_time if self._is_timed else None):
                if stream.damaged_at is not None and not has_warned:
                    logger.warning("%s is damaged near %.1f s; going on with what can be decoded", self.path, one.time)
                    has_warned = True
                time = one.time
                index = bisect_left(self.times, time - _TIME_TOLERANCE) if self._numbers_by_time else one.index
                yield Frame(convert(one.frame), index, time)
            if stream.is_cut_short and time is not None:
                logger.warning("%s is cut short: it ends at %.1f s", self.path, time + self.interval)

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Picture]:
        return map(self._converter().to_array, self._by_position(range(len(self)), threads=0))  # FFmpeg chooses.

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        return map(self._converter().to_array, self._by_position(self._within(indices)))

    def decoded(self, indices: Sequence[int]) -> Iterator[Decoded]:
        return map(self._converter(), self._by_position(self._within(indices)))

    def _converter(self) -> Converter:
        return Converter(self._stored_size, self._orientation)  # Labels are in stored pixels, square or not.

    def _within(self, indices: Sequence[int]) -> list[int]:
        return [range(len(self))[index] for index in indices]

    def _by_position(self, indices: Sequence[int], threads: int = 1) -> Iterator[av.VideoFrame]:
        """More threads decode ahead, which is wasted on a few scattered frames."""
        position, frames, key_frames = -1, self._checked_from(0, threads), self._index.key_frames
        for index in indices:
            if index < position or bisect_right(key_frames, index) > bisect_right(key_frames, position + 1):
                position, frames = index - 1, self._checked_from(index, threads)
            while position < index:
                position, one = position + 1, next(frames)
            yield one.frame

    def _checked_from(self, index: int, threads: int) -> Iterator[StreamFrame]:
        """A frame that is missing would put every later one under the wrong label."""
        start = self.times[index] - _TIME_TOLERANCE
        with open_stream(self.path) as stream:
            stream.codec.thread_type, stream.codec.thread_count = "AUTO", threads
            with closing(stream.frames(start, self.first_time if self._index.key_frames else None)) as frames:
                for one in frames:
                    if one.frame.is_corrupt or abs(one.time - self.times[index]) > _TIME_TOLERANCE:
                        break
                    yield one
                    index += 1
        raise damaged(self.path, f"frame {index} of {len(self)} cannot be decoded")
