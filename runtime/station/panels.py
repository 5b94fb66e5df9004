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
    """By id. The candidates count down from -1."""
    boxes = {number: target.box for number, target in view.step.targets.items()}
    boxes |= {~rank: candidate.box for rank, candidate in enumerate(view.step.candidates)}
    return {number: view.normalised(box, modality) for number, box in boxes.items()}


def candidate_entry(rank: int, score: float, is_match: bool = True) -> dict[str, object]:
    return {"id": ~rank, "score": score, "is_match": is_match}


def jpeg(picture: Decoded, max_side: int, gain: ThermalGain, quality: int = 75) -> str:
    """As a data URL."""
    height, width = picture.shape[:2]
    zoom = min(1, max_side / max(width, height))
    small = displayed(picture, (max(round(zoom * width), 1), max(round(zoom * height), 1)), gain)
    data = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
