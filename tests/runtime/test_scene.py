import cv2
import numpy as np
import pytest

from moetrack.runtime.synthetic.scene import aerial_scene, blindness_note, target_box


@pytest.fixture(scope="module")
def clear():
    return list(aerial_scene(50, blinding=False))


def test_the_pictures_do_not_depend_on_the_call_or_the_length(clear):
    for short, long in zip(aerial_scene(2, blinding=False), clear, strict=False):
        assert short.box == long.box
        np.testing.assert_array_equal(short.rgb, long.rgb)
        np.testing.assert_array_equal(short.tir, long.tir)


@pytest.mark.parametrize("size", [(640, 480), (321, 241), (1280, 720)])
def test_the_box_fits_the_red_and_warm_car(size):
    *_, frame = aerial_scene(8, size, blinding=False)
    assert (frame.rgb.shape, frame.tir.shape) == ((size[1], size[0], 3), (size[1], size[0]))
    assert frame.rgb.dtype == frame.tir.dtype == np.uint8
    x, y, w, h = frame.box
    left, top = int(x - w / 2), int(y - h / 4)
    around = np.s_[top : int(y + 1.25 * h), left : int(x + 1.5 * w)]
    blue, green, red = cv2.split(frame.rgb[around].astype(np.int16))
    paint = red - np.maximum(blue, green) > 60
    found_x, found_y, found_w, found_h = cv2.boundingRect(paint.astype(np.uint8))
    centre = (left + found_x + found_w / 2, top + found_y + found_h / 2)
    assert centre == pytest.approx((x + w / 2, y + h / 2), abs=1)
    assert (found_w, found_h) == pytest.approx((w, h), rel=0.25)  # The car's corners are round.
    assert frame.tir[around][paint].mean() > np.median(frame.tir[around]) + 40


def test_the_target_stays_in_view_and_moves_gently():
    boxes = np.array([target_box(time) for time in range(2000)])
    assert (boxes[:, :2] > 50).all()
    assert (boxes[:, :2] + boxes[:, 2:] < (590, 430)).all()
    assert np.abs(np.diff(boxes, axis=0)).max() < 4


def test_first_the_visible_camera_goes_blind_and_then_the_thermal_one(clear):
    def likeness(frame, reference, camera):
        x, y, w, h = map(round, frame.box)
        patches = [getattr(each, camera)[y : y + h, x : x + w].astype(float) for each in (frame, reference)]
        return np.corrcoef([(patch - patch.mean(axis=(0, 1))).ravel() for patch in patches])[0, 1]

    blinded = list(aerial_scene(50))
    for time, blind, note in [(0, None, ""), (15, "rgb", "smoke"), (27, None, ""), (36, "tir", "crossover")]:
        assert blindness_note(time / 50).split(": ")[-1] == note
        for camera in ("rgb", "tir"):
            seen = likeness(blinded[time], clear[time], camera)
            assert seen < 0.4 if camera == blind else seen > 0.99, (time, camera)
