"""What RTSP and V4L2 cameras share. Messages never repeat an address, which may hold a password."""

import math
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from time import monotonic

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.conversion import Converter, Packet
from moetrack.runtime.sources.decoders import DecoderFailure
from moetrack.runtime.sources.frames import TimedPicture
from moetrack.runtime.sources.metadata import ANY_METADATA
from moetrack.runtime.sources.reconnection import SILENCE_TIMEOUT

SILENT = "it has fallen silent"
_LATE, _TIME_TO_CATCH_UP = 0.1, 3.0
"""Seconds."""
_CLOCK_DRIFT = 1e-3
"""Well above that of any two crystals."""


@contextmanager
def connect(
    address: str, kind: str, options: Mapping[str, str], timeout: float, hardware: HWAccel | None = None
) -> Iterator[InputContainer]:
    try:
        with av.open(
            address,
            format=kind,
            container_options=dict(options),
            timeout=(timeout, SILENCE_TIMEOUT),
            hwaccel=hardware,
            **ANY_METADATA,
        ) as container:
            if not container.streams.video:
                raise ConnectionError("it offers no video")
            yield container
    except av.HTTPUnauthorizedError:
        raise InputError("it refuses the user name or password; check them, and percent-encode @ : / ? # %") from None
    except av.ExitError:
        raise ConnectionError(SILENT) from None
    except av.FFmpegError as error:
        raise ConnectionError(error.strerror) from None
    except RuntimeError:  # PyAV raises this when the hardware has no decoder for the codec.
        if hardware is None:
            raise
        raise DecoderFailure("it does not take this video") from None


def decode(packets: Generator[Packet, None, None], on_hardware: bool = False) -> Generator[TimedPicture, None, None]:
    """Each picture leaves as its packet arrives, because PyAV's default threads share a frame and do not queue any."""
    convert, clock = Converter(), CameraClock()
    with closing(packets):
        for packet in packets:
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                if on_hardware and packet.is_keyframe:
                    raise DecoderFailure("it does not take this video") from None
                if not (on_hardware or isinstance(error, av.InvalidDataError)):
                    raise ConnectionError(error.strerror) from None
                continue  # Joining between key frames, or one bad frame, is no reason to start over.
            for frame in frames:
                if isinstance(frame, av.VideoFrame) and not frame.is_corrupt:
                    now = monotonic()
                    yield convert(frame), now if frame.time is None else clock.place(frame.time, now)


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
