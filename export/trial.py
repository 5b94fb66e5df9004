"""Tries new engines on a generated clip, beside the graphs that they were built from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from moetrack.evaluation.measures import overlap
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.result import Box, Precision
from moetrack.runtime.store.folder import ModelFolder
from moetrack.runtime.synthetic.scene import SceneFrame, aerial_scene
from moetrack.runtime.tracker import Tracker

FRAMES = 40


@dataclass(frozen=True)
class Trial:
    gpu: str
    frames: int
    reference: Precision
    agreement: float
    """The mean IoU of the engine's track with the reference's."""
    frames_per_second: float
    """From the median time of a whole frame, pictures in to box out."""


def try_engines(engines: ModelFolder, reference: ModelFolder, gpu: Gpu) -> Trial:
    clip = list(aerial_scene(FRAMES, blinding=False))
    with Tracker(engines.path, device=f"cuda:{gpu.index}", policy="paper") as tracker:
        boxes, seconds = _track(tracker, clip)
    with Tracker(reference.path, device="cpu", policy="paper") as tracker:
        expected, _ = _track(tracker, clip)
    agreement = float(overlap(np.array(boxes), np.array(expected)).mean())
    return Trial(gpu.name, FRAMES, reference.manifest.precision, agreement, 1 / median(seconds))


def _track(tracker: Tracker, clip: Sequence[SceneFrame]) -> tuple[list[Box], list[float]]:
    tracker.init(clip[0].rgb, clip[0].tir, clip[0].box)
    boxes, seconds = [], []
    for frame in clip[1:]:
        started = time.perf_counter()
        result = tracker.update(frame.rgb, frame.tir)
        seconds.append(time.perf_counter() - started)
        boxes.append(result.box or (0.0, 0.0, 0.0, 0.0))
    return boxes, seconds
