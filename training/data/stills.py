"""Reads folders of still pictures: with masks, with YOLO boxes or polygons, as aligned pairs, or bare."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES, read_picture
from moetrack.runtime.stream.gain import ThermalGain
from moetrack.training.data.shots import Photograph
from moetrack.training.data.yolo import read_labels

BYTES_KEPT, LABELS_KEPT = 2 << 30, 5000
LEAST_EXTENT = 7
"""Smaller objects have no look to learn."""


@dataclass(frozen=True)
class Still:
    picture: Path
    thermal: Path | None
    mask: Path | None
    labels: Path | None
    polygons: Path | None

    def photograph(self) -> Photograph:
        return Photograph(_read(self.picture), self._beside(self.thermal) if self.thermal else None)

    def boxes(self) -> list[Box]:
        height, width = _read(self.picture).shape[:2]
        if self.labels:
            scaled = [label.box * (width, height, width, height) for label in _labels(self.labels)]
            boxes = [(x - w / 2, y - h / 2, w, h) for x, y, w, h in scaled]
        else:
            boxes = [tuple(map(float, cv2.boundingRect(mask))) for mask in self.masks()]
        return [box for box in boxes if box[2] * box[3] >= LEAST_EXTENT**2 and min(box[2:]) >= 2]

    def masks(self) -> Iterator[NDArray[np.uint8]]:
        """One for each object, 255 inside it."""
        height, width = _read(self.picture).shape[:2]
        file = self.polygons or self.labels
        polygons = [label.polygon for label in _labels(file) if label.polygon is not None] if file else []
        if self.mask:
            mask = np.atleast_3d(self._beside(self.mask)).max(axis=2)
            yield (mask > mask.max() // 2).astype(np.uint8) * 255
        elif polygons:
            for polygon in polygons:
                corners = np.rint(polygon * (width, height)).astype(np.int32)
                yield np.asarray(cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], (255,)))
        elif self.thermal:
            yield from _warm_bodies(self.thermal)

    def _beside(self, path: Path) -> NDArray[np.uint8]:
        other = _read(path)
        if other.shape[:2] != _read(self.picture).shape[:2]:
            raise InputError(f"{path} is not the size of {self.picture}; align or resize one of them")
        return other


def find_stills(root: Path) -> list[list[Still]]:
    """One list for each folder in or under `root` that has images/, or visible/ and infrared/."""
    folders = sorted(path.parent for name in ("images", "visible") for path in root.rglob(name) if path.is_dir())
    collections = [stills for folder in folders if (stills := _stills_in(folder))]
    if not collections:
        raise InputError(f"{root} holds no stills; put pictures in images/, or pairs in visible/ and infrared/")
    return collections


def _stills_in(folder: Path) -> list[Still]:
    pictures = _files(folder / "images") or _files(folder / "visible")

    def matching(name: str, suffixes: Collection[str] = PICTURE_SUFFIXES) -> dict[Path, Path]:
        files = _files(folder / name, suffixes)
        if files and files.keys().isdisjoint(pictures):  # They would all pass for backgrounds.
            raise InputError(f"no file in {folder / name} has the name of a picture; name each as its picture")
        return files

    beside = matching("infrared"), matching("masks"), matching("labels", {".txt"}), matching("polygons", {".txt"})
    return [Still(path, *(files.get(name) for files in beside)) for name, path in pictures.items()]


def _files(folder: Path, suffixes: Collection[str] = PICTURE_SUFFIXES) -> dict[Path, Path]:
    """By their names without the suffix, which include any subfolder, such as YOLO's train/."""
    paths = (path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in suffixes)
    return {path.relative_to(folder).with_suffix(""): path for path in paths}


@cached(LRUCache(BYTES_KEPT, getsizeof=lambda picture: picture.nbytes))
def _read(path: Path) -> NDArray[np.uint8]:
    return ThermalGain().to_8_bit(read_picture(path))


_labels = lru_cache(LABELS_KEPT)(read_labels)


def _warm_bodies(thermal: Path) -> Iterator[NDArray[np.uint8]]:
    """Objects in unlabelled pairs, such as people, limbs and posts: upright regions warmer than their surroundings."""
    regions, chosen = _warm_regions(thermal)
    return ((regions == number).astype(np.uint8) * 255 for number in chosen)


@cached(LRUCache(BYTES_KEPT // 4, getsizeof=lambda found: found[0].nbytes))
def _warm_regions(thermal: Path) -> tuple[NDArray[Any], list[int]]:
    grey = cv2.GaussianBlur(np.atleast_3d(_read(thermal))[..., 0], (0, 0), 1)
    warmth = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((41, 41), np.uint8))
    warm = (warmth > max(0.4 * warmth.max(), 45)).astype(np.uint8)
    count, regions, statistics, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(warm, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
    )
    w, h, area = statistics[:, 2:].T
    upright = (area > 220) & (area > 0.4 * w * h) & (h > 1.5 * w) & (h < 4 * w)
    return regions.astype(np.uint16), [number for number in range(1, count) if upright[number]]
