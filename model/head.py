"""The centre head. An expert is one of these on one modality's features, or on the sum of both."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from moetrack.runtime.config import MAP_PLANES, ModelConfig

SIGMOID_MARGIN = 1e-4


class Tower(nn.Module):
    def __init__(self, channels: tuple[int, ...], planes: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(before, after, 3, padding=1) for before, after in pairwise(channels))
        self.norms = nn.ModuleList(nn.BatchNorm2d(count) for count in channels[1:])
        self.out = nn.Conv2d(channels[-1], planes, 1)

    def forward(self, features: Tensor) -> Tensor:
        for conv, norm in zip(self.convs, self.norms, strict=True):
            features = norm(conv(features)).relu()
        planes: Tensor = self.out(features)
        return planes


class Head(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        planes = {"shared": MAP_PLANES} if config.shared_tower else {"score": 1, "offset": 2, "size": 2}
        channels = (config.width, *config.head_channels)
        self.towers = nn.ModuleDict({name: Tower(channels, count) for name, count in planes.items()})

    def forward(self, rgb: Tensor | None = None, tir: Tensor | None = None) -> Tensor:
        """The features of the expert's one or two modalities, to [batch, *maps_shape]."""
        features, *others = (given for given in (rgb, tir) if given is not None)
        features = sum(others, features)
        planes = torch.cat([tower(features) for tower in self.towers.values()], 1)
        score, offset, size = planes.float().split_with_sizes([1, 2, 2], 1)
        return torch.cat([_bounded(score), offset, _bounded(size)], 1)


def _bounded(logits: Tensor) -> Tensor:
    return logits.sigmoid().clamp(SIGMOID_MARGIN, 1 - SIGMOID_MARGIN)
