"""How right the labeller is, on videos that people have labelled: python -m moetrack.benchmarks.labelling --help."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from moetrack.evaluation.datasets import LabelledSequence, open_datasets
from moetrack.evaluation.measures import Floats, has_area, overlap
from moetrack.evaluation.runner import as_box
from moetrack.runtime.atomic import staged
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.labelling.agreement import confirm
from moetrack.training.labelling.footage import Clip
from moetrack.training.labelling.labeller import Labeller, Track
from moetrack.training.labelling.run import Models
from moetrack.training.labelling.teacher import Outline, Run

RIGHT, ELSEWHERE = 0.5, 0.1
"""The IoU above which a box is right, and below which it is on something else."""

Counts = dict[str, dict[str, float]]
"""For each way of labelling, sums that can be added over videos."""


def count(labeller: Labeller, sequence: LabelledSequence) -> Counts:
    """On the video's first excerpt."""
    excerpt = Clip(sequence.name, {"rgb": sequence.cameras()[0]}).excerpts()[0]
    pictures = excerpt.read(ThermalCamera())
    frames = pictures["rgb"]
    truth = sequence.boxes[list(excerpt.frames)] * (frames[0].shape[1] / sequence.size[0])
    shown = np.flatnonzero(has_area(truth))
    seed = int(shown[len(shown) // 2])

    runs = [Run(way, as_box(truth[seed])) for way in (frames[seed::-1], frames[seed:])]
    ways = {"unchecked": (found := labeller.teacher.follow(runs))}
    for name, student in (("checked", labeller.student), ("checked with no student", None)):
        ways[name] = [one.outlines for one in confirm(runs, found, "rgb", labeller.teacher, student)]
    counts = {
        name: _tally(
            [_overlaps(before[1:], truth[:seed][::-1]), _overlaps(after[1:], truth[seed + 1 :])], len(shown) - 1
        )
        for name, (before, after) in ways.items()
    }

    started = time.process_time()
    tracks = list(labeller.label(pictures))
    seconds = time.process_time() - started
    counts |= count_unaided(tracks, truth)
    counts["unaided"] |= {"tracks": len(tracks), "cpu seconds": seconds, "frames": len(frames)}
    return counts


def count_unaided(tracks: Sequence[Track], truth: Floats) -> Counts:
    """Only one object has true boxes, so only a track that is at some time on that object can be judged."""
    pairs = [(track.boxes, truth[list(track.frames)]) for track in tracks]
    judged = [pair for pair in pairs if overlap(*pair).max() > RIGHT]
    shown = int(has_area(truth).sum())
    refitted = [overlap(boxes, _at_extent_of(boxes, true)) for boxes, true in judged]
    return {
        "unaided": _tally([overlap(*pair) for pair in judged], shown) | {"videos found": bool(judged)},
        "unaided, at each track's own extent": _tally(refitted, shown),
    }


def _at_extent_of(boxes: Floats, truth: Floats) -> Floats:
    """The true boxes, moved and stretched by the track's median difference from them, in fractions of their size.

    Nobody told the labeller whether the face or the whole head was meant. What it can get wrong is keeping to one.
    """
    corners, sizes = np.hstack([truth[:, :2], np.zeros_like(truth[:, 2:])]), np.tile(truth[:, 2:], 2)
    shown = has_area(truth)
    return np.asarray(corners + sizes * np.median((boxes - corners)[shown] / sizes[shown], axis=0))


def _overlaps(outlines: Sequence[Outline], truth: Floats) -> Floats:
    return overlap(np.reshape([outline.box for outline in outlines], (-1, 4)), truth[: len(outlines)])


def _tally(parts: Sequence[Floats], true_boxes: int) -> dict[str, float]:
    overlaps = np.concatenate([np.zeros(0), *parts])
    return {
        "true boxes": true_boxes,
        "boxes": len(overlaps),
        "right": int((overlaps > RIGHT).sum()),
        "elsewhere": int((overlaps < ELSEWHERE).sum()),
        "overlap": float(overlaps.sum()),
    }


def figures(videos: Sequence[Counts]) -> dict[str, dict[str, float]]:
    table = {}
    for way in videos[0]:
        total = {name: sum(video[way][name] for video in videos) for name in videos[0][way]}
        boxes = max(total["boxes"], 1)
        table[way] = total | {
            "precision": total["right"] / boxes,
            "on something else": total["elsewhere"] / boxes,
            "mean IoU": total["overlap"] / boxes,
            "yield": total["right"] / total["true boxes"],
        }
    return table


def measure(
    data: Annotated[list[Path], typer.Argument(help="Folders of sequences with a box on every frame.")],
    every: Annotated[int, typer.Option(min=1, help="Take the middle one of each so many sequences.")] = 1,
    counts: Annotated[Path | None, typer.Option(help="A JSON file of each video's counts, to resume from.")] = None,
    teacher: str = "facebook/sam2.1-hiera-tiny",
    device: str = "auto",
    threads: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Print, as JSON, the precision and yield of tracks seeded with a true box, and of those that are found unaided."""
    sequences = open_datasets(data).sequences[every // 2 :: every]
    done: dict[str, Counts] = json.loads(counts.read_bytes()) if counts and counts.exists() else {}
    with Models(teacher, device=device, threads=threads).labeller(targets=3) as labeller:
        for sequence in (one for one in sequences if one.name not in done):
            done[sequence.name] = count(labeller, sequence)
            if counts:
                with staged(counts) as draft:
                    draft.write_text(json.dumps(done))
    print(json.dumps({"videos": len(sequences), **figures([done[one.name] for one in sequences])}, indent=2))


if __name__ == "__main__":
    typer.run(measure)
