"""Small networks with seeded weights, for tests that need a model but not a good one."""

import torch

from moetrack.model.network import MoETrack
from moetrack.runtime.config import ModelConfig

TINY = ModelConfig(
    width=64,
    depth=2,
    attention_heads=2,
    template_size=32,
    search_size=64,
    head_channels=(16, 8),
    shared_tower=True,
    recent_template=True,
    marked_templates=True,
    score_meaning="overlap",
)
ENCODING = TINY.model_copy(update={"encoded_templates": True, "point_prompts": True})


def seeded_network(config, seed=0):
    torch.manual_seed(seed)
    network = MoETrack(config).eval()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):  # so that folding them wrongly would show
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.05, 0.3)
    return network
