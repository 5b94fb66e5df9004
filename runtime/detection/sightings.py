"""The detections that no target has, followed from one run of the detector to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from moetrack.runtime.detection.detections import Detection
from moetrack.runtime.detection.matching import best_pairs, is_sized_as
from moetrack.runtime.geometry import box_at, centre_point, size_of
from moetrack.runtime.result import Box
from moetrack.runtime.stream.similarity import Similarity

START_REACH, REACH_RATE = 0.75, 3.0
"""In sizes, and sizes a second: how far through the scene a thing may have gone between two sightings."""
PAINT_DRIFT, MIN_SCENE_SHIFT = 0.5, 3.0
"""In pixels. What keeps its place to within the first, while the scene moves by the second, is drawn on the picture."""


class Sighting(NamedTuple):
    detection: Detection
    runs: int
    """The consecutive runs that have seen it. 0 for what is drawn on the picture."""


def moved(box: Box, motion: Similarity) -> Box:
    return box_at(motion(centre_point(box)), box[2] * motion.zoom, box[3] * motion.zoom)


def counted(
    detections: Sequence[Detection], earlier: Sequence[Sighting], motion: Similarity, seconds: float
) -> list[Sighting]:
    """`motion` and `seconds` are the camera's motion and the time between the two runs."""
    closeness, painted = {}, set()
    for old, (was, count) in enumerate(earlier):
        expected = moved(was.box, motion)
        origin, centre = centre_point(was.box), centre_point(expected)
        reach = (START_REACH + REACH_RATE * seconds) * size_of(expected)
        for new, (box, _, _) in enumerate(detections):
            place = centre_point(box)
            if abs(place - origin) <= PAINT_DRIFT and (not count or abs(centre - origin) >= MIN_SCENE_SHIFT):
                painted.add(new)
            elif abs(place - centre) < reach and is_sized_as(expected, box):
                closeness[new, old] = 1 - abs(place - centre) / reach
    pairs = best_pairs({pair: value for pair, value in closeness.items() if pair[0] not in painted})
    counts = dict.fromkeys(painted, 0) | {new: earlier[old].runs + 1 for new, old in pairs.items()}
    return [Sighting(one, counts.get(new, 1)) for new, one in enumerate(detections)]
