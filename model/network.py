"""MoETrack: one backbone for both modalities, and three experts."""

from torch import nn

from moetrack.model.backbone import Backbone
from moetrack.model.head import Head
from moetrack.runtime.backends.interface import Part
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import EXPERTS


class MoETrack(nn.Module):
    """Its parts are called one by one, because which of them run differs from frame to frame."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = Backbone(config)
        self.heads = nn.ModuleDict({expert: Head(config) for expert in EXPERTS})

    def part(self, name: Part) -> nn.Module:
        return self.backbone if name == "backbone" else self.heads[name]
