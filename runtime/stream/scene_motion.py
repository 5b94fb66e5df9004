"""One account of the scene's motion, from two cameras that need not deliver on the same frames."""

import math
from collections.abc import Mapping, Sequence

from moetrack.runtime.geometry import centre_point
from moetrack.runtime.result import MODALITIES, Box, Modality
from moetrack.runtime.stream.camera import Camera
from moetrack.runtime.stream.frame import CameraMotion
from moetrack.runtime.stream.similarity import IDENTITY, Similarity
from moetrack.runtime.stream.telemetry_motion import TelemetryMotion

ZOOMING = 0.01
"""The change of scale in one frame from which the two cameras' zooms are compared."""
RETRY_FRAMES = 8
"""A visible camera that has left the motion to the thermal one for so many frames, as at night, is then asked only once
in as many. Failing takes it several times as long as succeeding."""
JERK = 1.0
"""In a target's shorter side: the change in the scene's motion from which the target may not have gone along."""


class SceneMotion:
    def __init__(self) -> None:
        self._told = dict.fromkeys(MODALITIES, IDENTITY)
        """What has been reported since each camera's picture was last new, and so must not be reported again."""
        self._thermal_frames = 0
        """On which the thermal camera has told the motion since the visible one last did."""
        self._last = IDENTITY

    def advance(
        self, fresh: Mapping[Modality, Camera], targets: Sequence[Box], telemetry: TelemetryMotion | None = None
    ) -> tuple[CameraMotion, Similarity | None]:
        """The motion on this frame; and the thermal picture's own, if only one of the cameras has zoomed."""
        seen, thermal_alone = self._first_to_tell(fresh, telemetry.expected if telemetry else None), None
        if telemetry and fresh:
            seen = telemetry.complete(seen)
        motion = seen.motion or IDENTITY
        if len(fresh) == 2 and not self._thermal_frames and abs(math.log(motion.zoom)) > ZOOMING:
            thermal = self._news("tir", fresh["tir"]).motion
            if thermal and abs(math.log(thermal.zoom / motion.zoom)) > ZOOMING:
                thermal_alone = thermal
        self._told = {one: IDENTITY if one in fresh else self._extended(one, motion) for one in MODALITIES}
        if fresh and seen.continuity == "continuous":
            if not seen.second_guess and _is_jerk(self._last, motion, targets):
                seen = seen._replace(second_guess=IDENTITY)
            self._last = motion
        return seen, thermal_alone

    def _first_to_tell(self, fresh: Mapping[Modality, Camera], expected: Similarity | None) -> CameraMotion:
        """The visible camera if it does, and otherwise the thermal one. It takes both to call a cut."""
        untold, is_dark = [], self._thermal_frames > RETRY_FRAMES and self._thermal_frames % RETRY_FRAMES > 0
        for modality in reversed(list(fresh)) if is_dark else fresh:
            if (seen := self._news(modality, fresh[modality], expected)).motion:
                self._thermal_frames = self._thermal_frames + 1 if modality == "tir" else 0
                return seen
            untold.append(seen)
        return min(untold, key=lambda seen: seen.continuity == "cut", default=CameraMotion())

    def _news(self, modality: Modality, camera: Camera, expected: Similarity | None = None) -> CameraMotion:
        told = self._told[modality]
        seen = camera.motion(expected and expected.after(told))
        return seen._replace(motion=seen.motion.after(told.inverse)) if seen.motion and told != IDENTITY else seen

    def _extended(self, modality: Modality, motion: Similarity) -> Similarity:
        """A camera that is never there would otherwise gather zoom until that overflowed."""
        told = motion.after(self._told[modality])
        return told if 1e-3 < told.zoom < 1e3 else IDENTITY


def _is_jerk(before: Similarity, now: Similarity, targets: Sequence[Box]) -> bool:
    """A target that the camera holds, or that is much nearer than the scene, does not move with the scene."""
    change = Similarity(now.linear - before.linear, now.shift - before.shift)
    return any(abs(change(centre_point(box))) > JERK * min(box[2:]) for box in targets)
