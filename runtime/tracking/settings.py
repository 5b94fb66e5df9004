"""Every tuned value of the default policy. A size is the square root of the target's area."""

from dataclasses import dataclass

from moetrack.runtime.config import ModelConfig

FIELD_REVISION = 4
"""Raised with every change to what the default policy reports, so that saved results of two are never mixed."""
NOMINAL_RATE = 30
"""Frames a second, at which a model's `refresh_interval` is stated."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    low_score: float
    high_score: float
    return_margin: float
    size_rate: float
    tile_zoom: float
    template_seconds: float
    search_factor: float
    has_recent_template: bool
    fused_only: bool
    sure_score: float | None = None

    measurement_noise: float = 0.06
    start_speed: float = 5.0
    start_acceleration: float = 10.0
    min_acceleration: float = 2.0
    max_acceleration: float = 100.0
    adaptation: float = 0.15
    damping_seconds: float = 1.0
    gate: float = 0.3
    gate_sigmas: float = 1.5
    vouching_spread: float = 0.8
    on_course: float = 0.4
    hint_score: float = 0.1
    min_side: float = 3.0
    usual_seconds: float = 0.3
    size_memory_seconds: float = 0.3
    stranger_margin: float = 0.08
    patience: float = 0.09
    max_drop: float = 0.3
    resume_drop: float = 0.2
    doubt_drop: float = 1.0
    coast_seconds: float = 0.4
    tentative_seconds: float = 0.1
    evidence: float = 0.2
    confirm_margin: float = 0.05
    rival_margin: float = 0.02
    clutter_margin: float = 0.05
    survey_seconds: float = 0.33
    cut_margin: float = 0.1
    distractor_score: float = 0.2
    distractor_seconds: float = 1.0
    distractor_weight: float = 1.0
    max_distractors: int = 4
    same_object: float = 0.5
    overlapping: float = 0.1
    max_resizing: float = 2.0
    stale_templates: float = 3
    frozen_seconds: float = 0.25
    frozen_distance: float = 0.15
    useless_seconds: float = 0.33
    probe_seconds: float = 0.33
    camera_motion: bool = True
    zoom_dead: float = 0.0
    disagreement: float = 0.25
    max_aspect: float = 6.0
    roll_from: float = 0.2
    use_peak: bool = True

    @classmethod
    def for_model(cls, config: ModelConfig) -> "Settings":
        driving = config.driving
        return cls(
            low_score=driving.least_confidence,
            high_score=driving.trusted_confidence,
            return_margin=driving.return_margin,
            size_rate=driving.size_rate,
            tile_zoom=driving.sweep_zoom,
            template_seconds=driving.refresh_interval / NOMINAL_RATE,
            search_factor=config.search_factor,
            has_recent_template=config.recent_template,
            fused_only=config.fused_only,
        )
