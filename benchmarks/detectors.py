"""moetrack beside ByteTrack, both given true boxes on every nth frame: python -m moetrack.benchmarks.detectors."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
import typer

from moetrack.benchmarks.report import markdown_table
from moetrack.evaluation.datasets import open_datasets
from moetrack.evaluation.measures import Floats
from moetrack.evaluation.mot.files import Rows
from moetrack.evaluation.mot.matching import matchable
from moetrack.evaluation.mot.metrics import identity_f1
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.multi_tracker import MultiTracker

Row = tuple[float, ...]
"""Frame, id, x, y, w, h."""
COLUMNS = "Every frame", "Detection frames only"
INSTALL_BYTETRACK = "pip install supervision && pip install --no-deps trackers==2.6.1"


@dataclass(frozen=True)
class Trial:
    sequence: MotSequence
    frames: range
    """Counted from 1."""
    every: int

    @property
    def looked_at(self) -> range:
        return self.frames[:: self.every]

    def detections(self, frame: int) -> Detections:
        people = self.sequence.people
        return Detections(people.boxes[people.frames == frame])

    def idf1(self, rows: Sequence[Row], frames: range) -> float:
        table = np.pad(np.reshape(rows, (-1, 6)), ((0, 0), (0, 2)), constant_values=1)
        return identity_f1(matchable(self.sequence, Rows.of(table), np.array(frames)))


def run_moetrack(trial: Trial, delay: int, model: Path | None, threads: int | None) -> list[Row]:
    """Every box that it reports, coasting ones too. `delay` is in frames."""
    sequence, first, rows = trial.sequence, trial.frames[0], list[Row]()
    assert sequence.rgb and sequence.fps
    with MultiTracker(model, threads=threads) as tracker:
        interval, late = trial.every / sequence.fps, delay / sequence.fps
        tracker.use_detector(lambda seen: trial.detections(first + seen.index), interval=interval, delay=late)
        for frame, picture in zip(trial.frames, sequence.rgb.decoded([one - 1 for one in trial.frames]), strict=True):
            results = tracker.update(picture, None, frame / sequence.fps)
            rows += [(frame, target, *one.box) for target, one in results.items() if one.box]
    return rows


def bytetrack_settings() -> Iterator[tuple[str, dict[str, Any]]]:
    """It is stepped once for each frame with detections, and its buffer counts those steps."""
    try:
        from trackers.utils import iou, state_representations
    except ImportError:  # It asks for opencv-python, which would replace the headless one.
        raise SystemExit("error: this needs ByteTrack; run: " + INSTALL_BYTETRACK) from None
    gates = [("IoU", iou.IoU(), least) for least in (0.001, 0.1)]
    gates += [(f"IoU buffered by {by}", iou.BIoU(by), least) for by in (0.5, 1, 2, 4) for least in (0.01, 0.2)]
    gates += [(name, getattr(iou, name)(), least) for name in ("GIoU", "DIoU") for least in (-0.7, -0.4)]
    for (name, measure, least), buffer, state in product(gates, (0, 2), ("XYXY", "XCYCWH")):
        yield (
            f"{name} over {least}, buffer {buffer}, {state}",
            {
                "iou": measure,
                "minimum_iou_threshold": least,
                "lost_track_buffer": buffer,
                "state_estimator_class": getattr(state_representations, f"{state}StateEstimator"),
                "minimum_consecutive_frames": 1,
            },
        )


def run_bytetrack(trial: Trial, settings: Mapping[str, Any]) -> dict[str, list[Row]]:
    """Its tracks, with the frames between detections filled in each way.

    A track counts from its first box, though ByteTrack gives it an id only with the second.
    """
    from trackers import ByteTrackTracker

    tracker, ids = ByteTrackTracker(**settings), dict[Any, int]()
    seen: dict[int, list[tuple[int, Floats]]] = {}
    predicted: list[Row] = []
    for frame in trial.looked_at:
        found = tracker.update(trial.detections(frame).to_supervision())
        for track in (one for one in tracker.tracks if one.time_since_update == 0):
            target, estimate = ids.setdefault(track, len(ids)), track.get_state_bbox()
            corners = found.xyxy[np.abs(found.xyxy - estimate).sum(axis=1).argmin()]
            ahead = corners + deepcopy(track).predict() - estimate
            seen.setdefault(target, []).append((frame, corners))
            predicted += _line(target, frame, corners, frame + trial.every, ahead)
    interpolated = [row for target, own in seen.items() for a, b in pairwise(own) for row in _line(target, *a, *b)]
    last = [row for target, own in seen.items() for row in _line(target, *own[-1], own[-1][0] + 1, own[-1][1])]
    return {"predicted": predicted, "interpolated afterwards": interpolated + last}


def _line(target: int, first: int, corners: Floats, stop: int, later: Floats) -> list[Row]:
    boxes = np.linspace(corners, later, stop - first, endpoint=False).tolist()
    return [(frame, target, x, y, right - x, bottom - y) for frame, (x, y, right, bottom) in enumerate(boxes, first)]


def _cell(scores: Sequence[float]) -> str:
    return f"{fmean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})"


def compare(
    data: Annotated[Path, typer.Argument(help="A MOTChallenge sequence.")],
    every: Annotated[int, typer.Option(min=1, help="Frames from one detection to the next.")] = 10,
    first: Annotated[int, typer.Option(min=1, help="The first frame of the first start.")] = 1,
    last: Annotated[int | None, typer.Option(min=1, show_default="the sequence's")] = None,
    starts: Annotated[int, typer.Option(min=1, help="Each is two frames after the one before.")] = 5,
    delay: Annotated[list[int] | None, typer.Option(min=0, help="Frames by which moetrack's are late.")] = None,
    model: Annotated[Path | None, typer.Option(help="A model folder.", show_default="the built-in model")] = None,
    threads: Annotated[int | None, typer.Option(min=1)] = None,
) -> None:
    """Print IDF1: the mean over the starts, and their range. Each of ByteTrack's is for its best settings."""
    if not (sequences := open_datasets([data], crowds=True).crowds()):
        raise typer.BadParameter("this needs MOTChallenge ground truth")
    stop = (last or int(sequences[0].people.frames.max())) + 1
    trials = [Trial(sequences[0], range(first + 2 * start, stop), every) for start in range(starts)]
    tried: dict[str, dict[str, list[float]]] = {}
    for (name, settings), trial in product(bytetrack_settings(), trials):
        ways = run_bytetrack(trial, settings)
        scores = {way: trial.idf1(rows, trial.frames) for way, rows in ways.items()}
        for way, score in (scores | {"detection frames": trial.idf1(ways["predicted"], trial.looked_at)}).items():
            tried.setdefault(way, {}).setdefault(name, []).append(score)
    best = {way: max(runs.items(), key=lambda run: fmean(run[1])) for way, runs in tried.items()}
    table = [
        [f"ByteTrack, {way}", _cell(scores), _cell(best["detection frames"][1])]
        for way, (_, scores) in best.items()
        if way != "detection frames"
    ]
    for late in delay or [0]:
        runs = [(trial, run_moetrack(trial, late, model, threads)) for trial in trials]
        cells = zip(*((one.idf1(rows, one.frames), one.idf1(rows, one.looked_at)) for one, rows in runs), strict=True)
        table.append([f"moetrack, {late} frames late" if late else "moetrack", *map(_cell, cells)])
    print(markdown_table(["IDF1", *COLUMNS], table))
    print(*(f"\nByteTrack's best of {len(tried[way])}, {way}: {name}" for way, (name, _) in best.items()))


if __name__ == "__main__":
    typer.run(compare)
