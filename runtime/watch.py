"""Watches the cameras' pixels for faults, at a cost that does not depend on the pictures' size."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size, Window, centre_of, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.policy.health import OTHER, Health
from moetrack.runtime.result import Box, Modality

Glance = NDArray[np.float32]
Pictures = Mapping[Modality, PictureView]

FACTOR = 4.0
"""The watched window's side over the target's. A grid over the whole picture would miss a small target."""
BLANK_LEVELS = 2
FAINT_LEVELS, PLAIN_LEVELS = 4, 24
MOVED_SAMPLES = 3


class Watch:
    """Glances at one window about the target, which stays put for as long as it can so that frames can be compared."""

    def __init__(self, device: Device, size: Size, alignment: Alignment | None) -> None:
        self._device, self._alignment = device, alignment
        self._whole = Window(0, 0, max(size))
        self._window = self._whole
        self._last: dict[Modality, Glance] = {}
        self._in_step: dict[Modality, Glance] = {}
        """Each camera's glance when the other's picture was last new."""

    def examine(self, pictures: Pictures, box: Box | None) -> Health:
        """`box` is where the target last was, or None if it is lost."""
        glances = self._glances(pictures)
        repeating = [
            one for one in glances if one in self._last and glances[one].tobytes() == self._last[one].tobytes()
        ]
        behind = [one for one in repeating if self._has_moved(OTHER[one], pictures, glances)]
        wanted = window_around(box, FACTOR) if box else self._whole
        if not _is_near(self._window, wanted):
            self._window = wanted
            self._last, self._in_step, glances = {}, {}, self._glances(pictures)
        self._last.update(glances)
        self._in_step |= {
            one: glance for one, glance in glances.items() if OTHER[one] not in repeating or one not in self._in_step
        }
        plain = [one for one, glance in glances.items() if _is_blank(glance, pictures[one])]
        return Health(repeating, behind, partial(self._shows, pictures, plain))

    def _glances(self, pictures: Pictures) -> dict[Modality, Glance]:
        return {modality: self._device.glance(picture, self._window) for modality, picture in pictures.items()}

    def _has_moved(self, modality: Modality, pictures: Pictures, glances: Mapping[Modality, Glance]) -> bool:
        if modality not in glances or modality not in self._in_step:
            return False
        change = np.abs(glances[modality] - self._in_step[modality]) * abs(pictures[modality].native.gain)
        # Noise changes every sample a little: five times the mean change is four deviations of it.
        beyond_noise = min(FAINT_LEVELS + 5 * float(change.mean()), PLAIN_LEVELS)
        return bool(np.count_nonzero(change > beyond_noise) >= MOVED_SAMPLES)

    def _shows(self, pictures: Pictures, plain: list[Modality], modality: Modality, box: Box, margin: float) -> bool:
        if modality == "tir" and self._alignment and not self._alignment.covers(centre_of(box), margin):
            return False
        # An even sky is plain in the watched window, and may still hold the target somewhere else.
        picture = pictures[modality]
        return modality not in plain or not _is_blank(self._device.glance(picture, window_around(box, FACTOR)), picture)


def _is_blank(glance: Glance, picture: PictureView) -> bool:
    spread = glance.item(glance.argmax()) - glance.item(glance.argmin())  # in a third of the time of np.ptp
    return spread * abs(picture.native.gain) <= BLANK_LEVELS


def _is_near(window: Window, wanted: Window) -> bool:
    edges = [wanted.left - window.left, wanted.top - window.top]
    edges += [edge + wanted.side - window.side for edge in edges]
    return max(map(abs, edges)) <= wanted.side / 4
