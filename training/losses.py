"""One expert's loss: a term for its scores, plus 2 GIoU and 5 L1 for its boxes."""

import torch
from torch import Tensor
from torch.nn import functional

from moetrack.runtime.config import ScoreMeaning

GIOU_WEIGHT, L1_WEIGHT = 2, 5
CORNERNET_OVERLAP = 0.7
NEARNESS_SPREAD = 0.6
"""In cells."""


def expert_loss(maps: Tensor, truth: Tensor, visible: Tensor, meaning: ScoreMeaning) -> tuple[Tensor, Tensor]:
    """The loss, and the mean IoU of the boxes at the peaks, to watch.

    `truth` is [batch, 4] of centre x, centre y, w, h in fractions of the crop; `visible` is [batch] of bool.
    """
    cells = maps.shape[-1]
    steps = torch.arange(cells, device=maps.device, dtype=maps.dtype)
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).flatten(0, 1)
    planes = maps.flatten(2).transpose(1, 2)
    scores, boxes = planes[..., 0], torch.cat([(grid + planes[..., 1:3]) / cells, planes[..., 3:]], -1)
    truth, shown = truth[:, None], visible[:, None].to(maps.dtype)

    iou, giou = overlaps(boxes, truth)
    box_losses = GIOU_WEIGHT * (1 - giou) + L1_WEIGHT * (_corners(boxes) - _corners(truth)).abs().mean(-1)
    at_peak = functional.one_hot(scores.argmax(1), cells**2) * shown
    targets = shown.sum().clamp(min=1)

    if meaning == "centre":
        score_loss = _focal(scores, _centre_heat(grid, truth, cells) * shown) / targets
        box_weights = at_peak
    else:
        distances = (grid + 0.5 - truth[..., :2] * cells).square().sum(-1)
        nearness = torch.exp((distances.amin(1, keepdim=True) - distances) / (2 * NEARNESS_SPREAD**2)) * shown
        wanted = nearness * iou.detach()
        score_loss = -(wanted * scores.log() + (1 - wanted) * (1 - scores).log()).sum(1).mean() / 2
        # The window can move the peak to any cell near the centre, so they all need a good box.
        box_weights = nearness.sqrt() / nearness.sqrt().sum(1, keepdim=True).clamp(min=1)
    return score_loss + (box_weights * box_losses).sum() / targets, (at_peak * iou.detach()).sum() / targets


def overlaps(boxes: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes given by centre and size."""
    (near, far), (other_near, other_far) = _corners(boxes).chunk(2, -1), _corners(others).chunk(2, -1)
    shared = _area((torch.minimum(far, other_far) - torch.maximum(near, other_near)).clamp(min=0))
    union = _area(boxes[..., 2:]) + _area(others[..., 2:]) - shared
    hull = _area(torch.maximum(far, other_far) - torch.minimum(near, other_near))
    return shared / union, shared / union - (hull - union) / hull


def _area(sizes: Tensor) -> Tensor:
    return sizes[..., 0] * sizes[..., 1]


def _corners(boxes: Tensor) -> Tensor:
    return torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)


def _centre_heat(grid: Tensor, truth: Tensor, cells: int) -> Tensor:
    """CenterNet's target: a Gaussian at the rounded centre cell, cut off at CornerNet's radius."""
    w, h, overlap = truth[..., 2] * cells, truth[..., 3] * cells, CORNERNET_OVERLAP
    # Of the three radii that CornerNet computes this is always the least. Its released formula is kept as it is.
    linear = 2 * overlap * (w + h)
    radius = (((linear**2 + 16 * overlap * (1 - overlap) * w * h).sqrt() - linear) / 2).floor()
    away = (grid - (truth[..., :2] * cells).round().clamp(0, cells - 1)).abs()
    return torch.exp(-away.square().sum(-1) / (2 * ((2 * radius + 1) / 6) ** 2)) * (away.amax(-1) <= radius)


def _focal(scores: Tensor, heat: Tensor) -> Tensor:
    hit = (1 - scores) ** 2 * scores.log()
    miss = (1 - heat) ** 4 * scores**2 * (1 - scores).log()
    return -torch.where(heat == 1, hit, miss).sum()
