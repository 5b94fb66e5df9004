"""Turns each pair of pictures into a `Frame`."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real

from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Size, centre_of, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Absence, Box, Modality
from moetrack.runtime.stream.camera import Camera
from moetrack.runtime.stream.frame import CameraMotion, Frame
from moetrack.runtime.stream.overlay import Overlay
from moetrack.runtime.stream.polarity import PolarityCamera
from moetrack.runtime.stream.similarity import IDENTITY
from moetrack.runtime.stream.thermal import ThermalReader
from moetrack.runtime.stream.validation import Validator

DEFAULT_INTERVAL = 1 / 30
BLANK_FACTOR, BLANK_SAMPLES, BLANK_LEVELS = 4.0, 32, 2
"""A picture is blank about a box if so many samples each way, over so many target sizes, span so few grey levels."""
ZOOMING = 0.01
"""The change of scale in one frame from which the two cameras' zooms are compared."""

Pictures = Mapping[Modality, PictureView]


class Stream:
    """`plain` leaves the scene unread, as the published algorithm does."""

    def __init__(self, validator: Validator, size: Size, *, plain: bool) -> None:
        self.size, self._validator, self._plain = size, validator, plain
        self._thermal = ThermalReader(validator, plain=plain)
        self._thermal_camera = PolarityCamera(validator.device, size)
        self._cameras: dict[Modality, Camera] = {"rgb": Camera(validator.device, size), "tir": self._thermal_camera}
        self._overlays: dict[Modality, Overlay] = {}
        self._time: float | None = None
        self._interval = DEFAULT_INTERVAL
        self._last_given: float | None = None

    def advance(self, pictures: Pictures, time: float | None, targets: Sequence[Box]) -> Frame:
        now = self._tick(time)
        if thermal_picture := pictures.get("tir"):
            pictures = {**pictures, "tir": self._thermal.advance(thermal_picture)}
        if self._plain:
            return Frame(pictures, self.size, now, self._interval)
        for modality, picture in pictures.items():
            self._cameras[modality].see(picture, now)
        if "tir" in pictures and self._thermal_camera.undo_inversion():
            self._thermal.switch_polarity(pictures["tir"])
        cameras = {modality: self._cameras[modality] for modality in pictures}
        repeating = {one: camera.stalled_for(now) for one, camera in cameras.items() if camera.changed_at < now}
        fresh = [camera for camera in cameras.values() if camera.changed_at == now]
        continuity, told, second_guess = self._motion(fresh, targets)
        motion = told or IDENTITY
        thermal_motion = None
        if len(fresh) == 2 and abs(math.log(motion.zoom)) > ZOOMING:
            thermal = fresh[1].motion(targets).motion
            if thermal and abs(math.log(thermal.zoom / motion.zoom)) > ZOOMING:
                thermal_motion = thermal
        pictures = dict(pictures)
        for modality, picture in pictures.items():
            if overlay := self._overlay_of(modality, picture):
                if modality not in repeating:
                    overlay.advance(picture, motion if continuity == "continuous" else None, targets)
                pictures[modality] = overlay.hide(picture)
        fault = partial(self._fault, pictures)
        return Frame(
            pictures, self.size, now, self._interval, motion, continuity, second_guess, thermal_motion, repeating, fault
        )

    def revisit(self, pictures: Pictures) -> Frame:
        """For a target that is added between two frames. Its camera motion leads to the stream's latest frame."""
        if thermal := pictures.get("tir"):
            pictures = {**pictures, "tir": self._thermal.revisit(thermal)}
        pictures = {
            modality: overlay.hide(picture) if (overlay := self._overlay_of(modality, picture)) else picture
            for modality, picture in pictures.items()
        }
        motions = (self._cameras[modality].motion_from(picture) for modality, picture in pictures.items())
        motion = next(filter(None, motions), IDENTITY)
        return Frame(
            pictures, self.size, self._time or 0.0, self._interval, motion, fault=partial(self._fault, pictures)
        )

    def _overlay_of(self, modality: Modality, picture: PictureView) -> Overlay | None:
        """Cameras draw on their 8-bit video, and not on raw counts."""
        if self._plain or picture.is_deep:
            return None
        if modality not in self._overlays:
            self._overlays[modality] = Overlay(self._validator.device, picture.size)
        return self._overlays[modality]

    def _tick(self, time: float | None) -> float:
        """The stream's own clock starts at 0, so that frames with and without a time can follow one another."""
        if self._time is None:
            self._time, self._last_given = 0.0, time
            return 0.0
        if time is not None and self._last_given is not None:
            if time < self._last_given:
                raise InputError(f"the time went back from {self._last_given} to {time}; give seconds that increase")
            self._interval = max(time - self._last_given, 1e-4)
        self._time, self._last_given = self._time + self._interval, time
        return self._time

    def _motion(self, cameras: Sequence[Camera], targets: Sequence[Box]) -> CameraMotion:
        """The visible camera's if it tells, and otherwise the thermal one's. It takes both to call a cut."""
        untold = []
        for camera in cameras:
            if (seen := camera.motion(targets)).motion:
                return seen
            untold.append(seen)
        return min(untold, key=lambda seen: seen.continuity == "cut", default=CameraMotion())

    def _fault(self, pictures: Pictures, modality: Modality, box: Box, margin: float) -> Absence | None:
        alignment, picture = self._validator.alignment, pictures[modality]
        if modality == "tir" and alignment and not alignment.covers(centre_of(box), margin):
            return "out of view"
        left, top, side = window_around(box, BLANK_FACTOR)
        samples = self._validator.device.sample(picture, (left, top, side, side), BLANK_SAMPLES, BLANK_SAMPLES)
        spread = samples.item(samples.argmax()) - samples.item(samples.argmin())  # A third of np.ptp's time.
        return "blank" if spread * abs(picture.native.gain) <= BLANK_LEVELS else None


def check_time(time: object) -> None:
    if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
        raise InputError(f"the time is {time!r}; give a finite number of seconds, or None")
