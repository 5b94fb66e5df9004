"""Keeps the part of a teacher's run that a second opinion confirms."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from moetrack.evaluation.measures import Flags, overlap, stretches
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.tracker import Tracker
from moetrack.training.labelling.teacher import Outline, Run, Teacher

MIN_OVERLAP = 0.5
MAX_LAPSE = 2
"""Frames in a row on which the two may disagree, if they agree again afterwards."""
NO_BOX = (0.0, 0.0, 0.0, 0.0)

Check = Literal["student", "backward"]


class Confirmed(NamedTuple):
    outlines: list[Outline]
    by: Check


def confirm(
    runs: Sequence[Run], found: Sequence[list[Outline]], modality: Modality, teacher: Teacher, student: Tracker | None
) -> list[Confirmed]:
    """The student goes first, as it costs a tenth as much. The backward run saves tracks that are too hard for it."""
    cases = zip(runs, found, strict=True)
    lengths = [_followed_by(student, modality, run, outlines) if student else 0 for run, outlines in cases]
    kept = [Confirmed(outlines[:length], "student") for outlines, length in zip(found, lengths, strict=True)]
    doubted = [row for row, outlines in enumerate(found) if len(outlines) - lengths[row] > MAX_LAPSE]
    back = teacher.follow([Run(runs[row].pictures[: len(found[row])][::-1], found[row][-1].box) for row in doubted])
    for row, returned in zip(doubted, back, strict=True):
        # Near its own start a backward run agrees whatever it is on, so it counts only if it gets back to the seed.
        if len(returned) == len(found[row]):
            length = confirmed_length(_agree([one.box for one in returned[::-1]], found[row]))
            if length > lengths[row]:
                kept[row] = Confirmed(found[row][:length], "backward")
    return kept


def confirmed_length(agrees: Flags) -> int:
    """Frames from the seed to the first lasting disagreement. Past it, the track may be of another object."""
    lasting = (one for one in stretches(~agrees) if len(one) > MAX_LAPSE or one.start == 0 or one.stop == len(agrees))
    return int(next((one.start for one in lasting), len(agrees)))


def _followed_by(student: Tracker, modality: Modality, run: Run, outlines: list[Outline]) -> int:
    if not outlines:
        return 0
    (rgb, tir), *later = ((one, None) if modality == "rgb" else (None, one) for one in run.pictures[: len(outlines)])
    student.init(rgb, tir, outlines[0].box)
    boxes = [outlines[0].box, *(student.update(*pair).box or NO_BOX for pair in later)]
    return confirmed_length(_agree(boxes, outlines))


def _agree(boxes: Sequence[Box], outlines: Sequence[Outline]) -> Flags:
    return overlap(np.array(boxes), np.array([outline.box for outline in outlines])) > MIN_OVERLAP
