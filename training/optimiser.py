"""A recipe's optimiser, and its learning rate over the run."""

from torch.optim import AdamW

from moetrack.model.network import MoETrack
from moetrack.training.recipes import Recipe

WARM_UP = 0.02


def make_optimiser(network: MoETrack, recipe: Recipe) -> AdamW:
    """Also freezes what the recipe does not train. Each group keeps its full rate as `peak_rate`."""
    network.backbone.requires_grad_(recipe.backbone_rate > 0)
    groups = []
    for module, rate in ((network.backbone, recipe.backbone_rate), (network.heads, recipe.head_rate)):
        trained = {name: one for name, one in module.named_parameters() if one.requires_grad}
        kernels = [trained.pop(name) for name in list(trained) if name.endswith("weight") and trained[name].ndim > 1]
        groups.append({"params": kernels, "peak_rate": rate, "weight_decay": recipe.weight_decay})
        groups.append({"params": list(trained.values()), "peak_rate": rate, "weight_decay": 0.0})
    return AdamW(groups, fused=True)


def rate_factor(recipe: Recipe, progress: float) -> float:
    """The share of the peak learning rate to use when `progress`, from 0 to 1, of the run is done."""
    if recipe.schedule == "thirds":
        return 0.1 ** min(int(3 * progress), 2)
    return min(0.1 + progress / WARM_UP, 1.0) * (1 - progress)
