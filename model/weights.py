"""Weights files: safetensors, with the format version and the configuration in their metadata."""

import json
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from moetrack.model.network import MoETrack
from moetrack.runtime.atomic import staged
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError, ModelError
from moetrack.runtime.record import first_fault, require_known_format

BUILTIN_WEIGHTS = Path(__file__).with_name("builtin.safetensors")
SUFFIX = ".safetensors"
FORMAT_VERSION = 1
METADATA_KEY = "moetrack"


def check_weights_name(path: Path) -> None:
    if path.suffix != SUFFIX:
        raise InputError(f"{path} does not end in {SUFFIX}, by which weights are recognised; choose a name that does")


def save_weights(network: MoETrack, path: Path, dtype: torch.dtype = torch.float32) -> None:
    check_weights_name(path)
    tensors = {
        name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    header = {"format_version": FORMAT_VERSION, "config": network.config.model_dump(mode="json")}
    with staged(path) as draft:
        draft.write_bytes(safetensors.torch.save(tensors, {METADATA_KEY: json.dumps(header)}))


def load_weights(path: Path) -> MoETrack:
    """The network in float32, ready for inference."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[METADATA_KEY])
            require_known_format(path, header["format_version"], FORMAT_VERSION)
            config = ModelConfig.model_validate(header["config"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except KeyError:
        raise ModelError(
            f"{path} was not written by moetrack; make weights with `moetrack import` or `train`"
        ) from None
    except (SafetensorError, TypeError, ValueError) as error:
        cause = first_fault(error) if isinstance(error, ValidationError) else error
        raise ModelError(f"{path} is damaged ({cause}); copy or import it again") from None
    return assemble(config, tensors, path)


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
