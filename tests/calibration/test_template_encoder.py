"""A model with a template encoder, through every conversion, against PyTorch run on the crops themselves."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from moetrack import Tracker
from moetrack.benchmarks.clips import generated
from moetrack.benchmarks.plain_port import open_plain_port, quantise_as_stock
from moetrack.calibration.clips import choose_clips, open_recordings
from moetrack.calibration.samples import map_error, track_and_sample
from moetrack.calibration.settings import Int8Settings
from moetrack.calibration.watching import FunctionModel, Harness, runners
from moetrack.export.exporter import export_model, load_graphs
from moetrack.model.weights import save_weights
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.result import EXPERTS
from moetrack.runtime.store.folder import ModelFolder
from support.networks import ENCODING, TINY, seeded_network
from support.requests import varied_requests

REQUESTS = [EXPERTS, ("tir",), EXPERTS]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoding")
    save_weights(seeded_network(ENCODING), folder / "weights.safetensors")
    export_model(folder / "weights.safetensors", folder / "fp32", "fp32")
    return folder / "fp32"


@pytest.fixture(scope="module")
def expected():
    """From a back end that knows of no encoder, and so hands over the templates' crops on every search."""
    network = seeded_network(ENCODING)

    def on_arrays(function):
        return torch.no_grad()(lambda inputs: function(**{k: torch.from_numpy(v) for k, v in inputs.items()}).numpy())

    parts = {name: on_arrays(function) for name, function in {"backbone": network.features, **network.heads}.items()}
    return maps_of(FunctionModel(TINY, parts).backend())


def maps_of(backend):
    with closing(backend):
        return np.array([maps for one in backend.maps(varied_requests(backend, REQUESTS)) for maps in one.values()])


def model_in(path):
    return FunctionModel(ENCODING, runners(load_graphs(ModelFolder.open(path))))


def test_stored_encodings_give_the_maps_of_the_crops(exported, expected):
    np.testing.assert_allclose(maps_of(model_in(exported).backend()), expected, atol=1e-4)


def test_each_template_is_encoded_once_in_batches_that_the_network_has(exported):
    model, device, batches = model_in(exported), CpuDevice(), []

    class FewSizes(FunctionModel):
        def batch_sizes(self, part):
            return 1, 4

    def encode(inputs):
        batches.append(len(inputs["crop"]))
        return model.parts["template"](inputs)

    device.pads = True
    backend = Backend(ENCODING, device, lambda _: FewSizes(ENCODING, {**model.parts, "template": encode}))
    (request,) = varied_requests(backend, [("rgb",)])
    picture, window = request.inputs["rgb"][:2]
    wanted = [("rgb", picture, (window[0] + 5 * index, window[1], 30, 40)) for index in range(7)]
    alone = [backend.make_templates([one])[0] for one in wanted]
    batches.clear()
    together = backend.make_templates(wanted)

    def maps(templates):
        inputs = [request.inputs["rgb"]._replace(templates=(one, one)) for one in templates]
        return np.array([one["rgb"] for one in backend.maps([request._replace(inputs={"rgb": i}) for i in inputs])])

    np.testing.assert_allclose(maps(together), maps(alone), atol=1e-5)
    assert batches == [4, 4] and np.ptp(maps(alone), axis=0).max() > 1e-3


def test_samples_replay_to_their_own_maps_though_rounds_have_many_rows(exported, moving):
    parts, (clips, _) = model_in(exported).parts, choose_clips(open_recordings([moving], []), 90)
    _, samples = track_and_sample(Harness(ENCODING), parts, clips)
    assert map_error(samples, parts) < 1e-4 and max(len(sample.crops["search"]) for sample in samples) == 2


@pytest.mark.parametrize(("precision", "target"), [("fp16", None), ("int8", "cpu"), ("int8", "tensorrt")])
def test_the_encoder_is_converted_too(exported, expected, moving, tmp_path, precision, target):
    result = export_model(exported, tmp_path, precision, int8=target and Int8Settings((moving,), target=target))
    kinds = {node.op_type for node in load_graphs(ModelFolder.open(tmp_path))["template"].graph.node}
    assert ("QuantizeLinear" if target else "Cast") in kinds and result.size < result.original_size
    assert np.linalg.norm(maps_of(model_in(tmp_path).backend()) - expected) < 0.03 * np.linalg.norm(expected)


def test_the_plain_port_encodes_its_templates(exported, tmp_path):
    first, second = generated(2, (320, 240))
    box = 100, 80, 40, 30
    with closing(open_plain_port(exported, None, 1)) as port, Tracker(exported, device="cpu", policy="paper") as ours:
        ours.init(first.rgb, first.tir, box)
        port.init(replace(first, boxes=np.array([box])))
        assert port.update(second) == [pytest.approx(ours.update(second.rgb, second.tir).box, abs=0.01)]
    assert b"MatMulInteger" in (quantise_as_stock(exported, tmp_path) / "template.onnx").read_bytes()
