"""Which frames are calibrated on, which are judged by, and how much of them is kept."""

import numpy as np
import pytest

from moetrack import InputError, Tracker
from moetrack.calibration import samples
from moetrack.calibration.clips import choose_clips, open_recordings
from moetrack.calibration.watching import Harness, runners
from moetrack.export.exporter import load_graphs
from moetrack.runtime.store.folder import ModelFolder
from support.networks import TINY
from support.scripted import write_sequence
from support.videos import write_folder

BOX = (30, 20, 12, 12)


def frames_of(clips):
    return [(id(clip.recording), frame) for clip in clips for frame in clip.frames]


def test_no_frame_is_both_calibrated_on_and_judged_by(tmp_path):
    write_sequence(tmp_path / "long", [BOX if not 40 <= frame < 70 else (0, 0, 0, 0) for frame in range(150)], ["rgb"])
    write_sequence(tmp_path / "short", [BOX] * 12, ["rgb"])
    calibrating, judging = choose_clips(open_recordings([tmp_path], []), 3000)
    frames = frames_of(calibrating + judging)
    assert len(set(frames)) == len(frames)
    assert len({recording for recording, _ in frames_of(calibrating)}) == 2
    assert all(tuple(clip.recording.boxes[clip.frames[0]]) == BOX for clip in calibrating + judging)


def test_one_thermal_recording_among_many_is_used_within_the_allowance(tmp_path):
    for number in range(12):
        write_sequence(tmp_path / f"{number}", [BOX] * 12, ["tir" if number == 7 else "rgb"])
    for clips in choose_clips(open_recordings([tmp_path], []), 180):
        assert sum(clip.recording.cameras.tir is not None for clip in clips) == 1
        assert len(clips) <= 4


def test_too_little_data_is_refused(tmp_path):
    write_sequence(tmp_path, [BOX] * 6)
    with pytest.raises(InputError, match="at least 12 frames"):
        choose_clips(open_recordings([tmp_path], []), 3000)


def test_a_fault_in_the_pictures_names_their_recording(tmp_path):
    write_sequence(tmp_path / "odd one", [BOX] * 12, ["rgb"])
    write_folder(tmp_path / "odd one/tir", [np.zeros((50, 50), np.uint8)] * 12)
    (clip,), _ = choose_clips(open_recordings([tmp_path], []), 12)
    with Tracker(device="cpu") as tracker, pytest.raises(InputError, match="odd one/rgb: the rgb picture is 96x64"):
        clip.overlaps(tracker)


def test_the_hardest_frame_is_kept_and_the_number_kept_is_bounded(tiny_folder, moving, monkeypatch):
    parts = dict(runners(load_graphs(ModelFolder.open(tiny_folder))))
    calls, thermal = iter(range(1000)), parts["tir"]
    parts["tir"] = lambda features: thermal(features) * (0 if next(calls) == 5 else 1)
    (clip,), _ = choose_clips(open_recordings([moving], []), 45)
    monkeypatch.setattr(samples, "MOST_SAMPLES", 3)
    _, kept = samples.track_and_sample(Harness(TINY), parts, [clip] * 4)
    assert sorted(np.any(sample.maps["tir"]) for sample in kept) == [False, True, True]
