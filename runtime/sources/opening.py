"""Turns the sources that a user names into a feed."""

import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.feed import Capture, Feed
from moetrack.runtime.sources.ffmpeg import read_rtsp, read_v4l2
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.gstreamer import read_pipeline
from moetrack.runtime.sources.pairs import PairedFrames
from moetrack.runtime.sources.regions import Region
from moetrack.runtime.sources.rig import Reader, Rig


@contextmanager
def open_feed(sources: Mapping[Modality, str], regions: Mapping[Modality, Region]) -> Iterator[Feed]:
    """Recordings are checked now. Cameras start to connect now, and are released on leaving."""
    if stray := regions.keys() - sources.keys():
        raise InputError("--{0}-region has no source; give --{0} too, even if it is the same one".format(*stray))
    modalities = tuple(modality for modality in MODALITIES if modality in sources)
    # One reader for each distinct source, so that a picture holding both sensors is received once.
    known = {source: _reader(source, modality) for modality, source in sources.items()}
    readers = {modality: reader for modality in modalities if (reader := known[sources[modality]])}
    if not readers:
        frames = PairedFrames(*(open_frames(Path(sources[name])) if name in sources else None for name in MODALITIES))
        fps = frames.fps or Feed.fps
        captures = (Capture(pair, video_time=index / fps, index=index) for index, pair in enumerate(frames))
        yield Feed(_cut(captures, regions), modalities, len(frames), fps)
    elif len(readers) < len(sources):
        raise InputError("one source is a recording and the other a camera; give two of a kind")
    else:
        with closing(Rig(readers)) as rig:
            yield Feed(_cut(rig.captures(), regions), modalities)


def _reader(source: str, modality: Modality) -> Reader | None:
    """None for a recording."""
    if source.startswith(("rtsp://", "rtsps://")):
        return partial(read_rtsp, source)
    if source.startswith(("v4l2:", "/dev/video", "/dev/v4l/")):
        return partial(read_v4l2, source.removeprefix("v4l2:"))
    if source.startswith("gst:"):
        return partial(read_pipeline, source.removeprefix("gst:"))
    # Refused here, because the message for a missing file would repeat it, password and all.
    if any(mark in source for mark in (":/", "@", " ! ")) and not os.access(source, os.F_OK):
        raise InputError(f"--{modality} is no file, folder or camera; cameras start with rtsp://, /dev/video or gst:")
    return None


def _cut(
    captures: Generator[Capture, None, None], regions: Mapping[Modality, Region]
) -> Generator[Capture, None, None]:
    with closing(captures):
        for capture in captures:
            rgb, tir = (
                regions[modality].of(picture) if picture is not None and modality in regions else picture
                for modality, picture in zip(MODALITIES, capture.pair, strict=True)
            )
            yield replace(capture, pair=(rgb, tir))
