"""Judging, retreating and refusing, and the commands that do it."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
from onnx import numpy_helper

from moetrack import InputError, ModelError, Tracker
from moetrack.calibration.int8 import calibrate
from moetrack.calibration.layers import find_layers
from moetrack.calibration.settings import Int8Settings
from moetrack.export.build import BuildRequest, build_engines
from moetrack.export.exporter import export_model, load_graphs
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.store.folder import ModelFolder
from support.commands import refusal, succeed
from support.scripted import write_rows
from support.videos import write_folder, write_video

STILL = (140.0, 100.0, 40.0, 40.0)


def iou(a, b):
    shared = np.prod([max(0, min(a[k] + a[k + 2], b[k] + b[k + 2]) - max(a[k], b[k])) for k in (0, 1)])
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def test_the_cost_is_that_of_tracking_the_frames_held_out(steady_folder, hovering, tmp_path):
    data, (rgb, tir) = tmp_path / "still", hovering
    write_folder(data / "rgb", rgb)
    write_folder(data / "tir", tir)
    write_rows(data / "groundtruth.txt", [STILL] * len(rgb))
    out = tmp_path / "int8"
    tracking = export_model(steady_folder, out, "int8", int8=Int8Settings((data,))).calibration.tracking

    def success(model):
        with Tracker(model, device="cpu") as tracker:
            tracker.init(rgb[15], tir[15], STILL)
            return 100 * np.mean(
                [iou(tracker.update(*pair).box, STILL) for pair in zip(rgb[16:], tir[16:], strict=True)]
            )

    assert tracking.frames == 29 and tracking.float32 != tracking.int8
    assert (tracking.float32, tracking.int8) == pytest.approx((success(steady_folder), success(out)), abs=1e-6)


def test_one_unlabelled_pair_and_a_box_are_enough_without_pytorch(steady_folder, hovering, tmp_path):
    (unlabelled := tmp_path / "hovering").mkdir()
    write_video(unlabelled / "visible.mp4", hovering[0])
    write_video(unlabelled / "infrared.mp4", [np.dstack([one] * 3) for one in hovering[1]])
    script = "import sys; sys.modules['torch'] = None; from moetrack.cli.main import main; main()"
    options = ["--precision", "int8", "--calibration-data", unlabelled, "--calibration-box", "140,100,40,40"]
    command = [sys.executable, "-c", script, "export", steady_folder, "--out", tmp_path / "int8", *options]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    assert "on 29 frames not calibrated on" in process.stdout and "times as fast" in process.stdout
    assert ModelFolder.open(tmp_path / "int8").manifest.calibration.modalities == ("rgb", "tir")
    assert "int8" in Tracker(tmp_path / "int8", device="cpu").description


def test_a_model_that_cannot_track_is_judged_by_its_maps_and_says_so(tiny_folder, unlabelled, tmp_path):
    options = ["--precision", "int8", "--calibration-data", unlabelled, "--calibration-box", "140,100,40,40"]
    printed = succeed("moetrack", "export", tiny_folder, "--out", tmp_path / "int8", *options).stdout
    assert "float32 itself cannot track this data" in printed
    assert ModelFolder.open(tmp_path / "int8").manifest.calibration.tracking is None


def test_cameras_that_differ_are_calibrated_through_their_alignment(tiny_folder, scene, tmp_path):
    write_folder(tmp_path / "data" / "rgb", (frame.rgb for frame in scene))
    write_folder(tmp_path / "data" / "tir", (frame.tir[::2, ::2] for frame in scene))
    halved = Alignment(rgb_size=(320, 240), tir_size=(160, 120), matrix=((0.5, 0, 0), (0, 0.5, 0)))
    halved.save(tmp_path / "rig.json")
    settings = Int8Settings((tmp_path / "data",), (STILL,), alignment=tmp_path / "rig.json", black_hot=True)
    assert export_model(tiny_folder, tmp_path / "out", "int8", int8=settings).calibration.modalities == ("rgb", "tir")
    assert settings.arguments[-3:] == ["--alignment", str(tmp_path / "rig.json"), "--black-hot"]


def test_the_sensitive_layer_is_the_one_left_in_float(tiny_folder, moving, tethered):
    """Two hidden units are made twins, with huge weights that cancel. Eight bits cannot also hold the small ones."""
    folder = ModelFolder.open(tiny_folder)
    graphs = load_graphs(folder)
    fc1, fc2 = find_layers(graphs["backbone"], "cpu")[2:4]
    for tensor in (fc1.stored_weights, fc1.bias, fc2.stored_weights):
        values = numpy_helper.to_array(tensor).copy()
        if tensor is fc2.stored_weights:
            values[0], values[1] = 3000, -3000
        else:
            values[..., 1] = values[..., 0]
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    record = calibrate(folder, graphs, Int8Settings((moving,), budget=0.5)).record
    assert record.layers_in_float == (f"backbone/{fc2.name}",)
    assert record.map_error <= 0.025


def test_a_model_over_budget_is_refused_and_leaves_nothing(tiny_folder, moving, tmp_path):
    with pytest.raises(ModelError, match=r"over the budget of 0\.01"):
        export_model(tiny_folder, tmp_path / "int8", "int8", int8=Int8Settings((moving,), budget=0.01))
    assert not any(tmp_path.iterdir())


def test_int8_engines_build_and_name_the_command_that_rebuilds_them(tiny_folder, moving, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    arguments = [tiny_folder, "--precision", "int8", "--out", tmp_path / "out", "--calibration-data", moving]
    process = succeed("trt-build", *arguments, "--budget", "2.0", "--json")
    report, manifest = json.loads(process.stdout), ModelFolder.open(tmp_path / "out").manifest
    assert (process.stderr, manifest.precision, manifest.calibration.target) == ("", "int8", "tensorrt")
    assert report["calibration"]["layers_in_int8"] == 8
    assert shlex.split(manifest.engine.command) == ["trt-build", *map(str, arguments), "--budget", "2.0"]


def test_graphs_calibrated_elsewhere_build_only_if_they_are_tensorrts(
    tiny_folder, moving, tethered, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    for target in ("cpu", "tensorrt"):
        export_model(tiny_folder, tmp_path / target, "int8", int8=Int8Settings((moving,), target=target))
    built = build_engines(BuildRequest(tmp_path / "tensorrt", "int8", tmp_path / "engines"))
    assert built.calibration == ModelFolder.open(tmp_path / "tensorrt").manifest.calibration
    with pytest.raises(InputError, match="quantised for the CPU"):
        build_engines(BuildRequest(tmp_path / "cpu", "int8", tmp_path / "engines"))
    with pytest.raises(InputError, match="already int8"):
        export_model(tmp_path / "cpu", tmp_path / "again", "int8", int8=Int8Settings((moving,)))


def test_bad_requests_name_their_remedy(tiny_folder, moving, unlabelled, tmp_path):
    cases = [
        ("int8", None, "--calibration-data PATH"),
        ("fp16", Int8Settings((moving,)), "give --precision int8"),
        ("int8", Int8Settings((unlabelled,)), "--calibration-box x,y,w,h"),
        ("int8", Int8Settings((moving,), (STILL,)), "left over"),
        ("int8", Int8Settings((unlabelled,), ((900, 900, 9, 9),)), "outside the 320x240 picture"),
        ("int8", Int8Settings((unlabelled / "visible.mp4",), (STILL,)), "is a file"),
        ("int8", Int8Settings((tmp_path / "absent",)), "does not exist"),
    ]
    for precision, settings, message in cases:
        with pytest.raises(InputError, match=message):
            export_model(tiny_folder, tmp_path / "out", precision, int8=settings)
    assert "0 to 100" in refusal("trt-build", "--precision", "int8", "--calibration-data", moving, "--budget", "nan")
    assert "add --calibration-data" in refusal("moetrack", "export", "--out", tmp_path / "out", "--budget", "2")
    assert not any(tmp_path.iterdir())
