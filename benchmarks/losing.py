"""How well a target is lost and found again: python -m moetrack.benchmarks.losing --help."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from pathlib import Path
from statistics import fmean, median
from typing import Annotated

import cv2
import numpy as np
import typer

from moetrack.benchmarks.paired import Runs, lead
from moetrack.benchmarks.release import ReleasedTracker, ReleaseOption
from moetrack.evaluation.datasets import LabelledSequence, open_datasets
from moetrack.evaluation.measures import centre_error, overlap, stretches
from moetrack.evaluation.runner import AnyTracker
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import centre_of, window_around
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.tracker import Tracker
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.step import ROUNDS
from moetrack.runtime.tracking.tiles import TileOrder

LEAST_GAP, LOST_WITHIN, FOUND_WITHIN, NEAR_WIDTHS, FOUND_OVERLAP = 20, 15, 30, 3, 0.3
LEAD, GAP = 15, 25
"""A spliced clip shows the target for LEAD frames, hides it for GAP, and shows it for FOUND_WITHIN more."""
ABSENT: Box = (0.0, 0.0, 0.0, 0.0)

Frame = tuple[Picture | None, Picture | None, Box]


def whole(sequence: LabelledSequence, indices: range) -> Iterator[Frame]:
    rgb, tir = (frames.at(indices) if frames else repeat(None) for frames in (sequence.rgb, sequence.tir))
    boxes = (tuple(sequence.boxes[index].tolist()) if sequence.present[index] else ABSENT for index in indices)
    return zip(rgb, tir, boxes, strict=False)


def spliced(frames: Iterable[Frame], jump: tuple[float, float], factor: float) -> Iterator[Frame]:
    """The target is painted out for a while, then the whole view moves by up to `jump` search widths."""
    shift = np.zeros(2)
    for index, (rgb, tir, box) in enumerate(frames):
        if index < LEAD:
            yield rgb, tir, box
        elif index < LEAD + GAP:
            yield _without(rgb, box), _without(tir, box), ABSENT
        else:
            if index == LEAD + GAP:
                size, centre = np.array(_size(rgb, tir)), np.array(centre_of(box))
                wanted = centre + np.multiply(jump, window_around(box, factor).side)
                shift = np.rint(wanted.clip(0.15 * size, 0.85 * size) - centre) * any(jump)
            yield _moved(rgb, shift), _moved(tir, shift), (box[0] + shift[0], box[1] + shift[1], box[2], box[3])


def _without(picture: Picture | None, box: Box) -> Picture | None:
    """Painted out at a coarse scale, because inpainting a large target takes seconds."""
    if picture is None:
        return None
    x, y, w, h = box
    mask = np.zeros(picture.shape[:2], np.uint8)
    cv2.rectangle(mask, (round(x - 0.2 * w), round(y - 0.2 * h)), (round(x + 1.2 * w), round(y + 1.2 * h)), (1,), -1)
    scale = min(16 / math.sqrt(w * h), 1)
    small, small_mask = (cv2.resize(one, None, fx=scale, fy=scale) for one in (picture, mask * 255))
    filled = cv2.resize(cv2.inpaint(small, small_mask, 3, cv2.INPAINT_TELEA), mask.shape[::-1])
    return cv2.copyTo(filled, mask, picture.copy())


def _moved(picture: Picture | None, shift: Picture) -> Picture | None:
    """What leaves one edge comes in at the other, so that the scene stays as cluttered as it was."""
    return None if picture is None else np.roll(picture, shift.astype(int), (1, 0))


def _size(rgb: Picture | None, tir: Picture | None) -> tuple[int, int]:
    height, width = next(picture for picture in (rgb, tir) if picture is not None).shape[:2]
    return width, height


@dataclass
class Tally:
    lost_in_time: list[bool] = field(default_factory=list)
    found_in_time: list[bool] = field(default_factory=list)
    visible_but_lost: list[bool] = field(default_factory=list)
    gone_but_tracking: list[bool] = field(default_factory=list)
    sweeps: list[TileOrder] = field(default_factory=list)

    def add(self, tracker: AnyTracker, config: ModelConfig, frames: Iterator[Frame]) -> None:
        rgb, tir, first = next(frames)
        tracker.init(rgb, tir, first)
        factor = config.search_factor
        side, settings = window_around(first, factor).side, Settings.for_model(config)
        self.sweeps.append(TileOrder(centre_of(first), side, settings, _size(rgb, tir)))
        rows = [(first, first, "tracking")]
        for rgb, tir, box in frames:
            result = tracker.update(rgb, tir)
            rows.append((box, result.box or ABSENT, result.state))
        truth, boxes, states = (np.array(column) for column in zip(*rows, strict=True))
        found = (states == "tracking") & (overlap(boxes, truth) > FOUND_OVERLAP)
        self.visible_but_lost += (states[truth[:, 2] > 0] == "lost").tolist()
        self.gone_but_tracking += (states[truth[:, 2] == 0] == "tracking").tolist()
        for gap in (gap for gap in stretches(truth[:, 2] == 0) if len(gap) >= LEAST_GAP):
            self.lost_in_time.append("lost" in states[gap.start : gap.start + LOST_WITHIN])
            if gap.stop + FOUND_WITHIN <= len(truth):
                distance = centre_error(truth[[gap.stop]], truth[[gap.start - 1]])[0]
                if distance <= NEAR_WIDTHS * window_around(tuple(truth[gap.start - 1]), factor).side:
                    self.found_in_time.append(bool(found[gap.stop : gap.stop + FOUND_WITHIN].any()))


def tallies(
    tracker: AnyTracker, config: ModelConfig, sequences: Iterable[LabelledSequence], splices: int
) -> dict[str, Tally]:
    kinds = {"as recorded": Tally(), "gaps": Tally(), "gaps and jumps": Tally()}
    random, length = np.random.default_rng(0), LEAD + GAP + FOUND_WITHIN
    for sequence in sequences:
        if sequence.layout.stride > 1:  # a frame with no label is not a disappearance
            continue
        kinds["as recorded"].add(
            tracker, config, whole(sequence, range(int(sequence.present.argmax()), len(sequence.present)))
        )
        starts = [
            start for shown in stretches(sequence.present) for start in range(shown.start, shown.stop - length + 1)
        ]
        for start in random.choice(starts, splices) if starts else ():
            angle, reach = random.uniform(0, math.tau), random.uniform(0.5, NEAR_WIDTHS)
            for kind, jump in (
                ("gaps", (0.0, 0.0)),
                ("gaps and jumps", (reach * math.cos(angle), reach * math.sin(angle))),
            ):
                frames = whole(sequence, range(start, start + length))
                kinds[kind].add(tracker, config, spliced(frames, jump, config.search_factor))
    return kinds


def _frames_to_cover(sweep: TileOrder) -> int:
    """With no candidates to check on the way."""
    order, unseen, frames = iter(sweep), set(chain.from_iterable(sweep.wide.rings_about((0, 0)))), 0
    while unseen:
        unseen -= {tile.centre for tile in islice(order, ROUNDS) if tile.zoom == sweep.wide.zoom}
        frames += 1
    return frames


def measure(
    data: Annotated[list[Path], typer.Argument(help="Folders of 8-bit sequences with a box on every frame.")],
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    splices: Annotated[int, typer.Option(min=0, help="Clips of each kind from each sequence.")] = 8,
    starts: Annotated[int, typer.Option(min=0, help="Runs of each sequence under both policies; 0 for none.")] = 5,
    release: ReleaseOption = None,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Print, as JSON, how many losses were called in time, how many near returns were found, and at what cost."""
    sequences, tracker = open_datasets(data).sequences, Tracker(model, threads=threads)
    if release:
        with closing(ReleasedTracker(release, "cpu", threads)) as released:
            kinds = tallies(released, tracker.config, sequences, splices)
    else:
        kinds = tallies(tracker, tracker.config, sequences, splices)
    figures: dict[str, object] = {
        kind: {
            "lost_in_time": f"{sum(tally.lost_in_time)} of {len(tally.lost_in_time)}",
            "found_in_time": f"{sum(tally.found_in_time)} of {len(tally.found_in_time)}",
            "tracking_while_gone": f"{sum(tally.gone_but_tracking)} of {len(tally.gone_but_tracking)}",
        }
        for kind, tally in kinds.items()
    }
    recorded = kinds["as recorded"]
    figures["visible_frames_called_lost_percent"] = 100 * fmean(recorded.visible_but_lost)
    tiles, frames = (
        [len(sweep.wide) for sweep in recorded.sweeps],
        [_frames_to_cover(sweep) for sweep in recorded.sweeps],
    )
    figures["tiles_in_a_full_sweep"] = {"median": median(tiles), "most": max(tiles)}
    figures["frames_in_a_full_sweep"] = {"median": median(frames), "most": max(frames)}
    if starts and not release:
        ours = Runs.of(tracker, sequences, starts)
        papers = Runs.of(Tracker(model, policy="paper", threads=threads), sequences, starts)
        figures["default_policy"] = {**ours.figures(), "lead": lead(ours.table, papers.table)}
        figures["paper_policy"] = papers.figures()
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    typer.run(measure)
