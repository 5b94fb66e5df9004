"""Finds the clips in unlabelled footage, and reads them in excerpts of a few seconds."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from moetrack.evaluation.layouts import OWN
from moetrack.evaluation.picture_paths import VIDEO_SUFFIXES
from moetrack.runtime.errors import InputError, concerning
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES
from moetrack.runtime.sources.frames import Frames, Picture
from moetrack.runtime.sources.pairs import PairedFrames
from moetrack.runtime.stream.gain import ThermalGain
from moetrack.training.data.thermal_camera import ThermalCamera

FRAME_RATE = 10
"""The fewest frames labelled in a second of video, where it has that many. More would teach nothing new."""
EXCERPT_FRAMES = 60
MANIFEST = "moetrack-labels.json"
"""Marks a folder that `label` has made, whose videos are therefore not footage."""
LONGEST_SIDE = 1920
"""In pixels. Larger pictures are shrunk, because an excerpt is held in memory."""

Item = TypeVar("Item")
Pictures = dict[Modality, list[Picture]]
"""Each camera's frames, in 8 bits and of one size. Thermal ones are white-hot."""


@dataclass(frozen=True)
class Clip:
    name: str
    """Of letters, digits, `_` and `-`, so that it is safe in a file's name and in a command."""
    cameras: Mapping[Modality, Frames]

    def __len__(self) -> int:
        return len(next(iter(self.cameras.values())))

    @property
    def fps(self) -> float:
        """Frames that do not state their rate are all labelled."""
        return next((camera.fps for camera in self.cameras.values() if camera.fps), FRAME_RATE)

    def first_frame(self) -> "Excerpt":
        return Excerpt(self, range(1))

    def fingerprint(self) -> str:
        """Tells another clip of the same name from this one. Decoders differ too much for pixels to be part of it."""
        paths = [camera.path for camera in self.cameras.values()]
        files = [file for path in paths for file in (_entries(path) if path.is_dir() else [path]) if _is_media(file)]
        return f"{len(self)} frames, {sum(file.stat().st_size for file in files)} bytes"

    def excerpts(self) -> list["Excerpt"]:
        frames = range(0, len(self), max(int(self.fps / FRAME_RATE + 0.1), 1))
        edges = np.linspace(0, len(frames), math.ceil(len(frames) / EXCERPT_FRAMES) + 1).astype(int)
        return [Excerpt(self, frames[start:stop]) for start, stop in pairwise(edges)]


@dataclass(frozen=True)
class Excerpt:
    clip: Clip
    frames: range

    def read(self, thermal: ThermalCamera) -> Pictures:
        cameras, gain = self.clip.cameras, ThermalGain()
        pictures: Pictures = {modality: [] for modality in cameras}
        for frame in zip(*(camera.at(self.frames) for camera in cameras.values()), strict=True):
            taken = dict(zip(cameras, frame, strict=True))
            if "rgb" in taken:
                taken["rgb"] = gain.to_8_bit(taken["rgb"])
            if "tir" in taken:
                with concerning(cameras["tir"].path):
                    taken["tir"] = thermal.as_expected(taken.get("rgb"), taken["tir"])
            for modality, picture in taken.items():
                pictures[modality].append(_fitted(picture))
        for modality, camera in cameras.items():
            if len({picture.shape for picture in pictures[modality]}) > 1:
                raise InputError(f"{camera.path} has pictures of several sizes; resize them, or move it elsewhere")
        return pictures


def find_clips(root: Path) -> list[Clip]:
    """`root` is a video, or a folder at any depth above videos and folders of frames."""
    if not root.exists():
        raise InputError(f"{root} does not exist; give a video, or a folder of them")
    root = root.resolve()
    if root.is_file() or _holds_frames(root):
        found = [(Path(root.name), {_camera_of(root): root})]
    else:
        found = [
            (Path(place.name) if place == root else place.relative_to(root), one) for place, one in _walk(root, set())
        ]
    clips: dict[str, Clip] = {}
    for place, paths in found:
        name = re.sub(r"[^\w-]+", "_", str(place)).strip("_-")[-60:].lstrip("_-") or "clip"
        if name.casefold() in clips:
            raise InputError(f"two clips in {root} would be called {name}, of which one is {place}; rename it")
        cameras = {modality: open_frames(paths[modality]) for modality in MODALITIES if modality in paths}
        PairedFrames(cameras.get("rgb"), cameras.get("tir"))  # Refuses cameras of different lengths.
        clips[name.casefold()] = Clip(name, cameras)
    if not clips:
        raise InputError(f"{root} holds no video or folder of frames; give the folder that they are in")
    return list(clips.values())


def spread_out(clips: Sequence[Clip]) -> list[Excerpt]:
    """Every excerpt, ordered so that a run which stops early has sampled all clips, and all parts of each."""
    turns = zip_longest(*(_scattered(clip.excerpts()) for clip in _scattered(clips)))
    return [excerpt for turn in turns for excerpt in turn if excerpt]


def _scattered(items: Sequence[Item]) -> list[Item]:
    """Neighbours are often of one scene. Steps of the golden ratio keep them apart, however few are taken."""
    count = len(items)
    step = next(one for one in range(round(0.618 * count), count + 1) if math.gcd(one, count) == 1) if count else 0
    return [items[number * step % count] for number in range(count)]


def _walk(folder: Path, seen: set[Path]) -> Iterator[tuple[Path, dict[Modality, Path]]]:
    """Recordings with a camera's name, as in a data set, make their folder one clip. Any other is a clip alone."""
    if folder.resolve() in seen or (folder / MANIFEST).exists():
        return
    seen.add(folder.resolve())
    named: dict[Modality, Path] = {}
    for entry in _entries(folder):
        if _is_video(entry) or _holds_frames(entry):
            modality = _camera_of(entry)
            if entry.stem.lower() in OWN.cameras(modality) and modality not in named:
                named[modality] = entry
            else:
                yield entry, {modality: entry}
        elif entry.is_dir():
            yield from _walk(entry, seen)
    if named:
        yield folder, named


def _camera_of(recording: Path) -> Modality:
    if recording.stem.lower() in OWN.rgb:
        return "rgb"
    return "tir" if {recording.stem.lower(), recording.parent.name.lower()} & set(OWN.tir) else "rgb"


def _entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__")))


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES | VIDEO_SUFFIXES


def _holds_frames(path: Path) -> bool:
    """A few pictures, or those beside videos or folders, are a camera's photographs, and not frames."""
    entries = _entries(path) if path.is_dir() else []
    has_pictures = sum(entry.suffix.lower() in PICTURE_SUFFIXES for entry in entries) >= FRAME_RATE
    return has_pictures and not any(_is_video(entry) or entry.is_dir() for entry in entries)


def _fitted(picture: Picture) -> Picture:
    """With three channels and even sides, as H.264 needs."""
    if (shrink := LONGEST_SIDE / max(picture.shape[:2])) < 1:
        picture = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    picture = picture[: picture.shape[0] // 2 * 2, : picture.shape[1] // 2 * 2]
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else np.ascontiguousarray(picture)
