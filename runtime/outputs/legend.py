"""The experts' names and colours, the same in the video, the plot and the preview."""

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


def css(colour: Colour) -> str:
    return "#" + bytes(reversed(colour)).hex()
