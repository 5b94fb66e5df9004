import json
import os
import resource
import signal
import subprocess
import time
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from moetrack import InputError, MultiTracker, Tracker
from moetrack.cli.box import parse_box
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.geometry import centre_of, iou
from moetrack.runtime.synthetic.scene import aerial_scene
from support.commands import command_path, refusal, succeed
from support.live import until
from support.videos import read_with_opencv, write_folder, write_video


@pytest.fixture(scope="module")
def scene():
    return list(aerial_scene(12, (320, 240), blinding=False))


@pytest.fixture
def options(scene, tmp_path, monkeypatch):
    """A visible folder and a lossless 16-bit thermal video, in the working directory."""
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "rgb", [frame.rgb for frame in scene])
    write_video(tmp_path / "tir.mkv", [deep(frame.tir) for frame in scene], "ffv1", "gray16le")
    return {"--rgb": "rgb", "--tir": "tir.mkv", "--box": ",".join(map(str, scene[0].box)), "--device": "cpu"}


def deep(thermal):
    return 7000 + 4 * thermal.astype(np.uint16)


def words(options):
    return ["track", *(f"{name}={value}" for name, value in options.items() if value is not None)]


def boxes_from_python(pairs, box, fps=25):
    with Tracker(device="cpu") as tracker:
        tracker.init(*pairs[0], box, time=0)
        results = [tracker.update(*pair, time=number / fps) for number, pair in enumerate(pairs[1:], 1)]
    return [box, *(result.box or (0, 0, 0, 0) for result in results)]


def test_the_command_writes_what_the_python_interface_returns(scene, options, tmp_path):
    outputs = {"--out": "boxes.txt", "--log": "log.jsonl", "--video": "out.mp4"}
    process = succeed("moetrack", *words(options | outputs), "--json")
    expected = boxes_from_python([(frame.rgb, deep(frame.tir)) for frame in scene], scene[0].box)
    np.testing.assert_allclose(np.loadtxt("boxes.txt", delimiter=","), expected, atol=0.001)
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == len(read_with_opencv("out.mp4")) == 12
    summary = json.loads(process.stdout)
    assert summary["frames"] == 12
    assert process.stderr.splitlines() == [summary["tracker"]]


def test_one_camera_is_enough_and_boxes_are_printed_when_no_file_is_named(scene, options):
    process = succeed("moetrack", *words(options | {"--rgb": None}))
    expected = boxes_from_python([(None, deep(frame.tir)) for frame in scene], scene[0].box)
    np.testing.assert_allclose(np.loadtxt(process.stdout.splitlines(), delimiter=","), expected, atol=0.001)


def test_repeated_boxes_are_tracked_together_and_the_log_can_be_printed(scene, options, tmp_path):
    process = succeed("moetrack", *words(options), "--box=40,50,30,20", "--out=boxes.txt", "--log=-")
    pairs, expected = [(frame.rgb, deep(frame.tir)) for frame in scene], []
    with MultiTracker(device="cpu") as tracker:
        for box in (scene[0].box, (40, 50, 30, 20)):
            expected.append([1, tracker.add(*pairs[0], box, time=0), *box, 1])
        for frame, pair in enumerate(pairs[1:], 2):
            results = tracker.update(*pair, time=(frame - 1) / 25).items()
            expected += [[frame, target, *result.box, result.confidence] for target, result in results if result.box]
    np.testing.assert_allclose(np.loadtxt("boxes.txt", delimiter=",")[:, :7], expected, atol=0.002)
    assert [len(json.loads(line)["targets"]) for line in process.stdout.splitlines()] == [2] * 12
    assert not (tmp_path / "-").exists()


def test_a_full_disk_leaves_whole_rows(options, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert "no room for log.jsonl" in refusal("moetrack", *words(options), "--log=log.jsonl", preexec_fn=limit_files)
    *rows, rest = (tmp_path / "log.jsonl").read_text().split("\n")
    assert ([json.loads(row)["frame"] for row in rows][:2], rest) == ([0, 1], "")


def test_a_library_that_cannot_be_loaded_is_one_line(options, tmp_path):
    (tmp_path / "av.py").write_text("raise ImportError('libavcodec.so')")
    assert "PyAV cannot be loaded" in refusal("moetrack", *words(options), env=os.environ | {"PYTHONPATH": "."})


def test_two_sensors_in_one_picture_are_cut_apart(scene, options, tmp_path):
    thermal = [cv2.cvtColor(frame.tir, cv2.COLOR_GRAY2BGR) for frame in scene]
    write_folder(tmp_path / "both", [np.hstack([tir, frame.rgb]) for frame, tir in zip(scene, thermal, strict=True)])
    halves = {"--rgb": "both", "--tir": "both", "--rgb-region": "right", "--tir-region": "0,0,320,240"}
    process = succeed("moetrack", *words(options | halves))
    expected = boxes_from_python(
        [(frame.rgb, tir) for frame, tir in zip(scene, thermal, strict=True)], scene[0].box, 30
    )
    np.testing.assert_allclose(np.loadtxt(process.stdout.splitlines(), delimiter=","), expected, atol=0.001)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"--box": "900,10,20,20"}, "outside"),
        ({"--box": "10,10,nan,20"}, "not finite"),
        ({"--box": "10,10,20"}, "four numbers"),
        ({"--box": None}, "no target"),
        ({"--point": "1,5 2,5"}, "not two numbers"),
        ({"--rgb-region": "0,0,400,100"}, "outside the 320x240"),
        ({"--rgb": None, "--tir": None}, "--rgb, --tir or both"),
        ({"--rgb": "absent.mp4"}, "absent.mp4"),
        ({"--model": "absent"}, "absent"),
        ({"--log": "rgb/../boxes.txt"}, "two outputs"),
        ({"--log": "link"}, "damage an input"),
        ({"--log": "rgb/3.png"}, "damage an input"),
        ({"--log": "rgb"}, "damage an input"),
        ({"--log": "short"}, "is a folder"),
        ({"--log": "boxes.txt/log"}, "not a folder"),
        ({"--log": "-", "--out": "-"}, "two outputs"),
        ({"--video": "out.avi"}, ".mp4"),
    ],
)
def test_bad_input_is_refused_before_any_file_changes(scene, options, tmp_path, change, cause):
    write_folder(tmp_path / "short", [frame.rgb for frame in scene[:3]])
    (tmp_path / "link").symlink_to("tir.mkv")
    outputs = {"--out": "boxes.txt", "--log": "log.jsonl", "--video": "out.mp4"}
    for name in outputs.values():
        (tmp_path / name).write_text("yesterday's run")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    assert cause in refusal("moetrack", *words(options | outputs | change), "--overwrite")
    assert contents() == before


def test_labels_are_replaced_only_on_request_and_results_freely(options, tmp_path):
    (labels := tmp_path / "boxes.txt").write_text("1,2,3,4\n")
    for command in (words(options | {"--out": "boxes.txt"}), ["demo", "--out=."]):
        assert "--overwrite" in refusal("moetrack", *command)
    assert labels.read_text() == "1,2,3,4\n"
    for permission in (["--overwrite"], []):
        succeed("moetrack", *words(options | {"--out": "boxes.txt"}), *permission)
    assert len(labels.read_text().splitlines()) == 12


def test_an_output_cannot_replace_the_alignment(options):
    alignment = Alignment(rgb_size=(320, 240), tir_size=(320, 240), matrix=((1, 0, 0), (0, 1, 0)))
    alignment.save("cameras.json")
    assert "damage an input" in refusal("moetrack", *words(options), "--alignment=cameras.json", "--log=cameras.json")
    assert Alignment.load("cameras.json") == alignment


def test_an_empty_source_is_not_taken_for_a_missing_camera(options):
    assert "is empty" in refusal("moetrack", *words(options), "--tir", "")


def test_a_damaged_frame_is_named_and_the_boxes_before_it_stay(options, tmp_path):
    (tmp_path / "rgb/7.png").write_bytes(b"\x89PNG")
    assert "7.png" in refusal("moetrack", *words(options | {"--out": "boxes.txt"}))
    assert np.loadtxt("boxes.txt", delimiter=",").shape == (7, 4)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_whole_rows_and_a_playable_video(scene, options, tmp_path, stop):
    for number in range(12, 3000):
        (tmp_path / f"rgb/{number}.png").hardlink_to(tmp_path / "rgb/11.png")
    arguments = words(options | {"--tir": None, "--out": "boxes.txt", "--video": "out.mp4"})
    boxes = tmp_path / "boxes.txt"
    with subprocess.Popen(
        [command_path("moetrack"), *arguments],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while process.poll() is None and not (boxes.exists() and boxes.read_text().count("\n") >= 5):
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + stop
    rows = len(np.loadtxt(boxes, delimiter=","))
    assert 5 <= rows < 3000
    assert len(read_with_opencv("out.mp4")) == rows


def test_a_closed_terminal_loses_nothing(options, tmp_path):
    """As when an ssh connection drops: the kernel sends SIGHUP, and the progress bar can no longer be drawn."""
    for number in range(12, 3000):
        (tmp_path / f"rgb/{number}.png").hardlink_to(tmp_path / "rgb/11.png")
    arguments = words(options | {"--tir": None, "--out": "boxes.txt", "--video": "out.mp4"})
    (ours, theirs), boxes = os.openpty(), tmp_path / "boxes.txt"
    # If the suite itself runs under nohup, its children inherit an ignored SIGHUP.
    command = ["env", "--default-signal=HUP", "setsid", "--ctty", command_path("moetrack"), *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        until(lambda: process.poll() is not None or (boxes.exists() and boxes.read_text().count("\n") >= 5))
        os.close(ours)
    assert process.returncode == 128 + signal.SIGHUP
    assert len(read_with_opencv("out.mp4")) == len(boxes.read_text().splitlines())


@pytest.mark.parametrize("text", ["-1,2.5,30,40", " -1, 2.5, 30, 40\r", "-1\t2.5 30  40", "(-1, 2.5, 3e1, 40)"])
def test_a_box_may_be_pasted(text):
    assert parse_box(text) == (-1, 2.5, 30, 40)


@pytest.mark.parametrize("text", ["", "1,2,3,4,5", "1,5 2,5", "1,5;2;3,5;4,5", "x,y,w,h"])
def test_a_box_is_not_guessed_at(text):
    with pytest.raises(InputError, match="four numbers"):
        parse_box(text)


def test_the_demo_keeps_its_target_while_each_camera_is_blind(tmp_path):
    process = succeed("moetrack", "demo", "--frames=120", "--device=cpu", cwd=tmp_path)
    assert "synthetic" in process.stdout
    out = tmp_path / "moetrack-demo"
    boxes, truth = (np.loadtxt(out / name, delimiter=",") for name in ("boxes.txt", "truth.txt"))
    assert boxes.shape == (120, 4)
    offsets = boxes[:, :2] + boxes[:, 2:] / 2 - (truth[:, :2] + truth[:, 2:] / 2)
    assert (np.abs(offsets) < truth[:, 2:] / 2).all()
    log = [json.loads(line) for line in (out / "frames.jsonl").read_text().splitlines()]
    for entries, blind in ((log[30:45], "rgb"), (log[78:98], "tir")):
        assert blind not in {entry["expert"] for entry in entries}
    assert len(read_with_opencv(out / "video.mp4")) == 120
    assert cv2.imread(str(out / "experts.png")).std() > 10


def test_a_point_starts_a_target_beside_a_box(scene, options):
    point = "{},{}".format(*centre_of(scene[0].box))
    succeed("moetrack", *words(options | {"--box": "9,9,20,20", "--point": point, "--out": "t.txt", "--threads": 1}))
    rows = np.loadtxt("t.txt", delimiter=",")
    first, *_, last = rows[rows[:, 1] == 2, 2:6]
    assert iou(first, scene[0].box) > 0.5 and iou(last, scene[-1].box) > 0.5


def test_the_summary_is_not_printed_among_the_rows(options):
    assert "--json" in refusal("moetrack", *words(options | {"--log": "-"}), "--json")


def test_cvat_tracks_end_where_tracking_does(options, tmp_path):
    succeed("moetrack", *words(options | {"--out": "t.xml", "--start": 0.04, "--end": 0.16, "--threads": 1}))
    boxes = ElementTree.parse(tmp_path / "t.xml").iter("box")
    assert [box.get("frame") + box.get("outside") for box in boxes] == ["10", "20", "30", "41"]
