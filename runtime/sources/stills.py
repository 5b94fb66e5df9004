"""Recordings made of separate pictures, which have frame numbers but no timestamps."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Frame, Picture


class Stills(ABC):
    path: Path
    numbers: list[int]
    """Each frame's number, in ascending order."""
    fps: float | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Picture]:
        return self.at(range(len(self)))

    @abstractmethod
    def at(self, indices: Sequence[int]) -> Iterator[Picture]: ...

    def decoded(self, indices: Sequence[int]) -> Iterator[Picture]:
        return self.at(indices)


@dataclass(frozen=True)
class TimedStills:
    """Stills as a `Timeline`."""

    stills: Stills
    times: NDArray[np.float64]
    """Seconds, for each frame."""
    fps: float

    @property
    def path(self) -> Path:
        return self.stills.path

    @cached_property
    def interval(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 1 / self.fps

    @property
    def duration(self) -> float:
        return float(self.times[-1]) + self.interval

    def number_exactly(self) -> None:
        """They always are."""

    def key_time(self, seconds: float) -> float:
        return seconds

    def read(self, start: float) -> Generator[Frame, None, None]:
        first, length = int(np.searchsorted(self.times, start)), len(self.stills)
        pictures = self.stills.at(range(first, length))
        for index in range(first, length):
            try:
                picture = next(pictures)
            except InputError:
                if not 0 < index == length - 1:
                    raise
                logging.getLogger("moetrack").warning("%s is cut short: its last frame cannot be read", self.path)
                return
            yield Frame(picture, index, float(self.times[index]))
