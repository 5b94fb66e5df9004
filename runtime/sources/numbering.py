"""Puts a folder's files in order by the numbers in their names, so that 9.jpg comes before 10.jpg."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from moetrack.runtime.errors import InputError

logger = logging.getLogger("moetrack")

_DIGITS = re.compile(r"\d+")
_DECIMAL_TIME = re.compile(r"(?<!\d)\d{10}\.\d+")
_COPY = re.compile(r"(.+?)( ?\(\d+\)| - \w+( \(\d+\))?| copy( \d+)?)")
"""How browsers, Windows and macOS name a second copy of a file."""


def number_frames(files: Sequence[Path]) -> dict[int, Path]:
    """The frames in order, by frame number. Where the names hold no single counter, the numbers are positions."""
    by_integers: dict[tuple[int, ...], Path] = {}
    for file in _without_strays(files):
        integers = tuple(map(int, _DIGITS.findall(file.stem)))
        if not integers:
            raise InputError(f"{file} has no frame number in its name; number it or move it out of the folder")
        if twin := by_integers.get(integers):
            raise InputError(f"{file} and {twin.name} have the same frame number; give each camera its own folder")
        by_integers[integers] = file
    keys = sorted(by_integers)
    ordered = [by_integers[key] for key in keys]
    _warn_of_decimal_times(ordered)
    counters = [column for column in zip(*keys, strict=False) if all(a < b for a, b in pairwise(column))]
    if not counters:
        return dict(enumerate(ordered))
    return _unwrapped(dict(zip(counters[-1], ordered, strict=True)))


def _without_strays(files: Sequence[Path]) -> list[Path]:
    """Leaves out copies, and the few pictures that are named unlike the rest."""
    stems = {file.stem for file in files}
    originals = [file for file in files if not ((copy := _COPY.fullmatch(file.stem)) and copy[1] in stems)]
    patterns = [_DIGITS.sub("0", file.stem).lower() for file in originals]
    [(usual, count)] = Counter(patterns).most_common(1)
    frames = originals
    if count > 2 * (len(originals) - count):  # Two cameras in one folder are an error, not strays.
        frames = [file for file, pattern in zip(originals, patterns, strict=True) if pattern == usual]
    if strays := sorted(set(files) - set(frames)):
        others = f" and {len(strays) - 1} more" if strays[1:] else ""
        logger.warning("leaving out %s%s, named unlike the frames", strays[0], others)
    return frames


def _unwrapped(frames: dict[int, Path]) -> dict[int, Path]:
    """A camera's four-digit counter starts again after 9999, so DJI_9999 comes before DJI_0001."""
    numbers = list(frames)
    if len(numbers) < 2 or f"{numbers[0]:04}" not in frames[numbers[0]].stem:
        return frames
    gap, restart = max((later - earlier, later) for earlier, later in pairwise(numbers))
    # The limits leave room for two cameras that number their files from one counter.
    if not (numbers[0] <= 3 and 9997 <= numbers[-1] <= 9999 and gap > 1000):
        return frames
    return dict(sorted((number + 10_000 * (number < restart), file) for number, file in frames.items()))


def _warn_of_decimal_times(files: Sequence[Path]) -> None:
    """Names such as 1700000000.25 may be decimal seconds, or seconds and a count, and the two can sort differently."""
    times = [float(time[0]) for file in files if (time := _DECIMAL_TIME.search(file.stem))]
    if times != sorted(times):
        advice = "if its names are decimal times, give them all as many decimals"
        logger.warning("%s is read with .5 before .25; %s", files[0].parent, advice)
