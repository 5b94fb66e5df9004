"""The extension's crop against OpenCV and NumPy."""

import math
import threading

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moetrack.runtime import _native
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.config import ModelConfig, Normalisation
from moetrack.runtime.crops import Cropper, crop_levels
from moetrack.runtime.geometry import Window, window_around
from moetrack.runtime.pictures import view_picture

windows = st.builds(Window, st.integers(-150, 150), st.integers(-150, 150), st.integers(1, 400))
sizes = st.sampled_from([16, 48, 64, 128])


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def opencv_crop(rgb, window, size):
    """[3, size, size], by padding the whole picture."""
    blanked = rgb.copy()
    blanked[-1], blanked[:, -1] = 0, 0
    margin = 600
    padded = np.pad(blanked, ((margin, margin), (margin, margin), (0, 0)))
    square = padded[margin + window.top :, margin + window.left :][: window.side, : window.side]
    return cv2.resize(square, (size, size)).transpose(2, 0, 1)


@settings(max_examples=300)
@given(st.integers(0, 99), st.integers(2, 130), st.integers(2, 130), windows, sizes)
def test_crops_equal_opencvs_to_the_bit(seed, height, width, window, size):
    bgr = noise(seed, height, width, 3)
    assert np.array_equal(
        crop_levels(view_picture(bgr, "rgb"), window, size), opencv_crop(bgr[..., ::-1], window, size)
    )


LAYOUTS = {
    "rgb order": lambda bgr: (bgr[..., ::-1].copy(), "rgb"),
    "rgb by a reversed view": lambda bgr: (bgr[..., ::-1], "rgb"),
    "bgra": lambda bgr: (np.dstack([bgr, noise(1, *bgr.shape[:2])]), "bgr"),
    "bgra without its alpha": lambda bgr: (np.dstack([bgr, noise(1, *bgr.shape[:2])])[..., :3], "bgr"),
    "padded rows": lambda bgr: (np.pad(bgr, ((3, 3), (5, 6), (0, 0)), constant_values=99)[3:-3, 5:-6], "bgr"),
    "bottom-up": lambda bgr: (bgr[::-1].copy()[::-1], "bgr"),
    "right to left": lambda bgr: (bgr[:, ::-1].copy()[:, ::-1], "bgr"),
    "every other pixel": lambda bgr: (bgr.repeat(2, 0).repeat(2, 1)[::2, ::2], "bgr"),
    "planar": lambda bgr: (bgr.transpose(2, 0, 1).copy().transpose(1, 2, 0), "bgr"),
    "column-major": lambda bgr: (np.asfortranarray(bgr), "bgr"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=25)
@given(window=windows)
def test_layout_in_memory_makes_no_difference(layout, window):
    bgr = noise(0, 75, 101, 3)
    array, order = LAYOUTS[layout](bgr)
    assert np.array_equal(
        crop_levels(view_picture(array, "rgb", order), window, 48), opencv_crop(bgr[..., ::-1], window, 48)
    )


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "f2", "f4", "f8"])
@pytest.mark.parametrize("channels", [(), (1,), (3,)])
def test_grey_of_any_depth_crops_as_its_8_bit_self(dtype, channels):
    grey = noise(2, 60, 81)
    black, step = (0, 1) if dtype == "u1" else (1000, 4)
    deep = (grey.astype(int) * step + black).astype(dtype)
    picture = view_picture(deep[..., None].repeat(channels[0], 2) if channels else deep, "tir")
    picture.native.black, picture.native.gain = black, 1 / step
    window = Window(-9, 20, 70)
    assert np.array_equal(crop_levels(picture, window, 64), opencv_crop(np.dstack([grey] * 3), window, 64))


def test_samples_beyond_the_gain_saturate_and_nan_is_black():
    samples = np.array([[-5, np.nan, -np.inf, 300, np.inf, 7.4, 0]] * 7, np.float32)
    levels = crop_levels(view_picture(samples, "tir"), Window(0, 0, 6), 6)
    assert levels[0, 0].tolist() == [0, 0, 0, 255, 255, 7]


def test_each_modality_has_its_normalisation_and_templates_their_mark():
    thermal = Normalisation(mean=(0.1, 0.2, 0.3), deviation=(0.5, 0.25, 2))
    config = ModelConfig(template_size=32, marked_templates=True, tir_normalisation=thermal)
    bgr, box = noise(3, 90, 90, 3), (30, 20, 16, 64)
    window, out = window_around(box, 2), np.empty((4, 32, 32), np.float32)
    for modality, normalisation in (("rgb", Normalisation()), ("tir", thermal)):
        picture = view_picture(bgr, modality)
        _native.crop([Cropper(config).template(picture, modality, window, box, out.ctypes.data)])
        levels = opencv_crop(bgr[..., ::-1], window, 32).transpose(1, 2, 0)
        expected = (levels / 255 - normalisation.mean) / normalisation.deviation
        np.testing.assert_allclose(out[:3].transpose(1, 2, 0), expected, atol=1e-6)
    assert cv2.boundingRect(out[3].astype(np.uint8)) == (12, 0, 8, 32)
    assert out[3].sum() == 8 * 32
    _native.crop([Cropper(config).template(picture, "tir", window, box, out.ctypes.data, mark_side=0.25)])
    assert cv2.boundingRect(out[3].astype(np.uint8)) == (12, 12, 8, 8)


@pytest.mark.parametrize("warped", [False, True])
def test_a_masked_box_is_the_mean_colour(warped):
    picture, out = view_picture(noise(3, 90, 90, 3), "rgb"), np.empty((2, 3, 32, 32), np.float32)
    picture = picture.transformed(turned(10, 1, 0, 0)) if warped else picture
    cropper, window = Cropper(ModelConfig(search_size=32)), Window(10, 4, 64)
    _native.crop([cropper.search(picture, "rgb", window, out[0].ctypes.data)])
    _native.crop([cropper.search(picture, "rgb", window, out[1].ctypes.data, (30, 20, 16, 90))])
    out[0, :, 8:, 10:18] = 0
    assert np.array_equal(*out)


def test_windows_round_halves_to_even():
    assert window_around((10.5, 11.5, 4, 4), 2) == Window(8, 10, 8)
    assert window_around((0, 0, 3, 5), 4).side == math.ceil(4 * math.sqrt(15))


def test_the_upload_holds_only_what_the_crop_reads():
    picture = view_picture(np.zeros((2160, 3840, 3), np.uint8), "rgb")

    def uploaded(window):
        crops = [Cropper(ModelConfig()).search(picture, "rgb", window, 0)]
        packet = np.empty(_native.staging_capacity(crops), np.uint8)
        used = _native.stage(crops, packet.ctypes.data, 1 << 40)
        assert used <= packet.size
        return used

    finished_crop = 3 * 256 * 256 * 4
    assert uploaded(Window(500, 500, 96)) < 96 * 96 * 3 + 512
    assert uploaded(Window(0, 0, 2000)) < finished_crop + 512
    picture.native.set_warp(turned(5, 2, 0, 0))
    assert uploaded(Window(500, 500, 96)) < 1.25 * (2 * 96) ** 2 * 3
    assert uploaded(Window(-9000, -9000, 20000)) < finished_crop + 512


def turned(degrees, zoom, right, down):
    cosine, sine = zoom * math.cos(math.radians(degrees)), zoom * math.sin(math.radians(degrees))
    return [[cosine, -sine, right], [sine, cosine, down]]


warps = st.builds(turned, st.floats(-180, 180), st.floats(0.3, 3), st.floats(-50, 100), st.floats(-50, 100))


@settings(max_examples=100)
@given(warps, windows, sizes, st.sampled_from([1, 3]))
def test_warped_crops_are_bilinear_samples_at_the_mapped_points(matrix, window, size, channels):
    array = noise(5, 90, 120, channels)
    picture = view_picture(array, "tir", "rgb")
    picture.native.set_warp(matrix)

    steps = (np.arange(size) + 0.5) * window.side / size
    visible = np.stack([*np.meshgrid(window.left + steps, window.top + steps), np.ones((size, size))])
    x, y = np.tensordot(matrix, visible, 1) - 0.5
    tents = [np.maximum(0, 1 - abs(at[..., None] - np.arange(length - 1))) for at, length in ((y, 90), (x, 120))]
    expected = [((tents[0] @ plane) * tents[1]).sum(-1) for plane in array[:-1, :-1].transpose(2, 0, 1)]
    assert np.abs(crop_levels(picture, window, size) - np.array(expected)).max() <= 1


def test_a_transformed_view_is_read_through_its_own_map_and_then_the_warp():
    array, window = cv2.blur(noise(5, 90, 120), (5, 5)), Window(5, 0, 40)
    first, then = turned(30, 1.2, 20, -5), turned(-8, 0.7, 3, 9)
    picture, direct = view_picture(array, "tir"), view_picture(array, "tir")
    picture.native.set_warp(then)
    before = crop_levels(picture, window, 48)
    direct.native.set_warp(np.array(then) @ [*first, (0, 0, 1)])
    difference = crop_levels(picture.transformed(first), window, 48).astype(int) - crop_levels(direct, window, 48)
    assert np.abs(difference).max() <= 1
    assert np.array_equal(crop_levels(picture, window, 48), before)


@pytest.mark.parametrize("supersampled", [False, True])
@pytest.mark.parametrize(("dtype", "channels"), [("u1", 3), ("u1", 1), ("u2", 1), ("f4", 3)])
def test_samples_are_the_brightness_of_the_nearest_pixels(dtype, channels, supersampled):
    array, taps = noise(7, 60, 80, channels).astype(dtype), 1 + supersampled
    brightness = array @ ([0.125, 0.625, 0.25] if channels == 3 else [1.0])
    x = (-7.3 + (np.arange(taps * 25) + 0.5) * 99 / (taps * 25)).clip(0, 79).astype(int)
    y = (11.1 + (np.arange(taps * 9) + 0.5) * 31 / (taps * 9)).clip(0, 59).astype(int)
    expected = brightness[np.ix_(y, x)].reshape(9, taps, 25, taps).mean(axis=(1, 3))
    picture = view_picture(array, "tir")
    for view, left in ((picture, -7.3), (picture.transformed([(1, 0, 4), (0, 1, 0)]), -11.3)):
        actual = CpuDevice().sample(view, (left, 11.1, 99, 31), 25, 9, supersampled=supersampled)
        np.testing.assert_allclose(actual, expected, atol=1e-4)


@given(windows)
def test_black_hot_crops_as_its_white_hot_self_with_the_same_black_padding(window):
    grey = noise(6, 60, 81)
    picture = view_picture(255 - grey, "tir")
    picture.native.invert()
    assert np.array_equal(crop_levels(picture, window, 48), opencv_crop(np.dstack([grey] * 3), window, 48))


def test_other_threads_run_while_a_crop_does():
    picture, out = view_picture(noise(4, 600, 600, 3), "rgb"), np.full((2, 3, 256, 256), np.nan, np.float32)
    first, last = (Cropper(ModelConfig()).search(picture, "rgb", Window(0, 0, 590), one.ctypes.data) for one in out)
    worker = threading.Thread(target=_native.crop, args=([first] * 2000 + [last],))
    worker.start()
    caught_in_between = False
    while worker.is_alive():
        caught_in_between |= not np.isnan(out[0, 0, 0, 0]) and np.isnan(out[1, 0, 0, 0])
    assert caught_in_between
