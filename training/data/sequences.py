"""Scenes from labelled video, with one camera or two."""

import math
import mmap
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.evaluation.datasets import LabelledSequence
from moetrack.evaluation.runner import as_box
from moetrack.runtime.errors import InputError, concerning, writing
from moetrack.runtime.geometry import window_around
from moetrack.runtime.result import Box
from moetrack.runtime.stream.gain import ThermalGain
from moetrack.training.data.cutouts import Cutout, cut_out
from moetrack.training.data.shots import Moment, Photograph, Pose, Random, Shapes, Shot, SimulatedThermal
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.labelling.track_folder import read_masks, read_record
from moetrack.training.recipes import Sampling

Frame = tuple[Photograph, Box]
MAX_LOOKS = 16
MAX_RESHAPING = 2
"""Of a model-labelled box's aspect ratio to its track's usual one, either way."""


class Kept(NamedTuple):
    """The most of a frame that crops will need."""

    side: float
    """Around the target, in target extents."""
    extent: float
    """In pixels across the target."""


def _photographs(sequence: LabelledSequence, camera: ThermalCamera, indices: Sequence[int]) -> Iterator[Frame]:
    """A lone camera of either kind comes first."""
    cameras = (frames.at(indices) if frames else repeat(None) for frames in (sequence.rgb, sequence.tir))
    for index, rgb, tir in zip(indices, *cameras, strict=False):
        visible = None if rgb is None else ThermalGain().to_8_bit(rgb)
        with concerning(sequence.folder):
            thermal = None if tir is None else camera.as_expected(visible, tir)
        first, *others = (picture for picture in (visible, thermal) if picture is not None)
        yield Photograph(first, others[0] if others else None), as_box(sequence.boxes[index])


def _in_view(sequence: LabelledSequence, camera: ThermalCamera) -> NDArray[np.intp]:
    """The frames on which every camera has the target in its field."""
    covered = [sequence.tir is None or camera.covers(as_box(box)) for box in sequence.boxes]
    return np.flatnonzero(sequence.present & covered)


def _without_slivers(sequence: LabelledSequence, indices: NDArray[np.intp]) -> NDArray[np.intp]:
    """The teacher boxes what it sees, so as a target enters, leaves or is hidden, its box is only a strip of it."""
    shapes = np.log(sequence.boxes[indices, 2] / sequence.boxes[indices, 3])
    reshaping = np.abs(shapes - np.quantile(shapes, 0.5, method="lower"))
    return np.asarray(indices[reshaping < math.log(MAX_RESHAPING)])


class _DecodedVideos:
    """Video cannot be read at random quickly, so each target's surroundings are decoded once into a scratch file.

    All share one file, since `label` soon makes more tracks than a process may hold files open.
    """

    def __init__(
        self, videos: Mapping[int, tuple[LabelledSequence, list[int]]], camera: ThermalCamera, kept: Kept
    ) -> None:
        self._entries = {}
        with writing(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as scratch:
            for number, (sequence, indices) in videos.items():
                for index, (photograph, box) in zip(indices, _photographs(sequence, camera, indices), strict=True):
                    pictures, box = _surroundings(photograph, box, kept)
                    self._entries[number, index] = box, scratch.tell(), [picture.shape for picture in pictures]
                    scratch.writelines(picture.tobytes() for picture in pictures)
            scratch.flush()
            self._memory = mmap.mmap(scratch.fileno(), 0, access=mmap.ACCESS_READ) if videos else b""

    def frame(self, number: int, index: int) -> Frame | None:
        """None for a sequence that is not among them."""
        if (number, index) not in self._entries:
            return None
        box, offset, shapes = self._entries[number, index]
        visible: NDArray[Any] = np.ndarray(shapes[0], np.uint8, self._memory, offset)
        thermal = np.ndarray(shapes[1], np.uint8, self._memory, offset + visible.size) if shapes[1:] else None
        return Photograph(visible, thermal), box


def _surroundings(photograph: Photograph, box: Box, kept: Kept) -> tuple[list[NDArray[Any]], Box]:
    """The pictures near the target, shrunk to the detail that is kept, and its box in them."""
    height, width = photograph.visible.shape[:2]
    window = window_around(box, kept.side)
    left, top = min(max(window.left, 0), width - 2), min(max(window.top, 0), height - 2)
    region = np.s_[top : max(window.top + window.side, top + 2), left : max(window.left + window.side, left + 2)]
    pictures = [picture[region] for picture in (photograph.visible, photograph.thermal) if picture is not None]
    shrink = min(1.0, kept.extent / math.sqrt(box[2] * box[3]))
    old_height, old_width = pictures[0].shape[:2]
    size = max(round(old_width * shrink), 2), max(round(old_height * shrink), 2)
    across, down = size[0] / old_width, size[1] / old_height
    moved = (box[0] - left) * across, (box[1] - top) * down, box[2] * across, box[3] * down
    return [cv2.resize(picture, size) for picture in pictures], moved


class SequenceScenes:
    def __init__(
        self, sequences: Sequence[LabelledSequence], camera: ThermalCamera, sampling: Sampling, kept: Kept
    ) -> None:
        self._sequences, self._camera, self._max_gap = sequences, camera, sampling.max_gap
        self._records = [read_record(sequence.folder, len(sequence.boxes)) for sequence in sequences]
        self._visible_at, videos = [], {}
        for number, (sequence, record) in enumerate(zip(sequences, self._records, strict=True)):
            indices = _in_view(sequence, camera)
            cameras = [frames for frames in (sequence.rgb, sequence.tir) if frames is not None]
            if not cameras or not indices.size:
                raise InputError(
                    f"{sequence.folder} has no pictures, or no box in view; complete it or move it elsewhere"
                )
            self._visible_at.append(_without_slivers(sequence, indices) if record else indices)
            if any(frames.path.is_file() for frames in cameras):
                videos[number] = sequence, self._visible_at[number].tolist()
        self._videos = _DecodedVideos(videos, camera, kept)
        for number, indices in enumerate(self._visible_at):
            self._frame(number, int(indices[0]))  # cameras that do not fit are refused before a run is begun
        # Long sequences have more to teach, but far from in proportion.
        weights = np.sqrt([len(indices) for indices in self._visible_at])
        weights *= [sampling.weights.get(sequence.folder.parent.name, 1) for sequence in sequences]
        self._weights = weights / weights.sum()
        sizes = [sequence.boxes[indices, 2:] for sequence, indices in zip(sequences, self._visible_at, strict=True)]
        self._shapes = Shapes([np.median(size[:, 0] / size[:, 1]) for size in sizes])

    def shoot(self, random: Random, moments: list[Moment], *, augmented: bool) -> list[Shot]:
        number = int(random.choice(len(self._sequences), p=self._weights))
        visible_at = self._visible_at[number]
        now = random.choice(visible_at)
        pose = Pose().varied(random, 1.3) if augmented else Pose()
        simulated = SimulatedThermal(random)
        shots = []
        for moment in moments:
            reach = self._max_gap * moment.change**2
            if moment.lookalike:
                photograph, box = self._lookalike(random, number, int(now))
            else:
                photograph, box = self._frame(number, int(random.choice(visible_at[np.abs(visible_at - now) <= reach])))
            turned = pose.varied(random, 0.4 * moment.change, moment.turn) if augmented else pose
            shots.append(photograph.shoot(box, turned, moment.framing, simulated))
        return shots

    def objects(self, extent: float) -> Iterator[list[Cutout]]:
        """For each sequence with masks, its target's looks, no larger than `extent` pixels."""
        for number, (sequence, record) in enumerate(zip(self._sequences, self._records, strict=True)):
            if record is None:
                continue
            masks, indices, looks = read_masks(sequence.folder, len(sequence.boxes)), self._visible_at[number], []
            for index in indices[:: math.ceil(len(indices) / MAX_LOOKS)].tolist():
                photograph, box = self._frame(number, index)
                if photograph.blind is None:
                    looks += cut_out(photograph, [_placed(masks[index], box, photograph)], extent)
            if looks:
                yield looks

    def any_photograph(self, random: Random) -> Photograph:
        number = int(random.choice(len(self._sequences), p=self._weights))
        return self._frame(number, int(random.choice(self._visible_at[number])))[0]

    def _lookalike(self, random: Random, number: int, now: int) -> Frame:
        """Another sequence's target, or for want of one, what is beside this target."""
        if (other := self._shapes.like(random, number)) is not None:
            return self._frame(other, int(random.choice(self._visible_at[other])))
        photograph, (x, y, w, h) = self._frame(number, now)
        return photograph, (x + random.choice([-1.5, 1.5]) * w, y, w, h)

    def _frame(self, number: int, index: int) -> Frame:
        sequence, record = self._sequences[number], self._records[number]
        photograph, box = self._videos.frame(number, index) or next(_photographs(sequence, self._camera, [index]))
        thermal = photograph.visible if sequence.rgb is None else photograph.thermal
        return Photograph(photograph.visible, thermal, record.blind_camera(index) if record else None), box


def _placed(mask: NDArray[np.uint8], box: Box, photograph: Photograph) -> NDArray[Any]:
    """A mask that is stretched over `box`, as one of the whole picture."""
    x, y, w, h = box
    across, down = w / mask.shape[1], h / mask.shape[0]
    placing = np.array([[across, 0, x + (across - 1) / 2], [0, down, y + (down - 1) / 2]])
    return cv2.warpAffine(mask, placing, photograph.visible.shape[1::-1])
