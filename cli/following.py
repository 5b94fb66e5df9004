"""The loop behind `track` and `demo`: pictures in, each frame's outcome out to every file that was asked for."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from time import perf_counter
from typing import TextIO

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from moetrack.runtime.outputs.boxes import box_row
from moetrack.runtime.outputs.destinations import Destinations
from moetrack.runtime.outputs.log import log_line
from moetrack.runtime.outputs.overlay import Overlay
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.outputs.summary import Summary, summarise
from moetrack.runtime.result import Box
from moetrack.runtime.sources.pairs import Pair
from moetrack.runtime.tracker import Tracker


@dataclass(frozen=True)
class Clip:
    pairs: Generator[Pair, None, None]
    length: int
    fps: float
    first_box: Box
    captions: Sequence[str] | None = None
    """One for each frame of the video."""


def follow(
    tracker: Tracker, clip: Clip, destinations: Destinations, echo: TextIO | None = None
) -> tuple[list[Step], Summary]:
    """Track the whole clip. Whatever stops it, the files hold the frames tracked so far. `echo` gets the boxes too."""
    print(tracker.description, file=sys.stderr)
    started = perf_counter()
    steps = []
    with ExitStack() as stack:
        tracked = _track(tracker, stack.enter_context(closing(clip.pairs)), clip.first_box)
        # The tracker accepts the first box and pictures before any file is opened, and so emptied.
        first_pair, first_step = next(tracked)
        write = _open_outputs(stack, destinations, clip, first_pair, echo)

        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        hidden = echo is not None or not console.is_terminal
        progress = stack.enter_context(Progress(*columns, console=console, transient=True, disable=hidden))
        task = progress.add_task("Tracking", total=clip.length)
        for pair, step in chain([(first_pair, first_step)], tracked):
            write(pair, step)
            steps.append(step)
            progress.advance(task)
    return steps, summarise(tracker.description, steps, perf_counter() - started)


def _track(tracker: Tracker, pairs: Iterable[Pair], first_box: Box) -> Iterator[tuple[Pair, Step]]:
    for index, pair in enumerate(pairs):
        started = perf_counter()
        if index == 0:
            tracker.init(*pair, first_box)
            yield pair, Step(index, first_box, None, perf_counter() - started)
        else:
            result = tracker.update(*pair)
            yield pair, Step(index, result.box, result, perf_counter() - started)


def _open_outputs(
    stack: ExitStack, destinations: Destinations, clip: Clip, first_pair: Pair, echo: TextIO | None
) -> Callable[[Pair, Step], None]:
    for path in destinations.paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    video = None
    if destinations.video:
        from moetrack.runtime.outputs.video import VideoWriter  # FFmpeg is slow to load.

        overlay = Overlay(first_pair, clip.length)
        video = stack.enter_context(closing(VideoWriter(destinations.video, overlay, clip.fps)))
    # A line at a time, so that even a killed process leaves whole rows, and `tail -f` keeps up.
    boxes, log = (
        stack.enter_context(path.open("w", buffering=1, encoding="ascii")) if path else None
        for path in (destinations.boxes, destinations.log)
    )

    def write(pair: Pair, step: Step) -> None:
        for rows in filter(None, (boxes, echo)):
            rows.write(box_row(step.box))
        if log:
            log.write(log_line(step))
        if video:
            video.write(pair, step, clip.captions[step.index] if clip.captions else "")

    return write
