"""A video file, read through PyAV.

FFmpeg plays past damage, which would shift one camera against the other. So each decoded frame is checked against an
index that was made, and checked, when the file was opened.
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
from moetrack.runtime.sources.video_index import damaged, index_video


class VideoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            self._index = index_video(container)
        self.fps = self._index.fps

    def __len__(self) -> int:
        return self._index.length

    def __iter__(self) -> Iterator[Picture]:
        return self._read(range(len(self)), threads=0)  # As many as FFmpeg likes.

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        # Threads decode ahead, which is wasted on a few scattered frames.
        return self._read([range(len(self))[index] for index in indices], threads=1)

    def _read(self, indices: Sequence[int], threads: int) -> Iterator[Picture]:
        key_frames, converter = self._index.key_frames, VideoReformatter()
        position, frames = -1, self._decode_from(0, threads)
        for index in indices:
            key_frame = key_frames[bisect_right(key_frames, index) - 1]
            if not key_frame - 1 <= position <= index:
                position, frames = key_frame - 1, self._decode_from(key_frame, threads)
            while position < index:
                position, frame = position + 1, next(frames)
            yield to_picture(frame, converter)

    def _decode_from(self, key_frame: int, threads: int) -> Iterator[av.VideoFrame]:
        position, timestamps = key_frame, self._index.timestamps
        with self._open() as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.thread_count = threads
            if key_frame:
                container.seek(timestamps[key_frame], stream=stream)
            else:  # After a seek this would take the references of an open GOP for damage.
                stream.codec_context.options = {"err_detect": "crccheck+explode"}
            for frame in container.decode(stream):
                if key_frame and (frame.pts or 0) < timestamps[key_frame]:
                    continue
                if frame.is_corrupt or (timestamps and frame.pts != timestamps[position]):
                    break
                yield frame
                position += 1
        raise damaged(self.path, f"frame {position} of {len(self)} cannot be decoded")

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        try:
            # An absolute path, or FFmpeg would take "vol:12.mp4" for a URL.
            with av.open(str(self.path.absolute()), metadata_errors="replace") as container:
                if not container.streams.video or container.format.name == "tty":  # FFmpeg can "play" text files.
                    raise InputError(f"{self.path} holds no video; give a video file or a folder of frames")
                yield container
        except av.FFmpegError as error:
            raise damaged(self.path, error.strerror or "it cannot be read") from error


def to_picture(frame: av.VideoFrame, converter: VideoReformatter) -> Picture:
    if not frame.format.name.startswith("gray"):
        layout = "bgr24"
    elif frame.format.name.startswith("grayf"):
        layout = "grayf32le"
    else:
        layout = "gray" if frame.format.components[0].bits <= 8 else "gray16le"
    picture = converter.reformat(frame, format=layout, threads=1).to_ndarray()
    # Phones store the sensor's picture and a note of how they were held.
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))
