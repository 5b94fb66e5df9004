"""A quick score for a tracker object, with no files written."""

from collections.abc import Iterable

from moetrack.evaluation.comparison import compare
from moetrack.evaluation.curves import Figures, benchmark_figures
from moetrack.evaluation.reliability import pooled_state_figures
from moetrack.evaluation.rules import GENERAL
from moetrack.evaluation.runner import AnyTracker, Start, Supervisor, run
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import first_frame


def figures_from(tracker: AnyTracker, sequence: LabelledSequence, start: Start) -> Figures:
    """In percent, by the general rules."""
    compared = [compare(sequence, [run(tracker, sequence, start, Supervisor())], GENERAL)]
    return benchmark_figures(compared, GENERAL) | pooled_state_figures(compared)


def success_by_sequence(tracker: AnyTracker, sequences: Iterable[LabelledSequence]) -> dict[str, float]:
    return {one.name: figures_from(tracker, one, first_frame(one)[0])["success"] for one in sequences}
