"""The two cameras of a data set's sequence, which benchmarks pair by position."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import repeat

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Decoded, Frames
from moetrack.runtime.sources.prefetch import prefetch

Pair = tuple[Decoded | None, Decoded | None]
"""The visible picture and the thermal one. None stands for a camera that is not there."""


@dataclass(frozen=True)
class PairedFrames:
    rgb: Frames | None
    tir: Frames | None

    def __post_init__(self) -> None:
        if self.rgb is None and self.tir is None:
            raise InputError("there is nothing to track in; give --rgb, --tir or both")
        if self.rgb is not None and self.tir is not None and len(self.rgb) != len(self.tir):
            raise InputError(
                f"{self.rgb.path} has {len(self.rgb)} frames but {self.tir.path} has {len(self.tir)}; "
                "a data set pairs its cameras frame for frame, so copy the sequence again"
            )

    @property
    def fps(self) -> float | None:
        return next((source.fps for source in (self.rgb, self.tir) if source and source.fps), None)

    def __len__(self) -> int:
        return len(self.rgb or self.tir or ())

    def __iter__(self) -> Generator[Pair, None, None]:
        """For a tracker, which reads the pictures as they are decoded. Each camera has a thread of its own."""
        indices = range(len(self))
        with ExitStack() as readers:
            rgb, tir = (
                readers.enter_context(closing(prefetch(source.decoded(indices)))) if source else repeat(None, len(self))
                for source in (self.rgb, self.tir)
            )
            yield from zip(rgb, tir, strict=True)
