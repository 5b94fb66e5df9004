"""Detectors in `moetrack track`, and in the session behind it."""

import csv

import numpy as np
import pytest

from moetrack import MultiTracker, WarmSpots
from moetrack.runtime.commands import Add, Detect, Remove
from moetrack.runtime.detection.setup import DetectorSetup
from moetrack.runtime.geometry import iou
from moetrack.runtime.outputs.view import StreamInfo
from moetrack.runtime.session import Session
from moetrack.runtime.sources.feed import Capture
from support.commands import refusal, succeed
from support.live import until
from support.night import RATE, picture, walker
from support.scripted import write_rows
from support.videos import write_video


@pytest.fixture
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = [np.dstack([~picture(walker(number), walker(0, 250, 30))] * 3) for number in range(14)]
    write_video(tmp_path / "night.mp4", pictures, fps=RATE)
    return "moetrack", "track", "--tir", "night.mp4", "--black-hot", "--threads", 1


def test_warm_spots_start_labelled_targets_beside_a_given_one(recording):
    succeed(*recording, "--warm-spots", "--box", "250,30,14,26", "--out", "t.csv", "--video", "t.mp4")
    with open("t.csv") as file:  # noqa: PTH123
        last = [row for row in csv.DictReader(file) if row["frame"] == "13"]
    assert [(row["id"], row["label"]) for row in last] == [("1", "object"), ("2", "warm spot")]
    assert iou([float(last[1][key]) for key in "xywh"], walker(13)) > 0.5


def test_a_high_threshold_leaves_warm_spots_alone(recording):
    assert not succeed(*recording, "--warm-spots", "--warm-threshold", 0.95).stdout


def test_a_files_frames_are_the_whole_recordings(recording, tmp_path):
    write_rows(tmp_path / "det.txt", [(number + 1, -1, *walker(number), 0.9) for number in (0, 5, 10)])
    rows = np.loadtxt(
        succeed(*recording, "--detections", "det.txt", "--start", 0.3, "--end", 1.2).stdout.splitlines(), delimiter=","
    )
    assert rows[:, :2].tolist() == [[frame, 1] for frame in range(6, 13)]
    assert rows[[0, 5], 2:6].tolist() == [list(walker(5)), list(walker(10))]
    assert "det.txt" in refusal(*recording, "--detections", "det.txt", "--out", "det.txt", "--overwrite")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--warm-spots", "--find", "a deer"], "only one"),
        (["--warm-spots", "--expert", "rgb"], "thermal camera"),
        (["--box", "1,1,9,9", "--start-on", "all"], "no detector"),
        (["--box", "1,1,9,9", "--warm-threshold", "0.4"], "without --warm-spots"),
    ],
)
def test_options_that_contradict_are_refused(recording, options, message):
    assert message in refusal(*recording, *options)


def live(session):
    """Its views, from a camera on a walker who stands still."""
    for number in range(9999):
        session.process(Capture((None, picture(walker(0))), number / RATE))
        yield session.handle.view


def test_the_best_is_selected_live_until_the_operator_stops_it():
    with MultiTracker(device="cpu", threads=1) as tracker:
        setup = DetectorSetup(WarmSpots(), "best")
        views = live(session := Session(tracker, StreamInfo(("tir",), is_live=True), [], detecting=setup))
        until(lambda: next(views).step.target.label == "warm spot")
        session.handle.submit(Remove())
        until(lambda: next(views).step.candidates)
        assert not next(views).step.targets


def test_a_waiting_recording_offers_what_a_detector_sees():
    with MultiTracker(device="cpu", threads=1) as tracker:
        session = Session(tracker, StreamInfo(("tir",)), [])
        session.stop()  # So that it does not wait.
        session.handle.submit(Detect(WarmSpots()))
        view = next(live(session))
        ((box, _, label),) = view.step.candidates
        assert view.is_paused and iou(box, walker(0)) > 0.5
        session.handle.submit(Add(view, box, label=label))
        assert next(live(session)).step.target.label == "warm spot"
