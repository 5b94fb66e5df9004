"""From one excerpt's pictures to its tracks: seed, follow both ways in time, and keep what is confirmed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from moetrack.evaluation.measures import Floats, overlap
from moetrack.runtime.geometry import centre_of
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.tracker import Tracker
from moetrack.training.labelling.agreement import Check, confirm
from moetrack.training.labelling.cuts import between_cuts
from moetrack.training.labelling.footage import Pictures
from moetrack.training.labelling.seeds import Seed, moving_regions, warm_regions
from moetrack.training.labelling.teacher import MAX_WHOLE, Outline, Run, Teacher, area_of

MIN_FRAMES = 10
"""Of a track."""
MIN_EXTENT = 8
"""The square root of a target's area, in pixels. Anything smaller has no look to learn."""
SEED_TIMES = (0.5, 0.15, 0.85)
"""Where targets are sought, as shares of the time between two cuts."""
SEEDS_TRIED = 4
"""Of each kind, on each frame."""
FIXED_OVERLAP = 0.8
"""A box that keeps this IoU with its usual place is a logo or a caption, or else has no motion to teach."""

Detection = tuple[Modality, Box]


@dataclass(frozen=True)
class Track:
    start: int
    """Its first frame, within the excerpt."""
    outlines: list[Outline]
    modality: Modality
    """The camera that it was followed in."""
    checks: frozenset[Check]

    @property
    def frames(self) -> range:
        return range(self.start, self.start + len(self.outlines))

    @property
    def boxes(self) -> Floats:
        return np.array([outline.box for outline in self.outlines])


@dataclass(frozen=True)
class Labeller:
    teacher: Teacher
    student: Tracker | None
    targets: int
    """The most tracks between two cuts."""

    def label(self, pictures: Pictures) -> Iterator[Track]:
        for shot in between_cuts(pictures):
            if len(shot) >= MIN_FRAMES:
                part = {modality: frames[shot.start : shot.stop] for modality, frames in pictures.items()}
                yield from (replace(track, start=shot.start + track.start) for track in self._label_shot(part))

    def follow(self, pictures: Sequence[Picture], modality: Modality, index: int, boxes: Sequence[Box]) -> list[Track]:
        """The confirmed track, however short, of each of these boxes on frame `index`."""
        runs = [Run(way, box) for box in boxes for way in (pictures[index::-1], pictures[index:])]
        kept = confirm(runs, self.teacher.follow(runs), modality, self.teacher, self.student)
        tracks = []
        for before, after in zip(kept[::2], kept[1::2], strict=True):
            outlines = before.outlines[::-1] + after.outlines[bool(before.outlines) :]
            checks = frozenset(half.by for half in (before, after) if len(half.outlines) > 1)
            tracks.append(Track(index - len(before.outlines[1:]), outlines, modality, checks))
        return tracks

    def _label_shot(self, pictures: Pictures) -> list[Track]:
        tracks: list[Track] = []
        tried: list[Track] = []
        for time in SEED_TIMES:
            if len(tracks) == self.targets:
                break
            index = int(time * len(next(iter(pictures.values()))))
            taken = [track.outlines[index - track.start].box for track in tried if index in track.frames]
            found = self._new_objects(pictures, index, taken, unseeded=time == SEED_TIMES[-1])
            chosen = found[: self.targets - len(tracks)]
            for modality, frames in pictures.items():
                for track in self.follow(frames, modality, index, [box for one, box in chosen if one == modality]):
                    tried.append(track)
                    if _is_useful(track) and not any(_same_object(track, other) for other in tracks):
                        tracks.append(track)
        return tracks

    def _new_objects(self, pictures: Pictures, index: int, taken: list[Box], *, unseeded: bool) -> list[Detection]:
        """The most promising first."""

        def untaken(seeds: list[Seed]) -> list[Seed]:
            return [seed for seed in seeds if not any(_holds(box, seed.point) for box in taken)][:SEEDS_TRIED]

        found: list[Detection] = []
        # Thermal goes first because it sees through darkness and smoke, where visible seeds are lamps and plumes.
        for modality, frames in sorted(pictures.items(), reverse=True):
            seeds = untaken(moving_regions(frames, index))
            seeds += untaken(warm_regions(frames[index])) if modality == "tir" else []
            for box in self.teacher.objects_at(frames[index], seeds, unseeded=unseeded):
                is_new = not any(_nested(box, other) for other in taken)
                if is_new and area_of(box) >= MIN_EXTENT**2 and _ever_changes(frames, index, box):
                    found.append((modality, box))
        return _without_parts(found)


def _without_parts(found: Sequence[Detection]) -> list[Detection]:
    """A whole takes the place of its part: a warm wheel in one camera may be a scooter in the other."""
    kept: list[Detection] = []
    for _, box in found:
        wholes = (one for one in found if _holds(one[1], centre_of(box)) and area_of(one[1]) < MAX_WHOLE * area_of(box))
        whole = max(wholes, key=lambda one: area_of(one[1]))
        if not any(_nested(whole[1], other) for _, other in kept):
            kept.append(whole)
    return kept


def _ever_changes(frames: Sequence[Picture], index: int, box: Box) -> bool:
    """This spares the teacher from following what `_is_useful` would refuse."""
    x, y, w, h = (round(value) for value in box)
    first, now, last = (frames[at][y : y + h, x : x + w].astype(np.float32) for at in (0, index, -1))
    return bool(max(np.abs(now - first).mean(), np.abs(now - last).mean()) > 0.3 * now.std())


def _is_useful(track: Track) -> bool:
    if len(track.outlines) < MIN_FRAMES:
        return False
    usual = np.broadcast_to(np.median(track.boxes, axis=0), track.boxes.shape)
    return bool(np.quantile(overlap(track.boxes, usual), 0.2) < FIXED_OVERLAP)


def _same_object(track: Track, other: Track) -> bool:
    shared = [frame for frame in track.frames if frame in other.frames]
    nested = [_nested(*(one.outlines[frame - one.start].box for one in (track, other))) for frame in shared]
    return sum(nested) > len(track.frames) / 2


def _nested(box: Box, other: Box) -> bool:
    """One is the other, or a part of it."""
    return _holds(box, centre_of(other)) or _holds(other, centre_of(box))


def _holds(box: Box, point: tuple[float, float]) -> bool:
    return box[0] <= point[0] <= box[0] + box[2] and box[1] <= point[1] <= box[1] + box[3]
