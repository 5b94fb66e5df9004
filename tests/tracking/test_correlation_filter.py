"""The correlation filter, on pictures whose motion is known."""

import math

import cv2
import numpy as np
import pytest

from moetrack.runtime import _native
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.geometry import box_at, centre_point
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.correlation import CorrelationTracker
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.view import View
from support.world import CONFIG

SETTINGS, CENTRE = Settings.for_model(CONFIG), 200 + 200j


def texture(seed, grain):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 1, (400, 400)), (0, 0), grain)
    return (128 + 35 * noise / noise.std()).astype(np.float32)


def moved(picture, shift=0j, zoom=1.0):
    start = (1 - zoom) * (CENTRE - 0.5 - 0.5j) + shift
    return cv2.warpAffine(
        picture, np.array([[zoom, 0, start.real], [0, zoom, start.imag]]), (400, 400), flags=cv2.INTER_CUBIC
    )


def found_in(first, second, w, h, is_switched=False):
    def frame(picture):
        view = view_picture(picture, "tir")
        if is_switched and picture is second:
            view.native.invert()
        return Frame({"tir": view}, (400, 400), 0, 1 / 30, device=CpuDevice())

    box = box_at(CENTRE, w, h)
    tracker = CorrelationTracker(View(box, SETTINGS), Registration(box, SETTINGS), SETTINGS)
    tracker.learn(box, ["tir"], frame(first))
    tracker.locate(box, ["tir"], frame(second))
    return tracker.held


@pytest.mark.parametrize("sides", [(10, 10), (20, 50), (120, 90)])
@pytest.mark.parametrize("shift", [0j, 0.13 - 0.21j, -0.3 + 0.04j])
def test_it_finds_a_known_shift_to_a_fiftieth_of_the_target(sides, shift):
    size = math.sqrt(math.prod(sides))
    scene = texture(0, max(size / 16, 1))
    found = found_in(scene, moved(scene, shift * size), *sides)
    assert abs(centre_point(found.box) - CENTRE - shift * size) < size / 50


@pytest.mark.parametrize("zoom", [0.96, 1, 1.04])
def test_it_finds_a_known_change_of_size(zoom):
    scene = texture(1, 3)
    assert found_in(scene, moved(scene, 2 + 1j, zoom), 50, 40).box[2:] == pytest.approx(
        (50 * zoom, 40 * zoom), rel=0.015
    )


@pytest.mark.parametrize("dead", [np.nan, np.finfo(np.float32).min / 5, np.finfo(np.float32).min])
@pytest.mark.parametrize("side", [20, 40])
def test_raw_counts_of_another_gain_and_dead_pixels_change_nothing(dead, side):
    scene = texture(2, 3)
    later = moved(scene, 4 - 3j)
    counts = 30000 + 0.3 * later
    counts[190:200:7, 180:220:9] = dead
    for found, expected in (
        (found_in(scene, counts, side, side), found_in(scene, later, side, side)),
        (found_in(counts, scene, side, side), found_in(later, scene, side, side)),
    ):
        assert found.box == pytest.approx(expected.box, abs=0.3)


def test_a_switch_of_polarity_that_the_stream_has_undone_changes_nothing():
    scene = texture(2, 3)
    later = moved(scene, 4 - 3j)
    switched = found_in(scene, 255 - later, 40, 40, is_switched=True)
    assert switched.box == pytest.approx(found_in(scene, later, 40, 40).box, abs=0.01)


@pytest.mark.parametrize(
    "other",
    [texture(4, 3), np.zeros((400, 400), np.float32), np.full((400, 400), np.nan, np.float32)],
    ids=["unrelated", "flat", "dead"],
)
def test_another_picture_holds_nothing(other):
    assert not found_in(texture(3, 3), other, 40, 40) and not found_in(other, texture(3, 3), 40, 40)


def test_it_follows_the_target_and_not_the_ground_about_it():
    ground, target = texture(5, 3), texture(6, 3)[:40, :40]
    first, second = ground.copy(), ground.copy()
    first[180:220, 180:220] = second[180:220, 188:228] = target
    assert centre_point(found_in(first, second, 40, 40).box) == pytest.approx(CENTRE + 8, abs=0.7)


@pytest.mark.parametrize(("shape", "left"), [((64, 67), 0), ((0, 8), 0), ((8,), 0), ((8, 8), math.nan)])
def test_the_extension_refuses_samples_that_it_would_read_beyond(shape, left):
    with pytest.raises(ValueError):
        _native.CorrelationFilter().locate(np.zeros(shape, np.float32), (left, 0, 8, 8))
