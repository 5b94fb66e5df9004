import json

import pytest
import safetensors.torch
import torch

from moetrack import InputError, ModelError
from moetrack.model.weights import load_weights, save_weights
from support.networks import TINY, seeded_network


def test_weights_and_configuration_come_back_whole(tiny_weights):
    network = load_weights(tiny_weights)
    assert network.config == TINY and not network.training
    torch.testing.assert_close(network.state_dict(), seeded_network(TINY).state_dict(), rtol=0, atol=0)


def header(**changes):
    return {"moetrack": json.dumps({"format_version": 1, "config": TINY.model_dump(mode="json")} | changes)}


@pytest.mark.parametrize(
    ("metadata", "tensors", "message"),
    [
        (None, {}, "not written by moetrack"),
        (header(format_version=2), {}, "upgrade moetrack"),
        (header(config={"width": 100}), {}, "damaged .width"),
        (header(), {"backbone.norm.bias": torch.zeros(3)}, "does not fit .* backbone.norm.bias"),
        (header(), {"backbone.norm.bias": torch.full((64,), torch.nan)}, "not finite"),
    ],
)
def test_wrong_files_are_refused(tmp_path, metadata, tensors, message):
    path = tmp_path / "weights.safetensors"
    safetensors.torch.save_file(seeded_network(TINY).state_dict() | tensors, path, metadata)
    with pytest.raises(ModelError, match=message):
        load_weights(path)


def test_a_truncated_file_is_refused(tiny_weights, tmp_path):
    path = tmp_path / "weights.safetensors"
    path.write_bytes(tiny_weights.read_bytes()[:-1])
    with pytest.raises(ModelError, match="damaged"):
        load_weights(path)


def test_weights_are_not_saved_under_a_name_that_would_not_load(tmp_path):
    with pytest.raises(InputError, match=r"\.safetensors"):
        save_weights(seeded_network(TINY), tmp_path / "weights.pth")
    assert not any(tmp_path.iterdir())
