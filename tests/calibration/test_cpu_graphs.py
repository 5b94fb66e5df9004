"""Fused attention and narrow searches, against PyTorch."""

from contextlib import closing

import numpy as np
import pytest
import torch

from moetrack.calibration.cpu_graphs import for_cpu
from moetrack.calibration.watching import FunctionModel, runner, runners
from moetrack.export.exporter import load_graphs
from moetrack.export.tracing import trace
from moetrack.model.network import MoETrack
from moetrack.model.weights import BUILTIN_WEIGHTS, load_weights
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.backends.search import SearchInput, SearchRequest
from moetrack.runtime.config import Elimination
from moetrack.runtime.geometry import Window, box_of_peak, iou
from moetrack.runtime.loading import open_graphs, open_on_cpu
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, ModelFolder
from support.networks import TINY, seeded_network
from support.requests import FRAMES


@pytest.fixture(scope="module")
def builtin():
    folder = ModelFolder.open(BUILTIN_FOLDER)
    return FunctionModel(folder.manifest.config, runners(for_cpu(load_graphs(folder), folder.manifest.config)))


def request_for(backend, side, *, narrow, shift=0):
    (template,) = backend.make_templates([("rgb", view_picture(FRAMES[0].rgb, "rgb"), FRAMES[0].box)])
    x, y, w, h = FRAMES[3].box
    window = Window(round(x + (w - side) / 2) + shift, round(y + (h - side) / 2) - shift, side)
    inputs = {"rgb": SearchInput(view_picture(FRAMES[3].rgb, "rgb"), window, (template, template))}
    return SearchRequest(inputs, ("rgb",), narrow)


def box_found(backend, request):
    left, top, side = request.inputs["rgb"].window
    return box_of_peak(backend.search([request])[0]["rgb"].maxima[0], (left + side / 2, top + side / 2), side)


@pytest.mark.parametrize("margin", [0, 1])
@torch.no_grad()
def test_either_size_gives_the_maps_of_a_network_built_for_it(builtin, margin):
    weights, cells = load_weights(BUILTIN_WEIGHTS).state_dict(), 8 - 2 * margin
    positions = weights["backbone.search_position"].view(8, 8, -1)[margin : 8 - margin, margin : 8 - margin]
    network = MoETrack(builtin.config.model_copy(update={"search_size": 16 * cells})).eval()
    network.load_state_dict(weights | {"backbone.search_position": positions.reshape(1, cells**2, -1)})
    torch.manual_seed(0)
    crops, search = torch.randn(2, 2, 4, 64, 64), torch.randn(2, 3, 16 * cells, 16 * cells)
    encodings = builtin.parts["template"]({"crop": crops.flatten(0, 1).numpy()})
    features = builtin.parts["backbone"]({"templates": encodings.reshape(2, 2, 12, 16, -1), "search": search.numpy()})
    expected = network.features(crops, search)
    np.testing.assert_allclose(features, expected, atol=1e-3)
    np.testing.assert_allclose(builtin.parts["tir"]({"tir": features}), network.heads["tir"](tir=expected), atol=1e-3)


@torch.no_grad()
def test_elimination_still_reads_the_keys_of_a_block_that_is_fused():
    config = TINY.model_copy(update={"elimination": Elimination(blocks=(0,))})
    network = seeded_network(config)
    graph = for_cpu({"backbone": trace(network, "backbone")}, config)["backbone"]
    crops = {"templates": torch.randn(2, *config.templates_shape), "search": torch.randn(2, *config.search_shape)}
    features = runner(graph)({name: crop.numpy() for name, crop in crops.items()})
    np.testing.assert_allclose(features, network.backbone(**crops), atol=1e-4)
    assert [node.op_type for node in graph.graph.node].count("MultiHeadAttention") == config.depth - 1


@pytest.mark.parametrize("opener", [open_graphs, open_on_cpu])
def test_a_narrow_search_answers_in_the_whole_window_and_keeps_its_place_in_a_batch(opener):
    side = round(4 * np.sqrt(np.prod(FRAMES[3].box[2:])))
    with closing(opener(ModelFolder.open(BUILTIN_FOR_CPU), 1).backend) as backend:
        requests = [
            request_for(backend, side + odd, narrow=narrow, shift=side // 6)
            for odd in (0, 3)
            for narrow in (True, False)
        ]
        boxes = [box_found(backend, request) for request in requests]
        assert len(set(boxes)) == 4 and min(iou(box, FRAMES[3].box) for box in boxes) > 0.75
        assert backend.search(requests) == [backend.search([request])[0] for request in requests]


def test_a_network_that_cannot_narrow_searches_the_whole_window(builtin):
    with closing(Backend(builtin.config, CpuDevice(), lambda _: builtin)) as backend:
        narrow, whole = (box_found(backend, request_for(backend, 128, narrow=narrow)) for narrow in (True, False))
    assert narrow == whole
