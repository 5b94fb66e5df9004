"""That the benchmarks measure what they say. How fast anything is, they do not judge."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from itertools import count, groupby
from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx

from moetrack import InputError, MoETrackError
from moetrack.benchmarks import comparison, crops, fps, instrumented, latency, seeded, timing, variants
from moetrack.benchmarks.clips import Frame, generated, generated_crowd
from moetrack.benchmarks.cold_start import ColdStart
from moetrack.benchmarks.contestants import Ours, Replay
from moetrack.benchmarks.machine import PowerMeter
from moetrack.benchmarks.timing import Laps, Timing, Work, frames_needed, take_turns
from moetrack.cli.bench import bench
from moetrack.model.weights import save_weights
from moetrack.runtime.config import ModelConfig
from support.commands import refusal, succeed
from support.scripted import sliding, write_rows, write_sequence
from support.shared import shared
from support.videos import write_folder

QUICK = ["--frames", "3", "--threads", "1", "--size", "160x120", "--device", "cpu"]


@pytest.fixture
def quick_bench(monkeypatch, capsys):
    """Runs `moetrack bench` here, without fresh processes or PyTorch. Each row claims 3 MB more than the last."""
    resident = count(100, 3)
    monkeypatch.setattr(comparison, "cold_start", lambda *_: ColdStart(0, 200, next(resident)))
    monkeypatch.setattr(variants, "_why_no_pytorch", lambda gpu: "it is slow to load")

    def run(*models, **options):
        bench(list(models), device="cpu", threads=1, **options)
        return capsys.readouterr().out

    return run


def test_bench_writes_a_table_json_and_a_plot(tiny_folder, tmp_path):
    printed = succeed("moetrack", "bench", tiny_folder, *QUICK, "--one-camera", "--out", tmp_path).stdout
    report = json.loads((tmp_path / "bench.json").read_text())
    names = ["PyTorch", "Plain port, fp32", "exported", "exported, one camera"]
    assert ([row["name"] for row in report["rows"]], report["frames"]) == (names, 3)
    assert {"python", "numpy", "onnxruntime", "torch"} <= report["machine"]["versions"].keys()
    pytorch, port, _, last = report["rows"]
    assert pytorch["start"]["peak_megabytes"] > last["start"]["peak_megabytes"]
    cells = next(line for line in printed.splitlines() if "one camera" in line).replace("|", " ").split()
    assert cells[-2:] == [f"{one['timing']['mean_ms'] / last['timing']['mean_ms']:.2f}" for one in (pytorch, port)]
    assert (tmp_path / "bench.md").read_text() == printed
    assert cv2.imread(str(tmp_path / "bench.png")).std() > 10


def test_the_base_install_times_the_built_in_model_against_a_port_of_its_own_graphs():
    script = "import sys; sys.modules['torch'] = sys.modules['onnx'] = None; from moetrack.cli.main import main; main()"
    command = [sys.executable, "-c", script, "bench", *QUICK, "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [row["name"] for row in report["rows"]] == ["Plain port, int8", "built-in"]
    assert "PyTorch is not installed" in report["notes"][0] and "needs onnx" in report["notes"][1]


def test_real_sequences_give_success_beside_speed_at_equal_precision(quick_bench, tmp_path):
    frames = list(generated(6, (320, 240)))
    write_folder(tmp_path / "flight/rgb", [frame.rgb for frame in frames])
    write_folder(tmp_path / "flight/tir", [frame.tir for frame in frames])
    write_rows(tmp_path / "flight/groundtruth.txt", [(0, 0, 0, 0), *(frame.box for frame in frames[1:])])
    write_sequence(tmp_path / "one camera", sliding(3), ["rgb"])
    report = json.loads(quick_bench(data=[tmp_path], paper=True, as_json=True))
    port, default, paper = report["rows"]
    assert (report["footage"], report["frames"]) == ("flight", 3)
    assert default["plain_port"] == port["name"] and "int8 by quantize_dynamic" in port["description"]
    assert port["passes"] == paper["passes"] == 2
    assert default["success"] > 60 and port["success"] == approx(paper["success"], abs=5)


def test_another_installation_tracks_the_same_frames_and_is_a_yardstick(quick_bench):
    options = {"release": Path(sys.executable), "frames": 3, "size": "320x240", "pytorch": False}
    report = json.loads(quick_bench(as_json=True, **options))
    release, _, ours = report["rows"]
    assert (release["name"], release["passes"], report["notes"]) == (f"moetrack {version('moetrack')}", None, [])
    assert release["success"] == approx(ours["success"], abs=2) and release["timing"]["mean_ms"] > 0
    with pytest.raises(InputError, match="cannot track"):
        quick_bench(**options | {"release": Path(shutil.which("false"))})


def test_trackernano_is_set_against_one_camera(quick_bench):
    lines = quick_bench(nano=shared("data/peers"), frames=3, size="320x240").splitlines()
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines[3:9])
    nano, *_, ours = (dict(zip(heading, row, strict=True)) for row in rows)
    assert (nano["Whole frame, ms"], ours["Whole frame, ms"]) == ("TrackerNano", "built-in, one camera")
    assert float(ours["x TrackerNano"]) == approx(float(nano["Mean"]) / float(ours["Mean"]), rel=0.05)
    assert float(nano["Success"]) > 40


def test_the_baselines_can_be_of_a_model_that_is_not_timed(quick_bench, tiny_folder):
    port, ours = json.loads(quick_bench(baseline=tiny_folder, frames=3, size="160x120", as_json=True))["rows"]
    assert (ours["name"], ours["plain_port"]) == ("built-in", port["name"])
    assert "quantize_dynamic" in port["description"] and port["success"] < 40 < ours["success"]


def test_many_targets_are_timed_beside_separate_trackers(quick_bench, tiny_folder, monkeypatch):
    monkeypatch.setattr(variants, "TARGET_COUNTS", (1, 4))
    monkeypatch.setattr(variants, "SEPARATE_TRACKERS", 2)
    lines = quick_bench(tiny_folder, targets=True, frames=1).splitlines()
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines[3:8])
    columns = dict(zip(heading, zip(*rows, strict=True), strict=True))
    assert columns["Whole frame, ms"] == ("MultiTracker, 1", "MultiTracker, 4", "2 Trackers")
    assert columns["MB for each further"] == ("", "1.00", "6.00") and columns["Of separate trackers"][2] == "1.00"
    assert float(columns["Passes"][1]) >= 4


def test_the_generated_crowd_is_where_its_boxes_say():
    first, *_, last = generated_crowd(9, (320, 240))
    for (x, y, w, h), (later_x, later_y, _, _) in zip(first.boxes.astype(int), last.boxes.astype(int), strict=True):
        assert (first.rgb[y : y + h, x : x + w] == last.rgb[later_y : later_y + h, later_x : later_x + w]).all()
    assert len(np.unique(first.boxes, axis=0)) == 64 and (first.boxes != last.boxes).any()


def test_bad_requests_get_one_line(tiny_folder, tmp_path):
    assert "1920x1080" in refusal("moetrack", "bench", "--size", "4k")
    write_sequence(tmp_path / "flight", sliding(3), ["rgb"])
    for options, message in [
        ({"models": [tiny_folder, tmp_path / "absent"]}, "no model at"),
        ({"out": tiny_folder / "manifest.json"}, "is a file"),
        ({"targets": True, "blind": True}, "--targets times one model"),
        ({"data": [tmp_path / "flight"]}, "no sequence has both"),
    ]:
        with pytest.raises(MoETrackError, match=message):
            bench(**options)


def test_a_report_replaces_only_a_report(quick_bench, tiny_folder, tmp_path):
    mine, options = write_rows(tmp_path / "bench.md", ["notes"]), {"out": tmp_path, "frames": 1, "size": "64x64"}
    with pytest.raises(InputError, match="--overwrite"):
        quick_bench(tiny_folder, **options)
    assert mine.read_text() == "notes\n"
    quick_bench(tiny_folder, overwrite=True, **options)
    assert quick_bench(tiny_folder, **options) == mine.read_text()


def test_a_replay_does_the_built_in_models_passes_with_another_network(tmp_path):
    config = ModelConfig(width=64, depth=1, attention_heads=2, template_size=32, search_size=64, head_channels=(8,))
    save_weights(seeded.seeded_network(config), tmp_path / "seeded.safetensors")
    with closing(Replay(tmp_path / "seeded.safetensors", "cpu", 1)) as replay, closing(Ours(None, "cpu", 1)) as leader:
        repeated, original = everyone = Laps(replay), Laps(leader)
        frames = list(generated(10, (320, 240)))
        take_turns(everyone, frames[:6] + [replace(frame, tir=0 * frame.tir) for frame in frames[6:]])
    assert repeated.passes == original.passes and len(set(original.passes)) > 1
    assert repeated.success is None and min(frame["rest"] for frame in repeated.seconds) > 0


def test_contestants_take_turns_and_the_first_frame_of_each_is_scored_but_not_timed(monkeypatch):
    order = []

    class Named:
        def __init__(self, name):
            self.description = name

        def init(self, frame):
            pass

        def update(self, frame):
            order.append(self.description)
            return [(0, 0, 10, 10)]

        def work(self):
            return Work({"backbone": 0.25}, 2, uncounted_seconds=0.5)

    monkeypatch.setattr(timing, "perf_counter", count().__next__)
    truth = [(0, 0, 10, 10)] * 20 + [(0, 0, 0, 0)] * 4 + [(50, 0, 10, 10)] * 5
    assert len(truth) == frames_needed(25)
    everyone = [Laps(Named(name)) for name in "ab"]
    take_turns(everyone, (Frame(None, None, np.array([box], float)) for box in truth))
    turns = [(name, len(list(frames))) for name, frames in groupby(order)]
    assert turns == [("a", 11), ("b", 11), ("a", 11), ("b", 11), ("a", 6), ("b", 6)]
    assert everyone[0].seconds == [{"backbone": 0.25, "rest": 0.25}] * 25
    assert everyone[0].success == approx(2000 / 21 * 19 / 24)


def test_figures_by_hand():
    timing = Timing.of([{"crop": 0.001, "rest": milliseconds / 1000} for milliseconds in range(101)])
    assert timing.percentiles_ms == pytest.approx({"p50": 51, "p95": 96, "p99": 100})
    assert timing.frames_per_second == pytest.approx(1000 / 51)
    assert timing.stages_ms == pytest.approx({"crop": 1, "rest": 50})


def test_each_stage_is_timed_between_its_own_marks(tiny_folder, monkeypatch):
    monkeypatch.setattr(instrumented, "perf_counter", (number**2 for number in count()).__next__)
    with closing(Ours(tiny_folder, "cpu", 1, "paper")) as tracker:
        take_turns([Laps(tracker)], generated(3, (64, 64)))
        assert tracker.work() == Work({"crop": 25 - 16, "backbone": 36 - 25, "experts": 49 - 36}, passes=2)


@pytest.mark.parametrize(
    ("rails", "watts"),
    [(["VDD_IN", "VDD_CPU_GPU_CV", "VDD_SOC"], 5.0), (["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"], 30.0)],
)
def test_a_jetsons_power_is_the_sum_of_its_input_rails(tmp_path, rails, watts):
    assert PowerMeter.find(tmp_path) is None
    sensor = tmp_path / "1-0040" / "hwmon" / "hwmon1"
    sensor.mkdir(parents=True)
    for number, rail in enumerate(rails, 1):
        for name, text in (
            (f"in{number}_label", rail),
            (f"in{number}_input", 5000),
            (f"curr{number}_input", 1000 * number),
        ):
            (sensor / name).write_text(f"{text}\n")
    assert PowerMeter.find(tmp_path).mean_watts_during(lambda: time.sleep(0.1)) == watts


def test_each_script_prints_its_table(tiny_folder, capsys):
    def first_column():
        return [line.split("|")[1].strip() for line in capsys.readouterr().out.splitlines() if line.startswith("|")][2:]

    latency.latency(tiny_folder, "cpu", 1, frames=1)
    assert first_column()[::5] == ["640x480, following a car", "640x480, 240 px box", "3840x2160, 16 px box"]
    fps.fps(tiny_folder, "cpu", 1, frames=10)
    assert first_column() == ["2", "4", "6", "8", "10"]
    crops.crops(repeats=1)
    assert first_column() == [f"{side} px" for side in crops.BOX_SIDES]
