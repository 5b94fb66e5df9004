"""Encoding each template apart gives what one pass over all tokens gives under the matching mask."""

import pytest
import torch
from pydantic import ValidationError
from torch.nn import functional

from moetrack.runtime.config import ModelConfig
from support.networks import ENCODING, seeded_network


def masked_pass(backbone, templates, search):
    embed = backbone.patch_embed
    marked = [embed(one[:, :3]) + backbone.mark_embed(one[:, 3:]) for one in templates.unbind(1)]
    tokens = [one.flatten(2).mT + backbone.template_position for one in marked]
    tokens = torch.cat([*tokens, embed(search).flatten(2).mT + backbone.search_position], 1)
    crop = torch.tensor([0] * 4 + [1] * 4 + [2] * 16)
    in_search = crop == 2

    for index, block in enumerate(backbone.blocks):
        queries, keys, values = block.qkv(block.norm1(tokens)).chunk(3, -1)

        def attend(keys, values, mask, queries=queries):
            heads = (one.unflatten(-1, (2, -1)).transpose(1, 2) for one in (queries, keys, values))
            return functional.scaled_dot_product_attention(*heads, mask).transpose(1, 2).flatten(2)

        slots = [functional.pad(backbone.slot_embed[:, 2 * index + one].flatten(0, 1), (0, 0, 0, 16)) for one in (0, 1)]
        alone = attend(keys, values, crop[:, None] == crop)
        tokens = tokens + block.proj(attend(keys + slots[0], values + slots[1], None).where(in_search[:, None], alone))
        tokens = tokens + block.fc2(functional.gelu(block.fc1(block.norm2(tokens))))
    return backbone.norm(tokens[:, in_search]).mT.unflatten(2, (4, 4))


@torch.no_grad()
def test_features_equal_those_of_one_masked_pass():
    network = seeded_network(ENCODING)
    templates, search = torch.randn(3, *ENCODING.templates_shape), torch.randn(3, *ENCODING.search_shape)
    features = network.features(templates, search)
    torch.testing.assert_close(features, masked_pass(network.backbone, templates, search), atol=1e-4, rtol=0)
    assert (features - network.features(templates.flip(1), search)).abs().max() > 1e-3


@pytest.mark.parametrize(
    "fields", [{"encoded_templates": True, "elimination": {}}, {"point_prompts": True, "marked_templates": False}]
)
def test_settings_that_cannot_work_together_are_refused(fields):
    with pytest.raises(ValidationError, match="need"):
        ModelConfig(**fields)
