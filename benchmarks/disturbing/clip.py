"""A stretch of a labelled sequence, whose disturbed pictures are made as they are read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from moetrack.benchmarks.clips import as_arrays
from moetrack.evaluation.measures import Flags, Floats, centres, clip_to_picture, has_area
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.frames import Picture

Pair = tuple[Picture | None, Picture | None]
DEFAULT_FPS = 30.0
MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class Clip:
    frames: Callable[[], Iterable[Pair]]
    """Plays the clip from its start."""
    cameras: tuple[Modality, ...]
    size: tuple[int, int]
    fps: float
    boxes: Floats
    """[frames, 4], interpolated where there is no label, so that a disturbance can follow the target."""
    present: Flags
    scored: Flags
    other: "Clip | None" = None
    """Of an unrelated scene, to cut to."""

    @classmethod
    def of(cls, sequence: LabelledSequence, first: int, length: int, *, video_is_thermal: bool = False) -> "Clip":
        span = range(len(sequence.boxes))[first : first + length]
        known = np.flatnonzero(sequence.present)
        boxes = np.column_stack([np.interp(span, known, column) for column in sequence.boxes[known].T])
        cameras = tuple(name for name, camera in zip(MODALITIES, (sequence.rgb, sequence.tir), strict=True) if camera)
        fps, labelled = sequence.cameras()[0].fps or DEFAULT_FPS, np.isin(span, sequence.truth.frames)
        present = sequence.present[span]
        clip = cls(lambda: map(as_arrays, sequence.pairs(span)), cameras, sequence.size, fps, boxes, present, labelled)
        if video_is_thermal and cameras == ("rgb",):
            return replace(clip, cameras=("tir",), frames=lambda: ((None, video) for video, _ in clip.frames()))
        return clip

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def centres(self) -> Floats:
        return centres(self.boxes)

    @property
    def target_size(self) -> float:
        """The side in pixels of a square with the first box's area."""
        return float(np.sqrt(self.boxes[0, 2:].prod()))

    def in_memory(self) -> "Clip":
        """Decoded once, if that fits. Decoding a picture takes longer than tracking it."""
        if 3 * len(self) * len(self.cameras) * self.size[0] * self.size[1] > MAX_BYTES:
            return self
        return replace(self, frames=cache(lambda: list(self.frames())))

    def only(self, camera: Modality) -> "Clip":
        def frames() -> Iterator[Pair]:
            for rgb, tir in self.frames():
                yield (rgb, None) if camera == "rgb" else (None, tir)

        return replace(self, frames=frames, cameras=(camera,))

    def changed(self, change: Callable[[Picture, int], Picture], only: Modality | None = None) -> "Clip":
        """`change` takes a picture and its frame number, and must leave that picture as it is."""

        def frames() -> Iterator[Pair]:
            for number, (rgb, tir) in enumerate(self.frames()):
                yield (
                    rgb if rgb is None or only == "tir" else change(rgb, number),
                    tir if tir is None or only == "rgb" else change(tir, number),
                )

        return replace(self, frames=frames)

    def warped(self, matrices: Floats, only: Modality | None = None) -> "Clip":
        """By a 2x3 matrix for each frame, in the coordinates of boxes. The truth follows unless only thermal moves."""
        linear, shifts = matrices[:, :, :2], matrices[:, :, 2]
        # OpenCV puts the origin at the middle of the first pixel, and boxes put it at that pixel's corner.
        for_opencv = np.dstack([linear, shifts + (linear.sum(axis=2) - 1) / 2])

        def warp(picture: Picture, number: int) -> Picture:
            return cv2.warpAffine(picture, for_opencv[number], self.size, borderMode=cv2.BORDER_REPLICATE)

        clip = self.changed(warp, only)
        if only == "tir":
            return clip
        middles = (linear @ self.centres[..., None])[..., 0] + shifts
        sides = (np.abs(linear) @ self.boxes[:, 2:, None])[..., 0]
        boxes = np.hstack([middles - sides / 2, sides])
        # A target that straddles the edge with its centre outside is neither clearly there nor clearly gone.
        inside = ((middles > 0) & (middles < self.size)).all(axis=1)
        scored = self.scored & (inside | ~has_area(clip_to_picture(boxes, self.size)))
        return replace(clip, boxes=boxes, present=self.present & inside, scored=scored)

    def shifted(self, shifts: Floats, only: Modality | None = None) -> "Clip":
        return self.warped(np.dstack([np.tile(np.eye(2), (len(self), 1, 1)), shifts]), only)

    def gone_from(self, frame: int) -> "Clip":
        after = np.arange(len(self)) >= frame
        return replace(self, present=self.present & ~after, scored=self.scored | after)


def onset(random: np.random.Generator) -> int:
    """The frame on which a disturbance begins."""
    return int(random.integers(10, 21))


def direction(random: np.random.Generator) -> Floats:
    angle = random.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def grey(picture: Picture) -> Picture:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture
