"""Weights files: safetensors, with the format version and the configuration in their metadata."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from moetrack.model.network import MoETrack
from moetrack.runtime.atomic import staged
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError, ModelError
from moetrack.runtime.store.weights_header import SUFFIX as SUFFIX
from moetrack.runtime.store.weights_header import metadata_for, read_config

BUILTIN_WEIGHTS = Path(__file__).with_name("builtin.safetensors")


def check_weights_name(path: Path) -> None:
    if path.suffix != SUFFIX:
        raise InputError(f"{path} does not end in {SUFFIX}, by which weights are recognised; choose a name that does")


def save_weights(network: MoETrack, path: Path, dtype: torch.dtype = torch.float32) -> None:
    check_weights_name(path)
    tensors = {
        name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    with staged(path) as draft:
        draft.write_bytes(safetensors.torch.save(tensors, metadata_for(network.config)))


def load_weights(path: Path) -> MoETrack:
    """The network in float32, ready for inference."""
    return assemble(read_config(path), safetensors.torch.load_file(path), path)


def assemble(config: ModelConfig, tensors: Mapping[str, Tensor], origin: Path) -> MoETrack:
    """A network that holds exactly `tensors`, which came from the file `origin`."""
    with torch.device("meta"):
        network = MoETrack(config)
    expected = network.state_dict()
    for name in sorted(expected.keys() | tensors.keys()):
        if name not in expected or name not in tensors or tensors[name].shape != expected[name].shape:
            raise ModelError(f"{origin} does not fit its architecture at {name}; check that it is the right file")
        if not tensors[name].isfinite().all():
            raise ModelError(f"{origin} holds values that are not finite in {name}; use an earlier or a fresh copy")
    network.load_state_dict({name: tensors[name].to(expected[name].dtype, copy=True) for name in expected}, assign=True)
    return network.eval()
