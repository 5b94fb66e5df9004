"""Real engines, built by TensorRT-RTX, which needs no GPU for that. tests/gpu runs engines."""

import json
import shlex
import subprocess
import sys

import onnx
import pytest

from moetrack import DeviceError, ModelError, Tracker
from moetrack.export.build import BuildRequest, build_engines
from moetrack.export.engine_builder import EngineBuilder
from moetrack.runtime.backends.tensorrt_library import load_library
from moetrack.runtime.store.engine_cache import has_engines
from moetrack.runtime.store.folder import BUILTIN_FOLDER, ModelFolder
from support.commands import refusal, succeed


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("MOETRACK_CACHE", str(tmp_path / "cache"))


def test_the_built_in_model_builds_without_pytorch_or_onnx_runtime_and_says_it_has_not_run():
    script = "import sys; sys.modules.update(torch=None, onnxruntime=None)"
    script += "; from moetrack.cli.main import trt_build_main; trt_build_main()"
    process = subprocess.run([sys.executable, "-c", script, "--precision", "fp16"], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    assert "have not been run" in process.stdout
    assert has_engines(BUILTIN_FOLDER)


def test_weights_become_plain_plans_with_the_command_that_rebuilds_them(tiny_weights, tiny_folder, tmp_path):
    out = tmp_path / "mes moteurs"
    report = json.loads(succeed("trt-build", tiny_weights, "--out", out, "--json").stdout)
    assert (report["path"], report["precision"], report["trial"]) == (str(out), "fp16", None)
    folder = ModelFolder.open(out)
    assert shlex.split(folder.manifest.engine.command) == [
        "trt-build",
        str(tiny_weights),
        "--precision",
        "fp16",
        "--out",
        str(out),
    ]
    graph = (tiny_folder / "rgb.onnx").read_bytes()
    bare = EngineBuilder(load_library("TensorRT-RTX"), None).build("rgb", graph, 1, lambda share: None)
    assert {folder.read_part(part)[:8] for part in ("backbone", "rgb", "tir", "fused")} == {bare[:8]}
    with pytest.raises(DeviceError, match="need a GPU"):
        Tracker(out, device="cpu")
    assert "holds engines" in refusal("trt-build", out)


def test_every_batch_size_shares_one_copy_of_the_weights():
    graph = ModelFolder.open(BUILTIN_FOLDER).read_part("backbone")
    plan = EngineBuilder(load_library("TensorRT-RTX"), None).build("backbone", graph, 4, lambda share: None)
    layers = [
        tensor.raw_data for tensor in onnx.load_from_string(graph).graph.initializer if list(tensor.dims) == [192, 768]
    ]
    assert [plan.count(weights[:64]) for weights in layers] == [1] * 6


def test_progress_is_reported_for_every_part(tiny_folder, tmp_path):
    shares = {}
    build_engines(BuildRequest(tiny_folder, out=tmp_path / "out"), lambda stage, share: shares.update({stage: share}))
    assert all(0 < shares[f"Building the {part} engine"] <= 1 for part in ("backbone", "rgb", "tir", "fused"))


def test_an_interrupted_build_leaves_nothing(tiny_folder, tmp_path):
    def interrupt(stage, share):
        if "tir" in stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_engines(BuildRequest(tiny_folder, out=tmp_path / "out" / "engines"), interrupt)
    assert not any((tmp_path / "out").glob("*"))


def test_the_parsers_own_error_is_shown(tiny_folder):
    graph = onnx.load(tiny_folder / "rgb.onnx")
    graph.graph.node[1].op_type = "Levitate"
    with pytest.raises(ModelError, match=r"cannot parse the rgb graph .*Levitate"):
        EngineBuilder(load_library("TensorRT-RTX"), None).build("rgb", graph.SerializeToString(), 1, lambda share: None)


def test_bad_requests_get_one_line(tmp_path):
    assert "no model at" in refusal("trt-build", tmp_path / "absent")
    assert "no manifest.json" in refusal("trt-build", tmp_path)
    assert "moetrack export" in refusal("trt-build", "--device", "cpu")
    refusal("trt-build", "--device", "cuda")
    assert "2 to 128 rows" in refusal("trt-build", "--max-batch", "1")
