"""The extension's own network, on every instruction set that this processor has, against PyTorch and ONNX Runtime."""

import shutil
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from moetrack import ModelError, Tracker
from moetrack.calibration.quantiser import Quantiser
from moetrack.calibration.samples import Sample
from moetrack.export.exporter import export_model, load_graphs
from moetrack.model.network import MoETrack
from moetrack.model.weights import BUILTIN_WEIGHTS, load_weights, save_weights
from moetrack.runtime import _native
from moetrack.runtime.backends.cpu import CpuDevice, host_array
from moetrack.runtime.backends.interface import input_shapes
from moetrack.runtime.backends.native import NativeNetwork, instruction_set_for
from moetrack.runtime.backends.onnx_runtime import OnnxRuntimeNetwork
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, ModelFolder
from support.networks import ENCODING, seeded_network

pytestmark = pytest.mark.skipif(not _native.instruction_sets(), reason="this processor has none of the kernels")
on_each = pytest.mark.parametrize("instruction_set", _native.instruction_sets())
TASKS = Path("/proc/self/task")

# Its 25 tokens, 34 keys and 48 channels leave every kind of partial tile.
ODD = ENCODING.model_copy(
    update={"attention_heads": 4, "template_size": 48, "search_size": 80, "head_channels": (48, 16)}
    | {"recent_template": False, "marked_templates": False, "point_prompts": False}
)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    folder, network = tmp_path_factory.mktemp("odd"), seeded_network(ODD)
    torch.nn.init.zeros_(network.backbone.blocks[0].proj.bias)  # which the exporter then drops
    save_weights(network, folder / "odd.safetensors")
    export_model(folder / "odd.safetensors", folder / "fp32", "fp32")
    return network, ModelFolder.open(folder / "fp32")


def random_inputs(config, part):
    random = np.random.default_rng(0)
    return {name: random.standard_normal((2, *shape), np.float32) for name, shape in input_shapes(config, part).items()}


def run(network, config, part, inputs):
    shapes = {"template": config.encoding_shape, "backbone": config.features_shape}
    with closing(CpuDevice()) as device:
        buffers = {name: device.allocate(values.shape) for name, values in inputs.items()}
        for name, values in inputs.items():
            host_array(buffers[name])[:] = values
        output = device.allocate((2, *shapes.get(part, config.maps_shape)))
        network.bind(part, buffers, output)()
        return device.read(output)


@torch.no_grad()
def assert_as_pytorch(native, network):
    for part in ("template", "backbone", *EXPERTS):
        inputs = random_inputs(network.config, part)
        expected = network.part(part)(**{name: torch.from_numpy(values) for name, values in inputs.items()})
        np.testing.assert_allclose(run(native, network.config, part, inputs), expected, atol=1e-3, err_msg=part)


def assert_as_onnx_runtime(folder, instruction_set):
    """A value that falls between two bytes may go either way. That is rare in a head, and adds up in a transformer."""
    config, networks = folder.manifest.config, (NativeNetwork(folder, instruction_set), OnnxRuntimeNetwork(folder, 1))
    for part in folder.parts:
        ours, theirs = (run(network, config, part, random_inputs(config, part)) for network in networks)
        assert np.linalg.norm(ours - theirs) < (0.002 if part in EXPERTS else 0.02) * np.linalg.norm(theirs), part


@on_each
@pytest.mark.parametrize("margin", [0, 1])
def test_the_builtin_model_in_float32_is_pytorchs_whole_and_narrow(instruction_set, margin):
    whole = load_weights(BUILTIN_WEIGHTS)
    weights, cells = whole.state_dict(), 8 - 2 * margin
    positions = weights["backbone.search_position"].view(8, 8, -1)[margin : 8 - margin, margin : 8 - margin]
    network = MoETrack(whole.config.model_copy(update={"search_size": 16 * cells})).eval()
    network.load_state_dict(weights | {"backbone.search_position": positions.reshape(1, cells**2, -1)})
    assert_as_pytorch(NativeNetwork(ModelFolder.open(BUILTIN_FOLDER), instruction_set), network)


@on_each
def test_odd_sizes_are_pytorchs(odd, instruction_set):
    network, folder = odd
    assert_as_pytorch(NativeNetwork(folder, instruction_set), network)


@on_each
def test_the_builtin_model_in_int8_is_onnx_runtimes(instruction_set):
    assert_as_onnx_runtime(ModelFolder.open(BUILTIN_FOR_CPU), instruction_set)


@on_each
@pytest.mark.parametrize("first", [0, 1])
def test_any_layer_may_stay_in_float32(odd, instruction_set, first, tmp_path):
    random = np.random.default_rng(1)
    shapes = {"templates": ODD.templates_shape, "search": ODD.search_shape}
    crops = {name: random.standard_normal((2, *shape), np.float32) for name, shape in shapes.items()}
    graphs = load_graphs(odd[1])
    quantiser = Quantiser(graphs, [Sample(crops, dict.fromkeys(EXPERTS))], "cpu")
    for part, graph in (graphs | quantiser.graphs(quantiser.layers[first::2])).items():
        onnx.save(graph, tmp_path / f"{part}.onnx")
    assert_as_onnx_runtime(ModelFolder.seal(tmp_path, ODD, "fp32"), instruction_set)


def test_threads_change_nothing_and_end_with_the_network():
    folder, threads = ModelFolder.open(BUILTIN_FOR_CPU), set(TASKS.iterdir())
    config, networks = folder.manifest.config, [NativeNetwork(folder, "AVX2", count) for count in (1, 4)]
    for part in ("template", "backbone"):
        inputs = random_inputs(config, part)
        alone = run(networks[0], config, part, inputs)
        assert all(np.array_equal(run(networks[1], config, part, inputs), alone) for _ in range(10))
    assert len(helpers := set(TASKS.iterdir()) - threads) == 1
    networks[1].close()
    time.sleep(0.05)  # A thread that has been joined can be listed for a moment longer.
    assert not helpers.pop().exists()


def test_graphs_that_do_not_fit_their_manifest_are_refused(odd, tmp_path):
    shutil.copytree(odd[1].path, folder := tmp_path / "model", ignore=shutil.ignore_patterns("manifest.json"))
    for change in ({"depth": 3}, {"search_size": 96}, {"recent_template": True, "template_size": 32}):
        ModelFolder.seal(folder, ODD.model_copy(update=change), "fp32")
        with pytest.raises(ModelError, match="does not fit its configuration"):
            Tracker(folder, device="cpu")


def test_onnx_runtime_takes_full_attention_and_large_models_that_have_threads(tmp_path):
    assert instruction_set_for(ModelFolder.seal(tmp_path, ModelConfig(), "fp32"), 1) is None
    large = ModelFolder.seal(tmp_path, ODD.model_copy(update={"width": 768, "depth": 12}), "fp32")
    assert instruction_set_for(large, None) is None and instruction_set_for(large, 1)
    with Tracker(device="cpu") as tracker:
        assert tracker.description == f"{_native.instruction_sets()[0]} kernels, int8, on the CPU"
