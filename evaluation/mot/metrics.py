"""HOTA (Luiten et al.), IDF1 (Ristani et al.) and CLEAR MOT (Bernardin and Stiefelhagen), equal to TrackEval's."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from moetrack.evaluation.curves import Curve, Figures
from moetrack.evaluation.measures import Floats
from moetrack.evaluation.mot.matching import MATCH_OVERLAP, ROUNDING, Matchable, best_pairs

THRESHOLDS = np.arange(0.05, 0.99, 0.05)
"""The IoUs over which HOTA is averaged."""
_CONTINUITY = 1000
"""In CLEAR, keeping the previous frame's pair outweighs any gain in IoU."""


@dataclass(frozen=True)
class Counts:
    """These add up over sequences, so every box weighs the same."""

    true_boxes: int
    reported_boxes: int
    matches: Floats
    """At each of THRESHOLDS."""
    association: Floats
    """Summed over those matches: the Jaccard index of the person's boxes and the track's."""
    identified: int
    """Boxes on the person to whom their whole track is assigned."""
    clear_matches: int
    switches: int

    @classmethod
    def of(cls, sequence: Matchable) -> "Counts":
        totals = int(sequence.person_boxes.sum()), int(sequence.track_boxes.sum())
        return cls(*totals, *_hota_counts(sequence), _identified(sequence), *_clear_counts(sequence))

    @classmethod
    def total(cls, parts: Iterable["Counts"]) -> "Counts":
        return cls(*map(sum, zip(*map(astuple, parts), strict=True)))  # type: ignore[arg-type]

    def hota_curve(self) -> Curve:
        return Curve(THRESHOLDS, 100 * np.sqrt(self._detection() * self._association()))

    def figures(self) -> Figures:
        misses, false_boxes = self.true_boxes - self.clear_matches, self.reported_boxes - self.clear_matches
        return {
            "hota": float(self.hota_curve().y.mean()),
            "deta": 100 * float(self._detection().mean()),
            "assa": 100 * float(self._association().mean()),
            "idf1": 200 * self.identified / (self.true_boxes + self.reported_boxes),
            "mota": 100 * (1 - (misses + false_boxes + self.switches) / self.true_boxes),
            "id_switches": self.switches,
        }

    def _detection(self) -> Floats:
        return self.matches / (self.true_boxes + self.reported_boxes - self.matches)

    def _association(self) -> Floats:
        return self.association / np.maximum(self.matches, 1)


def identity_f1(sequence: Matchable) -> float:
    """IDF1 alone, in percent."""
    return 200 * _identified(sequence) / int(sequence.person_boxes.sum() + sequence.track_boxes.sum())


def _hota_counts(sequence: Matchable) -> tuple[Floats, Floats]:
    either = np.add.outer(sequence.person_boxes, sequence.track_boxes)
    together = sequence.zeros()
    for frame in sequence.frames:
        overlaps = frame.overlaps()
        rivals = overlaps.sum(axis=0) + overlaps.sum(axis=1, keepdims=True) - overlaps
        together[np.ix_(frame.people, frame.tracks)] += overlaps / np.maximum(rivals, ROUNDING)
    alignment = together / (either - together)

    pairs, pair_overlaps = [np.empty(0, np.intp)], [np.empty(0)]
    for frame in sequence.frames:
        overlaps = frame.overlaps()
        rows, columns = best_pairs(alignment[np.ix_(frame.people, frame.tracks)] * overlaps)
        pairs.append(np.ravel_multi_index((frame.people[rows], frame.tracks[columns]), either.shape))
        pair_overlaps.append(overlaps[rows, columns])

    matched, matched_overlaps, counts = np.concatenate(pairs), np.concatenate(pair_overlaps), []
    for threshold in THRESHOLDS:
        pair, shared = np.unique(matched[matched_overlaps >= threshold - ROUNDING], return_counts=True)
        counts.append((shared.sum(), (shared * shared / (either.flat[pair] - shared)).sum()))
    matches, association = np.transpose(counts)
    return matches, association


def _identified(sequence: Matchable) -> int:
    together = sequence.zeros()
    for frame in sequence.frames:
        together[np.ix_(frame.people, frame.tracks)] += frame.overlaps() >= MATCH_OVERLAP
    return int(together[best_pairs(together)].sum())


def _clear_counts(sequence: Matchable) -> tuple[int, int]:
    """Matches, and the times that a person was matched to another track than their last."""
    matches, switches, nobody = 0, 0, np.full(len(sequence.person_boxes), -1)
    on_last_frame, last_ever = nobody.copy(), nobody.copy()
    for frame in sequence.frames:
        overlaps, continues = frame.overlaps(), on_last_frame[frame.people, None] == frame.tracks
        rows, columns = best_pairs((_CONTINUITY * continues + overlaps) * (overlaps >= MATCH_OVERLAP - ROUNDING))
        people, tracks = frame.people[rows], frame.tracks[columns]
        matches += len(people)
        switches += int(np.count_nonzero((last_ever[people] >= 0) & (last_ever[people] != tracks)))
        on_last_frame = nobody.copy()
        on_last_frame[people] = last_ever[people] = tracks
    return matches, switches
