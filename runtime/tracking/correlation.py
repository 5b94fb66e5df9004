"""Frame-to-frame tracking by a discriminative correlation filter, which is learnt from this one target."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.geometry import box_at, centre_point, iou, size_of
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.view import Projection, View


class Correlation(NamedTuple):
    box: Box
    camera: Modality
    peak: float
    """Near 1 for a rigid target that looks as it did, and about 0.4 for a walker."""
    quality: float
    """The peak over the target's usual one. It falls when the target is hidden."""
    trust: float
    """From 0 to 1: how far the peak shows that the box is exact."""


@dataclass
class _Filter:
    learnt_at: float
    usual_peak: float
    peaks: int = 1
    native: _native.CorrelationFilter = field(default_factory=_native.CorrelationFilter)


class CorrelationTracker:
    """The network knows objects, but forgets the last frame. This knows only the last second, so they fail apart."""

    def __init__(self, view: View, registration: Registration, settings: Settings) -> None:
        self._view, self._registration, self._settings = view, registration, settings
        self._filters: dict[Modality, _Filter] = {}
        self._latest: Correlation | None = None
        self.held: Correlation | None = None
        """Where it finds the target on this frame, if it does."""

    def locate(self, predicted: Box, cameras: Iterable[Modality], frame: Frame) -> None:
        """In the first of the cameras that it knows."""
        if not (camera := next((one for one in cameras if one in self._filters), None)):
            return
        settings, own, (shown, window) = self._settings, self._filters[camera], self._window(camera, predicted)
        peak, right, down, growth = own.native.locate(*_patch(shown, window, camera, frame))
        least, most = settings.trusted_peaks
        trust = min(max((peak - least) / (most - least), 0), 1)
        zoom = math.exp(min(max(trust * settings.growth_gain * growth, -settings.max_growth), settings.max_growth))
        centre = centre_point(window) + complex(right * window[2], down * window[3])
        box = shown.to_picture(box_at(centre, zoom * shown.box[2], zoom * shown.box[3]))
        box = self._registration.to_visible(box) if camera == "tir" else box
        self._latest = Correlation(box, camera, peak, peak / own.usual_peak, trust)
        self.held = self._latest if self._latest.quality >= settings.held_quality else None

    @property
    def quality(self) -> float:
        """On this frame. A filter that did not look has nothing against a match."""
        return self._latest.quality if self._latest else 1.0

    @property
    def clear(self) -> Correlation | None:
        """Its find, if nothing seems to cover the target."""
        return self.held if self.held and self.held.quality >= self._settings.clear_quality else None

    def let_go(self) -> None:
        self._latest = self.held = None

    def agreeing_with(self, box: Box) -> Correlation | None:
        return self.held if self.held and iou(self.held.box, box) > self._settings.agreement else None

    def learn(self, box: Box, cameras: Iterable[Modality], frame: Frame) -> None:
        """Take the target's box, and the cameras that show it there."""
        settings = self._settings
        if self._latest:
            own = self._filters[self._latest.camera]
            own.peaks += 1
            own.usual_peak += max(settings.peak_rate, 1 / own.peaks) * (self._latest.peak - own.usual_peak)
            own.usual_peak = max(own.usual_peak, settings.chance_peak)
        for camera in cameras if frame.device else ():
            if camera not in self._filters:
                self._filters[camera] = _Filter(frame.time, settings.trusted_peaks[1])
                self._blend(camera, box, frame, 1)
            elif (seconds := frame.time - self._filters[camera].learnt_at) >= settings.filter_interval:
                self._blend(camera, box, frame, min(seconds / settings.filter_seconds, settings.max_filter_rate))

    def _blend(self, camera: Modality, box: Box, frame: Frame, rate: float) -> None:
        own, (shown, window) = self._filters[camera], self._window(camera, box)
        sides = shown.box[2] / window[2], shown.box[3] / window[3]
        own.native.learn(*_patch(shown, window, camera, frame), *sides, rate)
        own.learnt_at = frame.time

    def _window(self, camera: Modality, box: Box) -> tuple[Projection, Box]:
        """Its shape is halfway between the box's and a square, so that a thin target can move by its own width."""
        shown = self._view.about(self._registration.in_camera(camera, box))
        size, padding = size_of(shown.box), self._settings.filter_padding
        w, h = (padding * math.sqrt(side * size) for side in shown.box[2:])
        return shown, box_at(centre_point(shown.box), w, h)


def _patch(shown: Projection, window: Box, camera: Modality, frame: Frame) -> tuple[NDArray[np.float32], Box]:
    """Samples about a window, and its place among them."""
    assert frame.device
    (left, width, columns), (top, height, rows) = _span(window[0], window[2]), _span(window[1], window[3])
    picture, region = shown.picture(frame.pictures[camera]), (left, top, width, height)
    across, down = columns / width, rows / height
    samples = frame.device.sample(
        picture, region, columns, rows, supersampled=min(across, down) < 1, invalid=math.nan, clean=True
    )
    if picture.native.gain < 0:  # Samples come before the gain, and so miss a switch of polarity.
        samples = -samples
    return samples, ((window[0] - left) * across, (window[1] - top) * down, window[2] * across, window[3] * down)


def _span(start: float, length: float) -> tuple[float, float, int]:
    """A short side is sampled pixel for pixel, since samples between pixels would show the pixels' edges."""
    if length > _native.PATCH_SIDE:
        return start, length, _native.PATCH_SIDE
    return math.floor(start), math.ceil(length) + 1, math.ceil(length) + 1
