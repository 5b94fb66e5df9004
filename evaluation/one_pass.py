"""A quick score for a tracker object, with no files written."""

from collections.abc import Iterable

from moetrack.evaluation.comparison import compare
from moetrack.evaluation.curves import benchmark_figures
from moetrack.evaluation.rules import GENERAL
from moetrack.evaluation.runner import AnyTracker, Start, Supervisor, run
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import first_frame


def success_from(tracker: AnyTracker, sequence: LabelledSequence, start: Start) -> float:
    """In percent, over the frames that show the target, against the visible camera's boxes."""
    track = run(tracker, sequence, start, Supervisor())
    return benchmark_figures([compare(sequence, [track], GENERAL)], GENERAL)["success"]


def success_by_sequence(tracker: AnyTracker, sequences: Iterable[LabelledSequence]) -> dict[str, float]:
    return {sequence.name: success_from(tracker, sequence, first_frame(sequence)[0]) for sequence in sequences}
