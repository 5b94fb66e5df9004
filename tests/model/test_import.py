"""Recognising checkpoints, deriving the missing experts, and refusing what cannot be trusted."""

import os

import pytest
import torch

from moetrack import ModelError
from moetrack.model.released import import_checkpoint
from moetrack.model.weights import load_weights
from support.commands import refusal, succeed
from support.released import SETTINGS, save_checkpoint, seeded_state


@pytest.fixture
def checkpoint(tmp_path):
    path = tmp_path / "ep0300.pth.tar"
    yield path
    for file in tmp_path.iterdir():  # they are 370 MB each
        file.unlink()


@pytest.mark.parametrize("name", ["ostrack_256", "cstnet_small"])
def test_derived_experts_agree_when_both_modalities_show_the_same(checkpoint, name):
    network, _ = import_checkpoint(save_checkpoint(checkpoint, seeded_state(), *SETTINGS[name]))
    features = torch.randn(1, 768, 4, 4, generator=torch.manual_seed(0))
    with torch.no_grad():
        fused = network.heads["fused"](features, features)
        torch.testing.assert_close(network.heads["rgb"](rgb=features), fused)
        torch.testing.assert_close(network.heads["tir"](tir=features), fused)
    assert network.config.fused_only == (name == "cstnet_small")


def test_384_px_models_are_recognised_by_their_positions(checkpoint):
    positions = {"backbone.pos_embed_z": torch.zeros(1, 144, 768), "backbone.pos_embed_x": torch.zeros(1, 576, 768)}
    save_checkpoint(checkpoint, seeded_state() | positions, "ostrack", "vitb_384_mae_ce_32x4_got10k_ep100")
    network, source = import_checkpoint(checkpoint)
    config = network.config
    assert (source, config.template_size, config.search_size, config.search_factor) == ("ostrack-ce", 192, 384, 5)
    assert divmod(network.backbone.centre_token, 12) == (5, 5)
    with torch.no_grad():
        features = network.backbone(torch.ones(1, 1, 3, 192, 192), torch.rand(1, 3, 384, 384))
    assert int(features[0].any(0).sum()) == 199  # 576 -> 404 -> 283 -> 199


def test_a_checkpoint_without_settings_needs_its_source(checkpoint):
    torch.save({"net": seeded_state()}, checkpoint)
    out = checkpoint.with_name("weights.safetensors")
    assert "--source" in refusal("moetrack", "import", checkpoint, "--out", out)
    assert not out.exists()
    succeed("moetrack", "import", checkpoint, "--out", out, "--source", "ostrack-ce")
    network = load_weights(out)
    assert network.config.elimination.blocks == (3, 6, 9)
    assert torch.equal(network.backbone.blocks[11].fc2.weight, seeded_state()["backbone.blocks.11.mlp.fc2.weight"])


def test_a_source_that_contradicts_the_file_is_refused(checkpoint):
    save_checkpoint(checkpoint, {"backbone.pos_embed_x": torch.zeros(1, 256, 768)}, *SETTINGS["ostrack_256"])
    with pytest.raises(ModelError, match="says that it is ostrack, not cstnet-small"):
        import_checkpoint(checkpoint, "cstnet-small")
    with pytest.raises(ModelError, match="does not fit its architecture"):
        import_checkpoint(checkpoint)


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("function", ["mkdir", "eval"])
def test_nothing_in_the_file_is_run(checkpoint, tmp_path, function):
    trace = tmp_path / "ran"
    call = Call(os.mkdir, str(trace)) if function == "mkdir" else Call(eval, f"open({str(trace)!r}, 'w')")
    torch.save({"net": {}, "settings": call}, checkpoint)
    with pytest.raises(ModelError):
        import_checkpoint(checkpoint)
    assert not trace.exists()


@pytest.mark.parametrize("keep", [0, 100, -100])
def test_a_truncated_checkpoint_is_refused(checkpoint, keep):
    torch.save({"net": {"weights": torch.zeros(1000)}}, checkpoint)
    checkpoint.write_bytes(checkpoint.read_bytes()[:keep])
    with pytest.raises(ModelError, match="download it again"):
        import_checkpoint(checkpoint)


def test_a_mistyped_name_is_not_called_a_damaged_download(tmp_path):
    with pytest.raises(ModelError, match="there is no file at"):
        import_checkpoint(tmp_path / "absent.pth.tar")
