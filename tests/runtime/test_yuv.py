"""YUV pictures against FFmpeg's and OpenCV's converters."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moetrack import InputError, Tracker
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import Window
from moetrack.runtime.pictures import YuvPicture, view_picture
from moetrack.runtime.synthetic.scene import aerial_scene


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def planar(height, width, down=2, across=2):
    return YuvPicture(noise(0, height, width), *noise(1, 2, -(-height // down), -(-width // across)))


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(("matrix", "name"), [("bt601", "ITU601"), ("bt709", "ITU709")])
def test_colours_are_ffmpegs(matrix, name, full_range):
    planes = noise(0, 3, 32, 64) // 2 + 64
    frame = av.VideoFrame.from_ndarray(planes, format="yuv444p")
    source_range = "JPEG" if full_range else "MPEG"
    expected = frame.reformat(format="bgr24", src_colorspace=name, src_color_range=source_range, dst_color_range="JPEG")
    actual = np.asarray(YuvPicture(*planes, matrix=matrix, full_range=full_range))
    assert np.abs(actual.astype(int) - expected.to_ndarray()).max() <= 1


def test_nv12_i420_and_yuyv_are_opencvs():
    whole, packed = noise(2, 36, 40).clip(16, 235), noise(3, 24, 40, 2).clip(16, 235)
    for picture, array, code in [
        (YuvPicture.nv12(whole), whole, cv2.COLOR_YUV2BGR_NV12),
        (YuvPicture.nv12(whole[:24], whole[24:].reshape(12, 20, 2)), whole, cv2.COLOR_YUV2BGR_NV12),
        (YuvPicture(whole[:24], *whole[24:].reshape(2, 12, 20)), whole, cv2.COLOR_YUV2BGR_I420),
        (YuvPicture(packed[..., 0], packed[:, ::2, 1], packed[:, 1::2, 1]), packed, cv2.COLOR_YUV2BGR_YUYV),
    ]:
        assert picture.shape == (24, 40, 3)
        assert np.abs(np.asarray(picture).astype(int) - cv2.cvtColor(array, code)).max() <= 1


slices = st.builds(slice, *[st.none() | st.integers(-30, 30)] * 2, st.sampled_from([None, None, -1, 2]))


@given(st.sampled_from([1, 2, 4]), st.sampled_from([1, 2]), st.lists(st.tuples(slices, slices), max_size=2))
def test_regions_and_flips_are_those_of_the_array(across, down, keys):
    picture = planar(23, 27, down, across)
    array = np.asarray(picture)
    for key in keys:
        picture, array = picture[key], array[key]
    assert picture.shape == array.shape and np.array_equal(picture, array)


@settings(max_examples=60)
@given(st.builds(Window, st.integers(-50, 60), st.integers(-50, 60), st.integers(1, 200)), st.booleans(), st.booleans())
def test_crops_are_those_of_the_converted_picture_to_the_bit(window, warped, inverted):
    picture = planar(75, 101)[3:, ::-1]
    views = [view_picture(one, "tir") for one in (picture, np.asarray(picture))]
    for view in views:
        if inverted:
            view.native.invert()
        if warped:
            view.native.set_warp([(0.9, -0.2, 9), (0.2, 0.9, -4)])
    assert np.array_equal(*(crop_levels(view, window, 48) for view in views))


def test_samples_and_small_copies_are_close_to_the_converted_pictures():
    bgr = next(iter(aerial_scene(1))).rgb
    height, width = bgr.shape[:2]
    planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    picture = YuvPicture(planes[:height], *planes[height:].reshape(2, height // 2, -1))
    samples = [CpuDevice().sample(view_picture(one, "rgb"), (0, 0, width, height), 40, 30) for one in (picture, bgr)]
    assert np.abs(samples[0] - samples[1]).mean() < 1.5
    small = cv2.resize(bgr, (width // 4, height // 4), interpolation=cv2.INTER_AREA)
    assert np.abs(picture.to_bgr((width // 4, height // 4)).astype(int) - small).mean() < 3
    turned = YuvPicture(picture.y.T, picture.u.T, picture.v.T)[::-1]
    small = cv2.resize(np.rot90(bgr), (75, 101), interpolation=cv2.INTER_AREA)
    assert np.abs(turned.to_bgr((75, 101)).astype(int) - small).mean() < 4


def test_a_tracker_follows_it_as_it_does_the_converted_picture_whatever_the_colour_order():
    frames = list(aerial_scene(4, blinding=False))

    def as_yuv(bgr):
        planes, height = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420), len(bgr)
        return YuvPicture(planes[:height], *planes[height:].reshape(2, height // 2, -1))

    def track(present, colour_order):
        pairs = [[present(as_yuv(one)) for one in (frame.rgb, np.dstack([frame.tir] * 3))] for frame in frames]
        with Tracker(device="cpu", threads=1, policy="paper", colour_order=colour_order) as tracker:
            tracker.init(*pairs[0], frames[0].box)
            return [tracker.update(*pair) for pair in pairs[1:]]

    assert track(lambda picture: picture, "rgb") == track(np.asarray, "bgr")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: YuvPicture(noise(0, 8, 8), noise(0, 4, 3), noise(0, 4, 3)), "divided by 2"),
        (lambda: YuvPicture(noise(0, 8, 8), noise(0, 4, 4), noise(0, 8, 8)), "divided by 2"),
        (lambda: YuvPicture(*np.zeros((3, 8, 8), np.uint16)), "pass uint8"),
        (lambda: YuvPicture([[0]], [[0]], [[0]]), "is a list"),
        (lambda: YuvPicture(*noise(0, 3, 8, 8), matrix="pal"), "choose from"),
        (lambda: YuvPicture.nv12(noise(0, 8, 8)), "1.5 times"),
        (lambda: view_picture(planar(1, 8), "rgb"), "sides must be"),
    ],
)
def test_bad_planes_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
