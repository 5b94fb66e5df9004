"""Scores several trackers on one data set, and gathers what every form of the report shows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from moetrack.evaluation.datasets import Dataset
from moetrack.evaluation.fusion import PAPER_SCORES, Balance, modality_balance
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.result_files import Results, read_result_files
from moetrack.evaluation.rules import Rules
from moetrack.evaluation.run_folder import MANIFEST, RunFolder
from moetrack.evaluation.scoring import Method, Score, score_results
from moetrack.evaluation.study import Study
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS


@dataclass(frozen=True)
class Report:
    dataset: Dataset
    protocol: Protocol
    method: Method
    study: Study
    scores: Sequence[Score]
    balance: Mapping[str, Sequence[Balance]]
    """By measure. Empty unless each of the three experts was scored alone."""
    notes: Sequence[str]

    @property
    def headline(self) -> str:
        """The figure by which sequences and attributes are compared."""
        if self.protocol.name == "anchors":
            return "robustness"
        return "success" if all("success" in score.figures for score in self.scores) else "precision"


def read_results(path: Path, name: str, dataset: Dataset, rules: Rules) -> Results:
    """`path` is a run folder, a folder of anyone's result files, or one file."""
    if (path / MANIFEST).exists():
        return replace(RunFolder.open(path).read(dataset.sequences), name=name)
    return replace(read_result_files(path, dataset.sequences, rules), name=name)


def build_report(study: Study, results: Sequence[Results], method: Method) -> Report:
    dataset, first = study.dataset, results[0]
    for other in results:
        if other.protocol != first.protocol:
            raise InputError(f"{first.name} ran {first.protocol} and {other.name} {other.protocol}; score them apart")
    scores = [score_results(one, study, method) for one in results]
    notes = [*_caveats(dataset, first.protocol, method), *(note for one in results for note in one.notes)]
    return Report(dataset, first.protocol, method, study, scores, _balance(dataset, scores), notes)


def _balance(dataset: Dataset, scores: Sequence[Score]) -> dict[str, list[Balance]]:
    alone = {score.results.expert: score.figures for score in scores if "success" in score.figures}
    if not all(expert in alone for expert in EXPERTS):
        return {}
    tables = {}
    for measure, published in PAPER_SCORES.items():
        rgb, tir, fused = (alone[expert][measure] for expert in EXPERTS)
        theirs = {f"{name} (paper)": three for name, three in published.items()}
        tables[measure] = modality_balance({dataset.name: (rgb, tir, fused), **theirs})
    return tables


def _caveats(dataset: Dataset, protocol: Protocol, method: Method) -> Iterable[str]:
    yield from dataset.caveats()
    longest = max(len(sequence.truth.boxes) for sequence in dataset.sequences)
    if protocol.name == "anchors" and longest < method.eao_frames[1]:
        yield f"EAO expects runs of {method.eao_frames[1]} frames, but the longest has {longest}; see --eao-frames"
