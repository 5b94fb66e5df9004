"""SOTVerse's view of failure: which frames were hard, and what the failed ones had in common."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from moetrack.evaluation.box_files import read_numbers
from moetrack.evaluation.comparison import Comparison
from moetrack.evaluation.curves import Curve
from moetrack.evaluation.measures import Flags, Floats, centre_error
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.frames import Picture

HARD_CORRELATION = 0.75


@dataclass(frozen=True)
class Weakness:
    """An attribute's share, in percent, of the frames on which the tracker failed, and of those where it did not."""

    attribute: str
    of_failures: float
    of_successes: float


def frame_correlations(sequence: LabelledSequence) -> Floats:
    """Pearson's, of each labelled grey picture with the frame before it. NaN for the first."""
    camera, labelled = sequence.cameras()[0], sequence.truth.frames[1:]
    needed = np.union1d(labelled - 1, labelled)
    pictures = map(_standardised, camera.at(needed.tolist()))
    between = []
    for before, after in pairwise(pictures):
        if before.shape != after.shape:
            raise InputError(f"{camera.path} holds frames of different sizes; resize them, or give --no-pictures")
        between.append((before * after).sum())
    return np.append(np.nan, np.array(between)[np.isin(needed[1:], labelled)])


def challenge_curve(comparisons: Sequence[Comparison], correlations: Mapping[str, Floats]) -> Curve:
    """Success on the frames that correlate with their predecessor by less than each threshold, where there are any."""
    runs = [run for comparison in comparisons for run in comparison.runs]
    correlation = np.concatenate([correlations[run.sequence.name][run.truth_rows[run.tracked]] for run in runs])
    on_target = np.concatenate([run.on_target[run.tracked] for run in runs])
    thresholds = np.array([threshold for threshold in np.arange(1, 101) / 100 if (correlation < threshold).any()])
    return Curve(thresholds, np.array([100 * on_target[correlation < threshold].mean() for threshold in thresholds]))


def frame_attributes(sequence: LabelledSequence, correlation: Floats | None) -> dict[str, Flags]:
    """For each labelled frame: VideoCube's tests of the true box, and the sequence's own `.tag` files."""
    truth = sequence.truth
    boxes = np.where(truth.present[:, None], truth.boxes, np.nan)
    scale, ratio = np.sqrt(boxes[:, 2] * boxes[:, 3]), boxes[:, 3] / boxes[:, 2]

    def previous(values: Floats) -> Floats:
        return np.concatenate([values[:1], values[:-1]])

    attributes = {
        "small target": scale <= 50,
        "large target": scale >= 500,
        "extreme aspect ratio": (ratio <= 0.33) | (ratio >= 3),
        "sudden change of scale": np.abs(scale - previous(scale)) >= 30,
        "sudden change of aspect ratio": np.abs(ratio - previous(ratio)) >= 0.2,
        "fast motion": centre_error(boxes, previous(boxes)) / np.sqrt(scale * previous(scale)) >= 0.2,
    }
    if correlation is not None:
        attributes["abrupt change of picture"] = correlation < HARD_CORRELATION
    for file in sorted(sequence.folder.glob("[!.]*.tag")):
        if file.stat().st_size:  # VOT leaves out trailing zeros, which may be all of them.
            attributes[f"tagged {file.stem}"] = np.isin(truth.frames, np.flatnonzero(read_numbers(file)))
    return attributes


def weaknesses(comparisons: Sequence[Comparison], attributes: Mapping[str, Mapping[str, Flags]]) -> list[Weakness]:
    """The widest gap first. `attributes` holds each sequence's `frame_attributes`."""
    frames = np.zeros(2)
    having: dict[str, Floats] = defaultdict(lambda: np.zeros(2))
    for run in (run for comparison in comparisons for run in comparison.runs):
        outcomes = np.stack([~run.on_target, run.on_target]) & run.tracked
        frames += outcomes.sum(axis=1)
        for name, flags in attributes[run.sequence.name].items():
            having[name] += np.count_nonzero(outcomes & flags[run.truth_rows], axis=1)
    found = [Weakness(name, *(100 * counts / np.maximum(frames, 1))) for name, counts in having.items() if counts.any()]
    return sorted(found, key=lambda weakness: weakness.of_successes - weakness.of_failures) if frames[0] else []


def _standardised(picture: Picture) -> Picture:
    """Zero mean and unit length; all zeros for a blank picture."""
    grey = np.nan_to_num((picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)).astype(float))
    grey -= grey.mean()
    return np.asarray(grey / (np.sqrt((grey * grey).sum()) or 1))
