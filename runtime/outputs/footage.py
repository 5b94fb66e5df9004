"""Plain video of high quality, for data sets."""

from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av

from moetrack.runtime.sources.frames import Picture

# The macroblock tree would take bits from whatever moves, which is the target.
_ENCODING = {"preset": "veryfast", "crf": "14", "mbtree": "0", "threads": "1"}


class FootageWriter:
    """Takes 8-bit pictures of one size, grey or in B, G, R order."""

    def __init__(self, path: Path, fps: float) -> None:
        self._container = av.open(str(path.absolute()), "w")
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), _ENCODING)
        self._is_begun = False

    def write(self, picture: Picture) -> None:
        if not self._is_begun:
            codec = self._stream.codec_context
            height, width = codec.height, codec.width = picture.shape[:2]
            codec.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"
            self._is_begun = True
        frame = av.VideoFrame.from_ndarray(picture, "bgr24" if picture.ndim == 3 else "gray")
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with closing(self._container):
            if self._is_begun:
                self._container.mux(self._stream.encode(None))
