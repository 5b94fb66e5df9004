"""The loop and its outputs, with a scripted stand-in for the tracker so that every state occurs."""

import json
from pathlib import Path

import av
import numpy as np
import pytest

from moetrack.cli.following import Clip, follow
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.legend import EXPERT_COLOURS, WHITE
from moetrack.runtime.outputs.plot import plot_experts
from moetrack.runtime.result import Result
from support.videos import read_with_opencv

FIRST_BOX = (100.0, 100.0, 40.0, 30.0)
SCRIPT = [
    Result((110.5, 100.25, 40, 30), 0.9, "fused", {"rgb": 0.25, "tir": 0.5, "fused": 0.9}, "tracking"),
    Result((120, 110, 40, 30), 0.75, "tir", {"tir": 0.75}, "tracking"),
    Result((130, 120, 40, 30), 0.2, "rgb", {"rgb": 0.2}, "coasting"),
    Result(None, 0.1, "rgb", {"rgb": 0.1}, "lost"),
]
ROWS = "100,100,40,30\n110.5,100.25,40,30\n120,110,40,30\n130,120,40,30\n0,0,0,0\n"
GROUND = (40, 160, 200)


class ScriptedTracker:
    description = "scripted"

    def __init__(self, script):
        self._script = iter(script)

    def init(self, rgb, tir, box):
        pass

    def update(self, rgb, tir):
        outcome = next(self._script)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


@pytest.fixture
def files(tmp_path):
    return Destinations(tmp_path / "new/boxes.txt", tmp_path / "log.jsonl", tmp_path / "vidéo 1.mp4")


def run(script, destinations, pair=None):
    pair = pair or (np.full((240, 320, 3), GROUND, np.uint8), np.full((240, 320), 90, np.uint8))
    length = len(script) + 1
    clip = Clip((pair for _ in range(length)), length, 30000 / 1001, FIRST_BOX)
    return follow(ScriptedTracker(script), clip, destinations)


def test_boxes_log_and_summary_tell_the_same_story(files):
    _, summary = run(SCRIPT, files)
    assert files.boxes.read_text() == ROWS
    log = [json.loads(line) for line in files.log.read_text().splitlines()]
    assert all(entry.pop("tracker_ms") >= 0 for entry in log)
    assert list(log[0]) == ["frame", "box", "state", "expert", "confidence", "scores"]
    assert [list(entry.values()) for entry in log] == [
        [0, [100, 100, 40, 30], "tracking", None, None, {}],
        [1, [110.5, 100.25, 40, 30], "tracking", "fused", 0.9, {"rgb": 0.25, "tir": 0.5, "fused": 0.9}],
        [2, [120, 110, 40, 30], "tracking", "tir", 0.75, {"tir": 0.75}],
        [3, [130, 120, 40, 30], "coasting", "rgb", 0.2, {"rgb": 0.2}],
        [4, None, "lost", "rgb", 0.1, {"rgb": 0.1}],
    ]
    assert summary.states == {"tracking": 2, "coasting": 1, "lost": 1}
    assert summary.wins == {"rgb": 1, "tir": 1, "fused": 1}


def test_the_video_is_what_browsers_play(files):
    run(SCRIPT, files)
    with av.open(str(files.video)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.format.name, stream.frames) == ("h264", "yuv420p", 5)
        assert float(stream.average_rate) == pytest.approx(29.97, abs=0.001)
        assert next(container.decode(stream)).colorspace == 6  # BT.601, which is how it was converted.
    data = files.video.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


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


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), InputError("frame 5 is damaged")])
def test_what_was_tracked_before_a_failure_stays(files, failure):
    with pytest.raises(type(failure)):
        run([*SCRIPT, failure, *SCRIPT], files)
    assert files.boxes.read_text() == ROWS
    assert len(files.log.read_text().splitlines()) == len(read_with_opencv(files.video)) == 5


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_the_video_is_an_error():
    with pytest.raises(OSError, match="No space"):
        run(SCRIPT, Destinations(video=Path("/dev/full")))


def test_one_frame_is_a_clip(files):
    _, summary = run([], files)
    assert (summary.frames, summary.median_tracker_ms) == (1, None)
    assert len(read_with_opencv(files.video)) == 1


def test_the_plot_shows_scores_and_winners_over_time():
    steps, _ = run(SCRIPT, Destinations())
    scores, winners = plot_experts(steps, ["", "smoke", "smoke", "", ""], fps=2, title="").axes
    thermal = next(line for line in scores.lines if line.get_label() == "Thermal")
    np.testing.assert_array_equal(thermal.get_data(), [[0, 0.5, 1, 1.5, 2], [np.nan, 0.5, 0.75, np.nan, np.nan]])
    spans = [[tuple(path.get_extents().intervalx) for path in row.get_paths()] for row in winners.collections]
    assert spans == [[(1.5, 2)], [(1, 1.5)], [(0.5, 1)]]
    assert [(text.get_text(), text.get_position()[0]) for text in scores.texts] == [("smoke", 1)]
