"""The extension's window, peak and decode against NumPy."""

import cv2
import numpy as np
import pytest

from moetrack.runtime import _native


def decode(maps):
    return np.array([peaks[0] for peaks in _native.decode([one.ctypes.data for one in maps], maps.shape[-1])])


@pytest.mark.parametrize("cells", [1, 5, 8, 16, 24])
def test_peaks_equal_numpys(cells):
    maps = np.random.default_rng(cells).random((30, 5, cells, cells), np.float32)
    hann = np.hanning(cells + 2)[1:-1]
    for one, peak in zip(maps, decode(maps), strict=True):
        windowed = one[0] * np.outer(hann, hann)
        row, column = np.unravel_index(windowed.argmax(), windowed.shape)
        _, offset_x, offset_y, w, h = one[:, row, column]
        expected = windowed.max(), (column + offset_x) / cells, (row + offset_y) / cells, w, h
        np.testing.assert_allclose(peak, expected, atol=1e-6)


def maxima(maps):
    return _native.decode([maps.ctypes.data], maps.shape[-1])[0][1:]


@pytest.mark.parametrize("cells", [1, 5, 8, 16])
@pytest.mark.parametrize("highest", [0.04, 0.06, 1])
def test_maxima_are_the_best_eight_cells_that_dilation_leaves_alone(cells, highest):
    for maps in np.random.default_rng(cells).random((10, 5, cells, cells), np.float32):
        maps[0] *= highest
        rows, columns = np.nonzero((cv2.dilate(maps[0], np.ones((3, 3))) == maps[0]) & (maps[0] >= 0.05))
        score, offset_x, offset_y, w, h = maps[:, rows, columns]
        expected = np.column_stack([score, (columns + offset_x) / cells, (rows + offset_y) / cells, w, h])
        np.testing.assert_allclose(np.reshape(maxima(maps), (-1, 5)), expected[np.argsort(-score)][:8], atol=1e-6)


def test_even_scores_have_one_maximum():
    assert len(maxima(np.full((5, 8, 8), 0.5, np.float32))) == 1


def test_a_tie_goes_to_the_first_cell():
    maps = np.zeros((1, 5, 8, 8), np.float32)
    maps[0, 0] = 0.5
    assert decode(maps)[0, 1:3].tolist() == [3 / 8, 3 / 8]


def test_nan_in_any_cell_shows_in_the_confidence():
    maps = np.full((1, 5, 8, 8), 0.5, np.float32)
    maps[0, 0, 7, 0] = np.nan
    assert not np.isfinite(decode(maps)[0, 0])
