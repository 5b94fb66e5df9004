"""The order in which a lost target is looked for."""

import math
from collections.abc import Iterator
from itertools import chain, count, cycle, islice, repeat

from moetrack.runtime.geometry import Size

Point = tuple[float, float]

STRIDE = 0.55
"""Between tiles, in search widths. They overlap because the Hann window hides a window's edges."""
NEAR_TILES = 35
EARLY = ("home", "near", "near", "far", "near", "near", "near", "far")
LATE = ("home", "far", "near", "far", "far", "far", "near", "far")
EARLY_ROUNDS = 15
"""Most targets come back soon, and near where they went. One that has not is as likely to be anywhere."""


class Sweep:
    """An endless order of tile centres that covers the picture, outward from `home`."""

    def __init__(self, home: Point, search_side: float, size: Size) -> None:
        self._home, self._stride = home, STRIDE * search_side
        self._columns, self._rows = (
            range(-round(start / self._stride), round((limit - start) / self._stride) + 1)
            for start, limit in zip(home, size, strict=True)
        )
        self.tiles = len(self._columns) * len(self._rows)

    def __iter__(self) -> Iterator[Point]:
        near = cycle(list(islice(self._outward(), 1, NEAR_TILES)) or [self._home])
        far = chain.from_iterable(islice(self._outward(), NEAR_TILES, None) for _ in count())
        orders = {"home": repeat(self._home), "near": near, "far": far if self.tiles > NEAR_TILES else near}
        return (next(orders[turn]) for turn in chain(EARLY * EARLY_ROUNDS, cycle(LATE)))

    def _outward(self) -> Iterator[Point]:
        """Ring by ring, and lazily: a small target in a large picture has very many tiles."""
        columns, rows = self._columns, self._rows
        for ring in range(max(-columns[0], columns[-1], -rows[0], rows[-1]) + 1):
            edge = {
                cell
                for along in range(-ring, ring + 1)
                for side in (-ring, ring)
                for cell in ((along, side), (side, along))
            }
            for column, row in sorted(edge, key=lambda cell: (math.hypot(*cell), cell)):
                if column in columns and row in rows:
                    yield self._home[0] + column * self._stride, self._home[1] + row * self._stride
