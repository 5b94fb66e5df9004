"""Joint assignment of candidates to tracks, so that no two tracks take one object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moetrack.runtime.geometry import iou
from moetrack.runtime.tracking.candidates import Candidate


class Claim(NamedTuple):
    """A candidate that a track would accept."""

    affinity: float
    """Positive. The assignment maximises the sum of these."""
    support: float
    """From 0 to 1: how far the candidate's place vouches for it."""
    candidate: Candidate


def assign(claims: Sequence[Sequence[Claim]], same_object: float) -> list[Claim | None]:
    """Takes each track's claims, and gives each track's match. Boxes whose IoU is over `same_object` are one object."""
    objects: list[Candidate] = []
    best: dict[tuple[int, int], Claim] = {}
    ranked = sorted(((one, row) for row, own in enumerate(claims) for one in own), key=lambda pair: -pair[0].affinity)
    for claim, row in ranked:
        box = claim.candidate.box
        column = next((index for index, one in enumerate(objects) if iou(one.box, box) > same_object), len(objects))
        if column == len(objects):
            objects.append(claim.candidate)
        best.setdefault((row, column), claim)

    columns = dict(reversed(best))
    if len(set(columns.values())) < len(columns):  # Only now do two tracks want one object.
        # SciPy takes longer to import than a tracker to start, and one target never needs it.
        from scipy.optimize import linear_sum_assignment

        affinities = np.zeros((len(claims), len(objects)))
        for cell, claim in best.items():
            affinities[cell] = claim.affinity
        columns = dict(zip(*(side.tolist() for side in linear_sum_assignment(affinities, maximize=True)), strict=True))
    return [best.get((row, columns.get(row, -1))) for row in range(len(claims))]
