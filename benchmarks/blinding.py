"""What selection is worth when one camera fails: python -m moetrack.benchmarks.blinding --help.

These faults act on whole frames and are written apart from training's, so that a model is not marked on its own
homework.
"""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Annotated

import cv2
import numpy as np
import typer

from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.one_pass import success_by_sequence
from moetrack.evaluation.runner import Follower
from moetrack.runtime.result import MODALITIES, Box, Modality, Result
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.tracker import Tracker

Fault = Callable[[Picture], Picture]
ONSET = 10
"""The frame from which the camera fails."""


def _mixed(signal: float, level: float, noise: float) -> Fault:
    def fault(picture: Picture) -> Picture:
        grain = np.empty(picture.shape, np.int16)
        cv2.randn(grain.reshape(-1), np.array(level), np.array(noise))
        return cv2.addWeighted(picture, signal, grain, 1, 0, dtype=cv2.CV_8U)

    return fault


def _defocused(picture: Picture) -> Picture:
    return cv2.blur(picture, (picture.shape[1] // 10,) * 2)


FAULTS: dict[str, Fault] = {
    "dark": _mixed(signal=0.02, level=5, noise=4),
    "washed out": _mixed(signal=0.04, level=170, noise=3),
    "saturated": _mixed(signal=1, level=240, noise=2),
    "noise": _mixed(signal=0.15, level=110, noise=50),
    "defocused": _defocused,
}


class Failing:
    def __init__(self, tracker: Follower, victim: Modality, fault: Fault) -> None:
        self._tracker, self._victim, self._fault = tracker, victim, fault
        self._frame = 0

    def init(self, rgb: Picture | None, tir: Picture | None, box: Box) -> None:
        cv2.setRNGSeed(0)
        self._frame = 0
        self._tracker.init(rgb, tir, box)

    def update(self, rgb: Picture | None, tir: Picture | None) -> Result:
        self._frame += 1
        pictures = {"rgb": rgb, "tir": tir}
        if self._frame >= ONSET and (picture := pictures[self._victim]) is not None:
            pictures[self._victim] = self._fault(picture)
        return self._tracker.update(pictures["rgb"], pictures["tir"])


def compare(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled 8-bit RGB-T sequences.")],
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Print, as JSON, the one-pass success of each expert alone, and of fusing and selecting under each fault."""
    sequences = open_datasets(data).sequences
    ways = {"fused": Tracker(model, expert="fused", threads=threads), "selection": Tracker(model, threads=threads)}

    def success(tracker: Follower) -> float:
        return fmean(success_by_sequence(tracker, sequences).values())

    alone = {modality: Tracker(model, expert=modality, threads=threads) for modality in MODALITIES}
    figures = {"no fault": {name: success(tracker) for name, tracker in [*alone.items(), *ways.items()]}}
    for victim in MODALITIES:
        for name, fault in FAULTS.items():
            figures[f"{victim} {name}"] = {way: success(Failing(one, victim, fault)) for way, one in ways.items()}
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    typer.run(compare)
