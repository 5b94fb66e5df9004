"""The live cameras together: always the newest frame, with the other camera's nearest in time."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from time import monotonic

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Modality
from moetrack.runtime.sources.feed import MAX_SKEW, Capture, Reception
from moetrack.runtime.sources.frames import Decoded, TimedPicture
from moetrack.runtime.sources.reconnection import Connection

Reader = Callable[[threading.Event], Generator[TimedPicture, None, None]]
"""Connects to a camera, and returns soon after the event is set.

It raises OSError for what may pass, and InputError for wrong settings.
"""

MAX_OFFSET = 2.0
"""Seconds. That much of the prompter camera's video is held in memory."""
_HISTORY = 8
"""Frames kept besides those that the offset holds back."""
_PATIENCE = 0.5
_NAMES: Mapping[Modality, str] = {"rgb": "visible", "tir": "thermal"}


def camera_name(modalities: Sequence[Modality]) -> str:
    return f"the {' and '.join(_NAMES[modality] for modality in modalities)} camera"


@dataclass(frozen=True)
class _Frame:
    picture: Decoded
    time: float
    number: int


class _Camera:
    def __init__(self, name: str, reader: Reader, delay: float, arrival: threading.Condition) -> None:
        """Its frames are used `delay` seconds late, so that they meet those of a slower camera."""
        self.frames: deque[_Frame] = deque()
        self.dropped = 0
        self._taken: int | None = None
        self._first_time = 0.0
        self._reader, self._delay, self._arrival = reader, delay, arrival
        self.closing = threading.Event()
        self.connection = Connection(name, self._receive, self.closing)

    def is_ready(self, time: float) -> bool:
        """Whether its first attempt has failed, or has given frames from long enough before `time`."""
        if not self.frames:
            return self.connection.has_tried
        return not self._delay or self._first_time <= time - self._delay

    def take(self, time: float) -> _Frame | None:
        """The frame nearest to `time`, if it is near enough and no older than the last one taken."""
        time -= self._delay
        near = [frame for frame in self.frames if abs(frame.time - time) <= MAX_SKEW]
        near = [frame for frame in reversed(near) if frame.number >= (self._taken or 0)]
        frame = min(near, key=lambda frame: abs(frame.time - time), default=None)
        if frame:
            if self._taken is not None:
                self.dropped += max(frame.number - self._taken - 1, 0)
            self._taken = frame.number
        return frame

    def _receive(self) -> Generator[None, None, None]:
        with closing(self._reader(self.closing)) as pictures:
            for picture, time in pictures:
                last = self.frames[-1] if self.frames else None
                if last and picture.shape[:2] != last.picture.shape[:2]:
                    raise ConnectionError("its pictures have changed size; change it back, or restart moetrack")
                with self._arrival:
                    self._first_time = self._first_time if last else time
                    self.frames.append(_Frame(picture, time, last.number + 1 if last else 0))
                    while len(self.frames) > _HISTORY and self.frames[_HISTORY].time <= time - self._delay:
                        self.frames.popleft()
                    self._arrival.notify()
                yield


class FrameSynchroniser:
    """Connects at once. Modalities that share a reader share its one connection."""

    def __init__(self, readers: Mapping[Modality, Reader], tir_offset: float = 0) -> None:
        """`tir_offset` is the number of seconds by which a thermal frame arrives before its visible partner."""
        if abs(tir_offset) > MAX_OFFSET:
            raise InputError(f"--tir-offset is {tir_offset:g}; between cameras it may be at most {MAX_OFFSET:g} s")
        if tir_offset and len(set(readers.values())) == 1:
            raise InputError("both sensors come in one live stream, which cannot be offset; leave --tir-offset out")
        self._arrival = threading.Condition()
        self._time, self._delay = -float("inf"), abs(tir_offset)
        delays = {"rgb": max(-tir_offset, 0), "tir": max(tir_offset, 0)}
        self._cameras: dict[Reader, _Camera] = {}
        for reader in dict.fromkeys(readers.values()):
            modalities = [modality for modality in readers if readers[modality] is reader]
            self._cameras[reader] = _Camera(camera_name(modalities), reader, delays[modalities[0]], self._arrival)
        self._readers = readers

    def captures(self) -> Generator[Capture, None, None]:
        """Never ends. With no picture for half a second it yields an empty pair, so that the caller stays awake."""
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._next_time() is not None, _PATIENCE)
                capture = self._capture(self._next_time())
            for camera in self._cameras.values():
                camera.connection.check()
            yield capture

    def close(self) -> None:
        for camera in self._cameras.values():  # They wind down together.
            camera.closing.set()
        for camera in self._cameras.values():
            camera.connection.close()

    def _next_time(self) -> float | None:
        """The visible camera sets the pace, and the thermal one takes over once that is overdue."""
        cameras = self._cameras.values()
        newest = [camera.frames[-1].time for camera in cameras if camera.frames]
        time = next((time for time in newest if time >= max(newest) - MAX_SKEW), self._time)
        is_first = self._time == -float("inf")
        if is_first and not all(camera.is_ready(time) for camera in cameras):
            return None  # The first box should meet both cameras, if both are there.
        return time if time > self._time else None

    def _capture(self, time: float | None) -> Capture:
        frames = {reader: None if time is None else camera.take(time) for reader, camera in self._cameras.items()}
        self._time = self._time if time is None else time
        pictures, receptions = {}, {}
        for modality, reader in self._readers.items():
            frame, camera = frames[reader], self._cameras[reader]
            pictures[modality] = frame.picture if frame else None
            age_ms = round(1000 * (monotonic() - frame.time), 1) if frame else None
            receptions[modality] = Reception(age_ms, camera.dropped, camera.connection.reconnections)
        taken = None if time is None else time - self._delay
        return Capture((pictures.get("rgb"), pictures.get("tir")), taken, receptions)
