"""The options and the output that `score` and `eval` share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from moetrack.evaluation.layouts import BENCHMARKS
from moetrack.evaluation.rules import GENERAL, RULES, rules_named

if TYPE_CHECKING:
    from moetrack.evaluation.datasets import Dataset
    from moetrack.evaluation.result_files import Results
    from moetrack.evaluation.scoring import Method
    from moetrack.evaluation.study import Study

_DATA, _SCORING, _REPORT = "Data", "Scoring", "Report"

BenchmarkOption = Annotated[
    str | None, typer.Option(help=f"{', '.join(BENCHMARKS)}.", show_default="recognised", rich_help_panel=_DATA)
]
SequenceOption = Annotated[
    list[str] | None, typer.Option(help="Only this one; may be repeated.", show_default="all", rich_help_panel=_DATA)
]
AttributesOption = Annotated[
    Path | None,
    typer.Option(help="A CSV of 0 and 1, a row per sequence.", show_default="the data set's", rich_help_panel=_DATA),
]
RulesOption = Annotated[
    str | None, typer.Option(help=f"{', '.join(RULES)}.", show_default="the benchmark's", rich_help_panel=_SCORING)
]
DelayOption = Annotated[
    float, typer.Option(help="Latency: how late an answer may be, from 0 to 1 frame.", rich_help_panel=_SCORING)
]
EaoFramesOption = Annotated[
    tuple[int, int], typer.Option(help="Anchors: the run lengths that EAO averages over.", rich_help_panel=_SCORING)
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.", rich_help_panel=_REPORT)]
HtmlOption = Annotated[Path | None, typer.Option(help="Write a self-contained page.", rich_help_panel=_REPORT)]
PicturesOption = Annotated[
    bool | None,
    typer.Option(
        "--pictures/--no-pictures",
        help="Read every frame, for the challenge plot and pictures of failures.",
        show_default="with --html or R-OPE, if they are there",
        rich_help_panel=_REPORT,
    ),
]


def choose_method(dataset: "Dataset", rules: str | None, allowed_delay: float, eao_frames: tuple[int, int]) -> "Method":
    from moetrack.evaluation.scoring import Method

    return Method(rules_named(rules) if rules else RULES.get(dataset.layout.name, GENERAL), allowed_delay, eao_frames)


@dataclass(frozen=True)
class Output:
    """Made before the work starts, so that a bad destination does not waste it."""

    as_json: bool
    html: Path | None
    pictures: bool | None

    def __post_init__(self) -> None:
        if self.html is not None:
            from moetrack.evaluation.report.page import check_destination

            check_destination(self.html)

    def show(self, study: "Study", results: Sequence["Results"], method: "Method") -> None:
        from moetrack.evaluation.report.build import build_report
        from moetrack.evaluation.report.data import as_json
        from moetrack.evaluation.report.terminal import print_notes, print_report

        sequences, pictures = study.dataset.sequences, self.pictures
        if pictures is None and (self.html or results[0].protocol.name == "r-ope"):
            pictures = all(one.picture_path("rgb") or one.picture_path("tir") for one in sequences)
        if pictures:
            with progress("Reading pictures", len(sequences)) as advance:
                study = study.with_pictures(advance)
        report = build_report(study, results, method)
        if self.as_json:
            print(as_json(report))
        else:
            print_report(report)
        print_notes(report)
        if self.html is not None:
            from moetrack.evaluation.report.page import write_page

            write_page(self.html, report)


@contextmanager
def progress(activity: str, total: int) -> Iterator[Callable[[], None]]:
    """A bar on standard error, or in a log a line for each tenth. Yields the function that moves it on by one."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        done = count(1)

        def log() -> None:
            if (steps := next(done)) * 10 % total < 10 <= total:
                print(f"{activity}: {steps} of {total}", file=sys.stderr)

        yield log
        return
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True) as bar:
        task = bar.add_task(activity, total=total)
        yield lambda: bar.advance(task)
