"""The report on MOTChallenge data, as tables, as JSON and as a page."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from moetrack.evaluation.curves import Curve, Figures
from moetrack.evaluation.datasets import Dataset
from moetrack.evaluation.mot.matching import matchable
from moetrack.evaluation.mot.metrics import Counts
from moetrack.evaluation.mot.people import Crowd
from moetrack.evaluation.mot.results import MotResults
from moetrack.evaluation.report.data import FORMAT
from moetrack.evaluation.report.tables import Table, cell, heading_of, table_of_figures

_BY_SEQUENCE = ("hota", "idf1", "id_switches")


@dataclass(frozen=True)
class CrowdScore:
    results: MotResults
    figures: Figures
    sequences: Mapping[str, Figures]
    hota: Curve

    @classmethod
    def of(cls, results: MotResults, dataset: Dataset) -> "CrowdScore":
        counts, crowds, sequences = [], [], {}
        for sequence in dataset.crowds():
            run = results.runs[sequence.name]
            counts.append(Counts.of(matchable(sequence, run.rows)))
            sequences[sequence.name] = counts[-1].figures()
            if run.states is not None:
                crowds.append(Crowd.of(sequence, run))
                sequences[sequence.name] |= crowds[-1].figures()
        total = Counts.total(counts)
        figures = total.figures() | (Crowd.total(crowds).figures() if crowds else {})
        seconds = np.concatenate([[], *(run.seconds for run in results.runs.values() if run.seconds is not None)])
        if seconds.sum():
            figures["fps"] = float(1 / seconds.mean())
        return cls(results, figures, sequences, total.hota_curve())


@dataclass(frozen=True)
class CrowdReport:
    dataset: Dataset
    scores: Sequence[CrowdScore]

    @property
    def rules(self) -> str:
        return " and ".join(sorted({sequence.layout.name for sequence in self.dataset.sequences}))

    @property
    def heading(self) -> str:
        return heading_of(self.dataset, f"{self.rules} rules")

    @property
    def notes(self) -> list[str]:
        notes = [*self.dataset.caveats(), *(note for score in self.scores for note in score.results.notes)]
        if any(run.states is not None for score in self.scores for run in score.results.runs.values()):
            notes.append("eval takes each target's start and end from the truth, so it does not compare with detectors")
        return notes

    def tables(self) -> list[Table]:
        names = [score.results.name for score in self.scores]
        rows = [
            [name, *(" / ".join(cell(one.sequences[name], key, 1) for key in _BY_SEQUENCE) for one in self.scores)]
            for name in self.scores[0].sequences
        ]
        by_sequence = [Table("HOTA / IDF1 / switches by sequence", ["", *names], rows)] if len(rows) > 1 else []
        return [table_of_figures(names, [score.figures for score in self.scores]), *by_sequence]

    def as_json(self) -> str:
        trackers = [
            {
                "name": score.results.name,
                "description": score.results.description,
                **score.figures,
                "sequences": score.sequences,
                "curves": {"hota": {"x": score.hota.x.tolist(), "y": score.hota.y.tolist()}},
            }
            for score in self.scores
        ]
        about = {"dataset": self.dataset.name, "sequence_count": len(self.dataset.sequences), "rules": self.rules}
        whole = {"format": FORMAT, **about, **self.scores[0].figures, "notes": self.notes, "trackers": trackers}
        return json.dumps(whole, allow_nan=False)

    def write_page(self, path: Path) -> None:
        from moetrack.evaluation.report.page import render
        from moetrack.evaluation.report.plots import curve_chart

        chart = curve_chart("hota", dict(enumerate(score.hota for score in self.scores)))
        render(path, "crowds.html.jinja", report=self, heading=self.heading, chart=chart)
