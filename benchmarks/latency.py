"""Whole-frame latency by picture and box size: python -m moetrack.benchmarks.latency --help."""

from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from moetrack.benchmarks.clips import Frame, generated
from moetrack.benchmarks.contestants import Ours
from moetrack.benchmarks.machine import Machine
from moetrack.benchmarks.report import markdown_table
from moetrack.benchmarks.timing import Laps, Timing
from moetrack.runtime.geometry import Size, box_about

PICTURES = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))


def latency(
    model: Annotated[Path | None, typer.Argument(show_default="the built-in model")] = None,
    device: str = "auto",
    threads: Annotated[int | None, typer.Option(min=1, show_default="one for each core")] = None,
    frames: Annotated[int, typer.Option(min=1, help="For each row.")] = 200,
) -> None:
    """Print a table of the time of a frame, and of how much of it is spent outside the network."""
    cv2.setNumThreads(threads or -1)
    with ExitStack() as opened:
        restarted, *others = (opened.enter_context(closing(Ours(model, device, threads))) for _ in (None, *PICTURES))
        following = {size: Laps(tracker) for size, tracker in zip(PICTURES, others, strict=True)}
        by_box = {(size, side): Laps(restarted) for size in PICTURES for side in (16, size[1] // 2)}
        previous: dict[Size, Frame] = {}
        for number, original in enumerate(generated(frames + 2, PICTURES[0])):
            current = {size: _resized(original, size) for size in PICTURES}
            for size, laps in following.items():
                if previous:
                    laps.step(current[size], timed=number > 1)
                else:
                    laps.start(current[size])
            # These start afresh for every frame, so that the box has the size that the row names.
            for (size, side), laps in by_box.items() if previous else ():
                laps.start(replace(previous[size], boxes=np.array([box_about(size[0] / 2, size[1] / 2, side, side)])))
                laps.step(current[size], timed=number > 1)
            previous = current

    named = {f"{width}x{height}, following a car": laps for (width, height), laps in following.items()}
    named |= {f"{width}x{height}, {side} px box": laps for ((width, height), side), laps in by_box.items()}
    timings = {name: Timing.of(laps.seconds) for name, laps in named.items()}
    rows = (
        [name, *(f"{ms:.2f}" for ms in (timing.mean_ms, timing.percentiles_ms["p99"], timing.outside_network_ms))]
        for name, timing in timings.items()
    )
    print(f"{Machine.describe(restarted.model.gpu)}\n{restarted.description}\n")
    print(markdown_table(["Whole frame, ms", "Mean", "p99", "Outside the network"], rows))


def _resized(frame: Frame, size: Size) -> Frame:
    boxes = frame.boxes * np.tile(np.divide(size, PICTURES[0]), 2)
    return Frame(cv2.resize(frame.rgb, size), cv2.resize(frame.tir, size), boxes)


if __name__ == "__main__":
    typer.run(latency)
