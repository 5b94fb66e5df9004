"""Reads a training checkpoint without its source tree, and without running anything in it."""

import pickle
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

from moetrack.runtime.errors import ModelError


class Inert:
    """Stands in for every class and function that a checkpoint names and PyTorch does not vouch for."""

    def __init__(self, *arguments: object, **options: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


def _stand_in(name: str) -> tuple[Callable[..., object], str]:
    # An optimiser's state is a defaultdict, and PyTorch fills only real dictionaries.
    return (lambda _factory: {}) if name == "collections.defaultdict" else Inert, name


def read_checkpoint(path: Path) -> Mapping[str, Any]:
    """The saved dictionary. Foreign objects in it keep their attributes and nothing else."""
    if not path.is_file():
        raise ModelError(f"there is no file at {path}; give an OSTrack or CSTNet-small checkpoint")
    if not zipfile.is_zipfile(path):
        raise ModelError(f"{path} is not a whole PyTorch checkpoint; download it again, and do not unpack it")
    try:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([_stand_in(name) for name in foreign]):
            saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (pickle.UnpicklingError, RuntimeError, ValueError, EOFError) as error:
        raise ModelError(f"{path} is damaged, or holds objects that are unsafe to load; download it again") from error
    if not isinstance(saved, Mapping):
        raise ModelError(f"{path} holds no state dict; give an OSTrack or CSTNet-small checkpoint")
    return saved
