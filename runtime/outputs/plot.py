"""A chart of each expert's confidence, and of who won when."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypeVar

import numpy as np
from matplotlib.figure import Figure

from moetrack.runtime.outputs.legend import BACKGROUND, EXPERT_COLOURS, EXPERT_NAMES, MUTED, TROUGH, WHITE, css
from moetrack.runtime.outputs.step import Target
from moetrack.runtime.result import EXPERTS

T = TypeVar("T")


def plot_experts(track: Sequence[Target], notes: Sequence[str], fps: float, title: str) -> Figure:
    """`notes` has one entry for each frame; stretches with the same note are shaded and labelled with it."""
    figure = Figure(figsize=(10, 4.2), dpi=128, facecolor=css(BACKGROUND))
    margins = {"left": 0.08, "right": 0.98, "top": 0.88, "bottom": 0.13, "hspace": 0.06}
    scores, winners = figure.subplots(2, sharex=True, height_ratios=(4, 1), gridspec_kw=margins)

    won = [frame.result.expert if frame.result and frame.box else None for frame in track]
    for row, expert in enumerate(EXPERTS):
        colour = css(EXPERT_COLOURS[expert])
        confidence = [frame.result.scores.get(expert, np.nan) if frame.result else np.nan for frame in track]
        scores.plot(np.arange(len(track)) / fps, confidence, color=colour, linewidth=1.4, label=EXPERT_NAMES[expert])
        spans = [(start, length) for winner, start, length in _runs(won, fps) if winner == expert]
        winners.broken_barh(spans, (row - 0.35, 0.7), facecolor=colour)
    for note, start, length in _runs(notes, fps):
        if note:
            scores.axvspan(start, start + length, color=css(TROUGH), alpha=0.6, linewidth=0)
            scores.text(start + length / 2, 1.04, note, color=css(WHITE), ha="center")

    scores.set_title(title, color=css(WHITE), loc="left", pad=12)
    scores.set_ylabel("Confidence", color=css(MUTED))
    scores.set(xlim=(0, len(track) / fps), ylim=(0, 1.12))
    scores.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, labelcolor=css(WHITE))
    winners.set_yticks(range(len(EXPERTS)), [EXPERT_NAMES[expert] for expert in EXPERTS])
    winners.set_ylim(len(EXPERTS) - 0.5, -0.5)
    winners.set_xlabel("Seconds", color=css(MUTED))
    for axes in (scores, winners):
        axes.set_facecolor(css(BACKGROUND))
        axes.tick_params(colors=css(MUTED), length=0)
        axes.spines[:].set_color(css(TROUGH))
    return figure


def _runs(values: Sequence[T], fps: float) -> Iterator[tuple[T, float, float]]:
    """Each stretch of equal values, with its start and length in seconds."""
    start = 0
    for value, run in groupby(values):
        length = len(list(run))
        yield value, start / fps, length / fps
        start += length
