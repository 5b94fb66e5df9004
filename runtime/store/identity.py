"""Names a model by its content, so that moving, renaming or retuning it does not lose its engines."""

import hashlib
import json
from pathlib import Path

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import ModelError
from moetrack.runtime.store.manifest import MANIFEST, read_manifest
from moetrack.runtime.store.weights_header import SUFFIX, read_config, read_tensor_table

NAME_LENGTH = 16


def digest_of(model: Path) -> str:
    """Changes with every byte of a file, or of a folder's manifest, which holds the checksums of the rest."""
    return sha256_of(_defining_file(model))[:NAME_LENGTH]


def identity_of(model: Path) -> str:
    """Changes with what the network computes, but not with the tuned values in its `config.driving`."""
    file = _defining_file(model)
    if model.is_dir():
        manifest = read_manifest(model)
        return _hash([_untuned(manifest.config), manifest.checksums])[:NAME_LENGTH]
    if model.suffix == SUFFIX:
        config = read_config(file)
        table, first_byte = read_tensor_table(file)
        return _hash([_untuned(config), table, sha256_of(file, first_byte)])[:NAME_LENGTH]
    return digest_of(model)


def stored_config(model: Path) -> ModelConfig | None:
    """None for a released checkpoint, which holds none."""
    _defining_file(model)
    if model.is_dir():
        return read_manifest(model).config
    return read_config(model) if model.suffix == SUFFIX else None


def sha256_of(path: Path, first_byte: int = 0) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(first_byte)
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def _defining_file(model: Path) -> Path:
    if not model.exists():
        raise ModelError(f"there is no model at {model}; give a model folder, weights or a checkpoint")
    file = model / MANIFEST if model.is_dir() else model
    if not file.exists():
        weights = min(model.glob(f"*{SUFFIX}"), default=None)  # As in a training run's folder.
        remedy = f"give {weights}" if weights else "give a folder written by `moetrack export` or `trt-build`"
        raise ModelError(f"{model} has no {MANIFEST}; {remedy}")
    return file


def _untuned(config: ModelConfig) -> object:
    """Defaults are left out, so that a release which adds a field renames no model."""
    return config.model_dump(mode="json", exclude={"driving"}, exclude_defaults=True)


def _hash(fields: object) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
