"""A detector's answer, with what is needed to use it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.result import Result
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.similarity import IDENTITY, Similarity


class Report(NamedTuple):
    detections: Detections
    results: Mapping[int, Result]
    """The tracker's, on the frame that the detector saw."""
    frames: Sequence[Frame]
    """From that frame to the present one, which is the only one if the answer is not late."""

    @property
    def is_late(self) -> bool:
        return len(self.frames) > 1

    @property
    def motion(self) -> Similarity:
        """The camera's, since the frame that the detector saw."""
        motion = IDENTITY
        for frame in self.frames[1:]:
            motion = frame.camera_motion.after(motion)
        return motion
