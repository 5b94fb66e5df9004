"""Finds each camera's video, or its folder of frames, in a sequence's folder."""

import re
from pathlib import Path

from moetrack.evaluation.layouts import Layout
from moetrack.runtime.result import Modality
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES
from moetrack.runtime.text import read_text

_USUAL_SUFFIXES = frozenset({".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".ts", ".wmv"})
VIDEO_SUFFIXES = (
    _USUAL_SUFFIXES
    | {".3gp", ".asf", ".flv", ".mxf", ".ogv", ".mpeg", ".mts", ".m2ts"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
)


def find_pictures(folder: Path, layout: Layout, modality: Modality, sequence: str = "") -> Path | None:
    """Another letter case or a rarer suffix counts only if no name matches exactly: it is often the raw recording."""
    names = layout.cameras(modality)
    flag = layout.view_flag
    if flag and (folder / flag).exists() and (view := read_text(folder / flag).strip()) != modality:
        names = (f"{view}_ref", *names)
    entries = sorted(folder.iterdir())
    for name in names:
        path = folder / name.format(video=re.sub(r"_\d+$", "", sequence))
        if path.is_dir() and (name != "." or any(map(_is_frame, entries))):
            return path
        for entry in entries if name.isalpha() else ():
            if entry.name.startswith(f"{name}.") and entry.suffix.lower() in _USUAL_SUFFIXES:
                return entry
    return next((entry for name in names for entry in entries if _is_called(entry, name)), None)


def _is_called(entry: Path, name: str) -> bool:
    if entry.suffix.lower() in VIDEO_SUFFIXES:
        return entry.name.lower().partition(".")[0] == name
    return entry.name.lower() == name and entry.is_dir()


def _is_frame(file: Path) -> bool:
    return file.suffix.lower() in PICTURE_SUFFIXES and file.stem[-1].isdigit()
