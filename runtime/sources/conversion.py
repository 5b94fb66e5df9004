"""Turns FFmpeg's frames into pictures that the tracker reads, converting as few pixels as it can."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from moetrack.runtime.sources.frames import Decoded, Picture
from moetrack.runtime.yuv import Matrix, YuvPicture

Packet: TypeAlias = "av.Packet[Any]"
"""It is generic only in PyAV's stubs."""

_YUV_FAMILIES = ("yuv", "yuyv", "uyvy", "nv", "p01")
_READ_IN_PLACE = re.compile(r"yuvj?4\d\dp|nv12|yuyv422")
_DEEP_YUV = re.compile(r"(yuv4\d\dp\d+|p01\d)le")
_MATRICES: dict[int, Matrix] = {1: "bt709", 9: "bt2020", 10: "bt2020"}
"""By their numbers in ITU-T H.273. FFmpeg takes a video that names none for BT.601."""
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

    def turn(self, plane: NDArray[Any]) -> NDArray[Any]:
        return plane.swapaxes(0, 1) if self.transpose else plane

    @property
    def flips(self) -> tuple[slice, slice]:
        return slice(None, None, -1 if self.flip_rows else 1), slice(None, None, -1 if self.flip_columns else 1)


class Converter:
    """Turning and mirroring change only strides."""

    def __init__(self, size: tuple[int, int] | None = None, orientation: Orientation | None = None) -> None:
        """Frames of another width and height than `size` are scaled to it, before they are turned."""
        self._size, self._orientation = size, orientation or Orientation()
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Decoded:
        """A view of the frame's own memory, if that is 8-bit YUV or grey."""
        name = frame.format.name
        if not name.startswith(_YUV_FAMILIES) or _is_deep_grey(frame):
            return self._array(frame)
        frame = self._as(frame, name if _READ_IN_PLACE.fullmatch(name) else "yuv420p")
        picture = YuvPicture(
            *map(self._orientation.turn, _yuv_planes(frame)),
            matrix=_MATRICES.get(frame.colorspace, "bt601"),
            full_range=name.startswith("yuvj") or frame.color_range == ColorRange.JPEG,
        )
        flipped = self._orientation.flip_rows or self._orientation.flip_columns
        return cast(YuvPicture, picture[self._orientation.flips]) if flipped else picture

    def to_array(self, frame: av.VideoFrame) -> Picture:
        """Grey or B, G, R, for OpenCV. FFmpeg converts a whole frame faster than `np.asarray` does."""
        return np.ascontiguousarray(self._array(frame))

    def _array(self, frame: av.VideoFrame) -> Picture:
        name, bits = frame.format.name, frame.format.components[0].bits
        if _is_deep_grey(frame):
            array = _deep_luma(self._as(frame, name))
        elif name.startswith("gray"):
            layout = "grayf32le" if name.startswith("grayf") else "gray" if bits <= 8 else "gray16le"
            array = self._as(frame, layout).to_ndarray()
        else:
            array = self._as(frame, "bgr24").to_ndarray()
        return self._orientation.turn(array)[self._orientation.flips]

    def _as(self, frame: av.VideoFrame, layout: str) -> av.VideoFrame:
        width, height = self._size or (frame.width, frame.height)
        if (frame.format.name, frame.width, frame.height) == (layout, width, height):
            return frame
        return self._reformatter.reformat(frame, width, height, layout, threads=1)


def _yuv_planes(frame: av.VideoFrame) -> Sequence[NDArray[np.uint8]]:
    if frame.format.name == "yuyv422":
        packed = _samples(frame.planes[0], "u1", 2)
        return packed[:, 0::2], packed[:, 1::4], packed[:, 3::4]
    if frame.format.name == "nv12":
        chroma = _samples(frame.planes[1], "u1", 2)
        return _samples(frame.planes[0], "u1"), chroma[:, 0::2], chroma[:, 1::2]
    return [_samples(plane, "u1") for plane in frame.planes]


def _samples(plane: VideoPlane, dtype: str, per_pixel: int = 1) -> NDArray[Any]:
    """A view that keeps the frame alive."""
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width * per_pixel]  # type: ignore[call-overload, no-any-return]


def _is_deep_grey(frame: av.VideoFrame) -> bool:
    """Encoders that take only YUV carry deep thermal in the luma, beside constant chroma."""
    if not _DEEP_YUV.fullmatch(frame.format.name):
        return False
    return all(np.ptp(_samples(plane, "<u2")[::_CHROMA_STEP, ::_CHROMA_STEP]) == 0 for plane in frame.planes[1:])


def _deep_luma(frame: av.VideoFrame) -> Picture:
    """FFmpeg's own conversion to grey would stretch the values to full range, and clip them."""
    luma, spare_bits = _samples(frame.planes[0], "<u2"), 16 - frame.format.components[0].bits
    return luma << spare_bits if spare_bits and frame.format.name.startswith("yuv") else luma
