"""Two 256 px crops from 1080p frames, beside OpenCV and NumPy: python -m moetrack.benchmarks.crops --help."""

from collections.abc import Sequence
from statistics import median
from time import perf_counter
from typing import Annotated

import cv2
import numpy as np
import typer

from moetrack.benchmarks.machine import Machine
from moetrack.benchmarks.opencv_crops import crop, normalise
from moetrack.benchmarks.report import markdown_table
from moetrack.runtime import _native
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.crops import Cropper
from moetrack.runtime.geometry import Window, box_about, window_around
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import MODALITIES
from moetrack.runtime.sources.frames import Picture

WIDTH, HEIGHT = 1920, 1080
BOX_SIDES = (16, 50, 100, 200, 400, 800)


def crops(repeats: Annotated[int, typer.Option(min=1)] = 300) -> None:
    """Print the median times, on one thread, for a colour picture and a grey one, normalising included."""
    cv2.setNumThreads(1)
    config, noise = ModelConfig(), np.random.default_rng(0)
    pictures = [noise.integers(0, 256, shape, np.uint8) for shape in ((HEIGHT, WIDTH, 3), (HEIGHT, WIDTH))]
    cropper, out = Cropper(config), np.empty((len(MODALITIES), *config.search_shape), np.float32)
    addresses = [row.ctypes.data for row in out]

    def with_moetrack(pictures: Sequence[Picture], window: Window) -> None:
        _native.crop(
            [
                cropper.search(view_picture(picture, modality), modality, window, address)
                for modality, picture, address in zip(MODALITIES, pictures, addresses, strict=True)
            ]
        )

    def with_plain_opencv(pictures: Sequence[Picture], window: Window) -> None:
        for modality, picture, row in zip(MODALITIES, pictures, out, strict=True):
            levels, normalisation = crop(picture, window, config.search_size), config.normalisation(modality)
            rgb = cv2.cvtColor(levels, cv2.COLOR_BGR2RGB if levels.ndim == 3 else cv2.COLOR_GRAY2RGB)
            mean, deviation = np.array([normalisation.mean, normalisation.deviation], np.float32)[..., None, None]
            row[:] = (rgb.transpose(2, 0, 1).astype(np.float32, order="C") / 255 - mean) / deviation

    def with_tuned_opencv(pictures: Sequence[Picture], window: Window) -> None:
        for modality, picture, row in zip(MODALITIES, pictures, out, strict=True):
            normalise(crop(picture, window, config.search_size), config.normalisation(modality), row)

    rows = []
    for side in BOX_SIDES:
        window = window_around(box_about(WIDTH / 2, HEIGHT / 2, side, side), config.search_factor)
        seconds: list[list[float]] = [[], [], []]
        for _ in range(repeats):
            for method, times in zip((with_moetrack, with_plain_opencv, with_tuned_opencv), seconds, strict=True):
                started = perf_counter()
                method(pictures, window)
                times.append(perf_counter() - started)
        ours, plain, tuned = (1e6 * median(times) for times in seconds)
        rows.append(
            [
                f"{side} px",
                *(f"{time:.0f}" for time in (ours, plain, tuned)),
                f"{ours / plain:.2f}",
                f"{ours / tuned:.2f}",
            ]
        )
    print(f"{Machine.describe()}\n")
    print(markdown_table(["Box", "moetrack, µs", "Plain, µs", "Tuned, µs", "Of plain", "Of tuned"], rows))


if __name__ == "__main__":
    typer.run(crops)
