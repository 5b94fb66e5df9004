"""The INT8 graphs, against PyTorch and against what each runtime needs of them."""

from collections import Counter

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from moetrack.calibration.clips import choose_clips, open_recordings
from moetrack.calibration.quantiser import Quantiser
from moetrack.calibration.samples import track_and_sample
from moetrack.calibration.settings import Int8Settings
from moetrack.calibration.watching import Harness, runner, runners
from moetrack.export.activations import measure_peaks
from moetrack.export.engine_builder import EngineBuilder
from moetrack.export.exporter import export_model, load_graphs
from moetrack.export.fp16 import to_fp16
from moetrack.export.tracing import trace
from moetrack.runtime.backends.tensorrt_library import load_library
from moetrack.runtime.store.folder import ModelFolder
from moetrack.runtime.store.probe import read_probe
from support.networks import TINY, seeded_network

pytestmark = pytest.mark.usefixtures("tethered_module")

LINEAR_LAYERS = 4 * TINY.depth


@pytest.fixture(scope="module")
def graphs(tiny_folder):
    return load_graphs(ModelFolder.open(tiny_folder))


@pytest.fixture(scope="module")
def samples(graphs, moving):
    """To calibrate on, and one to test with."""
    calibrating, judging = (
        track_and_sample(Harness(TINY), runners(graphs), clips)[1]
        for clips in choose_clips(open_recordings([moving], []), 90)
    )
    return calibrating, judging[0]


@pytest.fixture(scope="module")
def exports(tiny_folder, moving, tmp_path_factory):
    folders = {target: tmp_path_factory.mktemp(target) for target in ("cpu", "tensorrt")}
    for target, out in folders.items():
        export_model(tiny_folder, out, "int8", int8=Int8Settings((moving,), target=target))
    return {target: load_graphs(ModelFolder.open(out)) for target, out in folders.items()}


def error(found, expected):
    return np.linalg.norm(found - expected.detach().numpy()) / np.linalg.norm(expected.detach())


def features_of(network, sample):
    return network.backbone(**{name: torch.from_numpy(crops) for name, crops in sample.crops.items()})


def test_the_cpus_graphs_give_pytorchs_features_and_maps(exports, samples):
    network, sample = seeded_network(TINY), samples[1]
    features = features_of(network, sample)
    assert error(runner(exports["cpu"]["backbone"])(sample.crops), features) < 0.03
    rows = {"rgb": features[:1].detach(), "tir": features[1:].detach()}
    maps = runner(exports["cpu"]["fused"])({name: row.numpy() for name, row in rows.items()})
    assert error(maps, network.heads["fused"](**rows)) < 0.03


def test_the_cpus_products_cannot_saturate_without_vnni(exports):
    """VPMADDUBSW adds two products of an unsigned byte and a signed one in 16 bits. Any two weights may be paired."""
    products = 0
    for model in exports["cpu"].values():
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        for node in model.graph.node:
            if position := {"MatMulIntegerToFloat": 1, "QLinearConv": 3}.get(node.op_type):
                weights = constants[node.input[position]]
                assert weights.dtype == np.int8
                assert 255 * np.sort(np.abs(weights.astype(int)), axis=None)[-2:].sum() <= np.iinfo(np.int16).max
                products += 1
    assert products == LINEAR_LAYERS + 3 * len(TINY.head_channels)


def test_tensorrts_graph_gives_pytorchs_features_in_real_fp16(exports, samples):
    model, sample = exports["tensorrt"]["backbone"], samples[1]
    onnx.checker.check_model(model, full_check=True)
    (features,) = ReferenceEvaluator(model).run(None, sample.crops)
    assert error(features, features_of(seeded_network(TINY), sample)) < 0.03


def test_tensorrts_pairs_are_symmetric_and_only_around_linear_layers(exports):
    graph = exports["tensorrt"]["backbone"].graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in (node for node in graph.node if node.op_type == "QuantizeLinear"):
        steps, zeros = constants[node.input[1]], constants[node.input[2]]
        assert (steps.dtype, zeros.dtype, zeros.any()) == (np.float16, np.int8, False)
        assert steps.shape == (constants[node.input[0]].shape[1:] if node.input[0] in constants else ())
    restored = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    readers = Counter((node.op_type, len(used)) for node in graph.node if (used := restored.intersection(node.input)))
    assert readers == {("MatMul", 2): LINEAR_LAYERS}


def test_a_product_too_large_for_fp16_still_reads_its_pairs_directly(graphs, samples, tiny_folder):
    quantiser = Quantiser(graphs, samples[0], "tensorrt")
    paired = {**graphs, **quantiser.graphs(quantiser.layers)}
    peaks = measure_peaks(paired, TINY, [read_probe(ModelFolder.open(tiny_folder))[0]])["backbone"]
    large = [node for node in paired["backbone"].graph.node if node.op_type == "MatMul"][-1].output[0]
    model = to_fp16(paired["backbone"], peaks | {large: 5000.0})
    onnx.checker.check_model(model, full_check=True)
    writers = {node.output[0]: node for node in model.graph.node}
    assert [writers[name].op_type for name in writers[large].input] == ["DequantizeLinear"] * 2
    assert EngineBuilder(load_library("TensorRT-RTX"), None).build(
        "mixed", model.SerializeToString(), 2, lambda _: None
    )


def test_smoothing_tames_outliers_after_norms_and_after_gelu(graphs, samples):
    network = seeded_network(TINY)
    with torch.no_grad():
        for block in network.backbone.blocks:
            block.norm1.weight[:2] *= 200
            block.qkv.weight[:, :2] /= 200
            block.fc1.weight[:2] *= 200
            block.fc2.weight[:, :2] /= 200
    spiky, (calibrating, sample) = {**graphs, "backbone": trace(network, "backbone")}, samples

    def error_of(quantiser):
        return error(runner(quantiser.graphs(quantiser.layers)["backbone"])(sample.crops), features_of(network, sample))

    for target in ("cpu", "tensorrt"):
        assert error_of(Quantiser(spiky, calibrating, target)) < 0.03
        assert error_of(Quantiser(spiky, calibrating, target, strengths=())) > 0.1
