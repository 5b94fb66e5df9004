"""Draws one frame of the result video: the cameras side by side, above the confidences and a timeline of winners."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.outputs.formats import one_line
from moetrack.runtime.outputs.legend import (
    BACKGROUND,
    EXPERT_COLOURS,
    EXPERT_NAMES,
    MUTED,
    TROUGH,
    WHITE,
    Colour,
    box_colour,
    winner_colour,
)
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.outputs.view import View, displayed
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.stream.gain import ThermalGain

# Small pictures are enlarged to keep the lettering readable, and large ones shrunk to keep encoding quick.
_MIN_PANEL_HEIGHT = 480
_MAX_PANEL_SIDE = 960
_MIN_WIDTH = 640
_DASHBOARD_HEIGHT = 96
_MARGIN = 16
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.55


class Overlay:
    """The first view fixes the layout. `captions`, if any, has one for each frame."""

    def __init__(self, first: View, captions: Sequence[str] = ()) -> None:
        sizes = {modality: first.size(modality) for modality in first.stream.modalities}
        aspects = {modality: width / height for modality, (width, height) in sizes.items()}
        tallest = max(_MIN_PANEL_HEIGHT, *(height for _, height in sizes.values()))
        height = min(tallest, _MAX_PANEL_SIDE / max(1, *aspects.values()))
        self._height = _even(height)
        self._widths = {modality: _even(height * aspect) for modality, aspect in aspects.items()}
        self.size = (max(sum(self._widths.values()), _MIN_WIDTH), self._height + _DASHBOARD_HEIGHT)
        """Width and height, both even as H.264 needs."""
        self._length, self._captions = first.stream.length, captions
        self._drawn = 0
        self._gain = ThermalGain()
        self._blank = np.full((self.size[1], self.size[0], 3), BACKGROUND, np.uint8)
        self._timeline = np.full((8, self.size[0] - 2 * _MARGIN, 3), TROUGH, np.uint8)

    def draw(self, view: View) -> Picture:
        """A new (H, W, 3) uint8 picture in B, G, R order. Give it the frames in order."""
        canvas, step, selected = self._blank.copy(), view.step, view.step.target
        left = (self.size[0] - sum(self._widths.values())) // 2
        for name, width in self._widths.items():
            panel, picture = canvas[: self._height, left : left + width], view.pictures.get(name)
            if picture is not None:
                panel[:] = displayed(picture, (width, self._height), self._gain)
            for number, target in step.targets.items():
                if box := view.normalised(target.box, name):
                    _draw_target(panel, np.tile([width, self._height], 2) * box, number, step)
            in_use = selected.result and selected.box and selected.result.expert in (name, "fused")
            title = EXPERT_NAMES[name].upper() + (": NO PICTURE" if picture is None else "")
            _draw_tag(panel, title, (_MARGIN, _MARGIN), winner_colour(selected) if in_use else MUTED)
            left += width
        if self._captions and self._captions[step.index]:
            _draw_tag(canvas, self._captions[step.index], (_MARGIN, self._height - _MARGIN - 24), WHITE)
        self._draw_dashboard(canvas[self._height :], step)
        self._drawn += 1
        return canvas

    def _draw_dashboard(self, board: Picture, step: Step) -> None:
        target = step.target
        result, colour = target.result, winner_colour(target)
        column = (self.size[0] - _MARGIN) // len(EXPERTS)
        for place, expert in enumerate(EXPERTS):
            left, right = _MARGIN + place * column, (place + 1) * column
            score = result.scores.get(expert) if result else None
            won = result and target.box and result.expert == expert
            _write(board, EXPERT_NAMES[expert] + (" wins" if won else ""), (left, 24), colour if won else MUTED)
            figure = "-" if score is None else f"{score:.2f}"
            _write(board, figure, (right - _text_width(figure), 24), WHITE if won else MUTED)
            bar = board[32:44, left:right]
            bar[:] = TROUGH
            bar[:, : round((score or 0) * bar.shape[1])] = np.multiply(EXPERT_COLOURS[expert], 1 if won else 0.55)

        counter = f"frame {step.index}" + ("" if step.video_time is None else f" at {step.video_time:.2f} s")
        counter_left = self.size[0] - _MARGIN - _text_width(counter)
        _write(board[:, : counter_left - _MARGIN], _status(step), (_MARGIN, 70), WHITE)
        _write(board, counter, (counter_left, 70), MUTED)
        width = self._timeline.shape[1]
        if self._length:
            start, end = (count * width // self._length for count in (self._drawn, self._drawn + 1))
        else:  # With no end in sight, it scrolls.
            self._timeline, start, end = np.roll(self._timeline, -1, axis=1), width - 1, width
        self._timeline[:, start:end] = colour if target.box else BACKGROUND
        board[78:86, _MARGIN:-_MARGIN] = self._timeline


def _status(step: Step) -> str:
    target = step.target
    status = "first box" if target.is_given else target.state + (f": {target.reason}" if target.reason else "")
    if len(step.targets) < 2:
        return status
    count = f"{sum(one.state == 'tracking' for one in step.targets.values())} of {len(step.targets)} tracking"
    return count if step.selected is None else f"{count}   |   target {step.selected} {status}"


def _draw_target(panel: Picture, box: NDArray[np.float64], number: int, step: Step) -> None:
    (x, y, w, h), colour, has_company = box, box_colour(step, number), len(step.targets) > 1
    (left, top), far_corner = (round(x) - 1, round(y) - 1), (round(x + w), round(y + h))
    target = step.targets[number]
    is_unsure = has_company and target.state != "tracking"
    cv2.rectangle(panel, (left, top), far_corner, BACKGROUND, 4)  # A dark rim keeps the line visible on any ground.
    cv2.rectangle(panel, (left, top), far_corner, WHITE if is_unsure else colour, 2)
    if has_company or target.label:
        label = one_line(f"{number}{'?' * is_unsure} {target.label or ''}")
        bottom = max(top, 18)
        cv2.rectangle(panel, (left - 1, bottom - 18), (left + _text_width(label) + 5, bottom), colour, cv2.FILLED)
        _write(panel, label, (left + 2, bottom - 3), BACKGROUND)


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
