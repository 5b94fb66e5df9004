"""Decides which row of a batch each request takes, and which rows each expert runs on.

Experts read the backbone's features where they lie, so an expert's rows must be consecutive.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from moetrack.runtime.result import EXPERTS, MODALITIES, MODALITIES_OF, Expert, Modality

Mode = tuple[Expert, ...]
"""The experts that one request asks for."""
Rows = Mapping[Modality, int]
"""The row of each of a request's modalities."""


class Span(NamedTuple):
    """Consecutive rows that an expert runs on."""

    expert: Expert
    starts: tuple[int, ...]
    """The first row of each of the expert's modalities."""
    length: int

    def part(self, offset: int, length: int) -> "Span":
        return Span(self.expert, tuple(start + offset for start in self.starts), length)


class Layout(NamedTuple):
    """The work of one round. On CUDA each is one graph."""

    rows: int
    spans: tuple[Span, ...]


@cache
def modalities_for(mode: Mode) -> tuple[Modality, ...]:
    return tuple(modality for modality in MODALITIES if any(modality in MODALITIES_OF[expert] for expert in mode))


def split_into_rounds(modes: Sequence[Mode], max_rows: int) -> Iterator[slice]:
    start = rows = 0
    for index, mode in enumerate(modes):
        needed = len(modalities_for(mode))
        if rows + needed > max_rows:
            yield slice(start, index)
            start, rows = index, 0
        rows += needed
    if modes:
        yield slice(start, len(modes))


def exact_layout(modes: Sequence[Mode]) -> tuple[Layout, list[Rows]]:
    """Computes only what was asked for: the visible rows come first, and then the thermal ones."""
    placed = _in_order(modes, sum("rgb" in modalities_for(mode) for mode in modes))
    spans: list[Span] = []
    for expert in EXPERTS:
        for mode, rows in zip(modes, placed, strict=True):
            if expert in mode:
                span = Span(expert, tuple(rows[modality] for modality in MODALITIES_OF[expert]), 1)
                if spans and spans[-1].part(spans[-1].length, 1) == span:
                    span = spans[-1].part(0, spans.pop().length + 1)
                spans.append(span)
    return Layout(sum(map(len, placed)), tuple(spans)), placed


def padded_layouts(rows: int) -> dict[str, Layout]:
    """The few layouts of that size, of which one serves any requests that fit."""
    half = rows // 2
    rgb, tir, fused = Span("rgb", (0,), rows), Span("tir", (0,), rows), Span("fused", (0, half), half)
    layouts: dict[str, tuple[Span, ...]] = {"rgb": (rgb,), "tir": (tir,)}
    if half:
        pairs = Span("rgb", (0,), half), Span("tir", (half,), half), fused
        layouts |= {"fused": (fused,), "pairs": pairs, "mixed": (rgb, tir, fused)}
    return {name: Layout(rows, spans) for name, spans in layouts.items()}


def padded_layout(modes: Sequence[Mode], sizes: Sequence[int]) -> tuple[Layout, list[Rows]]:
    """The cheapest of the padded layouts of those sizes that serves these requests."""
    counts = [sum(modality in modalities_for(mode) for mode in modes) for modality in MODALITIES]
    size = next(size for size in sizes if size >= sum(counts))
    layouts, half = padded_layouts(size), size // 2
    experts = {expert for mode in modes for expert in mode}
    if len(experts) == 1:
        return layouts[experts.pop()], _in_order(modes, half if all(counts) else 0)

    # Fusion pairs row i with row half + i, so requests with both cameras go first. The rest take the rows left over.
    both = [index for index, mode in enumerate(modes) if len(modalities_for(mode)) == len(MODALITIES)]
    placed: dict[int, Rows] = {index: {"rgb": row, "tir": half + row} for row, index in enumerate(both)}
    free = [*range(len(both), half), *range(half + len(both), size)]
    is_paired = max(counts) <= half
    if is_paired:
        free = free[: 2 * (half - len(both))]
    for index, mode in enumerate(modes):
        if index not in placed:
            placed[index] = {modality: free.pop(0 if modality == "rgb" else -1) for modality in modalities_for(mode)}
    return layouts["pairs" if is_paired else "mixed"], [placed[index] for index in range(len(modes))]


def split_to_fit(length: int, sizes: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The offset and length of each run that covers `length` rows exactly, given the batch sizes that exist."""
    offset = 0
    while offset < length:
        size = max(size for size in sizes if size <= length - offset)
        yield offset, size
        offset += size


def _in_order(modes: Sequence[Mode], first_thermal_row: int) -> list[Rows]:
    next_row: dict[Modality, int] = {"rgb": 0, "tir": first_thermal_row}
    placed: list[Rows] = []
    for mode in modes:
        placed.append({modality: next_row[modality] for modality in modalities_for(mode)})
        next_row |= {modality: row + 1 for modality, row in placed[-1].items()}
    return placed
