"""Reticles and burnt-in text are filled in, and nothing else is."""

import cv2
import numpy as np
import pytest

from moetrack import Tracker
from moetrack.runtime import _native
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import iou, window_around
from moetrack.runtime.stream.stream import Stream
from moetrack.runtime.stream.validation import Validator
from moetrack.runtime.synthetic.scene import aerial_scene
from moetrack.runtime.yuv import YuvPicture

WHITE = (255, 255, 255)
MIDDLE, CORNER = (308, 228, 24, 24), (148, 108, 24, 24)


@pytest.fixture(scope="module")
def scene():
    return next(iter(aerial_scene(1, blinding=False)))


def panning(scene, count=12, step=(3, 2)):
    return [np.roll(scene.rgb, (number * step[1], number * step[0]), (0, 1)) for number in range(count)]


def reticle(picture, marker=cv2.MARKER_CROSS, colour=WHITE, thickness=2):
    middle = picture.shape[1] // 2, picture.shape[0] // 2
    return cv2.drawMarker(picture.copy(), middle, colour, marker, 20 * thickness + 20, thickness)


def text(picture):
    picture = picture.copy()
    cv2.polylines(picture, [np.array([(125, 100), (150, 135), (165, 100), (195, 135)])], False, WHITE, 2)
    return picture


def play(pictures, box, *, plain=False, alignment=None):
    validator, camera = Validator(CpuDevice(), "bgr", alignment, False), "tir" if alignment else "rgb"
    views = [validator.view(*(None, one) if alignment else (one, None)) for one in pictures]
    stream = Stream(validator, validator.size_of(views[0]), plain=plain)
    for view in views:
        yield stream.advance(view, None, [box]).pictures[camera]


def last_crop(pictures, box, **settings):
    *_, picture = play(pictures, box, **settings)
    return crop_levels(picture, window_around(box, 4), 96).astype(int)


def remains(clean, painted, box, **settings):
    """The share of the paint's difference from the scene that is left in the last crop."""
    expected = last_crop(clean, box, plain=True, **settings)
    left, whole = (np.abs(last_crop(painted, box, plain=plain, **settings) - expected).sum() for plain in (False, True))
    return left / whole


@pytest.mark.parametrize("marker", [cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS, cv2.MARKER_SQUARE, cv2.MARKER_DIAMOND])
@pytest.mark.parametrize(("colour", "thickness"), [(WHITE, 1), ((0, 0, 255), 2)])
def test_a_reticle_is_filled_in_from_the_first_frame(scene, marker, colour, thickness):
    assert remains([scene.rgb], [reticle(scene.rgb, marker, colour, thickness)], MIDDLE) < 0.2


def test_only_clean_samples_leave_it_out(scene):
    plain, painted = (next(play([one], MIDDLE)) for one in (scene.rgb, reticle(scene.rgb)))
    grid = (290, 210, 60, 60), 60, 60
    expected = CpuDevice().sample(plain, *grid)
    left, whole = (np.abs(CpuDevice().sample(painted, *grid, clean=one) - expected).sum() for one in (True, False))
    assert left < 0.2 * whole


def test_a_reticle_is_filled_in_also_in_compressed_video_in_4k_or_in_an_aligned_camera(scene):
    def as_video(picture):
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)
        y, u, v = np.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), [480, 600])
        return YuvPicture(y, u.reshape(240, 320), v.reshape(240, 320))

    assert remains([as_video(scene.rgb)], [as_video(reticle(scene.rgb))], MIDDLE) < 0.3
    large = cv2.resize(scene.rgb, (3840, 2160))
    assert remains([large], [reticle(large, thickness=6)], (1896, 1056, 48, 48)) < 0.2
    halved = Alignment(rgb_size=(1280, 960), tir_size=(640, 480), matrix=((0.5, 0, 0), (0, 0.5, 0)))
    assert remains([scene.tir], [reticle(scene.tir)], (616, 456, 48, 48), alignment=halved) < 0.2


def test_a_symbol_is_filled_in_once_the_scene_has_moved_and_forgotten_once_it_is_gone(scene):
    clean = panning(scene, 32)
    painted = [text(picture) for picture in clean[:12]]
    assert remains(clean[:12], painted, CORNER) < 0.3
    assert np.array_equal(last_crop(painted + clean[12:], CORNER), last_crop(clean, CORNER, plain=True))


def caption(picture, number=0, colour=WHITE):
    words = f"ALT {120 + number // 8} m"
    return cv2.putText(picture.copy(), words, (100, 128), cv2.FONT_HERSHEY_SIMPLEX, 0.8, colour, 2, cv2.LINE_AA)


@pytest.mark.parametrize("colour", [WHITE, (0, 255, 0)])
@pytest.mark.parametrize("count", [1, 21])
def test_a_line_of_text_is_filled_in_from_the_first_frame_and_as_it_changes_under_a_still_camera(scene, colour, count):
    assert (
        remains([scene.rgb], [caption(scene.rgb, number, colour) for number in range(count)], (144, 104, 32, 32)) < 0.2
    )


def test_but_not_lettering_on_the_target_nor_a_row_of_which_it_is_one(scene):
    lettered, row = caption(scene.rgb), scene.rgb // 2
    for x in range(100, 220, 20):
        cv2.rectangle(row, (x, 108, 5, 24), WHITE, cv2.FILLED)
    for picture, box in ((lettered, (90, 100, 150, 40)), (row, (139, 107, 8, 26))):
        assert np.array_equal(last_crop([picture], box), last_crop([picture], box, plain=True))


@pytest.mark.parametrize(("y", "w", "h"), [(116, 6, 6), (100, 5, 40)])
def test_nor_a_small_or_thin_white_target_that_is_level_with_text(scene, y, w, h):
    picture = caption(scene.rgb // 2)
    picture[y : y + h, 250 : 250 + w] = 255
    (shown,) = play([picture], (249, y - 1, w + 2, h + 2))
    levels = CpuDevice().sample(shown, (0, 0, 640, 480), 640, 480, clean=True)
    assert levels[y : y + h, 250 : 250 + w].min() == 255 and levels[105:130, 100:200].max() < 200


def test_a_kept_patch_gives_the_first_frame_without_the_text_that_was_found_later(scene):
    clean = panning(scene)
    pictures, window = play([text(picture) for picture in clean], CORNER), window_around(CORNER, 2)
    first = next(pictures)
    retake, before = first.keep(CORNER), crop_levels(first, window, 48).astype(int)
    assert retake() is None
    list(pictures)
    expected = crop_levels(next(play(clean, CORNER, plain=True)), window, 48).astype(int)
    assert np.abs(crop_levels(retake(), window, 48) - expected).sum() < 0.3 * np.abs(before - expected).sum()
    assert retake() is None


def plus(picture, x, y):
    cv2.drawMarker(picture, (x + 12, y + 12), WHITE, cv2.MARKER_CROSS, 22, 2)


def marked_square(picture, x, y):
    picture[y : y + 24, x : x + 24] = 40
    cv2.drawMarker(picture, (x + 12, y + 12), WHITE, cv2.MARKER_CROSS, 12, 2)


def dot(picture, x, y):
    picture[y + 10 : y + 14, x + 10 : x + 14] = 255


@pytest.mark.parametrize("draw", [plus, marked_square, dot])
@pytest.mark.parametrize("box", [MIDDLE, CORNER])
def test_a_target_that_is_held_perfectly_still_is_never_masked(scene, draw, box):
    pictures = panning(scene, 40)
    for picture in pictures:
        draw(picture, *box[:2])
    assert np.array_equal(last_crop(pictures, box), last_crop(pictures, box, plain=True))


def test_nor_is_a_still_cameras_scene(scene):
    noise = np.random.default_rng(0).integers(0, 3, (40, 480, 640, 1), np.uint8)
    pictures = list(text(scene.rgb) - noise.clip(0, scene.rgb.min(axis=2, keepdims=True)))
    for box in (MIDDLE, CORNER):
        assert np.array_equal(last_crop(pictures, box), last_crop(pictures, box, plain=True))


@pytest.mark.parametrize("offset", [(0, 0), (-160, -120)], ids=["central", "found later"])
def test_a_target_that_slides_off_a_reticle_is_followed(scene, offset):
    x, y, w, h = scene.box
    place = np.add((320, 240), offset)
    with Tracker(threads=1) as tracker:
        for number in range(30):
            shift = np.round(place - (x + w / 2, y + h / 2)).astype(int) + np.array([3, 1]) * number
            picture = np.roll(scene.rgb, shift[::-1], (0, 1))
            cv2.drawMarker(picture, place.tolist(), WHITE, cv2.MARKER_TILTED_CROSS, 70, 3)
            box = (x + shift[0], y + shift[1], w, h)
            result = tracker.update(picture, None) if number else tracker.init(picture, None, box)
    assert result.state == "tracking" and iou(result.box, box) > 0.7


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (41, 70)])
def test_the_extension_finds_the_strokes_and_matches_that_opencv_does(shape):
    patch, other = np.random.default_rng(0).integers(0, 48, (2, *shape, 3), np.uint8)
    hats = [cv2.morphologyEx(patch, kind, np.ones((7, 7), np.uint8)) for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)]
    strokes = _native.find_strokes(patch, 36)
    assert np.array_equal(strokes > 0, np.max(hats, axis=(0, 3)) > 36)

    def matches(one, another):
        return np.abs(one.astype(int) - another).max(axis=2) <= 30

    assert np.array_equal(_native.find_matches(patch, other, 30) > 0, matches(patch, other))
    across = matches(patch, patch[:, ::-1])
    mirrored = (strokes > 0) & across & across[::-1] & matches(patch, patch[::-1])
    assert np.array_equal(_native.find_mirrored(patch, strokes, 30) > 0, mirrored)
