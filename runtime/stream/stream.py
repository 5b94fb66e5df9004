"""Turns each pair of pictures into a `Frame`."""

from collections.abc import Mapping, Sequence
from functools import partial

from moetrack.runtime.geo.position import Orientation
from moetrack.runtime.geometry import Size, centre_of, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Absence, Box, Modality
from moetrack.runtime.stream.camera import Camera
from moetrack.runtime.stream.clock import Clock
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.overlay import Overlay
from moetrack.runtime.stream.polarity import PolarityCamera
from moetrack.runtime.stream.roll import Roll
from moetrack.runtime.stream.scene_motion import SceneMotion
from moetrack.runtime.stream.similarity import IDENTITY
from moetrack.runtime.stream.telemetry_motion import TelemetryMotion
from moetrack.runtime.stream.thermal import ThermalReader
from moetrack.runtime.stream.validation import Validator

BLANK_FACTOR, BLANK_LEVELS = 4.0, 2
"""A picture is blank about a box if it spans so few grey levels over so many target sizes."""
BLANK_SAMPLES = 3, 32
"""Each way. The first few settle nearly every case."""

Pictures = Mapping[Modality, PictureView]


class Stream:
    """`plain` leaves the scene unread, as the published algorithm does."""

    def __init__(self, validator: Validator, size: Size, *, plain: bool) -> None:
        self.size, self._validator, self._plain = size, validator, plain
        self._thermal = ThermalReader(validator, plain=plain)
        self._thermal_camera = PolarityCamera(validator.device, size)
        self._cameras: dict[Modality, Camera] = {"rgb": Camera(validator.device, size), "tir": self._thermal_camera}
        self._roll = Roll(size)
        self._overlays: dict[Modality, Overlay] = {}
        self._clock, self._scene_motion, self._telemetry = Clock(), SceneMotion(), TelemetryMotion(size)

    def advance(
        self, pictures: Pictures, time: float | None, targets: Sequence[Box], pose: Orientation | None = None
    ) -> Frame:
        self._clock.tick(time)
        now, interval = self._clock.now, self._clock.interval
        if thermal_picture := pictures.get("tir"):
            pictures = {**pictures, "tir": self._thermal.advance(thermal_picture, targets)}
        if self._plain:
            return Frame(pictures, self.size, now, interval)
        for modality, picture in pictures.items():
            self._cameras[modality].see(picture, now)
        if "tir" in pictures and self._thermal_camera.undo_inversion():
            self._thermal.switch_polarity(pictures["tir"])
        cameras = {modality: self._cameras[modality] for modality in pictures}
        repeating = {one: camera.repetition.is_frozen for one, camera in cameras.items() if camera.repetition.repeats}
        fresh = {one: camera for one, camera in cameras.items() if one not in repeating}
        if fresh:
            self._telemetry.advance(pose, now)
        seen, thermal_motion = self._scene_motion.advance(fresh, targets, self._telemetry)
        motion, continuity = seen.motion or IDENTITY, seen.continuity
        pictures = dict(pictures)
        for modality, picture in pictures.items():
            if overlay := self._overlay_of(modality, picture):
                if modality not in repeating:
                    overlay.advance(picture, motion if continuity == "continuous" else None, targets)
                pictures[modality] = overlay.hide(picture)
        fault = partial(self._fault, pictures)
        return Frame(
            pictures,
            self.size,
            now,
            interval,
            motion,
            continuity,
            seen.second_guess,
            thermal_motion,
            repeating,
            fault,
            self._validator.device,
            self._roll.advance(seen, interval) if fresh else 0.0,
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
        clock, fault = self._clock, partial(self._fault, pictures)
        return Frame(pictures, self.size, clock.now, clock.interval, motion, fault=fault, device=self._validator.device)

    def _overlay_of(self, modality: Modality, picture: PictureView) -> Overlay | None:
        """Cameras draw on their 8-bit video, and not on raw counts."""
        if self._plain or picture.is_deep:
            return None
        if modality not in self._overlays:
            self._overlays[modality] = Overlay(self._validator.device, picture.size, lag=len(self._overlays))
        return self._overlays[modality]

    def _fault(self, pictures: Pictures, modality: Modality, box: Box, margin: float) -> Absence | None:
        alignment, picture = self._validator.alignment, pictures[modality]
        if modality == "tir" and alignment and not alignment.covers(centre_of(box), margin):
            return "out of view"
        left, top, side = window_around(box, BLANK_FACTOR)
        for count in BLANK_SAMPLES:
            samples = self._validator.device.sample(picture, (left, top, side, side), count, count).ravel().tolist()
            if (max(samples) - min(samples)) * abs(picture.native.gain) > BLANK_LEVELS:
                return None
        return "blank"
