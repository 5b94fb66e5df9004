"""Times several trackers in turns, so that a busy or a hot spell slows them all alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import cv2

from moetrack.benchmarks.cold_start import ColdStart, cold_start
from moetrack.benchmarks.machine import Machine, PowerMeter
from moetrack.benchmarks.timing import Run, Timing, timed_frame
from moetrack.benchmarks.variants import Field
from moetrack.runtime.geometry import Size
from moetrack.runtime.synthetic.scene import aerial_scene

CLIP_FRAMES = 20
TURN_FRAMES = 10
ENERGY_SECONDS = 5.0
"""A Jetson's monitor averages over a good part of a second, so energy needs a long spell of one tracker."""


@dataclass(frozen=True)
class Row:
    name: str
    description: str
    timing: Timing
    start: ColdStart
    millijoules: float | None
    """For a frame, drawn by the whole module. Only on a Jetson."""


@dataclass(frozen=True)
class Comparison:
    machine: Machine
    picture_size: Size
    threads: int | None
    frames: int
    rows: Sequence[Row]
    notes: Sequence[str]


def compare(
    field: Field, size: Size, frames: int, threads: int | None, on_stage: Callable[[str], None] = lambda stage: None
) -> Comparison:
    clip = list(aerial_scene(CLIP_FRAMES, size, blinding=False))
    if threads:
        cv2.setNumThreads(threads)
    starts = []
    for variant in field.variants:
        on_stage(f"Starting {variant.name} afresh")
        starts.append(cold_start(variant.open, clip))

    with ExitStack() as opened:
        on_stage("Warming up")
        runs = [Run(opened.enter_context(closing(variant.open())), clip) for variant in field.variants]
        for run, variant in zip(runs, field.variants, strict=True):
            run.skip(variant.warm_up)
        measured: list[list[Mapping[str, float]]] = [[] for _ in runs]
        for done in range(0, frames, TURN_FRAMES):
            on_stage(f"Timing: {done} of {frames} frames")
            for run, seconds in zip(runs, measured, strict=True):
                run.skip(1)  # the others have just emptied the caches
                seconds += [timed_frame(run) for _ in range(min(TURN_FRAMES, frames - done))]

        meter, rows = PowerMeter.find(), []
        for variant, run, timing, start in zip(field.variants, runs, map(Timing.of, measured), starts, strict=True):
            energy = _millijoules(meter, run, timing) if meter else None
            rows.append(Row(variant.name, run.contestant.description, timing, start, energy))
    return Comparison(Machine.describe(field.gpu), size, threads, frames, rows, field.notes)


def _millijoules(meter: PowerMeter, run: Run, timing: Timing) -> float:
    watts = meter.mean_watts_during(partial(run.skip, math.ceil(ENERGY_SECONDS * timing.frames_per_second)))
    return 1000 * watts / timing.frames_per_second
