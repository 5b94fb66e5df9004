"""Notices a thermal camera being switched between white-hot and black-hot."""

from moetrack.runtime.stream.camera import Camera
from moetrack.runtime.stream.camera_motion import estimate_motion
from moetrack.runtime.stream.shot_change import find_jump, is_same_view
from moetrack.runtime.stream.thumbnail import Comparison, Thumbnail, compare

MIN_CONTRAST = 1.0
"""In grey levels. A closed shutter has less, and says nothing."""
OPPOSITE = -0.3
"""The correlation under which two thumbnails are examined further."""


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
    return tones.correlation <= OPPOSITE or has_mirrored_level


def _is_negative(before: Thumbnail, after: Thumbnail) -> bool:
    """Whether `after` shows the scene of `before` as a negative. Opposite tones alone could be another scene."""
    negative = ~after
    if estimate_motion(before, negative):
        return True
    if estimate_motion(before, after):
        return False
    return is_same_view(before, negative) or (not is_same_view(before, after) and bool(find_jump(before, negative)))
