"""Pictures, and what every recorded source offers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

Picture = NDArray[Any]
"""As OpenCV reads it: (H, W, 3) B, G, R or (H, W) grey. 16-bit and float thermal keeps its depth."""
TimedPicture = tuple[Picture, float]
"""A live picture, and when it was taken by `time.monotonic`."""


class Frames(Protocol):
    """The pictures of one camera. Holds no file open, so it can be read again, shared by threads and pickled."""

    @property
    def path(self) -> Path: ...

    @property
    def fps(self) -> float | None:
        """None where the source does not say."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Picture]: ...

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        """The pictures at these positions, counted from 0, in the order asked. Videos are fastest ascending."""
