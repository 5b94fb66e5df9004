"""The result video: H.264 in MP4, drawn and encoded on a thread of its own."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2

from moetrack.runtime.outputs.overlay import Overlay
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.sources.pairs import Pair

_BACKLOG = 8
# Browsers need 4:2:0, and would assume BT.709 where OpenCV converts by BT.601.
_ENCODING = {"preset": "superfast", "crf": "23", "colorspace": "smpte170m", "color_range": "tv"}


class VideoWriter:
    def __init__(self, path: Path, overlay: Overlay, fps: float) -> None:
        self._overlay = overlay
        # With the index at the front, a browser starts to play before the download ends.
        self._container = av.open(str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"})
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), _ENCODING)
        self._stream.width, self._stream.height = overlay.size
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.thread_type = "FRAME"
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="video")
        self._pending: deque[Future[None]] = deque()

    def write(self, pair: Pair, step: Step, caption: str = "") -> None:
        """Keeps the pictures until they are drawn, so do not reuse them. Raises what earlier frames raised."""
        self._pending.append(self._worker.submit(self._encode, pair, step, caption))
        if len(self._pending) > _BACKLOG:
            self._pending.popleft().result()

    def close(self) -> None:
        """Leaves a playable file of the frames written so far."""
        with closing(self._container):
            self._worker.shutdown()
            for frame in self._pending:
                frame.result()
            self._container.mux(self._stream.encode(None))

    def _encode(self, pair: Pair, step: Step, caption: str) -> None:
        planes: Picture = cv2.cvtColor(self._overlay.draw(pair, step, caption), cv2.COLOR_BGR2YUV_I420)
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
