"""The tracker's decisions, as plain functions of small values. They are the same on every back end."""

from collections.abc import Collection, Mapping

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import Peak, Size, Window, box_about, box_of_peak, centre_of, clip_box
from moetrack.runtime.result import EXPERTS, MODALITIES_OF, Box, Expert, Modality, Policy

PAPER_FLOOR = 10.0
FIELD_FLOOR = 3.0
"""Aerial targets are often smaller than the paper's least box."""


def experts_to_run(available: Collection[Modality], pinned: Expert | None, fused_only: bool) -> tuple[Expert, ...]:
    """Empty if the available modalities cannot feed the pinned expert, or any."""
    candidates = (pinned,) if pinned else EXPERTS
    able = tuple(expert for expert in candidates if all(needed in available for needed in MODALITIES_OF[expert]))
    return ("fused",) if fused_only and "fused" in able else able


def most_confident(scores: Mapping[Expert, float]) -> Expert:
    return max(scores, key=scores.__getitem__)


def next_box(previous: Box, window: Window, peak: Peak, size: Size, policy: Policy, config: ModelConfig) -> Box:
    """Where the target is now, given the winning peak of the search around `previous`."""
    if policy == "paper":
        # The released trackers ignore that the window was rounded to whole pixels.
        return clip_box(box_of_peak(peak, centre_of(previous), window.side), size, PAPER_FLOOR)
    found = box_of_peak(peak, (window.left + window.side / 2, window.top + window.side / 2), window.side)
    rate = config.driving.size_rate
    w, h = (old + rate * (new - old) for old, new in zip(previous[2:], found[2:], strict=True))
    return clip_box(box_about(*centre_of(found), w, h), size, FIELD_FLOOR)


def template_is_due(age: int, confidence: float, policy: Policy, config: ModelConfig) -> bool:
    """Whether a modality whose recent template is `age` frames old should cut a new one from this frame."""
    refreshes = policy == "field" and config.recent_template
    return refreshes and age >= config.driving.refresh_interval and confidence >= config.driving.trusted_confidence
