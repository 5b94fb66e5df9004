"""Samples that teach a click: the templates and the search are one picture, and the mark is a dot on the object."""

import math

from moetrack.runtime.config import CLICK_MARK, ModelConfig
from moetrack.runtime.geometry import box_about, centre_of
from moetrack.training.data.shots import Framing, Moment, Random, Shot

LEAST_EXTENT, GREATEST_EXTENT = 0.1, 0.62
"""Of the object, in fractions of the search."""
AIM = 0.14
"""The deviation of a click from the box's centre, in fractions of the box."""


def any_scale(random: Random, config: ModelConfig) -> Moment:
    """A shot with room to centre the search on any click."""
    extent = config.search_size * math.exp(random.uniform(math.log(LEAST_EXTENT), math.log(GREATEST_EXTENT)))
    return Moment(Framing(config.search_size * 3 // 2, extent), 0)


def around_a_point(random: Random, config: ModelConfig, shot: Shot) -> list[Shot]:
    """The templates, then the search, all centred on the click and at one scale."""
    room = (len(shot.pixels) - config.search_size) // 2 - 1
    miss = (random.normal(0, AIM, 2).clip(-0.35, 0.35) * shot.box[2:]).clip(-room, room)
    x, y = (round(len(shot.pixels) / 2 + offset) for offset in miss)

    def cut(size: int) -> Shot:
        left, top = x - size // 2, y - size // 2
        centre_x, centre_y = centre_of(shot.box)
        box = box_about(centre_x - left, centre_y - top, *shot.box[2:])
        return Shot(shot.pixels[top : top + size, left : left + size], box, shot.blind)

    size = config.template_size
    dot = box_about(size / 2, size / 2, CLICK_MARK * size, CLICK_MARK * size)
    return [*[Shot(cut(size).pixels, dot, shot.blind)] * config.templates_shape[0], cut(config.search_size)]
