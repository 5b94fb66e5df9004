"""Opens whatever a path holds."""

from pathlib import Path
from typing import TYPE_CHECKING

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES, FrameFolder
from moetrack.runtime.sources.frames import Frames, Picture
from moetrack.runtime.sources.stills import Stills
from moetrack.runtime.sources.tiff_stack import TiffStack, is_tiff_stack

if TYPE_CHECKING:
    from moetrack.runtime.sources.video import VideoFile

__all__ = ["Frames", "Picture", "is_one_picture", "open_frames"]


def open_frames(path: Path) -> "Stills | VideoFile":
    """A video file, a multi-page TIFF or a folder of numbered frames. Each can be read by position or by time."""
    if path.is_dir():
        return FrameFolder(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file or folder; give a video file or a folder of frames")
    if is_one_picture(path):
        raise InputError(f"{path} is one picture; give the folder that holds the frames")
    if is_tiff_stack(path):
        return TiffStack(path)
    from moetrack.runtime.sources.video import VideoFile  # FFmpeg is slow to load, and folders do without it.

    return VideoFile(path)


def is_one_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES and path.is_file() and not is_tiff_stack(path)
