"""One frame as the tracks see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Absence, Box, Modality
from moetrack.runtime.stream.similarity import IDENTITY, Similarity

Continuity = Literal["continuous", "jump", "cut"]
"""A jump is a change of lens, or a swing too fast to follow: the same scene, and only a rough idea of the motion."""


class CameraMotion(NamedTuple):
    continuity: Continuity = "continuous"
    motion: Similarity | None = None
    """None where the pictures do not tell."""
    second_guess: Similarity | None = None
    shear: float = 0.0
    """Of the optical flow, in radians."""


@dataclass(frozen=True)
class Frame:
    pictures: Mapping[Modality, PictureView]
    size: Size
    time: float
    """In seconds."""
    interval: float
    """Seconds since the frame before."""
    camera_motion: Similarity = IDENTITY
    """Where each point of the scene has gone since the frame before."""
    continuity: Continuity = "continuous"
    second_guess: Similarity | None = None
    """At a jerk, a jump or a cut, the motion to try if the target is not where the first puts it."""
    thermal_motion: Similarity | None = None
    """The same for the thermal picture, on frames where only one of the two cameras has zoomed."""
    repeating: Mapping[Modality, bool] = field(default_factory=dict)
    """The cameras whose picture is the last frame's, and whether each has frozen."""
    fault: Callable[[Modality, Box, float], Absence | None] = lambda modality, box, margin: None
    """Why a picture cannot show that box, give or take so many pixels: "blank" or "out of view"."""
    device: Device | None = None
    """Samples the pictures' pixels, wherever they are."""
    roll: float = 0.0
    """In radians: the camera motion's, if it turned what stands on the ground as well as the ground."""
