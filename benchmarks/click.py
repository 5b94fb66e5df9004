"""A track that starts from a click, beside one from the true box: python -m moetrack.benchmarks.click --help."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from time import process_time
from typing import Annotated, NamedTuple
from zlib import crc32

import numpy as np
import typer

from moetrack.benchmarks.paired import Starts
from moetrack.benchmarks.report import markdown_table
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.runner import Start, as_box
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.starts import spread_over_first_half
from moetrack.runtime.geometry import Point, centre_of, iou
from moetrack.runtime.result import Box
from moetrack.runtime.sources.pairs import Pair
from moetrack.runtime.tracker import Tracker

FRAMES = 60
AIMS = {"A click on the centre": 0.0, "A click that misses it": 0.1}
"""The standard deviation of a click from the true box's centre, in fractions of that box's sides."""


class Trial(NamedTuple):
    first: float
    """The IoU of the box that the track starts from."""
    following: float
    """The mean over those of the next FRAMES frames that show the target. A lost frame counts as 0."""
    milliseconds: float
    """Of the processor, for finding the first box."""


def aimed(sequence: LabelledSequence, start: Start, aim: float) -> Point:
    """The same on every run, whatever other sequences there are."""
    random = np.random.default_rng([crc32(sequence.name.encode()), start.frames[start.row]])
    x, y = np.clip(centre_of(start.box) + aim * random.normal(size=2) * start.box[2:], 0, sequence.size)
    return float(x), float(y)


def trials(tracker: Tracker, sequence: LabelledSequence, start: Start) -> Iterator[tuple[str, Trial]]:
    """There are none if no later frame shows the target."""
    frames, fps = start.frames[start.row :][: FRAMES + 1], sequence.cameras()[0].fps
    if not sequence.present[frames[1:]].any():
        return
    with closing(iter(sequence.pairs(frames))) as decoded:
        pairs: Sequence[Pair] = list(decoded)

    def followed(box: Box) -> float:
        tracker.init(*pairs[0], box, time=0 if fps else None)
        boxes = [tracker.update(*pair, time=row / fps if fps else None).box for row, pair in enumerate(pairs[1:], 1)]
        shown = [(one, frame) for one, frame in zip(boxes, frames[1:], strict=True) if sequence.present[frame]]
        return fmean(iou(one, as_box(sequence.boxes[frame])) if one else 0 for one, frame in shown)

    for name, aim in AIMS.items():
        point, started = aimed(sequence, start, aim), process_time()
        box = tracker.box_at(*pairs[0], point)
        milliseconds = 1000 * (process_time() - started)
        yield name, Trial(iou(box, start.box), followed(box), milliseconds)
    yield "The true box", Trial(1, followed(start.box), 0)


def measure(
    data: Annotated[list[Path], typer.Argument(help="Folders of labelled sequences.")],
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    starts: Starts = 5,
    threads: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Print the mean IoU of the first box and of the next 60 frames, with two standard errors over the sequences."""
    done: defaultdict[str, defaultdict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    with Tracker(model, threads=threads) as tracker:
        for sequence in open_datasets(data).sequences:
            for start in spread_over_first_half(sequence, starts):
                for name, trial in trials(tracker, sequence, start):
                    done[name][sequence.name].append(trial)
    heading = ["From", "Runs", "First box", f"Next {FRAMES} frames", "CPU ms, median", "CPU ms, most"]
    print(markdown_table(heading, ([name, *_cells(list(each.values()))] for name, each in done.items())))


def _cells(by_sequence: Sequence[Sequence[Trial]]) -> list[str]:
    means = np.array([np.mean(own, axis=0) for own in by_sequence])
    first, following, _ = means.mean(axis=0)
    margin = f" ± {2 * means[:, 1].std(ddof=1) / len(means) ** 0.5:.3f}" if len(means) > 1 else ""
    times = [one.milliseconds for own in by_sequence for one in own]
    return [str(len(times)), f"{first:.3f}", f"{following:.3f}{margin}", f"{np.median(times):.0f}", f"{max(times):.0f}"]


if __name__ == "__main__":
    typer.run(measure)
