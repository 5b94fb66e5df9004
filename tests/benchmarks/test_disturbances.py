"""A disturbance is fair only if the truth moves with the pictures."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx

from moetrack.benchmarks import disturbances
from moetrack.benchmarks.disturbances import DISTURBANCES, measure
from moetrack.benchmarks.disturbing.clip import Clip
from moetrack.runtime.result import Result
from support.scripted import Scripted, sliding, write_sequence

FRAMES = 60


@pytest.fixture(scope="module")
def clip():
    """A white square drifts over a dark ground, in both cameras."""
    boxes, always = np.array([(100 + frame, 100, 20, 20) for frame in range(FRAMES)]), np.ones(FRAMES, bool)
    pictures = [cv2.rectangle(np.full((240, 320, 3), 10, np.uint8), box, (255,) * 3, -1) for box in boxes]
    for picture in pictures:
        picture.flags.writeable = False
    pairs, blank = [(one, one) for one in pictures], [(np.zeros((30, 40), np.uint8), None)] * FRAMES
    own = Clip(lambda: pairs, ("rgb", "tir"), (320, 240), 30, boxes.astype(float), always, always)
    return replace(own, other=replace(own, frames=lambda: blank))


def disturbed(clip, name, seed=0):
    return DISTURBANCES[name].change(DISTURBANCES[name].view(clip), np.random.default_rng(seed))


def bright_box(picture):
    level = np.atleast_3d(picture)[..., 0]
    return cv2.boundingRect((level > (29_260 if level.dtype == np.uint16 else 132)).astype(np.uint8))


@pytest.mark.parametrize("name", ["shake", "lens_in", "lens_out", "yaw", "visible_zoom"])
def test_the_truth_follows_the_cameras_motion(clip, name):
    moved = disturbed(clip, name)
    found = np.array([bright_box(rgb) for rgb, _ in moved.frames()])
    assert found == approx(moved.boxes, abs=2)
    assert np.abs(moved.boxes - clip.boxes).max() > 5
    thermal = np.array([bright_box(tir) for _, tir in moved.frames()])
    assert (thermal == (clip.boxes if name == "visible_zoom" else found)).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_truth_allows_for_telemetry_rows(clip, seed):
    small = disturbed(clip, "telemetry_rows", seed)
    _, picture = next(iter(small.frames()))
    assert picture.shape[::-1] == small.size
    assert bright_box(np.where(picture == 29_510, picture, 0)) == approx(small.boxes[0])


@pytest.mark.parametrize("name", DISTURBANCES)
def test_each_changes_the_pictures_and_varies_with_its_seed_alone(clip, name):
    def played(one):
        return [hash(picture.tobytes()) for pair in one.frames() for picture in pair if picture is not None]

    first, again, *others = (played(disturbed(clip, name, seed)) for seed in (0, 0, 1, 2))
    assert first == again != played(DISTURBANCES[name].view(clip))
    assert name == "black_hot" or any(other != first for other in others)


@pytest.mark.parametrize("name", ["cut", "frozen"])
def test_a_tracker_that_does_not_notice_is_false_from_then_on(clip, name):
    class Oblivious:
        def init(self, rgb, tir, box, time):
            pass

        def update(self, rgb, tir, time):
            return Result((100 + 30 * time, 100, 20, 20), 1, "rgb", {}, "tracking")

    gone = disturbed(clip, name)
    false = 100 * (~gone.present).sum() / (FRAMES - 1)
    assert 30 < false < 70
    expected = {"iou": 1, "false_tracking": false, "tracking_when_right": 100, "tracking_when_absent": 100}
    assert measure(Oblivious(), gone) == approx(expected)


def test_the_command_gives_each_disturbance_the_sequences_that_suit_it(tmp_path, monkeypatch, capsys):
    class Still(Scripted):
        def update(self, rgb, tir, time):
            return Result(self.box, 1, "rgb", {}, "coasting")

    for name, cameras in {"day": ["rgb"], "heat": ["video"], "pair": ["rgb", "tir"]}.items():
        write_sequence(tmp_path / name, sliding(4, step=0), cameras)
    monkeypatch.setattr(disturbances, "Tracker", lambda *_, **__: Still())
    only = ["yaw", "palette_switch", "late_thermal"]
    disturbances.compare([tmp_path], only, thermal_videos="h*", trials=1, as_json=True)
    runs = json.loads(capsys.readouterr().out)
    assert [list(runs[name]) for name in only] == [["day/0", "heat/0", "pair/0"], ["heat/0", "pair/0"], ["pair/0"]]
    disturbances.compare([tmp_path], ["late_thermal"])
    row = [cell.strip() for cell in capsys.readouterr().out.splitlines()[-1].split("|")]
    assert row[1:8] == ["late_thermal", "2", "1.00", "1.00", "1.00", "0.0", "0.0"]
