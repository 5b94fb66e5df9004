"""Telemetry files in, and poses out."""

import math
from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from moetrack import InputError
from moetrack.geo import Locator, read_telemetry
from moetrack.runtime.geo.attitude import angles_of, product, quaternion_of
from support.shared import shared
from support.telemetry import enterprise_cue, write_subtitles

HEADER = "time,latitude,longitude,height,camera_yaw,camera_pitch,field_of_view"
AIMED = {"camera_yaw": 0, "camera_pitch": -90}


def table(folder, text, encoding="utf-8", **options):
    (folder / "flight.csv").write_text(text, encoding=encoding)
    return read_telemetry(folder / "flight.csv", **options)


def subtitles(folder, *texts, **options):
    return read_telemetry(write_subtitles(folder / "flight.srt", texts), **options)


def magnification(pose, widest):
    return math.tan(math.radians(widest / 2)) / math.tan(math.radians(pose.field_of_view / 2))


@pytest.mark.parametrize(
    ("name", "asked_for", "options", "height", "pitch"),
    [
        ("matrice300", "--camera-yaw.*--camera-pitch.*--field-of-view", AIMED | {"field_of_view": 70}, 0.3, -90),
        ("mavic2_zoom", "--ground-altitude.*--camera-yaw", AIMED | {"ground_altitude": 200}, 13.983, -90),
        ("mavic3", "--camera-yaw.*--camera-pitch", AIMED | {"ground_height": -10}, 7.6, -90),
        ("mavic_mini", "--camera-yaw.*--field-of-view", AIMED | {"field_of_view": 70}, 200.7, -90),
        ("phantom4_rtk", "lacks the field of view; give --field-of-view$", {"field_of_view": 70}, 85.8, -24.4),
    ],
)
def test_real_dialects_say_what_they_lack_and_are_read_once_it_is_given(name, asked_for, options, height, pitch):
    path = shared(f"data/telemetry/{name}.srt")
    with pytest.raises(InputError, match=asked_for):
        read_telemetry(path)
    pose = read_telemetry(path, **options).pose_at(0)
    assert (pose.latitude, pose.longitude) == pytest.approx((12.345678, 123.456789), abs=1e-9)
    assert (pose.height, pose.pitch) == pytest.approx((height, pitch), abs=1e-3)
    # DJI gives 84 degrees for the diagonal of these 4:3 sensors, which is 71.5 across.
    assert pose.field_of_view == pytest.approx(options.get("field_of_view", 71.5), abs=0.1)


@pytest.mark.parametrize(
    ("cue", "order"),
    [
        ("GPS(47.5,8.5,0.0M) BAROMETER:50.0M", None),
        ("F/2.8, SS 30, ISO 100, EV 0, GPS (8.5, 47.5, 17), D 2.00m, H 50.00m, H.S 0.00m/s", None),
        ("HOME(8.4,47.4) GPS(8.5,47.5,16) BAROMETER:50.0", "lon,lat"),
    ],
)
def test_the_order_comes_from_the_dialect_or_is_asked_for(tmp_path, cue, order):
    if order:
        with pytest.raises(InputError, match="--coordinate-order"):
            subtitles(tmp_path, cue)
    pose = subtitles(tmp_path, cue, **AIMED, field_of_view=70, coordinate_order=order).pose_at(0)
    assert (pose.latitude, pose.longitude, pose.height) == (47.5, 8.5, 50)


def test_values_are_interpolated_the_short_way_round(tmp_path):
    cues = enterprise_cue(10, 179.9, yaw=170), enterprise_cue(11, -179.7, yaw=-150)
    pose = subtitles(tmp_path, *cues, offset=0.25).pose_at(0.25)
    assert (pose.latitude, pose.longitude, pose.yaw, pose.pitch) == pytest.approx((10.5, -179.9, -170, -60))
    assert (pose.height, pose.altitude) == (100, 530)


def test_there_is_no_pose_without_a_fix_in_a_gap_or_outside_the_file(tmp_path):
    fix, none = enterprise_cue(), enterprise_cue(0.0, 0.0)
    telemetry = subtitles(tmp_path, none, fix, fix, none, none, none, fix, fix)
    known = [time for time in (-0.5, 0, 0.5, 1.5, 2.5, 4, 5.5, 6.5, 7.9, 8.1) if telemetry.pose_at(time)]
    assert known == [1.5, 6.5, 7.9]
    assert telemetry.what_is_missing(4) == "the telemetry has no position"
    with pytest.raises(InputError, match="holds no position"):
        subtitles(tmp_path, none, none)


@pytest.mark.parametrize(
    "lenses",
    [
        ["[focal_len: 24.00]", "[focal_len: 48.00]"],
        ["[focal_len : 240] [dzoom_ratio: 10000, delta:0]", "[focal_len : 240] [dzoom_ratio: 20000, delta:0]"],
        ["[focal_len: 24.00] [dzoom_ratio: 1.00]", "[focal_len: 48.00] [dzoom_ratio: 2.00]"],
    ],
)
@pytest.mark.parametrize("given", [None, 60])
def test_the_field_of_view_follows_the_zoom(tmp_path, lenses, given):
    telemetry = subtitles(tmp_path, *(enterprise_cue(lens=lens) for lens in lenses), field_of_view=given)
    assert magnification(telemetry.pose_at(1), given or 71.57) == pytest.approx(2, abs=0.001)


def test_a_focal_length_is_not_trusted_where_it_may_mislead(tmp_path):
    with pytest.raises(InputError, match="--field-of-view"):
        subtitles(tmp_path, enterprise_cue(lens="[focal_len: 48.00] [dzoom_ratio: 2.00]"))
    with pytest.raises(InputError, match="upright"):
        Locator(subtitles(tmp_path, enterprise_cue())).locate((1, 1, 9, 9), (1080, 1920), 0)


def test_subtitles_are_found_inside_a_video_and_beside_it(tmp_path):
    path = tmp_path / "DJI_0001.MP4"
    with av.open(str(path), "w") as file:
        video, text = file.add_stream("mpeg4", 1, width=32, height=32), file.add_stream("mov_text")
        text.time_base, text.codec_context.subtitle_header = Fraction(1, 1000), b"[Script Info]\n"
        for second in range(2):
            file.mux(video.encode(av.VideoFrame(32, 32, "yuv420p")))
            cue = enterprise_cue(latitude=40 + second).encode()
            packet = av.Packet(len(cue).to_bytes(2, "big") + cue)
            packet.stream, packet.time_base, packet.duration = text, Fraction(1, 1000), 1000
            packet.pts = packet.dts = 1000 * second
            file.mux(packet)
        file.mux(video.encode())
    assert read_telemetry(path).pose_at(0.5).latitude == 40.5
    write_subtitles(tmp_path / "DJI_0001.SRT", [enterprise_cue(latitude=-3)])
    assert read_telemetry(path).pose_at(0).latitude == -3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n0,47.5,8.5,30.48,90,-45,60\n1,47.5,8.5,30.48,90,-45,60",
        f"Flight\n\n{HEADER.replace(',', ';')};note\n1;47,5;8,5;30,48;90;-45;60;a, b\n;;;\n0;47,5;8,5;30,48;90;-45;60",
        "time(millisecond), Lat,Lon,height_above_takeoff(feet),pitch,gimbal_heading(degrees),gimbal_pitch_deg,HFOV\n"
        "0,47.5,8.5,100,3,90,-45,60\n400,,,,3,90,-45,60\n1000,47.5,8.5,100,3,90,-45,60\n",
    ],
)
def test_tables_are_read_however_they_were_saved(tmp_path, text, encoding):
    pose = table(tmp_path, text, encoding).pose_at(0.5)
    assert list(vars(pose).values())[:7] == pytest.approx([90, -45, 0, 60, 47.5, 8.5, 30.48])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("0,47.5,8.5,30,90,-45,60", "no header"),
        (f"{HEADER}\n0,123.4,8.5,30,90,-45,60", "latitude at 0 s is 123.4"),
        (f"{HEADER}\n0,47,5,8,5,30,90,-45,60", "line 2 has more values"),
        (f'{HEADER}\n0,47.5,8.5,"1,200",90,-45,60', "line 2: the height '1,200'"),
        (f"{HEADER}\n10:02:03,47.5,8.5,30,90,-45,60", "seconds into the video"),
        (f"{HEADER}\n0,47.5,8.5,30,90,-45,0", "field of view at 0 s is 0"),
        (f"{HEADER.replace('height', 'height (yd)')}\n0,47.5,8.5,30,90,-45,60", "unit of 'height"),
        (f"{HEADER.replace('camera_', '')}\n0,47.5,8.5,30,90,-45,60", "column named camera_yaw"),
        (f"{HEADER}\n", "no rows"),
        (HEADER + "".join(f"\n{n % 5},47.{n},8.5,30,90,-45,60" for n in range(9)), "goes back from 4 s to 0 s"),
        (HEADER + "".join(f"\n{n // 2},47.{n},8.5,30,90,-45,60" for n in range(9)), "more decimals"),
        (f"{HEADER}\n,47.5,8.5,30,90,-45,60", "no times"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, complaint):
    with pytest.raises(InputError, match=f"flight.csv: .*{complaint}"):
        table(tmp_path, text)


def test_two_subtitle_files_that_were_joined_are_refused(tmp_path):
    first, second = (write_subtitles(tmp_path / "one.srt", [enterprise_cue(n)] * 5).read_text() for n in (40, 50))
    (tmp_path / "both.srt").write_text(first + second)
    with pytest.raises(InputError, match="goes back from 4 s to 0 s"):
        read_telemetry(tmp_path / "both.srt")


def test_a_whole_flights_log_is_not_taken_to_start_with_the_video(tmp_path):
    text = f"{HEADER},isVideo" + "".join(f"\n{n},4{n},8.5,30,90,-45,60,{on}" for n, on in enumerate("0011011"))
    with pytest.raises(InputError, match=r"videos start at 2, 5 s; .* --telemetry-offset"):
        table(tmp_path, text)
    assert table(tmp_path, text, offset=5).pose_at(0).latitude == 45
    assert table(tmp_path, f"{HEADER},isVideo\n0,47,8.5,30,90,-45,60,TRUE").pose_at(0).latitude == 47


def test_attitudes_agree_with_scipy():
    angles = [
        *np.random.default_rng(0).uniform((-180, -90, -180), (180, 90, 180), (20, 3)),
        (30, -90, 0),
        (30, -90, 180),
    ]
    for one, other in zip(angles, angles[::-1], strict=True):
        turn, second = (Rotation.from_euler("ZYX", each, degrees=True) for each in (one, other))
        back = angles_of(3 * quaternion_of(*one))
        assert Rotation.from_euler("ZYX", back, degrees=True).approx_equal(turn, atol=1e-6)
        both = product(quaternion_of(*one), quaternion_of(*other))
        assert Rotation.from_quat(np.roll(both, -1)).approx_equal(turn * second)
