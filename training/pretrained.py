"""Starts a network from an image classifier's first blocks."""

import math
import re

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from moetrack.model.head import Tower
from moetrack.model.network import MoETrack
from moetrack.runtime.config import PATCH, ModelConfig
from moetrack.runtime.errors import ModelError

FIRST_GUESS = (-3.0, 0.5, 0.5, -1.1, -1.1)
"""Before the sigmoids: nothing here; and were there something, it would be mid-cell and a quarter of the crop."""


def from_classifier(repository: str, config: ModelConfig) -> MoETrack:
    """`repository` names a ViT in timm's format on the Hugging Face Hub. `config` has a shared tower."""
    network = MoETrack(config)
    backbone = network.backbone
    try:
        released = load_file(hf_hub_download(repository, "model.safetensors"))
    except (HfHubHTTPError, OSError) as error:
        raise ModelError(
            f"{repository} cannot be downloaded; check the network, or run `hf download {repository}` where there is "
            "one and copy the Hugging Face cache here"
        ) from error
    tensors = {re.sub(r"\.(attn|mlp)\.|(?<=patch_embed)\.proj\.", ".", name): value for name, value in released.items()}
    state = backbone.state_dict()
    state |= {name: tensors[name] for name in state if name.startswith(("blocks", "patch_embed"))}
    state["template_position"], state["search_position"] = _positions(tensors["pos_embed"][0, 1:], config)
    backbone.load_state_dict(state)

    with torch.no_grad():
        if backbone.mark_embed is not None:
            nn.init.normal_(backbone.mark_embed.weight, std=0.005)
        for tower in network.heads.modules():
            if isinstance(tower, Tower):
                tower.out.weight.mul_(0.1)
                tower.out.bias = nn.Parameter(torch.tensor(FIRST_GUESS))
    return network


def _positions(released: Tensor, config: ModelConfig) -> tuple[Tensor, Tensor]:
    """Lay the crops side by side on the classifier's grid, so that heads which look nearby stay within one crop."""
    side, count, cells = config.template_size // PATCH, config.templates_shape[0], config.cells
    grid = released.T.reshape(config.width, math.isqrt(len(released)), -1)
    size = max(grid.shape[1], cells + 2 + side, count * (side + 2))
    grid = functional.interpolate(grid[None], (size, size), mode="bicubic")[0]

    def tokens(top: int, left: int, length: int) -> Tensor:
        return grid[:, top : top + length, left : left + length].flatten(1).T[None]

    slots = range(1 if config.encoded_templates else count)  # an encoding serves in any slot
    templates = [tokens(1 + slot * (size // count), size - side, side) for slot in slots]
    return torch.cat(templates, 1), tokens((size - cells) // 2, 0, cells)
