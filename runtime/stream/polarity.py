"""Notices a thermal camera being switched between white-hot and black-hot."""

import cv2

from moetrack.runtime.stream.camera import Camera
from moetrack.runtime.stream.camera_motion import Thumbnail, estimate_motion
from moetrack.runtime.stream.shot_change import find_jump, is_same_view

MIN_CONTRAST = 1.0
"""In grey levels. A closed shutter has less, and says nothing."""
OPPOSITE = -0.3
"""The correlation under which two thumbnails are examined further."""


class PolarityCamera(Camera):
    def undo_inversion(self) -> bool:
        """Whether the latest picture is a negative of the one before. If so, its thumbnail is turned back."""
        before, latest = self._before, self._latest
        if before is None or latest is None or latest is before or not is_inverted(before, latest):
            return False
        self._latest = ~latest
        return True


def is_inverted(before: Thumbnail, after: Thumbnail) -> bool:
    """Whether `after` shows the scene of `before` as a negative. Opposite tones alone could be another scene."""
    (old_mean, old_deviation), (new_mean, new_deviation) = (
        [figure.item() for figure in cv2.meanStdDev(one)] for one in (before, after)
    )
    if min(old_deviation, new_deviation) < MIN_CONTRAST:
        return False
    difference = cv2.norm(before, after, cv2.NORM_L2SQR) / before.size - (old_mean - new_mean) ** 2
    correlation = (old_deviation**2 + new_deviation**2 - difference) / (2 * old_deviation * new_deviation)
    # Burnt-in text keeps its colour, and under an even sky it rules the correlation. The sky's level then tells.
    has_mirrored_level = abs(255 - old_mean - new_mean) < abs(old_mean - new_mean) / 4 - 2
    if correlation > OPPOSITE and not has_mirrored_level:
        return False
    negative = ~after
    if estimate_motion(before, negative):
        return True
    if estimate_motion(before, after):
        return False
    return is_same_view(before, negative) or (not is_same_view(before, after) and bool(find_jump(before, negative)))
