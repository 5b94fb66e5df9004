"""Takes a few pairs from two sources."""

from collections.abc import Mapping
from itertools import islice, takewhile
from pathlib import Path
from time import monotonic

from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Modality
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES, read_picture
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.sources.opening import open_feed
from moetrack.runtime.sources.regions import Region

PAIRS = 8
LIVE_SECONDS = 30


def sample_pairs(
    sources: Mapping[Modality, str], regions: Mapping[Modality, Region], count: int
) -> list[tuple[Picture, Picture]]:
    """Up to `count` of them, a second apart if the sources are long enough."""
    if all(Path(text).suffix.lower() in PICTURE_SUFFIXES and Path(text).is_file() for text in sources.values()):
        stills = {name: read_picture(Path(text)) for name, text in sources.items()}
        rgb, tir = (regions[name].of(stills[name]) if name in regions else stills[name] for name in MODALITIES)
        return [(rgb, tir)]
    with open_feed(sources, regions) as feed:
        step = round(feed.fps if feed.length is None else min(feed.fps, feed.length // count))
        deadline = monotonic() + LIVE_SECONDS
        captures = takewhile(lambda _: not feed.is_live or monotonic() < deadline, feed.captures)
        whole = ((rgb, tir) for rgb, tir in (one.pair for one in captures) if rgb is not None and tir is not None)
        pairs = list(islice(islice(whole, 0, None, max(step, 1)), count))
    if not pairs:
        raise InputError(
            f"the two cameras gave no pair in {LIVE_SECONDS} s; check each with `moetrack track --preview`"
        )
    return pairs
