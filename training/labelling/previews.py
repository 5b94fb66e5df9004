"""The strip of pictures by which a person judges a track."""

from collections.abc import Sequence

import cv2
import numpy as np

from moetrack.runtime.crops import crop_levels
from moetrack.runtime.geometry import Window, box_in_crop, window_around
from moetrack.runtime.pictures import view_picture
from moetrack.runtime.result import Modality
from moetrack.runtime.sources.frames import Picture
from moetrack.training.labelling.footage import Pictures
from moetrack.training.labelling.teacher import Outline

TILE, TILES = 112, 7
SEEN, UNSEEN = (80, 255, 80), (60, 150, 255)


def preview(pictures: Pictures, outlines: Sequence[Outline], blind: Sequence[Modality | None]) -> Picture:
    """A row for each camera: the whole scene, then the target from the first frame to the last."""
    rows = []
    for modality, frames in pictures.items():
        height, width = frames[0].shape[:2]
        side, middle = max(width, height), len(frames) // 2
        views = [(middle, Window((width - side) // 2, (height - side) // 2, side))]
        for index in np.linspace(0, len(frames) - 1, TILES).astype(int):
            x, y, w, h = outlines[index].box
            views.append((index, window_around((x, y, w, h), 1.7 * max(w / h, h / w) ** 0.5)))
        colours = [UNSEEN if camera == modality else SEEN for camera in blind]
        rows.append(np.hstack([_tile(frames[at], window, outlines[at], colours[at]) for at, window in views]))
    return np.vstack(rows)


def _tile(picture: Picture, window: Window, outline: Outline, colour: tuple[int, int, int]) -> Picture:
    # Cropping at twice the size and halving keeps a shrunken scene from shimmering.
    large = cv2.merge(list(crop_levels(view_picture(picture, "rgb"), window, 2 * TILE)[::-1]))
    x, y, w, h = (round(value) for value in box_in_crop(outline.box, window, 2 * TILE))
    mask = cv2.resize(outline.mask, (max(w, 1), max(h, 1))) // 128
    edges, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
    cv2.drawContours(large, edges, -1, colour)
    cv2.rectangle(large, (x - 1, y - 1), (x + w, y + h), colour, 2)
    return np.asarray(cv2.resize(large, (TILE, TILE), interpolation=cv2.INTER_AREA))
