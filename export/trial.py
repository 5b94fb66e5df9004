"""Tries new engines on the GPU: against their probe, and on a generated clip beside the graphs they were built from."""

import math
import time
import timeit
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np

from moetrack.evaluation.measures import overlap
from moetrack.export.evaluator import numpy_model
from moetrack.export.exporter import load_graphs
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.backends.tensorrt_engines import has_fused_attention
from moetrack.runtime.backends.tensorrt_library import Library
from moetrack.runtime.loading import open_unchecked_engines
from moetrack.runtime.result import EXPERTS, Box, Precision
from moetrack.runtime.store.folder import ModelFolder
from moetrack.runtime.store.probe import probe_error, read_probe, tolerance_of
from moetrack.runtime.synthetic.scene import SceneFrame, aerial_scene
from moetrack.runtime.tracker import Tracker

FRAMES = 12
"""Few, because the reference runs in NumPy."""
TIMED_PASSES = 3
TIMED_PROBES = 5


@dataclass(frozen=True)
class Attempt:
    """One form of the engines, and how it did on its probe."""

    form: str
    fault: str | None
    """None if it passed."""
    milliseconds: float | None = None
    """For the probe's frame, whether or not it was right. None if the engines could not be built."""


@dataclass(frozen=True)
class Trial:
    gpu: str
    frames: int
    reference: Precision
    agreement: float
    """The mean IoU of the engine's track with the reference's."""
    frames_per_second: float
    """From the median time of a whole frame, pictures in to box out."""
    fused_attention: bool


def probe_engines(engines: ModelFolder, form: str, gpu: Gpu) -> Attempt:
    frame, _ = read_probe(engines)
    with closing(open_unchecked_engines(engines, gpu).backend) as backend:
        error, tolerance = probe_error(engines, backend), tolerance_of(engines)
        seconds = min(timeit.repeat(partial(frame.maps, backend, EXPERTS), number=1, repeat=TIMED_PROBES))
    if error <= tolerance:
        return Attempt(form, None, 1000 * seconds)
    missed = f"missed the probe by {error:.1%}, where {tolerance:.0%} is allowed"
    return Attempt(form, missed if math.isfinite(error) else "gave values that are not finite", 1000 * seconds)


def try_engines(engines: ModelFolder, reference: ModelFolder, library: Library, gpu: Gpu) -> Trial:
    clip = list(aerial_scene(FRAMES, blinding=False))
    with Tracker(engines.path, device=f"cuda:{gpu.index}", policy="paper") as tracker:
        passes = [_track(tracker, clip) for _ in range(TIMED_PASSES)]
    with Tracker(numpy_model(load_graphs(reference), reference.manifest.config), policy="paper") as tracker:
        expected, _ = _track(tracker, clip)
    agreement = float(overlap(np.array(passes[0][0]), np.array(expected)).mean())
    rate = 1 / median(one for _, seconds in passes for one in seconds)
    fused = has_fused_attention(engines, library, gpu)
    return Trial(gpu.name, FRAMES, reference.manifest.precision, agreement, rate, fused)


def _track(tracker: Tracker, clip: Sequence[SceneFrame]) -> tuple[list[Box], list[float]]:
    tracker.init(clip[0].rgb, clip[0].tir, clip[0].box)
    boxes, seconds = [], []
    for frame in clip[1:]:
        started = time.perf_counter()
        result = tracker.update(frame.rgb, frame.tir)
        seconds.append(time.perf_counter() - started)
        boxes.append(result.box or (0.0, 0.0, 0.0, 0.0))
    return boxes, seconds
