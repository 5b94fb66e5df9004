"""Tracks are on the objects that move, and on nothing else."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from moetrack.benchmarks.labelling import count_unaided
from moetrack.evaluation.measures import overlap
from moetrack.training.labelling.agreement import confirm, confirmed_length
from moetrack.training.labelling.cuts import between_cuts
from moetrack.training.labelling.labeller import Labeller, Track
from moetrack.training.labelling.seeds import moving_regions, warm_regions
from moetrack.training.labelling.teacher import Outline, Run, Teacher
from moetrack.training.labelling.visibility import visibility
from support.footage import FRAMES, BrightSam, frames, true_box


def tracks_in(pictures, targets=3):
    return list(Labeller(Teacher(BrightSam()), None, targets).label(pictures))


def assert_is_on(track, boxes):
    assert overlap(track.boxes, np.array(boxes, float)).min() > 0.8


def test_each_mover_is_tracked_once_from_end_to_end_and_the_logo_is_not():
    tracks = sorted(tracks_in({"rgb": frames(rows=(0, 1))}), key=lambda track: track.boxes[0, 1])
    assert [track.frames for track in tracks] == [range(FRAMES)] * 2
    for row, track in enumerate(tracks):
        assert_is_on(track, [true_box(index, row) for index in range(FRAMES)])
        assert np.mean([outline.mask > 0 for outline in track.outlines]) == pytest.approx(np.pi / 4, abs=0.05)
    assert len(tracks_in({"rgb": frames(rows=(0, 1))}, targets=1)) == 1


def test_a_logo_that_blinks_is_not_tracked():
    pictures = frames(rows=())
    for picture in pictures[0], pictures[-1]:
        picture[16:24, 204:220] = 0
    assert tracks_in({"tir": pictures}) == []


@pytest.mark.parametrize("level", [0, 255])
def test_blank_footage_has_no_tracks(level):
    assert tracks_in({"tir": [np.full((40, 60, 3), level, np.uint8)] * FRAMES}) == []


def test_no_track_crosses_a_cut_though_the_object_seems_to():
    pictures = frames(0, 24)[:12] + frames(1, 24)[12:]
    assert [track.frames for track in tracks_in({"rgb": pictures})] == [range(12), range(12, 24)]


def test_a_fast_pan_is_no_cut():
    assert between_cuts({"rgb": frames(pan=30)}) == [range(FRAMES)]


def test_seeds_are_what_moves_against_a_panning_scene_and_what_is_warm():
    pictures, (x, y, w, h) = frames(pan=4), true_box(7)
    (moving,) = moving_regions(pictures, 7)
    assert x <= moving.point[0] <= x + w and y <= moving.point[1] <= y + h
    assert overlap(np.array([warm_regions(pictures[7])[0].box]), np.array([[x, y, w, h]])) > 0.7


def test_a_track_ends_where_its_object_is_gone():
    (track,) = tracks_in({"rgb": frames(count=16)[:12] + frames(count=16, rows=())[12:]})
    assert track.frames == range(12)


def test_a_small_object_in_a_large_picture_is_found():
    pictures = [cv2.copyMakeBorder(one, 200, 200, 300, 400, cv2.BORDER_REPLICATE) for one in frames(pan=0)]
    (track,) = tracks_in({"rgb": pictures})
    assert_is_on(track, [np.add(true_box(index), (300, 200, 0, 0)) for index in range(FRAMES)])


@pytest.mark.parametrize(
    ("agrees", "length"), [("111111", 6), ("110011", 6), ("110001", 2), ("011111", 0), ("111110", 5), ("", 0)]
)
def test_a_track_is_kept_up_to_its_first_lasting_disagreement(agrees, length):
    assert confirmed_length(np.array([digit == "1" for digit in agrees], bool)) == length


@pytest.mark.parametrize(
    ("student_rows", "backward_rows", "kept"),
    [
        ([0] * 9, None, (10, "student")),
        ([0] * 3 + [1] * 6, [0] * 10, (10, "backward")),
        (
            [0] * 3 + [1] * 6,
            [0] * 6 + [1] * 4,
            (4, "student"),
        ),  # Each agrees in part, as when the teacher swaps objects.
        ([0] * 3 + [1] * 6, [0] * 8, (4, "student")),
    ],
)
def test_a_backward_run_confirms_only_if_it_gets_back_to_the_seed(student_rows, backward_rows, kept):
    def outlines(rows):
        return [Outline(true_box(0, row), None) for row in rows]

    answers = iter(outlines(student_rows))
    student = SimpleNamespace(init=lambda *_: None, update=lambda *_: next(answers))
    teacher = SimpleNamespace(follow=lambda runs: [outlines(backward_rows) for _ in runs])
    (result,) = confirm([Run([None] * 10, true_box(0))], [outlines([0] * 10)], "rgb", teacher, student)
    assert (len(result.outlines), result.by) == kept


@pytest.mark.parametrize("box", [(0, 40, 12, 60), (225, 130, 15, 30), (100, 0, 8, 6)])
def test_the_pictures_own_edge_does_not_pass_for_a_target_in_smoke(box):
    smoke, outlines = np.full((160, 240, 3), 150, np.uint8), [Outline(box, np.full((64, 64), 255, np.uint8))]
    assert visibility([smoke], outlines) == [0]
    assert visibility([cv2.rectangle(smoke, box, (20, 20, 20), -1)], outlines)[0] > 0.5


def test_the_benchmark_tells_another_extent_from_a_box_that_strays():
    truth = np.array([(10 * size, 0, size, size) for size in range(10, 20)], float)
    taller = truth * (1, 1, 1, 2.5)
    taller[0] = truth[0] * (1, 1, 1, 1.9)
    strayed = truth + np.outer(np.arange(10) >= 7, (50, 0, 0, 0))
    tracks = [
        Track(0, [Outline(box, None) for box in one], "rgb", frozenset()) for one in (taller, strayed, truth + 99)
    ]
    counts = count_unaided(tracks, truth).values()
    assert [(one["boxes"], one["right"], one["elsewhere"]) for one in counts] == [(20, 1 + 7, 3), (20, 10 + 7, 3)]
