"""Turns the sources that a user names into a feed."""

import math
import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.decoders import Decoder, hardware_decoder
from moetrack.runtime.sources.feed import Capture, Feed
from moetrack.runtime.sources.recording import Recording
from moetrack.runtime.sources.regions import Region, split
from moetrack.runtime.sources.synchroniser import FrameSynchroniser, Reader, camera_name

_RTSP, _V4L2, _GSTREAMER = ("rtsp://", "rtsps://"), ("v4l2:", "/dev/video", "/dev/v4l/"), ("gst:",)


@contextmanager
def open_feed(
    sources: Mapping[Modality, str],
    regions: Mapping[Modality, Region],
    *,
    tir_offset: float = 0,
    start: float = 0,
    end: float = math.inf,
    use_hardware: bool = True,
) -> Iterator[Feed]:
    """Recordings are checked now. Cameras start to connect now, and are released on leaving.

    `tir_offset` is added to the thermal camera's times to put them on the visible one's clock. All three are seconds.
    """
    is_live = are_cameras(sources, regions, tir_offset, start, end)
    decoder = hardware_decoder() if use_hardware else None
    if not is_live:
        recording = Recording({name: Path(source) for name, source in sources.items()}, regions, tir_offset, decoder)
        length = round(min(end, recording.duration) * recording.fps) - round(start * recording.fps)
        if start and length < 1:
            raise InputError(f"no frame lies between --start and the end; the recording lasts {recording.duration:g} s")
        with closing(_not_empty(recording.captures(start, end))) as captures:
            yield Feed(captures, recording.modalities, max(length, 1), recording.fps, recording.goes_on_after)
        return
    if start or end < math.inf:
        raise InputError("--start and --end are for recordings; leave them out with cameras")
    modalities = tuple(modality for modality in MODALITIES if modality in sources)
    # One reader for each distinct source, so that a picture holding both sensors is received once.
    names = {source: camera_name([one for one in modalities if sources[one] == source]) for source in sources.values()}
    readers = {source: _reader(source, name, decoder) for source, name in names.items()}
    with closing(FrameSynchroniser({one: readers[sources[one]] for one in modalities}, tir_offset)) as cameras:
        yield Feed((replace(one, pair=split(one.pair, regions)) for one in cameras.captures()), modalities)


def are_cameras(
    sources: Mapping[Modality, str], regions: Mapping[Modality, Region], tir_offset: float, start: float, end: float
) -> bool:
    """False for recordings. Raises InputError for options that do not go together, and opens nothing."""
    if not sources:
        raise InputError("there is nothing to track in; give --rgb, --tir or both")
    if stray := regions.keys() - sources.keys():
        raise InputError("--{0}-region has no source; give --{0} too, even if it is the same one".format(*stray))
    if not math.isfinite(tir_offset) or (tir_offset and len(sources) < len(MODALITIES)):
        raise InputError("--tir-offset is a number of seconds between two cameras; give it with --rgb and --tir")
    if not 0 <= start < end:
        raise InputError("--start and --end are seconds from the recording's beginning; give an end after the start")
    are_live = {_is_live(source, modality) for modality, source in sources.items()}
    if len(are_live) > 1:
        raise InputError("one source is a recording and the other a camera; give two of a kind")
    return are_live.pop()


def _is_live(source: str, modality: Modality) -> bool:
    if source.startswith(_RTSP + _V4L2 + _GSTREAMER):
        return True
    # Refused here, because the message for a missing file would repeat it, password and all.
    if any(mark in source for mark in (":/", "@", " ! ")) and not os.access(source, os.F_OK):
        raise InputError(f"--{modality} is no file, folder or camera; cameras start with rtsp://, /dev/video or gst:")
    return False


def _reader(source: str, name: str, decoder: Decoder | None) -> Reader:
    """Imports only what the source needs, because FFmpeg is slow to load."""
    if source.startswith(_RTSP):
        from moetrack.runtime.sources.rtsp import RtspReader

        return RtspReader(source, name, decoder)
    if source.startswith(_V4L2):
        from moetrack.runtime.sources.v4l2 import read_v4l2

        return partial(read_v4l2, source.removeprefix("v4l2:"))
    from moetrack.runtime.sources.gstreamer import read_pipeline

    return partial(read_pipeline, source.removeprefix("gst:"))


def _not_empty(captures: Generator[Capture, None, None]) -> Generator[Capture, None, None]:
    """A cut file's header promises frames that it does not hold."""
    if (first := next(captures, None)) is None:
        raise InputError("the recording has no frame between --start and --end; give an earlier start or a later end")
    with closing(captures):
        yield first
        yield from captures
