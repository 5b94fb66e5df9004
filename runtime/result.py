"""What the tracker reports for one frame, and the names it uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Box = tuple[float, float, float, float]
"""x, y, w, h in pixels; x and y are the top-left corner."""

Modality = Literal["rgb", "tir"]
Expert = Literal["rgb", "tir", "fused"]
State = Literal["tracking", "coasting", "lost"]
Reason = Literal["not seen", "occluded", "unconfirmed", "low confidence", "scene cut", "frozen picture", "no picture"]
Absence = Literal["missing", "blank", "out of view", "frozen", "no template", "disagrees", "resting"]
Policy = Literal["field", "paper"]
Precision = Literal["fp32", "fp16", "int8"]
Int8Target = Literal["cpu", "tensorrt"]

MODALITIES: tuple[Modality, ...] = ("rgb", "tir")
EXPERTS: tuple[Expert, ...] = ("rgb", "tir", "fused")
MODALITIES_OF: Mapping[Expert, tuple[Modality, ...]] = {"rgb": ("rgb",), "tir": ("tir",), "fused": MODALITIES}


@dataclass(frozen=True)
class Result:
    box: Box | None
    """In pixels of the RGB picture, or of the thermal one if that is all there is. None when lost."""
    confidence: float
    """The winning expert's peak score after the Hann window, from 0 to 1."""
    expert: Expert
    scores: Mapping[Expert, float]
    """The confidence of each expert that voted on this frame. With no usable picture, none did."""
    state: State
    angles: tuple[float, float] | None = None
    """Degrees right and up from the picture's centre to the box's. None when lost, or with no field of view given."""
    reason: Reason | None = None
    """Why the state is not "tracking"."""
    velocity: tuple[float, float] | None = None
    """Pixels a second, right and down, against the scene: the camera's own motion is taken out. None when lost."""
    cameras: Mapping[Modality, Absence] = field(default_factory=dict)
    """The cameras that were left out of the vote, and why."""
