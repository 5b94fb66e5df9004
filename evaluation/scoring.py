"""Everything that is measured about one tracker on one data set."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from moetrack.evaluation import challenges, curves, vot
from moetrack.evaluation.comparison import Comparison, compare
from moetrack.evaluation.curves import Curve, Figures
from moetrack.evaluation.fusion import shares_won
from moetrack.evaluation.latency import as_seen
from moetrack.evaluation.long_term import long_term_curve, long_term_figures
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.reliability import ConfidenceBin, confidence_bins, pooled_state_figures
from moetrack.evaluation.restarts import restart_figures, videocube_robustness
from moetrack.evaluation.result_files import Results
from moetrack.evaluation.rules import EAO_FRAMES, Rules
from moetrack.evaluation.study import Study
from moetrack.runtime.errors import InputError


@dataclass(frozen=True)
class Method:
    """The choices that change the figures without running the tracker again."""

    rules: Rules
    allowed_delay: float = 0
    """Latency: how many frames late an answer may be."""
    eao_frames: tuple[int, int] = EAO_FRAMES
    """Anchors: the run lengths that EAO averages over."""

    def __post_init__(self) -> None:
        if not 0 <= self.allowed_delay <= 1:
            raise InputError(f"--allowed-delay is {self.allowed_delay}; give a fraction of a frame, from 0 to 1")
        if not 0 < self.eao_frames[0] < self.eao_frames[1]:
            raise InputError("--eao-frames takes two rising, positive lengths, such as 115 755")


@dataclass(frozen=True)
class Score:
    results: Results
    figures: Figures
    curves: Mapping[str, Curve]
    subsets: Mapping[str, Figures]
    attributes: Mapping[str, Figures]
    sequences: Mapping[str, Figures]
    weaknesses: Sequence[challenges.Weakness]
    reliability: Sequence[ConfidenceBin]
    comparisons: Mapping[str, Comparison]

    @property
    def name(self) -> str:
        return self.results.name


def score_results(results: Results, study: Study, method: Method) -> Score:
    protocol = results.protocol
    compared = {}
    for sequence in study.dataset.sequences:
        tracks = results.tracks[sequence.name]
        if protocol.camera_fps is not None:
            tracks = tuple(as_seen(track, protocol.camera_fps, method.allowed_delay) for track in tracks)
        compared[sequence.name] = compare(sequence, tracks, method.rules)
    everything = list(compared.values())
    anchored = {name: vot.cut_at_failures(one) for name, one in compared.items() if protocol.name == "anchors"}

    def figures_of(names: Collection[str]) -> Figures:
        some = [compared[name] for name in names]
        reported = pooled_state_figures(some) | shares_won(some)
        if anchored:
            return vot.anchor_figures([anchored[name] for name in names], method.eao_frames) | reported
        figures = curves.benchmark_figures(some, method.rules) | curves.pooled_figures(some)
        return figures | (restart_figures(some) if protocol.restarts else {}) | reported

    if anchored:
        plots = {"expected_overlap": vot.expected_overlap(list(anchored.values()), method.eao_frames[1])}
    else:
        plots = _curves(everything, study, method.rules)
    return Score(
        results,
        figures_of(compared) | _figures_of_whole(everything, plots, study, protocol),
        plots,
        subsets={name: figures_of(names) for name, names in study.subsets.items()},
        attributes={name: figures_of(names) for name, names in study.attributes.items()},
        sequences={name: figures_of([name]) for name in compared},
        weaknesses=challenges.weaknesses(everything, study.frame_attributes),
        reliability=confidence_bins(everything),
        comparisons=compared,
    )


def _curves(comparisons: Sequence[Comparison], study: Study, rules: Rules) -> dict[str, Curve]:
    plots = curves.benchmark_curves(comparisons, rules)
    if "success" in plots:
        plots["long_term"] = long_term_curve(comparisons)
    if study.correlations is not None:
        plots["picture_normalised_precision"] = curves.picture_precision_curve(comparisons, rules)
        plots["challenge"] = challenges.challenge_curve(comparisons, study.correlations)
    return plots


def _figures_of_whole(
    comparisons: Sequence[Comparison], plots: Mapping[str, Curve], study: Study, protocol: Protocol
) -> Figures:
    figures = long_term_figures(plots["long_term"]) if "long_term" in plots else {}
    if "challenge" in plots and challenges.HARD_CORRELATION in plots["challenge"].x:
        figures["hard_frame_success"] = plots["challenge"].at(challenges.HARD_CORRELATION)
    if protocol.name == "r-ope" and study.correlations is not None:
        means = {name: fmean(values[1:]) if len(values) > 1 else 1 for name, values in study.correlations.items()}
        figures["r_ope_robustness"] = fmean(videocube_robustness(one, means[one.sequence.name]) for one in comparisons)
    tracks = [run.track for comparison in comparisons for run in comparison.runs]
    seconds = np.concatenate(
        [[], *(track.seconds[track.first_answer :] for track in tracks if track.seconds is not None)]
    )
    if np.nansum(seconds):
        figures["fps"] = float(1 / np.nanmean(seconds))
        if protocol.camera_fps is not None:
            figures["frames_skipped"] = 100 * float(np.isnan(seconds).mean())
    return figures
