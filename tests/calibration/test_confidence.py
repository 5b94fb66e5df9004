"""Choosing the sure confidence, and storing it without losing a model's engines."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from moetrack import InputError, Tracker
from moetrack.calibration import confidence
from moetrack.calibration.confidence import Trial, tune_confidence
from moetrack.calibration.settings import CalibrationSettings
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.geometry import iou
from moetrack.runtime.loading import open_model
from moetrack.runtime.store.engine_cache import cache_root, find_engine
from moetrack.runtime.store.identity import digest_of, identity_of, stored_config
from moetrack.runtime.store.retuning import retuned_copy
from support.commands import refusal, succeed


def test_the_copy_tracks_as_the_chosen_trial_did(moving, scene, tmp_path):
    options = ["--calibration-data", moving, "--budget", "100", "--device", "cpu", "--threads", "1", "--json"]
    outcome = json.loads(succeed("moetrack", "calibrate", "--out", tmp_path / "tuned", *options).stdout)
    exact, chosen = outcome["trials"][0], outcome["chosen"]
    assert exact["sure_confidence"] is None and chosen["passes"] < 0.8 * exact["passes"]
    with Tracker(tmp_path / "tuned", device="cpu", threads=1) as tracker:
        assert tracker.config.driving.sure_confidence == chosen["sure_confidence"] and "int8" in tracker.description
        overlaps = []
        for first, *others in (scene[:15], scene[15:]):
            tracker.init(first.rgb, first.tir, first.box)
            overlaps += [iou(tracker.update(frame.rgb, frame.tir).box, frame.box) for frame in others]
    assert (outcome["frames"], chosen["success"]) == (43, pytest.approx(100 * np.mean(overlaps), abs=0.2))


@pytest.mark.parametrize(
    ("successes", "passes", "expected"),
    [
        ((70, 70, 69.6, 69.4, 70), (2, 1.8, 1.5, 1.2, 1.1), 0.8),
        ((70, 69.4), (2, 1.8), None),
        ((70,) * 6, (2,) * 6, None),
        ((70,) * 6, (2, 1.8, 1.6, 1.3, 1.4, 1.5), 0.7),
    ],
    ids=["first over budget ends it", "none affordable", "none saves", "lower need not be cheaper"],
)
def test_the_threshold_is_the_cheapest_within_the_budget(tiny_folder, moving, monkeypatch, successes, passes, expected):
    outcomes = zip(successes, passes, strict=True)
    monkeypatch.setattr(
        confidence._Retuned, "trial", lambda self, *_: Trial(self.config.driving.sure_confidence, *next(outcomes))
    )
    tuning = tune_confidence(lambda: open_model(tiny_folder, "cpu", 1), CalibrationSettings((moving,), budget=0.5))
    assert tuning.config.driving.sure_confidence == expected


def test_a_model_that_cannot_track_the_data_is_refused(tiny_folder, moving, tmp_path):
    message = refusal("moetrack", "calibrate", tiny_folder, "--out", tmp_path / "out", "--calibration-data", moving)
    assert "cannot track this data" in message and not any(tmp_path.iterdir())


@pytest.mark.parametrize("kept_under", [identity_of, digest_of], ids=["today", "0.3.0"])
@pytest.mark.parametrize("kind", ["tiny_weights", "tiny_folder"])
def test_a_model_retuned_in_place_keeps_its_engines(kind, kept_under, request, tmp_path, monkeypatch):
    monkeypatch.setenv("MOETRACK_CACHE", str(tmp_path / "cache"))
    original = request.getfixturevalue(kind)
    (shutil.copytree if original.is_dir() else shutil.copy)(original, model := tmp_path / original.name)
    (engines := cache_root() / "engines" / kept_under(model) / "any-gpu").mkdir(parents=True)
    (engines / "backbone.engine").write_text("plan")
    config = confidence._with_threshold(stored_config(model), 0.7)
    with retuned_copy(model, model) as write:
        write(config)
    assert stored_config(model) == config and digest_of(model) != digest_of(original)
    assert (find_engine(model, Gpu(0, "Orin", (8, 7), None)) / "backbone.engine").read_text() == "plan"
    if model.is_file():
        torch.testing.assert_close(load_file(model), load_file(original), rtol=0, atol=0)


def test_other_weights_are_not_replaced(tiny_weights, tmp_path):
    (other := tmp_path / "other.safetensors").write_text("months of training")
    with pytest.raises(InputError, match="--overwrite"), retuned_copy(tiny_weights, other):
        pass
    assert other.read_text() == "months of training"
