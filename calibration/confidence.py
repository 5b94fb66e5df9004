"""Finds the confidence above which the tracker may save searches, within a budget of accuracy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from moetrack.calibration.clips import LEAST_SUCCESS, Clip, choose_clips, open_recordings, with_labels
from moetrack.calibration.settings import CalibrationSettings
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError
from moetrack.runtime.loading import DeviceRequest, OpenModel
from moetrack.runtime.tracker import Tracker

THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
"""From the safest. None below a model's trusted confidence is tried."""


@dataclass(frozen=True)
class Trial:
    sure_confidence: float | None
    success: float
    """Mean IoU, in percent."""
    passes: float
    """Through the backbone, in a mean frame."""


@dataclass(frozen=True)
class Tuning:
    config: ModelConfig
    """With the threshold that was chosen."""
    trials: Sequence[Trial]
    """The first has no threshold, and is what the others are judged against."""
    chosen: Trial
    frames: int


def tune_confidence(
    open_model: Callable[[], OpenModel],
    settings: CalibrationSettings,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Tuning:
    """Lowers the threshold until it costs more than the budget, and takes the one that saved most before that."""
    recordings = open_recordings(settings.data, settings.first_boxes)
    on_stage("Tracking with no threshold")
    with (exact := _Retuned(open_model(), None)).tracker(settings) as tracker:
        parts = choose_clips(with_labels(recordings, tracker, settings.frames), settings.frames)
        clips = [clip for part in parts for clip in part if clip.recording.reliable]
        trials, frames = [exact.trial(tracker, clips)], sum(len(clip.frames) - 1 for clip in clips)
    if trials[0].success < LEAST_SUCCESS:
        raise InputError(
            f"the model cannot track this data (its success is {trials[0].success:.0f}, and {LEAST_SUCCESS:g} is "
            "needed), so no threshold can be judged on it; check the boxes, or give other recordings"
        )
    affordable = [*trials]
    for threshold in (one for one in THRESHOLDS if one >= exact.config.driving.trusted_confidence):
        on_stage(f"Tracking with a threshold of {threshold}")
        with (model := _Retuned(open_model(), threshold)).tracker(settings) as tracker:
            trials.append(model.trial(tracker, clips))
        # A lower one that passed after this would have passed by luck.
        if trials[0].success - trials[-1].success > settings.budget:
            break
        affordable.append(trials[-1])
    chosen = min(affordable, key=lambda trial: trial.passes)
    return Tuning(_with_threshold(exact.config, chosen.sure_confidence), trials, chosen, frames)


def _with_threshold(config: ModelConfig, threshold: float | None) -> ModelConfig:
    return config.model_copy(update={"driving": config.driving.model_copy(update={"sure_confidence": threshold})})


class _Retuned:
    """An open model with another threshold, for one tracker."""

    def __init__(self, opened: OpenModel, threshold: float | None) -> None:
        self._opened = opened
        self.config = opened.backend.config = _with_threshold(opened.backend.config, threshold)

    def open(self, request: DeviceRequest, threads: int | None) -> OpenModel:
        return self._opened

    def tracker(self, settings: CalibrationSettings) -> Tracker:
        return Tracker(self, alignment=settings.alignment, black_hot=settings.black_hot)

    def trial(self, tracker: Tracker, clips: Sequence[Clip]) -> Trial:
        before = self._opened.backend.passes
        overlaps = np.concatenate([[], *(clip.overlaps(tracker) for clip in clips)])
        passes, frames = self._opened.backend.passes - before, sum(len(clip.frames) - 1 for clip in clips)
        success = 100 * float(overlaps.mean()) if len(overlaps) else 0.0
        return Trial(self.config.driving.sure_confidence, success, passes / max(frames, 1))
