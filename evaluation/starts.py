"""Where, and from which box, each protocol starts a tracker."""

import numpy as np

from moetrack.evaluation.box_files import read_numbers
from moetrack.evaluation.measures import Floats, Indices, clip_to_picture, has_area, round_half_away
from moetrack.evaluation.runner import Start, as_box
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.errors import InputError

_TEMPORAL_RUNS = 20
_SHORTEST_RUN = 20
_ANCHOR_SPACING = 50


def first_frame(sequence: LabelledSequence) -> list[Start]:
    """The first that shows the target."""
    frame = int(_usable(sequence)[0])
    return [Start(range(len(sequence.boxes)), as_box(sequence.boxes[frame]), frame)]


def spread_in_time(sequence: LabelledSequence) -> list[Start]:
    usable, length = _usable(sequence), len(sequence.boxes)
    last = max(0, int(np.count_nonzero(usable <= length - _SHORTEST_RUN)) - 1)
    frames = np.unique(usable[np.linspace(0, last, _TEMPORAL_RUNS).astype(int)])
    return [Start(range(frame, length), as_box(sequence.boxes[frame])) for frame in frames]


def spread_over_first_half(sequence: LabelledSequence, count: int) -> list[Start]:
    """Always `count` of them, so that every sequence weighs the same. The first is the one-pass start."""
    usable, length = _usable(sequence), len(sequence.boxes)
    later = usable[np.linspace(0, len(usable) // 2, count).round().astype(int)[1:]]
    return [*first_frame(sequence), *(Start(range(frame, length), as_box(sequence.boxes[frame])) for frame in later)]


def twelve_perturbed(sequence: LabelledSequence) -> list[Start]:
    x, y, w, h = box = first_frame(sequence)[0].box
    corners = [(x - left * w / 10, y - up * h / 10, w * 11 / 10, h * 11 / 10) for up in (1, 0) for left in (1, 0)]
    return _from_boxes(sequence, [_shifted(np.array(box)), np.array(corners), _scaled(np.array(box), 8, 9, 11, 12)])


def seven_perturbed(sequence: LabelledSequence) -> list[Start]:
    (exact,) = first_frame(sequence)
    return [exact, *_from_boxes(sequence, [_shifted(np.array(exact.box)), _scaled(np.array(exact.box), 9, 11)])]


def anchors(sequence: LabelledSequence) -> list[Start]:
    """Those of `anchor.value`; without one, both ends and every 50 frames, each heading for the farther end."""
    length, listed = len(sequence.boxes), sequence.folder / "anchor.value"
    if listed.exists():
        directions = read_numbers(listed)
        if len(directions) != length or not directions.any():
            raise InputError(f"{listed} needs {length} numbers, not all of them zero; copy the sequence again")
        forward = {int(frame): directions[frame] > 0 for frame in np.flatnonzero(directions)}
    else:
        usable = _usable(sequence)
        wanted = np.searchsorted(usable, [*range(0, length, _ANCHOR_SPACING), length]).clip(max=len(usable) - 1)
        forward = {int(frame): 2 * frame < length for frame in usable[wanted]}
    return [
        Start(range(frame, length) if ahead else range(frame, -1, -1), as_box(sequence.boxes[frame]))
        for frame, ahead in forward.items()
    ]


def _usable(sequence: LabelledSequence) -> Indices:
    if not sequence.present.any():
        raise InputError(f"{sequence.truth_file} has no box to start from; label it, or leave the sequence out")
    return np.flatnonzero(sequence.present)


def _shifted(box: Floats) -> Floats:
    dx, dy = np.ceil(box[2:] / 10)
    return np.asarray(box + np.array([[-dx, 0, 0, 0], [dx, 0, 0, 0], [0, -dy, 0, 0], [0, dy, 0, 0]]))


def _scaled(box: Floats, *tenths: int) -> Floats:
    """In whole tenths, so that a half stays exact and rounds up."""
    return np.array([[*(box[:2] + box[2:] * (10 - n) / 20), *(box[2:] * n / 10)] for n in tenths])


def _from_boxes(sequence: LabelledSequence, groups: list[Floats]) -> list[Start]:
    (exact,) = first_frame(sequence)
    boxes = clip_to_picture(round_half_away(np.vstack(groups)), sequence.size)
    return [Start(exact.frames, as_box(box), exact.row) for box in boxes[has_area(boxes)]]
