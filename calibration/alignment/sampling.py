"""Takes a few pairs from two sources."""

from collections.abc import Mapping
from itertools import islice, takewhile
from pathlib import Path
from time import monotonic

import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Box, Modality
from moetrack.runtime.sources.feed import Feed
from moetrack.runtime.sources.folder import read_picture
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.sources.regions import Region, split

PAIRS = 8
LIVE_SECONDS = 30


def read_stills(paths: Mapping[Modality, Path], regions: Mapping[Modality, Region]) -> tuple[Picture, Picture]:
    rgb, tir = split((read_picture(paths["rgb"]), read_picture(paths["tir"])), regions)
    return np.asarray(rgb), np.asarray(tir)


def sample_pairs(feed: Feed, count: int) -> list[tuple[Picture, Picture]]:
    """Up to `count` of them, a second apart if the sources are long enough."""
    step = round(feed.fps if feed.length is None else min(feed.fps, feed.length // count))
    deadline = monotonic() + LIVE_SECONDS
    captures = takewhile(lambda _: not feed.is_live or monotonic() < deadline, feed.captures)
    whole = ((rgb, tir) for rgb, tir in (one.pair for one in captures) if rgb is not None and tir is not None)
    pairs = [(np.asarray(rgb), np.asarray(tir)) for rgb, tir in islice(islice(whole, 0, None, max(step, 1)), count)]
    if not pairs and feed.is_live:
        raise InputError(
            f"the two cameras gave no pair in {LIVE_SECONDS} s; check each with `moetrack track --preview`"
        )
    if not pairs:
        raise InputError("the two recordings have no moment in common; check --start, --end and --tir-offset")
    return pairs


def find_insets(pair: tuple[Picture, Picture], regions: Mapping[Modality, Region]) -> dict[Modality, Box]:
    """For two pictures cut from one source: the part of the larger, if any, that the smaller covers."""
    sizes = {name: (picture.shape[1], picture.shape[0]) for name, picture in zip(MODALITIES, pair, strict=True)}
    small, large = sorted(MODALITIES, key=lambda name: sizes[name][0] * sizes[name][1])
    (x, y), (left, top) = (regions[name].origin(*sizes[name]) if name in regions else (0, 0) for name in (small, large))
    (w, h), (width, height) = sizes[small], sizes[large]
    if (x, y, w, h) == (left, top, width, height):
        raise InputError("--rgb and --tir are the same picture; say where each is with --rgb-region and --tir-region")
    overlaps = left - w < x < left + width and top - h < y < top + height
    return {large: (x - left, y - top, w, h)} if overlaps else {}
