"""`moetrack score`."""

from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli.option_groups import with_option_groups
from moetrack.cli.reporting import ReportOptions


@with_option_groups
def score(
    truth: Annotated[Path, typer.Argument(help="A data set, one sequence or one box file. No pictures are needed.")],
    results: Annotated[list[Path], typer.Argument(help="A folder of result files, or one file, for each tracker.")],
    *,
    report: ReportOptions,
) -> None:
    """Score any tracker's result files by a benchmark's own rules."""
    from moetrack.evaluation.result_files import tracker_names

    with report.prepared([truth], results) as (study, method):
        report.show(study, method, list(zip(tracker_names(results), results, strict=True)))
