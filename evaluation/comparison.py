"""Lays a tracker's runs beside a sequence's ground truth, frame by frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moetrack.evaluation import measures
from moetrack.evaluation.measures import Flags, Floats, Indices
from moetrack.evaluation.rules import Rules
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.tracks import Track
from moetrack.runtime.errors import InputError

ON_TARGET = 0.5
"""The overlap from which SOTVerse and R-OPE count a frame as a success."""


@dataclass(frozen=True)
class ComparedRun:
    """Every array has a row for each labelled frame of the run, in the order seen."""

    sequence: LabelledSequence
    track: Track
    rules: Rules

    @cached_property
    def rows(self) -> Indices:
        """Of the track."""
        span = self.track.frames
        frames = np.arange(span.start, span.stop, span.step)
        return np.flatnonzero(np.isin(frames, self.sequence.truth.frames))

    @cached_property
    def frames(self) -> Indices:
        return np.asarray(self.track.frames.start + self.rows * self.track.frames.step)

    @cached_property
    def truth_rows(self) -> Indices:
        return self.frames // self.sequence.layout.stride

    @cached_property
    def boxes(self) -> Floats:
        return self.track.boxes[self.rows]

    @cached_property
    def truth(self) -> Floats:
        return self.sequence.truth.boxes[self.truth_rows]

    @cached_property
    def present(self) -> Flags:
        return self.sequence.truth.present[self.truth_rows]

    @cached_property
    def reported(self) -> Flags:
        return self.track.reported[self.rows]

    @cached_property
    def unaided(self) -> Flags:
        """Frames on which the tracker was not handed the box."""
        return ~np.isin(self.rows, self.track.given)

    @cached_property
    def tracked(self) -> Flags:
        """Frames on which there was a target to find."""
        return self.present & self.unaided

    @cached_property
    def overlap(self) -> Floats:
        """Of the boxes as reported, before any toolkit mends them; 0 where the target is absent."""
        return np.asarray(self._best_overlap(self.boxes) * self.present)

    @cached_property
    def centre_in_box(self) -> Flags:
        inside = [measures.distance_outside(self.boxes, truth) == 0 for truth in self._truths]
        return np.asarray(np.any(inside, axis=0) & self.reported & self.present)

    @cached_property
    def on_target(self) -> Flags:
        return self.centre_in_box if self.track.points else self.overlap >= ON_TARGET

    @cached_property
    def judged(self) -> Floats:
        """[3, counted frames]: overlap, centre error and normalised error, as the benchmark's toolkit has them."""
        boxes, truth, absent = self._mended_boxes(), self.truth, ~self.present
        judged = np.stack(
            [
                self._best_overlap(boxes),
                np.min([measures.centre_error(boxes, one) for one in self._truths], axis=0),
                np.min([measures.normalised_error(boxes, one) for one in self._truths], axis=0),
            ]
        )
        hit, miss = np.array([[1], [0], [0]]), np.array([[0], [np.inf], [np.inf]])
        lost = (boxes == 0).all(axis=1) if self.track.points else (boxes[:, 2:] <= 0).any(axis=1)
        counted = self.rows > 0 if self.rules.first_frame == "left out" else np.ones(len(boxes), bool)
        match self.rules.absence:
            case "left out":
                judged[:, lost] = miss
                counted &= self.present
            case "miss":
                judged[:, lost | absent] = miss
            case "predicted":
                judged[:, lost | absent] = miss
                judged[:, lost & absent] = hit
            case "LasHeR":  # It takes a box that touches the left or top edge for absent, too.
                judged[:, (truth <= 0).any(axis=1)] = 0
            case "TNL2K":
                judged[:, lost] = miss
                judged[:, (truth <= 0).any(axis=1)] = 0
                judged[:, absent] = miss
            case "MV-RGBT toolkit":
                absent, lost = truth[:, 0] == 0, (boxes[:, 0] == 0) & (boxes[:, 2] == 0)
                judged[0, lost | absent] = (lost & absent)[lost | absent]
                judged[1:, (truth <= 0).any(axis=1)] = 0
                judged[1:, absent] = np.inf
        return judged[:, counted]

    @cached_property
    def _truths(self) -> list[Floats]:
        thermal = self.sequence.truth.thermal_boxes
        return (
            [self.truth, thermal[self.truth_rows]] if thermal is not None and self.rules.best_of_two else [self.truth]
        )

    def _best_overlap(self, boxes: Floats) -> Floats:
        truths = self._truths
        if self.rules.clips_to_picture:
            boxes, *truths = (measures.clip_to_picture(one, self.sequence.size) for one in (boxes, *truths))
        return np.asarray(np.max([measures.overlap(boxes, truth) for truth in truths], axis=0))

    def _mended_boxes(self) -> Floats:
        boxes = self.boxes.copy()
        # A tracker that had only words must earn its first box, which these rules might repeat to the end.
        if self.rules.first_frame == "set to truth" and self.track.given:
            boxes[0] = self.truth[0]
        if self.rules.repeats_last_box:
            stands = self.reported | np.isnan(boxes[:, 0])
            boxes = boxes[np.maximum.accumulate(np.arange(len(boxes)) * stands)]
        return boxes


@dataclass(frozen=True)
class Comparison:
    """All runs of one tracker on one sequence. Their frames are pooled."""

    sequence: LabelledSequence
    runs: tuple[ComparedRun, ...]


def compare(sequence: LabelledSequence, tracks: Sequence[Track], rules: Rules) -> Comparison:
    runs = tuple(ComparedRun(sequence, track, rules) for track in tracks)
    if not any(run.judged.size for run in runs):
        raise InputError(f"{sequence.truth_file} has no frame that can be scored; label it, or leave the sequence out")
    return Comparison(sequence, runs)
