"""Positions against hand-computed cases and a rendered flight, and the files that hold them."""

import json
import math
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from moetrack import InputError
from moetrack.benchmarks.flight import Flight
from moetrack.benchmarks.position import Trial
from moetrack.cli.main import app
from moetrack.geo import Accuracy, Locator, Position
from moetrack.runtime.outputs import maps
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.telemetry.recorded import RecordedTelemetry
from support.telemetry import Hovering, enterprise_cue, write_subtitles, write_table
from support.videos import write_video

NORTH, EAST = 110_574.28, 111_319.49
"""Metres in a degree at the equator, on WGS 84."""
SIZE = (1000, 800)
EXACT = {"position": 0, "height": 0, "yaw": 0, "tilt": 0, "lens": 0, "time": 0}


def metres(position):
    return position.latitude * NORTH, (position.longitude - 10) * EAST


def locate(x=500, y=400, accuracy=None, **pose):
    return Locator(Hovering(**pose), accuracy).locate((x, y, 0, 0), SIZE, 0)


@pytest.mark.parametrize(
    ("case", "north", "east"),
    [
        ({}, 0, 0),
        ({"x": 1000}, 0, 100),
        ({"y": 150}, 50, 0),
        ({"x": 1000, "yaw": 90}, -100, 0),
        ({"x": 1000, "field_of_view": 60}, 0, 57.735),
        ({"pitch": -45, "yaw": 225}, -70.711, -70.711),
        ({"pitch": -30, "height": 50}, 86.603, 0),
        ({"pitch": -45, "x": 1000}, 100, 141.421),
        ({"pitch": 0, "roll": 90, "x": 1000}, 100, 0),
        # On a plane it is 951.44 m. The ground there is 7.1 cm lower, which takes the ray 0.68 m further.
        ({"pitch": -6}, 952.12, 0),
    ],
)
def test_hand_computed_rays(case, north, east):
    assert metres(locate(**case)) == pytest.approx((north, east), abs=0.02)


@pytest.mark.parametrize("case", [{"pitch": -4.9}, {"pitch": 10}, {"pitch": -30, "y": 0}, {"height": 0}])
def test_there_is_no_position_near_the_horizon_or_from_the_ground(case):
    assert locate(**case) is None


@pytest.mark.parametrize(
    ("error", "radius"),
    [
        ({"position": 2}, 2 * math.sqrt(-2 * math.log(0.05))),
        ({"height": 3}, 1.96 * 3),
        ({"yaw": 1}, 1.96 * 100 * math.radians(1)),
    ],
)
def test_hand_computed_error_radii(error, radius):
    assert locate(pitch=-45, accuracy=Accuracy(**EXACT | error)).error_radius == pytest.approx(radius, rel=0.002)


def test_speed_heading_and_a_coasting_target():
    locator = Locator(Hovering(), Accuracy(**EXACT))
    # A pixel is 0.2 m, so this is 3 m/s west and 4 m/s south.
    seen = [locator.locate((500 - 15 * time, 400 + 20 * time, 0, 0), SIZE, time) for time in (0, 0.5, 1, 1)]
    assert [one.speed for one in seen[:2]] == [None, None]
    assert (seen[-1].speed, seen[-1].heading) == pytest.approx((5, 216.87), abs=0.01)
    assert locator.locate((470, 440, 0, 0), SIZE, 2, predicted=True).error_radius == pytest.approx(5, abs=0.01)
    with pytest.raises(InputError, match="before the last"):
        locator.locate((470, 440, 0, 0), SIZE, 0.5)


@pytest.mark.parametrize("pitch", [-90, -30])
def test_the_radius_holds_the_truth_under_noise(pitch):
    trial, random = Trial.of(flight := Flight(pitch), 2), np.random.default_rng(1)
    boxes = {time: flight.box(time) for time in (0.23, 1.87)}
    assert max(error for error, _ in trial.exact(boxes)) < 0.1
    held = [error <= at.error_radius for _ in range(200) for error, at in trial.noisy(boxes, random)]
    assert len(held) == 400 and 0.90 <= np.mean(held) <= 0.99


@pytest.mark.parametrize("interval", [1, 2])
def test_the_radius_holds_a_swing_of_the_gimbal_between_two_samples(interval):
    """The gimbal turns 30 degrees in half a second while the drone flies north. The target is in the centre."""

    def columns(times, start):
        still = {"longitude": 10, "height": 100, "pitch": -45, "field_of_view": 60}
        moving = {"time": times, "latitude": 1e-4 * (times + 1), "yaw": np.interp(times, (start, start + 0.5), (0, 30))}
        return moving | {name: np.full(len(times), value) for name, value in still.items()}

    def at(time, start, step):
        telemetry = RecordedTelemetry(columns(np.arange(0, 12.0, step), start))
        return Locator(telemetry).locate((500, 400, 0, 0), SIZE, time)

    cases = np.random.default_rng(0).uniform(4, 4 + interval, (100, 2)).tolist()
    pairs = [(at(time, start - 0.25, interval), at(time, start - 0.25, 0.1)) for time, start in cases]
    held = np.mean([math.dist(metres(sparse), metres(true)) <= sparse.error_radius for sparse, true in pairs])
    assert held >= 0.9
    assert at(2.5, 9, interval).error_radius == pytest.approx(at(2.5, 9, 0.1).error_radius, rel=0.01)


def track(*arguments):
    return CliRunner().invoke(app, ["track", "--device=cpu", "--threads=1", *arguments], catch_exceptions=False)


def test_a_rendered_flight_is_located_within_half_a_metre(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flight, times = Flight(), np.arange(13) / 10
    write_video(tmp_path / "flight.mp4", list(flight.pictures(times)), fps=10, preset="ultrafast")
    write_table(tmp_path / "flight.csv", [flight.telemetry(time) for time in np.arange(8) / 5])
    given = ["--rgb=flight.mp4", f"--box={','.join(map(str, flight.box(0)))}", "--telemetry=flight.csv"]
    assert track(*given, "--log=log.jsonl", "--geojson=map.json", "--kml=map.kml").exit_code == 0

    entries = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    positions = [entry["position"] for entry in entries]
    assert max(flight.error(t, at["latitude"], at["longitude"]) for t, at in zip(times, positions, strict=True)) < 0.5
    north, east = (flight.car(1.2) - flight.car(0)) / 1.2
    assert positions[-1]["speed"] == pytest.approx(math.hypot(north, east), abs=0.4)
    assert positions[-1]["heading"] == pytest.approx(math.degrees(math.atan2(east, north)), abs=3)
    assert entries[-1]["pose"]["height"] == 100 and entries[-1]["angles"]

    features = json.loads((tmp_path / "map.json").read_text())["features"]
    assert [one["properties"]["kind"] for one in features] == ["flight", "track", "last seen"]
    last = [positions[-1]["longitude"], positions[-1]["latitude"]]
    assert features[1]["geometry"]["coordinates"][-1] == features[2]["geometry"]["coordinates"] == last
    point = ElementTree.parse(tmp_path / "map.kml").find(".//{*}Point/{*}coordinates")
    assert [float(number) for number in point.text.split(",")] == last

    (tmp_path / "map.kml").write_text("edited")
    write_subtitles(tmp_path / "flight.srt", [enterprise_cue()])
    for arguments, complaint in [
        (["--kml=map.kml"], "--overwrite"),
        (["--geojson=flight.csv", "--overwrite"], "damage an input"),
        (["--telemetry=flight.mp4", "--kml=flight.srt", "--overwrite"], "damage an input"),
        (["--telemetry=flight.mp4", "--rgb-region=left"], "--field-of-view"),
        (["--telemetry=mavlink"], "--mavlink"),
        (["--telemetry-accuracy=yaw=-1"], "NAME=VALUE"),
        (["--ground-height=nan"], "give a number"),
        (["--max-zoom=3"], "needs --telemetry mavlink"),
    ]:
        with pytest.raises(InputError, match=complaint):
            track(*given, *arguments)


def test_a_map_is_whole_while_it_grows_and_draws_only_what_was_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(maps, "_LINE_POINTS", 4)
    with closing(maps.MapWriter(path := tmp_path / "map.json", maps.GEOJSON)) as writer:
        for time in range(13):
            target = Target("coasting" if 7 <= time <= 9 else "tracking", None, position=Position(time, 20, 1, 1))
            writer.write(Step(time, {1: target}, 1, video_time=time, pose=Hovering().pose))
            features = json.loads(path.read_text())["features"]
    lines = [one["geometry"]["coordinates"] for one in features if one["properties"]["kind"] == "track"]
    assert [[latitude for _, latitude in line] for line in lines] == [[0, 1, 2, 3, 4], [4, 5, 6], [10, 11, 12]]
