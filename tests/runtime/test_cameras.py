"""The public tracker with cameras that fail, differ or are set up otherwise."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from moetrack import InputError, Tracker
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.geometry import angles_to, centre_of
from moetrack.runtime.store.folder import BUILTIN_FOLDER
from moetrack.runtime.synthetic.scene import aerial_scene

SIZE = (320, 240)
CLIP = list(aerial_scene(25, SIZE, blinding=False))[:12]
FIRST = CLIP[0]
DOUBLED = Alignment(rgb_size=SIZE, tir_size=(700, 500), matrix=((2, 0, 40), (0, 2, 10)))


def run(tracker, pictures=lambda frame: (frame.rgb, frame.tir), first=None):
    tracker.init(*(first or pictures(FIRST)), FIRST.box)
    return [tracker.update(*pictures(frame)) for frame in CLIP[1:]]


def deep(picture):
    return picture.astype(np.uint16) * 9 + 7000


def opened(**settings):
    """In float32, so that two ways to the same crop give the same box."""
    return Tracker(BUILTIN_FOLDER, device="cpu", threads=1, **settings)


@pytest.fixture(scope="module")
def tracker():
    with opened() as tracker:
        yield tracker


@pytest.mark.parametrize(
    "thermal",
    [FIRST.tir * 0, FIRST.tir * 0 + 255, deep(FIRST.tir * 0), FIRST.tir * np.nan],
    ids=["black", "white", "shutter", "nan"],
)
def test_a_blank_picture_counts_as_a_missing_one(tracker, thermal):
    expected = run(tracker, lambda frame: (frame.rgb, None), (FIRST.rgb, FIRST.tir))
    results = run(tracker, lambda frame: (frame.rgb, thermal), (FIRST.rgb, FIRST.tir))
    assert results == [replace(result, cameras={"tir": "blank"}) for result in expected]


@pytest.mark.parametrize("depth", [np.asarray, deep])
def test_a_frozen_camera_leaves_the_vote_and_returns_with_its_next_picture(depth):
    with opened(resting=False) as tracker:
        results = run(tracker, lambda frame: (frame.rgb, depth((frame if frame is CLIP[-1] else FIRST).tir)))
    assert all(result.scores.keys() == {"rgb"} for result in results[-4:-1])
    assert results[-1].scores.keys() == {"rgb", "tir", "fused"}


@pytest.mark.parametrize("pictures", [(FIRST.rgb, FIRST.tir), (None, FIRST.tir), (FIRST.rgb * 0, FIRST.tir)])
def test_a_still_scene_keeps_its_target(tracker, pictures):
    results = run(tracker, lambda frame: pictures)
    assert all(result.state == "tracking" and result.cameras.get("tir") in (None, "resting") for result in results)


def test_with_no_pictures_only_the_papers_policy_raises(tracker):
    tracker.init(FIRST.rgb, FIRST.tir, FIRST.box)
    states = [tracker.update(None, None).state for _ in range(20)]
    assert (states[0], states[-1]) == ("coasting", "lost")
    with opened(policy="paper") as paper:
        assert all(len(result.scores) == 3 for result in run(paper, lambda frame: (frame.rgb, FIRST.tir * 0)))
        with pytest.raises(InputError, match="both pictures are None"):
            paper.update(None, None)


@pytest.mark.parametrize("depth", [np.asarray, deep])
def test_black_hot_tracks_as_white_hot(tracker, depth):
    expected = run(tracker, lambda frame: (None, depth(frame.tir)))
    with opened(black_hot=True) as inverting:
        results = run(inverting, lambda frame: (None, depth(255 - frame.tir)))
        assert inverting.fingerprint != tracker.fingerprint
    np.testing.assert_allclose([one.box for one in results], [one.box for one in expected], atol=0.1)


def test_a_thermal_camera_of_another_size_gives_boxes_in_visible_pixels(tracker, tmp_path):
    def doubled(frame):
        large = frame.tir.repeat(2, 0).repeat(2, 1)
        return None, cv2.copyMakeBorder(large, 10, 10, 40, 20, cv2.BORDER_CONSTANT)

    DOUBLED.save(tmp_path / "cameras.json")
    with opened(alignment=tmp_path / "cameras.json") as aligned:
        assert aligned.alignment == DOUBLED and aligned.fingerprint != tracker.fingerprint
        results = run(aligned, doubled)
        with pytest.raises(InputError, match="tir picture is 320x240 but the alignment is for 700x500"):
            aligned.update(FIRST.rgb, FIRST.tir)
    for result, frame in zip(results[:3], CLIP[1:], strict=False):
        assert math.dist(centre_of(result.box), centre_of(frame.box)) < min(frame.box[2:]) / 2


def test_a_target_outside_the_thermal_picture_is_left_to_the_visible_camera(tracker):
    corner = Alignment(rgb_size=SIZE, tir_size=SIZE, matrix=((8, 0, 0), (0, 8, 0)))
    with opened(alignment=corner) as narrow:
        alone = run(tracker, lambda frame: (frame.rgb, None))
        assert run(narrow) == [replace(result, cameras={"tir": "out of view"}) for result in alone]
        with pytest.raises(InputError, match="outside the thermal picture"):
            narrow.init(None, FIRST.tir, FIRST.box)


def test_a_box_in_thermal_pixels_encloses_its_mapped_corners():
    matrix = cv2.getRotationMatrix2D((100, 80), 5, 1.7)
    x, y = matrix @ [(30, 70, 30, 70), (50, 50, 60, 60), (1, 1, 1, 1)]
    box = Alignment(rgb_size=SIZE, tir_size=SIZE, matrix=matrix.tolist()).to_thermal((30, 50, 40, 10))
    assert box == pytest.approx((x.min(), y.min(), np.ptp(x), np.ptp(y)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "lens": 0.1}, "upgrade moetrack"),
        ({"matrix": [[1, 2, 0], [2, 4, 0]]}, "64 times"),
        ({"matrix": [[1, 0, 1e9], [0, 1, 0]]}, "outside the thermal one"),
        ({"matrix": [[1, 0, math.nan], [0, 1, 0]]}, "finite"),
        ({"rgb_size": [0, 5]}, "rgb_size"),
        (b"\xff\xd8\xff", "not an alignment"),
        (None, "cannot be read"),
    ],
)
def test_a_bad_alignment_file_gets_one_line(tmp_path, change, message):
    path = tmp_path / "cameras.json"
    if change:
        path.write_bytes(change if isinstance(change, bytes) else json.dumps(DOUBLED.model_dump() | change).encode())
    with pytest.raises(InputError, match=message) as raised:
        Tracker(alignment=path)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("centre", "angles"),
    [((200, 200), (0, 0)), ((400, 200), (45, 0)), ((200, 400), (0, -45)), ((0, 0), (-45, 35.2644))],
)
def test_angles_are_a_pan_and_then_a_tilt(centre, angles):
    assert angles_to((centre[0] - 5, centre[1] - 9, 10, 18), (400, 400), 90) == pytest.approx(angles, abs=1e-4)


def test_results_carry_angles_given_a_field_of_view(tracker):
    with opened(field_of_view=60) as pointing:
        result = run(pointing)[0]
        assert result.angles == angles_to(result.box, SIZE, 60)
        assert [pointing.update(None, None) for _ in range(20)][-1].angles is None
    assert run(tracker)[0].angles is None
    for degrees in (0, 180, math.nan):
        with pytest.raises(InputError, match="between 0 and 180"):
            Tracker(field_of_view=degrees)
