"""A recording's frames by number, in any order."""

from collections import deque
from collections.abc import Generator

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.sources.recording import NEAR_FRAMES, Recording

_KEPT_PIXELS = 100_000_000
"""A dozen frames of 4K."""
_KEPT_FRAMES = 32


class FrameReader:
    """For one thread. Video decodes only forward, so going backward it decodes a few frames and keeps them."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._captures: Generator[Capture, None, None] | None = None
        self._kept: deque[Capture] = deque()
        self._capacity = 1
        self._asked = -1

    def at(self, index: int) -> Capture:
        is_going_back, self._asked = 0 < self._asked - index <= self._capacity // 2, index
        if kept := next((capture for capture in self._kept if capture.index == index), None):
            return kept
        if not (self._captures and self._kept and 0 < index - (self._kept[-1].index or 0) <= NEAR_FRAMES):
            self.close()
            self._captures = self._recording.from_frame(max(index - self._capacity + 1, 0) if is_going_back else index)
        for capture in self._captures:
            self._keep(capture)
            if (capture.index or 0) >= index:
                break
        if not self._kept or self._kept[-1].index != index:
            self.close()
            raise InputError(f"frame {index} of the recording cannot be decoded; go on from another")
        return self._kept[-1]

    def close(self) -> None:
        """Frees the decoders and the frames. The reader can still be used."""
        if self._captures:
            self._captures.close()
        self._captures = None
        self._kept.clear()

    def _keep(self, capture: Capture) -> None:
        pixels = sum(picture.shape[0] * picture.shape[1] for picture in capture.pair if picture is not None)
        self._capacity = min(_KEPT_PIXELS // max(pixels, 1) + 1, _KEPT_FRAMES)
        self._kept.append(capture)
        while len(self._kept) > self._capacity:
            self._kept.popleft()
