"""A video file, read through PyAV.

FFmpeg plays past damage, which would shift one camera against the other. So the packets are listed first, without
decoding, and checked against the header; then each decoded frame is checked against that list.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Picture

# These store when each frame is shown. For the rest FFmpeg guesses, so frames are counted from the start instead.
_SEEKABLE_FORMATS = ("mov", "matroska")


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            stream = container.streams.video[0]
            rate = stream.average_rate or stream.guessed_rate
            self.fps = float(rate) if rate else None
            packets = self._list_packets(container)
            seekable = container.format.name.startswith(_SEEKABLE_FORMATS)
        self._length = len(packets)
        self._times = sorted(time for time, _ in packets if time is not None) if seekable else []
        key_times = {time for time, is_key in packets if is_key}
        self._key_frames = [0, *(index for index, time in enumerate(self._times) if time in key_times)]

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Picture]:
        return self._read(range(len(self)), threads=0)  # As many as FFmpeg likes.

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        # Threads decode ahead, which is wasted on a few scattered frames.
        return self._read([range(len(self))[index] for index in indices], threads=1)

    def _read(self, indices: Sequence[int], threads: int) -> Iterator[Picture]:
        converter = VideoReformatter()
        position, frames = len(self), iter(list[av.VideoFrame]())
        for index in indices:
            key_frame = self._key_frames[bisect_right(self._key_frames, index) - 1]
            if not key_frame - 1 <= position <= index or position == len(self):
                position, frames = key_frame - 1, self._decode_from(key_frame, threads)
            while position < index:
                position, frame = position + 1, next(frames)
            yield _to_picture(frame, converter)

    def _decode_from(self, key_frame: int, threads: int) -> Iterator[av.VideoFrame]:
        position = key_frame
        with self._open() as container:
            stream = container.streams.video[0]
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.thread_count = threads
            if key_frame:
                container.seek(self._times[key_frame], stream=stream)
            for frame in container.decode(stream):
                if key_frame and frame.pts is not None and frame.pts < self._times[key_frame]:
                    continue
                if frame.is_corrupt or (self._times and frame.pts != self._times[position]):
                    break
                yield frame
                position += 1
        raise self._damaged(f"frame {position} of {len(self)} cannot be decoded")

    def _list_packets(self, container: InputContainer) -> list[tuple[int | None, bool]]:
        """Each frame's timestamp, and whether it is a key frame."""
        stream = container.streams.video[0]
        packets = []
        end = 0.0
        for packet in container.demux():
            if packet.size and (time := packet.dts if packet.pts is None else packet.pts) is not None:
                end = max(end, float((time + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream and packet.size and not packet.is_discard:
                if packet.is_corrupt:
                    raise self._damaged(f"frame {len(packets)} is incomplete")
                packets.append((packet.pts, packet.is_keyframe))
        if not packets:
            raise self._damaged("it holds no frames")
        promised = (container.duration or 0) / av.time_base
        if container.format.name == "avi" and stream.time_base:  # FFmpeg shortens an AVI's duration to fit the file.
            promised = float(stream.frames * stream.time_base)
        if end < promised - 0.75 / (self.fps or 1):
            raise self._damaged(f"it ends after {end:.2f} of {promised:.2f} seconds")
        return packets

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        try:
            # An absolute path, or FFmpeg would take "12:30.mp4" for a URL.
            with av.open(str(self.path.absolute()), metadata_errors="replace") as container:
                if not container.streams.video or container.format.name == "tty":  # FFmpeg can "play" text files.
                    raise InputError(f"{self.path} holds no video; give a video file or a folder of frames")
                yield container
        except av.FFmpegError as error:
            raise self._damaged(error.strerror or "it cannot be read") from error

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path} is damaged or not a video ({cause}); copy it again, or re-encode what is left")


def _to_picture(frame: av.VideoFrame, converter: VideoReformatter) -> Picture:
    if not frame.format.name.startswith("gray"):
        layout = "bgr24"
    elif frame.format.name.startswith("grayf"):
        layout = "grayf32le"
    else:
        layout = "gray" if frame.format.components[0].bits <= 8 else "gray16le"
    picture = converter.reformat(frame, format=layout).to_ndarray()
    # Phones store the sensor's picture and a note of how they were held.
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))
