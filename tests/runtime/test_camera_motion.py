"""What the stream reads from the scene, against the transforms that made it."""

import io

import av
import cv2
import numpy as np
import pytest

from moetrack import InputError, Tracker
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.geometry import box_about, centre_of, iou
from moetrack.runtime.stream.clock import Clock
from moetrack.runtime.stream.similarity import IDENTITY
from moetrack.runtime.stream.stream import Stream
from moetrack.runtime.stream.validation import Validator
from moetrack.runtime.synthetic.scene import aerial_scene

SIZE = (1280, 720)
TARGET = (600, 300, 60, 60)


def terrain(seed, level=120):
    """Detail at every scale, as real ground has."""
    random = np.random.default_rng(seed)
    octaves = (
        cv2.resize(random.normal(0, 18, (rows, 2 * rows)), SIZE, None, 0, 0, cv2.INTER_CUBIC)
        for rows in (5, 11, 23, 47, 95)
    )
    return np.clip(level + sum(octaves), 0, 255).astype(np.uint8)


GROUND = terrain(0)


def moved(picture, zoom=1.0, degrees=0.0, shift=(0, 0), about=(640, 360)):
    matrix = cv2.getRotationMatrix2D(about, degrees, zoom)
    matrix[:, 2] += shift
    return cv2.warpAffine(picture, matrix, SIZE, borderMode=cv2.BORDER_REFLECT), matrix


def frames(*pairs, times=None):
    validator = Validator(CpuDevice(), "bgr", None, False)
    stream = Stream(validator, SIZE, plain=False)
    times = times or [None] * len(pairs)
    return [stream.advance(validator.view(*pair), time, [TARGET]) for pair, time in zip(pairs, times, strict=True)]


def error(motion, matrix):
    """In pixels, at the target."""
    return abs(motion(630 + 330j) - complex(*(matrix @ (630, 330, 1))))


@pytest.mark.parametrize(
    "change", [{}, {"shift": (3, -2)}, {"shift": (-70, 40)}, {"zoom": 1.04}, {"degrees": 4, "shift": (20, 0)}], ids=str
)
def test_shift_zoom_and_roll_are_measured_past_a_moving_target_and_an_overlay(change):
    after, matrix = moved(GROUND, **change)
    before = GROUND.copy()
    for picture, x in ((before, 600), (after, 640)):
        cv2.rectangle(picture, (x, 300, 60, 60), 255, cv2.FILLED)
        cv2.putText(picture, "REC 120 m", (30, 80), cv2.FONT_HERSHEY_SIMPLEX, 2, 255, 6)
    frame = frames((before, None), (after, None))[1]
    assert frame.continuity == "continuous" and error(frame.camera_motion, matrix) < 1.5
    assert frame.camera_motion.zoom == pytest.approx(change.get("zoom", 1), abs=0.004)
    assert np.degrees(frame.camera_motion.roll) == pytest.approx(-change.get("degrees", 0), abs=0.3)


@pytest.mark.parametrize(
    "change", [{"shift": (420, 0)}, {"zoom": 2}, {"zoom": 4, "about": (500, 300)}, {"zoom": 0.4}], ids=str
)
def test_a_swing_or_a_change_of_lens_is_a_jump(change):
    after, matrix = moved(GROUND, **change)
    frame = frames((GROUND, None), (after, None))[1]
    zoom = change.get("zoom", 1)
    assert frame.continuity == "jump" and frame.camera_motion.zoom == pytest.approx(zoom, rel=0.06)
    assert error(frame.camera_motion, matrix) < 10 * max(zoom, 1)


def test_another_scene_is_a_cut_unless_the_other_camera_goes_on():
    other, shifted = terrain(1, level=70), moved(GROUND, shift=(10, 0))[0]
    assert frames((GROUND, None), (other, None))[1].continuity == "cut"
    frame = frames((GROUND, GROUND), (other, shifted))[1]
    assert frame.continuity == "continuous" and frame.camera_motion.shift == pytest.approx(10, abs=1.5)


def test_so_is_another_scene_with_a_like_horizon():
    def horizon(seed):
        picture = terrain(seed) // 4 + 40 * seed
        picture[400 + 60 * seed :] += 120
        return picture

    assert frames((horizon(0), None), (horizon(1), None))[1].continuity == "cut"


def test_a_skip_to_unrelated_ground_of_the_same_tones_is_a_jump_and_no_cut():
    assert frames((GROUND, None), (GROUND[::-1].copy(), None))[1].continuity == "jump"


def test_a_jerk_of_more_than_the_targets_size_has_a_still_camera_as_its_second_guess():
    played = frames(*((moved(GROUND, shift=(x, 0))[0], None) for x in (0, 30, 100, 170, 170.5)))
    assert [frame.second_guess for frame in played[1:]] == [None, None, None, IDENTITY]


def test_an_empty_sky_tells_nothing():
    skies = [np.random.default_rng(seed).integers(199, 202, SIZE[::-1], np.uint8) for seed in range(2)]
    frame = frames(*((sky, None) for sky in skies))[1]
    assert (frame.continuity, frame.camera_motion(5j)) == ("continuous", 5j)


def test_the_thermal_motion_is_given_only_when_one_camera_zooms_alone():
    closer, shifted = moved(GROUND, zoom=1.03)[0], moved(GROUND, shift=(1, 0))[0]
    assert frames((GROUND, GROUND), (closer, closer))[1].thermal_motion is None
    assert frames((GROUND, GROUND), (closer, shifted))[1].thermal_motion.zoom == pytest.approx(1, abs=0.004)


def frozen_on(shown, fps=30):
    """The frames on which a camera that shows these numbered pictures counts as frozen."""
    pairs = [(np.roll(GROUND, 2 * number, 1), None) for number in shown]
    played = frames(*pairs, times=[index / fps for index in range(len(shown))])
    return [index for index, frame in enumerate(played) if frame.repeating.get("rgb")]


def test_a_camera_has_frozen_once_it_repeats_more_than_it_used_to():
    assert frozen_on([*range(12), 11, 11, 11, 12]) == [12, 13, 14]
    assert frozen_on([number // 3 for number in range(30)] + [9] * 3) == [30, 31, 32]
    assert frozen_on([*range(5)] + [4] * 9) == [12, 13]  # With no habit yet, after a quarter of a second.
    assert frozen_on([*range(12)] + [11] * 9 + [12] * 3)[-3:] == [20, 22, 23]  # A link that stutters.


@pytest.mark.parametrize(("rate", "fps"), [(0, 30), (5, 30), (8.6, 30), (8.6, 60), (25, 30), (29, 30), (1, 2)])
def test_a_still_or_a_slower_camera_has_not_frozen(rate, fps):
    assert not frozen_on([int(index * rate / fps) for index in range(70)], fps)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_nor_has_compressed_video_of_a_still_scene(codec):
    picture = cv2.resize(GROUND, (320, 180))
    with av.open(file := io.BytesIO(), "w", "matroska") as video:
        stream = video.add_stream(codec, 30, {"g": "20"}, width=320, height=180)
        for one in [*(av.VideoFrame.from_ndarray(picture, "gray") for _ in range(60)), None]:
            video.mux(stream.encode(one))
    with av.open(io.BytesIO(file.getvalue())) as video:
        played = frames(*((cv2.resize(one.to_ndarray(format="gray"), SIZE), None) for one in video.decode()))
    repeats = [frame.repeating["rgb"] for frame in played if frame.repeating]
    assert len(repeats) > 20 and not any(repeats)


def test_the_second_camera_knows_a_repeat_and_takes_over_the_motion():
    pictures = [np.roll(GROUND, 6 * index, 1) for index in range(50)]
    dark = np.random.default_rng(0).integers(0, 30, (17, *GROUND.shape), np.uint8)
    visible, thermal = [*pictures[:30], *dark, *pictures[47:]], [*pictures[:15], pictures[14], *pictures[16:]]
    played = frames(*zip(visible, thermal, strict=True))
    assert [index for index, frame in enumerate(played) if frame.repeating] == [15]
    assert [frame.camera_motion(630 + 330j) for frame in played[1:]] == pytest.approx([636 + 330j] * 49, abs=1.5)


def test_roll_is_measured_from_one_patch_of_ground_in_an_empty_picture():
    island = np.full_like(GROUND, 120)
    island[200:500, 100:520] = GROUND[200:500, 100:520]
    frame = frames((island, None), (moved(island, degrees=3)[0], None))[1]
    assert np.degrees(frame.camera_motion.roll) == pytest.approx(-3, abs=0.3)


@pytest.mark.parametrize(
    ("pitch", "pivot", "expected"), [(90, (600, 300), 16), (45, (640, 360), 0), (90, (640, 2400), 0)], ids=str
)
def test_only_a_turn_about_the_cameras_axis_is_a_roll_and_not_circling_or_a_pan(pitch, pivot, expected):
    def seen(degrees):
        _, turn = moved(GROUND[:2, :2], degrees=-degrees, about=pivot)
        squash = np.sin(np.radians(pitch))
        matrix = np.array([(1, 0, 0), (0, squash, 360 * (1 - squash))]) @ np.vstack([turn, (0, 0, 1)])
        return cv2.warpAffine(GROUND, matrix, SIZE, borderMode=cv2.BORDER_REFLECT)

    played = frames(*((seen(2 * index), None) for index in range(9)))
    assert np.degrees(sum(frame.camera_motion.roll for frame in played)) == pytest.approx(16, abs=3)
    assert np.degrees(sum(frame.roll for frame in played)) == pytest.approx(expected, abs=0.5)


def test_a_roll_goes_on_briefly_over_pictures_that_tell_nothing():
    turning = [moved(GROUND, degrees=-2 * index)[0] for index in range(20)]
    skies = np.random.default_rng(0).integers(119, 122, (10, *GROUND.shape), np.uint8)
    rolls = np.degrees([frame.roll for frame in frames(*((one, None) for one in [*turning, *skies]))])
    assert rolls[20:] == pytest.approx([2] * 7 + [0] * 3, abs=0.3)


def test_the_box_turns_with_a_rolling_picture_from_its_first_degrees():
    scene = next(iter(aerial_scene(1, blinding=False)))
    centre, sides = np.array(centre_of(scene.box)), scene.box[2:]
    with Tracker(threads=1) as tracker:
        tracker.init(scene.rgb, None, scene.box)
        for degrees in range(4, 92, 4):
            matrix = cv2.getRotationMatrix2D(centre - 0.5, degrees, 1)
            picture = cv2.warpAffine(scene.rgb, matrix, scene.rgb.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
            assert iou(tracker.update(picture, None).box, box_about(*centre, *np.abs(matrix[:, :2]) @ sides)) > 0.7


def test_frames_without_a_time_follow_at_the_last_interval():
    intervals = [frame.interval for frame in frames(*[(GROUND, None)] * 5, times=[None, 7, 7.1, None, None])]
    assert intervals[1:] == pytest.approx([1 / 30, 0.1, 0.1, 0.1])
    with pytest.raises(InputError, match=r"went back from 7\.0 to 6\.0"):
        frames(*[(GROUND, None)] * 2, times=[7, 6])


def test_a_picture_is_blank_only_where_it_is_even():
    picture = np.zeros((*SIZE[::-1], 3), np.uint8)
    cv2.rectangle(picture, (600, 300, 12, 12), (255, 0, 0), cv2.FILLED)
    (frame,) = frames((picture, None))
    assert [frame.fault("rgb", (x, 300, 12, 12), 0) for x in (100, 600)] == ["blank", None]


@pytest.mark.parametrize("visible_on", [{0, 1, 8, 9}, {0, 3, 6, 9}])
def test_a_camera_that_skips_frames_does_not_tell_the_motion_again(visible_on):
    pictures = [moved(GROUND, shift=(6 * index, 0))[0] for index in range(10)]
    pairs = [(picture if index in visible_on else None, picture) for index, picture in enumerate(pictures)]
    assert sum(frame.camera_motion(630 + 330j) - (630 + 330j) for frame in frames(*pairs)) == pytest.approx(54, abs=4)


def test_a_slower_thermal_camera_that_zooms_alike_does_not_seem_to_zoom_alone():
    pictures = [moved(GROUND, zoom=1.02**index)[0] for index in range(10)]
    pairs = [(picture, pictures[index // 3 * 3]) for index, picture in enumerate(pictures)]
    assert not any(frame.thermal_motion for frame in frames(*pairs))


def test_neither_a_burst_nor_a_gap_sets_the_rate():
    last = frames(*[(GROUND, None)] * 5, times=[0, np.float32(0.125), 0.125, 3600, None])[-1]
    assert last.interval == 0.125 and type(last.time) is float


@pytest.mark.parametrize("rate", [9, 30, 60])
def test_times_in_whole_seconds_are_spread_over_their_frames(rate):
    clock = Clock()
    for frame in range(4 * rate):
        clock.tick(frame // rate)
        assert frame <= 2 * rate or clock.interval == pytest.approx(1 / rate)
