"""What selection is worth when one camera fails: python -m moetrack.benchmarks.blinding --help.

These faults act on whole frames and are written apart from training's, so that a model is not marked on its own
homework.
"""

import json
from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from moetrack.benchmarks.paired import Against, Runs, Save, Starts, lead, record
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.measures import Floats
from moetrack.evaluation.runner import AnyTracker
from moetrack.runtime.result import MODALITIES, Box, Modality, Result
from moetrack.runtime.sources.frames import Decoded, Picture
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
    def __init__(self, tracker: AnyTracker, victim: Modality, fault: Fault) -> None:
        self._tracker, self._victim, self._fault = tracker, victim, fault
        self._frame = 0

    def init(self, rgb: Decoded | None, tir: Decoded | None, box: Box, time: float | None = None) -> None:
        cv2.setRNGSeed(0)
        self._frame = 0
        self._tracker.init(rgb, tir, box, time=time)

    def update(self, rgb: Decoded | None, tir: Decoded | None, time: float | None = None) -> Result:
        self._frame += 1
        pictures = {"rgb": rgb, "tir": tir}
        if self._frame >= ONSET and (picture := pictures[self._victim]) is not None:
            pictures[self._victim] = self._fault(np.asarray(picture))
        return self._tracker.update(pictures["rgb"], pictures["tir"], time=time)


def compare(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled 8-bit RGB-T sequences.")],
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    starts: Starts = 5,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
    save: Save = None,
    against: Against = None,
) -> None:
    """Print, as JSON, the success of selection under each fault, and its lead over each other way of tracking."""
    sequences, opened = open_datasets(data).sequences, partial(Tracker, model, threads=threads)
    ways = {"selection": opened(), "never resting": opened(resting=False), "fused": opened(expert="fused")}

    with record(save, against, sequences, starts) as runs:

        def table(case: str, way: str, tracker: AnyTracker) -> Floats:
            runs[f"{case}, {way}"] = Runs.of(tracker, sequences, starts)
            return runs[f"{case}, {way}"].table

        alone = {str(modality): table("no fault", modality, opened(expert=modality)) for modality in MODALITIES}
        sound = {way: table("no fault", way, one) for way, one in ways.items()}
        faulty = {
            f"{victim} {name}": {
                way: table(f"{victim} {name}", way, Failing(one, victim, fault)) for way, one in ways.items()
            }
            | {"healthy alone": alone[healthy]}
            for victim, healthy in permutations(MODALITIES)
            for name, fault in FAULTS.items()
        }
    together = {way: np.mean([case[way] for case in faulty.values()], 0) for way in [*ways, "healthy alone"]}
    cases = {"no fault": sound | alone, **faulty, "all faults": together}
    figures = {
        name: {
            way: {"success": one.mean(), "selection_leads": lead(case["selection"], one)} for way, one in case.items()
        }
        for name, case in cases.items()
    }
    print(json.dumps(figures | runs.leads(), indent=2))


if __name__ == "__main__":
    typer.run(compare)
