"""The names and colours of experts and targets, the same in the video, the plot and the preview."""

from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.result import Expert

Colour = tuple[int, int, int]
"""Blue, green, red."""

EXPERT_NAMES: dict[Expert, str] = {"rgb": "Visible", "tir": "Thermal", "fused": "Fused"}

# Sky blue, orange and a bluish green stay apart for colour-blind viewers.
EXPERT_COLOURS: dict[Expert, Colour] = {"rgb": (255, 176, 72), "tir": (20, 150, 255), "fused": (150, 235, 110)}

BACKGROUND: Colour = (28, 22, 18)
TROUGH: Colour = (62, 53, 47)
MUTED: Colour = (168, 158, 150)
WHITE: Colour = (245, 245, 245)


# Neighbouring ids differ in lightness as well as hue, and each box also carries its id.
_TARGET_COLOURS: list[Colour] = [
    (70, 225, 255),
    (255, 176, 72),
    (110, 100, 255),
    (150, 235, 110),
    (255, 140, 205),
    (20, 150, 255),
    (245, 240, 130),
    (215, 185, 255),
]


def target_colour(target: int) -> Colour:
    return _TARGET_COLOURS[(target - 1) % len(_TARGET_COLOURS)]


def box_colour(step: Step, number: int) -> Colour:
    """Among several targets, each one's own. A lone target's says which expert won."""
    return target_colour(number) if len(step.targets) > 1 else winner_colour(step.targets[number])


def winner_colour(target: Target) -> Colour:
    """White where the box is given or coasting."""
    return EXPERT_COLOURS[target.result.expert] if target.result and target.state == "tracking" else WHITE


def css(colour: Colour) -> str:
    return "#" + bytes(reversed(colour)).hex()
