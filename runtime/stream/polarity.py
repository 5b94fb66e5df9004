"""Guesses whether a thermal camera is black-hot, and notices it being switched to or from that."""

import cv2
import numpy as np

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.camera import Camera
from moetrack.runtime.stream.camera_motion import estimate_motion
from moetrack.runtime.stream.shot_change import find_jump, is_same_view
from moetrack.runtime.stream.thumbnail import Comparison, Sampler, Thumbnail, compare

MIN_CONTRAST = 1.0
"""In grey levels. A closed shutter has less, and says nothing."""


def seems_black_hot(device: Device, picture: PictureView, size: Size, target: Box) -> bool:
    """Most targets, and most small things in a scene, are warmer than what is around them."""
    x, y, w, h = target
    samples = device.sample(picture, (x - w, y - h, 3 * w, 3 * h), 48, 48, invalid=np.nan)
    # Dead pixels would count as small cold things, so they take the ground's level.
    alive = np.sort(samples[~np.isnan(samples)])
    ground = alive.item(alive.size // 2) if alive.size else 0.0
    samples = np.nan_to_num(samples, nan=ground)
    around = _native.to_levels(samples, picture.native.black, picture.native.gain)[0].astype(np.float32)
    if around.std() < MIN_CONTRAST:
        return False
    cubes = (around - np.sort(around, None)[around.size // 2])[16:32, 16:32] ** 3
    scene = Sampler(device, size).take(picture, ground)[0].astype(np.float32)
    detail = scene - cv2.blur(scene, (15, 15))
    skewness = np.mean(detail**3) / (np.mean(detail**2) + 1) ** 1.5
    return bool(cubes.mean() / (np.abs(cubes).mean() + 1) + np.clip(skewness, -1, 1) < 0)


class PolarityCamera(Camera):
    _reference: Thumbnail | None = None
    """The last thumbnail that showed anything. A camera may go blank while it switches."""

    def undo_inversion(self) -> bool:
        """Whether the latest picture is a negative of the one before. If so, its thumbnail is turned back."""
        reference, latest = self._reference, self._latest
        if latest is None or self.repetition.repeats:
            return False
        if reference is None or (tones := compare(reference, latest)).least_deviation < MIN_CONTRAST:
            if compare(latest, latest).least_deviation >= MIN_CONTRAST:
                self._reference = latest
            return False
        is_inverted = _has_opposite_tones(tones) and _is_negative(reference, latest)
        self._reference = self._latest = ~latest if is_inverted else latest
        return is_inverted


def _has_opposite_tones(tones: Comparison) -> bool:
    # Burnt-in text keeps its colour, and under an even sky it rules the correlation. The sky's level then tells.
    has_mirrored_level = abs(255 - tones.old_mean - tones.new_mean) < abs(tones.old_mean - tones.new_mean) / 4 - 2
    return tones.correlation < 0 or has_mirrored_level


def _is_negative(before: Thumbnail, after: Thumbnail) -> bool:
    """Whether `after` shows the scene of `before` as a negative. Opposite tones alone could be another scene."""
    negative = ~after
    return bool(estimate_motion(before, negative) or is_same_view(before, negative) or find_jump(before, negative))
