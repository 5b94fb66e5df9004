"""`moetrack score`."""

from pathlib import Path
from typing import Annotated

import typer

from moetrack.cli import reporting
from moetrack.evaluation.rules import EAO_FRAMES


def score(
    truth: Annotated[Path, typer.Argument(help="A data set, one sequence or one box file. No pictures are needed.")],
    results: Annotated[list[Path], typer.Argument(help="A folder of result files, or one file, for each tracker.")],
    *,
    benchmark: reporting.BenchmarkOption = None,
    sequence: reporting.SequenceOption = None,
    attributes: reporting.AttributesOption = None,
    rules: reporting.RulesOption = None,
    allowed_delay: reporting.DelayOption = 0,
    eao_frames: reporting.EaoFramesOption = EAO_FRAMES,
    as_json: reporting.JsonOption = False,
    html: reporting.HtmlOption = None,
    pictures: reporting.PicturesOption = None,
) -> None:
    """Score any tracker's result files by a benchmark's own rules."""
    from moetrack.evaluation.datasets import open_dataset
    from moetrack.evaluation.report.build import read_results
    from moetrack.evaluation.study import study_dataset

    output = reporting.Output(as_json, html, pictures)
    dataset = open_dataset(truth, benchmark).only(sequence or [])
    method = reporting.choose_method(dataset, rules, allowed_delay, eao_frames)
    output.show(study_dataset(dataset, attributes), read_results(results, dataset, method.rules), method)
