"""A folder with one picture file for each frame."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Picture

PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


class FrameFolder:
    """Frames in the order of the integers in their names, so that 9.jpg comes before 10.jpg."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fps: float | None = None
        self._files = _in_numeric_order(path)

    def __len__(self) -> int:
        return len(self._files)

    def __iter__(self) -> Iterator[Picture]:
        return map(read_picture, self._files)

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        return map(read_picture, [self._files[index] for index in indices])


def read_picture(path: Path) -> Picture:
    data = path.read_bytes()
    whole = data and not _is_truncated_jpeg(data)
    picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if whole else None
    if picture is None:
        raise InputError(f"{path} is damaged or not a picture; copy or export it again")
    return picture


def _is_truncated_jpeg(data: bytes) -> bool:
    """Older OpenCV makes up the missing part and carries on."""
    if not data.startswith(b"\xff\xd8"):
        return False
    position = 2
    while b"\xff\xe0" <= data[position : position + 2] <= b"\xff\xef":  # Metadata, whose thumbnail has its own end.
        position += 2 + int.from_bytes(data[position + 2 : position + 4], "big")
    return data.find(b"\xff\xd9", position) < 0


def _in_numeric_order(folder: Path) -> list[Path]:
    numbered: dict[tuple[int, ...], Path] = {}
    for file in folder.iterdir():
        if file.name.startswith(".") or file.suffix.lower() not in PICTURE_SUFFIXES:
            continue
        numbers = tuple(int(digits) for digits in re.findall(r"\d+", file.stem))
        if not numbers:
            raise InputError(f"{file} has no frame number in its name; number it or move it out of the folder")
        if numbers in numbered:
            raise InputError(
                f"{file} and {numbered[numbers].name} have the same frame number; give each camera its own folder"
            )
        numbered[numbers] = file
    if not numbered:
        raise InputError(f"{folder} holds no pictures; give the folder with the frames themselves (JPEG, PNG, TIFF)")
    files = [numbered[numbers] for numbers in sorted(numbered)]
    # Names such as 1700000000.25 may be decimal seconds, or seconds and a count, and the two can sort differently.
    times = [float(time[0]) for file in files if (time := re.search(r"(?<!\d)\d{10}\.\d+", file.stem))]
    if times != sorted(times):
        logging.getLogger("moetrack").warning(
            "%s is read with .5 before .25; if its names are decimal times, give them all as many decimals", folder
        )
    return files
