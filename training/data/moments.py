"""When a sample's templates and search were taken, and how each is framed."""

import math
from dataclasses import dataclass, replace

import numpy as np

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import box_about, centre_of
from moetrack.runtime.result import Box
from moetrack.training.data.shots import Framing, Moment, Random
from moetrack.training.recipes import Sampling

WIDE_SHARE = 0.65
"""Of the searches for a lost target, those that are tiles of a sweep. The rest check what a tile has found."""
WIDE_ZOOM, MOST_ZOOM = 1.9, 3.2
WITHIN = 0.47
"""Of a crop: how far from its centre the target's may be."""


@dataclass(frozen=True)
class Margin:
    """How many times wider and taller than its object a box was drawn."""

    across: float = 1
    down: float = 1

    @classmethod
    def any(cls, random: Random) -> "Margin":
        return cls(*(random.uniform(1.2, 1.9) * np.exp(random.normal(0, 0.1, 2))).clip(1))

    def inside(self, moment: Moment) -> Moment:
        """Frames the object, so that its loose box is framed as `moment` says."""
        framing, ratio = moment.framing, math.sqrt(self.across * self.down)
        inner = Framing(framing.size, framing.extent / ratio, framing.shift_x * ratio, framing.shift_y * ratio)
        return replace(moment, framing=inner)

    def around(self, box: Box) -> Box:
        return box_about(*centre_of(box), box[2] * self.across, box[3] * self.down)


def choose_moments(random: Random, config: ModelConfig, sampling: Sampling) -> list[Moment]:
    """The templates', then the search's."""
    first = Moment(Framing(config.template_size, config.template_size / config.template_factor), random.uniform(0.3, 1))
    if sampling.returning and random.random() < sampling.returning:
        return [first, *_after_a_loss(random, config, first.framing)]
    return [first, *_while_tracking(random, config, first.framing, sampling)]


def surroundings_shown(sampling: Sampling) -> float:
    """The side of what a search can show around the target, in target extents."""
    return 24 if sampling.returning else 9


def _while_tracking(random: Random, config: ModelConfig, template: Framing, sampling: Sampling) -> list[Moment]:
    moments = []
    misjudged = math.exp(random.normal(0, sampling.scale_jitter) * (1.7 if random.random() < 0.2 else 0.8))
    if config.recent_template:
        # The recent template and the search are both cut around the tracker's own box, and share its error in
        # size. Were the errors apart, the network would trust the recent template's size, and the box would drift.
        shift = random.normal(0, random.uniform(0.04, 0.2) if random.random() < 0.93 else 0.6, 2)
        extent = template.extent * misjudged * math.exp(random.normal(0, 0.06))
        moments.append(Moment(Framing(template.size, extent, *shift), random.uniform(0.08, 0.35)))
    reach = 3 / 8 * config.search_factor
    near = random.random() < sampling.near_centre
    shift = random.normal(0, 0.3, 2) if near else random.uniform(-reach, reach, 2)
    extent = config.search_size / config.search_factor * misjudged
    limit = WITHIN * config.search_size / extent
    return [*moments, Moment(Framing(config.search_size, extent, *shift.clip(-limit, limit)), 0)]


def _after_a_loss(random: Random, config: ModelConfig, template: Framing) -> list[Moment]:
    """The recent template has gone stale, and the target may have turned, come nearer or receded."""
    moments = []
    if config.recent_template:
        extent = template.extent * math.exp(random.normal(0, 0.12))
        moments.append(Moment(Framing(template.size, extent, *random.normal(0, 0.1, 2)), random.uniform(0.3, 0.65)))
    wide = random.random() < WIDE_SHARE
    zoom = min((WIDE_ZOOM if wide else 1) * math.exp(random.normal(0, 0.3)), MOST_ZOOM)
    extent = config.search_size / config.search_factor / zoom
    limit = WITHIN * config.search_size / extent
    shift = random.uniform(-limit, limit, 2) if wide else random.normal(0, 0.25, 2).clip(-limit, limit)
    turn = random.normal(0, 0.7) if random.random() < 0.2 else 0
    return [*moments, Moment(Framing(config.search_size, extent, *shift), 0, turn, random.random() < 0.15)]
