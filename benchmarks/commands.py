"""Whole commands on H.264 files, from launch to exit: python -m moetrack.benchmarks.commands --help."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated

import av
import cv2
import numpy as np
import typer

from moetrack.benchmarks.clips import Frame, generated
from moetrack.benchmarks.machine import Machine
from moetrack.benchmarks.report import markdown_table
from moetrack.runtime.geometry import Size
from moetrack.runtime.sources.frames import Picture

SCENE = (640, 360)
PICTURES = ((1920, 1080), (3840, 2160))
ENCODING = {"preset": "ultrafast", "coder": "cabac", "deblock": "0:0"}
"""Quick to write, with the two tools that make a camera's video slow to read."""
MOETRACK = [sys.executable, "-c", "from moetrack.cli.main import main; main()"]
DECODE = """import av, sys
from concurrent.futures import ThreadPoolExecutor
def decode(path):
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        sum(1 for _ in container.decode(video=0))
list(ThreadPoolExecutor(2).map(decode, sys.argv[1:]))"""


def write_sequence(folder: Path, frames: Sequence[Frame], size: Size) -> None:
    """Both cameras have that size, which is harder than any real thermal camera makes it."""
    folder.mkdir(parents=True)
    for name, pictures in (("visible", [one.rgb for one in frames]), ("thermal", [one.tir for one in frames])):
        with av.open(str(folder / f"{name}.mp4"), "w") as container:
            stream = container.add_stream("libx264", 30, ENCODING)
            stream.codec_context.width, stream.codec_context.height = size
            for picture in pictures:
                resized: Picture = cv2.resize(picture, size)
                frame = av.VideoFrame.from_ndarray(resized, "bgr24" if picture.ndim == 3 else "gray")
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    boxes = np.array([one.box for one in frames]) * size[0] / SCENE[0]
    np.savetxt(folder / "groundtruth.txt", boxes, "%.1f", ",")


def commands_on(folder: Path, out: Path) -> dict[str, list[str | Path]]:
    rgb, tir, box = folder / "visible.mp4", folder / "thermal.mp4", (folder / "groundtruth.txt").read_text().split()[0]
    track: list[str | Path] = [*MOETRACK, "track", "--rgb", rgb, "--tir", tir, "--box", box]
    return {
        "Decoding alone": [sys.executable, "-c", DECODE, rgb, tir],
        "track": [*track, "--out", out / "boxes.txt"],
        "track --video": [*track, "--video", out / "video.mp4"],
        "eval": [*MOETRACK, "eval", folder, "--out", out / "run"],
    }


def seconds_of(command: Sequence[str | Path]) -> tuple[float, float]:
    """On the clock, and of processor time on all threads."""
    before = perf_counter(), sum(os.times()[2:4])
    subprocess.run(command, check=True, capture_output=True)
    return perf_counter() - before[0], sum(os.times()[2:4]) - before[1]


def commands(
    frames: Annotated[int, typer.Option(min=10)] = 200,
    keep: Annotated[Path | None, typer.Option(help="A folder that keeps the clips for later runs.")] = None,
) -> None:
    """Print each command's time on a clip of two frames, and what each further frame adds."""
    rows = []
    with ExitStack() as stack:
        clips = keep or Path(stack.enter_context(TemporaryDirectory()))
        for width, height in PICTURES:
            timed = []
            for count in (2, frames):
                if not ((folder := clips / f"{height}p-{count}") / "groundtruth.txt").exists():
                    write_sequence(folder, list(generated(frames, SCENE))[:count], (width, height))
                with TemporaryDirectory() as out:
                    timed.append({name: seconds_of(one) for name, one in commands_on(folder, Path(out)).items()})
            for name, short in timed[0].items():
                each = 1000 * np.subtract(timed[1][name], short) / (frames - 2)
                rows.append([f"{width}x{height}, {name}", f"{short[0]:.2f}", *(f"{ms:.1f}" for ms in each)])
    heading = ["Two cameras", "Two frames, s", "A further frame, ms", "Its processor time, ms"]
    print(f"{Machine.describe()}\n\n{markdown_table(heading, rows)}")


if __name__ == "__main__":
    typer.run(commands)
