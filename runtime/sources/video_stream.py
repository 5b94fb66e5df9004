"""One pass of FFmpeg over a video file: seeking, decoding, and giving each frame its number and time."""

from bisect import bisect_left
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise
from math import inf
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.conversion import Packet
from moetrack.runtime.sources.frames import check_size
from moetrack.runtime.sources.metadata import ANY_METADATA

_UNSTATED_RATE = 30
_HEADER_SLACK = 0.5
"""Seconds by which a whole file may end before its stated duration. WMV with sound overstates it."""


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged or not a video ({cause}); copy it again, or re-encode what is left")


@contextmanager
def open_stream(path: Path, hardware: HWAccel | None = None) -> Iterator["VideoStream"]:
    try:
        # An absolute path, or FFmpeg would take "vol:12.mp4" for a URL.
        with av.open(str(path.absolute()), hwaccel=hardware, **ANY_METADATA) as container:
            yield VideoStream(path, container)
    except av.FFmpegError as error:
        with path.open("rb") as file:
            is_mp4 = file.read(8).endswith(b"ftyp")
        if is_mp4 and isinstance(error, av.InvalidDataError | av.EOFError):
            raise InputError(
                f"{path} is damaged: its index is missing, as when a camera loses power; "
                "let the camera repair it, or rebuild the index with untrunc"
            ) from error
        raise damaged(path, error.strerror or "it cannot be read") from error


@dataclass(frozen=True)
class StreamFrame:
    frame: av.VideoFrame
    index: int
    time: float


class VideoStream:
    def __init__(self, path: Path, container: InputContainer) -> None:
        videos = [one for one in container.streams.video if not one.disposition & Disposition.attached_pic]
        if not videos or container.format.name == "tty":  # FFmpeg can "play" text files.
            raise InputError(f"{path} holds no video; give a video file or a folder of frames")
        self._container, self._stream = container, videos[0]
        stream, self._kind = self._stream, container.format.name.split(",")[0]
        if stream.codec_context is None:
            raise damaged(path, "FFmpeg has no decoder for it")
        self.codec = stream.codec_context
        check_size(path, self.codec.width, self.codec.height)

        rate = stream.average_rate if self._kind == "mov" else stream.guessed_rate
        self.fps = float(rate) if rate else None
        self.interval = 1 / (self.fps or _UNSTATED_RATE)
        self.pixel_aspect = stream.sample_aspect_ratio or Fraction(1)
        self._tick, self._origin = float(stream.time_base or 1), stream.start_time or 0
        # Bare streams store no times. AVI and ASF store when a frame is decoded, which is not when it is shown.
        is_bare = container.format.flags & av.format.Flags.no_timestamps.value
        self.is_timed = not (is_bare or (self._kind in ("avi", "asf") and self.codec.has_b_frames))
        self.lists_frames = self._kind == "mov"
        """The file's index has every frame, so the number after a seek is exact at any rate."""
        self.duration = None if is_bare else self._stated_duration()
        """Seconds, if the header says."""
        self.is_cut_short = False
        """This is known once `frames` has ended."""
        self.damaged_at: float | None = None
        """The time of the last good frame before the first bad one."""

    def packet_times(self) -> list[tuple[float, bool]]:
        """Each frame's time and whether it is a key frame, in order. It reads the whole file, without decoding it."""
        packets = self._packets(self._container.demux())
        return sorted((self._seconds(one.pts), one.is_keyframe) for one in packets if one.size and not one.is_discard)

    def key_time(self, seconds: float) -> float:
        """That of the last key frame up to this time."""
        return self._seconds(self._seek(seconds)[0].pts)

    def frames(self, start: float = -inf, first_time: float | None = None) -> Generator[StreamFrame, None, None]:
        """From `start` seconds on. It seeks there if given `first_time`, the time of frame 0, to number them by."""
        if first_time is None or start <= first_time + self.interval:
            yield from (one for one in self._numbered(self._decode(self._container.demux())) if one.time >= start)
            return
        hidden = self._frames_before(first_time)
        key_frame, following = self._seek(self._first_time_from(start))
        times: list[float] = []

        def hurried() -> Iterator[Packet]:
            for packet in chain([key_frame], following):
                if packet.size and packet.stream is self._stream:
                    times.append(self._seconds(packet.pts))
                    self.codec.skip_frame = "NONREF" if times[-1] < start else "DEFAULT"
                yield packet

        frames = (frame for frame in self._decode(hurried()) if self._seconds(frame.pts) >= start)
        if first := next(frames, None):
            time, entries = self._seconds(first.pts), self._stream.index_entries
            if self.lists_frames:
                skipped = bisect_left(entries, key_frame.pos or 0, key=lambda entry: entry.pos)
                index = skipped + sum(earlier < time for earlier in times) - hidden
            else:
                index = round((time - first_time) / self.interval)
            yield from self._numbered(chain([first], frames), index)

    def _numbered(self, frames: Iterator[av.VideoFrame], first_index: int = 0) -> Iterator[StreamFrame]:
        time, shift = -self.interval, 0.0
        for index, frame in enumerate(frames, first_index):
            expected = time + self.interval
            stated = self._seconds(frame.pts) + shift if self.is_timed and frame.pts is not None else expected
            if stated <= time and index > first_index:  # Files that were joined end to end restart their clocks.
                shift, stated = shift + expected - stated, expected
            time = stated
            yield StreamFrame(frame, index, time)

    def _decode(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        last: av.VideoFrame | None = None
        for packet in self._packets(packets):
            try:
                frames = self.codec.decode(packet)
            except av.FFmpegError:
                frames = None
            is_bad = frames is None or packet.is_corrupt or any(frame.is_corrupt for frame in frames)
            # Errors before the first frame only mean that the recording began between key frames.
            if is_bad and last and self.damaged_at is None:
                self.damaged_at = self._seconds(last.pts)
            for last in frames or ():
                yield last

    def _packets(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """The video's, without a torn last one. They end with the empty packet that drains the decoder."""
        end = 0.0

        def own() -> Iterator[Packet]:
            nonlocal end
            try:
                for packet in packets:
                    ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
                    end = max(end, ticks * float(packet.time_base or 0))
                    if packet.size and packet.stream is self._stream:
                        yield packet
            except av.InvalidDataError:
                self.is_cut_short = True
            yield drain

        drain = av.Packet()
        for packet, following in pairwise(own()):
            if packet.is_corrupt and following is drain:
                self.is_cut_short = True
            else:
                yield packet
        self.is_cut_short |= end + self.interval + _HEADER_SLACK < (self.duration or 0)
        yield drain

    def _seek(self, start: float) -> tuple[Packet, Iterator[Packet]]:
        """A key frame no later than `start`, and the packets after it. FFmpeg alone may land past it."""
        back = 0.0
        while True:
            target = self._origin + int((start - back) / self._tick)
            try:
                self._container.seek(target, stream=self._stream)
            except av.FFmpegError:  # FLV refuses a time before its first key frame.
                self._container.seek(target, stream=self._stream, backward=False)
            packets = self._container.demux()
            keys = (one for one in packets if one.size and one.stream is self._stream and one.is_keyframe)
            key_frame = next(keys, av.Packet())
            if back > start or (key_frame.size and self._seconds(key_frame.pts) <= start):
                return key_frame, packets
            back = 2 * back or 0.5

    def _first_time_from(self, start: float) -> float:
        """Just after the first frame from `start` on. If that is a key frame, nothing before it need be decoded."""
        (key_frame, following), first = self._seek(start), inf
        with suppress(av.InvalidDataError):  # Decoding will meet the damage, and report it.
            for packet in chain([key_frame], following):
                if packet.size and packet.stream is self._stream:
                    if (time := self._seconds(packet.pts)) >= start:
                        first = min(first, time)
                    if self._seconds(packet.dts) >= first:  # No frame is shown before it is decoded.
                        break
        return start if first == inf else first + self._tick / 2

    def _frames_before(self, first_time: float) -> int:
        """Those that an editor has trimmed off or that cannot be decoded, all of which are near the file's start."""
        count = 0
        for packet in self._container.demux(self._stream):
            if not packet.size or self._seconds(packet.dts) > first_time:
                break
            count += self._seconds(packet.pts) < first_time
        return count

    def _seconds(self, ticks: int | None) -> float:
        return 0.0 if ticks is None else (ticks - self._origin) * self._tick

    def _stated_duration(self) -> float | None:
        # FFmpeg shortens an AVI's duration to fit a cut file, but not its frame count.
        ticks = self._stream.frames if self._kind == "avi" else self._stream.duration
        return (ticks * self._tick if ticks else (self._container.duration or 0) / av.time_base) or None
