"""Splits an excerpt at its cuts, so that no track runs from one scene into the next."""

from itertools import pairwise

import cv2
import numpy as np

from moetrack.training.labelling.footage import Pictures

THUMBNAIL = (48, 32)
MIN_CHANGE = 12
"""The mean difference between two frames, in grey levels, below which there is no cut."""
MIN_RATIO = 2.2
"""Of a cut's difference to that of the frames around it. A fast pan changes every frame alike."""


def between_cuts(pictures: Pictures) -> list[range]:
    cuts = set()
    for frames in pictures.values():
        small = np.array([cv2.resize(frame, THUMBNAIL, interpolation=cv2.INTER_AREA) for frame in frames], np.float32)
        changes = np.abs(np.diff(small, axis=0)).mean(axis=(1, 2, 3))
        for index, change in enumerate(changes):
            around = [*changes[max(index - 3, 0) : index], *changes[index + 1 : index + 4]]
            if change > MIN_CHANGE and change > MIN_RATIO * np.median(around or [0]):
                cuts.add(index + 1)
    return [range(start, stop) for start, stop in pairwise([0, *sorted(cuts), len(frames)])]
