"""Cuts a user's recordings into short clips: some to calibrate on, and others to judge the result by."""

import glob
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat, zip_longest
from pathlib import Path
from typing import TypeVar

import numpy as np

from moetrack.calibration.settings import FEWEST_FRAMES
from moetrack.evaluation.datasets import LabelledSequence, open_dataset
from moetrack.evaluation.layouts import LAYOUTS, OWN
from moetrack.evaluation.measures import Floats, has_area, overlap
from moetrack.evaluation.picture_paths import find_pictures
from moetrack.runtime.errors import InputError, concerning
from moetrack.runtime.result import MODALITIES, Box
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.pairs import Pair, PairedFrames
from moetrack.runtime.tracker import Tracker

CLIP_FRAMES = 30
"""Long enough for errors to feed back; short enough that one lost target does not decide the verdict."""
CALIBRATION_SHARE = 1 / 3
LEAST_SUCCESS = 40.0
"""Below this, a model is not tracking the clips, and a difference from it says nothing."""
NO_BOX = (0.0, 0.0, 0.0, 0.0)

ItemT = TypeVar("ItemT")


@dataclass(frozen=True)
class Recording:
    cameras: PairedFrames
    boxes: Floats
    """A row for each frame that may be used, with zeros where the target's place is not known."""
    reliable: bool = True
    """Whether the boxes can judge a track. If not, they are only places to start one."""

    def pairs(self, frames: Sequence[int]) -> Iterator[Pair]:
        rgb, tir = (camera.at(frames) if camera else repeat(None) for camera in (self.cameras.rgb, self.cameras.tir))
        return zip(rgb, tir, strict=False)

    def follow(self, tracker: Tracker, pairs: Iterator[Pair], first_box: Iterable[float]) -> Floats:
        """A box for each of the pairs, the first included."""
        first = tuple(first_box)
        with concerning(next(camera.path for camera in (self.cameras.rgb, self.cameras.tir) if camera)):
            tracker.init(*next(pairs), first)
            return np.array([first, *(tracker.update(*pair).box or NO_BOX for pair in pairs)])


@dataclass(frozen=True)
class Clip:
    recording: Recording
    frames: range

    def overlaps(self, tracker: Tracker) -> Floats:
        """Track the clip from its first box; return the IoU on each later frame that has a reliable box."""
        truth = self.recording.boxes[self.frames]
        found = self.recording.follow(tracker, self.recording.pairs(self.frames), truth[0])
        judged = has_area(truth[1:]) & self.recording.reliable
        return overlap(found[1:], truth[1:])[judged]


@dataclass(frozen=True)
class Unlabelled:
    cameras: PairedFrames
    first_box: Box

    def labelled_by(self, tracker: Tracker, most_frames: int) -> Recording:
        """With the tracker's own boxes, if it can follow the target away from the first box and back again."""
        frames = range(min(len(self.cameras), most_frames))
        still = Recording(self.cameras, np.tile(self.first_box, (len(frames), 1)), reliable=False)
        away = list(still.pairs(frames[:CLIP_FRAMES]))
        returned = still.follow(tracker, iter(away + away[-2::-1]), self.first_box)[-1:]
        if overlap(returned, still.boxes[:1])[0] < 0.5:
            return still
        return Recording(self.cameras, still.follow(tracker, still.pairs(frames), self.first_box))


def open_recordings(paths: Sequence[Path], first_boxes: Sequence[Box]) -> list[Recording | Unlabelled]:
    """Each path is a data set, a labelled sequence, or a folder of unlabelled video that takes the next first box."""
    unlabelled = {path: cameras for path in paths if (cameras := _unlabelled_cameras(path))}
    if len(unlabelled) > len(first_boxes):
        raise InputError(
            f"{list(unlabelled)[len(first_boxes)]} has no ground truth; "
            "give the target in its first frame with --calibration-box x,y,w,h"
        )
    if len(unlabelled) < len(first_boxes):
        raise InputError("a --calibration-box is left over; give one for each folder of video that has no ground truth")
    sequences = [one for path in paths if path not in unlabelled for one in open_dataset(path).sequences]
    return [*map(_labelled, sequences), *map(Unlabelled, unlabelled.values(), first_boxes)]


def with_labels(recordings: Iterable[Recording | Unlabelled], tracker: Tracker, most_frames: int) -> list[Recording]:
    return [one.labelled_by(tracker, most_frames) if isinstance(one, Unlabelled) else one for one in recordings]


def choose_clips(recordings: Sequence[Recording], frames: int) -> tuple[list[Clip], list[Clip]]:
    """About `frames` frames in all. Each recording's first third is for calibration, and the rest for judging."""
    shuffler = random.Random(0)
    chosen = []
    for begin, end in ((0, CALIBRATION_SHARE), (CALIBRATION_SHARE, 1)):
        by_cameras: dict[tuple[bool, bool], list[list[Clip]]] = defaultdict(list)
        for recording in shuffler.sample(recordings, len(recordings)):
            length = len(recording.boxes)
            clips = list(_clips_within(recording, range(round(begin * length), round(end * length))))
            shuffler.shuffle(clips)
            by_cameras[recording.cameras.rgb is None, recording.cameras.tir is None].append(clips)
        # In turns, so that one thermal recording among a hundred visible ones is not crowded out.
        ordered = _in_turns(map(_in_turns, by_cameras.values()))
        chosen.append(ordered[: max(1, round((end - begin) * frames / CLIP_FRAMES))])
    calibrating, judging = chosen
    if not (calibrating and judging):
        raise InputError(
            f"the calibration data is too short; give at least {FEWEST_FRAMES} frames with the target in view"
        )
    return calibrating, judging


def _clips_within(recording: Recording, span: range) -> Iterator[Clip]:
    can_start = recording.boxes[:, 2:].min(axis=1) >= 1
    start = span.start
    while span.stop - start >= FEWEST_FRAMES * CALIBRATION_SHARE:
        if can_start[start]:
            yield Clip(recording, range(start, min(start + CLIP_FRAMES, span.stop)))
        start += CLIP_FRAMES if can_start[start] else 1


def _in_turns(groups: Iterable[Sequence[ItemT]]) -> list[ItemT]:
    return [item for turn in zip_longest(*groups) for item in turn if item is not None]


def _labelled(sequence: LabelledSequence) -> Recording:
    sequence.cameras()
    return Recording(PairedFrames(sequence.rgb, sequence.tir), np.where(sequence.present[:, None], sequence.boxes, 0))


def _unlabelled_cameras(path: Path) -> PairedFrames | None:
    if path.is_file():
        names = f"{OWN.rgb[0]}{path.suffix} or {OWN.tir[0]}{path.suffix}"
        raise InputError(f"{path} is a file; give a data set's folder, or a folder with video named {names}")
    if not path.is_dir():
        return None
    found = [find_pictures(path, OWN, modality) for modality in MODALITIES]
    truth_names = (name.format(folder=glob.escape(path.name)) for layout in LAYOUTS for name in layout.truth)
    if not any(found) or any(any(path.glob(name)) for name in truth_names):
        return None
    return PairedFrames(*(open_frames(camera) if camera else None for camera in found))
