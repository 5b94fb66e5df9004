"""What the tracking loop reads, whether it comes from recordings or from cameras."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field

from moetrack.runtime.result import Modality
from moetrack.runtime.sources.pairs import Pair

MAX_SKEW = 0.12
"""Seconds between two pictures of a pair: just over the period of a 9 Hz thermal camera."""


@dataclass(frozen=True)
class Reception:
    """How one live camera is doing."""

    age_ms: float | None
    """Of its picture, when that was handed to the tracker. None if it has no picture in this pair."""
    dropped: int
    """Frames so far that arrived and were passed over for a newer one."""
    reconnections: int


@dataclass(frozen=True)
class Capture:
    pair: Pair
    """A camera that has no picture at this moment is None. Both are None while every live camera is away."""
    time: float | None = None
    """When a live pair was taken, by `time.monotonic`."""
    cameras: Mapping[Modality, Reception] = field(default_factory=dict)
    video_time: float | None = None
    """Seconds from the start of the recording. None when live."""
    index: int | None = None
    """The frame's number in the whole recording, counted from 0. None when live."""


@dataclass(frozen=True)
class Feed:
    captures: Generator[Capture, None, None]
    modalities: tuple[Modality, ...]
    length: int | None = None
    """Frames, by a recording's header, which may be a little off. None for cameras, which have no end."""
    fps: float = 30.0
    """Nominal: it also stands for sources that name no rate."""
    goes_on_after: Callable[[float], bool] = lambda seconds: False
    """Whether the whole recording has a frame after the one at this time, which the captures may stop short of."""

    @property
    def is_live(self) -> bool:
        return self.length is None
