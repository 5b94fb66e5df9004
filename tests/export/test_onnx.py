"""The exported graphs' form, and the care taken over the folder that holds them."""

import shutil
from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from moetrack import InputError, ModelError, Tracker
from moetrack.export import tracing
from moetrack.export.exporter import export_model
from moetrack.model.weights import load_weights
from moetrack.runtime.backends.onnx_runtime import open_session
from support.commands import refusal
from support.networks import TINY, seeded_network
from support.shared import CHECKOUT


def test_norms_are_whole_and_batch_norm_is_folded(tiny_folder):
    backbone = Counter(node.op_type for node in onnx.load(tiny_folder / "backbone.onnx").graph.node)
    assert backbone["LayerNormalization"] == 2 * TINY.depth + 1
    assert not backbone.keys() & {"ReduceMean", "Sqrt", "Pow"}
    head = Counter(node.op_type for node in onnx.load(tiny_folder / "fused.onnx").graph.node)
    assert head["Conv"] == 3 and not head.keys() & {"BatchNormalization", "Mul", "Div"}


def test_onnx_runtime_runs_each_gelu_as_one_pass(tiny_folder, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(tiny_folder / "backbone.onnx", options)
    kinds = [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node]
    assert "Erf" not in kinds and sum("Gelu" in kind for kind in kinds) == TINY.depth


def test_attention_is_matmul_softmax_matmul(tiny_folder):
    nodes = onnx.load(tiny_folder / "backbone.onnx").graph.node
    softmaxes = [node for node in nodes if node.op_type == "Softmax"]
    assert len(softmaxes) == TINY.depth
    for softmax in softmaxes:
        assert [node.op_type for node in nodes if softmax.input[0] in node.output] == ["MatMul"]
        assert [node.op_type for node in nodes if softmax.output[0] in node.input] == ["MatMul"]


@pytest.mark.parametrize("batch", [1, 5])
def test_the_backbone_takes_any_batch(tiny_weights, tiny_folder, batch):
    inputs = {"templates": torch.randn(batch, *TINY.templates_shape), "search": torch.randn(batch, *TINY.search_shape)}
    session = open_session((tiny_folder / "backbone.onnx").read_bytes())
    (features,) = session.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
    np.testing.assert_allclose(features, load_weights(tiny_weights).backbone(**inputs).detach(), atol=1e-4)


def test_graphs_hold_no_paths_of_this_machine(tiny_folder):
    assert not any(str(CHECKOUT).encode() in file.read_bytes() for file in tiny_folder.iterdir())


def test_an_export_that_disagrees_with_pytorch_is_not_kept(tiny_weights, tiny_folder, tmp_path, monkeypatch):
    def traced(network, part):
        return onnx.load(tiny_folder / f"{part}.onnx") if part != "tir" else trace(seeded_network(TINY, 1), part)

    trace, out = tracing.trace, shutil.copytree(tiny_folder, tmp_path / "model")
    monkeypatch.setattr(tracing, "trace", traced)
    with pytest.raises(ModelError, match="differ from PyTorch"):
        export_model(tiny_weights, out, "fp32")
    assert list(tmp_path.iterdir()) == [out]
    assert all((out / file.name).read_bytes() == file.read_bytes() for file in tiny_folder.iterdir())


def test_an_earlier_export_is_replaced_but_nothing_else_is(tiny_folder, tmp_path):
    out = tmp_path / "new" / "model"
    export_model(tiny_folder, out, "fp32")
    export_model(tiny_folder, out, "fp16")
    assert "fp16" in Tracker(out, device="cpu").description
    with pytest.raises(InputError, match="model to convert"):
        export_model(out, out, "fp16")
    with pytest.raises(InputError, match="already fp16"):
        export_model(out, tmp_path / "widened", "fp32")
    (out / "notes.txt").write_text("mine")
    assert "notes.txt" in refusal("moetrack", "export", tiny_folder, "--out", out)
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["manifest.json", "backbone.onnx", "fused.onnx"])
@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_a_damaged_folder_is_refused(tiny_folder, tmp_path, name, damage):
    file = shutil.copytree(tiny_folder, tmp_path / "model") / name
    file.unlink() if damage == "missing" else file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(ModelError, match=f"{name}.*moetrack export"):
        Tracker(file.parent, device="cpu")
