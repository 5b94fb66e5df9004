"""The frames that pass while a detector works, through which its late boxes are tracked up to the present."""

from dataclasses import replace
from typing import NamedTuple

from moetrack.runtime.detection.copies import kept
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.similarity import IDENTITY, Similarity
from moetrack.runtime.stream.stream import Pictures, Stream
from moetrack.runtime.stream.validation import Validator

MAX_FRAMES = 12
"""This bounds both the memory and the time that catching up takes. Past it, every other frame is dropped."""
SPACING = 0.09
"""The least number of seconds between two frames that are kept."""


class _Kept(NamedTuple):
    pictures: Pictures
    time: float
    motion: Similarity
    """The camera's, since the detector's frame."""


class Backlog:
    """It begins with the frame that the detector was given."""

    def __init__(self, pictures: Pictures, frame: Frame, validator: Validator) -> None:
        self._validator, self._spacing, self._motion = validator, SPACING, IDENTITY
        self._frames = [_Kept(self._copy(pictures, frame), frame.time, IDENTITY)]
        self.has_cut = False
        """Whether the scene that the detector saw is gone."""

    def add(self, pictures: Pictures, frame: Frame) -> None:
        self._motion = frame.camera_motion.after(self._motion)
        self.has_cut |= frame.continuity == "cut"
        if frame.pictures and frame.time - self._frames[-1].time >= self._spacing:
            if len(self._frames) == MAX_FRAMES:
                self._frames, self._spacing = self._frames[::2], 2 * self._spacing
            self._frames.append(_Kept(self._copy(pictures, frame), frame.time, self._motion))

    def replay(self, stream: Stream, now: Frame) -> list[Frame]:
        """From the detector's frame to `now`, which has not been added. Reading the pictures uses them up."""
        frames, before = [], self._frames[0]
        for one in [*self._frames, _Kept({}, now.time, now.camera_motion.after(self._motion))]:
            frame = stream.revisit(one.pictures) if one.pictures else now
            interval, motion = one.time - before.time or now.interval, one.motion.after(before.motion.inverse)
            frames.append(replace(frame, time=one.time, interval=interval, camera_motion=motion))
            before = one
        return frames

    def _copy(self, pictures: Pictures, frame: Frame) -> Pictures:
        """Of the cameras that the tracker uses, before the stream has read them."""
        return kept({modality: pictures[modality] for modality in frame.pictures}, self._validator)
