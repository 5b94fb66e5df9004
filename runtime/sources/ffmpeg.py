"""RTSP and V4L2 cameras, read through PyAV. Messages never repeat an address, which may hold a password."""

import math
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from time import monotonic
from urllib.parse import parse_qsl

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import TimedPicture
from moetrack.runtime.sources.reconnection import OPEN_TIMEOUT, SILENCE_TIMEOUT
from moetrack.runtime.sources.video import to_picture

_SILENT = "it has fallen silent"
_LATE, _TIME_TO_CATCH_UP = 0.1, 3.0
"""Seconds."""
_CLOCK_DRIFT = 1e-3
"""Well above that of any two crystals."""
_V4L2_FORMATS = {"y16": "gray16le", "grey": "gray", "yuyv": "yuyv422", "nv12": "nv12", "mjpeg": "mjpeg"}
_V4L2_SETTINGS = {"format": "|".join(_V4L2_FORMATS), "size": r"[1-9]\d*x[1-9]\d*", "fps": r"[1-9]\d*(\.\d+)?"}


def read_rtsp(url: str) -> Generator[TimedPicture, None, None]:
    # Over UDP a lost packet smears the picture until the next key frame. Probing would hold back the first seconds.
    options = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "1", "fpsprobesize": "0"}
    with _opened(url, "rtsp", options) as container:
        yield from _decode(container)


def read_v4l2(address: str) -> Generator[TimedPicture, None, None]:
    """`address` is a device and its settings, as in /dev/video0?format=y16&size=640x512&fps=60."""
    device, _, query = address.partition("?")
    settings = dict(parse_qsl(query.lower(), keep_blank_values=True))
    if not all(key in _V4L2_SETTINGS and re.fullmatch(_V4L2_SETTINGS[key], text) for key, text in settings.items()):
        raise InputError(
            f"its settings are not understood; write them as in ?format=y16&size=640x512&fps=60, with a format "
            f"among {', '.join(_V4L2_FORMATS)}"
        )
    wanted = {
        "input_format": _V4L2_FORMATS.get(settings.get("format", "")),
        "video_size": settings.get("size"),
        "framerate": settings.get("fps"),
    }
    with _opened(device, "v4l2", {key: value for key, value in wanted.items() if value}) as container:
        # Where the driver refuses a setting, FFmpeg takes another without a word.
        codec = container.streams.video[0].codec_context
        layout, size = codec.pix_fmt if codec.name == "rawvideo" else codec.name, f"{codec.width}x{codec.height}"
        if wanted["input_format"] not in (None, layout) or wanted["video_size"] not in (None, size):
            raise InputError(f"it gives {layout} at {size} instead; choose from `v4l2-ctl --list-formats-ext`")
        yield from _decode(container)


@contextmanager
def _opened(address: str, kind: str, options: Mapping[str, str]) -> Iterator[InputContainer]:
    timeout = (OPEN_TIMEOUT, SILENCE_TIMEOUT)
    try:
        with av.open(
            address, format=kind, container_options=dict(options), timeout=timeout, metadata_errors="replace"
        ) as container:
            if not container.streams.video:
                raise ConnectionError("it offers no video")
            yield container
    except av.HTTPUnauthorizedError:
        raise InputError("it refuses the user name or password; check them, and percent-encode @ : / ? # %") from None
    except av.ExitError:
        raise ConnectionError(_SILENT) from None
    except av.FFmpegError as error:
        raise ConnectionError(error.strerror) from None


def _decode(container: InputContainer) -> Iterator[TimedPicture]:
    converter, clock = VideoReformatter(), CameraClock()
    asked = monotonic()
    for packet in container.demux(container.streams.video[0]):
        if monotonic() - asked >= SILENCE_TIMEOUT:  # On a timeout FFmpeg first hands over what its parser held.
            raise ConnectionError(_SILENT)
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # Joining between key frames, or one bad frame: no reason to start over.
            frames = []
        for frame in frames:
            if not frame.is_corrupt:
                now = monotonic()
                yield to_picture(frame, converter), now if frame.pts is None else clock.place(frame.time, now)
        asked = monotonic()


class CameraClock:
    """Puts a camera's timestamps on our clock, taking the promptest frame so far to have had no delay.

    A frame that waited in a buffer then shows its true age, which its time of arrival would hide. Frames that stay
    late mean a backlog, or timestamps that have slipped. Connecting again clears either.
    """

    def __init__(self) -> None:
        self._offset = self._late_since = math.inf

    def place(self, stamp: float, arrival: float) -> float:
        stamp *= 1 + _CLOCK_DRIFT  # Or a camera whose clock runs slow would seem to fall behind.
        self._offset = min(self._offset, arrival - stamp)
        time = stamp + self._offset
        self._late_since = min(self._late_since, arrival) if arrival - time > _LATE else math.inf
        if arrival - self._late_since > _TIME_TO_CATCH_UP:
            raise ConnectionError("it has fallen behind; if this recurs, lower its resolution or rate")
        return time
