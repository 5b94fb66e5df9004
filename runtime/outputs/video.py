"""The result video: H.264 in an MP4 that plays even if it is never closed."""

from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2

from moetrack.runtime.outputs.overlay import Overlay
from moetrack.runtime.outputs.view import StreamInfo, View
from moetrack.runtime.sources.frames import Picture

# The next slower preset takes half as long again, for a file that is a sixth smaller.
# Browsers need 4:2:0, and would assume BT.709 where OpenCV converts by BT.601.
# B-frames would make a fragmented file start late.
_ENCODING = {"preset": "ultrafast", "crf": "23", "bf": "0", "colorspace": "smpte170m", "color_range": "tv"}
# Self-contained fragments of half a second, which closing turns into an ordinary MP4 without moving them.
_MUXING = {"movflags": "hybrid_fragmented+empty_moov", "frag_duration": "500000", "flush_packets": "1"}
_LIVE_TICK = Fraction(1, 1000)


class VideoWriter:
    """A recording's frames are evenly spaced. Live ones keep their own times, so that the video runs in real time."""

    def __init__(self, path: Path, overlay: Overlay, source: StreamInfo) -> None:
        self._overlay = overlay
        self._start: float | None = None
        self._pts = -1
        self._has_failed = False
        self._container = av.open(str(path.absolute()), "w", format="mp4", options=_MUXING)
        # Frames that the encoder held back to look ahead would be lost with the power.
        encoding = _ENCODING | ({"tune": "zerolatency"} if source.is_live else {})
        self._stream = self._container.add_stream("libx264", Fraction(source.fps).limit_denominator(1001), encoding)
        codec = self._stream.codec_context
        codec.width, codec.height = overlay.size
        codec.pix_fmt = "yuv420p"
        if source.is_live:
            codec.time_base = _LIVE_TICK
        else:
            codec.thread_type = "FRAME"

    def write(self, view: View) -> None:
        planes: Picture = cv2.cvtColor(self._overlay.draw(view), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        self._pts += 1
        if (time := view.step.time) is not None:
            self._start = time if self._start is None else self._start
            self._pts = max(self._pts, round((time - self._start) / _LIVE_TICK))
        frame.pts = self._pts
        try:
            self._container.mux(self._stream.encode(frame))
        except av.FFmpegError:
            self._has_failed = True
            raise

    def close(self) -> None:
        with closing(self._container):
            if not self._has_failed:  # FFmpeg crashes on another packet after a header that it could not write.
                self._container.mux(self._stream.encode(None))
