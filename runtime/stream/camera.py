"""What one camera's thumbnails say: whether it repeats, how it moved, and whether the shot changed."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.camera_motion import Thumbnail, estimate_motion
from moetrack.runtime.stream.frame import CameraMotion
from moetrack.runtime.stream.shot_change import find_jump, has_same_tones, is_same_view, relocate
from moetrack.runtime.stream.similarity import IDENTITY, Similarity

THUMBNAIL_PIXELS = 128 * 80
MIN_THUMBNAIL_SIDE, MAX_THUMBNAIL_SIDE = 16, 256


class Camera:
    def __init__(self, device: Device, size: Size) -> None:
        self._device = device
        self._step = min(math.sqrt(size[0] * size[1] / THUMBNAIL_PIXELS), min(size) / MIN_THUMBNAIL_SIDE)
        self._step = max(self._step, max(size) / MAX_THUMBNAIL_SIDE)
        """Pixels of the picture for each of the thumbnail."""
        self._columns, self._rows = (max(int(side / self._step + 1e-6), 1) for side in size)
        self._samples = b""
        self._before: Thumbnail | None = None
        self._latest: Thumbnail | None = None
        self._is_related = True
        """Whether the latest picture resembled the one before."""
        self.changed_at = -math.inf
        """When its picture was last new, in seconds."""
        self._has_changed = False

    def see(self, picture: PictureView, time: float) -> None:
        samples, self._before = self._sample(picture), self._latest
        if (raw := samples.tobytes()) != self._samples:
            self._samples, self.changed_at, self._has_changed = raw, time, bool(self._samples)
            self._latest = self._levels(picture, samples)

    def stalled_for(self, time: float) -> float:
        """In seconds. A picture that has never changed is a still, and has not stalled."""
        return time - self.changed_at if self._has_changed else 0.0

    def motion(self, targets: Iterable[Box]) -> CameraMotion:
        """Since the frame before."""
        before, latest, step = self._before, self._latest, self._step
        if before is None or latest is None or min(latest.shape) < MIN_THUMBNAIL_SIDE:
            return CameraMotion()
        motion = estimate_motion(before, latest, [(x / step, y / step, w / step, h / step) for x, y, w, h in targets])
        was_related, self._is_related = self._is_related, True
        if motion or is_same_view(before, latest):
            return CameraMotion("continuous", self._in_pixels(motion))
        if motion := find_jump(before, latest):
            return CameraMotion("jump", self._in_pixels(motion), IDENTITY)
        self._is_related = False
        if not was_related:  # Noise, or flashing lights. The slow search would be in vain on every frame.
            return CameraMotion()
        match = relocate(before, latest)
        if match.is_same_scene:
            return CameraMotion("jump", self._in_pixels(match.motion), IDENTITY)
        return CameraMotion("jump" if has_same_tones(before, latest) else "cut", None, self._in_pixels(match.motion))

    def motion_from(self, earlier: PictureView) -> Similarity | None:
        """From a picture that it may never have seen, to its latest."""
        thumbnail = self._levels(earlier, self._sample(earlier))
        if self._latest is None or min(thumbnail.shape) < MIN_THUMBNAIL_SIDE or np.array_equal(thumbnail, self._latest):
            return None
        return self._in_pixels(estimate_motion(thumbnail, self._latest) or find_jump(thumbnail, self._latest))

    def _sample(self, picture: PictureView) -> NDArray[np.float32]:
        region = (0, 0, self._columns * self._step, self._rows * self._step)
        return self._device.sample(picture, region, self._columns, self._rows, supersampled=True)

    def _levels(self, picture: PictureView, samples: NDArray[np.float32]) -> Thumbnail:
        black, gain = picture.native.black, picture.native.gain
        return np.asarray(cv2.addWeighted(samples, gain, samples, 0, -black * gain, dtype=cv2.CV_8U), np.uint8)

    def _in_pixels(self, motion: Similarity | None) -> Similarity | None:
        return motion and Similarity(motion.linear, motion.shift * self._step)
