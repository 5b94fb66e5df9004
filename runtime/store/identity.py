"""Names a model by its content, so that moving or renaming it does not lose its engines."""

import hashlib
from pathlib import Path

from moetrack.runtime.errors import ModelError
from moetrack.runtime.store.manifest import MANIFEST


def identity_of(model: Path) -> str:
    """Of a file, or of a folder by its manifest, which holds the checksums of the rest."""
    if not model.exists():
        raise ModelError(f"there is no model at {model}; give a model folder, weights or a checkpoint")
    file = model / MANIFEST if model.is_dir() else model
    if not file.exists():
        weights = min(model.glob("*.safetensors"), default=None)  # As in a training run's folder.
        remedy = f"give {weights}" if weights else "give a folder written by `moetrack export` or `trt-build`"
        raise ModelError(f"{model} has no {MANIFEST}; {remedy}")
    return sha256_of(file)[:16]


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
