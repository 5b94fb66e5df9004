"""FP16 graphs run by ONNX's reference evaluator, which, unlike ONNX Runtime on a CPU, really computes in 16 bits."""

import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from moetrack.export.exporter import export_model
from moetrack.export.fp16 import to_fp16
from moetrack.model.weights import save_weights
from support.networks import TINY, seeded_network

INPUTS = {
    "templates": torch.randn(2, *TINY.templates_shape, generator=torch.manual_seed(1)),
    "search": torch.randn(2, *TINY.search_shape, generator=torch.manual_seed(2)),
}


class LayerNormalization(OpRun):
    """As the engines that do not widen it: in the type of its input."""

    def _run(self, x, scale, bias, axis, epsilon, stash_type):
        centred = x - x.mean(axis, keepdims=True)
        return (
            centred / np.sqrt((centred * centred).mean(axis, keepdims=True) + x.dtype.type(epsilon)) * scale + bias,
        )


def worst_error(model, network):
    with np.errstate(all="ignore"):
        (features,) = ReferenceEvaluator(model, new_ops=[LayerNormalization]).run(
            None, {name: tensor.numpy() for name, tensor in INPUTS.items()}
        )
    assert features.dtype == np.float32
    return np.abs(features - network.backbone(**INPUTS).detach().numpy()).max()


def product_types(model):
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    types = {value.name: value.type.tensor_type.elem_type for value in graph.value_info}
    return [types[node.output[0]] for node in graph.node if node.op_type in ("MatMul", "Gemm", "Conv")]


def test_a_mild_network_multiplies_only_in_fp16(tiny_folder, tmp_path):
    export_model(tiny_folder, tmp_path / "half", "fp16")
    for part in ("backbone", "rgb", "tir", "fused"):
        assert set(product_types(onnx.load(tmp_path / "half" / f"{part}.onnx"))) == {onnx.TensorProto.FLOAT16}
    assert worst_error(onnx.load(tmp_path / "half" / "backbone.onnx"), seeded_network(TINY)) < 0.02


@pytest.mark.parametrize("outlier", [3000, 90000])
def test_what_would_overflow_stays_in_float32(tmp_path, outlier):
    """Trained ViTs grow a few enormous channels in the residual stream, and their last blocks take them out again."""
    network = seeded_network(TINY)
    with torch.no_grad():
        network.backbone.search_position[..., :2] += outlier
        network.backbone.blocks[-1].fc2.bias[:2] -= outlier
    save_weights(network, tmp_path / "weights.safetensors")
    export_model(tmp_path / "weights.safetensors", tmp_path / "full", "fp32")
    export_model(tmp_path / "full", tmp_path / "half", "fp16")

    half = onnx.load(tmp_path / "half" / "backbone.onnx")
    assert worst_error(half, network) < 0.02
    assert set(product_types(half)) == {onnx.TensorProto.FLOAT16}

    full = onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "full" / "backbone.onnx")).graph
    floats = [
        value.name for value in (*full.input, *full.value_info, *full.output) if value.type.tensor_type.elem_type == 1
    ]
    floats += [tensor.name for tensor in full.initializer if tensor.data_type == 1]
    with np.errstate(all="ignore"):
        careless = to_fp16(onnx.load(tmp_path / "full" / "backbone.onnx"), dict.fromkeys(floats, 1.0))
    assert not worst_error(careless, network) < 0.02
