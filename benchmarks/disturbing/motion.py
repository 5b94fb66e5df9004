"""The camera swings, zooms and turns, or its video cuts away or stops."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from moetrack.benchmarks.disturbing.clip import Clip, Pair, direction, grey, onset
from moetrack.evaluation.measures import Floats
from moetrack.runtime.sources.frames import Picture


def shake(clip: Clip, random: Generator) -> Clip:
    """To and fro by about a target's size a frame, on the side that has more room."""
    inward = np.where(clip.centres[0] < np.divide(clip.size, 2), 1, -1)
    step = np.abs(direction(random)) * inward * clip.target_size * random.uniform(0.8, 1.2)
    swing, since = random.integers(3, 8), np.maximum(np.arange(len(clip)) - onset(random), 0)
    return clip.shifted(np.outer(swing - np.abs(since % (2 * swing) - swing), step))


def lens_in(clip: Clip, random: Generator) -> Clip:
    """From one frame to the next, 2 to 4 times narrower."""
    return _lens_change(clip, random, narrow=np.arange(len(clip)) >= onset(random))


def lens_out(clip: Clip, random: Generator) -> Clip:
    """From one frame to the next, 2 to 4 times wider."""
    return _lens_change(clip, random, narrow=np.arange(len(clip)) < onset(random))


def yaw(clip: Clip, random: Generator) -> Clip:
    """A camera that looks down makes half a turn, at 2.5 to 4 degrees a frame."""
    turned = np.clip((np.arange(len(clip)) - 5) * random.uniform(2.5, 4), 0, 180)
    return clip.warped(_similarities(clip.centres, degrees=turned * random.choice([-1, 1])))


def visible_zoom(clip: Clip, random: Generator) -> Clip:
    """Only the visible camera zooms, 1.5 to 2.5 times over 20 to 40 frames."""
    progress = np.clip((np.arange(len(clip)) - 2 * onset(random)) / random.integers(20, 41), 0, 1)
    pivot = np.mean([np.divide(clip.size, 2), clip.centres.mean(axis=0)], axis=0)
    scales = 1 + progress * random.uniform(0.5, 1.5)
    return clip.warped(_similarities(np.tile(pivot, (len(clip), 1)), scales=scales), "rgb")


def cut(clip: Clip, random: Generator) -> Clip:
    """Every camera switches to an unrelated video."""
    at, other = 2 * onset(random), clip.other
    assert other is not None

    def frames() -> Iterator[Pair]:
        for own in islice(clip.frames(), at):
            yield own
        for rgb, tir in islice(other.frames(), max(len(clip) - at, 0)):
            yield _like(own[0], tir if rgb is None else rgb), _like(own[1], rgb if tir is None else tir)

    length = min(len(clip), at + len(other))
    shortened = replace(clip, boxes=clip.boxes[:length], present=clip.present[:length], scored=clip.scored[:length])
    return replace(shortened, frames=frames).gone_from(at)


def frozen(clip: Clip, random: Generator) -> Clip:
    """The camera repeats one picture, which no longer says where the target is."""
    at = 2 * onset(random)

    def frames() -> Iterator[Pair]:
        for pair in islice(clip.frames(), at):
            yield pair
        yield from [pair] * (len(clip) - at)

    return replace(clip, frames=frames).gone_from(at)


def _lens_change(clip: Clip, random: Generator, narrow: ArrayLike) -> Clip:
    largest = 0.8 * (clip.size / clip.boxes[:, 2:].max(axis=0)).min()  # The target still fits the picture.
    factor = max(min(random.uniform(2, 4), largest), 1)
    return clip.warped(_similarities(clip.centres, scales=np.where(narrow, factor, 1)))


def _similarities(pivots: Floats, degrees: ArrayLike = 0, scales: ArrayLike = 1) -> Floats:
    each = np.broadcast(*pivots.T, degrees, scales)
    return np.array([cv2.getRotationMatrix2D((x, y), float(angle), float(scale)) for x, y, angle, scale in each])


def _like(own: Picture | None, picture: Picture | None) -> Picture | None:
    """`picture`, in the size and the colours of the camera's own."""
    if own is None or picture is None:
        return None
    resized = cv2.resize(picture, own.shape[1::-1])
    if len(own.shape) == 2:
        return grey(resized)
    return cv2.cvtColor(resized, cv2.COLOR_GRAY2BGR) if resized.ndim == 2 else resized
