"""CPU time from a decoded frame to its crop, as YUV and by way of BGR: python -m moetrack.benchmarks.ingest --help."""

import resource
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import islice, repeat
from statistics import median
from threading import Event
from time import process_time
from typing import Annotated

import av
import numpy as np
import typer

from moetrack.benchmarks.machine import Machine
from moetrack.benchmarks.report import markdown_table
from moetrack.runtime import _native
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.crops import Cropper
from moetrack.runtime.geometry import box_about, window_around
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.sources.conversion import Converter
from moetrack.runtime.sources.frames import Decoded
from moetrack.runtime.sources.gstreamer import read_pipeline

BOX_SIDE = 100
WARM_UP = 5

Route = Callable[[int], None]
"""Takes that many decoded frames to their crops."""


def crop_each(pictures: Iterable[Decoded]) -> None:
    config = ModelConfig()
    cropper, out = Cropper(config), np.empty(config.search_shape, np.float32)
    for picture in pictures:
        height, width = picture.shape[:2]
        window = window_around(box_about(width / 2, height / 2, BOX_SIDE, BOX_SIDE), config.search_factor)
        _native.crop([cropper.search(view_picture(picture, "rgb"), "rgb", window, out.ctypes.data)])


def from_ffmpeg(frame: av.VideoFrame, convert: Callable[[av.VideoFrame], Decoded], count: int) -> None:
    crop_each(map(convert, repeat(frame, count)))


def from_gstreamer(pipeline: str, share_memory: bool, count: int) -> None:
    with closing(read_pipeline(pipeline, Event(), share_memory=share_memory)) as pictures:
        crop_each(picture for picture, _ in islice(pictures, count))


def cpu_seconds(route: Route, count: int) -> float:
    """Of this process and of any pipeline that it has run, in the kernel too."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return process_time() + children.ru_utime + children.ru_stime

    before = used()
    route(count)
    return used() - before


def routes(width: int, height: int) -> dict[str, tuple[Route, Route]]:
    """For each kind of source: converting every frame to BGR, as release 0.3.0 did, and reading its YUV in place."""
    noise = av.VideoFrame.from_ndarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
    found: dict[str, tuple[Route, Route]] = {}
    for name, layout in (("RTSP or a file, decoded by the CPU", "yuv420p"), ("The same, decoded by NVDEC", "nv12")):
        frame, converter = noise.reformat(format=layout), Converter()
        found[name] = partial(from_ffmpeg, frame, converter.to_array), partial(from_ffmpeg, frame, converter)
    if shutil.which("gst-launch-1.0"):

        def pipeline(layout: str, ending: str = "", share_memory: bool = False) -> Route:
            caps = f"video/x-raw,format={layout},width={width},height={height},framerate=60/1"
            camera = f"videotestsrc num-buffers=1 ! {caps} ! imagefreeze is-live=true ! {caps}"
            return partial(from_gstreamer, f"{camera} {ending}", share_memory)

        to_bgr = "! videoconvert ! video/x-raw,format=BGRx"
        shared = pipeline("NV12", share_memory=True)
        found["A pipeline, whose BGRx the CPU makes"] = pipeline("NV12", to_bgr), shared
        found["A pipeline, whose BGRx hardware makes"] = pipeline("BGRx"), shared
        found["The same, without shared memory"] = pipeline("BGRx"), pipeline("NV12")
    return found


def ingest(
    width: Annotated[int, typer.Option(min=256)] = 3840,
    height: Annotated[int, typer.Option(min=256)] = 2160,
    frames: Annotated[int, typer.Option(min=1)] = 60,
    rounds: Annotated[int, typer.Option(min=1)] = 5,
) -> None:
    """Print the median CPU time for one frame. The two ways take turns, and starting up is subtracted."""
    rows = []
    for name, both in routes(width, height).items():
        seconds = [
            [(cpu_seconds(route, WARM_UP + frames) - cpu_seconds(route, WARM_UP)) / frames for route in both]
            for _ in range(rounds)
        ]
        as_bgr, as_yuv = (1000 * median(column) for column in zip(*seconds, strict=True))
        rows.append([name, f"{as_bgr:.2f}", f"{as_yuv:.2f}", f"{as_yuv / as_bgr:.2f}"])
    print(f"{Machine.describe()}\n{width}x{height}, one crop around a {BOX_SIDE} px box\n")
    print(markdown_table(["Source", "By way of BGR, ms", "As YUV, ms", "Ratio"], rows))


if __name__ == "__main__":
    typer.run(ingest)
