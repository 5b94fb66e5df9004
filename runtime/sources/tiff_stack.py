"""A TIFF file with one page for each frame, as thermal cameras' software exports it."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Picture, check_size
from moetrack.runtime.sources.picture_headers import first_tiff_page, open_lazily
from moetrack.runtime.sources.samples import with_readable_samples
from moetrack.runtime.sources.stills import Stills


def is_tiff_stack(path: Path) -> bool:
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    with path.open("rb") as file:
        try:
            return bool(first_tiff_page(file).next)
        except (SyntaxError, struct.error):
            return False


class TiffStack(Stills):
    """Pillow reads it, because OpenCV would walk from the first page again for each frame."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as pages:
            self.numbers = list(range(getattr(pages, "n_frames", 1)))

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        return self._read([self.numbers[index] for index in indices])

    def _read(self, indices: Sequence[int]) -> Iterator[Picture]:
        with self._open() as pages:
            for index in indices:
                pages.seek(index)
                check_size(self.path, *pages.size)
                if pages.mode[0] in "IF" or pages.mode == "L":
                    yield with_readable_samples(np.asarray(pages))
                else:
                    yield np.ascontiguousarray(np.asarray(pages.convert("RGB"))[..., ::-1])

    @contextmanager
    def _open(self) -> Iterator[Image.Image]:
        try:
            with self.path.open("rb") as file:
                yield open_lazily(file)
        except InputError:
            raise
        except (OSError, EOFError, SyntaxError, TypeError, ValueError) as error:
            raise InputError(f"{self.path} is damaged or of an unusual kind; export it as 16-bit TIFFs") from error
