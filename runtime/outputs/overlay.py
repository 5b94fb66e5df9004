"""Draws one frame of the result video: the cameras side by side, above the confidences and a timeline of winners."""

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.gain import ThermalGain
from moetrack.runtime.outputs.legend import BACKGROUND, EXPERT_COLOURS, EXPERT_NAMES, MUTED, TROUGH, WHITE, Colour
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.result import EXPERTS, MODALITIES
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.sources.pairs import Pair

# Small pictures are enlarged to keep the lettering readable, and large ones shrunk to keep encoding quick.
_MIN_PANEL_HEIGHT = 480
_MAX_PANEL_SIDE = 960
_MIN_WIDTH = 640
_DASHBOARD_HEIGHT = 96
_MARGIN = 16
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.55


class Overlay:
    """The first pair fixes the layout. Give it each of the `length` frames in order."""

    def __init__(self, first: Pair, length: int) -> None:
        shapes = [picture.shape for picture in first if picture is not None]
        height, width = shapes[0][:2]
        zoom = min(max(1, _MIN_PANEL_HEIGHT / height), _MAX_PANEL_SIDE / max(width, height))
        self._width, self._height = _even(zoom * width), _even(zoom * height)
        self._box_scale = np.tile([self._width / width, self._height / height], 2)
        self.size = (max(len(shapes) * self._width, _MIN_WIDTH), self._height + _DASHBOARD_HEIGHT)
        """Width and height, both even as H.264 needs."""
        self._length = length
        self._gain = ThermalGain()
        self._blank = np.full((self.size[1], self.size[0], 3), BACKGROUND, np.uint8)
        self._timeline = np.full((8, self.size[0] - 2 * _MARGIN, 3), TROUGH, np.uint8)

    def draw(self, pair: Pair, step: Step, caption: str = "") -> Picture:
        """A new (H, W, 3) uint8 picture in B, G, R order."""
        canvas = self._blank.copy()
        pictures = {name: picture for name, picture in zip(MODALITIES, pair, strict=True) if picture is not None}
        left = (self.size[0] - len(pictures) * self._width) // 2
        for name, picture in pictures.items():
            panel = canvas[: self._height, left : left + self._width]
            panel[:] = self._fitted(picture)
            if step.box:
                _draw_box(panel, self._box_scale * step.box, _colour(step))
            in_use = step.result and step.box and step.result.expert in (name, "fused")
            _draw_tag(panel, EXPERT_NAMES[name].upper(), (_MARGIN, _MARGIN), _colour(step) if in_use else MUTED)
            left += self._width
        if caption:
            _draw_tag(canvas, caption, (_MARGIN, self._height - _MARGIN - 24), WHITE)
        self._draw_dashboard(canvas[self._height :], step)
        return canvas

    def _fitted(self, picture: Picture) -> Picture:
        picture = self._gain.to_8_bit(cv2.resize(picture, (self._width, self._height)))
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture

    def _draw_dashboard(self, board: Picture, step: Step) -> None:
        result = step.result
        column = (self.size[0] - _MARGIN) // len(EXPERTS)
        for place, expert in enumerate(EXPERTS):
            left, right = _MARGIN + place * column, (place + 1) * column
            score = result.scores.get(expert) if result else None
            won = result and step.box and result.expert == expert
            _write(board, EXPERT_NAMES[expert] + (" wins" if won else ""), (left, 24), _colour(step) if won else MUTED)
            figure = "-" if score is None else f"{score:.2f}"
            _write(board, figure, (right - _text_width(figure), 24), WHITE if won else MUTED)
            bar = board[32:44, left:right]
            bar[:] = TROUGH
            bar[:, : round((score or 0) * bar.shape[1])] = np.multiply(EXPERT_COLOURS[expert], 1 if won else 0.55)

        _write(board, result.state if result else "first box", (_MARGIN, 70), WHITE)
        counter = f"frame {step.index + 1} of {self._length}"
        _write(board, counter, (self.size[0] - _MARGIN - _text_width(counter), 70), MUTED)
        start, end = (index * self._timeline.shape[1] // self._length for index in (step.index, step.index + 1))
        self._timeline[:, start:end] = _colour(step) if step.box else BACKGROUND
        board[78:86, _MARGIN:-_MARGIN] = self._timeline


def _colour(step: Step) -> Colour:
    """The winner's, or white where the box is given or coasting."""
    return EXPERT_COLOURS[step.result.expert] if step.result and step.result.state == "tracking" else WHITE


def _draw_box(panel: Picture, box: NDArray[np.float64], colour: Colour) -> None:
    x, y, w, h = box
    corners = (round(x) - 1, round(y) - 1), (round(x + w), round(y + h))
    cv2.rectangle(panel, *corners, BACKGROUND, 4)  # A dark rim keeps the line visible on any ground.
    cv2.rectangle(panel, *corners, colour, 2)


def _draw_tag(canvas: Picture, text: str, corner: tuple[int, int], colour: Colour) -> None:
    left, top = corner
    canvas[top : top + 24, left : left + _text_width(text) + 16] = BACKGROUND
    _write(canvas, text, (left + 8, top + 17), colour)


def _write(canvas: Picture, text: str, baseline: tuple[int, int], colour: Colour) -> None:
    cv2.putText(canvas, text, baseline, _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)


def _text_width(text: str) -> int:
    return cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)[0][0]


def _even(length: float) -> int:
    return max(2, 2 * round(length / 2))
