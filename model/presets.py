"""The configurations that have names."""

from moetrack.runtime.config import Driving, ModelConfig

VIT_B_256 = ModelConfig()
"""The paper's."""

VIT_B_384 = ModelConfig(template_size=192, search_size=384, search_factor=5.0)

BUILTIN = ModelConfig(
    width=192,
    depth=6,
    attention_heads=3,
    template_size=64,
    search_size=128,
    head_channels=(96, 64, 64),
    shared_tower=True,
    recent_template=True,
    marked_templates=True,
    encoded_templates=True,
    point_prompts=True,
    score_meaning="overlap",
    driving=Driving(
        size_rate=0.4,
        least_confidence=0.3,
        trusted_confidence=0.5,
        sure_confidence=0.6,
        return_margin=0.08,
        sweep_zoom=2.3,
        refresh_interval=5,
    ),
)
