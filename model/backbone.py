"""The one-stream ViT that turns templates and a search into features."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from moetrack.runtime.config import PATCH, ModelConfig

NORM_EPSILON = 1e-6


class Block(nn.Module):
    """A pre-norm transformer block over [batch, tokens, width]."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1 = nn.LayerNorm(width, NORM_EPSILON)
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.norm2 = nn.LayerNorm(width, NORM_EPSILON)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def project(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """Queries, keys and values, each [batch, tokens, width]."""
        projected: Tensor = self.qkv(self.norm1(tokens))
        return projected.chunk(3, -1)

    def by_head(self, *projected: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Scaled queries, keys and values, each [batch, heads, tokens, head width]."""
        queries, keys, values = (torch.unflatten(part, -1, (self.heads, -1)).transpose(1, 2) for part in projected)
        return queries * queries.shape[-1] ** -0.5, keys, values

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        if queries.is_cuda:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, scale=1.0)
        else:  # the form that TensorRT fuses once exported, and the faster one to train on a CPU
            mixed = attention(queries, keys) @ values
        output: Tensor = self.proj(mixed.transpose(1, 2).flatten(2))
        return output

    def feed_forward(self, tokens: Tensor) -> Tensor:
        output: Tensor = self.fc2(functional.gelu(self.fc1(self.norm2(tokens))))
        return output


def attention(queries: Tensor, keys: Tensor) -> Tensor:
    return (queries @ keys.transpose(-1, -2)).softmax(-1)


class Backbone(nn.Module):
    """The weights, and the steps, that both kinds of attention share."""

    def __init__(self, config: ModelConfig, template_tokens: int) -> None:
        super().__init__()
        self.config = config
        self.patch_embed = nn.Conv2d(3, config.width, PATCH, PATCH)
        self.mark_embed = nn.Conv2d(1, config.width, PATCH, PATCH, bias=False) if config.marked_templates else None
        self.template_position = nn.Parameter(0.02 * torch.randn(1, template_tokens, config.width))
        self.search_position = nn.Parameter(0.02 * torch.randn(1, config.cells**2, config.width))
        self.blocks = nn.ModuleList(Block(config.width, config.attention_heads) for _ in range(config.depth))
        self.norm = nn.LayerNorm(config.width, NORM_EPSILON)

    def _embed_templates(self, templates: Tensor) -> Tensor:
        filters = self.patch_embed.weight
        if self.mark_embed is not None:
            filters = torch.cat([filters, self.mark_embed.weight], 1)
        return self._embed(templates, filters) + self.template_position

    def _embed_search(self, search: Tensor) -> Tensor:
        """A search that is smaller than the configuration's is the middle of one."""
        positions: Tensor = self.search_position
        if margin := (self.config.search_size - search.shape[-1]) // (2 * PATCH):
            grid = torch.unflatten(positions, 1, (self.config.cells, self.config.cells))
            positions = grid[:, margin:-margin, margin:-margin].flatten(1, 2)
        return self._embed(search.unsqueeze(1), self.patch_embed.weight) + positions

    def _embed(self, crops: Tensor, filters: Tensor) -> Tensor:
        """[batch, crops, planes, size, size] to tokens.

        Patches do not overlap, so the convolution is one matrix product, which runs faster.
        """
        count, planes, size = crops.shape[1:4]
        side = size // PATCH
        patches = crops.reshape(-1, planes, side, PATCH, side, PATCH).permute(0, 2, 4, 1, 3, 5)
        rows = patches.reshape(crops.shape[0], count * side**2, -1)
        return functional.linear(rows, filters.flatten(1), self.patch_embed.bias)

    def _as_grid(self, tokens: Tensor) -> Tensor:
        side = math.isqrt(tokens.shape[1])
        return torch.unflatten(tokens.transpose(1, 2), 2, (side, side))


class JointBackbone(Backbone):
    """OSTrack's: template and search tokens attend to each other in every block."""

    def __init__(self, config: ModelConfig) -> None:
        side = config.template_size // PATCH
        self.template_tokens = config.templates_shape[0] * side**2
        self.centre_token = (side - 1) // 2 * (side + 1)
        super().__init__(config, self.template_tokens)

    def forward(self, templates: Tensor, search: Tensor) -> Tensor:
        """[batch, *templates_shape] and [batch, *search_shape] to [batch, *features_shape]."""
        config, split = self.config, self.template_tokens
        tokens = torch.cat([self._embed_templates(templates), self._embed_search(search)], 1)
        cells = None  # where each surviving search token came from, once some are gone

        for index, block in enumerate(self.blocks):
            assert isinstance(block, Block)
            queries, keys, values = block.by_head(*block.project(tokens))
            centre_query = queries[:, :, self.centre_token : self.centre_token + 1]
            if index == config.depth - 1:  # nothing reads the template tokens after this
                tokens, queries, split = tokens[:, split:], queries[:, :, split:], 0
            tokens = tokens + block.attend(queries, keys, values)
            if config.elimination and index in config.elimination.blocks:
                # Recomputing one row leaves the main attention in a form that can be fused.
                relevance = attention(centre_query, keys)[:, :, 0, self.template_tokens :].mean(1)
                kept = relevance.topk(math.ceil(config.elimination.keep * relevance.shape[1])).indices
                survivors = tokens[:, split:].gather(1, self._across_width(kept))
                tokens = torch.cat([tokens[:, :split], survivors], 1) if split else survivors
                cells = kept if cells is None else cells.gather(1, kept)
            tokens = tokens + block.feed_forward(tokens)

        tokens = self.norm(tokens)
        if cells is not None:
            grid = tokens.new_zeros(tokens.shape[0], config.cells**2, config.width)
            tokens = grid.scatter(1, self._across_width(cells), tokens)
        return self._as_grid(tokens)

    def _across_width(self, indices: Tensor) -> Tensor:
        return indices.unsqueeze(-1).expand(-1, -1, self.config.width)


class AsymmetricBackbone(Backbone):
    """The search attends to the templates, but each template only to itself, as in MixFormer.

    So a template is encoded once, whichever slot it will fill, and a frame runs only the search's tokens.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, config.encoding_shape[1])
        self.slot_embed = nn.Parameter(0.02 * torch.randn(config.templates_shape[0], *config.encoding_shape))
        """Added to a template's keys and values, to tell the first template from the recent one."""

    def encode(self, template: Tensor) -> Tensor:
        """[batch, planes, size, size] to [batch, *encoding_shape]."""
        tokens, encoding = self._embed_templates(template.unsqueeze(1)), []
        for block in self.blocks:
            assert isinstance(block, Block)
            queries, keys, values = block.project(tokens)
            encoding += [keys, values]
            if block is not self.blocks[-1]:
                tokens = tokens + block.attend(*block.by_head(queries, keys, values))
                tokens = tokens + block.feed_forward(tokens)
        return torch.stack(encoding, 1)

    def forward(self, templates: Tensor, search: Tensor) -> Tensor:
        """[batch, slots, *encoding_shape] and [batch, *search_shape] to [batch, *features_shape]."""
        tokens = self._embed_search(search)
        encoded = [part.flatten(1, 3) for part in torch.split(templates + self.slot_embed.to(templates.dtype), 1, 2)]
        for block, template_keys, template_values in zip(self.blocks, encoded[::2], encoded[1::2], strict=True):
            assert isinstance(block, Block)
            queries, keys, values = block.project(tokens)
            keys, values = torch.cat([template_keys, keys], 1), torch.cat([template_values, values], 1)
            tokens = tokens + block.attend(*block.by_head(queries, keys, values))
            tokens = tokens + block.feed_forward(tokens)
        return self._as_grid(self.norm(tokens))


class TemplateEncoder(nn.Module):
    """A backbone's `encode` as a module, which is what can be exported."""

    def __init__(self, backbone: AsymmetricBackbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, crop: Tensor) -> Tensor:
        return self.backbone.encode(crop)
