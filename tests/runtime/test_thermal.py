"""What the network is shown of a thermal picture, whatever the camera's gain, palette and polarity."""

import weakref

import cv2
import numpy as np
import pytest
from matplotlib import colormaps

from moetrack import Tracker
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import iou, window_around
from moetrack.runtime.stream.palette_colours import palettes
from moetrack.runtime.stream.stream import Stream
from moetrack.runtime.stream.validation import Validator
from moetrack.runtime.synthetic.scene import aerial_scene
from moetrack.runtime.yuv import YuvPicture


@pytest.fixture(scope="module")
def clip():
    return list(aerial_scene(6, blinding=False))


@pytest.fixture(scope="module")
def greys(clip):
    return [cv2.normalize(frame.tir, None, 10, 245, cv2.NORM_MINMAX) for frame in clip]


def play(pictures, box, *, plain=False, black_hot=False):
    """Each frame, and the levels of the crop about the box."""
    validator = Validator(CpuDevice(), "bgr", None, black_hot)
    stream = Stream(validator, pictures[0].shape[1::-1], plain=plain)
    for picture in pictures:
        frame = stream.advance(validator.view(None, picture), None, [box])
        yield frame, crop_levels(frame.pictures["tir"].exposed_for(box), window_around(box, 4), 96).astype(float)


def crops(pictures, box, **settings):
    return np.array([crop for _, crop in play(pictures, box, **settings)])


def centikelvin(grey):
    return 29000 + 2 * grey.astype(np.uint16)


@pytest.mark.parametrize(
    ("place", "level"), [(np.s_[:60, :80], 42000), (np.s_[-4:], 0), (np.s_[:, 400:], 60000), (np.s_[:120], 23000)]
)
def test_a_fire_telemetry_or_a_cold_sky_leaves_the_target_its_contrast(clip, greys, place, level):
    calm = centikelvin(greys[0])
    disturbed = calm.copy()
    disturbed[place] = level
    before, after = crops([calm, disturbed], clip[0].box)
    assert after.std() == pytest.approx(before.std(), rel=0.25)
    assert crops([disturbed], clip[0].box, plain=True).std() < before.std() / 4


@pytest.mark.parametrize("ends", [(1e30, 2e30), (-3.4e38, 3.4e38)])
def test_a_corrupt_float_frame_does_not_affect_the_next(clip, greys, ends):
    corrupt = np.random.default_rng(0).uniform(*ends, greys[0].shape).astype(np.float32)
    picture, box = greys[0].astype(np.float32), clip[0].box
    *_, (frame, levels) = play([picture, corrupt, picture], box)
    assert np.array_equal(levels, crops([picture], box)[0])
    assert frame.fault("tir", box, 0) is None
    assert crops([corrupt, picture], box, plain=True).shape[0] == 2


def test_an_ordinary_deep_picture_has_the_gain_of_the_whole(clip, greys):
    pictures = [centikelvin(greys[0])]
    assert crops(pictures, clip[0].box).std() == pytest.approx(crops(pictures, clip[0].box, plain=True).std(), rel=0.3)


def test_targets_of_very_different_temperatures_each_have_their_own_gain(clip, greys):
    picture = centikelvin(greys[0]).astype(np.float32)
    picture[:, 440:] = 20 * picture[:, 160:360]
    x, y, w, h = box = clip[0].box
    ((frame, cool),) = play([picture], box)
    hot_box = (x + 280, y, w, h)
    hot = crop_levels(frame.pictures["tir"].exposed_for(hot_box), window_around(hot_box, 4), 96)
    assert np.corrcoef(hot.ravel(), cool.ravel())[0, 1] > 0.95
    assert min(hot.std(), cool.std()) > 15


@pytest.mark.parametrize("name", palettes())
def test_a_palette_that_is_switched_on_and_off_in_flight_is_undone(clip, greys, name):
    shown = [*greys[:2], *(palettes()[name][grey] for grey in greys[2:4]), np.dstack([greys[4]] * 3)]
    frames, levels = zip(*play(shown, clip[0].box), strict=True)
    assert np.abs(levels - crops(greys[:5], clip[0].box)).mean(axis=(1, 2, 3)).max() < 2
    assert {frame.continuity for frame in frames} == {"continuous"}


@pytest.mark.parametrize(
    "name", ["jet", "turbo", "inferno", "hot", "rainbow", "afmhot", "CMRmap", "gnuplot2", "gist_heat"]
)
def test_other_makers_palettes_are_undone_after_compression_and_as_yuv(clip, greys, name):
    colours = colormaps[name](greys[0], bytes=True)[..., 2::-1]
    compressed = cv2.imdecode(cv2.imencode(".jpg", colours, [cv2.IMWRITE_JPEG_QUALITY, 70])[1], cv2.IMREAD_COLOR)
    y, u, v = np.split(cv2.cvtColor(compressed, cv2.COLOR_BGR2YUV_I420), [480, 600])
    expected = crops(greys[:1], clip[0].box)
    for picture in (compressed, YuvPicture(y, u.reshape(240, 320), v.reshape(240, 320))):
        levels = crops([picture], clip[0].box)
        assert np.ptp(levels, axis=1).max() == 0
        assert np.corrcoef(levels.ravel(), expected.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("tint", [(0, 0, 0), (14, 4, 0), (0, 8, 16)])
def test_grey_with_a_tint_is_untouched_and_with_coloured_text_keeps_its_levels(clip, greys, tint):
    picture, box = cv2.add(np.dstack([greys[0]] * 3), (*tint, 0)), clip[0].box
    expected = crops([picture], box, plain=True)
    assert np.array_equal(crops([picture], box), expected)
    cv2.putText(picture, "ALT 120 m", (10, 60), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 255, 0), 5)
    assert np.abs(crops([picture], box) - np.average(expected, 1, (0.299, 0.587, 0.114))).max() <= 4


@pytest.mark.parametrize("place", ["everywhere", "on the target"])
def test_an_isotherm_shows_as_hot_from_its_first_frame(clip, greys, place):
    x, y, w, h = map(round, box := clip[0].box)
    grey = greys[0] // 2
    grey[y : y + h, x : x + w] = 250
    picture = np.dstack([grey] * 3)
    picture[grey >= (250 if place == "on the target" else 70)] = (0, 0, 255)
    assert np.abs(crops([picture], box) - crops([picture[..., 2]], box)).max() <= 4


def coloured(grey, name):
    """In a palette that the product does not list."""
    if name == "isotherm":
        return np.where(grey[..., None] < 150, grey[..., None], np.dstack([0 * grey, grey, 0 * grey + 255]))
    return colormaps[name](grey, bytes=True)[..., 2::-1]


@pytest.mark.parametrize("shift", [0, 20])
@pytest.mark.parametrize("name", ["gist_ncar", "terrain", "brg", "nipy_spectral", "jet_r", "isotherm"])
def test_any_palette_that_is_switched_on_gives_the_levels_of_the_frame_before(clip, greys, name, shift):
    moved = np.roll(greys[1], shift, 1)
    frames, levels = zip(*play([greys[0], coloured(moved, name)], clip[0].box), strict=True)
    assert np.abs(levels - crops([greys[0], moved], clip[0].box))[1].mean() < 4
    assert frames[1].continuity == "continuous"


@pytest.mark.parametrize("name", ["terrain", "brg", "nipy_spectral", "Spectral"])
def test_one_that_is_there_from_the_start_has_its_colours_put_in_order(clip, greys, name):
    levels, expected = (crops([one], clip[0].box).ravel() for one in (coloured(greys[0], name), greys[0]))
    assert abs(np.corrcoef(levels, expected)[0, 1]) > 0.95


def test_greys_that_were_not_in_view_when_an_isotherm_came_on_keep_their_levels(clip, greys):
    warm = greys[0] // 2 + 100
    *_, levels = crops([warm, coloured(warm, "isotherm"), coloured(greys[0] // 2, "isotherm")], clip[0].box)
    assert np.abs(levels - crops([greys[0] // 2], clip[0].box)).mean() < 4


def test_a_palette_is_not_learnt_from_another_scene(clip, greys):
    other = coloured(greys[1][::-1, ::-1], "terrain")
    *_, (frame, _) = play([greys[0], other], box := clip[0].box)
    ((alone, _),) = play([other], box)
    assert np.array_equal(frame.pictures["tir"].palette, alone.pictures["tir"].palette)


def test_a_kept_patch_outlives_its_palette(clip, greys):
    played = play([coloured(greys[0], "terrain"), coloured(greys[1], "brg")], clip[0].box)
    first = next(played)[0].pictures["tir"]
    kept, table = first.keep(clip[0].box), weakref.ref(first.palette)
    del first
    list(played)
    assert kept and table() is not None


@pytest.mark.parametrize("shown", [lambda grey: grey, centikelvin])
def test_undeclared_black_hot_is_turned_for_the_network_and_for_nothing_else(clip, greys, shown):
    box = clip[0].box
    frames, levels = zip(*play([shown(~grey) for grey in greys], box), strict=True)
    assert np.abs(levels - crops([shown(grey) for grey in greys], box)).max() <= 1
    assert frames[-1].pictures["tir"].native.gain > 0


def seems_black_hot(picture, box):
    return next(play([picture], box))[0].pictures["tir"].is_negative


@pytest.mark.parametrize("black_hot", [False, True])
def test_dead_pixels_have_no_say_in_the_polarity(clip, greys, black_hot):
    picture = 300 + (~greys[0] if black_hot else greys[0]).astype(np.float32)
    picture[np.random.default_rng(0).random(picture.shape) < 0.03] = picture[:8] = np.nan
    assert seems_black_hot(picture, clip[0].box) == black_hot


def test_nor_has_the_noise_of_a_closed_shutter(clip):
    shutters = np.random.default_rng(0).integers(127, 130, (8, 480, 640), np.uint8)
    assert not any(seems_black_hot(picture, clip[0].box) for picture in shutters)


@pytest.mark.parametrize("name", ["gist_ncar", "terrain", "brg"])
def test_a_target_is_kept_when_an_unknown_palette_is_switched_on(name):
    with Tracker(threads=1) as tracker:
        for number, frame in enumerate(aerial_scene(16, blinding=False)):
            picture = colormaps[name](frame.tir, bytes=True)[..., 2::-1] if number > 8 else np.dstack([frame.tir] * 3)
            result = tracker.update(None, picture) if number else tracker.init(None, picture, frame.box)
    assert result.state == "tracking" and iou(result.box, frame.box) > 0.6


@pytest.mark.parametrize("shown", [lambda grey: grey, centikelvin, lambda grey: palettes()["ironbow"][grey]])
@pytest.mark.parametrize("black_hot", [False, True])
def test_switches_of_polarity_are_undone_and_are_no_cuts(clip, greys, shown, black_hot):
    switched = [shown(~grey if (number in (2, 3)) != black_hot else grey) for number, grey in enumerate(greys)]
    frames, levels = zip(*play(switched, clip[0].box, black_hot=black_hot), strict=True)
    assert np.abs(levels - crops([shown(grey) for grey in greys], clip[0].box)).mean(axis=(1, 2, 3)).max() < 3
    assert {frame.continuity for frame in frames} == {"continuous"}


def test_a_shutter_or_a_scene_of_opposite_tones_is_no_switch_of_polarity(clip, greys):
    slope = np.linspace(0, 150, 480, dtype=np.uint8)[:, None]
    scene, other = greys[0] // 3 + slope, greys[0][::-1, ::-1] // 3 + slope[::-1]
    pictures = [scene, np.full_like(scene, 255 - int(scene.mean())), scene, other]
    assert np.array_equal(crops(pictures, clip[0].box), crops(pictures, clip[0].box, plain=True))


def test_the_published_algorithm_is_shown_the_picture_as_it_is(clip, greys):
    pictures = [np.dstack([greys[0]] * 3), np.dstack([~greys[1]] * 3), palettes()["jet"][greys[2]]]
    box = (100, 100, 24, 24)
    for picture, levels in zip(pictures, crops(pictures, box, plain=True), strict=True):
        assert np.array_equal(levels, picture[64:160, 64:160, ::-1].transpose(2, 0, 1))
