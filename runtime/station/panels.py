"""What both pages are sent to show a camera."""

import base64

import cv2

from moetrack.runtime.outputs.legend import EXPERT_COLOURS, EXPERT_NAMES, css
from moetrack.runtime.outputs.view import View, displayed
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.sources.frames import Decoded
from moetrack.runtime.stream.gain import ThermalGain

LEGEND = {expert: {"name": name, "colour": css(EXPERT_COLOURS[expert])} for expert, name in EXPERT_NAMES.items()}


def boxes_on(view: View, modality: Modality) -> dict[int, Box | None]:
    return {number: view.normalised(target.box, modality) for number, target in view.step.targets.items()}


def jpeg(picture: Decoded, max_side: int, gain: ThermalGain, quality: int = 75) -> str:
    """As a data URL."""
    height, width = picture.shape[:2]
    zoom = min(1, max_side / max(width, height))
    small = displayed(picture, (max(round(zoom * width), 1), max(round(zoom * height), 1)), gain)
    data = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
