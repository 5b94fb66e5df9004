"""A recording's frames by number, in any order."""

from collections import deque
from collections.abc import Generator

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.sources.recording import NEAR_FRAMES, Recording

_KEPT_PIXELS = 100_000_000
"""A dozen frames of 4K."""
_KEPT_FRAMES = 32
_QUICK_PIXELS = 50_000_000
"""Six frames of 4K, which one core decodes in about a quarter of a second."""


class FrameReader:
    """For one thread. Video decodes only forward, so going backward it decodes a few frames and keeps them."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._captures: Generator[Capture, None, None] | None = None
        self._kept: deque[Capture] = deque()
        self._pixels, self._capacity = 0, 1
        self._asked = -1

    def at(self, index: int) -> Capture:
        is_going_back, self._asked = 0 < self._asked - index <= self._capacity // 2, index
        if kept := next((capture for capture in self._kept if capture.index == index), None):
            return kept
        if not self._leads_to(index):
            self.close()
            self._captures = self._recording.from_frame(max(index - self._capacity + 1, 0) if is_going_back else index)
        for capture in self._captures or ():
            self._keep(capture)
            if (capture.index or 0) >= index:
                break
        if not self._kept or self._kept[-1].index != index:
            self.close()
            raise InputError(f"frame {index} of the recording cannot be decoded; go on from another")
        return self._kept[-1]

    def quick_frame(self, index: int) -> int:
        """This frame if it can be had at once, or else the key frame that is on the way to it."""
        last = (self._kept[-1].index or 0) if self._kept else -1
        if any(capture.index == index for capture in self._kept) or (
            0 <= last < index and self._is_quick(index - last)
        ):
            return index
        key_frame = self._recording.key_frame_before(index)
        return index if key_frame <= last < index or self._is_quick(index - key_frame) else key_frame

    def close(self) -> None:
        """Frees the decoders and the frames. The reader can still be used."""
        if self._captures:
            self._captures.close()
        self._captures = None
        self._kept.clear()

    def _leads_to(self, index: int) -> bool:
        """Whether decoding on reaches that frame sooner than a seek would."""
        if not (self._captures and self._kept and 0 < index - (last := self._kept[-1].index or 0) <= NEAR_FRAMES):
            return False
        return self._is_quick(index - last) or self._recording.key_frame_before(index) <= last + 1

    def _is_quick(self, frames: int) -> bool:
        """Until a frame has been decoded, its size is not known."""
        return 0 < frames * self._pixels <= _QUICK_PIXELS

    def _keep(self, capture: Capture) -> None:
        self._pixels = sum(picture.shape[0] * picture.shape[1] for picture in capture.pair if picture is not None)
        self._capacity = min(_KEPT_PIXELS // max(self._pixels, 1) + 1, _KEPT_FRAMES)
        self._kept.append(capture)
        while len(self._kept) > self._capacity:
            self._kept.popleft()
