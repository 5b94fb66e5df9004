"""Calibrates a model, and puts as much of it in INT8 as an accuracy budget allows."""

import math
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from statistics import median

import numpy as np

from moetrack.calibration.clips import LEAST_SUCCESS, Clip, choose_clips, open_recordings, with_labels
from moetrack.calibration.cpu_graphs import for_cpu
from moetrack.calibration.quantiser import LayerId, Quantiser
from moetrack.calibration.samples import Sample, map_error, track_and_sample
from moetrack.calibration.settings import MAP_ERROR_PER_POINT, Int8Settings
from moetrack.calibration.watching import FunctionModel, Graphs, Harness, Parts, runners
from moetrack.runtime.backends.narrow import can_narrow
from moetrack.runtime.errors import ModelError
from moetrack.runtime.result import MODALITIES, MODALITIES_OF
from moetrack.runtime.store.folder import ModelFolder
from moetrack.runtime.store.manifest import Calibration, TrackingCost
from moetrack.runtime.store.probe import probe_error

SHARES_IN_FLOAT = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
RANKING_SAMPLES = 8
TIMED_SAMPLES = 3

OnStage = Callable[[str], None]


@dataclass(frozen=True)
class Calibrated:
    graphs: Graphs
    record: Calibration
    speed_up: float | None
    """Of the network on this CPU. None for TensorRT's graphs, which the CPU only imitates."""


def calibrate(
    original: ModelFolder, graphs: Graphs, settings: Int8Settings, on_stage: OnStage = lambda stage: None
) -> Calibrated:
    """`graphs` are those of the float32 folder `original`. Raises ModelError if the budget cannot be met."""
    harness, exact = Harness(original.manifest.config, settings.alignment, settings.black_hot), runners(graphs)
    recordings = open_recordings(settings.data, settings.first_boxes)
    on_stage("Tracking in float32")
    with harness.tracker(exact) as tracker:
        labelled = with_labels(recordings, tracker, settings.frames)
    calibrating, judging = choose_clips(labelled, settings.frames)
    _, samples = track_and_sample(harness, exact, calibrating)
    judge = _Judge(harness, exact, judging)

    on_stage("Choosing scales")
    quantiser = Quantiser(graphs, samples, settings.target)
    seen = {modality for sample in samples for expert in sample.maps for modality in MODALITIES_OF[expert]}
    costs = []
    for in_float in _retreats(quantiser, samples[:RANKING_SAMPLES], exact, on_stage):
        in_int8 = [layer for layer in quantiser.layers if layer not in in_float]
        on_stage(f"Judging {len(in_int8)} of {len(quantiser.layers)} layers in INT8")
        changed: Graphs = {**graphs, **quantiser.graphs(in_int8)}
        if is_for_cpu := settings.target == "cpu":
            changed = for_cpu(changed, harness.config)
        parts = runners(changed)
        tracking, error = judge.tracking_cost(parts), map_error(judge.samples, parts)
        costs.append(tracking.points if tracking else error / MAP_ERROR_PER_POINT)
        if costs[-1] <= settings.budget:
            with closing(FunctionModel(harness.config, parts).backend()) as backend:
                record = Calibration(
                    target=settings.target,
                    modalities=tuple(modality for modality in MODALITIES if modality in seen),
                    budget=settings.budget,
                    layers_in_int8=len(in_int8),
                    layers_in_float=tuple("/".join(layer) for layer in in_float),
                    tracking=tracking,
                    map_error=error,
                    probe_error=probe_error(original, backend),
                    narrows=is_for_cpu and can_narrow(harness.config),
                )
            speed_up = _speed_up(judge.samples[:TIMED_SAMPLES], exact, parts) if is_for_cpu else None
            return Calibrated(changed, record, speed_up)
    measure = "tracking" if tracking else f"the maps' error at {MAP_ERROR_PER_POINT:.0%} a point"
    raise ModelError(
        f"INT8 costs {min(costs):.2f} points at best, judged by {measure}, over the budget of {settings.budget:g}, "
        "and was not kept; calibrate on more data, raise --budget, or use fp16"
    )


class _Judge:
    """Compares a network with float32 on clips that it was not calibrated on."""

    def __init__(self, harness: Harness, exact: Parts, clips: Sequence[Clip]) -> None:
        self._harness, self._clips = harness, [clip for clip in clips if clip.recording.reliable]
        self._overlaps, self.samples = track_and_sample(harness, exact, clips)

    def tracking_cost(self, parts: Parts) -> TrackingCost | None:
        """None if float32 itself cannot track the clips."""
        if not len(self._overlaps) or 100 * self._overlaps.mean() < LEAST_SUCCESS:
            return None
        with self._harness.tracker(parts) as tracker:
            overlaps = np.concatenate([clip.overlaps(tracker) for clip in self._clips])
        return TrackingCost(frames=len(overlaps), float32=100 * self._overlaps.mean(), int8=100 * overlaps.mean())


def _retreats(
    quantiser: Quantiser, samples: Sequence[Sample], exact: Parts, on_stage: OnStage
) -> Iterator[list[LayerId]]:
    """Ever more layers to leave in floating point, the most sensitive first. Ranking them is slow, so it waits."""
    yield []
    harm = {}
    for number, layer in enumerate(quantiser.layers, 1):
        on_stage(f"Over budget: trying layer {number} of {len(quantiser.layers)} alone")
        harm[layer] = quantiser.harm_of(layer, samples, exact)
    ranked = sorted(harm, key=harm.__getitem__, reverse=True)
    for count in sorted({math.ceil(share * len(ranked)) for share in SHARES_IN_FLOAT}):
        yield ranked[:count]


def _speed_up(samples: Sequence[Sample], before: Parts, after: Parts) -> float:
    def seconds(sample: Sample, parts: Parts) -> float:
        return min(timeit.repeat(partial(sample.replay, parts), number=1, repeat=3))

    return median(seconds(sample, before) / seconds(sample, after) for sample in samples)
