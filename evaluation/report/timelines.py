"""A run's overlap and winning expert over time, reduced to what a strip on the page can show."""

from dataclasses import dataclass

import numpy as np

from moetrack.evaluation.comparison import ComparedRun
from moetrack.evaluation.measures import Flags, Floats, stretches
from moetrack.runtime.result import EXPERTS, Expert

_MOST_STEPS = 240


@dataclass(frozen=True)
class Timeline:
    """Paths for an SVG `steps` wide. Overlap rises from y = 100 to 0, and the strip of experts lies below it."""

    steps: int
    overlap: str
    absent: str
    experts: dict[Expert, str]
    restarts: str


def timeline(run: ComparedRun) -> Timeline:
    steps = min(_MOST_STEPS, len(run.rows))
    step_of_row = np.arange(len(run.rows)) * steps // len(run.rows)

    def totals(values: Flags | Floats) -> Floats:
        return np.bincount(step_of_row, values, steps).astype(float)

    def bands(flags: Flags, top: int, height: int) -> str:
        return "".join(f"M{span.start} {top}h{len(span)}v{height}H{span.start}z" for span in stretches(flags))

    present = totals(run.present)
    heights = 100 - 100 * totals(run.centre_in_box if run.track.points else run.overlap) / np.maximum(present, 1)
    experts = {}
    if run.track.experts is not None:
        wins = np.array([totals(run.track.experts[run.rows] == index) for index in range(len(EXPERTS))])
        winner = np.where(wins.any(axis=0), wins.argmax(axis=0), len(EXPERTS))
        experts = {expert: bands(winner == index, 108, 22) for index, expert in enumerate(EXPERTS)}
    restarted = totals(np.isin(run.rows, run.track.given[1:])) > 0
    outline = "M0 100" + "".join(f"V{height:.0f}h1" for height in heights) + "V100z"
    return Timeline(steps, outline, bands(present == 0, 0, 100), experts, bands(restarted, 0, 100))
