"""A model beside OpenCV's trackers, for success and time: python -m moetrack.benchmarks.peers --help."""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from time import perf_counter
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from moetrack.benchmarks.clips import as_arrays
from moetrack.benchmarks.paired import Against, Runs, Save, Starts, lead, record
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.runner import AnyTracker
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box, Result
from moetrack.runtime.sources.frames import Decoded, Picture
from moetrack.runtime.tracker import Tracker


class OpenCvTracker:
    """Sees the visible picture where there are two."""

    def __init__(self, create: Callable[[], Any]) -> None:
        self._create = create

    def init(self, rgb: Decoded | None, tir: Decoded | None, box: Box, time: float | None = None) -> None:
        self._tracker = self._create()
        self._tracker.init(_in_colour(rgb, tir), tuple(round(value) for value in box))

    def update(self, rgb: Decoded | None, tir: Decoded | None, time: float | None = None) -> Result:
        found, box = self._tracker.update(_in_colour(rgb, tir))
        return Result(box if found else None, 1.0, "rgb", {}, "tracking" if found else "lost")


def _in_colour(rgb: Decoded | None, tir: Decoded | None) -> Picture:
    picture = np.asarray(tir if rgb is None else rgb)
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture


class Timed:
    def __init__(self, tracker: AnyTracker) -> None:
        self._tracker = tracker
        self.runs = Runs()
        self.milliseconds: dict[str, list[float]] = {"one camera": [], "two cameras": []}

    def init(self, rgb: Decoded | None, tir: Decoded | None, box: Box, time: float | None = None) -> None:
        self._tracker.init(*as_arrays((rgb, tir)), box, time=time)

    def update(self, rgb: Decoded | None, tir: Decoded | None, time: float | None = None) -> Result:
        # OpenCV's trackers cannot read a video's YUV, and converting it is not their work.
        rgb, tir = as_arrays((rgb, tir))
        started = perf_counter()
        result = self._tracker.update(rgb, tir, time=time)
        cameras = "one camera" if rgb is None or tir is None else "two cameras"
        self.milliseconds[cameras].append(1000 * (perf_counter() - started))
        return result


def opencv_trackers(weights: Path) -> dict[str, Callable[[], Any] | None]:
    """None for one that this OpenCV lacks."""
    opencv: Any = cv2  # its type stubs cover neither the contrib modules nor these names

    def file(name: str) -> str:
        if not (weights / name).is_file():
            raise InputError(f"{weights} lacks {name}; docs/model-card.md says where OpenCV's trackers' weights are")
        return str(weights / name)

    nano, vit = opencv.TrackerNano_Params(), opencv.TrackerVit_Params()
    nano.backbone, nano.neckhead = file("nanotrack_backbone_sim.onnx"), file("nanotrack_head_sim.onnx")
    vit.net = file("object_tracking_vittrack_2023sep.onnx")
    return {
        "TrackerNano": lambda: opencv.TrackerNano_create(nano),
        "TrackerVit": lambda: opencv.TrackerVit_create(vit),
        "TrackerCSRT": getattr(opencv, "TrackerCSRT_create", None),
    }


def compare(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled sequences.")],
    weights: Annotated[Path, typer.Option(help="The folder that holds TrackerNano's and TrackerVit's ONNX files.")],
    model: Annotated[Path | None, typer.Option(help="An exported folder.", show_default="the built-in model")] = None,
    starts: Starts = 5,
    threads: Annotated[int, typer.Option(min=1)] = 1,
    save: Save = None,
    against: Against = None,
) -> None:
    """Print each tracker's success, moetrack's lead over it and its time for a frame, as JSON."""
    cv2.setNumThreads(threads)
    peers = opencv_trackers(weights)
    trackers = {"moetrack": Timed(Tracker(model, device="cpu", threads=threads))}
    trackers |= {name: Timed(OpenCvTracker(create)) for name, create in peers.items() if create}
    sequences = open_datasets(data).sequences
    with record(save, against, sequences, starts) as runs:
        runs |= {name: tracker.runs for name, tracker in trackers.items()}
        for sequence in sequences:  # In turns, so that a busy spell slows them all alike.
            for tracker in trackers.values():
                tracker.runs.add(tracker, sequence, starts)
    figures = {
        name: {
            **tracker.runs.figures(),
            "our_lead": lead(trackers["moetrack"].runs.table, tracker.runs.table),
            "median_ms": {cameras: median(times) for cameras, times in tracker.milliseconds.items() if times},
            "mean_ms": {cameras: fmean(times) for cameras, times in tracker.milliseconds.items() if times},
            "sequences": {sequence: each[0]["success"] for sequence, each in tracker.runs.sequences.items()},
        }
        for name, tracker in trackers.items()
    }
    missing = [name for name, create in peers.items() if not create]
    whole = {"opencv": cv2.__version__, "not_in_this_opencv": missing, "trackers": figures}
    print(json.dumps(whole | runs.leads(), indent=2))


if __name__ == "__main__":
    typer.run(compare)
