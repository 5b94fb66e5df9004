"""Whole-frame latency by picture and box size: python -m moetrack.benchmarks.latency --help."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import typer

from moetrack.benchmarks.instrumented import InstrumentedTracker
from moetrack.benchmarks.machine import Machine
from moetrack.benchmarks.report import markdown_table
from moetrack.benchmarks.timing import REST, Run, Timing, timed_frame
from moetrack.runtime.geometry import Size, box_about
from moetrack.runtime.synthetic.scene import SceneFrame, aerial_scene

PICTURES = ((640, 480), (1920, 1080), (3840, 2160))
CLIP_FRAMES = 6


def latency(
    model: Annotated[Path | None, typer.Argument(show_default="the built-in model")] = None,
    device: str = "auto",
    threads: Annotated[int | None, typer.Option(min=1, show_default="one for each core")] = None,
    frames: Annotated[int, typer.Option(min=1, help="For each row.")] = 200,
) -> None:
    """Print a table of the time of a frame, and of how much of it is spent outside the network."""
    scene = list(aerial_scene(CLIP_FRAMES, blinding=False))
    cases = {}
    for size in PICTURES:
        clip = [_resized(frame, size) for frame in scene]
        for side in (16, size[1] // 8, size[1] // 2):
            box = box_about(size[0] / 2, size[1] / 2, side, side)
            cases[f"{size[0]}x{size[1]}, {side} px box"] = [replace(frame, box=box) for frame in clip]

    measured: dict[str, list[dict[str, float]]] = {name: [] for name in cases}
    with closing(InstrumentedTracker(model, device, threads, "field")) as tracker:
        Run(tracker, scene).skip(3)
        for turn in range(frames):
            for name, clip in cases.items():
                # Started afresh for every frame, so that the box has the size that the row names.
                first = turn % (len(clip) - 1)
                measured[name].append(timed_frame(Run(tracker, clip[first : first + 2])))

    timings = {name: Timing.of(seconds) for name, seconds in measured.items()}
    rows = (
        [
            name,
            *(
                f"{ms:.2f}"
                for ms in (*timing.percentiles_ms.values(), timing.stages_ms["crop"] + timing.stages_ms[REST])
            ),
        ]
        for name, timing in timings.items()
    )
    print(f"{Machine.describe(tracker.gpu)}\n{tracker.description}\n")
    print(markdown_table(["Whole frame, ms", "p50", "p95", "p99", "Outside the network"], rows))


def _resized(frame: SceneFrame, size: Size) -> SceneFrame:
    return replace(frame, rgb=cv2.resize(frame.rgb, size), tir=cv2.resize(frame.tir, size))


if __name__ == "__main__":
    typer.run(latency)
