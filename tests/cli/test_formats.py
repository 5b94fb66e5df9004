"""MOTChallenge, CSV and CVAT's XML, each read back by code that is not ours."""

import csv
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from moetrack.evaluation.box_files import read_boxes
from moetrack.evaluation.mot.files import read_rows
from moetrack.runtime.outputs.formats import format_of
from moetrack.runtime.outputs.lines import LineFile
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.outputs.tracks import track_writer
from moetrack.runtime.outputs.view import StreamInfo, View
from moetrack.runtime.result import Result


def found(x, state="tracking"):
    return Target.of(Result(None if state == "lost" else (x, 20, 30.5, 40), 0.75, "rgb", {"rgb": 0.75}, state))


FRAMES = [
    {1: Target("tracking", (10, 20, 30.5, 40))},
    {1: found(11, "coasting"), 2: found(100)},
    {1: found(0, "lost"), 2: found(101)},
    {1: found(13)},
]
"""From frame 5 on."""
MOT_ROWS = [[6, 1, 10], [7, 1, 11], [7, 2, 100], [8, 2, 101], [9, 1, 13]]


def written(path, frames=FRAMES, labels=None, goes_on=False):
    steps = [Step(index, targets, 1, video_time=index / 4) for index, targets in enumerate(frames, 5)]
    stream = StreamInfo(("rgb",), goes_on_after=lambda seconds: goes_on)
    first = View((np.zeros((100, 200, 3), np.uint8), None), steps[0], stream)
    with closing(LineFile(path)) as file, track_writer(file, format_of(path), first, labels=labels) as write:
        for step in steps:
            write(step)
    return path


def test_trackeval_reads_motchallenge_even_for_one_target(tmp_path):
    load = pytest.importorskip("trackeval").datasets.MotChallenge2DBox._load_simple_text_file
    rows = load(written(tmp_path / "t.MOT.txt"))[0]
    assert [[float(cell) for cell in row[:3]] for frame in rows.values() for row in frame] == MOT_ROWS
    assert written(tmp_path / "t.mot", FRAMES[:1]).read_text() == "6,1,10,20,30.5,40,1,-1,-1,-1\n"


def test_csv_has_named_columns_and_labels_that_stay_text(tmp_path):
    path = written(tmp_path / "t.csv", labels={1: '=1+1, "so"', 2: "vélo"})
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["state"] for row in rows] == ["tracking", "coasting", "tracking", "lost", "tracking", "tracking"]
    assert ",".join(rows[2]) == "frame,time,id,x,y,w,h,confidence,state,label"
    assert ",".join(rows[2].values()) == "6,1.5,2,100,20,30.5,40,0.75,tracking,vélo"
    assert (rows[0]["label"], rows[0]["confidence"]) == ('\'=1+1, "so"', "1")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_detectors_labels_are_written_for_targets_that_start_late(tmp_path):
    frames = [{}, {1: replace(found(5), label="<vélo>\x01")}]
    assert written(tmp_path / "t.csv", frames).read_text("utf-8").startswith("\ufeffframe,")
    assert (tmp_path / "t.csv").read_text("utf-8").endswith(",'<vélo>\x01\n")
    assert ElementTree.parse(written(tmp_path / "t.xml", frames)).find("track").get("label") == "<vélo>"
    assert written(tmp_path / "none.csv", [{}]).read_text().startswith("frame,time,id")


def test_score_reads_the_csv_as_it_reads_the_other_forms(tmp_path):
    rows = read_rows(written(tmp_path / "many.csv", labels={1: "car, red"}))
    assert np.column_stack([rows.frames, rows.ids, rows.boxes[:, 0]]).tolist() == MOT_ROWS
    alone = [{1: targets[1]} for targets in FRAMES]
    table, plain = (read_boxes(written(tmp_path / name, alone)) for name in ("one.csv", "one.txt"))
    np.testing.assert_array_equal(table, plain)


@pytest.mark.parametrize("goes_on", [False, True])
def test_cvat_tracks_end_where_the_target_does_and_never_past_the_recording(tmp_path, goes_on):
    label = """<b>"R&D's" é</b>"""
    root = ElementTree.parse(written(tmp_path / "t.xml", labels={1: label, 2: "car"}, goes_on=goes_on)).getroot()
    assert [name.text for name in root.iterfind("meta/task/labels/label/name")] == [label, "car"]
    tracks = {
        track.get("label"): [[int(box.get(key)) for key in ("frame", "xtl", "occluded", "outside")] for box in track]
        for track in root.iter("track")
    }
    assert tracks == {
        label: [[5, 10, 0, 0], [6, 11, 1, 0], [7, 11, 0, 1], [8, 13, 0, 0]] + [[9, 13, 0, 1]] * goes_on,
        "car": [[6, 100, 0, 0], [7, 101, 0, 0], [8, 101, 0, 1]],
    }
    assert root.find("track/box").attrib.items() >= {"ytl": "20", "xbr": "40.5", "ybr": "60", "keyframe": "1"}.items()
