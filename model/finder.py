"""A detector for whatever a few words describe."""

import logging
import math
import re

import numpy as np

from moetrack.model.owlvit import OwlVit, Regions
from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.detection.detector import Snapshot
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


class Finder:
    """A `Detector` for `description`, such as "a person in a red jacket".

    `network` is by default the Hub's, on a GPU if there is one; finders may share it. A match scores at least
    `threshold`. `tiles` is how many go along the picture's longer side: more find smaller things, and take longer.
    """

    def __init__(
        self,
        description: str,
        network: OwlVit | None = None,
        *,
        threshold: float | None = None,
        tiles: int | None = None,
    ) -> None:
        self.description = " ".join(description.split())
        self.threshold, self.tiles = THRESHOLD if threshold is None else threshold, tiles
        if not any(map(str.isalpha, self.description)) or not self.description.isprintable():
            raise InputError(f"the description {description[:60]!r} is not words; say what to find, as in 'a red car'")
        if not 0 < self.threshold < 1:
            raise InputError(f"the threshold for a match is {threshold}; give a score between 0 and 1")
        if tiles is not None and tiles not in range(1, MOST_TILES + 1):
            raise InputError(f"there cannot be {tiles} tiles across; give a whole number from 1 to {MOST_TILES}")
        self.network = network or OwlVit()
        self._queries = self.network.encode([self.description, *_in_other_colours(self.description)])
        self.best_score: float | None = None
        """Of all the pictures so far. None before the first."""

    @property
    def fingerprint(self) -> str:
        """Of everything but the description."""
        return f"words-{REVISION}/{self.network.fingerprint}/{self.threshold}/{self.tiles or 'auto'}"

    def __call__(self, snapshot: Snapshot, /) -> Detections:
        """The matches, best first. A warning is logged if the first picture has none."""
        candidates = self.candidates(snapshot)
        matches, is_first = self.matches(candidates), self.best_score is None
        self.best_score = max(self.best_score or 0, float(candidates.scores.max(initial=0)))
        if is_first and not matches:
            logger.warning("in frame %d, %s", snapshot.index, self.no_match)
        return matches

    @property
    def no_match(self) -> str:
        """What to tell someone for whom nothing has been found."""
        best = math.floor(1000 * (self.best_score or 0)) / 1000
        return f"nothing matches {self.description!r}: the best score is {best}, and a match needs {self.threshold:g}"

    def candidates(self, snapshot: Snapshot) -> Detections:
        """Every object that might be meant, best first, however low its score."""
        picture = snapshot.picture
        return self.ranked(self.network.regions(picture, self.tiles_of((picture.shape[1], picture.shape[0]))))

    def tiles_of(self, size: Size) -> list[Tile]:
        return tile_pyramid(size, self.tiles or min(math.ceil(max(size) / TILE_PIXELS), MOST_TILES_BY_DEFAULT))

    def ranked(self, regions: Regions) -> Detections:
        scores = self.network.scores(regions, self._queries)
        # Colour is judged after merging, or an object's many weaker boxes would each get a chance to pass.
        rows = local_maxima(regions.boxes, scores[:, 0], MOST_REGIONS)
        rows = rows[np.count_nonzero(scores[rows, 1:] > scores[rows, :1], axis=1) < BEST_COLOURS]
        return Detections(regions.boxes[rows], scores[rows, 0], (self.description,) * len(rows))

    def matches(self, candidates: Detections) -> Detections:
        return candidates[candidates.scores >= max(self.threshold, SHARE_OF_BEST * candidates.scores.max(initial=0))]


def _in_other_colours(description: str) -> list[str]:
    """The description with each other colour in place of the first that it names."""
    if not (named := _COLOUR.search(description)):
        return []
    own = named[0].lower().replace("gray", "grey")
    return [_COLOUR.sub(colour, description, count=1) for colour in COLOURS if colour != own]
