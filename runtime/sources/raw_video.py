"""Where GStreamer puts a picture's samples in a buffer of raw video."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.sources.frames import Decoded
from moetrack.runtime.yuv import Matrix, YuvPicture

FORMATS = ("NV12", "I420", "Y42B", "Y444", "YUY2", "UYVY", "BGRx", "BGR", "GRAY8", "GRAY16_LE")
"""What the tracker reads in place. A converter that has the choice takes the first."""
_PIXEL_BYTES = {"YUY2": 2, "UYVY": 2, "BGRx": 4, "BGR": 3, "GRAY8": 1, "GRAY16_LE": 2}
_MATRICES: dict[str, Matrix] = {"3": "bt709", "4": "bt601", "6": "bt2020"}
"""By their numbers in `GstVideoColorMatrix`."""
_NAMED_COLORIMETRY = {"bt601": "2:4", "bt709": "2:3", "bt2020": "2:6", "bt2100": "2:6"}
_FULL_RANGE = "1"
_TALLEST_SD = 576


@dataclass(frozen=True)
class RawLayout:
    format: str
    width: int
    height: int
    matrix: Matrix
    full_range: bool

    @classmethod
    def from_caps(cls, caps: str) -> "RawLayout":
        fields = dict(re.findall(r" ([\w-]+)=\(\w+\)([\w:]+)", caps))
        colorimetry, height = fields.get("colorimetry", ""), int(fields["height"])
        # A colorimetry is a name, or range:matrix:transfer:primaries. Without one GStreamer goes by the height.
        levels, matrix = f"{_NAMED_COLORIMETRY.get(colorimetry, colorimetry)}:".split(":")[:2]
        usual: Matrix = "bt709" if height > _TALLEST_SD else "bt601"
        return cls(fields["format"], int(fields["width"]), height, _MATRICES.get(matrix, usual), levels == _FULL_RANGE)

    @property
    def frame_bytes(self) -> int:
        return sum(rows * stride for rows, stride in self._planes)

    def picture(self, memory: NDArray[np.uint8]) -> Decoded:
        """A view of one frame's bytes."""
        planes, width, half = [], self.width, -(-self.width // 2)
        for rows, stride in self._planes:
            planes.append(memory[: rows * stride].reshape(rows, stride))
            memory = memory[rows * stride :]
        first = planes[0][: self.height]
        match self.format:
            case "GRAY8":
                return first[:, :width]
            case "GRAY16_LE":
                return first.view("<u2")[:, :width]
            case "BGRx" | "BGR":
                return first[:, : width * _PIXEL_BYTES[self.format]].reshape(self.height, width, -1)[..., :3]
            case "YUY2":
                y, u, v = first[:, 0::2], first[:, 1::4], first[:, 3::4]
            case "UYVY":
                y, u, v = first[:, 1::2], first[:, 0::4], first[:, 2::4]
            case "NV12":
                y, u, v = first, planes[1][:, 0::2], planes[1][:, 1::2]
            case _:
                y, u, v = first, planes[1], planes[2]
        across = width if self.format == "Y444" else half
        return YuvPicture(y[:, :width], u[:, :across], v[:, :across], matrix=self.matrix, full_range=self.full_range)

    @property
    def _planes(self) -> list[tuple[int, int]]:
        """The number of rows in each, and the bytes in a row."""
        stride, even_height = _round_up(self.width, 4), _round_up(self.height, 2)
        half_stride = _round_up(self.width, 8) // 2
        match self.format:
            case "NV12":
                return [(even_height, stride), (even_height // 2, stride)]
            case "I420":
                return [(even_height, stride), *[(even_height // 2, half_stride)] * 2]
            case "Y42B":
                return [(self.height, stride), *[(self.height, half_stride)] * 2]
            case "Y444":
                return [(self.height, stride)] * 3
        return [(self.height, _round_up(self.width * _PIXEL_BYTES[self.format], 4))]


def _round_up(number: int, multiple: int) -> int:
    return number + -number % multiple
