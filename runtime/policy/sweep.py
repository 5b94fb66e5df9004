"""The order in which a lost target is looked for."""

import math
from collections.abc import Iterator
from itertools import cycle, islice

from moetrack.runtime.geometry import Size

Point = tuple[float, float]

STRIDE = 0.55
"""Between tiles, in search widths. They overlap because the Hann window hides a window's edges."""
NEAR_TILES = 21
HOME_EVERY = 6


class Sweep:
    """Two endless orders of tile centres: one stays near `home`, and one covers the rest of the picture, outward."""

    def __init__(self, home: Point, search_side: float, size: Size) -> None:
        self._home, self._stride = home, STRIDE * search_side
        self._columns, self._rows = (
            range(-round(start / self._stride), round((limit - start) / self._stride) + 1)
            for start, limit in zip(home, size, strict=True)
        )
        near = []
        for index, tile in enumerate(islice(self._outward(), 1, NEAR_TILES)):
            near += [tile] if index % (HOME_EVERY - 1) else [home, tile]  # most targets come back where they went
        self._near = cycle(near or [home])
        self._far: Iterator[Point] = iter(())

    @property
    def tiles(self) -> int:
        return len(self._columns) * len(self._rows)

    def next_near(self) -> Point:
        return next(self._near)

    def next_far(self) -> Point:
        if (tile := next(self._far, None)) is None:
            self._far = islice(self._outward(), NEAR_TILES if self.tiles > NEAR_TILES else 0, None)
            return next(self._far)
        return tile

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
