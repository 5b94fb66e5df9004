"""Where GStreamer puts a picture's samples in a buffer of raw video."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.sources.frames import Decoded

_PACKED = {"BGRx": ("u1", 4), "BGR": ("u1", 3), "GRAY8": ("u1", 1), "GRAY16_LE": ("<u2", 1)}
"""The sample type and the number of channels."""
FORMATS = tuple(_PACKED)
"""What the tracker reads in place."""


@dataclass(frozen=True)
class RawLayout:
    format: str
    width: int
    height: int

    @classmethod
    def from_caps(cls, caps: str) -> "RawLayout":
        fields = dict(re.findall(r" ([\w-]+)=\(\w+\)([\w:-]+)", caps))
        return cls(fields["format"], int(fields["width"]), int(fields["height"]))

    @property
    def frame_bytes(self) -> int:
        sample, channels = _PACKED[self.format]
        row = self.width * channels * np.dtype(sample).itemsize
        return self.height * (row + -row % 4)

    def picture(self, memory: NDArray[np.uint8]) -> Decoded:
        sample, channels = _PACKED[self.format]
        samples = memory.reshape(self.height, -1).view(sample)[:, : self.width * channels]
        return samples if channels == 1 else samples.reshape(self.height, self.width, channels)[..., :3]
