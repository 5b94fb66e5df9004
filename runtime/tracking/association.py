"""Joint assignment of candidates to tracks, so that no two tracks take one object."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import lap
import numpy as np

from moetrack.runtime.geometry import iou
from moetrack.runtime.result import Box
from moetrack.runtime.tracking.candidates import Candidate

TrackT = TypeVar("TrackT")


class Claim(NamedTuple):
    """A candidate that a track would accept."""

    affinity: float
    """In score, and not negative. The assignment maximises the sum of these."""
    support: float
    """From 0 to 1: how far the candidate's place vouches for it."""
    candidate: Candidate


def assign(claims: Mapping[TrackT, Sequence[Claim]], same_object: float) -> dict[TrackT, Claim]:
    """Each track's match, if it has one. Candidates whose IoU is over `same_object` are one object."""
    tracks, objects = list(claims), list[Box]()
    best: dict[tuple[int, int], Claim] = {}
    ranked = sorted(
        ((row, one) for row, own in enumerate(claims.values()) for one in own), key=lambda at: -at[1].affinity
    )
    for row, claim in ranked:
        box = claim.candidate.box
        column = next((at for at, known in enumerate(objects) if iou(known, box) > same_object), len(objects))
        if column == len(objects):
            objects.append(box)
        best.setdefault((row, column), claim)

    chosen = dict(reversed(best))  # Each track's first choice.
    if len(set(chosen.values())) < len(chosen):
        affinities = np.zeros((len(tracks), len(objects)))
        for cell, claim in best.items():
            affinities[cell] = claim.affinity + 1e-9
        chosen = dict(enumerate(lap.lapjv(-affinities, extend_cost=True)[1].tolist()))
    return {tracks[row]: best[row, column] for row, column in chosen.items() if (row, column) in best}
