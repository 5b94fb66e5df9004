"""A folder with one picture file for each frame."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Picture, check_size
from moetrack.runtime.sources.numbering import number_frames
from moetrack.runtime.sources.picture_headers import stated_size
from moetrack.runtime.sources.samples import with_readable_samples
from moetrack.runtime.sources.stills import Stills

PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
_OPENCV_SILENT = 0


class FrameFolder(Stills):
    def __init__(self, path: Path) -> None:
        files = [file for file in path.iterdir() if file.suffix.lower() in PICTURE_SUFFIXES and file.name[0] != "."]
        if not files:
            raise InputError(f"{path} holds no pictures; give the folder with the frames themselves (JPEG, PNG, TIFF)")
        numbered = number_frames(files)
        self.path, self.numbers, self._files = path, list(numbered), list(numbered.values())

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        return map(read_picture, [self._files[index] for index in indices])


def read_picture(path: Path) -> Picture:
    picture = None
    if size := stated_size(path):
        check_size(path, *size)
        # OpenCV would warn on every frame of the private TIFF tags in which thermal cameras keep their calibration.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_OPENCV_SILENT)
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if picture is None:
        raise InputError(f"{path} is damaged or not a picture; copy or export it again")
    return with_readable_samples(picture)
