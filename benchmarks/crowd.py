"""Whether tracks keep to their people in a crowd: python -m moetrack.benchmarks.crowd --help."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from moetrack.benchmarks.report import markdown_table
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.mot.files import Rows
from moetrack.evaluation.mot.people import Crowd
from moetrack.evaluation.mot.runner import AnyMultiTracker, MotRun, Target, frames_of, run_targets, targets_of
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.evaluation.report.tables import table_of_figures
from moetrack.runtime.multi_tracker import MultiTracker


def one_at_a_time(tracker: AnyMultiTracker, sequence: MotSequence, targets: Sequence[Target]) -> MotRun:
    """As independent trackers would have it."""
    runs = [run_targets(tracker, sequence, [target]) for target in targets]
    table = np.vstack([np.column_stack(list(vars(run.rows).values())) for run in runs])
    states = np.concatenate([run.states for run in runs if run.states is not None])
    return MotRun(Rows.of(table), states[np.argsort(table[:, 0], kind="stable")])


def compare(
    data: Annotated[list[Path], typer.Argument(help="MOTChallenge sequences.")],
    start_after: Annotated[
        list[int] | None, typer.Option(min=0, help="Frames from entry to start. Repeats are pooled.", show_default="10")
    ] = None,
    alone: Annotated[bool, typer.Option(help="Also track one target at a time.")] = True,
    keep: Annotated[bool, typer.Option("--keep", help="Do not remove a target when its person leaves.")] = False,
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after so many.", show_default="all")] = None,
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Start each person from their box, and print how often each track is on its own person, in percent."""
    if not (sequences := open_datasets(data, crowds=True).crowds()):
        raise typer.BadParameter("this needs MOTChallenge ground truth")
    ways = {"together": run_targets, "one at a time": one_at_a_time} if alone else {"together": run_targets}
    crowds: dict[str, list[Crowd]] = {way: [] for way in ways}
    with MultiTracker(model, threads=threads) as tracker:
        for sequence in sequences:
            for delay in start_after or [10]:
                targets = targets_of(sequence, delay)
                end = min(frames or np.inf, frames_of(targets).stop - 1)
                targets = [
                    replace(one, last=int(end if keep else min(one.last, end))) for one in targets if one.first < end
                ]
                for way, run in ways.items() if targets else ():
                    crowds[way].append(Crowd.of(sequence, run(tracker, sequence, targets), int(end)))
    if not crowds["together"]:
        raise typer.BadParameter("nobody stays long enough to be started; lower --start-after")
    figures = {way: Crowd.total(parts).figures() for way, parts in crowds.items()}
    table = table_of_figures(list(figures), list(figures.values()))
    print(json.dumps(figures, indent=2) if as_json else markdown_table(table.header, table.rows))


if __name__ == "__main__":
    typer.run(compare)
