"""Recordings read by position, as data sets label them."""

import pickle
import struct
import threading
from itertools import count

import cv2
import numpy as np
import pytest

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.pairs import PairedFrames
from moetrack.runtime.sources.prefetch import prefetch
from support.videos import number_of, numbered_picture, read_with_opencv, write_folder, write_video

PICTURES = [numbered_picture(number) for number in range(40)]
SCATTERED = [0, 1, 1, 9, 10, 11, 39, 39, 25, 8, 30, 19, 20, 0]

OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
WITH_A_HEADER = {
    "h264.mp4": {},
    "open-gop.mp4": OPEN_GOP,
    "open-gop.mkv": OPEN_GOP,
    "sound.mp4": {"sound": 3},
    "h264.mkv": {},
    "sound.mkv": {"sound": 3},
    "h264.avi": {},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "vp8.webm": {"codec": "libvpx"},
}
VIDEOS = {**WITH_A_HEADER, "h264.ts": {}, "raw.h264": {}, "h264.mov": {}, "h264.flv": {}, "a.wmv": {"codec": "wmv2"}}


def numbers(pictures):
    return [number_of(picture) for picture in pictures]


@pytest.mark.parametrize("name", VIDEOS)
def test_a_video_gives_its_frames_in_any_order(tmp_path, name):
    frames = open_frames(write_video(tmp_path / name, PICTURES, **VIDEOS[name]))
    assert (len(frames), frames.fps) == (40, 25)
    assert numbers(frames) == numbers(frames) == list(range(40))
    assert numbers(pickle.loads(pickle.dumps(frames)).at(SCATTERED)) == SCATTERED
    with pytest.raises(IndexError):
        frames.at([40])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_an_uneven_frame_rate_is_not_damage(tmp_path, name):
    times = [number + 7 * (number > 12) for number in range(40)]
    frames = open_frames(write_video(tmp_path / name, PICTURES, "mpeg4", times=times))
    assert numbers(frames) == list(range(40))
    assert numbers(frames.at(SCATTERED)) == SCATTERED


def test_a_video_trimmed_without_re_encoding_starts_at_the_cut(tmp_path):
    frames = open_frames(write_video(tmp_path / "a.mp4", PICTURES, times=range(-4, 36)))
    assert numbers(frames) == list(range(4, 40))
    assert numbers(frames.at([20, 0, 7])) == [24, 4, 11]


@pytest.mark.parametrize("name", [*WITH_A_HEADER, "h264.ts"])
def test_a_hole_never_puts_a_frame_under_the_wrong_label(tmp_path, name):
    """A data set compares the length with its labels', so a shorter video is refused too."""
    path = write_video(tmp_path / name, PICTURES, **VIDEOS[name])
    data = bytearray(path.read_bytes())
    fifth = len(data) // 5
    data[2 * fifth : 3 * fifth] = bytes(fifth)
    path.write_bytes(data)
    if len(frames := open_frames(path)) == 40:
        with pytest.raises(InputError, match="damaged"):
            list(frames)


@pytest.mark.parametrize(("cos", "sin"), [(0, 1), (-1, 0), (0, -1)])
def test_a_phone_video_is_turned_as_opencv_turns_it(tmp_path, cos, sin):
    path = write_video(tmp_path / "phone.mp4", PICTURES[:2])
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", cos << 16, sin << 16, 0, -sin << 16, cos << 16)
    path.write_bytes(data)
    ours, theirs = next(iter(open_frames(path))), read_with_opencv(path)[0]
    assert ours.shape == ((96, 64, 3) if sin else (64, 96, 3))
    assert cv2.absdiff(ours, theirs).mean() < 2


@pytest.mark.parametrize(
    ("pix_fmt", "dtype", "shape"),
    [("gray16le", np.uint16, (33, 47)), ("gray", np.uint8, (33, 47)), ("bgr0", np.uint8, (33, 47, 3))],
)
def test_lossless_video_of_odd_size_keeps_every_value(tmp_path, monkeypatch, pix_fmt, dtype, shape):
    pictures = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (3, *shape), dtype)
    path = write_video(tmp_path / "vol:12 à l'été.mkv", pictures, "ffv1", pix_fmt)
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(list(open_frames(path.relative_to(tmp_path))), pictures, strict=True)


def test_a_folder_is_read_in_numeric_order_without_its_clutter(tmp_path):
    folder = write_folder(tmp_path / "frames", PICTURES)
    for clutter in ("._3.png", "Thumbs.db", "groundtruth.txt"):
        (folder / clutter).write_text("not a frame")
    frames = open_frames(folder)
    assert (len(frames), frames.fps) == (40, None)
    np.testing.assert_array_equal(list(frames), PICTURES)
    assert numbers(frames.at(SCATTERED)) == SCATTERED


@pytest.mark.parametrize(("name", "cause"), [("ir_{}.png", "same frame number"), ("cover.png", "no frame number")])
def test_a_folder_whose_order_is_ambiguous_is_refused(tmp_path, name, cause):
    folder = write_folder(tmp_path / "frames", PICTURES[:2])
    for number in range(2):
        (folder / name.format(number)).write_bytes((folder / "0.png").read_bytes())
    with pytest.raises(InputError, match=cause):
        open_frames(folder)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_truncated_frame_is_refused(tmp_path, suffix, share):
    file = write_folder(tmp_path / "frames", PICTURES[:3], suffix) / f"1{suffix}"
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=f"1{suffix} is damaged"):
        list(open_frames(file.parent))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "not a file"), ("empty", "no pictures"), ("1.jpg", "one picture"), ("boxes.txt", "video")],
)
def test_what_is_not_a_recording_is_refused(tmp_path, name, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "1.jpg").touch()
    (tmp_path / "boxes.txt").write_text("1,2,3,4\n" * 500)
    with pytest.raises(InputError, match=cause):
        open_frames(tmp_path / name)


def test_cameras_are_read_in_step_or_alone(tmp_path):
    video = open_frames(write_video(tmp_path / "a.mp4", PICTURES))
    folder = open_frames(write_folder(tmp_path / "frames", PICTURES[::-1]))
    both = PairedFrames(folder, video)
    assert (len(both), both.fps) == (40, 25)
    assert [numbers(pair) for pair in both] == [[39 - number, number] for number in range(40)]
    assert [(rgb, number_of(tir)) for rgb, tir in PairedFrames(None, video)] == [(None, n) for n in range(40)]


def test_prefetch_raises_where_the_source_did():
    def failing():
        yield from (None, 0, 1)
        raise InputError("frame 3")

    seen = []
    with pytest.raises(InputError, match="frame 3"):
        for item in prefetch(failing()):
            seen.append(item)
    assert seen == [None, 0, 1]


def test_prefetch_reads_ahead_within_its_bound_and_stops_when_closed():
    makers = []
    ahead = threading.Event()

    def endless():
        for number in count():
            makers.append(threading.current_thread())
            if number == 3:
                ahead.set()
            yield number

    items = prefetch(endless(), depth=3)
    assert next(items) == 0
    assert ahead.wait(10)
    items.close()
    assert len(makers) == 4
    assert not any(maker.is_alive() for maker in makers)


@pytest.mark.parametrize(("later", "warned"), [("1700000000.5", True), ("1700000000.50", False)])
def test_times_that_would_sort_otherwise_as_decimals_are_pointed_out(tmp_path, caplog, later, warned):
    for name in ("1700000000.25", later):
        (tmp_path / f"{name}.png").touch()
    assert len(open_frames(tmp_path)) == 2
    assert ("decimal times" in caplog.text) == warned
