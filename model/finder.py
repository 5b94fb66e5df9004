"""A detector for whatever a few words describe."""

import logging
import math
import re

import numpy as np

from moetrack.model.owlvit import OwlVit, Regions
from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.detection.detector import Snapshot, check_snapshot
from moetrack.runtime.detection.tiling import Tile, local_maxima, tile_pyramid
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Size

logger = logging.getLogger("moetrack")

REVISION = 1
"""Raise it with any change to what is found, so that stored evaluations are not carried on."""
THRESHOLD = 0.1
SHARE_OF_BEST = 0.5
"""Beside a good match, one with under this share of its score is nearly always something else."""
TILE_PIXELS, MOST_TILES_BY_DEFAULT, MOST_TILES = 512, 4, 16
MOST_REGIONS = 1000
"""The best so many are merged."""

COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "grey")
BEST_COLOURS = 2
"""The model scores a grey car nearly as high for "a blue car", so a named colour must be among the best so many."""
_COLOUR = re.compile(rf"\b({'|'.join(COLOURS)}|gray)\b", re.IGNORECASE)
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
"""Control codes, and bytes that could not be decoded."""


class Ranking(Detections):
    """The matches, and then the rest."""

    match_count: int
    best_score: float
    """Of those in the right colour."""

    def __init__(self, found: Detections, match_count: int, best_score: float) -> None:
        vars(self).update(vars(found), match_count=match_count, best_score=best_score)


class Finder:
    """A `Detector` for `description`, such as "a person in a red jacket".

    `network` is by default the Hub's, on a GPU if there is one; finders may share it. A match scores at least
    `threshold`. `tiles` is how many go along the picture's longer side: more find smaller things, and take longer.
    """

    interval = 2.0
    """The least seconds of video between two looks, each of which takes a core about as long."""

    def __init__(
        self,
        description: str,
        network: OwlVit | None = None,
        *,
        threshold: float | None = None,
        tiles: int | None = None,
    ) -> None:
        check_settings(description, threshold, tiles)
        self.description = " ".join(description.split())
        self.threshold, self.tiles = THRESHOLD if threshold is None else threshold, tiles
        self.network = network or OwlVit()
        self._queries = self.network.encode([self.description, *_in_other_colours(self.description)])
        self.best_score: float | None = None
        """In the right colour, of all the pictures so far. None before the first."""
        self._saw_other_colour = False

    @property
    def fingerprint(self) -> str:
        """Of everything but the description."""
        return f"words-{REVISION}/{self.network.fingerprint}/{self.threshold}/{self.tiles or 'auto'}/{self.interval}"

    def __call__(self, snapshot: Snapshot, /) -> Detections:
        """The matches, best first. A warning is logged if the first picture has none."""
        is_first = self.best_score is None
        matches = self.matches(self.candidates(snapshot))
        if is_first and not matches:
            logger.warning("in frame %d, %s", snapshot.index, self.no_match)
        return matches

    def candidates(self, snapshot: Snapshot) -> Ranking:
        """For a person to choose from: the matches, and then everything else, however weak or whatever its colour."""
        check_snapshot(snapshot)
        picture = snapshot.picture
        ranking = self.rank(self.network.regions(picture, self.tiles_of((picture.shape[1], picture.shape[0]))))
        self.best_score = max(self.best_score or 0, ranking.best_score)
        if not ranking.match_count and ranking.scores.max(initial=0) >= self.threshold:
            self._saw_other_colour = True
        return ranking

    def matches(self, candidates: Ranking) -> Detections:
        return candidates[: candidates.match_count]

    @property
    def no_match(self) -> str:
        """What to tell someone for whom nothing has been found."""
        best = math.floor(1000 * (self.best_score or 0)) / 1000
        why = f"the best score is {best}, and a match needs {self.threshold:g}"
        return f"nothing matches {self.description!r}: {'the colour seems wrong' if self._saw_other_colour else why}"

    def tiles_of(self, size: Size) -> list[Tile]:
        return tile_pyramid(size, self.tiles or min(math.ceil(max(size) / TILE_PIXELS), MOST_TILES_BY_DEFAULT))

    def rank(self, regions: Regions) -> Ranking:
        every_score = self.network.scores(regions, self._queries)
        # Colour is judged after merging, or an object's many weaker boxes would each get a chance to pass.
        rows = local_maxima(regions.boxes, every_score[:, 0], MOST_REGIONS)
        scores, in_other_colours = every_score[rows, 0], every_score[rows, 1:]
        has_colour = np.count_nonzero(in_other_colours > scores[:, None], axis=1) < BEST_COLOURS
        best = float(scores[has_colour].max(initial=0))
        is_match = has_colour & (scores >= max(self.threshold, SHARE_OF_BEST * best))
        found = Detections(regions.boxes[rows], scores, (self.description,) * len(rows))
        return Ranking(found[np.argsort(~is_match, kind="stable")], int(is_match.sum()), best)


def check_settings(description: str, threshold: float | None, tiles: int | None) -> None:
    """It needs no network, so that a slip is refused before a download."""
    if not isinstance(description, str):
        raise InputError(f"the description is a {type(description).__name__}; give one string, as in 'a red car'")
    if not any(map(str.isalpha, description)) or _NOT_TEXT.search(" ".join(description.split())):
        raise InputError(f"the description {description[:60]!r} is not words; say what to find, as in 'a red car'")
    if threshold is not None and not 0 < threshold < 1:
        raise InputError(f"the threshold for a match is {threshold}; give a score between 0 and 1")
    if tiles is not None and tiles not in range(1, MOST_TILES + 1):
        raise InputError(f"there cannot be {tiles} tiles across; give a whole number from 1 to {MOST_TILES}")


def _in_other_colours(description: str) -> list[str]:
    """The description with each other colour in place of the first that it names."""
    if not (named := _COLOUR.search(description)):
        return []
    own = named[0].lower().replace("gray", "grey")
    return [_COLOUR.sub(colour, description, count=1) for colour in COLOURS if colour != own]
