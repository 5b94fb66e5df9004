"""Reads a picture file's header, and leaves its pixels alone."""

import struct
import warnings
from pathlib import Path
from typing import BinaryIO

from PIL import Image, TiffImagePlugin

_BIG_TIFF = 43


def open_lazily(file: Path | BinaryIO) -> Image.Image:
    """Pillow's own limit on pixels is lower than the tracker's, so the caller checks the size."""
    Image.MAX_IMAGE_PIXELS = None
    return Image.open(file)


def stated_size(path: Path) -> tuple[int, int] | None:
    """The width and height, or None if the file is no picture."""
    with path.open("rb") as file:
        try:
            if file.peek(4)[:4] not in TiffImagePlugin.PREFIXES:
                return open_lazily(file).size
            tags = first_tiff_page(file)
            return int(tags[TiffImagePlugin.IMAGEWIDTH]), int(tags[TiffImagePlugin.IMAGELENGTH])
        except (OSError, ValueError, KeyError, SyntaxError, struct.error):
            return None


def first_tiff_page(file: BinaryIO) -> TiffImagePlugin.ImageFileDirectory_v2:
    """Its tags. `Image.open` would refuse sample types that OpenCV reads, such as float64."""
    header = file.read(8)
    tags = TiffImagePlugin.ImageFileDirectory_v2(header + file.read(8 * (_BIG_TIFF in header[2:4])))
    file.seek(tags.next)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The decoder reports a damaged file.
        tags.load(file)
    return tags
