"""The benchmarks that compare success."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from moetrack.benchmarks import blinding, click, crowd, losing, paired, precision
from moetrack.benchmarks.paired import Runs, lead
from moetrack.evaluation.starts import first_frame
from moetrack.runtime.errors import InputError
from moetrack.runtime.store.folder import BUILTIN_FOLDER
from moetrack.runtime.synthetic.scene import aerial_scene
from support.scripted import Scripted, ScriptedCrowd, sliding, write_frames, write_rows, write_sequence
from support.videos import write_folder


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("flight"), list(aerial_scene(14, (320, 240), blinding=False))
    write_folder(folder / "rgb", [frame.rgb for frame in frames])
    write_folder(folder / "tir", [frame.tir for frame in frames])
    write_rows(folder / "groundtruth.txt", [frame.box for frame in frames])
    return folder


def test_runs_start_through_the_first_half_and_are_scored_apart(tmp_path):
    sequence = write_sequence(tmp_path, [(10, 10, 10, 10)] * 2 + [(50, 10, 10, 10)] * 6)
    runs, tracker = Runs(), Scripted()
    runs.add(tracker, sequence, 3)
    assert tracker.frames("init") == [0, 2, 4]
    assert runs.table == approx(np.array([[2 / 8, 1, 1]]) * 2000 / 21)


def test_a_leads_margins_hold_the_true_difference_as_often_as_they_should():
    random, within_starts, within_sequences = np.random.default_rng(0), [], []
    for _ in range(1000):
        shared, by_sequence = random.uniform(0, 80, (30, 5)), random.normal(3, 6, (30, 1))
        found = lead(shared + by_sequence + random.normal(0, 4, (30, 5)), shared)
        within_starts.append(abs(found["points"] - by_sequence.mean()) < found["margin_over_starts"])
        within_sequences.append(abs(found["points"] - 3) < found["margin_over_sequences"])
    assert [np.mean(within_starts), np.mean(within_sequences)] == approx([0.95, 0.95], abs=0.02)


def test_a_model_has_no_lead_over_a_copy_of_itself(flight, tmp_path, capsys):
    (tmp_path / "copy").symlink_to(BUILTIN_FOLDER)
    precision.compare([flight], [BUILTIN_FOLDER, tmp_path / "copy"], starts=2)
    copy = json.loads(capsys.readouterr().out)[str(tmp_path / "copy")]
    assert copy["success"] > 50 and copy["lead"] == {
        "points": 0,
        "margin_over_starts": 0,
        "margin_over_sequences": None,
    }


def test_a_click_is_scored_on_the_later_frames_that_show_the_target(tmp_path):
    sequence = write_sequence(tmp_path, [(10, 10, 10, 20)] * 3 + [(0, 0, 0, 0)])
    tracker = Scripted(lost_on=(2,))
    tracker.box_at = lambda rgb, tir, point: (point[0] - 5, point[1] - 10, 10, 10)
    trials = dict(click.trials(tracker, sequence, *first_frame(sequence)))
    assert (trials["A click on the centre"][:2], trials["The true box"][:2]) == ((0.5, 0.25), (1, 0.5))
    assert trials["A click that misses it"].first < 0.5


def test_runs_are_paired_with_saved_ones_by_sequence_and_start(tmp_path, capsys, monkeypatch):
    for name, frames in {"a": 5, "b": 3}.items():
        write_sequence(tmp_path / name, sliding(frames, step=10))
    data, saved = [tmp_path / "a", tmp_path / "b"], tmp_path / "saved.json"
    monkeypatch.setattr(paired, "Tracker", lambda *_, **__: Scripted())
    paired.compare(data, starts=1, save=saved)
    capsys.readouterr()
    monkeypatch.setattr(paired, "Tracker", lambda *_, **__: Scripted(step=(10, 0)))
    paired.compare(data[::-1], starts=1, against=saved)
    leads = json.loads(capsys.readouterr().out)["lead_over_saved"]["moetrack"]
    assert (leads["success"]["points"], leads["false_tracking"]["points"]) == approx((2000 / 21 * 11 / 15, -100))
    with pytest.raises(InputError, match="lacks 2 runs"):
        paired.compare(data, starts=2, against=saved)


def test_another_pythons_moetrack_is_measured_as_this_one_is(flight, capsys):
    paired.compare([flight], starts=1, threads=1)
    own = capsys.readouterr().out
    paired.compare([flight], starts=1, threads=1, release=Path(sys.executable))
    assert capsys.readouterr().out == own


def test_a_crowd_together_and_one_at_a_time(tmp_path, capsys, monkeypatch):
    """Boxes stay put. Person 2 leaves after frame 3, and person 1 takes that place on frame 4."""
    rows = [(frame, 1, 10 if frame < 4 else 50, 10, 10, 20) for frame in range(1, 6)]
    write_rows(tmp_path / "gt.txt", rows + [(frame, 2, 50, 10, 10, 20) for frame in range(1, 4)])
    write_frames(tmp_path / "img1", 5)
    monkeypatch.setattr(crowd, "MultiTracker", lambda *_, **__: ScriptedCrowd())
    for options, right, false in (({}, 4 / 6, 2 / 6), ({"keep": True}, 4 / 6, 4 / 8), ({"frames": 3}, 1, 0)):
        crowd.compare([tmp_path], [0], as_json=True, **options)
        together, alone = json.loads(capsys.readouterr().out).values()
        assert together == approx(alone)
        assert (alone["on_right_person"], alone["false_tracking"]) == approx((100 * right, 100 * false))


def test_selection_keeps_the_target_whichever_camera_is_blinded(flight, capsys, monkeypatch):
    monkeypatch.setattr(blinding, "FAULTS", {"noise": blinding.FAULTS["noise"]})
    monkeypatch.setattr(blinding, "ONSET", 2)
    blinding.compare([flight], starts=2)
    figures = json.loads(capsys.readouterr().out)
    for victim, healthy in (("rgb", "tir"), ("tir", "rgb")):
        case = figures[f"{victim} noise"]
        assert case["healthy alone"]["success"] == figures["no fault"][healthy]["success"]
        assert case["selection"]["success"] > 50


def test_a_spliced_clip_hides_the_target_and_shows_it_again_where_its_box_says():
    picture = np.zeros((400, 600), np.uint8)
    picture[100:120, 200:220] = 255
    frames = list(losing.spliced([(None, picture, (200, 100, 20, 20))] * 45, (1, 0.5), 4))
    assert [bool(tir.any()) for _, tir, _ in frames] == [True] * 15 + [False] * 25 + [True] * 5
    _, tir, box = frames[-1]
    assert box == (280, 140, 20, 20) and tir[140:160, 280:300].all()
