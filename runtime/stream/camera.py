"""What one camera's thumbnails say: whether it repeats, how it moved, and whether the shot changed."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.camera_motion import Thumbnail, estimate_motion
from moetrack.runtime.stream.frame import Continuity
from moetrack.runtime.stream.shot_change import find_jump, is_same_view, relocate
from moetrack.runtime.stream.similarity import Similarity

THUMBNAIL_PIXELS = 128 * 80
MIN_THUMBNAIL_SIDE = 16


class Camera:
    def __init__(self, device: Device, size: Size) -> None:
        self._device = device
        self._step = min(math.sqrt(size[0] * size[1] / THUMBNAIL_PIXELS), min(size) / MIN_THUMBNAIL_SIDE)
        """Pixels of the picture for each of the thumbnail."""
        self._columns, self._rows = (min(int(side / self._step), 256) for side in size)
        self._samples = b""
        self._before: Thumbnail | None = None
        self._latest: Thumbnail | None = None
        self._is_steady = True
        self.changed_at = -math.inf
        """When its picture was last new, in seconds."""
        self.has_changed = False

    def see(self, picture: PictureView, time: float) -> None:
        region = (0, 0, self._columns * self._step, self._rows * self._step)
        samples = self._device.sample(picture, region, self._columns, self._rows, supersampled=True)
        self._before = self._latest
        if (raw := samples.tobytes()) != self._samples:
            self._samples, self.changed_at, self.has_changed = raw, time, bool(self._samples)
            black, gain = picture.native.black, picture.native.gain
            self._latest = np.asarray(
                cv2.addWeighted(samples, gain, samples, 0, -black * gain, dtype=cv2.CV_8U), np.uint8
            )

    def motion(self, targets: Iterable[Box]) -> tuple[Continuity, Similarity | None]:
        """Since the frame before. The motion is None where the pictures do not tell."""
        before, latest, step = self._before, self._latest, self._step
        if before is None or latest is None:
            return "continuous", None
        motion = estimate_motion(before, latest, [(x / step, y / step, w / step, h / step) for x, y, w, h in targets])
        was_steady, self._is_steady = self._is_steady, motion is not None
        # Where the flow failed on the last frame too, the scene is merely one that it cannot follow.
        if motion or not was_steady or is_same_view(before, latest):
            return "continuous", self._in_pixels(motion)
        motion = find_jump(before, latest) or relocate(before, latest)
        self._is_steady = motion is not None
        return ("jump" if motion else "cut"), self._in_pixels(motion)

    def _in_pixels(self, motion: Similarity | None) -> Similarity | None:
        return motion and Similarity(motion.linear, motion.shift * self._step)
