from functools import partial

import numpy as np
import pytest
import torch

from moetrack import Tracker
from moetrack.calibration import watching
from moetrack.export.exporter import export_model
from moetrack.model.weights import save_weights
from moetrack.runtime.synthetic.scene import aerial_scene
from support.networks import TINY, seeded_network
from support.scripted import write_rows
from support.videos import write_folder, write_video


@pytest.fixture(scope="session")
def scene():
    return list(aerial_scene(45, (320, 240), blinding=False))


@pytest.fixture(scope="session")
def moving(scene, tmp_path_factory):
    """A labelled pair of cameras, on a car that no seeded network can follow."""
    folder = tmp_path_factory.mktemp("moving")
    write_folder(folder / "rgb", (frame.rgb for frame in scene))
    write_folder(folder / "tir", (frame.tir for frame in scene))
    write_rows(folder / "groundtruth.txt", [frame.box for frame in scene])
    return folder


@pytest.fixture(scope="session")
def unlabelled(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unlabelled")
    write_video(folder / "visible.mp4", [frame.rgb for frame in scene])
    write_video(folder / "infrared.mp4", [np.dstack([frame.tir] * 3) for frame in scene])
    return folder


class Tethered(Tracker):
    """Starts again from its first box on every frame, so that its crops depend on no rule of the policy."""

    def init(self, rgb, tir, box, time=None):
        self._first = rgb, tir, box

    def update(self, rgb, tir, time=None):
        super().init(*self._first)
        return super().update(rgb, tir)


def _tether():
    """A seeded network's box walks at random, and often out of the picture, to crops unlike those calibrated on."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(watching, "Tracker", partial(Tethered, policy="paper"))
        yield


tethered = pytest.fixture(_tether, name="tethered")
tethered_module = pytest.fixture(_tether, name="tethered_module", scope="module")


@pytest.fixture(scope="session")
def hovering(scene):
    """Visible and thermal frames of a camera that stands still, since the steady network moves with the camera."""
    noise = np.random.default_rng(0).integers(0, 8, (len(scene), *scene[0].rgb.shape), np.uint8)
    return list(scene[0].rgb.clip(max=247) + noise), list(scene[0].tir.clip(max=247) + noise[..., 0])


@pytest.fixture(scope="session")
def steady_folder(tmp_path_factory):
    """A network that is sure the target is about where it was, and so tracks a square that stands still."""
    network = seeded_network(TINY)
    with torch.no_grad():
        for head in network.heads.values():
            out = head.towers["shared"].out
            out.weight.mul_(torch.tensor([0, 0.005, 0.005, 0.005, 0.005]).view(-1, 1, 1, 1))
            # A flat map has one local maximum, its first cell, which is two cells from the middle.
            out.bias.copy_(torch.tensor([5, 2, 2, -np.log(3), -np.log(3)]))
    folder = tmp_path_factory.mktemp("steady")
    save_weights(network, folder / "weights.safetensors")
    export_model(folder / "weights.safetensors", folder / "exported", "fp32")
    return folder / "exported"
