import itertools
import math

import numpy as np
import pytest
from pytest import approx

from moetrack.evaluation.comparison import compare
from moetrack.evaluation.datasets import open_dataset
from moetrack.evaluation.latency import as_seen
from moetrack.evaluation.one_pass import success_by_sequence
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.restarts import restart_figures, videocube_robustness
from moetrack.evaluation.rules import GENERAL
from moetrack.evaluation.runner import run
from moetrack.evaluation.vot import anchor_figures, cut_at_failures
from moetrack.runtime.errors import InputError
from support.scripted import Scripted, sliding, write_rows, write_sequence
from support.videos import numbered_picture, write_video

BOX, FAR, NONE = (10, 10, 10, 20), (60, 10, 10, 20), (0, 0, 0, 0)


def follow(protocol, sequence, tracker, **options):
    starts = protocol.starts(sequence)
    return [run(tracker, sequence, start, protocol.supervisor(sequence, start), **options) for start in starts]


def test_one_pass_starts_where_the_target_first_shows(tmp_path):
    sequence, tracker = write_sequence(tmp_path, [NONE, BOX, BOX, BOX, BOX]), Scripted(step=(1, 0), lost_on=(3,))
    (track,) = follow(Protocol(), sequence, tracker)
    assert tracker.calls == [("init", 1), ("update", 2), ("update", 3), ("update", 4)]
    assert track.boxes[:, 0].tolist() == [0, 10, 11, 0, 13]
    assert (track.given, track.experts.tolist()) == ((1,), [-1, -1, 2, -1, 1])


def test_success_by_sequence(tmp_path):
    still = write_sequence(tmp_path / "still", [BOX, BOX, NONE], cameras=["tir"])
    jumps = write_sequence(tmp_path / "jumps", [BOX, FAR])
    assert success_by_sequence(Scripted(), [still, jumps]) == approx({"still": 2000 / 21, "jumps": 1000 / 21})


def test_a_trackers_refusal_names_the_frame(tmp_path):
    with pytest.raises(InputError, match="bus, frame 3: the script says so"):
        follow(Protocol(), write_sequence(tmp_path / "bus", sliding(5)), Scripted(fails_on=2))


def test_tre_spreads_twenty_starts_over_the_frames_with_a_target(tmp_path):
    sequence = write_sequence(tmp_path / "long", [NONE] * 2 + sliding(58), cameras=())
    starts = Protocol("tre").starts(sequence)
    assert [start.frames for start in starts] == [range(frame, 60) for frame in range(2, 41, 2)]
    assert starts[1].box == (12, 10, 10, 20)
    assert len(Protocol("tre").starts(write_sequence(tmp_path / "short", sliding(5), cameras=()))) == 1


def test_sre_and_srer_boxes_by_hand(tmp_path):
    sequence = write_sequence(tmp_path, [(1, 20, 25, 40)])
    shifts = [(0, 20, 23, 40), (4, 20, 25, 40), (1, 16, 25, 40), (1, 24, 25, 40)]
    corners = [(0, 16, 26, 44), (1, 16, 28, 44), (0, 20, 26, 44), (1, 20, 28, 44)]
    scales = [(4, 24, 20, 32), (2, 22, 23, 36), (0, 18, 28, 44), (0, 16, 28, 48)]
    assert [start.box for start in Protocol("sre").starts(sequence)] == shifts + corners + scales
    assert [start.box for start in Protocol("srer").starts(sequence)] == [(1, 20, 25, 40), *shifts, *scales[1:3]]


def test_oper_restarts_when_the_mean_of_ninety_frames_is_low(tmp_path):
    """The target jumps on frame 60, so frame 105 is the 46th miss of the last 90. It is absent on 106."""
    sequence = write_sequence(tmp_path, [BOX] * 60 + [FAR] * 46 + [NONE] + [FAR] * 18, cameras=["rgb"])
    tracks = follow(Protocol("oper"), sequence, tracker := Scripted())
    assert tracker.frames("init") == [0, 107]
    figures = restart_figures([compare(sequence, tracks, GENERAL)])
    assert figures == {"restarts": 1, "failures_per_1000_frames": 8, "longest_run": 60}
    assert follow(Protocol("oper", failure_overlap=0.2), sequence, Scripted())[0].given == (0,)


def test_r_ope_needs_ten_misses_in_a_row_at_a_restart_frame(tmp_path):
    """Nine misses before frame 30, and ten before frame 60."""
    sequence = write_sequence(tmp_path, [BOX] * 21 + [FAR] * 9 + [BOX] * 20 + [FAR] * 20, cameras=["rgb"])
    tracks = follow(Protocol("r-ope"), sequence, tracker := Scripted())
    assert tracker.frames("init") == [0, 60]
    assert videocube_robustness(compare(sequence, tracks, GENERAL), 0.5) == approx(50 / (1 + math.exp(-2)))


def test_anchors_head_for_the_farther_end(tmp_path):
    sequence = write_sequence(tmp_path, [BOX] * 50 + [NONE] + [BOX] * 68 + [NONE], cameras=())
    expected = [range(120), range(51, 120), range(100, -1, -1), range(118, -1, -1)]
    assert [start.frames for start in Protocol("anchors").starts(sequence)] == expected
    write_rows(tmp_path / "anchor.value", [0, -1, 1] + [0] * 117)
    assert [start.frames for start in Protocol("anchors").starts(sequence)] == [range(1, -1, -1), range(2, 120)]


def test_vot_figures_of_a_tracker_that_never_moves(tmp_path):
    sequence, tracker = write_sequence(tmp_path, sliding(30)), Scripted()
    comparison = compare(sequence, follow(Protocol("anchors"), sequence, tracker), GENERAL)
    assert tracker.frames("update") == [*range(1, 30), *range(28, -1, -1)]
    figures = anchor_figures([cut_at_failures(comparison)], (5, 25))
    assert figures == approx({"accuracy": 36.920, "robustness": 30, "eao": 27.265}, abs=0.001)


@pytest.mark.parametrize(
    ("frames_per_update", "tracked", "strict", "one_frame_late"),
    [
        (0.5, [1, 2, 3, 4, 5, 6, 7], [0, 0, 1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 4, 5, 6, 7]),
        # Busy from 1 to 3.5 with frame 1, to 6 with frame 3, and to 8.5 with frame 6.
        (2.5, [1, 3, 6, 7], [0, 0, 0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 2, 2, 2]),
    ],
)
def test_latency_by_hand(tmp_path, frames_per_update, tracked, strict, one_frame_late):
    """The box moves by a pixel with each update, so it says which answer a frame was given."""
    sequence, tracker = write_sequence(tmp_path, sliding(8)), Scripted(step=(1, 0))
    clock = itertools.count(step=frames_per_update / 32).__next__
    (track,) = follow(Protocol("latency", camera_fps=32), sequence, tracker, clock=clock)
    assert tracker.frames("update") == np.flatnonzero(np.isfinite(track.seconds)).tolist() == tracked
    assert (as_seen(track, 32, 0).boxes[:, 0] - 10).tolist() == strict
    assert (as_seen(track, 32, 1).boxes[:, 0] - 10).tolist() == one_frame_late


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (("vot",), "no protocol called vot"),
        (("latency",), "go together"),
        (("ope", 30), "go together"),
        (("latency", math.nan), "--fps is nan"),
        (("ope", None, 0.5), "is for the protocols oper and srer"),
        (("oper", None, 50), "between 0 and 1"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Protocol(*settings)


def test_the_tracker_is_told_the_time_wherever_the_data_has_a_rate(tmp_path):
    frames = write_sequence(tmp_path / "frames", sliding(3))
    write_rows(tmp_path / "video/groundtruth.txt", sliding(3))
    write_video(tmp_path / "video/rgb.mp4", [numbered_picture(number) for number in range(3)], fps=8)
    (video,) = open_dataset(tmp_path / "video").sequences

    def times(sequence, protocol, number=0):
        tracker, start = Scripted(), protocol.starts(sequence)[number]
        run(tracker, sequence, start, protocol.supervisor(sequence, start), clock=lambda: 0)
        return tracker.times

    assert times(frames, Protocol()) == [None] * 3
    assert times(video, Protocol()) == times(video, Protocol("anchors"), -1) == [0, 0.125, 0.25]
    assert times(frames, Protocol("latency", camera_fps=2)) == [0, 0.5, 1]
