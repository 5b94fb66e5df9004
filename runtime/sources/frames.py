"""Pictures, and what every recorded source offers."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from moetrack.runtime.errors import InputError
from moetrack.runtime.pictures import MAX_SIDE
from moetrack.runtime.yuv import YuvPicture

Picture = NDArray[Any]
"""As OpenCV reads it: (H, W, 3) B, G, R or (H, W) grey. 16-bit and float thermal keeps its depth."""
Decoded = Picture | YuvPicture
"""A picture in the layout that its decoder gave. The tracker reads it in place, and `np.asarray` makes a `Picture`."""
TimedPicture = tuple[Decoded, float]
"""A live picture, and when it was taken by `time.monotonic`."""


@dataclass(frozen=True)
class Frame:
    picture: Decoded
    index: int
    """The position in the recording, counted from 0."""
    time: float
    """Seconds from the recording's start."""


class Frames(Protocol):
    """One camera's pictures by position, as data sets label them. A missing or damaged frame is an InputError.

    It holds no file open, so it can be read again, shared by threads and pickled.
    """

    @property
    def path(self) -> Path: ...

    @property
    def fps(self) -> float | None:
        """None where the source does not say."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Picture]: ...

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        """The pictures at these positions, counted from 0, in the order asked. Videos are fastest ascending."""

    def decoded(self, indices: Sequence[int]) -> Iterator[Decoded]:
        """As `at`, but in the layout that `moetrack track` hands to the tracker."""


class Timeline(Protocol):
    """One camera's pictures by time, as a player shows them. Reading goes on past damage, with a warning."""

    @property
    def path(self) -> Path: ...

    @property
    def fps(self) -> float | None: ...

    @property
    def interval(self) -> float:
        """The usual number of seconds between two frames."""

    @property
    def duration(self) -> float:
        """Seconds. For a video this is its header's word, which a cut file does not keep."""

    def number_exactly(self) -> None:
        """Makes the numbers that `read` gives after a seek those that it gives from the start."""

    def key_time(self, seconds: float) -> float:
        """The last time up to this one at which decoding can start."""

    def read(self, start: float) -> Generator[Frame, None, None]:
        """The frames from `start` seconds on."""


def check_size(path: Path, width: int, height: int) -> None:
    """Call this with the size in a file's header, before anything of that size is allocated."""
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path} is {width}x{height}; scale it down to at most {MAX_SIDE} px a side")
