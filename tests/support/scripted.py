"""Tiny labelled sequences, and trackers whose every answer is known beforehand."""

import os
from dataclasses import dataclass, field

import numpy as np

from moetrack.evaluation.comparison import compare
from moetrack.evaluation.datasets import open_dataset
from moetrack.evaluation.rules import GENERAL
from moetrack.evaluation.tracks import Track
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS, Result
from support.videos import number_of, numbered_picture, write_folder


def write_rows(path, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(map(str, np.atleast_1d(row))) + "\n" for row in rows))
    return path


def write_frames(folder, count, first=0):
    """96x64 pictures that spell their frame's number."""
    return write_folder(folder, map(numbered_picture, range(first, first + count)))


def write_sequence(folder, boxes, cameras=("rgb", "tir")):
    write_rows(folder / "groundtruth.txt", boxes)
    for camera in cameras:
        write_frames(folder / camera, len(boxes))
    return open_dataset(folder).sequences[0]


def sliding(frames, step=1):
    return [(10 + step * frame, 10, 10, 20) for frame in range(frames)]


def compared(folder, truth, boxes, rules=GENERAL, **details):
    """One run over a sequence that has no pictures."""
    track = Track(range(len(boxes)), np.array(boxes, float), **details)
    return compare(write_sequence(folder, truth, cameras=()), [track], rules)


@dataclass
class Scripted:
    """Moves its box by `step` a frame. The experts win in turn, unless one is pinned."""

    step: tuple = (0, 0)
    fingerprint: str = "scripted"
    description: str = "a script"
    expert: str | None = None
    lost_on: tuple = ()
    fails_on: int | None = None
    dies_on: int | None = None
    calls: list = field(default_factory=list)
    times: list = field(default_factory=list)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def close(self):
        pass

    def init(self, rgb, tir, box, time=None):
        self.times.append(time)
        self.calls.append(("init", _frame(rgb, tir)))
        self.box = tuple(box)

    def update(self, rgb, tir, time=None):
        self.times.append(time)
        frame = _frame(rgb, tir)
        if frame == self.fails_on:
            raise InputError("the script says so")
        if frame == self.dies_on:
            os._exit(1)
        self.calls.append(("update", frame))
        self.box = (self.box[0] + self.step[0], self.box[1] + self.step[1], *self.box[2:])
        expert = self.expert or EXPERTS[frame % 3]
        if frame in self.lost_on:
            return Result(None, 0.1, expert, {expert: 0.1}, "lost")
        return Result(self.box, 0.9, expert, {expert: 0.9}, "tracking")

    def frames(self, call):
        return [frame for name, frame in self.calls if name == call]


@dataclass
class ScriptedCrowd:
    """A MultiTracker whose boxes stay where they were put."""

    fingerprint: str = "scripted"
    description: str = "a script"
    boxes: dict = field(default_factory=dict)
    calls: list = field(default_factory=list)

    __enter__, __exit__ = Scripted.__enter__, Scripted.__exit__

    def add(self, rgb, tir, box, time=None):
        self.calls.append(("add", time))
        target = sum(name == "add" for name, _ in self.calls)
        self.boxes[target] = box
        return target

    def update(self, rgb, tir, time=None):
        self.calls.append(("update", time))
        return {target: Result(box, 0.9, "rgb", {}, "tracking") for target, box in self.boxes.items()}

    def remove(self, target):
        self.calls.append(("remove", target))
        del self.boxes[target]


def _frame(rgb, tir):
    (number,) = {number_of(picture) for picture in (rgb, tir) if picture is not None}
    return number
