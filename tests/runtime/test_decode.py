"""The extension's window, peak and decode against NumPy."""

import cv2
import numpy as np
import pytest

from moetrack.runtime import _native


def decode(maps):
    peaks = np.empty((len(maps), 5), np.float32)
    _native.decode([one.ctypes.data for one in maps], maps.shape[-1], peaks.ctypes.data)
    return peaks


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


def summits(maps, floor):
    return _native.summits(maps.ctypes.data, maps.shape[-1], floor)


@pytest.mark.parametrize("cells", [1, 5, 8, 16])
def test_summits_are_the_cells_that_dilation_leaves_alone(cells):
    for maps in np.random.default_rng(cells).random((10, 5, cells, cells), np.float32):
        rows, columns = np.nonzero((cv2.dilate(maps[0], np.ones((3, 3))) == maps[0]) & (maps[0] >= 0.8))
        score, offset_x, offset_y, w, h = maps[:, rows, columns]
        expected = np.column_stack([score, (columns + offset_x) / cells, (rows + offset_y) / cells, w, h])
        np.testing.assert_allclose(np.reshape(summits(maps, 0.8), (-1, 5)), expected, atol=1e-6)


def test_even_scores_have_one_summit():
    assert len(summits(np.full((5, 8, 8), 0.5, np.float32), 0)) == 1


def test_a_tie_goes_to_the_first_cell():
    maps = np.zeros((1, 5, 8, 8), np.float32)
    maps[0, 0] = 0.5
    assert decode(maps)[0, 1:3].tolist() == [3 / 8, 3 / 8]


def test_nan_in_any_cell_shows_in_the_confidence():
    maps = np.full((1, 5, 8, 8), 0.5, np.float32)
    maps[0, 0, 7, 0] = np.nan
    assert not np.isfinite(decode(maps)[0, 0])
