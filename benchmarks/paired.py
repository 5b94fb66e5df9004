"""Small differences in success. One lost target moves a mean by points, so trackers share several starts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import sqrt
from typing import Annotated

import numpy as np
import typer

from moetrack.evaluation.measures import Floats
from moetrack.evaluation.one_pass import success_from
from moetrack.evaluation.runner import AnyTracker
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import spread_over_first_half

Starts = Annotated[int, typer.Option(min=1, help="Runs of each sequence: from its first frame, and from later ones.")]


@dataclass
class Runs:
    """One tracker's success in percent, by sequence and start."""

    success: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, tracker: AnyTracker, sequences: Iterable[LabelledSequence], starts: int) -> "Runs":
        runs = cls()
        for sequence in sequences:
            runs.add(tracker, sequence, starts)
        return runs

    def add(self, tracker: AnyTracker, sequence: LabelledSequence, starts: int) -> None:
        self.success[sequence.name] = [
            success_from(tracker, sequence, start) for start in spread_over_first_half(sequence, starts)
        ]

    @property
    def table(self) -> Floats:
        return np.array(list(self.success.values()))

    def figures(self) -> dict[str, float]:
        return {"success": float(self.table[:, 0].mean()), "success_from_all_starts": float(self.table.mean())}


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
