"""Turns FFmpeg's frames into pictures that the tracker reads, converting as few pixels as it can."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from moetrack.runtime.sources.frames import Decoded, Picture

Packet: TypeAlias = "av.Packet[Any]"
"""It is generic only in PyAV's stubs."""

_CHROMA_STEP = 8
"""Samples between those that decide whether a picture has any colour."""


@dataclass(frozen=True)
class Orientation:
    """How a stored picture is turned and mirrored for display. The flips follow the transposition."""

    transpose: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()  # x' = ax + cy and y' = bx + dy.
        return cls(True, b < 0, c < 0) if abs(b) > abs(a) else cls(False, d < 0, a < 0)

    def apply(self, plane: NDArray[Any]) -> NDArray[Any]:
        """A view, not a copy."""
        turned = plane.swapaxes(0, 1) if self.transpose else plane
        return turned[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]


class Converter:
    def __init__(self, size: tuple[int, int] | None = None, orientation: Orientation | None = None) -> None:
        """Frames of another width and height than `size` are scaled to it, before they are turned."""
        self._size, self._orient = size, (orientation or Orientation()).apply
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Decoded:
        name, bits = frame.format.name, frame.format.components[0].bits
        if name.startswith("gray"):
            layout = "grayf32le" if name.startswith("grayf") else "gray" if bits <= 8 else "gray16le"
            return self._orient(self._as(frame, layout).to_ndarray())
        if bits > 8 and name.startswith(("yuv", "p01")) and name.endswith("le") and _is_colourless(frame):
            return self._orient(_deep_luma(self._as(frame, name)))
        return self._orient(self._as(frame, "bgr24").to_ndarray())

    def _as(self, frame: av.VideoFrame, layout: str) -> av.VideoFrame:
        width, height = self._size or (frame.width, frame.height)
        if (frame.format.name, frame.width, frame.height) == (layout, width, height):
            return frame
        return self._reformatter.reformat(frame, width, height, layout, threads=1)


def _samples(plane: VideoPlane, dtype: str, per_pixel: int = 1) -> NDArray[Any]:
    """A view that keeps the frame alive."""
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width * per_pixel]  # type: ignore[call-overload, no-any-return]


def _is_colourless(frame: av.VideoFrame) -> bool:
    """Encoders that take only YUV carry deep thermal in the luma, beside constant chroma."""
    return all(np.ptp(_samples(plane, "<u2")[::_CHROMA_STEP, ::_CHROMA_STEP]) == 0 for plane in frame.planes[1:3])


def _deep_luma(frame: av.VideoFrame) -> Picture:
    """FFmpeg's own conversion to grey would stretch the values to full range, and clip them."""
    luma, spare_bits = _samples(frame.planes[0], "<u2"), 16 - frame.format.components[0].bits
    return luma << spare_bits if spare_bits and frame.format.name.startswith("yuv") else luma
