"""ViT-B weights to time: python -m moetrack.benchmarks.seeded --help."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from moetrack.model.network import MoETrack
from moetrack.model.presets import VIT_B_256
from moetrack.model.weights import save_weights
from moetrack.runtime.config import Elimination, ModelConfig

SCORE_BIASES = {"rgb": 2.0, "tir": -3.0, "fused": 0.0}
"""Before the sigmoid: one expert is always trusted and one never sees, so the default policy rests a camera."""
QUARTER = -1.1
"""Before the sigmoid: the box keeps its size, at a quarter of the search."""


@torch.no_grad()
def seeded_network(config: ModelConfig) -> MoETrack:
    """It does a trained network's arithmetic, and tracks nothing."""
    torch.manual_seed(0)
    network = MoETrack(config).eval()
    for expert, bias in SCORE_BIASES.items():
        network.get_parameter(f"heads.{expert}.towers.score.out.bias").fill_(bias)
        network.get_parameter(f"heads.{expert}.towers.size.out.bias").fill_(QUARTER)
        network.get_parameter(f"heads.{expert}.towers.offset.out.bias").fill_(0.5)
    return network


def write(
    out: Annotated[Path, typer.Argument(help="The .safetensors file to write.")],
    elimination: Annotated[bool, typer.Option("--elimination", help="With candidate elimination.")] = False,
) -> None:
    """Write the paper's architecture with seeded weights, for `moetrack export` and `moetrack bench`."""
    save_weights(
        seeded_network(VIT_B_256.model_copy(update={"elimination": Elimination() if elimination else None})), out
    )


if __name__ == "__main__":
    typer.run(write)
