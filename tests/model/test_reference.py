"""Imported checkpoints against outputs recorded from the authors' own trackers, at full size."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest

from moetrack import Tracker
from moetrack.export.build import BuildRequest, build_engines
from moetrack.export.exporter import export_model
from moetrack.model.backend import TorchModel
from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import window_around
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.store.probe import ProbeFrame
from support.released import SETTINGS, save_checkpoint, seeded, seeded_state
from support.shared import shared


@dataclass
class Released:
    name: str
    checkpoint: Path
    exported: Path


@pytest.fixture(scope="module", params=["ostrack_256_ce", "cstnet_small"])
def released(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    checkpoint = save_checkpoint(folder / "ep0300.pth.tar", seeded_state(), *SETTINGS[request.param])
    export_model(checkpoint, folder / "exported", "fp32")
    yield Released(request.param, checkpoint, folder / "exported")
    shutil.rmtree(folder)


def pictures(name, seed):
    return seeded().picture(seed), seeded().picture(100 + seed)[..., 0] if name == "cstnet_small" else None


def assert_as_the_authors(name, model):
    reference = np.load(shared(f"reference/{name}.npz"))
    with Tracker(model, device="cpu", policy="paper", colour_order="rgb") as tracker:
        for case, box in enumerate(reference["boxes"]):
            tracker.init(*pictures(name, 2 * case), box)
            result = tracker.update(*pictures(name, 2 * case + 1))
            assert list(result.scores) == ["fused" if name == "cstnet_small" else "rgb"]
            maps = [reference[f"{kind}_map_{case}"].reshape(-1, 16, 16) for kind in ("score", "offset", "size")]
            (rgb, tir), (next_rgb, next_tir) = (pictures(name, 2 * case + step) for step in range(2))
            pairs = {"rgb": np.stack([rgb, next_rgb])[..., ::-1], **({} if tir is None else {"tir": (tir, next_tir)})}
            actual = ProbeFrame(pairs, tuple(box)).maps(tracker._backend, (result.expert,))[result.expert]
            np.testing.assert_allclose(actual, np.concatenate(maps), rtol=0, atol=1e-4)
            np.testing.assert_allclose(result.box, reference[f"box_{case}"], rtol=0, atol=0.01)


@pytest.mark.parametrize("through", ["pytorch", "onnx"])
def test_maps_and_boxes_are_the_authors(released, through):
    model = TorchModel.load(released.checkpoint) if through == "pytorch" else released.exported
    assert_as_the_authors(released.name, model)


def test_so_are_those_of_ostrack_without_elimination(tmp_path):
    """It is not exported too: its backbone's graph is CSTNet-small's, and its expert's is the other OSTrack's."""
    checkpoint = save_checkpoint(tmp_path / "ep0300.pth.tar", seeded_state(), *SETTINGS["ostrack_256"])
    assert_as_the_authors("ostrack_256", TorchModel.load(checkpoint))
    checkpoint.unlink()


def test_vit_b_builds_in_fp16(released, tmp_path):
    built = build_engines(BuildRequest(released.exported, "fp16", tmp_path / "engines"))
    parameters = sum(np.prod(one.dims) for one in onnx.load(released.exported / "backbone.onnx").graph.initializer)
    # One copy of the weights in FP16, and under a tenth of that in kernels for each batch size.
    assert 0.95 < (built.path / "backbone.engine").stat().st_size / (2 * parameters) < 1 + 0.1 * len(built.batch_sizes)
    shutil.rmtree(built.path)


def test_crops_are_the_authors_to_the_bit():
    reference = np.load(shared("reference/ostrack_256_ce.npz"))
    for case, box in enumerate(reference["boxes"]):
        for kind, seed, factor, size in (("template", 2 * case, 2, 128), ("search", 2 * case + 1, 4, 256)):
            crop = crop_levels(view_picture(seeded().picture(seed), "rgb", "rgb"), window_around(box, factor), size)
            assert np.array_equal(crop.transpose(1, 2, 0), reference[f"{kind}_{case}"])
