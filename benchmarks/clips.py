"""What the contestants are timed on. Frames are made or decoded between turns, never during one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import cv2
import numpy as np

from moetrack.evaluation.measures import Floats
from moetrack.evaluation.runner import as_box
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import first_frame
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Size
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Decoded, Picture
from moetrack.runtime.synthetic.scene import aerial_scene

CROWD_SIDE = 8
"""The generated crowd has this many targets in a row, and as many rows."""


@dataclass(frozen=True)
class Frame:
    rgb: Picture
    tir: Picture
    boxes: Floats
    """[targets, 4]: the truth, with zeros where there is none."""
    time: float | None = None

    @property
    def box(self) -> Box:
        return as_box(self.boxes[0])


@dataclass(frozen=True)
class Footage:
    description: str
    clips: Sequence[Callable[[], Iterator[Frame]]]


def as_arrays(pair: tuple[Decoded | None, Decoded | None]) -> tuple[Picture | None, Picture | None]:
    rgb, tir = (None if picture is None else np.asarray(picture) for picture in pair)
    return rgb, tir


def generated(length: int, size: Size, *, blinding: bool = False) -> Iterator[Frame]:
    return (Frame(one.rgb, one.tir, np.array([one.box])) for one in aerial_scene(length, size, blinding=blinding))


def generated_crowd(length: int, size: Size) -> Iterator[Frame]:
    """Patches with patterns of their own drift over the generated scene. The first few are spread over it."""
    random, count = np.random.default_rng(0), CROWD_SIDE**2
    cell = np.divide(size, CROWD_SIDE)
    side = max(int(0.4 * cell.min()), 2)
    homes = (random.permutation(np.argwhere(np.ones((CROWD_SIDE, CROWD_SIDE)))) + 0.5) * cell - side / 2
    patterns, phases = random.integers(0, 256, (count, 4, 4, 3), np.uint8), random.uniform(0, 2 * np.pi, (count, 2))
    patches = [cv2.resize(pattern, (side, side), interpolation=cv2.INTER_NEAREST) for pattern in patterns]
    for number, frame in enumerate(generated(length, size)):
        corners = (homes + 0.2 * cell * np.sin(number / 15 + phases)).astype(int)
        for (x, y), patch in zip(corners, patches, strict=True):
            frame.rgb[y : y + side, x : x + side], frame.tir[y : y + side, x : x + side] = patch, patch[..., 0]
        yield Frame(frame.rgb, frame.tir, np.hstack([corners, np.full((count, 2), float(side))]))


def recorded(sequences: Sequence[LabelledSequence], length: int | None) -> Footage:
    """The sequences that have both cameras, each from its first box."""
    paired = [sequence for sequence in sequences if sequence.rgb and sequence.tir]
    if not paired:
        raise InputError("no sequence has both a visible and a thermal camera; give RGB-T data, or leave out --data")
    for sequence in paired:
        first = next(_played(sequence, 1))
        if first.rgb.shape[:2] != first.tir.shape[:2] or {first.rgb.dtype, first.tir.dtype} != {np.dtype(np.uint8)}:
            raise InputError(f"the plain port needs 8-bit pictures of one size, unlike {sequence.name}'s; leave it out")
    names = ", ".join(sequence.name for sequence in paired[:3]) + (f" and {len(paired) - 3} more" * (len(paired) > 3))
    return Footage(names, [partial(_played, sequence, length) for sequence in paired])


def to_and_fro(frames: Sequence[Frame]) -> Iterator[Frame]:
    """For ever, so that the target never jumps."""
    return (Frame(frame.rgb, frame.tir, frame.boxes) for frame in cycle([*frames, *frames[-2:0:-1]]))


def _played(sequence: LabelledSequence, length: int | None) -> Iterator[Frame]:
    span, fps = range(first_frame(sequence)[0].row, len(sequence.boxes)), sequence.cameras()[0].fps
    pairs = zip(span, *(camera.at(span) for camera in sequence.cameras()), strict=True)
    for number, rgb, tir in islice(pairs, length):
        truth = sequence.boxes[number] * sequence.present[number]
        yield Frame(rgb, tir, truth[None], number / fps if fps else None)
