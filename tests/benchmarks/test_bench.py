"""That the benchmarks measure what they say. How fast anything is, they do not judge."""

import json
import subprocess
import sys
import time
from itertools import count, groupby

import cv2
import pytest

from moetrack.benchmarks import comparison, crops, fps, instrumented, latency, seeded
from moetrack.benchmarks.cold_start import ColdStart
from moetrack.benchmarks.machine import PowerMeter
from moetrack.benchmarks.timing import Run, Timing
from moetrack.benchmarks.variants import Field, Variant
from moetrack.model.weights import save_weights
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.synthetic.scene import aerial_scene
from support.commands import refusal, succeed

QUICK = ["--frames", "3", "--threads", "1", "--size", "160x120", "--device", "cpu"]


def test_bench_writes_a_table_json_and_a_plot(tiny_folder, tmp_path):
    printed = succeed("moetrack", "bench", tiny_folder, *QUICK, "--one-camera", "--out", tmp_path).stdout
    report = json.loads((tmp_path / "bench.json").read_text())
    assert [row["name"] for row in report["rows"]] == ["PyTorch", "Plain port", "exported", "exported, one camera"]
    assert {"python", "numpy", "onnxruntime", "torch"} <= report["machine"]["versions"].keys()
    pytorch, *_, last = report["rows"]
    assert pytorch["start"]["peak_megabytes"] > last["start"]["peak_megabytes"]
    ratio = last["timing"]["frames_per_second"] / pytorch["timing"]["frames_per_second"]
    assert f" {ratio:.2f} |" in next(line for line in printed.splitlines() if "one camera" in line)
    assert (tmp_path / "bench.md").read_text() == printed
    assert cv2.imread(str(tmp_path / "bench.png")).std() > 10


def test_without_pytorch_only_its_baseline_is_missing(tiny_folder):
    script = "import sys; sys.modules['torch'] = sys.modules['onnx'] = None; from moetrack.cli.main import main; main()"
    command = [sys.executable, "-c", script, "bench", tiny_folder, *QUICK, "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [row["name"] for row in report["rows"]] == ["Plain port", "exported"]
    assert "PyTorch is not installed" in report["notes"][0]


def test_bad_requests_get_one_line(tiny_folder, tmp_path):
    assert "1920x1080" in refusal("moetrack", "bench", "--size", "4k")
    assert "no model at" in refusal("moetrack", "bench", tiny_folder, tmp_path / "absent")
    assert "is a file" in refusal("moetrack", "bench", "--out", tiny_folder / "manifest.json")


def test_the_blind_row_of_seeded_weights_pays_for_its_probes(tmp_path, monkeypatch):
    config = ModelConfig(width=64, depth=1, attention_heads=2, template_size=32, search_size=64, head_channels=(8,))
    save_weights(seeded.seeded_network(config), tmp_path / "seeded.safetensors")
    results, update = [], instrumented.Tracker.update
    monkeypatch.setattr(instrumented.Tracker, "update", lambda *frame: results.append(update(*frame)))
    blind = instrumented.InstrumentedTracker(tmp_path / "seeded.safetensors", "cpu", None, "field", "blind")
    Run(blind, list(aerial_scene(4, (160, 120), blinding=False))).skip(40)
    assert {result.state for result in results} == {"tracking"}
    assert sum("tir" in result.scores for result in results[20:]) == 2


def test_variants_take_turns(monkeypatch):
    order = []

    class Named:
        def __init__(self, name):
            self.description = name

        def update(self, frame):
            order.append(self.description)

        init = close = lambda *_: None
        stage_seconds = dict

    monkeypatch.setattr(comparison, "cold_start", lambda *_: ColdStart(0, None))
    field = Field([Variant(name, lambda name=name: Named(name), warm_up=0) for name in "ab"], None, [])
    comparison.compare(field, (64, 64), 25, None)
    turns = [(name, len(list(frames))) for name, frames in groupby(order)]
    assert turns == [("a", 11), ("b", 11), ("a", 11), ("b", 11), ("a", 6), ("b", 6)]


def test_figures_by_hand():
    timing = Timing.of([{"crop": 0.001, "rest": milliseconds / 1000} for milliseconds in range(101)])
    assert timing.percentiles_ms == pytest.approx({"p50": 51, "p95": 96, "p99": 100})
    assert timing.frames_per_second == pytest.approx(1000 / 51)
    assert timing.stages_ms == pytest.approx({"crop": 1, "rest": 50})


def test_each_stage_is_timed_between_its_own_marks(tiny_folder, monkeypatch):
    monkeypatch.setattr(instrumented, "perf_counter", (number**2 for number in count()).__next__)
    tracker = instrumented.InstrumentedTracker(tiny_folder, "cpu", 1, "paper")
    Run(tracker, list(aerial_scene(3, (64, 64)))).skip(2)
    assert tracker.stage_seconds() == {"crop": 25 - 16, "backbone": 36 - 25, "experts": 49 - 36}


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
    assert first_column()[::4] == ["640x480, 16 px box", "1920x1080, 135 px box", "3840x2160, 1080 px box"]
    fps.fps(tiny_folder, "cpu", 1, frames=10)
    assert first_column() == ["2", "4", "6", "8", "10"]
    crops.crops(repeats=1)
    assert first_column() == [f"{side} px" for side in crops.BOX_SIDES]
