"""Derives the built-in model's ONNX graphs from its weights: python model/builtin_graphs.py FOLDER.

The weights are kept once, in builtin.safetensors. builtin_graphs.npz holds the rest of each graph: its bytes, XORed
with a prediction of each large tensor, so that those are zeros and compress to nothing. The predictions use only
correctly rounded arithmetic, so every machine gets the same files, which their manifests' checksums confirm.

The package's build runs this before moetrack is installed, so it imports nothing of ours.
"""

import hashlib
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

WEIGHTS = Path(__file__).with_name("builtin.safetensors")
REMAINDERS = Path(__file__).with_name("builtin_graphs.npz")
RUNTIME = Path(__file__).parents[1] / "runtime"
BATCH_NORM_EPSILON = np.float32(1e-5)

Arrays = Mapping[str, NDArray[Any]]


class Recipe(NamedTuple):
    """How to predict one tensor of a graph."""

    first_byte: int
    source: str
    """Its name among `exported_tensors`."""
    scales: tuple[str, str] | None = None
    """For INT8, the names of the arrays by which it is multiplied and then divided before rounding."""


def exported_tensors() -> dict[str, NDArray[np.float32]]:
    """The weights as graphs hold them: matrices transposed, and batch norms merged into their convolutions."""
    stored = {name: tensor.astype(np.float32) for name, tensor in load_file(WEIGHTS).items()}
    patches, marks = stored["backbone.patch_embed.weight"], stored["backbone.mark_embed.weight"]
    stored["backbone.template_embed.weight"] = np.concatenate([patches, marks], 1)
    tensors = {}
    for name, tensor in stored.items():
        if ".convs." in name and tensor.ndim == 4:
            norm = name.replace(".convs.", ".norms.").removesuffix(".weight")
            gain = stored[f"{norm}.weight"] / np.sqrt(stored[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
            tensor = tensor * gain[:, None, None, None]
        elif name.startswith("backbone.") and name.endswith(".weight") and tensor.ndim > 1:
            tensor = tensor.reshape(len(tensor), -1).T
        tensors[name] = tensor
    return tensors


def xor_predictions(content: bytes, recipes: Sequence[Recipe], tensors: Arrays, scales: Arrays) -> bytes:
    """Turns a graph into its remainder, and that back into the graph."""
    result = np.frombuffer(content, np.uint8).copy()
    for recipe in recipes:
        tensor = tensors[recipe.source]
        if recipe.scales:
            smoothing, weight_scales = (scales[name] for name in recipe.scales)
            tensor = np.rint(tensor * smoothing / weight_scales).astype(np.int8)
        predicted = np.frombuffer(tensor.tobytes(), np.uint8)
        result[recipe.first_byte : recipe.first_byte + predicted.size] ^= predicted
    return result.tobytes()


def write_graphs(out: Path) -> None:
    """Into the folders `builtin` and `builtin-int8` of `out`. A file that is already right is left untouched."""
    tensors, stored = exported_tensors(), np.load(REMAINDERS)
    for name, recipes in json.loads(stored["recipes"].tobytes()).items():
        graph = xor_predictions(stored[name].tobytes(), [Recipe(*fields) for fields in recipes], tensors, stored)
        checksums = json.loads((RUNTIME / name).with_name("manifest.json").read_bytes())["checksums"]
        if hashlib.sha256(graph).hexdigest() != checksums[Path(name).name]:
            raise SystemExit(f"{name} does not follow from {WEIGHTS}; restore both from git, or run `make ship`")
        if not (file := out / name).exists() or file.read_bytes() != graph:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(graph)


if __name__ == "__main__":
    write_graphs(Path(sys.argv[1]))
