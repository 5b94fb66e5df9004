"""How closely `moetrack align` recovers known mappings: python -m moetrack.benchmarks.alignment --help."""

import json
import math
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from moetrack.calibration.alignment.fit import Unsure
from moetrack.calibration.alignment.pictures import align_pictures
from moetrack.calibration.alignment.views import Matrix, mapped, resampled, scaling, shift, turn
from moetrack.runtime.geometry import Size
from moetrack.runtime.sources.files import open_frames
from moetrack.runtime.sources.folder import read_picture
from moetrack.runtime.sources.frames import Picture

Pairs = Sequence[tuple[Picture, Picture]]

MOST_ZOOM, MOST_ROLL, MOST_SHIFT = 2.5, 5, 0.1
VIDEO_STEP = 5
WRONG = 10
"""An error above this many pixels is a wrong answer rather than a rough one."""


def pictures_in(path: Path) -> list[Picture]:
    """Stills are paired by name, since they need not be numbered as frames are."""
    if path.is_dir():
        return [read_picture(file) for file in sorted(path.iterdir())]
    return list(islice(open_frames(path), 0, None, VIDEO_STEP))


def random_warp(size: Size, random: np.random.Generator) -> Matrix:
    zoom, roll = MOST_ZOOM ** random.uniform(), random.uniform(-MOST_ROLL, MOST_ROLL)
    centre = np.array(size) * (0.5 + random.uniform(-MOST_SHIFT, MOST_SHIFT, 2))
    return shift(size[0] / 2, size[1] / 2) @ scaling(zoom) @ turn(roll) @ shift(*-centre)


def error_of(pairs: Pairs, warp: Matrix, *, thermal_is_narrower: bool) -> float:
    """The mean over the warped view, in pixels of the pictures as they were given. A refusal is infinite."""
    size = pairs[0][0].shape[1], pairs[0][0].shape[0]
    warped = [
        (rgb, resampled(tir, warp, size)) if thermal_is_narrower else (resampled(rgb, warp, size), tir)
        for rgb, tir in pairs
    ]
    try:
        to_thermal = np.array([*align_pictures(warped).alignment.matrix, (0, 0, 1)])
    except Unsure:
        return math.inf
    back = np.linalg.inv(to_thermal) if thermal_is_narrower else to_thermal
    grid = np.mgrid[0.05:1:0.1, 0.05:1:0.1].reshape(2, -1).T * size
    return float(np.linalg.norm(mapped(back, grid) - mapped(np.linalg.inv(warp), grid), axis=1).mean())


def summary(errors: Sequence[float]) -> dict[str, float | None]:
    median = float(np.median(errors))
    return {
        "median_px": round(median, 2) if math.isfinite(median) else None,
        "trials": len(errors),
        "refused": errors.count(math.inf),
        "wrong": sum(WRONG < error < math.inf for error in errors),
    }


def measure(
    data: Annotated[list[Path], typer.Argument(help="Each holds aligned `visible` and `infrared` folders or videos.")],
    pairs: Annotated[int, typer.Option(min=1, help="For each trial.")] = 4,
    trials: Annotated[int, typer.Option(min=1, help="For each folder.")] = 20,
    unrelated: Annotated[bool, typer.Option(help="Mismatch the pictures, so that all should be refused.")] = False,
    seed: int = 0,
) -> None:
    """Print, as JSON, the error in recovering random warps. The narrower view is each camera's in turn."""
    random, errors = np.random.default_rng(seed), {}
    for folder in data:
        rgb, tir = (pictures_in(min(folder.glob(f"{name}*"))) for name in ("visible", "infrared"))
        found = []
        for trial in range(trials):
            chosen, others = random.choice(len(rgb), (2, pairs), replace=False)
            taken = [(rgb[one], tir[other if unrelated else one]) for one, other in zip(chosen, others, strict=True)]
            size = taken[0][0].shape[1], taken[0][0].shape[0]
            alike = [(cv2.resize(one, size), cv2.resize(other, size)) for one, other in taken]
            found.append(error_of(alike, random_warp(size, random), thermal_is_narrower=trial % 2 == 0))
        errors[folder.name] = found
    errors["all"] = [error for found in errors.values() for error in found]
    print(json.dumps({name: summary(found) for name, found in errors.items()}, indent=2))


if __name__ == "__main__":
    typer.run(measure)
