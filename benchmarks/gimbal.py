"""Whether a simulated gimbal keeps targets centred in real video: python -m moetrack.benchmarks.gimbal --help."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from moetrack.benchmarks.gimbal_bound import ideal_offsets
from moetrack.benchmarks.gimbal_loop import GimbalLoop
from moetrack.benchmarks.report import markdown_table
from moetrack.benchmarks.simulated_gimbal import SimulatedGimbal
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.geo.attitude import Vector
from moetrack.runtime.geometry import iou
from moetrack.runtime.outputs.step import Target
from moetrack.runtime.pointing.limits import DEFAULT_RATE
from moetrack.runtime.result import Box
from moetrack.runtime.tracker import Tracker

DELAYS = ((0.05, 0.05), (0.2, 0.05), (0.05, 0.2))
"""Seconds in the video, and on the way to the gimbal."""
_PITCH = -40
_MIDDLE = 0.1
"""Of the view's width and height, each way from its centre."""


@dataclass(frozen=True)
class Outcome:
    offsets: Vector
    """[frames, 2]: of the true box from the view's centre, in fractions of the view. NaN where it is absent."""
    is_held: NDArray[np.bool_]
    """For each frame, whether the tracker had a box that touched the true one."""
    travel: float
    """The gimbal's path over the target's. Oscillation would take it well past 1."""

    @property
    def centred(self) -> Vector:
        return _centred(self.offsets)


def follow(
    sequence: LabelledSequence,
    tracker: Tracker | None,
    delays: tuple[float, float],
    view: float,
    fps: float = 30,
    rate: float = DEFAULT_RATE,
) -> Outcome:
    """The video stands for the world, and the gimbal pans a view over it. Without a tracker, it gets the true boxes."""
    camera, present = sequence.cameras()[0], sequence.present
    span = range(int(present.argmax()), len(present))
    height, width = next(iter(camera.at(span[:1]))).shape[:2]
    size, gimbal = (round(view * width), round(view * height)), SimulatedGimbal("ardupilot", delays[1])
    loop = GimbalLoop(gimbal, size, delays[0], rate)
    lens = loop.lens + np.outer([(width - size[0]) / 2, (height - size[1]) / 2, 0], [1, 0, 0])
    to_world = Rotation.from_euler("Y", _PITCH, degrees=True).as_matrix() @ np.linalg.inv(lens)
    centres = sequence.boxes[:, :2] + sequence.boxes[:, 2:] / 2
    rays = np.column_stack([centres, np.ones(len(centres))]) @ to_world.T
    bearings = np.degrees([np.arctan2(rays[:, 1], rays[:, 0]), np.arctan2(-rays[:, 2], np.hypot(*rays.T[:2]))]).T
    gimbal.place(*bearings[span[0]])
    loop.run(5)  # The link comes up before the operator chooses.

    offsets, angles = [], []
    is_held: list[bool] = []

    def track(seen: NDArray[Any] | None, truth: Box | None, time: float) -> Target:
        """As `track --gimbal` does, the tracker gets the picture when it arrives, with the newest attitude."""
        target = Target("tracking", truth) if truth else Target("lost", None)
        if tracker and seen is not None:
            rgb, tir = (seen, None) if sequence.rgb else (None, seen)
            if not is_held and truth:
                tracker.init(rgb, tir, truth, time=time)
            else:
                target = Target.of(tracker.update(rgb, tir, time=time, pose=loop.telemetry.orientation_at(time)))
        is_held.append(bool(truth and target.box and iou(truth, target.box) > 0))
        return target

    pictures: Iterator[Vector | None] = iter(camera.at(span) if tracker else [None] * len(span))
    for number, picture in zip(span, pictures, strict=True):
        homography = loop.projection @ to_world
        truth = _moved(sequence.boxes[number], homography) if present[number] else None
        seen = None if picture is None else cv2.warpPerspective(picture, homography, size, borderValue=(110, 110, 110))
        loop.film(partial(track, seen, truth))
        offsets.append((np.add(truth[:2], np.divide(truth[2:], 2)) / size - 0.5) if truth else (np.nan, np.nan))
        angles.append(gimbal.angles)
        loop.run(1 / fps)
    loop.run(delays[0] + 0.1)  # The last pictures are still on their way.
    return Outcome(np.array(offsets), np.array(is_held), _length(np.array(angles)) / _length(bearings[present]))


def _moved(box: Vector, homography: Vector) -> Box:
    x, y, w, h = box
    left, right, top, bottom = cv2.perspectiveTransform(
        np.array([[(x, y + h / 2), (x + w, y + h / 2), (x + w / 2, y), (x + w / 2, y + h)]]), homography
    )[0].tolist()
    return left[0], top[1], right[0] - left[0], bottom[1] - top[1]


def _length(path: Vector) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def _centred(offsets: Vector) -> Vector:
    """1 or 0 for each frame that has the target."""
    return np.asarray(np.abs(offsets[np.isfinite(offsets[:, 0])]).max(axis=1) <= _MIDDLE, float)


def _path_of(sequence: LabelledSequence, view: float) -> Vector:
    """Of the box's centre, in fractions of the view."""
    height, width = next(iter(sequence.cameras()[0].at(range(1)))).shape[:2]
    centres = (sequence.boxes[:, :2] + sequence.boxes[:, 2:] / 2) / (width, height) / view
    return np.where(sequence.present[:, None], centres, np.nan)


def _percent(parts: Iterable[Vector]) -> str:
    return f"{100 * np.concatenate(list(parts)).mean():.1f}"


def measure(
    data: Annotated[list[Path], typer.Argument(help="Labelled sequences at 30 frames a second.")],
    thinned: Annotated[
        str, typer.Option(help="A pattern for the names of those that hold every third frame, to play at true speed.")
    ] = "",
    view: Annotated[float, typer.Option(min=0.1, max=1, help="The view's share of the video's width.")] = 0.75,
    truth: Annotated[bool, typer.Option("--truth", help="Steer by the labels, to judge the controller alone.")] = False,
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Print the percentage of frames with the target in the view's middle fifth, and the gimbal's travel."""
    rows, outcomes, paths = [], [], defaultdict(list)
    with nullcontext() if truth else Tracker(model, threads=threads) as tracker:
        for sequence in open_datasets(data).sequences:
            fps = 10 if fnmatch(sequence.name, thinned) else 30
            paths[fps].append(_path_of(sequence, view))
            steered = [follow(sequence, tracker, delays, view, fps) for delays in DELAYS]
            outcomes.append([*steered, follow(sequence, None, (0, 0), view, fps, rate=0)])
            rows.append([sequence.name, *(f"{_percent([one.centred])}, {one.travel:.2f}" for one in outcomes[-1])])
    columns = list(zip(*outcomes, strict=True))
    rows.append(["All frames", *(_percent(one.centred for one in column) for column in columns)])
    if not truth:
        held = (_percent(_centred(one.offsets[one.is_held]) for one in column) for column in columns[:-1])
        rows.append(["Frames with the tracker on the target", *held, ""])
    ideal = (
        _percent(_centred(one) for fps, group in paths.items() for one in ideal_offsets(group, fps, sum(delays)))
        for delays in DELAYS
    )
    rows.append(["Best linear predictor, with an ideal gimbal", *ideal, ""])
    names = (f"Video {1000 * video:.0f} ms, gimbal {1000 * gimbal:.0f} ms" for video, gimbal in DELAYS)
    print(markdown_table(["Centred %, travel", *names, "Held still"], rows))


if __name__ == "__main__":
    typer.run(measure)
