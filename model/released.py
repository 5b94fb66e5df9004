"""Turns OSTrack's and CSTNet-small's released checkpoints into MoETrack networks."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from moetrack.model.checkpoint_file import read_checkpoint
from moetrack.model.network import MoETrack
from moetrack.model.presets import VIT_B_256, VIT_B_384
from moetrack.model.sources import SOURCES, Source
from moetrack.model.weights import assemble
from moetrack.runtime.config import Elimination, ModelConfig, Normalisation
from moetrack.runtime.errors import ModelError
from moetrack.runtime.result import EXPERTS, MODALITIES_OF

CSTNET_THERMAL = Normalisation(mean=(0.449,) * 3, deviation=(0.226,) * 3)
UNUSED = {"backbone.cls_token", "backbone.pos_embed"}
RENAMES = {
    r"pos_embed_z": "template_position",
    r"pos_embed_x": "search_position",
    r"patch_embed\.proj": "patch_embed",
    r"\.(attn|mlp)\.": ".",
    r"_ctr\.": "_score.",
    r"conv5_(\w+)": r"towers.\1.out",
    **{rf"conv{layer + 1}_(\w+)\.0": rf"towers.\1.convs.{layer}" for layer in range(4)},
    **{rf"conv{layer + 1}_(\w+)\.1": rf"towers.\1.norms.{layer}" for layer in range(4)},
}


def import_checkpoint(path: Path, source: Source | None = None) -> tuple[MoETrack, Source]:
    """The network and what the file turned out to be. `source` is needed only if the file no longer says."""
    saved = read_checkpoint(path)
    state = saved.get("net", saved)
    if not isinstance(state, Mapping) or not isinstance(state.get("backbone.pos_embed_x"), Tensor):
        raise ModelError(f"{path} is not an OSTrack or CSTNet-small checkpoint; give one of those")
    stored = _stored_source(saved.get("settings"))
    if source and stored and source != stored:
        raise ModelError(f"{path} says that it is {stored}, not {source}; leave --source out")
    source = source or stored
    if source is None:
        raise ModelError(
            f"{path} does not say which tracker it is; run `moetrack import` on it with --source {' or '.join(SOURCES)}"
        )
    config = _config(source, state["backbone.pos_embed_x"].shape[-2])
    return assemble(config, _three_experts(state, config), path), source


def _stored_source(settings: Any) -> Source | None:
    script, words = getattr(settings, "script_name", None), str(getattr(settings, "config_name", "")).split("_")
    if script == "ostrack" and "vitb" in words:
        return "ostrack-ce" if "ce" in words else "ostrack"
    return "cstnet-small" if script == "cstnet" and "small" in words else None


def _config(source: Source, search_tokens: int) -> ModelConfig:
    sized = VIT_B_384 if search_tokens == VIT_B_384.cells**2 else VIT_B_256
    if source == "cstnet-small":
        return sized.model_copy(update={"tir_normalisation": CSTNET_THERMAL, "fused_only": True})
    return sized.model_copy(update={"elimination": Elimination() if source == "ostrack-ce" else None})


def _three_experts(state: Mapping[str, Tensor], config: ModelConfig) -> dict[str, Tensor]:
    """Each expert is the one released head, its first layer rescaled for how many modalities it sums."""
    trained_on = 2 if config.fused_only else 1
    tensors = {}
    for name, tensor in state.items():
        if name in UNUSED:
            continue
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        if not name.startswith("box_head."):
            tensors[name] = tensor
            continue
        for expert in EXPERTS:
            rescaled = tensor * (trained_on / len(MODALITIES_OF[expert])) if "convs.0.weight" in name else tensor
            tensors[name.replace("box_head", f"heads.{expert}")] = rescaled
    return tensors
