"""How well descriptions find their targets, whole frame against tiled: python -m moetrack.benchmarks.words --help."""

import csv
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import typer

from moetrack.benchmarks.report import markdown_table
from moetrack.evaluation.datasets import LabelledSequence, open_datasets
from moetrack.evaluation.measures import overlap
from moetrack.evaluation.runner import as_box
from moetrack.model.finder import Finder
from moetrack.model.owlvit import DEFAULT_MODEL, OwlVit
from moetrack.runtime.geometry import size_of

DESCRIPTIONS = Path(__file__).with_name("descriptions.csv")
"""A model wrote them from each clip's first frame, for clips that come with none."""
ABSENT = ("an elephant", "a yellow school bus", "a horse", "a helicopter", "a red umbrella", "a cow", "a train")
"""None of the described clips shows any of these."""
RIGHT = 0.5
"""The IoU above which a box is the target's."""
SMALL = 32
"""Pixels, as the root of a box's area. COCO draws its line there too."""


@dataclass(frozen=True)
class Trial:
    sequence: str
    frame: int
    size: float
    rank: int | None
    """Of the target among the candidates, from 1."""
    has_match: bool
    absent_matches: int
    """How many of ABSENT had a match."""
    seconds: float
    """Of the processor, summed over threads."""


def trials(
    sequence: LabelledSequence, words: str, network: OwlVit, absent: Sequence[Finder], frames: int
) -> Iterator[tuple[str, Trial]]:
    """On frames spread over the first half of those that show the target."""
    assert sequence.rgb
    shown = np.flatnonzero(sequence.present)
    chosen = np.unique(shown[np.linspace(0, len(shown) // 2, frames).astype(int)]).tolist()
    ways = {"whole frame": Finder(words, network, tiles=1), "tiled": Finder(words, network)}
    for frame, picture in zip(chosen, sequence.rgb.at(chosen), strict=True):
        truth = sequence.boxes[frame]
        for way, finder in ways.items():
            started = time.process_time()
            regions = network.regions(picture, finder.tiles_of(sequence.size))
            candidates = finder.rank(regions)
            seconds = time.process_time() - started
            right = np.flatnonzero(overlap(candidates.boxes, truth[None]) > RIGHT)
            rank = int(right[0]) + 1 if len(right) else None
            strays = sum(other.rank(regions).match_count > 0 for other in absent)
            has_match = candidates.match_count > 0
            yield way, Trial(sequence.name, frame, size_of(as_box(truth)), rank, has_match, strays, seconds)


def figures(done: Sequence[Trial]) -> dict[str, str]:
    small = [one for one in done if one.size < SMALL]

    def among_five(some: Sequence[Trial]) -> str:
        return f"{sum(one.rank is not None and one.rank <= 5 for one in some)} of {len(some)}"

    return {
        "Starts on the target": str(sum(one.has_match and one.rank == 1 for one in done)),
        "Starts on something else": str(sum(one.has_match and one.rank != 1 for one in done)),
        "Says that nothing matches": str(sum(not one.has_match for one in done)),
        "Target among the best five": among_five(done),
        f"The same, targets under {SMALL} px": among_five(small),
        "Starts on a thing that is absent": f"{sum(one.absent_matches for one in done)} of {len(ABSENT) * len(done)}",
        "Processor seconds a picture": f"{fmean(one.seconds for one in done):.1f}",
    }


def _described(sequences: Sequence[LabelledSequence]) -> Mapping[str, str]:
    with DESCRIPTIONS.open(encoding="utf-8") as file:
        ours = {row["sequence"]: row["model-written description"] for row in csv.DictReader(file)}
    own = {one.name: one.description for one in sequences if one.description_file}
    return ours | own


def measure(
    data: Annotated[list[Path], typer.Argument(help="Sequences. Those with no description are left out.")],
    frames: Annotated[int, typer.Option(min=1, help="Pictures from each sequence.")] = 2,
    model: Annotated[str, typer.Option(help="An OWL-ViT folder, or one on the Hub.")] = DEFAULT_MODEL,
    device: str = "auto",
    threads: Annotated[int | None, typer.Option(min=1)] = None,
    save: Annotated[Path | None, typer.Option(help="Write every trial here, as JSON.")] = None,
) -> None:
    """Look for each sequence's target by its description, and for things that are not there."""
    sequences = open_datasets(data).sequences
    words = _described(sequences)
    if not (described := [one for one in sequences if one.name in words and one.rgb]):
        raise typer.BadParameter("no sequence has both visible pictures and a description, such as nlp.txt")
    network = OwlVit(model, device=device, threads=threads)
    absent = [Finder(one, network) for one in ABSENT]
    done: dict[str, list[Trial]] = {}
    for sequence in described:
        for way, trial in trials(sequence, network.shortened(words[sequence.name]), network, absent, frames):
            done.setdefault(way, []).append(trial)
    columns = [figures(one) for one in done.values()]
    print(f"{len(described)} sequences, with {network.description}\n")
    print(markdown_table(["", *done], [[name, *(column[name] for column in columns)] for name in columns[0]]))
    if save:
        save.write_text(json.dumps({way: list(map(asdict, some)) for way, some in done.items()}))


if __name__ == "__main__":
    typer.run(measure)
