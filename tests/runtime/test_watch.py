"""What is read from pixels about the cameras' health."""

import cv2
import numpy as np
import pytest

from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.watch import Watch

SIZE = (1280, 720)


def target_at(x):
    return (x, 300, 12, 12)


def picture(x, colour=(200, 200, 200), background=60, grain=0, seed=0):
    """A small target on an even background, which is the hardest case: hardly any pixel tells frames apart."""
    drawn = np.full((SIZE[1], SIZE[0], 3), background, np.uint8)
    cv2.rectangle(drawn, target_at(x), colour, cv2.FILLED)
    if grain:
        near = drawn[250:360, x - 60 : x + 70]
        near[:] = np.clip(near + np.random.default_rng(seed).normal(0, grain, near.shape), 0, 255)
    return drawn


def watched(frames):
    watch = Watch(CpuDevice(), SIZE, None)
    return [
        watch.examine({"rgb": view_picture(rgb, "rgb"), "tir": view_picture(tir, "tir")}, target_at(x))
        for x, rgb, tir in frames
    ]


def test_cameras_that_follow_a_small_target_do_not_repeat():
    assert not any(health.repeating for health in watched((x, picture(x), picture(x)) for x in range(500, 600, 2)))


@pytest.mark.parametrize("grain", [0, 3, 10])
def test_a_camera_that_repeats_while_the_other_sees_motion_is_behind(grain):
    healths = watched((x, picture(x, grain=grain, seed=x), picture(500)) for x in range(500, 560, 2))
    assert all(health.repeating == health.behind == ["tir"] for health in healths[1:])


@pytest.mark.parametrize("grain", [0, 1, 3])
def test_in_a_still_scene_no_camera_is_behind(grain):
    healths = watched((500, picture(500, grain=grain, seed=seed), picture(500)) for seed in range(30))
    assert all("tir" in health.repeating and not health.behind for health in healths[1:])


def test_nor_in_a_file_that_holds_each_pair_twice():
    healths = watched((x, picture(x), picture(x)) for x in np.arange(500, 560, 3).repeat(2).tolist())
    assert [len(health.repeating) for health in healths] == [0, 2] * 20
    assert not any(health.behind for health in healths)


@pytest.mark.parametrize("colour", [(255, 0, 0), (0, 255, 0), (0, 0, 255)])
def test_a_target_on_black_is_not_blank_wherever_it_was_expected(colour):
    (health,) = watched([(100, picture(500, colour, background=0), picture(500, (0, 0, 0), background=0))])
    assert [health.shows("rgb", target_at(x), 0) for x in (100, 500)] == [False, True]
    assert not health.shows("tir", target_at(500), 0)
