"""The order in which a lost target is looked for."""

import math
from collections.abc import Iterator
from itertools import chain, cycle, product, takewhile
from typing import NamedTuple

from moetrack.runtime.geometry import Point, Size
from moetrack.runtime.tracking.settings import Settings

EARLY = ("home", "near", "near", "near", "far", "near", "near", "near")
LATE = ("home", "far", "near", "far", "far", "far", "near", "far")
"""Most targets come back soon, and near where they went. One that has not is as likely to be anywhere."""


class Tile(NamedTuple):
    centre: Point
    zoom: float
    """Its side, in search widths."""
    first_only: bool


class TileOrder:
    """An endless order of tiles that covers the picture, outward from `home`, with each set of templates in turn."""

    def __init__(self, home: Point, search_side: float, settings: Settings, size: Size) -> None:
        self._home, self._settings, self._reach = home, settings, settings.near_widths * search_side
        zoom = min(settings.tile_zoom, max(size) / search_side / 0.9)  # A wider tile would only lose detail.
        self.wide, self._narrow = (
            Grid(max(one, 1), settings.tile_stride * search_side, size) for one in (zoom, settings.narrow_tiles * zoom)
        )

    def __iter__(self) -> Iterator[Tile]:
        passes = [(self.wide, False), (self._narrow, True), (self.wide, True), (self._narrow, False)]
        near = cycle(Tile(centre, grid.zoom, first) for grid, first in passes for centre in self._near(grid))
        home = cycle(Tile(self._home, *choice) for choice in zip(self._settings.home_zooms * 2, cycle((False, True))))
        orders = {"home": home, "near": near, "far": chain(self._far(), near)}
        return (next(orders[turn]) for turn in chain(EARLY * self._settings.early_rounds, cycle(LATE)))

    def _near(self, grid: "Grid") -> list[Point]:
        rings = takewhile(lambda ring: self._is_near(ring[0]), grid.rings_about(self._home))
        return list(filter(self._is_near, chain.from_iterable(rings)))

    def _far(self) -> Iterator[Tile]:
        """Endless, or empty if every tile is near."""
        near = set(self._near(self.wide))
        for first_only in cycle((False, True)) if len(near) < len(self.wide) else ():
            for centre in chain.from_iterable(self.wide.rings_about(self._home)):
                if centre not in near:
                    yield Tile(centre, self.wide.zoom, first_only)

    def _is_near(self, centre: Point) -> bool:
        return math.dist(centre, self._home) <= self._reach


class Grid:
    """The centres of tiles of one size, spread evenly over the picture."""

    def __init__(self, zoom: float, stride: float, size: Size) -> None:
        self.zoom = zoom
        self._counts = [max(math.ceil(length / (zoom * stride) - 0.1), 1) for length in size]
        self._steps = [length / count for length, count in zip(size, self._counts, strict=True)]

    def __len__(self) -> int:
        return math.prod(self._counts)

    def rings_about(self, point: Point) -> Iterator[list[Point]]:
        """Nearest first, and lazily: a small target in a large picture has very many tiles."""
        (columns, rows), (across, down) = self._counts, self._steps
        column, row = min(int(point[0] / across), columns - 1), min(int(point[1] / down), rows - 1)
        for ring in range(max(column + 1, columns - column, row + 1, rows - row)):
            along, sides = range(-ring, ring + 1), (-ring, ring)
            cells = {(column + x, row + y) for x, y in chain(product(along, sides), product(sides, along))}
            centres = [((x + 0.5) * across, (y + 0.5) * down) for x, y in cells if 0 <= x < columns and 0 <= y < rows]
            yield sorted(centres, key=lambda centre: (math.dist(centre, point), centre))
