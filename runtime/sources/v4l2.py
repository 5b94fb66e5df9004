"""A V4L2 camera, read through FFmpeg."""

import re
from collections.abc import Generator
from threading import Event
from time import monotonic
from urllib.parse import parse_qsl

import av
from av.container import Flags, InputContainer

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.conversion import Packet
from moetrack.runtime.sources.frames import TimedPicture
from moetrack.runtime.sources.live_stream import SILENT, connect, decode
from moetrack.runtime.sources.reconnection import SILENCE_TIMEOUT

_FORMATS = {"y16": "gray16le", "grey": "gray", "yuyv": "yuyv422", "nv12": "nv12", "mjpeg": "mjpeg"}
_SETTINGS = {"format": "|".join(_FORMATS), "size": r"[1-9]\d*x[1-9]\d*", "fps": r"[1-9]\d*(\.\d+)?"}
_POLL_SECONDS = 0.002
"""FFmpeg keeps the device's descriptor to itself, so there is nothing to wait on."""
_RAW_PROBE_SECONDS = 0.05


def read_v4l2(address: str, closing_event: Event) -> Generator[TimedPicture, None, None]:
    """`address` is a device and its settings, as in /dev/video0?format=y16&size=640x512&fps=60."""
    device, _, query = address.partition("?")
    settings = dict(parse_qsl(query.lower(), keep_blank_values=True))
    if not all(key in _SETTINGS and re.fullmatch(_SETTINGS[key], text) for key, text in settings.items()):
        raise InputError(
            f"its settings are not understood; write them as in ?format=y16&size=640x512&fps=60, with a format "
            f"among {', '.join(_FORMATS)}"
        )
    wanted = {
        "input_format": _FORMATS.get(settings.get("format", "")),
        "video_size": settings.get("size"),
        "framerate": settings.get("fps"),
        # Without this flag a stalled camera holds VIDIOC_DQBUF for ever. FFmpeg's options have no name for it.
        "fflags": f"+{Flags.non_block.value}",
    }
    # FFmpeg spins until the first frame or the timeout. Only a compressed format needs that frame to be opened.
    patience = SILENCE_TIMEOUT if wanted["input_format"] in (None, "mjpeg") else _RAW_PROBE_SECONDS
    with connect(device, "v4l2", {key: value for key, value in wanted.items() if value}, patience) as container:
        # Where the driver refuses a setting, FFmpeg takes another without a word.
        codec = container.streams.video[0].codec_context
        layout, size = codec.pix_fmt if codec.name == "rawvideo" else codec.name, f"{codec.width}x{codec.height}"
        if wanted["input_format"] not in (None, layout) or wanted["video_size"] not in (None, size):
            raise InputError(f"it gives {layout} at {size} instead; choose from `v4l2-ctl --list-formats-ext`")
        yield from decode(_packets(container, closing_event))


def _packets(container: InputContainer, closing_event: Event) -> Generator[Packet, None, None]:
    deadline = monotonic() + SILENCE_TIMEOUT
    while not closing_event.is_set():
        if (packet := _take(container)) is not None:
            yield packet
            deadline = monotonic() + SILENCE_TIMEOUT
        elif monotonic() > deadline:
            raise ConnectionError(SILENT)
        else:
            closing_event.wait(_POLL_SECONDS)


def _take(container: InputContainer) -> "Packet | None":
    """A copy of the next frame, if there is one. The driver's buffer is unmapped when the camera is closed."""
    try:
        mapped = next(container.demux())
    except BlockingIOError:
        return None
    if not mapped.size:  # The driver has marked the frame as bad.
        return None
    packet = av.Packet(mapped.size)
    packet.update(mapped)
    packet.stream, packet.pts, packet.time_base = mapped.stream, mapped.pts, mapped.time_base
    return packet
