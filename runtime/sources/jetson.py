"""Decodes a camera's packets on a Jetson's hardware, which GStreamer can drive and FFmpeg's wheels cannot.

FFmpeg still receives the stream. So no password reaches a command line, and frames keep the camera's timestamps.
"""

import heapq
import re
import socket
import subprocess
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cache
from itertools import chain

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.conversion import Packet
from moetrack.runtime.sources.decoders import JETSON, DecoderFailure
from moetrack.runtime.sources.frames import TimedPicture
from moetrack.runtime.sources.gstreamer import read_pipeline
from moetrack.runtime.sources.live_stream import CameraClock

_CODECS = {"h264": "h264", "hevc": "h265"}
"""FFmpeg's names, and GStreamer's."""
_LOW_LATENCY = ("disable-dpb", "low-latency-mode")
"""Orin's plug-in has the first and Thor's the second. Either gives out a frame at once, so B-frames come misordered."""


class JetsonDecoder:
    def __init__(self) -> None:
        self._has_b_frames = False

    def decode(
        self, packets: Generator[Packet, None, None], closing_event: threading.Event
    ) -> Generator[TimedPicture, None, None]:
        properties = _properties()
        first = next((packet for packet in packets if packet.is_keyframe or closing_event.is_set()), None)
        if first is None or closing_event.is_set():
            return
        assert first.stream
        codec = first.stream.codec_context
        if codec.name not in _CODECS:
            packets.close()
            raise DecoderFailure(f"the stream is {codec.name}, not H.264 or H.265")
        self._has_b_frames |= bool(getattr(codec, "has_b_frames", False))
        wanted = ["enable-max-performance", *(() if self._has_b_frames else _LOW_LATENCY)]
        settings = " ".join(f"{name}=true" for name in wanted if name in properties)
        kind = _CODECS[codec.name]
        pipeline = (
            f"fdsrc blocksize=1048576 ! multipartdemux ! {kind}parse ! {JETSON} {settings} ! nvvidconv "
            "! video/x-raw,format=NV12"
        )
        ours, theirs = socket.socketpair()
        feeder = _Feeder(ours, kind, first, packets)
        clock = CameraClock()
        try:
            with theirs, closing(read_pipeline(pipeline, closing_event, stdin=theirs.fileno())) as pictures:
                for picture, arrival in pictures:
                    if feeder.is_reordered and not self._has_b_frames:
                        self._has_b_frames = True
                        raise ConnectionError("it sends B-frames, which add delay; turn them off if it can")
                    stamp = feeder.next_stamp()
                    yield picture, arrival if stamp is None else clock.place(stamp, arrival)
        except (ConnectionError, InputError) as error:
            if feeder.failure:  # The camera went first, and the pipeline only followed.
                raise feeder.failure from None
            raise DecoderFailure(str(error)) if not feeder.has_been_answered else error from None


class _Feeder(threading.Thread):
    """Sends each packet as one part of a multipart stream. A bare stream's parser would wait for the next packet."""

    def __init__(
        self, channel: socket.socket, kind: str, first: Packet, packets: Generator[Packet, None, None]
    ) -> None:
        super().__init__(name="decoder input", daemon=True)
        self.failure: Exception | None = None
        self.is_reordered = self.has_been_answered = False
        self._channel, self._first, self._packets = channel, first, packets
        self._type = f"video/x-{kind},stream-format=byte-stream,alignment=au"
        self._stamps: list[float] = []
        self._lock = threading.Lock()
        self.start()

    def next_stamp(self) -> float | None:
        """Pictures come out in the order of their timestamps."""
        self.has_been_answered = True
        with self._lock:
            return heapq.heappop(self._stamps) if self._stamps else None

    def run(self) -> None:
        with self._channel, closing(self._packets):
            try:
                for part in self._parts():
                    try:
                        self._channel.sendall(part)
                    except OSError:  # The pipeline has ended, and its reader says why.
                        return
                self.failure = ConnectionError("the stream ended")
            except Exception as error:
                self.failure = error

    def _parts(self) -> Iterator[bytes]:
        # A camera may send its parameter sets only in the session's description.
        assert self._first.stream
        prefix, latest = self._first.stream.codec_context.extradata or b"", -float("inf")
        for packet in chain([self._first], self._packets):
            if packet.pts is not None:
                stamp = float(packet.pts * packet.time_base)
                self.is_reordered, latest = self.is_reordered or stamp < latest, stamp
                with self._lock:
                    heapq.heappush(self._stamps, stamp)
            header = f"--frame\r\nContent-Type: {self._type}\r\nContent-Length: {len(prefix) + packet.size}\r\n\r\n"
            yield b"".join([header.encode(), prefix, bytes(packet), b"\r\n"])
            prefix = b""


@cache
def _properties() -> frozenset[str]:
    """They differ between JetPack's releases, and naming a missing one is an error."""
    with suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.run(["gst-inspect-1.0", JETSON], capture_output=True, text=True, check=True, timeout=60)
        return frozenset(re.findall(r"^  ([a-z][\w-]*) *:", listing.stdout, re.MULTILINE))
    raise DecoderFailure("GStreamer lacks it; run: sudo apt install gstreamer1.0-tools nvidia-l4t-gstreamer")
