"""Times several trackers on the same frames."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

import cv2

from moetrack.benchmarks.clips import Footage, Frame, to_and_fro
from moetrack.benchmarks.cold_start import ColdStart, cold_start
from moetrack.benchmarks.machine import Machine, PowerMeter
from moetrack.benchmarks.timing import Contestant, Laps, Timing, take_turns
from moetrack.benchmarks.variants import Field
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Size

WARM_UP_FRAMES = 4
ENERGY_SECONDS = 5.0
"""A Jetson's monitor averages over a good part of a second, so energy needs a long spell of one tracker."""


@dataclass(frozen=True)
class Row:
    name: str
    description: str
    plain_port: str | None
    """The name of the row that is a plain port at this row's precision."""
    targets: int
    timing: Timing
    passes: float | None
    """Through the backbone, in a mean frame."""
    success: float | None
    start: ColdStart | None
    """None for a yardstick."""
    millijoules: float | None
    """For a frame, drawn by the whole module. Only on a Jetson."""


@dataclass(frozen=True)
class Comparison:
    machine: Machine
    footage: str
    picture_size: Size
    """Of the first clip."""
    threads: int | None
    frames: int
    rows: Sequence[Row]
    notes: Sequence[str]


def compare(
    field: Field, footage: Footage, threads: int | None, on_stage: Callable[[str], None] = lambda stage: None
) -> Comparison:
    opening = list(islice(footage.clips[0](), WARM_UP_FRAMES))
    if len(opening) < 3:
        raise InputError("the first sequence has under three frames, which leaves none to time; leave it out")
    if threads:
        cv2.setNumThreads(threads)
    starts = []
    for variant in field.variants:
        on_stage(f"Starting {variant.name} afresh")
        starts.append(None if variant.is_yardstick else cold_start(variant.open, opening))

    with ExitStack() as opened:
        on_stage("Warming up")
        everyone = [Laps(opened.enter_context(closing(variant.open()))) for variant in field.variants]
        take_turns([Laps(laps.contestant) for laps in everyone], opening)
        for number, clip in enumerate(footage.clips, 1):
            on_stage(f"Timing clip {number} of {len(footage.clips)}")
            take_turns(everyone, clip())

        meter, rows = PowerMeter.find(), []
        for variant, laps, start in zip(field.variants, everyone, starts, strict=True):
            timing, contestant = Timing.of(laps.seconds), laps.contestant
            energy = _millijoules(meter, contestant, opening, timing) if meter else None
            about = variant.name, contestant.description, variant.plain_port, variant.targets
            rows.append(Row(*about, timing, fmean(laps.passes) if laps.passes else None, laps.success, start, energy))
    (height, width), frames = opening[0].rgb.shape[:2], len(everyone[0].seconds)
    return Comparison(
        Machine.describe(field.gpu), footage.description, (width, height), threads, frames, rows, field.notes
    )


def _millijoules(meter: PowerMeter, contestant: Contestant, clip: Sequence[Frame], timing: Timing) -> float:
    frames = to_and_fro(clip)
    contestant.init(next(frames))

    def work() -> None:
        for frame in islice(frames, math.ceil(ENERGY_SECONDS * timing.frames_per_second)):
            contestant.update(frame)

    return meter.mean_watts_during(work) * timing.mean_ms
