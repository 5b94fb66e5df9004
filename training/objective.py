"""The network and its loss as one module, which is what the distributed engine needs to wrap."""

import torch
from torch import Tensor, nn

from moetrack.model.network import MoETrack
from moetrack.training.data.batches import Batch
from moetrack.training.losses import expert_loss
from moetrack.training.recipes import Rows


class Objective(nn.Module):
    def __init__(self, network: MoETrack, rows: Rows) -> None:
        super().__init__()
        self.network = network
        first_tir = rows.rgb + rows.pairs
        self._rgb, self._tir = slice(first_tir), slice(first_tir, None)
        self._paired_rgb, self._paired_tir = slice(rows.rgb, first_tir), slice(first_tir, first_tir + rows.pairs)
        # Experts count by how many samples they see. With only pairs, that is the paper's plain mean.
        seen = [rows.rgb + rows.pairs, rows.tir + rows.pairs, rows.pairs]
        self._weights = [count / sum(seen) for count in seen]

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss, and each expert's IoU, in the order of EXPERTS."""
        features, heads = self.network.features(batch.templates, batch.search), self.network.heads
        rgb, tir = self._paired_rgb, self._paired_tir
        cases = {
            "rgb": (heads["rgb"](rgb=features[self._rgb]), batch.boxes[self._rgb], batch.visible[self._rgb]),
            "tir": (heads["tir"](tir=features[self._tir]), batch.boxes[self._tir], batch.visible[self._tir]),
            "fused": (
                heads["fused"](features[rgb], features[tir]),
                batch.boxes[rgb],
                batch.visible[rgb] | batch.visible[tir],
            ),
        }
        config = self.network.config
        # Heads give sizes in fractions of a whole search, even when they are shown only its middle.
        zoom = config.search_size / batch.search.shape[-1]
        scales = batch.boxes.new_tensor([1, 1, 1, zoom, zoom])[:, None, None]
        losses, ious = zip(
            *(expert_loss(maps * scales, boxes, seen, config.score_meaning) for maps, boxes, seen in cases.values()),
            strict=True,
        )
        weighted = [weight * loss for weight, loss in zip(self._weights, losses, strict=True)]
        return torch.stack(weighted).sum(), torch.stack(ious)
