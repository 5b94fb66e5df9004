"""Tells the crop how to read each thermal picture: its palette, gain, polarity and alignment. No pixel is changed."""

from collections.abc import Sequence
from copy import copy
from functools import partial

from moetrack.runtime.geometry import enclosing
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.gain import Survey, ThermalGain
from moetrack.runtime.stream.palette import Palette
from moetrack.runtime.stream.polarity import seems_black_hot
from moetrack.runtime.stream.validation import Validator

MAX_SHRINK = 16
"""With a range that is much wider than this, the scene would count as blank."""


class ThermalReader:
    """`plain` applies only what the user declared, and one gain for the whole picture."""

    def __init__(self, validator: Validator, *, plain: bool) -> None:
        self._device, self._alignment, self._plain = validator.device, validator.alignment, plain
        self._gain, self._palette = ThermalGain() if plain else ThermalGain(MAX_SHRINK), Palette(validator.device)
        self._is_inverted = validator.black_hot
        self._has_seen = self._seems_black_hot = False

    def advance(self, picture: PictureView, targets: Sequence[Box]) -> PictureView:
        if self._plain:
            return self._read(picture, self._gain)
        target = next(iter(targets), None)
        own = enclosing(target, self._alignment.matrix) if target and self._alignment else target
        self._palette.update(picture, own)
        picture = self._read(picture, self._gain)
        if target and not (self._has_seen or self._is_inverted):
            size = self._alignment.rgb_size if self._alignment else picture.size
            self._seems_black_hot = seems_black_hot(self._device, picture, size, target)
        self._has_seen = True
        return self._for_network(picture)

    def revisit(self, picture: PictureView) -> PictureView:
        """Leaves the stream's state as it is, unless this is the first that it sees of the camera."""
        if not (self._plain or self._has_seen):
            self._palette.update(picture)
        self._has_seen = True
        return self._for_network(self._read(picture, copy(self._gain)))

    def switch_polarity(self, picture: PictureView) -> None:
        """From that picture on, which has been read already."""
        self._is_inverted = not self._is_inverted
        picture.native.invert()

    def _for_network(self, picture: PictureView) -> PictureView:
        return picture._replace(is_negative=True) if self._seems_black_hot else picture

    def _read(self, picture: PictureView, gain: ThermalGain) -> PictureView:
        picture = self._palette.undo(picture)
        if picture.is_deep:
            survey = Survey(self._device, picture)
            seen = survey.whole_range() if self._plain else survey.scene_range()
            picture.native.black, picture.native.gain = gain.update(seen)
            if not self._plain:
                picture = picture._replace(gain_about=partial(survey.gain_about, picture))
        if self._is_inverted:
            picture.native.invert()
        if self._alignment:
            picture.native.set_warp(self._alignment.matrix)
        return picture
