"""The loop and its outputs, with a scripted stand-in for the tracker so that every state occurs."""

import json
import logging
import os
import sys
import threading
from contextlib import closing
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from unittest import mock

import av
import cv2
import numpy as np
import pytest

from moetrack.cli.running import run_session
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.claims import claimed
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.legend import EXPERT_COLOURS, WHITE, target_colour
from moetrack.runtime.outputs.plot import plot_experts
from moetrack.runtime.outputs.recorder import Recorder
from moetrack.runtime.result import MODALITIES, Result
from moetrack.runtime.sources.feed import Capture, Feed, Reception
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.yuv import YuvPicture
from support.sessions import ScriptedTracker
from support.videos import read_with_opencv

FIRST_BOX = (100.0, 100.0, 40.0, 30.0)
SCRIPT = [
    Result((110.5, 100.25, 40, 30), 0.9, "fused", {"rgb": 0.25, "tir": 0.5, "fused": 0.9}, "tracking"),
    Result((120, 110, 40, 30), 0.75, "tir", {"tir": 0.75}, "tracking", (-1.5, 0.25), None, (3, -4), {"rgb": "frozen"}),
    Result((130, 120, 40, 30), 0.2, "rgb", {"rgb": 0.2}, "coasting", reason="occluded"),
    Result(None, 0.1, "rgb", {"rgb": 0.1}, "lost"),
]
ROWS = "100,100,40,30\n110.5,100.25,40,30\n120,110,40,30\n130,120,40,30\n0,0,0,0\n"
GROUND = (40, 160, 200)


@pytest.fixture
def files(tmp_path):
    return Destinations(tmp_path / "new/boxes.txt", tmp_path / "log.jsonl", tmp_path / "vidéo 1.mp4")


def follow(tracker, feed, destinations, boxes=(FIRST_BOX,), on_step=lambda step: None):
    with claimed(destinations.paths, "track") as claim, closing(Recorder(destinations, claim)) as recorder:
        return run_session(tracker, feed, boxes, [recorder, lambda view: on_step(view.step)])


def run(script, destinations, pair=None, alignment=None, **options):
    pair = pair or (np.full((240, 320, 3), GROUND, np.uint8), np.full((240, 320), 90, np.uint8))
    length = len(script) + 1
    cameras = tuple(name for name, picture in zip(MODALITIES, pair, strict=True) if picture is not None)
    captures = (Capture(pair, video_time=index / 4, index=index) for index in range(length))
    feed, steps = Feed(captures, cameras, length, 30000 / 1001), []
    return steps, follow(ScriptedTracker(script, alignment), feed, destinations, on_step=steps.append, **options)


def test_boxes_log_and_summary_tell_the_same_story(files):
    _, summary = run(SCRIPT, files)
    assert files.boxes.read_text() == ROWS
    log = [json.loads(line) for line in files.log.read_text().splitlines()]
    assert all(entry["tracker_ms"] >= 0 and entry["targets"][0].items() <= entry.items() for entry in log)
    assert [[entry[key] for key in ("frame", "box", "state", "expert", "confidence", "scores")] for entry in log] == [
        [0, [100, 100, 40, 30], "tracking", None, None, {}],
        [1, [110.5, 100.25, 40, 30], "tracking", "fused", 0.9, {"rgb": 0.25, "tir": 0.5, "fused": 0.9}],
        [2, [120, 110, 40, 30], "tracking", "tir", 0.75, {"tir": 0.75}],
        [3, [130, 120, 40, 30], "coasting", "rgb", 0.2, {"rgb": 0.2}],
        [4, None, "lost", "rgb", 0.1, {"rgb": 0.1}],
    ]
    assert [
        [entry[key] for key in ("video_time", "angles", "velocity", "reason", "left_out")] for entry in log[1:4]
    ] == [
        [0.25, None, None, None, {}],
        [0.5, [-1.5, 0.25], [3, -4], None, {"rgb": "frozen"}],
        [0.75, None, None, "occluded", {}],
    ]
    assert summary.states == {"tracking": 2, "coasting": 1, "lost": 1}
    assert summary.wins == {"rgb": 1, "tir": 1, "fused": 1}


def test_several_targets_keep_their_ids_and_colours_in_every_output(files):
    other = replace(SCRIPT[0], box=(200, 40, 20, 50))
    _, summary = run([{1: SCRIPT[1], 2: other}, {1: SCRIPT[3], 2: other}], files, boxes=[FIRST_BOX, (190, 40, 20, 50)])
    assert files.boxes.read_text().replace(",-1,-1,-1\n", " ").split() == [
        "1,1,100,100,40,30,1",
        "1,2,190,40,20,50,1",
        "2,1,120,110,40,30,0.75",
        "2,2,200,40,20,50,0.9",
        "3,2,200,40,20,50,0.9",
    ]
    last = json.loads(files.log.read_text().splitlines()[-1])
    assert (last["id"], last["box"]) == (1, None)
    assert [(target["id"], target["box"]) for target in last["targets"]] == [(1, None), (2, [200, 40, 20, 50])]
    assert "target 1: tracking 1, coasting 0, lost 1\ntarget 2: tracking 2, coasting 0, lost 0" in str(summary)
    frame = read_with_opencv(files.video)[1]
    for number, (x, y) in ((1, (240, 203)), (2, (400, 63))):  # The corner of each box's label.
        assert frame[y, x].tolist() == pytest.approx(target_colour(number), abs=50)


def test_the_videos_frame_numbers_are_the_logs(files):
    with mock.patch("cv2.putText", wraps=cv2.putText) as put_text:
        run(SCRIPT, files)
    texts = [call.args[1] for call in put_text.call_args_list]
    assert [text for text in texts if text.startswith("frame")][::4] == ["frame 0 at 0.00 s", "frame 4 at 1.00 s"]
    assert "coasting: occluded" in texts


def test_the_video_is_what_browsers_play(files):
    run(SCRIPT, files)
    with av.open(str(files.video)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames) == ("h264", "yuv420p", 5)
        assert float(stream.average_rate) == pytest.approx(29.97, abs=0.001)
        assert next(container.decode(stream)).colorspace == 6  # BT.601, which is how it was converted.
    assert len(list(open_frames(files.video))) == 5  # Which refuses any flaw in a file's index.


def test_the_video_shows_the_box_the_winner_and_the_confidences(files):
    run(SCRIPT, files)
    frames = [frame.astype(int) for frame in read_with_opencv(files.video)]
    assert frames[0][300, 500] == pytest.approx(GROUND, abs=5)

    palette = {**EXPERT_COLOURS, "white": WHITE, "ground": GROUND, "grey": (90, 90, 90)}

    def colour_at(frame, x, y):
        return min(palette, key=lambda name: np.abs(frame[y, x] - palette[name]).sum())

    # The 320 px pictures are shown at twice their size. This is the middle of each box's bottom edge.
    for panel in (0, 640):
        assert colour_at(frames[1], panel + 260, 260) == "fused"
        assert colour_at(frames[2], panel + 280, 280) == "tir"
        assert colour_at(frames[3], panel + 300, 300) == "white"
    assert colour_at(frames[4], 300, 300) == "ground"

    for frame, scores in ((frames[1], (0.25, 0.5, 0.9)), (frames[2], (0, 0.75, 0))):
        bars = frame[480 + 38, 16:].max(axis=1)[: 3 * 421].reshape(3, 421)[:, :405]
        assert (bars > 100).mean(axis=1) == pytest.approx(scores, abs=0.02)


@pytest.mark.parametrize("shape", [(241, 323), (1081, 607), (400, 3001)])
def test_deep_thermal_of_any_shape_is_shown_with_contrast(files, shape):
    thermal = np.broadcast_to(np.linspace(7000, 7400, shape[1]), shape).astype(np.uint16)
    run(SCRIPT[:1], files, (None, thermal))
    frame = read_with_opencv(files.video)[1]
    assert frame[8].max() > 200
    assert len(np.unique(frame[8] // 16)) > 10


def test_a_yuv_picture_is_shown_without_converting_all_of_it(files):
    planes = (
        np.full(shape, value, np.uint8)
        for shape, value in (((2160, 3840), 81), ((1080, 1920), 90), ((1080, 1920), 240))
    )
    with mock.patch.object(YuvPicture, "__array__", side_effect=AssertionError):
        run(SCRIPT[:1], files, (YuvPicture(*planes), None))
    assert read_with_opencv(files.video)[1][300, 500].tolist() == pytest.approx([0, 0, 255], abs=6)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), InputError("frame 5 is damaged")])
def test_what_was_tracked_before_a_failure_stays(files, failure):
    with pytest.raises(type(failure)):
        run([*SCRIPT, failure, *SCRIPT], files)
    assert files.boxes.read_text() == ROWS
    assert len(files.log.read_text().splitlines()) == len(read_with_opencv(files.video)) == 5


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("output", ["boxes", "log", "video"])
def test_a_full_disk_is_an_error_that_names_the_file(files, output):
    with pytest.raises(InputError, match="no room for /dev/full; free some space"):
        run(SCRIPT, replace(files, **{output: Path("/dev/full")}))


def test_one_frame_is_a_clip(files):
    _, summary = run([], files)
    assert (summary.frames, summary.median_tracker_ms) == (1, None)
    assert len(read_with_opencv(files.video)) == 1


def test_the_plot_shows_scores_and_winners_over_time():
    steps, _ = run(SCRIPT, Destinations())
    scores, winners = plot_experts(
        [step.target for step in steps], ["", "smoke", "smoke", "", ""], fps=2, title=""
    ).axes
    thermal = next(line for line in scores.lines if line.get_label() == "Thermal")
    np.testing.assert_array_equal(thermal.get_data(), [[0, 0.5, 1, 1.5, 2], [np.nan, 0.5, 0.75, np.nan, np.nan]])
    spans = [[tuple(path.get_extents().intervalx) for path in row.get_paths()] for row in winners.collections]
    assert spans == [[(1.5, 2)], [(1, 1.5)], [(0.5, 1)]]
    assert [(text.get_text(), text.get_position()[0]) for text in scores.texts] == [("smoke", 1)]


def test_the_video_puts_the_box_where_a_narrower_thermal_camera_sees_it(files):
    alignment = Alignment(rgb_size=(320, 240), tir_size=(120, 120), matrix=((1.5, 0, -150), (0, 1.5, -120)))
    run(SCRIPT, files, (np.zeros((240, 320, 3), np.uint8), np.zeros((120, 120), np.uint8)), alignment)
    frame = read_with_opencv(files.video)[2]
    assert frame.shape == (480 + 96, 640 + 480, 3)
    rows, columns = np.nonzero(frame[60:480, 640:].max(axis=2) > 128)
    # The box 120,110,40,30 is 30,45,60,45 in the thermal picture, which is shown at four times its size.
    assert (columns.min(), rows.min() + 60, columns.max(), rows.max() + 60) == pytest.approx(
        (120, 180, 360, 360), abs=3
    )


def run_live(script, destinations, times, **options):
    picture, cameras = np.full((48, 64), 90, np.uint8), {"tir": Reception(1.0, 0, 0)}
    feed = Feed((Capture((None, picture), time, cameras) for time in times), ("tir",))
    return follow(ScriptedTracker(script), feed, destinations, **options)


def test_a_live_video_runs_in_real_time(files):
    run_live(SCRIPT, files, [50, 50.02, 50.1, 53, 53.04])
    with av.open(str(files.video)) as container:
        assert [frame.time for frame in container.decode()] == pytest.approx([0, 0.02, 0.1, 3, 3.04], abs=0.001)


def test_a_stalled_disk_does_not_hold_up_live_tracking(tmp_path, caplog):
    """Nothing is read from the pipes until the last frame has been tracked."""
    pipes, count = Destinations(log=tmp_path / "log", video=tmp_path / "video.mp4"), 6000
    all_tracked, received = threading.Event(), {}

    def read_late(path):
        with path.open("rb") as pipe:
            was_tracked = all_tracked.wait(60)
            received[path] = was_tracked, pipe.read()

    readers = [threading.Thread(target=read_late, args=[path], daemon=True) for path in pipes.paths]
    for path, reader in zip(pipes.paths, readers, strict=True):
        os.mkfifo(path)
        reader.start()
    with caplog.at_level(logging.WARNING):
        run_live(cycle(SCRIPT), pipes, range(count), on_step=lambda step: step.index == count - 1 and all_tracked.set())
    for reader in readers:
        reader.join()
    assert all(was_tracked for was_tracked, _ in received.values())
    assert f"log lacks {count - len(received[pipes.log][1].splitlines())} frames" in caplog.text
    assert "video.mp4 lacks" in caplog.text


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("output", ["log", "video"])
def test_a_full_disk_ends_only_that_output_of_a_live_run_and_is_an_error_at_the_end(files, caplog, output):
    with pytest.raises(InputError, match="no room for /dev/full"):
        run_live(cycle(SCRIPT), Destinations(files.boxes, **{output: Path("/dev/full")}), range(500))
    assert len(files.boxes.read_text().splitlines()) == 500
    assert "tracking goes on without /dev/full" in caplog.text


def test_a_live_track_waits_out_pictures_that_the_tracker_refuses(files, caplog):
    refusal = InputError("the tir expert needs tir pictures")
    summary = run_live([SCRIPT[0], refusal, refusal, SCRIPT[1]], files, range(5))
    states = [json.loads(line)["state"] for line in files.log.read_text().splitlines()]
    assert states == ["tracking", "tracking", "lost", "lost", "tracking"]
    assert summary.states["lost"] == 2
    assert caplog.text.count("needs tir pictures") == 1


def test_live_recordings_go_beside_earlier_ones(tmp_path):
    names = Destinations(Path("/dev/stdout"), tmp_path / "flight.jsonl", tmp_path / "flight.mp4")
    assert names.beside_earlier_runs() == names
    for name in ("flight.mp4", "flight-2.jsonl"):
        (tmp_path / name).write_text("an earlier flight")
    assert names.beside_earlier_runs().paths == [names.boxes, tmp_path / "flight-3.jsonl", tmp_path / "flight-3.mp4"]


def test_memory_stays_flat_over_20_000_frames(files):
    blocks, picture = {}, np.zeros((8, 8), np.uint8)
    feed = Feed((Capture((None, picture)) for _ in range(20_000)), ("tir",), 20_000)

    def count_blocks(step):
        if step.index in (2000, 19_999):
            blocks[step.index] = sys.getallocatedblocks()

    summary = follow(
        ScriptedTracker(map(replace, cycle(SCRIPT))), feed, Destinations(files.boxes), on_step=count_blocks
    )
    assert summary.frames == len(files.boxes.read_text().splitlines()) == 20_000
    assert blocks[19_999] - blocks[2000] < 9000  # One object a frame is twice this.
