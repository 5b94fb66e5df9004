"""Learns which grey level each colour of an unknown palette stands for, from a few grids of samples."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native

Floats = NDArray[np.float32]

CLUSTERS = 32
TRUST = 0.03
"""The weight of a cluster's guessed level, against that of the cluster that it is most closely tied to."""


class Ramp(NamedTuple):
    """A palette, as colours from cold to hot."""

    colours: Floats
    levels: Floats

    def nearest(self, colours: Floats) -> tuple[Floats, Floats]:
        """The level of the nearest entry to each colour, and the distance to it."""
        indices, distances = _native.nearest(colours.reshape(-1, 3), self.colours)
        return self.levels[indices], distances


def learn(grids: Sequence[Floats], guesses: Floats) -> Ramp:
    """`guesses` has a level for each sample. It may be wrong for many, as long as its histogram is right."""
    centres, labels, laplacian = _colour_graph(grids)
    counts = np.bincount(labels)
    trust = TRUST * np.sqrt(counts) / np.sqrt(counts).mean()
    order = np.argsort(np.linalg.solve(laplacian + np.diag(trust), trust * np.bincount(labels, guesses) / counts))
    # Smoothing keeps the order but not the contrast, which matching the histograms restores.
    levels = np.add.reduceat(np.sort(guesses), np.cumsum(counts[order]) - counts[order]) / counts[order]
    return _ramp_through(centres[order], levels)


def trace(grids: Sequence[Floats]) -> Ramp:
    """With nothing to go by, the Fiedler vector gives the order, and the length of the path the levels."""
    centres, _, laplacian = _colour_graph(grids)
    path = centres[np.argsort(np.linalg.eigh(laplacian)[1][:, :2][:, -1])]
    path = path if path[0, 0] <= path[-1, 0] else path[::-1]  # The brighter end is hot in most palettes.
    lengths = np.cumsum(np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1))
    return _ramp_through(path, 255 * lengths / max(lengths[-1], 1))


def by_brightness(grids: Sequence[Floats]) -> Ramp:
    """The closest palette in which brightness rises with heat. Brightness is the first of a colour's coordinates."""
    colours = joined(grids)
    path = _means(colours, np.unique(colours[:, 0] // (256 // CLUSTERS), return_inverse=True)[1])
    return _ramp_through(path, path[:, 0])


def aligned(levels: Floats, colours: Floats) -> Floats:
    """An earlier grid of levels, shifted to where its edges meet those of the colours. Edges are in any palette."""
    (right, down), _ = cv2.phaseCorrelate(_edges(levels[..., None]), _edges(colours))
    return np.roll(levels, (round(down), round(right)), (0, 1))


def joined(grids: Sequence[Floats]) -> Floats:
    return np.concatenate([grid.reshape(-1, 3) for grid in grids])


def _edges(grid: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(np.gradient(grid, axis=(0, 1))).sum(axis=(0, 3))), np.float32)


def _cluster(colours: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """k-means from the farthest points, so that a small target's rare colours get clusters of their own."""
    seeds, distances = [], np.full(len(colours), np.inf)
    for _ in range(CLUSTERS):
        seeds.append(colours[distances.argmax()])
        distances = np.minimum(distances, _native.nearest(colours, seeds[-1][None])[1])
    centres = np.array(seeds)
    for _ in range(2):
        labels = np.unique(_native.nearest(colours, centres)[0], return_inverse=True)[1]
        centres = _means(colours, labels)
    return centres, labels


def _means(colours: Floats, labels: NDArray[np.intp]) -> Floats:
    return np.column_stack([np.bincount(labels, part) / np.bincount(labels) for part in colours.T]).astype(np.float32)


def _colour_graph(grids: Sequence[Floats]) -> tuple[Floats, NDArray[np.intp], NDArray[np.float64]]:
    """Clusters, each sample's label, and a Laplacian that ties the clusters whose levels must be close."""
    centres, labels = _cluster(joined(grids))
    meetings, counts, rest = np.zeros((len(centres),) * 2), np.bincount(labels), labels
    for grid in grids:
        own, rest = rest[: grid.size // 3].reshape(grid.shape[:2]), rest[grid.size // 3 :]
        np.add.at(meetings, (own[1:], own[:-1]), 1)
        np.add.at(meetings, (own[:, 1:], own[:, :-1]), 1)
    # They must be alike in colour and also meet in the picture. Either alone happens by chance.
    ties = (meetings + meetings.T + 0.1) ** 2 / np.outer(counts, counts)
    ties /= ((centres[:, None] - centres) ** 2).sum(axis=2) + 1
    np.fill_diagonal(ties, 0)
    return centres, labels, (np.diag(ties.sum(axis=1)) - ties) / (np.median(ties.max(axis=1)) or 1)


def _ramp_through(colours: Floats, levels: NDArray[np.floating]) -> Ramp:
    steps = cv2.resize(np.column_stack([colours, levels]).astype(np.float32), (4, 7 * len(levels)))
    return Ramp(np.asarray(steps[:, :3], np.float32), np.asarray(steps[:, 3], np.float32))
