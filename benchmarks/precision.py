"""What one export of a model costs in success beside another: python -m moetrack.benchmarks.precision --help."""

import json
from pathlib import Path
from typing import Annotated

import typer

from moetrack.benchmarks.paired import Against, Runs, Save, Starts, lead, record
from moetrack.evaluation.datasets import open_datasets
from moetrack.runtime.tracker import Tracker


def compare(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled sequences.")],
    model: Annotated[list[Path], typer.Option(help="A model folder. May be repeated; the first is the reference.")],
    starts: Starts = 5,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
    save: Save = None,
    against: Against = None,
) -> None:
    """Print, as JSON, each model's success and its lead over the first."""
    sequences = open_datasets(data).sequences
    with record(save, against, sequences, starts) as runs:
        for folder in model:
            with Tracker(folder, threads=threads) as tracker:
                runs[str(folder)] = Runs.of(tracker, sequences, starts)
    reference = runs[str(model[0])].table
    figures = {folder: {**one.figures(), "lead": lead(one.table, reference)} for folder, one in runs.items()}
    print(json.dumps(figures | runs.leads(), indent=2))


if __name__ == "__main__":
    typer.run(compare)
