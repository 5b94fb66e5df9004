"""The precision and recall of warm spots on HIT-UAV: python -m moetrack.benchmarks.warm_spots --help."""

from collections import Counter, defaultdict
from pathlib import Path
from time import process_time
from typing import Annotated

import cv2
import numpy as np
import typer

from moetrack.benchmarks.report import markdown_table
from moetrack.evaluation.measures import Floats
from moetrack.evaluation.mot.matching import best_pairs
from moetrack.runtime.detection.detector import Snapshot
from moetrack.runtime.detection.warm_spots import WarmSpots

PERSON = 0
BLOCK = 1000
"""Pictures are numbered in the order of the flights. Even blocks of so many were tuned on, and odd ones held out."""


def judge(spots: Floats, classes: Floats, truth: Floats) -> Counter[str]:
    """A spot finds one person whose box holds its centre. On any other labelled thing it is neither right nor wrong."""
    centres = spots[:, None, :2] + spots[:, None, 2:] / 2
    inside = np.asarray(((truth[:, :2] <= centres) & (centres <= truth[:, :2] + truth[:, 2:])).all(axis=2))
    found, _ = best_pairs(inside[:, classes == PERSON].astype(float))
    is_false = inside[:, classes != PERSON].sum(axis=1) == 0
    is_false[found] = False
    return Counter(pictures=1, people=int((classes == PERSON).sum()), found=len(found), false=int(is_false.sum()))


def measure(
    data: Annotated[Path, typer.Argument(help="A folder with HIT-UAV's images/, and its labels/ in YOLO's format.")],
    min_score: Annotated[list[float] | None, typer.Option(help="Repeat it for more.", show_default="0.5")] = None,
    tuning: Annotated[bool, typer.Option("--tuning", help="Use the part that was tuned on instead.")] = False,
) -> None:
    """Look at each picture by itself, so with no help from persistence."""
    paths = [path for path in sorted(data.glob("images/*.jpg")) if int(path.stem.split("_")[-1]) // BLOCK % 2 != tuning]
    if not paths:
        raise typer.BadParameter(f"{data} has no such pictures")
    cv2.setNumThreads(1)
    totals: defaultdict[tuple[str, float], Counter[str]] = defaultdict(Counter)
    for path in paths:
        grey = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.uint8)
        labels = np.array((data / "labels" / f"{path.stem}.txt").read_text().split(), float).reshape(-1, 5)
        truth = np.hstack([labels[:, 1:3] - labels[:, 3:] / 2, labels[:, 3:]]) * np.tile(grey.shape[::-1], 2)
        for score in min_score or [WarmSpots.min_score]:
            started, spots = process_time(), WarmSpots(score)(Snapshot(tir=grey))
            assert spots is not None
            total = totals["Night" if path.name.startswith("1") else "Day", score]
            total["microseconds"] += round(1e6 * (process_time() - started))
            total.update(judge(spots.boxes, labels[:, 0], truth))
    heading = ["", "Least score", "Pictures", "People", "Precision, %", "Recall, %", "False in a picture", "CPU ms"]
    print(markdown_table(heading, ([when, f"{score:g}", *_cells(one)] for (when, score), one in totals.items())))


def _cells(total: Counter[str]) -> list[str]:
    found, false, pictures = total["found"], total["false"], total["pictures"]
    figures = 100 * found / max(found + false, 1), 100 * found / max(total["people"], 1), false / pictures
    times = total["microseconds"] / 1000 / pictures
    return [str(pictures), str(total["people"]), *(f"{one:.1f}" for one in (*figures, times))]


if __name__ == "__main__":
    typer.run(measure)
