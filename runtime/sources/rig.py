"""The live cameras together: always the newest frame, with the other camera's nearest in time."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from time import monotonic

from moetrack.runtime.result import Modality
from moetrack.runtime.sources.feed import Capture, Reception
from moetrack.runtime.sources.frames import Picture, TimedPicture
from moetrack.runtime.sources.reconnection import Connection

Reader = Callable[[], Generator[TimedPicture, None, None]]
"""Connects to a camera. Raises OSError for what may pass, and InputError for wrong settings."""

MAX_SKEW = 0.12
"""Seconds between two pictures of a pair: just over the period of a 9 Hz thermal camera."""
_HISTORY = 8
_PATIENCE = 0.5
_NAMES: Mapping[Modality, str] = {"rgb": "visible", "tir": "thermal"}


@dataclass(frozen=True)
class _Frame:
    picture: Picture
    time: float
    number: int


class _Camera:
    def __init__(self, name: str, reader: Reader, arrival: threading.Condition) -> None:
        self.frames: deque[_Frame] = deque(maxlen=_HISTORY)
        self.dropped = 0
        self._taken: int | None = None
        self._reader, self._arrival = reader, arrival
        self.connection = Connection(name, self._receive)

    def take(self, time: float) -> _Frame | None:
        """The frame nearest to `time`, if it is near enough and no older than the last one taken."""
        near = [frame for frame in self.frames if abs(frame.time - time) <= MAX_SKEW]
        near = [frame for frame in reversed(near) if frame.number >= (self._taken or 0)]
        frame = min(near, key=lambda frame: abs(frame.time - time), default=None)
        if frame:
            if self._taken is not None:
                self.dropped += max(frame.number - self._taken - 1, 0)
            self._taken = frame.number
        return frame

    def _receive(self) -> Generator[None, None, None]:
        with closing(self._reader()) as pictures:
            for picture, time in pictures:
                last = self.frames[-1] if self.frames else None
                if last and picture.shape[:2] != last.picture.shape[:2]:
                    raise ConnectionError("its pictures have changed size; change it back, or restart moetrack")
                with self._arrival:
                    self.frames.append(_Frame(picture, time, last.number + 1 if last else 0))
                    self._arrival.notify()
                yield


class Rig:
    """Connects at once. Modalities that share a reader share its one connection."""

    def __init__(self, readers: Mapping[Modality, Reader]) -> None:
        self._arrival = threading.Condition()
        self._time = -float("inf")
        self._cameras: dict[Reader, _Camera] = {}
        for reader in dict.fromkeys(readers.values()):
            name = " and ".join(_NAMES[modality] for modality in readers if readers[modality] is reader)
            self._cameras[reader] = _Camera(f"the {name} camera", reader, self._arrival)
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
        for camera in self._cameras.values():
            camera.connection.close()

    def _next_time(self) -> float | None:
        """The visible camera sets the pace, and the thermal one takes over once that is overdue."""
        cameras = self._cameras.values()
        if not all(camera.frames or camera.connection.has_tried for camera in cameras):
            return None  # The first box should meet both cameras, if both are there.
        newest = [camera.frames[-1].time for camera in cameras if camera.frames]
        time = next((time for time in newest if time >= max(newest) - MAX_SKEW), self._time)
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
        return Capture((pictures.get("rgb"), pictures.get("tir")), time, receptions)
