"""Recordings read by time, as `track` reads them: pairing, seeking, and files as cameras really write them."""

import io
import shutil
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.conversion import Converter
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.opening import open_feed
from moetrack.runtime.sources.recording import Recording
from moetrack.runtime.sources.video_stream import VideoStream
from moetrack.runtime.yuv import YuvPicture
from support.commands import succeed
from support.videos import number_of, numbered_picture, write_folder, write_video

PICTURES = [numbered_picture(number) for number in range(90)]
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
HEVC = {"codec": "libx265", "preset": "ultrafast", "x265-params": "log-level=none:pools=none:scenecut=0"}


def captures(rgb=None, tir=None, **options):
    sources = {name: str(path) for name, path in (("rgb", rgb), ("tir", tir)) if path}
    with open_feed(sources, {}, use_hardware=False, **options) as feed:
        return list(feed.captures)


def pictures(rgb=None, tir=None):
    return [np.asarray(capture.pair[rgb is None]) for capture in captures(rgb, tir)]


def numbers(capture):
    return tuple(None if picture is None else number_of(picture) for picture in capture.pair)


def pairs(*sources, **options):
    return [numbers(capture) for capture in captures(*sources, **options)]


def visible(path):
    return [rgb for rgb, _ in pairs(path)]


def write_named(folder, names):
    """`names` maps each file's stem to the number that its picture shows."""
    folder.mkdir()
    for name, number in names.items():
        cv2.imwrite(str(folder / f"{name}.png"), PICTURES[number])
    return folder


def packet_starts(path, key_only=False):
    with av.open(io.BytesIO(path.read_bytes())) as container:
        return [one.pos for one in container.demux(video=0) if one.size and (one.is_keyframe or not key_only)]


@pytest.fixture(scope="module")
def three_seconds(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("visible") / "30.mp4", PICTURES, fps=30)


@pytest.mark.parametrize(("rate", "name"), [(9, "t.mp4"), (25, "t.ts"), (29, "t.mkv")])
def test_each_visible_frame_meets_the_thermal_one_nearest_in_time(tmp_path, three_seconds, rate, name, caplog):
    found = captures(three_seconds, write_video(tmp_path / name, PICTURES[: 3 * rate], fps=rate))
    assert [(capture.index, numbers(capture)[0]) for capture in found] == [(n, n) for n in range(90)]
    assert [capture.video_time for capture in found] == pytest.approx(np.arange(90) / 30)
    nearest = np.minimum(np.arange(90) * rate / 30, 3 * rate - 1)
    assert np.abs([numbers(capture)[1] for capture in found] - nearest).max() <= 0.52
    assert not caplog.text


def test_one_camera_goes_on_where_the_other_ends(tmp_path, three_seconds, caplog):
    almost, short = (write_video(tmp_path / f"{n}.mp4", PICTURES[:n], fps=30) for n in (89, 30))
    assert pairs(three_seconds, almost) == [*((n, n) for n in range(89)), (89, None)]
    assert pairs(almost, three_seconds) == [(n, n) for n in range(89)]
    assert not caplog.text
    assert pairs(three_seconds, short) == [(n, n if n < 30 else None) for n in range(90)]
    assert pairs(short, three_seconds) == [(n if n < 30 else None, n) for n in range(90)]
    assert [message.split(";")[0] for message in caplog.messages] == [
        "the thermal recording has ended",
        "the visible recording has ended",
    ]
    late = captures(short, three_seconds, start=2, end=2.1)
    assert [(capture.index, numbers(capture)) for capture in late] == [(n, (None, n)) for n in (60, 61, 62)]


def test_the_offset_is_added_to_thermal_times(tmp_path, three_seconds):
    later = write_video(tmp_path / "later.mp4", PICTURES[15:], fps=30)
    assert pairs(three_seconds, later, tir_offset=0.5) == [(n, n if n >= 15 else None) for n in range(90)]
    assert pairs(later, three_seconds, tir_offset=-0.5, start=1) == [(n, n) for n in range(45, 90)]
    with pytest.raises(InputError, match="do not overlap"):
        pairs(three_seconds, later, tir_offset=500)


def test_dropped_frames_shift_nothing(tmp_path, three_seconds):
    kept = [n for n in range(90) if not 20 <= n < 27]
    gappy = write_video(tmp_path / "gappy.mkv", [PICTURES[n] for n in kept], fps=30, times=kept)
    assert pairs(three_seconds, gappy) == [(n, n if n in kept else None) for n in range(90)]
    assert pairs(gappy, three_seconds) == [(n, n) for n in kept]
    assert pairs(gappy, write_folder(tmp_path / "frames", [PICTURES[n] for n in kept])) == [(n, n) for n in kept]


@pytest.mark.parametrize(
    ("rgb", "tir", "partners"),
    [
        (range(1, 7), {1: 0, 2: 1, 4: 3, 5: 4}, [0, 1, None, 3, 4, None]),
        (range(1, 7), {n + 1: n for n in range(2, 8)}, [None, None, 2, 3, 4, 5]),
        (range(0, 30, 5), {n: n // 5 if n % 5 == 0 else 50 for n in range(27)}, range(6)),
        (range(6), {n + 1: n for n in range(6)}, range(6)),
        (range(1, 13, 2), {2 * n + 2: n for n in range(6)}, range(6)),
        ([10**18 + 33 * n for n in range(6)], {10**18 + 100 * n + 1: n for n in range(2)}, [0, 0, 1, 1, 1, 1]),
    ],
    ids=["missing", "later", "every fifth", "from 0 and 1", "one counter", "timestamps"],
)
def test_folders_pair_by_frame_number(tmp_path, rgb, tir, partners):
    first = write_named(tmp_path / "rgb", {f"cam0_{name:04}": n for n, name in enumerate(rgb)})
    second = write_named(tmp_path / "tir", {f"cam1_{name:04}": n for name, n in tir.items()})
    assert pairs(first, second) == list(enumerate(partners))


def test_stills_of_another_rate_are_not_paired_without_a_word(tmp_path, three_seconds, caplog):
    pairs(three_seconds, write_folder(tmp_path / "9hz", PICTURES[:27]))
    assert "paired by frame number" in caplog.text


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("open.mp4", OPEN_GOP),
        ("trimmed.mp4", {"times": range(-4, 86)}),
        ("uneven.mp4", {"times": [n + 20 * (n > 12) + n // 7 for n in range(90)]}),
        ("hevc.mp4", HEVC),
        ("open.mkv", OPEN_GOP),
        ("open.ts", OPEN_GOP),
        ("a.avi", {}),
        ("a.h264", {}),
        ("a.wmv", {"codec": "wmv2"}),
    ],
)
def test_seeking_finds_what_reading_from_the_start_does(tmp_path, name, options):
    recording = Recording({"rgb": write_video(tmp_path / name, PICTURES, **options)})

    def facts(capture):
        return capture.index, round(capture.video_time, 6), numbers(capture)

    whole = [facts(capture) for capture in recording.captures()]
    assert [number for _, _, (number, _) in whole] == list(range(90))[-len(whole) :]
    for index in (0, 1, 9, 13, 38, 39, 40, 41, 77, len(whole) - 1):
        assert facts(recording.at_time(whole[index][1] + 0.01)) == facts(recording.at_frame(index)) == whole[index]
    assert [facts(capture) for capture in recording.captures(whole[50][1], whole[60][1])] == whole[50:60]
    assert recording.at_time(60) is recording.at_frame(len(whole)) is None


def test_seeking_does_not_read_what_it_passes_over(tmp_path, caplog, monkeypatch):
    monkeypatch.delattr(VideoStream, "packet_times")
    path = write_video(tmp_path / "a.mp4", PICTURES)
    data, starts = bytearray(path.read_bytes()), packet_starts(path)
    data[starts[20] : starts[60]] = bytes(starts[60] - starts[20])
    path.write_bytes(data)
    assert pairs(path, shutil.copy(path, tmp_path / "b.mp4"), start=3) == [(n, n) for n in range(75, 90)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": 9}, "lasts 3 s"),
        ({"start": 2, "end": 1}, "end after the start"),
        ({"start": float("nan")}, "end after the start"),
        ({"tir_offset": 1}, "between two cameras"),
    ],
)
def test_times_that_make_no_sense_are_refused(three_seconds, options, cause):
    with pytest.raises(InputError, match=cause):
        pairs(three_seconds, **options)


def test_the_command_gives_one_row_for_each_visible_frame_of_the_span(tmp_path, three_seconds):
    thermal = write_video(tmp_path / "t.mp4", PICTURES[:27], fps=9)
    options = ["--start=1", "--end=1.2", "--tir-offset=-0.1", "--box=30,30,20,20", "--device=cpu", "--threads=1"]
    rows = succeed("moetrack", "track", f"--rgb={three_seconds}", f"--tir={thermal}", *options).stdout.split()
    assert (len(rows), rows[0]) == (6, "30,30,20,20")


def test_a_cover_picture_listed_first_is_passed_over(tmp_path):
    def atom(kind, body):
        return struct.pack(">I4s", 8 + len(body), kind) + body

    path = write_video(tmp_path / "a.mov", PICTURES[:5]).rename(tmp_path / "a.mp4")
    data, cover = path.read_bytes(), cv2.imencode(".jpg", PICTURES[7])[1].tobytes()
    art = atom(b"ilst", atom(b"covr", atom(b"data", struct.pack(">II", 13, 0) + cover)))
    tags = atom(b"udta", atom(b"meta", bytes(4) + atom(b"hdlr", bytes(8) + b"mdirappl" + bytes(9)) + art))
    index = data.rindex(b"moov")
    path.write_bytes(data[: index - 4] + atom(b"moov", tags + data[index + 4 :]))
    with av.open(str(path)) as container:
        assert container.streams.video[0].codec_context.name == "mjpeg"
    assert visible(path) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("options", "cut", "first"), [({"bf": "0", "sc_threshold": "0"}, 3, 10), (HEVC, None, 20)])
def test_a_stream_joined_late_starts_at_its_first_whole_picture(tmp_path, options, cut, first):
    """The second is an open GOP cut at a key frame, whose leading pictures have lost their references."""
    path = write_video(tmp_path / "a.ts", PICTURES[:40], **options)
    path.write_bytes(path.read_bytes()[packet_starts(path)[cut] if cut else packet_starts(path, True)[2] :])
    assert visible(path) == [number_of(picture) for picture in open_frames(path)] == list(range(first, 40))


def test_files_joined_end_to_end_keep_the_first_size_and_a_rising_time(tmp_path):
    larger = [cv2.resize(picture, (192, 128)) for picture in PICTURES[10:20]]
    parts = [write_video(tmp_path / f"{n}.ts", part) for n, part in enumerate([PICTURES[:10], larger])]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    found = captures(path)
    assert [(numbers(one)[0], one.pair[0].shape) for one in found] == [(n, (64, 96, 3)) for n in range(20)]
    assert [one.video_time for one in found] == pytest.approx(np.arange(20) / 25)
    assert [number_of(picture) for picture in open_frames(path).at([15, 3])] == [15, 3]


def test_wmv_with_sound_is_whole(tmp_path, caplog):
    path = write_video(tmp_path / "a.wmv", PICTURES[:50], "wmv2", sound=2)
    assert (visible(path), len(open_frames(path)), caplog.text) == (list(range(50)), 50, "")


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {}), ("a.mkv", {}), ("a.avi", {"codec": "mpeg4"})])
@pytest.mark.parametrize("torn_bytes", [0, 200])
def test_a_recording_cut_by_a_power_loss_is_read_up_to_the_cut(tmp_path, caplog, name, options, torn_bytes):
    path = write_video(tmp_path / name, PICTURES, bf="0", **options)
    path.write_bytes(path.read_bytes()[: packet_starts(path)[45] + torn_bytes])
    assert visible(path) == list(range(45))
    assert caplog.messages == [f"{path} is cut short: it ends at 1.8 s"]


def test_an_mp4_that_lost_its_index_says_so(tmp_path):
    path = write_video(tmp_path / "a.mov", PICTURES[:9])
    path.write_bytes(path.read_bytes()[: packet_starts(path)[5]])
    with pytest.raises(InputError, match="index is missing"):
        visible(path)


def test_a_folder_whose_last_frame_is_torn_is_read_up_to_it(tmp_path, caplog):
    last = write_folder(tmp_path / "frames", PICTURES[:3]) / "2.png"
    last.write_bytes(last.read_bytes()[:500])
    assert (visible(last.parent), "cut short" in caplog.text) == ([0, 1], True)


def test_damage_in_the_middle_is_reported_and_shifts_nothing(tmp_path, three_seconds, caplog):
    path = write_video(tmp_path / "a.mp4", PICTURES, fps=30, bf="0", sc_threshold="0")
    data, starts = bytearray(path.read_bytes()), packet_starts(path)
    data[starts[35] : starts[40]] = bytes(starts[40] - starts[35])
    path.write_bytes(data)
    assert pairs(three_seconds, path) == [(n, None if 35 <= n < 40 else n) for n in range(90)]
    assert "is damaged near 1." in caplog.text


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_video_is_turned_and_then_mirrored_as_its_flags_say(tmp_path, degrees, mirror):
    stored = pictures(write_video(tmp_path / "plain.mp4", PICTURES[:1]))[0]
    flagged = write_video(
        tmp_path / "a.mp4", PICTURES[:1], prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirror)
    )
    turned = np.rot90(stored, degrees // 90)
    np.testing.assert_array_equal(pictures(flagged)[0], turned[:, ::-1] if mirror else turned)


def test_pixels_that_are_not_square_are_stretched_as_a_player_does(tmp_path):
    squeezed = [cv2.resize(picture, (72, 64)) for picture in PICTURES[:9]]
    path = write_video(
        tmp_path / "a.mp4",
        squeezed,
        prepare=lambda stream: setattr(stream.codec_context, "sample_aspect_ratio", Fraction(4, 3)),
    )
    assert [(picture.shape, number_of(picture)) for picture in pictures(path)] == [((64, 96, 3), n) for n in range(9)]
    assert next(iter(open_frames(path))).shape == (64, 72, 3)  # A data set's labels are in stored pixels.


@pytest.mark.parametrize(("layout", "bits"), [("yuv420p16le", 16), ("yuv444p12le", 12), ("yuv420p10le", 10)])
def test_deep_luma_keeps_every_bit(tmp_path, layout, bits):
    luma = np.random.default_rng(0).integers(0, 2**bits, (32, 48), np.uint16)
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, width=48, height=32, pix_fmt=layout)
        frame = av.VideoFrame(48, 32, layout)
        for plane, values in zip(frame.planes, (luma, 2 ** (bits - 1), 2 ** (bits - 1)), strict=True):
            np.frombuffer(plane, np.uint16).reshape(plane.height, -1)[:, : plane.width] = values
        container.mux([*stream.encode(frame), *stream.encode(None)])
    np.testing.assert_array_equal(pictures(tir=tmp_path / "a.mkv")[0], luma << (16 - bits), strict=True)


@pytest.mark.parametrize("matrix", ["ITU601", "ITU709"])
@pytest.mark.parametrize("levels", ["MPEG", "JPEG"])
@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "nv12", "yuyv422", "uyvy422", "yuv420p10le", "p010le"])
def test_video_stays_yuv_and_keeps_its_colours(layout, levels, matrix):
    colours = np.full((64, 98, 3), (20, 120, 230), np.uint8)
    colours[:, 48:] = (200, 90, 30)
    frame = av.VideoFrame.from_ndarray(colours, "bgr24")
    frame = frame.reformat(format=layout, dst_colorspace=matrix, dst_color_range=levels)
    picture = Converter()(frame)
    assert isinstance(picture, YuvPicture)
    for array in (np.asarray(picture), Converter().to_array(frame)):
        assert np.abs(array.astype(int) - colours)[:, np.r_[:40, 56:98]].max() <= 4
    is_a_view = np.shares_memory(picture.y, np.frombuffer(frame.planes[0], np.uint8))
    assert is_a_view == (layout in ("yuv420p", "yuv422p", "nv12", "yuyv422"))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.int32, np.float32])
def test_tiffs_of_any_sample_type_keep_their_values_as_files_or_as_pages(tmp_path, dtype):
    low, high = (-9000, 9000) if np.dtype(dtype).kind != "u" else (0, np.iinfo(dtype).max)
    frames = np.random.default_rng(0).uniform(low, high, (3, 33, 47)).astype(dtype)
    cv2.imwritemulti(str(tmp_path / "stack.tif"), list(frames))
    for source in (write_folder(tmp_path / "frames", frames, ".tif"), tmp_path / "stack.tif"):
        found = np.array(pictures(tir=source))
        np.testing.assert_array_equal(found, frames)
        assert found.dtype == (dtype if np.dtype(dtype).kind == "u" else np.float32)


def test_a_private_tiff_tag_is_no_cause_for_a_warning(tmp_path, capfd):
    from PIL import Image

    Image.fromarray(np.full((8, 8), 30_000, np.uint16)).save(tmp_path / "1.tif", tiffinfo={65000: "planck"})
    assert (pictures(tir=tmp_path)[0][0, 0], capfd.readouterr().err) == (30_000, "")


@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_a_deep_visible_picture_is_scaled_to_8_bits(tmp_path, white):
    deep = (PICTURES[5] * (white / 255)).round().astype(np.uint16)
    np.testing.assert_array_equal(pictures(write_folder(tmp_path / "frames", [deep]))[0], PICTURES[5], strict=True)


@pytest.mark.parametrize(
    ("frames", "strays"),
    [
        (["DJI_9998", "DJI_9999", "DJI_0001", "DJI_0002"], []),
        (["0001", "0002", "5000", "9000"], []),
        (["1", "2", "3"], ["3 (1)", "2 - Copy", "1 copy"]),
        (["1", "2", "3", "4", "5"], ["cover", "Screenshot 2024-05-01"]),
        (["car (1)", "car (2)", "car (10)"], []),
    ],
)
def test_a_folder_is_read_in_the_order_taken_without_its_strays(tmp_path, caplog, frames, strays):
    folder = write_named(tmp_path / "frames", {name: n for n, name in enumerate(frames + strays)})
    assert visible(folder) == list(range(len(frames)))
    assert ("leaving out" in caplog.text) == bool(strays)
