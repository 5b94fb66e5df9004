"""What one camera's thumbnails say: whether it repeats, how it moved, and whether the shot changed."""

import numpy as np

from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.stream.camera_motion import estimate_motion, measure_flow
from moetrack.runtime.stream.frame import CameraMotion
from moetrack.runtime.stream.repetition import Repetition
from moetrack.runtime.stream.shot_change import find_jump, has_same_tones, is_same_view, relocate
from moetrack.runtime.stream.similarity import IDENTITY, Similarity
from moetrack.runtime.stream.telemetry_motion import refine
from moetrack.runtime.stream.thumbnail import MIN_SIDE, Sampler, Thumbnail


class Camera:
    def __init__(self, device: Device, size: Size) -> None:
        self._sampler, self.repetition = Sampler(device, size), Repetition()
        self._hash: int | None = None
        self._before: Thumbnail | None = None
        self._latest: Thumbnail | None = None
        self._is_related = True
        """Whether the latest picture resembled the one before."""

    def see(self, picture: PictureView, time: float) -> None:
        thumbnail, digest = self._sampler.take(picture)
        is_new = digest != self._hash
        self._hash, self._before = digest, self._latest
        if is_new:
            self._latest = thumbnail
            self.repetition.add_picture(thumbnail, time)
        else:
            self.repetition.add_repeat(time)

    def motion(self, expected: Similarity | None = None) -> CameraMotion:
        """Since the frame before. `expected` is telemetry's, from which the flow starts again if it fails."""
        before, latest, step = self._before, self._latest, self._sampler.step
        if before is None or latest is None or min(latest.shape) < MIN_SIDE:
            return CameraMotion()
        motion, shear = measure_flow(before, latest)
        if expected and not motion:
            motion = refine(before, latest, Similarity(expected.linear, expected.shift / step))
        was_related, self._is_related = self._is_related, True
        if motion or is_same_view(before, latest):
            return CameraMotion("continuous", self._in_pixels(motion), None, shear)
        if motion := find_jump(before, latest):
            return CameraMotion("jump", self._in_pixels(motion), IDENTITY)
        self._is_related = False
        if not was_related:  # Noise, or flashing lights. The slow search would be in vain on every frame.
            return CameraMotion()
        match = relocate(before, latest)
        # Two horizons can correlate as well as a true match does, but the flow does not bear them out.
        if motion := refine(before, latest, match):
            return CameraMotion("jump", self._in_pixels(motion), IDENTITY)
        return CameraMotion("jump" if has_same_tones(before, latest) else "cut", None, self._in_pixels(match))

    def motion_from(self, earlier: PictureView) -> Similarity | None:
        """From a picture that it may never have seen, to its latest."""
        thumbnail, _ = self._sampler.take(earlier)
        if self._latest is None or min(thumbnail.shape) < MIN_SIDE or np.array_equal(thumbnail, self._latest):
            return None
        return self._in_pixels(estimate_motion(thumbnail, self._latest) or find_jump(thumbnail, self._latest))

    def _in_pixels(self, motion: Similarity | None) -> Similarity | None:
        return motion and Similarity(motion.linear, motion.shift * self._sampler.step)
