"""How well each track kept to the person whom it was started on. This needs a run made here."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from moetrack.evaluation.curves import Figures, success_of
from moetrack.evaluation.measures import Flags, Floats, overlap
from moetrack.evaluation.mot.files import Rows
from moetrack.evaluation.mot.runner import MotRun
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.evaluation.reliability import state_figures

ON_PERSON = 0.3
"""Above this IoU, a box is on that person."""


@dataclass(frozen=True)
class Followed:
    """A row for each frame after a track's start, up to its last box or its person's, whichever is later."""

    overlap: Floats
    present: Flags
    tracking: Flags


@dataclass(frozen=True)
class Crowd:
    people: Sequence[Followed]
    shared: Flags
    """[frames on which a box was reported, 2]: two boxes lay on one person; two that were both `tracking` did."""

    @classmethod
    def of(cls, sequence: MotSequence, run: MotRun, last_frame: int | None = None) -> "Crowd":
        truth = sequence.people if last_frame is None else sequence.people[sequence.people.frames <= last_frame]
        people = [_followed(truth, run, person) for person in np.unique(run.rows.ids)]
        return cls(people, _shared(sequence, run))

    @classmethod
    def total(cls, parts: Sequence["Crowd"]) -> "Crowd":
        return cls([one for part in parts for one in part.people], np.vstack([part.shared for part in parts]))

    def figures(self) -> Figures:
        """In percent. Success is averaged over people, as it is over sequences; the rest pool the frames."""
        seen = [one.overlap[one.present] for one in self.people if one.present.any()]
        if not seen:
            return {}
        any_box, both_tracking = 100 * self.shared.sum(axis=0) / max(len(self.shared), 1)
        columns = zip(*((one.overlap, one.present, one.tracking) for one in self.people), strict=True)
        return {
            "on_right_person": 100 * float((np.concatenate(seen) > ON_PERSON).mean()),
            "two_on_one_person": float(any_box),
            "two_tracking_one_person": float(both_tracking),
            "success": fmean(map(success_of, seen)),
        } | state_figures(*map(np.concatenate, columns))


def _followed(truth: Rows, run: MotRun, person: int) -> Followed:
    assert run.states is not None
    is_theirs = run.rows.ids == person
    found, labelled = run.rows[is_theirs], truth[truth.ids == person]
    length = max(found.frames[-1], labelled.frames.max(initial=0)) + 1
    boxes, true_boxes, tracking = np.zeros((length, 4)), np.zeros((length, 4)), np.zeros(length, bool)
    boxes[found.frames], true_boxes[labelled.frames] = found.boxes, labelled.boxes
    tracking[found.frames] = run.states[is_theirs] == "tracking"
    after = np.arange(found.frames[0] + 1, length)
    return Followed(overlap(boxes[after], true_boxes[after]), np.isin(after, labelled.frames), tracking[after])


def _shared(sequence: MotSequence, run: MotRun) -> Flags:
    """A box lies on the person whom it overlaps most."""
    assert run.states is not None
    frames, flags = np.unique(run.rows.frames), []
    each = zip(frames, sequence.people.each_frame(frames), run.rows.each_frame(frames), strict=True)
    for frame, labelled, found in each:
        overlaps = overlap(found.boxes[:, None], labelled.boxes[None])
        lies_on = (overlaps > ON_PERSON) & (overlaps == overlaps.max(axis=1, keepdims=True, initial=0))
        first = run.rows.frames.searchsorted(frame)
        tracking = run.states[first : first + len(found)] == "tracking"
        flags.append([(claims.sum(axis=0) > 1).any() for claims in (lies_on, lies_on[tracking])])
    return np.array(flags, bool).reshape(-1, 2)
