"""Puts one or two recordings on one clock. Stills have no timestamps, so they are placed by frame number."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.decoders import NVDEC, Decoder, DecoderFailure, announce, warn_of_fallback
from moetrack.runtime.sources.feed import Feed
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.folder import FrameFolder
from moetrack.runtime.sources.frames import Timeline
from moetrack.runtime.sources.stills import Stills, TimedStills

if TYPE_CHECKING:
    from moetrack.runtime.sources.video import VideoFile

logger = logging.getLogger("moetrack")


def open_timelines(paths: Sequence[Path], decoder: Decoder | None) -> list[Timeline]:
    sources = [_open(path, decoder) for path in paths]
    # Stills take the times of a video if there is one, and else those of the first camera.
    clock = next((source for source in sources if not isinstance(source, Stills)), sources[0])
    return [_timed(source, clock) if isinstance(source, Stills) else source for source in sources]


def _open(path: Path, decoder: Decoder | None) -> "Stills | VideoFile":
    source = open_frames(path)
    if isinstance(source, Stills):
        return source
    if decoder == NVDEC:
        try:
            source.use_nvdec()
            announce(str(path), decoder)
        except DecoderFailure as failure:
            warn_of_fallback(str(path), decoder, str(failure))
    elif decoder:
        warn_of_fallback(str(path), decoder, "that is used only for cameras")
    if source.first_time > 2.5 * source.interval:
        logger.warning("%s starts between key frames; its first picture is at %.2f s", path, source.first_time)
    return source


def _timed(stills: Stills, clock: "Stills | VideoFile") -> TimedStills:
    fps = clock.fps or Feed.fps
    times = np.arange(len(clock)) / fps if isinstance(clock, Stills) else np.array(clock.times)
    positions = _positions(stills, clock)
    if abs(positions[-1] + 1 - len(clock)) > 0.1 * len(clock) + 2:
        logger.warning(
            "%s has %d frames and %s has %d; stills carry no times, so they are paired by frame number, "
            "which is wrong if the cameras ran at different rates",
            *(stills.path, len(stills), clock.path, len(clock)),
        )
    inside = positions.clip(0, len(clock) - 1)
    return TimedStills(stills, np.interp(inside, np.arange(len(clock)), times) + (positions - inside) / fps, fps)


def _positions(stills: Stills, clock: "Stills | VideoFile") -> NDArray[np.float64]:
    """Where each of the stills falls among the clock's frames, counted from 0."""
    in_order = np.arange(len(stills), dtype=float)
    if not (isinstance(stills, FrameFolder) and isinstance(clock, FrameFolder)):
        if len(stills) == len(clock):
            return in_order
        own = _from(stills.numbers[0], stills.numbers)
        return own / np.median(np.diff(own)) if len(own) > 1 else own

    own, others = (_from(clock.numbers[0], folder.numbers) for folder in (stills, clock))
    if len(own) == len(others):
        # One camera counts from 0 and the other from 1, or each has numbers of its own, such as timestamps.
        counts_from_one = {stills.numbers[0], clock.numbers[0]} == {0, 1} and np.ptp(own - others) == 0
        if counts_from_one or 2 * np.isin(own, others).sum() < len(own):
            return in_order
    if own[0] > others[-1] or own[-1] < 0:
        raise InputError(
            f"{clock.path} and {stills.path} have no frame numbers in common, and differ in length; "
            "number the pictures of one moment alike"
        )
    inside, step = own.clip(0, others[-1]), np.median(np.diff(others)) if len(others) > 1 else 1
    return np.asarray(np.interp(inside, others, np.arange(len(others))) + (own - inside) / step)


def _from(origin: int, numbers: Sequence[int]) -> NDArray[np.float64]:
    """Subtracts before converting, because timestamps in nanoseconds do not fit in a float."""
    return np.array([number - origin for number in numbers], float)
