"""What INT8 does to a pretrained ViT-B's features: python -m moetrack.benchmarks.pretrained_int8 --help.

Seeded weights have none of the outlying activations that make trained ViTs hard to quantise. These have them.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

import numpy as np
import torch
import typer
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from moetrack.benchmarks.report import markdown_table
from moetrack.calibration.clips import CLIP_FRAMES, Recording, choose_clips, open_recordings
from moetrack.calibration.quantiser import Quantiser
from moetrack.calibration.samples import Sample, track_and_sample
from moetrack.calibration.scales import STRENGTHS
from moetrack.calibration.watching import Harness, RunPart, Tensor, runner, runners
from moetrack.export.tracing import trace
from moetrack.model.network import MoETrack
from moetrack.model.presets import VIT_B_256
from moetrack.runtime.backends.interface import parts_of
from moetrack.runtime.config import PATCH
from moetrack.runtime.result import Int8Target

BLOCK_NAMES = {
    "norm1": ["layernorm_before"],
    "qkv": [f"attention.attention.{name}" for name in ("query", "key", "value")],
    "proj": ["attention.output.dense"],
    "norm2": ["layernorm_after"],
    "fc1": ["intermediate.dense"],
    "fc2": ["output.dense"],
}


def pretrained_int8(
    repository: Annotated[str, typer.Argument(help="google/vit-base-patch16-224 or facebook/vit-mae-base.")],
    data: Annotated[Path, typer.Argument(help="A folder of labelled sequences.")],
    clips: Annotated[int, typer.Option(min=3, help="A third to calibrate on, the rest to judge by; a crop each.")] = 48,
) -> None:
    """Print the error of the backbone's features with every block's layers in INT8, with and without smoothing."""
    network = with_pretrained_backbone(repository)
    graphs = {part: trace(network, part) for part in parts_of(network.config)}
    exact = runners(graphs)
    recordings = [one for one in open_recordings([data], []) if isinstance(one, Recording)]
    calibrating, judging = (
        track_and_sample(Harness(VIT_B_256), exact, [replace(clip, frames=clip.frames[:2]) for clip in chosen])[1]
        for chosen in choose_clips(recordings, clips * CLIP_FRAMES)
    )
    expected, rows = _tokens(exact["backbone"], judging), []
    for target in get_args(Int8Target):
        for name, strengths in (("not smoothed", ()), ("smoothed", STRENGTHS)):
            quantiser = Quantiser(graphs, calibrating, target, strengths)
            found = _tokens(runner(quantiser.graphs(quantiser.layers)["backbone"]), judging)
            cosines = (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
            error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
            rows.append([f"{target}, {name}", f"{error:.1%}", f"{cosines.mean():.4f}"])
    print(markdown_table([repository, "Relative error", "Mean cosine of tokens"], rows))


def with_pretrained_backbone(repository: str) -> MoETrack:
    """`repository` holds a ViT-B/16 in the format of `transformers`. The heads stay random."""
    stored = load_file(hf_hub_download(repository, "model.safetensors"))
    state = {}
    for kind in ("weight", "bias"):
        state[f"patch_embed.{kind}"] = stored[f"vit.embeddings.patch_embeddings.projection.{kind}"]
        state[f"norm.{kind}"] = stored[f"vit.layernorm.{kind}"]
        for block in range(VIT_B_256.depth):
            for ours, theirs in BLOCK_NAMES.items():
                pieces = [stored[f"vit.encoder.layer.{block}.{name}.{kind}"] for name in theirs]
                state[f"blocks.{block}.{ours}.{kind}"] = torch.cat(pieces)
    grid = stored["vit.embeddings.position_embeddings"][:, 1:].mT.reshape(1, -1, 14, 14)
    for crop, size in (("template", VIT_B_256.template_size), ("search", VIT_B_256.search_size)):
        state[f"{crop}_position"] = functional.interpolate(grid, size // PATCH, mode="bicubic").flatten(2).mT
    network = MoETrack(VIT_B_256)
    network.backbone.load_state_dict(state)
    return network.eval()


def _tokens(backbone: RunPart, samples: Sequence[Sample]) -> Tensor:
    features = np.concatenate([backbone(sample.crops) for sample in samples])
    return features.transpose(0, 2, 3, 1).reshape(-1, features.shape[1])


if __name__ == "__main__":
    typer.run(pretrained_int8)
