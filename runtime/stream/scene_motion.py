"""One account of the scene's motion, from two cameras that need not deliver on the same frames."""

import math
from collections.abc import Mapping, Sequence

from moetrack.runtime.result import MODALITIES, Box, Modality
from moetrack.runtime.stream.camera import Camera
from moetrack.runtime.stream.frame import CameraMotion
from moetrack.runtime.stream.similarity import IDENTITY, Similarity

ZOOMING = 0.01
"""The change of scale in one frame from which the two cameras' zooms are compared."""


class SceneMotion:
    def __init__(self) -> None:
        self._told = dict.fromkeys(MODALITIES, IDENTITY)
        """What has been reported since each camera's picture was last new, and so must not be reported again."""

    def advance(
        self, fresh: Mapping[Modality, Camera], targets: Sequence[Box]
    ) -> tuple[CameraMotion, Similarity | None]:
        """The motion on this frame; and the thermal picture's own, if only one of the cameras has zoomed."""
        seen, thermal_alone = self._first_to_tell(fresh, targets), None
        motion = seen.motion or IDENTITY
        if len(fresh) == 2 and abs(math.log(motion.zoom)) > ZOOMING:
            thermal = self._news("tir", fresh["tir"], targets).motion
            if thermal and abs(math.log(thermal.zoom / motion.zoom)) > ZOOMING:
                thermal_alone = thermal
        self._told = {one: IDENTITY if one in fresh else self._extended(one, motion) for one in MODALITIES}
        return seen, thermal_alone

    def _first_to_tell(self, fresh: Mapping[Modality, Camera], targets: Sequence[Box]) -> CameraMotion:
        """The visible camera if it does, and otherwise the thermal one. It takes both to call a cut."""
        untold = []
        for modality, camera in fresh.items():
            if (seen := self._news(modality, camera, targets)).motion:
                return seen
            untold.append(seen)
        return min(untold, key=lambda seen: seen.continuity == "cut", default=CameraMotion())

    def _news(self, modality: Modality, camera: Camera, targets: Sequence[Box]) -> CameraMotion:
        seen, told = camera.motion(targets), self._told[modality]
        return seen._replace(motion=seen.motion.after(told.inverse)) if seen.motion and told != IDENTITY else seen

    def _extended(self, modality: Modality, motion: Similarity) -> Similarity:
        """A camera that is never there would otherwise gather zoom until that overflowed."""
        told = motion.after(self._told[modality])
        return told if 1e-3 < told.zoom < 1e3 else IDENTITY
