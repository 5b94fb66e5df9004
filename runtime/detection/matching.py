"""Pairs detections with tracks: first by overlap, and then by appearance."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import lap
import numpy as np

from moetrack.runtime.geometry import centre_point, iou, size_of
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.step import Searcher
from moetrack.runtime.tracking.track import Track

MIN_IOU = 0.3
MAX_PROBES = 8
"""For each track, of the detections nearest to it."""
MAX_RESIZING = 3.0
"""The factor by which a detection's size may differ from that at which its target was last seen."""
START_SPREAD, SPREAD_RATE = 0.7, 1.0
"""In sizes, and sizes a second: the standard deviation of the place of a target that has gone unseen."""
SUPPORT_WEIGHT = 0.3
"""In score, for a detection that is just where the target is expected."""

KeyT = TypeVar("KeyT")


class Missing(NamedTuple):
    """A target that no detection overlaps."""

    track: Track
    expected: Box
    unseen_seconds: float
    reach: float
    """In standard deviations of its place."""


def best_pairs(affinities: Mapping[tuple[KeyT, int], float]) -> dict[KeyT, int]:
    """The one-to-one pairing with the greatest sum, from the pairs that are allowed. Affinities are positive."""
    if not affinities:
        return {}
    keys, indices = ({one: at for at, one in enumerate(dict.fromkeys(side))} for side in zip(*affinities, strict=True))
    costs = np.zeros((len(keys), len(indices)))
    for (key, index), affinity in affinities.items():
        costs[keys[key], indices[index]] = -affinity
    chosen = lap.lapjv(costs, extend_cost=True)[1]
    return {key: index for key, index in affinities if chosen[keys[key]] == indices[index]}


def by_overlap(tracks: Mapping[int, Box], boxes: Sequence[Box]) -> dict[int, int]:
    """The index of each target's detection."""
    overlaps = (((target, at), iou(own, box)) for target, own in tracks.items() for at, box in enumerate(boxes))
    return best_pairs({pair: overlap for pair, overlap in overlaps if overlap >= MIN_IOU})


def by_appearance(
    missing: Mapping[int, Missing], boxes: Mapping[int, Box], frame: Frame, searcher: Searcher
) -> dict[int, int]:
    """Each target's own templates are searched for at the detections, all in one batch."""
    requests, margins = {}, {}
    for target, one in missing.items():
        spread = START_SPREAD + SPREAD_RATE * one.unseen_seconds
        away = {at: distance(one.expected, box) / spread for at, box in boxes.items() if is_sized_as(one.expected, box)}
        for at in islice(sorted((at for at in away if away[at] <= one.reach), key=away.__getitem__), MAX_PROBES):
            support = math.exp(-(away[at] ** 2) / 2) * START_SPREAD / spread
            request, needed = one.track.probe(boxes[at], frame, support)
            if request:
                requests[target, at], margins[target, at] = request, (needed, support)
    affinities = {}
    for pair, responses in zip(requests, searcher.search(list(requests.values())) if requests else (), strict=True):
        # The Hann window leaves only what is in the middle of the search, where the detection is.
        score, (needed, support) = max(one.peak.confidence for one in responses.values()), margins[pair]
        if score > needed:
            affinities[pair] = score - needed + SUPPORT_WEIGHT * support
    return best_pairs(affinities)


def distance(box: Box, other: Box) -> float:
    """Between the centres, in the first box's sizes."""
    return abs(centre_point(other) - centre_point(box)) / size_of(box)


def is_sized_as(box: Box, other: Box) -> bool:
    return 1 / MAX_RESIZING < size_of(other) / size_of(box) < MAX_RESIZING
