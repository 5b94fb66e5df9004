"""The extension's flow, fit and thumbnail arithmetic, against OpenCV and NumPy."""

import cv2
import numpy as np
import pytest

from moetrack.runtime import _native
from moetrack.runtime.stream.thumbnail import compare


def texture(shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=shape)
    detail = sum(blur * cv2.GaussianBlur(noise, (0, 0), blur) for blur in (1, 3, 6))
    return cv2.normalize(detail, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def pairs_of(points):
    return points.view(np.float32).reshape(-1, 2)


@pytest.mark.parametrize("shift", [(0.3, -0.6), (5.5, 3.25), (-9, 7)])
def test_the_flow_agrees_with_opencv_and_loses_points_without_texture(shift):
    before = texture((87, 117))
    before[:16, :16] = 128
    after = cv2.warpAffine(before, np.c_[np.eye(2), shift], (117, 87), borderMode=cv2.BORDER_REFLECT)
    points = np.array([8 + 8j, *(complex(x, y) for x in range(30, 100, 15) for y in (30, 45, 60))], np.complex64)
    lost, *moved = _native.optical_flow(before, after, points, 1)
    expected, *_ = cv2.calcOpticalFlowPyrLK(before, after, pairs_of(points[1:]) - 0.5, None, winSize=(9, 9))
    assert np.isnan(lost)
    assert np.abs(pairs_of(np.array(moved)) - 0.5 - expected).max() < 0.2


@pytest.mark.parametrize("shape", [(8, 8), (8, 256), (255, 17), (33, 31)])
def test_unrelated_pictures_of_any_shape_leave_points_near_the_picture_or_lost(shape):
    points = np.array([complex(x, y) for x in (0, 3, shape[1]) for y in (0, 5, shape[0])], np.complex64)
    moved = _native.optical_flow(texture(shape), texture(shape, 1), points, 1)
    assert not (np.abs(moved - points) > 2 * max(shape)).any()


def test_the_fit_is_the_least_squares_one_of_the_inliers():
    random = np.random.default_rng(0)
    points = (random.uniform(0, 100, (45, 2)) @ (1, 1j)).astype(np.complex64)
    moved = ((1.02 + 0.05j) * points + 3 - 2j + random.normal(0, 0.1, (45, 2)) @ (1, 1j)).astype(np.complex64)
    moved[20:40] += 5 + random.uniform(0, 20, 20)
    moved[40:] = np.nan
    inliers, *fit, _ = _native.fit_similarity(points, moved, 0.7)
    assert inliers == 20
    assert fit == pytest.approx([*np.polyfit(points[:20].astype(complex), moved[:20], 1), points[:20].mean()], abs=1e-4)
    assert _native.fit_similarity(points[39:], moved[39:], 0.7)[0] == 0


def test_the_shear_is_that_of_the_least_squares_affine_map():
    random = np.random.default_rng(0)
    places = random.uniform(0, 100, (30, 2)) @ [[1, 0.4], [0, 0.5]]
    flow = places @ [[0.002, 0.02], [-0.03, -0.004]] + random.normal(0, 0.05, (30, 2))
    points, moved = (np.asarray(one @ (1, 1j), np.complex64) for one in (places, places + flow))
    (_, dv_dx), (du_dy, _), _ = np.linalg.lstsq(np.c_[places, np.ones(30)], flow, rcond=None)[0]
    assert _native.fit_similarity(points, moved, 0.7)[-1] == pytest.approx((du_dy + dv_dx) / 2, rel=1e-3)


def test_two_thumbnails_are_compared_as_numpy_would():
    before, after = texture((256, 256)) // 8 + 224, texture((256, 256), 1)
    changes, correlation = np.abs(before.astype(int) - after), np.corrcoef(before.ravel(), after.ravel())[0, 1]
    expected = before.mean(), after.mean(), before.std(), correlation, changes.mean(), changes.max()
    assert compare(before, after) == pytest.approx(expected)
    with pytest.raises(ValueError, match="differ in size"):
        compare(before, after[1:])


def test_the_hash_follows_the_samples_and_their_places_but_not_the_gain():
    samples = np.zeros((200, 20, 10), np.float32)
    samples.reshape(200, 200)[np.diag_indices(200)] = 100
    assert len({_native.to_levels(one, 0, 1)[1] for one in samples}) == 200
    levels, digest = _native.to_levels(samples[0], 20, 2)
    assert digest == _native.to_levels(samples[0], 0, 1)[1] and levels.ravel()[:2].tolist() == [160, 0]
