"""The options and the output that `score` and `eval` share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.cli.overwrite import OverwriteOption
from moetrack.cli.printing import logged_progress
from moetrack.evaluation.layouts import BENCHMARKS
from moetrack.evaluation.rules import EAO_FRAMES, GENERAL, RULES, rules_named
from moetrack.runtime.errors import InputError

if TYPE_CHECKING:
    from moetrack.evaluation.datasets import Dataset
    from moetrack.evaluation.scoring import Method
    from moetrack.evaluation.study import Study

Trackers = Sequence[tuple[str, Path]]
"""Each one's name, and its folder or file of results."""


def _option(panel: str, text: str, *names: str, default: str | bool = True) -> Any:
    return typer.Option(*names, help=text, show_default=default, rich_help_panel=panel)


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    benchmark: Annotated[str | None, _option("Data", f"{', '.join(BENCHMARKS)}.", default="recognised")] = None
    sequence: Annotated[list[str] | None, _option("Data", "Only this one; may be repeated.", default="all")] = None
    attributes: Annotated[
        Path | None, _option("Data", "A CSV of 0 and 1, a row per sequence.", default="the data set's")
    ] = None
    rules: Annotated[str | None, _option("Scoring", f"{', '.join(RULES)}.", default="the benchmark's")] = None
    allowed_delay: Annotated[float, _option("Scoring", "Latency: how late an answer may be, from 0 to 1 frame.")] = 0
    eao_frames: Annotated[tuple[int, int], _option("Scoring", "Anchors: the run lengths that EAO averages over.")] = (
        EAO_FRAMES
    )
    as_json: Annotated[bool, _option("Report", "Print JSON instead of tables.", "--json")] = False
    html: Annotated[Path | None, _option("Report", "Write a self-contained page.")] = None
    pictures: Annotated[
        bool | None,
        _option(
            "Report",
            "Read every frame, for the challenge plot and pictures of failures.",
            "--pictures/--no-pictures",
            default="with --html or R-OPE, if they are there",
        ),
    ] = None
    overwrite: OverwriteOption = False

    @contextmanager
    def prepared(self, datasets: Sequence[Path], results: Sequence[Path] = ()) -> Iterator[tuple["Study", "Method"]]:
        """Checks every option before the work starts, so that a bad one does not waste it, and holds the page."""
        from moetrack.evaluation.datasets import open_datasets
        from moetrack.evaluation.scoring import Method
        from moetrack.evaluation.study import Study, study_dataset
        from moetrack.runtime.claims import claimed
        from moetrack.runtime.outputs.destinations import check_outputs

        dataset = open_datasets(datasets, self.benchmark, crowds=True).only(self.sequence or [])
        if dataset.layout.is_crowd and (self.rules or self.attributes):
            raise InputError("--rules and --attributes are for single targets; --benchmark sets MOTChallenge's rules")
        study = Study(dataset, {}, {}) if dataset.layout.is_crowd else study_dataset(dataset, self.attributes)
        rules = rules_named(self.rules) if self.rules else RULES.get(dataset.layout.name, GENERAL)
        method, pages = Method(rules, self.allowed_delay, self.eao_frames), [self.html] if self.html else []
        check_outputs(pages, [*results, *(one.truth_file for one in dataset.sequences)])
        with claimed(pages, "report", overwrite=self.overwrite):
            yield study, method

    def show(self, study: "Study", method: "Method", results: Trackers) -> None:
        """Prints the report, and writes its page."""
        if study.dataset.layout.is_crowd:
            self._show_crowds(study.dataset, results)
        else:
            self._show_single_targets(study, method, results)

    def _show_single_targets(self, study: "Study", method: "Method", paths: Trackers) -> None:
        from moetrack.evaluation.report.build import build_report, read_results
        from moetrack.evaluation.report.data import as_json
        from moetrack.evaluation.report.terminal import print_notes, print_report

        results = [read_results(path, name, study.dataset, method.rules) for name, path in paths]
        sequences, pictures = study.dataset.sequences, self.pictures
        if pictures is None and (self.html or results[0].protocol.name == "r-ope"):
            pictures = all(one.picture_path("rgb") or one.picture_path("tir") for one in sequences)
        if pictures:
            with logged_progress("Reading pictures", len(sequences)) as advance:
                study = study.with_pictures(advance)
        report = build_report(study, results, method)
        if self.as_json:
            print(as_json(report))
        else:
            print_report(report)
        print_notes(report.notes)
        if self.html is not None:
            from moetrack.evaluation.report.page import write_page

            write_page(self.html, report)

    def _show_crowds(self, dataset: "Dataset", paths: Trackers) -> None:
        from moetrack.evaluation.mot.results import read_mot_results
        from moetrack.evaluation.report.crowds import CrowdReport, CrowdScore
        from moetrack.evaluation.report.terminal import print_notes, print_tables

        results = (read_mot_results(path, name, dataset.crowds()) for name, path in paths)
        report = CrowdReport(dataset, [CrowdScore.of(one, dataset) for one in results])
        if self.as_json:
            print(report.as_json())
        else:
            print_tables(report.heading, report.tables())
        print_notes(report.notes)
        if self.html is not None:
            report.write_page(self.html)
