import numpy as np

from moetrack.runtime.stream.gain import ThermalGain

RAMP = np.tile(np.linspace(7000, 9000, 640), (480, 1)).astype(np.uint16)


def test_a_narrow_range_of_counts_fills_the_grey_levels():
    levels = ThermalGain().to_8_bit(RAMP)
    assert levels.min() < 25 and levels.max() > 230
    assert (np.diff(levels[0].astype(int)) >= 0).all()


def test_something_hot_does_not_darken_the_rest():
    hot = RAMP.copy()
    hot[:25, :25] = 60000
    assert np.abs(ThermalGain().to_8_bit(hot)[100].astype(int) - ThermalGain().to_8_bit(RAMP)[100]).max() <= 2


def test_gain_follows_a_drift_gently_and_a_jump_at_once():
    gain = ThermalGain()
    before = gain.to_8_bit(RAMP)
    wider = RAMP.copy()
    wider[:50] = 11000
    assert 0 < int(before[100, 320]) - int(gain.to_8_bit(wider)[100, 320]) < 15
    assert np.abs(gain.to_8_bit(RAMP + 20000).astype(int) - before).max() <= 1


def test_pictures_with_no_range_are_harmless():
    gain = ThermalGain()
    assert not gain.to_8_bit(np.full((8, 8), np.nan, np.float32)).any()
    assert np.ptp(gain.to_8_bit(np.full((8, 8), 5000, np.uint16))) == 0
    assert np.array_equal(gain.to_8_bit(RAMP), ThermalGain().to_8_bit(RAMP))
