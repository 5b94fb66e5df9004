"""A quick score for a tracker object, with no files written."""

from collections.abc import Iterable

from moetrack.evaluation.comparison import compare
from moetrack.evaluation.curves import benchmark_figures
from moetrack.evaluation.rules import GENERAL
from moetrack.evaluation.runner import Follower, Supervisor, run
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import first_frame


def success_by_sequence(tracker: Follower, sequences: Iterable[LabelledSequence]) -> dict[str, float]:
    """One-pass success in percent, over the frames that show the target, against the visible camera's boxes."""
    success = {}
    for sequence in sequences:
        tracks = [run(tracker, sequence, start, Supervisor()) for start in first_frame(sequence)]
        success[sequence.name] = benchmark_figures([compare(sequence, tracks, GENERAL)], GENERAL)["success"]
    return success
