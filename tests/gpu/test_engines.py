"""From `trt-build` to a tracker that finds its engines, or refuses them."""

import importlib
import json
import re
import shutil
import sys
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from gpu.helpers import EACH_PRODUCT, follow
from gpu.stand_in import driver

from moetrack import DeviceError, ModelError, Tracker
from moetrack.cli.main import main, trt_build_main
from moetrack.evaluation.measures import overlap
from moetrack.runtime.backends.gpu import Gpu, find_gpu
from moetrack.runtime.backends.tensorrt_library import load_library
from moetrack.runtime.libraries import load_onnx_runtime
from moetrack.runtime.store.engine_cache import cache_root, has_engines
from moetrack.runtime.store.folder import BUILTIN_FOLDER, PROBE, ModelFolder
from moetrack.runtime.store.identity import digest_of
from moetrack.runtime.store.manifest import MANIFEST
from support.archives import unpack_release
from support.shared import shared


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs in this process, where the stand-in is. Returns what was printed."""

    def run(entry_point, *arguments):
        monkeypatch.setattr(sys, "argv", ["moetrack", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            entry_point()
        assert ending.value.code == 0
        return capfd.readouterr()

    return run


@pytest.fixture
def stand_in():
    """Its engines' module, which a machine with a real GPU need not be able to import."""
    return importlib.import_module("gpu.stand_in.engines")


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

    printed = command(trt_build_main, "--precision", "fp16", "--max-batch", "3").out
    assert "for batches of 1, 2, 3 rows" in printed and re.search("Attention is (not )?fused", printed)
    trial = re.search(r"On the (.+), over \d+ generated frames: mean IoU (\S+) with .*, (\d+) frames a second", printed)
    assert trial[1] == gpu.name and float(trial[2]) > 0.8 and int(trial[3]) > 0

    with Tracker() as tracker:
        assert re.fullmatch(rf"{product} [\d.]+, fp16, on {re.escape(gpu.name)}", tracker.description)
    assert track() == tracker.description


@pytest.mark.parametrize("product", ["TensorRT"])
def test_real_video_is_tracked_as_on_a_jetson_whose_onnx_runtime_aborts(tensorrt, command, monkeypatch, tmp_path):
    sequence = shared("data/rgbt/GTOT/Quarreling")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    load_onnx_runtime.cache_clear()
    command(trt_build_main, "--precision", "fp16")
    sources = ["--rgb", sequence / "v", "--tir", sequence / "i", "--box", "199,108,17,45"]
    assert command(main, "track", *sources, "--out", tmp_path / "boxes.txt").err.startswith("TensorRT ")
    assert overlap(np.loadtxt(tmp_path / "boxes.txt", delimiter=","), np.loadtxt(sequence / "init.txt")).mean() >= 0.75


def in_fused_attention(stand_in, graph, output):
    output *= np.nan if stand_in.attention_is_fp16(graph) else 1


def in_the_last_row_of_a_large_fp16_batch(stand_in, graph, output):
    output[-1] *= 0.5 if b"/fp16" in graph and len(output) == 8 else 1


@pytest.mark.stand_in_only
@pytest.mark.parametrize(
    ("fault", "given", "forms"),
    [
        (in_fused_attention, "fp32", ["fp16", "fp16 with float32 attention"]),
        (in_the_last_row_of_a_large_fp16_batch, "fp32", ["fp16", "fp16 with float32 attention", "fp32"]),
        (in_the_last_row_of_a_large_fp16_batch, "fp16", ["fp16", "fp16 with float32 attention", "fp32"]),
    ],
)
def test_engines_that_miss_their_probe_give_way_to_safer_ones(
    stand_in, command, tiny_folder, fault, given, forms, monkeypatch, tmp_path
):
    command(main, "export", tiny_folder, "--precision", given, "--out", tmp_path / "model")
    monkeypatch.setattr(stand_in, "miscompute", partial(fault, stand_in))
    printed = command(trt_build_main, tmp_path / "model", "--precision", "fp16").out
    assert re.findall("Not kept: (.*) (?:missed the probe|gave values)", printed) == forms[:-1]
    assert f"Built {forms[-1]} engines" in printed and "Attention is not fused" in printed
    assert re.search(r"takes [\d.]+ ms, where fp16 took [\d.]+ ms", printed)
    with Tracker(tmp_path / "model", device="cuda") as tracker:
        assert f", {forms[-1][:4]}, on " in tracker.description


@pytest.mark.stand_in_only
def test_an_int8_folder_whose_engines_fail_gives_way_to_fp16(stand_in, command, monkeypatch, tmp_path):
    unpack_release("0.3.0", tmp_path)
    arguments = tmp_path / "int8-tensorrt", "--precision", "int8", "--max-batch", "2", "--json"
    assert json.loads(command(trt_build_main, *arguments).out)["precision"] == "int8"

    def in_int8(graph, output):
        if "QuantizeLinear" in stand_in.operators(graph):
            output.fill(np.nan)

    monkeypatch.setattr(stand_in, "miscompute", in_int8)
    built = json.loads(command(trt_build_main, *arguments).out)
    assert [attempt["form"] for attempt in built["attempts"]] == ["int8", "fp16"]
    assert (built["precision"], built["calibration"]) == ("fp16", None)


@pytest.mark.stand_in_only
def test_if_no_form_is_right_nothing_is_kept_and_the_advice_is_new(stand_in, tiny_folder, monkeypatch):
    from moetrack.export.build import BuildRequest, build_engines

    monkeypatch.setattr(stand_in, "miscompute", lambda graph, output: output.fill(0.5))
    with pytest.raises(ModelError, match=r"no form .*; fp32 missed the probe .*; try --max-batch 2, another version"):
        build_engines(BuildRequest(tiny_folder))
    assert not has_engines(tiny_folder)


@pytest.mark.stand_in_only
def test_a_retuned_model_keeps_its_engines_and_its_own_tuned_values(command, tiny_folder, tmp_path):
    model = shutil.copytree(tiny_folder, tmp_path / "model")
    built = json.loads(command(trt_build_main, model, "--json").out)
    assert built["trial"]["fused_attention"] and [one["fault"] for one in built["attempts"]] == [None]
    with Tracker(model, device="cuda") as before, Tracker(built["path"]) as direct:
        assert before.fingerprint == direct.fingerprint
    fields = json.loads((model / MANIFEST).read_text())
    fields["config"]["driving"]["least_confidence"] = 0.125
    (model / MANIFEST).write_text(json.dumps(fields))
    with Tracker(model, device="cuda") as after:
        assert after.config.driving.least_confidence == 0.125 and after.fingerprint != before.fingerprint


@pytest.mark.stand_in_only
def test_engines_that_0_3_0_cached_still_run(tiny_folder, clip, tmp_path):
    """They have one profile, open from one row to two in the backbone, and their manifest names no batch sizes."""
    from moetrack.export.build import BuildRequest, build_engines  # A GPU machine need not have onnx.

    engines = build_engines(BuildRequest(tiny_folder, "fp32", tmp_path / "engines")).path
    old = shutil.copytree(engines, cache_root() / "engines" / digest_of(tiny_folder) / "any-gpu")
    for plan in old.glob("*.engine"):
        line, _, graph = plan.read_bytes().partition(b"\n")
        header = json.loads(line)
        one, most = header["profiles"][0], header["profiles"][plan.stem == "backbone"]
        header["profiles"] = [{name: [one[name][0], *most[name][1:]] for name in one}]
        plan.write_bytes(json.dumps(header).encode() + b"\n" + graph)
    reseal(old, batch_sizes=None)
    with Tracker(tiny_folder, device="cuda", policy="paper") as tracker, Tracker(engines, policy="paper") as today:
        np.testing.assert_allclose(*([one.box for one in follow(each, clip)] for each in (tracker, today)), atol=0.01)


@pytest.mark.stand_in_only
def test_the_engine_for_a_weights_file_is_found_by_its_content(gpu, command, track, tiny_weights, tmp_path):
    command(trt_build_main, tiny_weights, "--precision", "fp32")
    moved = shutil.copy(tiny_weights, tmp_path / "moved.safetensors")
    with Tracker(moved) as tracker:
        assert tracker.description.startswith("TensorRT-RTX") and tracker.description.endswith(gpu.name)
    assert track("--model", moved) == tracker.description


@pytest.mark.stand_in_only
def test_a_turing_gpu_refuses_engines_built_elsewhere_and_runs_its_own(engines, tiny_folder, command, monkeypatch):
    monkeypatch.setattr(driver, "capability", (7, 5))
    find_gpu.cache_clear()
    with pytest.raises(ModelError, match="rebuild it: trt-build"):
        Tracker(engines)
    assert "On the Stand-in GPU" in command(trt_build_main, tiny_folder, "--precision", "fp16").out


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
