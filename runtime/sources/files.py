"""Opens whatever a path holds."""

from pathlib import Path

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES, FrameFolder
from moetrack.runtime.sources.frames import Frames, Picture

__all__ = ["Frames", "Picture", "open_frames"]


def open_frames(path: Path) -> Frames:
    """A video file or a folder of numbered frames. Raises InputError, now or while reading, if it is damaged."""
    if path.is_dir():
        return FrameFolder(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file or folder; give a video file or a folder of frames")
    if path.suffix.lower() in PICTURE_SUFFIXES:
        raise InputError(f"{path} is one picture; give the folder that holds the frames")
    from moetrack.runtime.sources.video import VideoFile  # FFmpeg is slow to load, and folders do without it.

    return VideoFile(path)
