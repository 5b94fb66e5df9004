"""From `trt-build` to a tracker that finds its engines, or refuses them."""

import json
import re
import shutil
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from gpu.helpers import EACH_PRODUCT
from gpu.stand_in import driver

from moetrack import DeviceError, ModelError, Tracker
from moetrack.cli.main import main, trt_build_main
from moetrack.runtime.backends.gpu import Gpu, find_gpu
from moetrack.runtime.backends.tensorrt_library import load_library
from moetrack.runtime.store.folder import BUILTIN_FOLDER, PROBE, ModelFolder
from moetrack.runtime.store.manifest import MANIFEST


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs in this process, where the stand-in is. Returns what was printed."""

    def run(entry_point, *arguments):
        monkeypatch.setattr(sys, "argv", ["moetrack", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            entry_point()
        assert ending.value.code == 0
        return capsys.readouterr()

    return run


@pytest.fixture
def track(command, clip, tmp_path):
    """Runs `moetrack track`, and returns the back end that it names."""

    def run(*options):
        (frames := tmp_path / "frames").mkdir()
        for index, frame in enumerate(clip[:3]):
            cv2.imwrite(str(frames / f"{index}.png"), frame.rgb)
        printed = command(main, "track", "--rgb", frames, "--box", ",".join(map(str, clip[0].box)), *options)
        assert len(printed.out.splitlines()) == 3
        return printed.err.splitlines()[0]

    return run


@EACH_PRODUCT
def test_a_build_ends_with_its_trial_and_is_then_found(gpu, tensorrt, product, command, track):
    with Tracker() as tracker:
        assert f"on the CPU (this model has no engine for the {gpu.name}; build one: trt-build" in tracker.description
    with pytest.raises(DeviceError, match="build one: trt-build --precision fp16"):
        Tracker(device="cuda")

    printed = command(trt_build_main, "--precision", "fp16").out
    trial = re.search(r"On the (.+), over \d+ generated frames: mean IoU (\S+) with .*, (\d+) frames a second", printed)
    assert trial[1] == gpu.name and float(trial[2]) > 0.8 and int(trial[3]) > 0

    with Tracker() as tracker:
        assert re.fullmatch(rf"{product} [\d.]+, fp16, on {re.escape(gpu.name)}", tracker.description)
    assert track() == tracker.description


@pytest.mark.stand_in_only
def test_the_engine_for_a_weights_file_is_found_by_its_content(gpu, command, track, tiny_weights, tmp_path):
    command(trt_build_main, tiny_weights, "--precision", "fp32")
    moved = shutil.copy(tiny_weights, tmp_path / "moved.safetensors")
    with Tracker(moved) as tracker:
        assert tracker.description.startswith("TensorRT-RTX") and tracker.description.endswith(gpu.name)
    assert track("--model", moved) == tracker.description


@pytest.mark.stand_in_only
def test_a_turing_gpu_refuses_engines_built_elsewhere_and_runs_its_own(engines, command, monkeypatch):
    monkeypatch.setattr(driver, "capability", (7, 5))
    find_gpu.cache_clear()
    with pytest.raises(ModelError, match="rebuild it: trt-build"):
        Tracker(engines)
    assert "On the Stand-in GPU" in command(trt_build_main, "--precision", "fp16").out


@pytest.mark.stand_in_only
def test_the_real_tensorrt_rtx_refuses_float32_on_turing_with_a_remedy():
    from gpu.stand_in.engines import real

    from moetrack.export.engine_builder import EngineBuilder

    library = replace(load_library("TensorRT-RTX"), bindings=real)
    builder, graph = EngineBuilder(library, Gpu(0, "RTX 2080", (7, 5), None)), BUILTIN_FOLDER / "backbone.onnx"
    with pytest.raises(ModelError, match=r"Turing .*; on this GPU, build with --precision fp16"):
        builder.build("backbone", graph.read_bytes(), 2, lambda share: None)


def reseal(path, **changes):
    """Make the checksums right again, so that the fault has to be found by other means."""
    manifest = ModelFolder.open(path).manifest
    (path / MANIFEST).unlink()
    ModelFolder.seal(path, manifest.config, manifest.precision, manifest.engine.model_copy(update=changes))


def truncate(path):
    plan = (path / "tir.engine").read_bytes()
    (path / "tir.engine").write_bytes(plan[: len(plan) // 2])


def truncate_unnoticed(path):
    truncate(path)
    reseal(path)


def expect_other_maps(path):
    arrays = dict(np.load(path / PROBE))
    np.savez(path / PROBE, **{**arrays, "fused_maps": 2 * arrays["fused_maps"]})
    reseal(path)


FAULTS = {
    "has a truncated or altered tir.engine": truncate,
    "cannot be loaded by TensorRT": truncate_unnoticed,
    "8.6.1, and": lambda path: reseal(path, version="8.6.1"),
    "was made for the Other GPU": lambda path: reseal(path, gpu="Other GPU (sm 75)"),
    "disagrees with its probe": expect_other_maps,
}


@EACH_PRODUCT
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_engine_is_refused_with_the_command_that_rebuilds_it(engines, fault, tmp_path):
    damaged = shutil.copytree(engines, tmp_path / "damaged")
    FAULTS[fault](damaged)
    with pytest.raises(ModelError, match=fault) as refusal:
        Tracker(damaged)
    rebuild = json.loads((engines / MANIFEST).read_text())["engine"]["command"]
    assert str(refusal.value).endswith(f"; rebuild it: {rebuild}") and rebuild.startswith("trt-build")
    assert "\n" not in str(refusal.value) and "no reason given" not in str(refusal.value)
