"""Lays a tracker's boxes beside the ground truth, frame by frame, as MOTChallenge does before any measure."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from moetrack.evaluation.measures import Floats, Indices, overlap
from moetrack.evaluation.mot.files import Rows
from moetrack.evaluation.mot.sequences import MotSequence

MATCH_OVERLAP = 0.5
ROUNDING = float(np.finfo(float).eps)
"""The slack that TrackEval gives most of its thresholds."""


@dataclass(frozen=True)
class Frame:
    """People and tracks are numbered from 0 without gaps, through the whole sequence."""

    people: Indices
    tracks: Indices
    truth: Floats
    boxes: Floats

    def overlaps(self) -> Floats:
        """[people, tracks]. They are not kept, since a dense crowd's would take a gigabyte."""
        return overlap(self.truth[:, None], self.boxes[None])


@dataclass(frozen=True)
class Matchable:
    frames: list[Frame]
    """Those with both a person and a track."""
    person_boxes: Indices
    """How many boxes each person has."""
    track_boxes: Indices

    def zeros(self) -> Floats:
        return np.zeros((len(self.person_boxes), len(self.track_boxes)))


def best_pairs(weights: Floats) -> tuple[Indices, Indices]:
    """The rows and columns of the one-to-one pairing with the greatest sum. Pairs of no weight are left out."""
    # `lap` breaks ties otherwise than TrackEval. Tracking keeps to it, because SciPy takes too long to import.
    rows, columns = linear_sum_assignment(-weights)
    kept = weights[rows, columns] > ROUNDING
    return rows[kept], columns[kept]


def matchable(sequence: MotSequence, results: Rows, only: Indices | None = None) -> Matchable:
    """`only` those frames are scored, if any are given."""
    truth, results = sequence.people, _without_distractors(sequence, results)
    if only is not None:
        truth, results = (one[np.isin(one.frames, only)] for one in (truth, results))
    (people, person_boxes), (tracks, track_boxes) = (np.unique(one.ids, return_counts=True) for one in (truth, results))
    shared = np.intersect1d(truth.frames, results.frames)
    frames = [
        Frame(people.searchsorted(labelled.ids), tracks.searchsorted(found.ids), labelled.boxes, found.boxes)
        for labelled, found in zip(truth.each_frame(shared), results.each_frame(shared), strict=True)
    ]
    return Matchable(frames, person_boxes, track_boxes)


def _without_distractors(sequence: MotSequence, results: Rows) -> Rows:
    """A box on a reflection, a cyclist or someone sitting down is neither right nor wrong."""
    labels, kept = sequence.labels, np.ones(len(results), bool)
    frames = np.unique(labels.frames[np.isin(labels.classes, sequence.layout.distractor_classes)])
    for frame, labelled, found in zip(frames, labels.each_frame(frames), results.each_frame(frames), strict=True):
        overlaps = overlap(labelled.boxes[:, None], found.boxes[None])
        rows, columns = best_pairs(overlaps * (overlaps >= MATCH_OVERLAP - ROUNDING))
        on_distractors = columns[np.isin(labelled.classes[rows], sequence.layout.distractor_classes)]
        kept[results.frames.searchsorted(frame) + on_distractors] = False
    return results[kept]
