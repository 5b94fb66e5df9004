"""A review with telemetry. The drone flies north at 5 m/s, looking down from 48 m, where a pixel is a metre."""

import csv
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pymap3d
import pyogrio
import pytest

from moetrack import InputError
from moetrack.runtime.review.export import export
from moetrack.runtime.review.plan import Plan
from moetrack.runtime.review.project import open_project
from moetrack.runtime.review.setup import Setup, TelemetrySetup
from support.reviews import Script, draw, editing
from support.telemetry import write_table
from support.videos import numbered_picture, write_video

HOME, FPS, LABEL = (47.5, 8.5, 0), 4, "<vélo> & co"


def truth(frame):
    """Metres east and north. The box's x is the frame's number, its y is 20, and it is 8 pixels a side."""
    return frame + 4 - 48, 5 * frame / FPS + 32 - 24


def metres(latitude, longitude):
    return pymap3d.geodetic2enu(float(latitude), float(longitude), 0, *HOME)[:2]


@pytest.fixture
def saved(path):
    """Trusted on frames 2 to 12 and 26 to 29."""
    video = write_video(path.with_name("flight.mp4"), [*map(numbered_picture, range(30))], fps=FPS)
    places = [(time, *pymap3d.enu2geodetic(0, 5 * time, 0, *HOME)[:2]) for time in range(9)]
    rows = [{"time": time, "lat": north, "lon": east, "height": 48} for time, north, east in places]
    keywords = {"camera_yaw": 0, "camera_pitch": -90, "field_of_view": 90}
    telemetry = TelemetrySetup(write_table(path.with_name("flight.csv"), rows), keywords)
    states = {13: "coasting"} | dict.fromkeys(range(14, 26), "lost")
    with editing(path, Setup({"rgb": video}, telemetry=telemetry), Script(states)) as editor:
        editor.name(draw(editor, 2, 20), LABEL)
    return path


def test_the_plan_has_the_flight_the_track_and_where_a_lost_target_was_last_seen(saved):
    with open_project(saved, None) as project:
        plan, steps = Plan(project, project.positions), list(project.steps(range(30)))
        np.testing.assert_allclose(plan.flight, [[(frame, 0, 5 * frame / FPS) for frame in range(30)]], atol=0.02)
        for line, frames in zip(plan.tracks()[1], (range(2, 13), range(26, 30)), strict=True):
            np.testing.assert_allclose(line, [(frame, *truth(frame)) for frame in frames], atol=0.02)

        now = plan.at(steps[12], selected=1)
        np.testing.assert_allclose(now["aircraft"]["footprint"], [(-48, 47), (48, 47), (48, -17), (-48, -17)], atol=0.1)
        target = now["targets"][1]
        assert metres(target["latitude"], target["longitude"]) == pytest.approx(truth(12), abs=0.02)
        assert (target["speed"], target["heading"]) == pytest.approx((41**0.5, 38.66), abs=0.05)
        assert plan.at(steps[20], selected=1)["targets"] == {1: target}
        assert plan.at(steps[20], selected=None)["targets"] == plan.at(steps[1], selected=1)["targets"] == {}
        for step in project.positions.along(steps[2:14]):
            radius = plan.at(step, selected=None)["targets"][1]["error_radius"]
            assert radius == round(step.targets[1].position.error_radius, 2)


def test_maps_and_the_csv_hold_the_positions_and_the_label_as_text(saved, tmp_path):
    with open_project(saved, None) as project:
        for form in ("geojson", "kml", "csv"):
            export(project, tmp_path / f"out.{form}", form, range(30))
    flight, *lines, last = sorted(
        json.loads((tmp_path / "out.geojson").read_text())["features"],
        key=lambda one: ["flight", "track", "last seen"].index(one["properties"]["kind"]),
    )
    assert metres(*flight["geometry"]["coordinates"][-1][::-1]) == pytest.approx((0, 5 * 29 / FPS), abs=0.02)
    assert [(line["properties"]["start"], line["properties"]["end"]) for line in lines] == [(0.5, 3), (6.5, 7.25)]
    assert metres(*last["geometry"]["coordinates"][::-1]) == pytest.approx(truth(29), abs=0.02)
    names = [name.text for name in ElementTree.parse(tmp_path / "out.kml").iterfind(".//{*}name")]
    assert names[-1] == last["properties"]["name"] == f"target 1 ({LABEL}), last seen"
    corners = (pyogrio.read_bounds(tmp_path / name)[1] for name in ("out.geojson", "out.kml"))  # GDAL reads them.
    for bounds in corners:
        assert metres(*bounds[1::-1, -1]) == pytest.approx(truth(29), abs=0.02) and bounds.shape == (4, 4)

    rows = {
        int(row["frame"]): row for row in csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    }
    assert metres(rows[9]["latitude"], rows[9]["longitude"]) == pytest.approx(truth(9), abs=0.02)
    assert (rows[9]["speed"], rows[20]["latitude"]) == ("6.4", "")


def test_telemetry_moves_with_the_review_and_its_loss_costs_only_the_positions(saved, tmp_path_factory, caplog):
    folder = shutil.move(saved.parent, tmp_path_factory.mktemp("moved") / "flight")
    with open_project(folder / saved.name, Setup({"rgb": folder / "flight.mp4"})) as project:
        assert project.positions
        with pytest.raises(InputError, match="damage an input"):
            export(project, folder / "flight.csv", "csv", range(30), overwrite=True)
    (folder / "flight.csv").unlink()
    with open_project(folder / saved.name, None) as project, pytest.raises(InputError, match="give --telemetry"):
        export(project, folder / "out.kml", "kml", range(30))
    assert "flight.csv is gone" in caplog.text and not (folder / "out.kml").exists()
