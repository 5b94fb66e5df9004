"""Outlines objects in whole pictures, by showing SAM crops that follow them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import Point, Window, box_in_crop, centre_of, iou
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Picture
from moetrack.training.labelling.seeds import Seed

if TYPE_CHECKING:
    from moetrack.training.labelling.sam import Sam

CROP_FACTOR = 4
"""A crop's side, in target sizes."""
MIN_WINDOW = 48
"""In pixels. SAM sees no object in a few pixels enlarged further."""
MASK_SIDE = 64
GRID = 5
"""Point prompts each way across a picture."""
MAX_WHOLE = 16
"""Of an object's area to that of its part which moves, or is warm."""
SEED_QUALITY, TRACK_QUALITY = 0.7, 0.4
"""The lowest IoU that SAM may predict for a mask that starts a track, and for one that continues it."""
PROPOSAL_QUALITY = 0.15
"""The same for a mask that several seeds vouch for."""
UNSEEDED_QUALITY = 0.88
"""The same for an object that neither moves nor is warm. Below it, most are patches of ground or wall."""
MAX_GROWTH = 3
"""Of a box's area from one frame to the next, either way. More is an occlusion, or a second object joining in."""


@dataclass(frozen=True)
class Outline:
    box: Box
    mask: NDArray[np.uint8]
    """[MASK_SIDE, MASK_SIDE], stretched over the box; 255 inside the object."""
    quality: float = 1

    def covers(self, point: Point) -> bool:
        across, down = np.subtract(point, self.box[:2]) / self.box[2:] * MASK_SIDE
        return bool(0 <= across < MASK_SIDE and 0 <= down < MASK_SIDE and self.mask[int(down), int(across)])


class Masks(NamedTuple):
    inside: NDArray[np.bool_]
    """[rows, side, side], over the crops. Empty where the object is absent."""
    quality: NDArray[np.float32]
    """SAM's own estimate of each mask's IoU."""


class Run(NamedTuple):
    """A target to follow from its box in the first of these pictures."""

    pictures: Sequence[Picture]
    box: Box


class Teacher:
    def __init__(self, sam: "Sam") -> None:
        self._sam = sam

    def objects_at(self, picture: Picture, seeds: Sequence[Seed], *, unseeded: bool) -> list[Box]:
        """The whole objects that the seeds are parts of, in their order; then, if `unseeded`, any distinct others."""
        proposals = self._proposals(picture, [seed.point for seed in seeds]) if seeds or unseeded else []
        wholes = [_whole_of(seed, seeds, proposals) for seed in seeds]
        # What is too small to show in the whole picture is outlined in a crop.
        small = [Run([picture], seed.box) for seed, whole in zip(seeds, wholes, strict=True) if whole is None]
        closer = iter(self.follow(small, SEED_QUALITY))
        found = [whole or next(iter(next(closer)), None) for whole in wholes]
        boxes = [outline.box for outline in found if outline and _is_object(outline, picture)]
        distinct = (one for one in proposals if one.quality > UNSEEDED_QUALITY and not _edges_touched(one.box, picture))
        return boxes + [one.box for one in sorted(distinct, key=lambda one: -one.quality) if unseeded]

    def _proposals(self, picture: Picture, points: Sequence[Point]) -> list[Outline]:
        """What SAM takes for objects at these points and on a grid, the largest first."""
        size, side = (picture.shape[1], picture.shape[0]), self._sam.scene_size
        steps = (np.arange(GRID) + 1) / (GRID + 1)
        shares = [*np.divide(np.reshape(points, (-1, 2)), size), *itertools.product(steps, steps)]
        scene = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)[..., ::-1].transpose(2, 0, 1)
        masks = self._sam.at_points(np.ascontiguousarray(scene, np.uint8), side * np.array(shares))
        plausible = np.flatnonzero(masks.quality > PROPOSAL_QUALITY)
        outlines = [_outline(masks.inside[row], masks.quality[row], (0, 0, *size)) for row in plausible]
        objects = [outline for outline in outlines if outline and _is_object(outline, picture)]
        return sorted(objects, key=lambda outline: -area_of(outline.box))

    def follow(self, runs: Sequence[Run], min_quality: float = TRACK_QUALITY) -> list[list[Outline]]:
        """Each target's outlines, up to the picture before that in which it is lost. The runs are one batch."""
        found: list[list[Outline]] = [[] for _ in runs]
        active = list(range(len(runs)))
        for step in range(max((len(run.pictures) for run in runs), default=0)):
            pictures = [runs[row].pictures[step] for row in active]
            histories = [[one.box for one in found[row][-2:]] or [runs[row].box] for row in active]
            windows = [_window_ahead(*case) for case in zip(pictures, histories, strict=True)]
            crops = self._crops(pictures, windows)
            if step == 0:
                boxes = np.array([self._in_crop(run.box, one) for run, one in zip(runs, windows, strict=True)])
                masks, memory = self._sam.start(crops, np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))
            else:
                masks, memory = self._sam.step(crops, memory)
            going = []
            for place, row in enumerate(active):
                outline = _outline_in_window(pictures[place], windows[place], masks.inside[place], masks.quality[place])
                if (
                    outline
                    and outline.quality > min_quality
                    and (step == 0 or _similar(outline.box, histories[place][-1]))
                ):
                    found[row].append(outline)
                    if step + 1 < len(runs[row].pictures):
                        going.append(place)
            if not going:
                break
            if len(going) < len(active):
                active, memory = [active[place] for place in going], memory.of_rows(going)
        return found

    def _crops(self, pictures: Sequence[Picture], windows: Sequence[Window]) -> NDArray[np.uint8]:
        cases = zip(pictures, windows, strict=True)
        return np.stack([crop_levels(view_picture(one, "rgb"), window, self._sam.size) for one, window in cases])

    def _in_crop(self, box: Box, window: Window) -> Box:
        return box_in_crop(box, window, self._sam.size)


def _window_ahead(picture: Picture, history: Sequence[Box]) -> Window:
    """Around where the target will be if it keeps its speed."""
    (x, y), (earlier_x, earlier_y) = centre_of(history[-1]), centre_of(history[0])
    return _window(picture, history[-1], (2 * x - earlier_x, 2 * y - earlier_y))


def _window(picture: Picture, box: Box, centre: Point) -> Window:
    """Kept on the picture as far as it fits, because SAM's few pixels are wasted on padding."""
    height, width = picture.shape[:2]
    side = round(min(max(CROP_FACTOR * math.sqrt(box[2] * box[3]), 2 * max(box[2:]), MIN_WINDOW), max(width, height)))
    left, top = (
        round(np.clip(middle - side / 2, min(length - side, 0), max(length - side, 0)))
        for middle, length in zip(centre, (width, height), strict=True)
    )
    return Window(left, top, side)


def _outline_in_window(picture: Picture, window: Window, inside: NDArray[Any], quality: float) -> Outline | None:
    """Whatever of the mask lies on the padding is left out."""
    zoom, (height, width) = window.side / len(inside), picture.shape[:2]
    left, top = max(math.ceil(-window.left / zoom), 0), max(math.ceil(-window.top / zoom), 0)
    inside = inside[top : int((height - window.top) / zoom), left : int((width - window.left) / zoom)]
    region = window.left + left * zoom, window.top + top * zoom, inside.shape[1] * zoom, inside.shape[0] * zoom
    return _outline(inside, quality, region)


def _outline(inside: NDArray[Any], quality: float, region: Box) -> Outline | None:
    """`inside` is stretched over that region of the picture."""
    if not inside.any():
        return None
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    # A speck would stretch the box.
    mask = np.array([0, *(255 * (areas >= 0.1 * areas.max()))], np.uint8).take(np.asarray(labels, int))
    x, y, w, h = cv2.boundingRect(mask)
    across, down = float(region[2] / inside.shape[1]), float(region[3] / inside.shape[0])
    box = region[0] + x * across, region[1] + y * down, w * across, h * down
    stretched = cv2.resize(mask[y : y + h, x : x + w], (MASK_SIDE, MASK_SIDE))
    return Outline(box, np.uint8(255) * (stretched > 127), float(quality)) if min(box[2:]) >= 2 else None


def _whole_of(seed: Seed, seeds: Sequence[Seed], proposals: Sequence[Outline]) -> Outline | None:
    """The largest one under the seed that is neither a small part of it, nor the ground that it moves over."""
    for outline in (one for one in proposals if one.covers(seed.point)):
        if outline.quality > SEED_QUALITY and 0.3 < area_of(outline.box) / area_of(seed.box) < MAX_WHOLE:
            return outline
        # SAM doubts a body whose parts differ, as they do in thermal. Seeds from end to end of it settle the doubt.
        parts = np.array([one.box for one in seeds if outline.covers(one.point)])
        low, high = parts[:, :2].min(axis=0), (parts[:, :2] + parts[:, 2:]).max(axis=0)
        if iou((low[0], low[1], high[0] - low[0], high[1] - low[1]), outline.box) > 0.5:
            return outline
    return None


def _is_object(outline: Outline, picture: Picture) -> bool:
    """It is compact, and has scenery on three sides at least. Ground, sky and walls have not."""
    (w, h), (height, width) = outline.box[2:], picture.shape[:2]
    is_compact = max(w, h) <= 5 * min(w, h) and outline.mask.mean() > 0.25 * 255
    return bool(is_compact and _edges_touched(outline.box, picture) <= 1 and w * h < 0.4 * width * height)


def _edges_touched(box: Box, picture: Picture) -> int:
    (x, y, w, h), (height, width) = box, picture.shape[:2]
    return sum(gap < 0.015 * max(width, height) for gap in (x, y, width - x - w, height - y - h))


def area_of(box: Box) -> float:
    return box[2] * box[3]


def _similar(box: Box, before: Box) -> bool:
    return 1 / MAX_GROWTH < area_of(box) / area_of(before) < MAX_GROWTH
