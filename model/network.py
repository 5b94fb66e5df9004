"""MoETrack: one backbone for both modalities, and three experts."""

import torch
from torch import Tensor, nn

from moetrack.model.backbone import AsymmetricBackbone, JointBackbone, TemplateEncoder
from moetrack.model.head import Head
from moetrack.runtime.backends.interface import Part
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import EXPERTS


class MoETrack(nn.Module):
    """Its parts are called one by one, because which of them run differs from frame to frame."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = AsymmetricBackbone(config) if config.encoded_templates else JointBackbone(config)
        self.heads = nn.ModuleDict({expert: Head(config) for expert in EXPERTS})

    def features(self, templates: Tensor, search: Tensor) -> Tensor:
        """From crops, [batch, *templates_shape] and [batch, *search_shape], with nothing kept from an earlier call."""
        if isinstance(self.backbone, AsymmetricBackbone):
            templates = torch.unflatten(self.backbone.encode(templates.flatten(0, 1)), 0, templates.shape[:2])
        features: Tensor = self.backbone(templates, search)
        return features

    def part(self, name: Part) -> nn.Module:
        if name == "template":
            assert isinstance(self.backbone, AsymmetricBackbone)
            return TemplateEncoder(self.backbone)
        return self.backbone if name == "backbone" else self.heads[name]
