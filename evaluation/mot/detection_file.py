"""MOTChallenge's det.txt, which has a row for each detection: frame, -1, x, y, w, h, score."""

from pathlib import Path

import numpy as np

from moetrack.evaluation.mot.files import read_detections
from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.detection.detector import Snapshot
from moetrack.runtime.errors import concerning


class DetectionFile:
    """A detector that has already run.

    A frame without rows is one in which it saw nothing, unless all rows are on every nth frame: it did not look at
    the frames between those.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._rows = path, read_detections(path)
        self._stride = int(np.gcd.reduce(np.diff(self._rows.frames)))
        """0 if all rows are on one frame."""

    def __call__(self, snapshot: Snapshot) -> Detections | None:
        return self.at(snapshot.index)

    def at(self, index: int) -> Detections | None:
        """`index` counts from 0, and the file from 1."""
        (rows,) = self._rows.each_frame(np.array([index + 1]))
        if not len(rows) and (not self._stride or (index + 1 - self._rows.frames[0]) % self._stride):
            return None
        with concerning(f"{self._path}, frame {index + 1}"):
            return Detections(rows.boxes, rows.confidence)
