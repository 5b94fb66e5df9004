"""Small differences in success: python -m moetrack.benchmarks.paired --help.

One lost target moves a mean by points, so trackers share several starts. Saved runs pair one release with the next.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import sqrt
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import typer
from pydantic import TypeAdapter, ValidationError

from moetrack.benchmarks.release import ReleasedTracker, ReleaseOption
from moetrack.evaluation.curves import Figures
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.measures import Floats
from moetrack.evaluation.one_pass import figures_from
from moetrack.evaluation.runner import AnyTracker
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import spread_over_first_half
from moetrack.runtime.atomic import staged
from moetrack.runtime.claims import claimed
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Policy
from moetrack.runtime.tracker import Tracker

Starts = Annotated[int, typer.Option(min=1, help="Runs of each sequence: from its first frame, and from later ones.")]
Save = Annotated[Path | None, typer.Option(help="A file for the figures of every run.")]
Against = Annotated[Path | None, typer.Option(help="What --save wrote, on the same sequences and starts.")]


@dataclass
class Runs:
    """One tracker's figures in percent, by sequence and start."""

    sequences: dict[str, list[Figures]] = field(default_factory=dict)

    @classmethod
    def of(cls, tracker: AnyTracker, sequences: Iterable[LabelledSequence], starts: int) -> "Runs":
        runs = cls()
        for sequence in sequences:
            runs.add(tracker, sequence, starts)
        return runs

    def add(self, tracker: AnyTracker, sequence: LabelledSequence, starts: int) -> None:
        self.sequences[sequence.name] = [
            figures_from(tracker, sequence, start) for start in spread_over_first_half(sequence, starts)
        ]

    @property
    def table(self) -> Floats:
        return self.table_of("success")

    def table_of(self, measure: str) -> Floats:
        """[sequences by name, starts]. A run with no frame after its start was never false."""
        return np.array([[run.get(measure, 0) for run in self.sequences[name]] for name in sorted(self.sequences)])

    def figures(self) -> Figures:
        runs = [run for each in self.sequences.values() for run in each]
        figures = {"success": float(self.table[:, 0].mean()), "success_from_all_starts": float(self.table.mean())}
        for measure in ("false_tracking", "tracking_when_right", "tracking_when_absent"):
            if values := [run[measure] for run in runs if measure in run]:
                figures[measure] = fmean(values)
        return figures


class Record(dict[str, Runs]):
    """Runs by the tracker's label, beside those of an earlier benchmark."""

    def __init__(self, earlier: Mapping[str, Runs]) -> None:
        self._earlier = earlier

    def leads(self) -> dict[str, Any]:
        """Over the earlier runs of the same label, or over the only ones."""
        only = next(iter(self._earlier.values())) if len(self._earlier) == 1 else None
        leads = {
            label: {one: lead(runs.table_of(one), earlier.table_of(one)) for one in ("success", "false_tracking")}
            for label, runs in self.items()
            if (earlier := self._earlier.get(label, only))
        }
        return {"lead_over_saved": leads} if self._earlier else {}


@contextmanager
def record(
    save: Path | None, against: Path | None, sequences: Sequence[LabelledSequence], starts: int
) -> Iterator[Record]:
    """Checks both files before the runs begin, and saves the record once the block has filled it."""
    runs = Record(_read_runs(against, sequences, starts) if against else {})
    with claimed([save] if save else [], "paired runs"):
        yield runs
        if save:
            with staged(save) as draft:
                draft.write_text(json.dumps({label: vars(one) for label, one in runs.items()}), encoding="ascii")


def lead(ours: Floats, theirs: Floats) -> Mapping[str, float | None]:
    """The mean difference of two [sequences, starts] tables, with margins of two standard errors.

    The first margin is for these sequences from other starts, and the second for other sequences like them.
    """
    differences = ours - theirs
    sequences, starts = differences.shape
    return {
        "points": float(differences.mean()),
        "margin_over_starts": 2 * sqrt(differences.var(1, ddof=1).mean() / differences.size) if starts > 1 else None,
        "margin_over_sequences": 2 * sqrt(differences.mean(1).var(ddof=1) / sequences) if sequences > 1 else None,
    }


def compare(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled sequences.")],
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    policy: Policy = "field",
    resting: Annotated[bool, typer.Option(help="Whether easy frames get less work.")] = True,
    starts: Starts = 5,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
    release: ReleaseOption = None,
    save: Save = None,
    against: Against = None,
) -> None:
    """Print, as JSON, a tracker's success and how often `tracking` was false, and its lead over saved runs."""
    sequences = open_datasets(data).sequences
    own = partial(Tracker, model, policy=policy, threads=threads, resting=resting)
    tracker = ReleasedTracker(release, "cpu", threads) if release else own()
    with closing(tracker), record(save, against, sequences, starts) as runs:
        runs["moetrack"] = Runs.of(tracker, sequences, starts)
    print(json.dumps(runs["moetrack"].figures() | runs.leads(), indent=2))


def _read_runs(path: Path, sequences: Sequence[LabelledSequence], starts: int) -> dict[str, Runs]:
    try:
        saved = TypeAdapter(dict[str, Runs]).validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path} was not written by --save; give a file that was") from None
    wanted = {sequence.name: starts for sequence in sequences}
    for runs in saved.values():
        runs.sequences = {name: each for name, each in runs.sequences.items() if name in wanted}
        if {name: len(each) for name, each in runs.sequences.items()} != wanted:
            raise InputError(f"{path} lacks {starts} runs of each of these sequences; give its data and its --starts")
    return saved


if __name__ == "__main__":
    typer.run(compare)
