"""What happened between two thumbnails that optical flow could not relate: a jump, a change of lens, or a cut."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.stream.camera_motion import estimate_motion
from moetrack.runtime.stream.similarity import IDENTITY, Similarity
from moetrack.runtime.stream.thumbnail import Thumbnail

MIN_DETAIL = 1.0
"""In grey levels. With less, such as under an empty sky, nothing can be said."""
SAME_VIEW = 0.2
"""The correlation of two frames' detail. Unrelated pictures stay under it, and most neighbouring frames reach it."""
SAME_TONES = 8
"""In grey levels."""
ZOOMS = 1.13 ** np.arange(16)


class Match(NamedTuple):
    significance: float
    """Fisher's z of the correlation, times the root of the pixels compared, since small patches fit by chance."""
    motion: Similarity


def find_jump(before: Thumbnail, after: Thumbnail) -> Similarity | None:
    """A shift too long for the flow, from phase correlation; the flow then confirms and refines it."""
    (right, down), _ = cv2.phaseCorrelate(_detail(before), _detail(after))
    right, down = round(right), round(down)
    rest = estimate_motion(np.roll(before, (down, right), (0, 1)), after)
    return rest and rest.after(Similarity(1, complex(right, down)))


def is_same_view(before: Thumbnail, after: Thumbnail) -> bool:
    """Also true if either is too plain to tell."""
    old, new = _detail(before), _detail(after)
    energies = float(np.vdot(old, old)), float(np.vdot(new, new))  # Detail has no mean.
    is_plain = min(energies) < MIN_DETAIL**2 * old.size
    return is_plain or float(np.vdot(old, new)) >= SAME_VIEW * math.sqrt(math.prod(energies))


def has_same_tones(before: Thumbnail, after: Thumbnail) -> bool:
    """By the earth mover's distance of their histograms, which a swing of the camera hardly changes."""
    return bool(cv2.absdiff(np.sort(before, None, "stable"), np.sort(after, None, "stable")).mean() < SAME_TONES)


def relocate(before: Thumbnail, after: Thumbnail) -> Similarity:
    """The best place for either picture in the other, at any zoom."""
    closer, wider = _find_inside(after, before), _find_inside(before, after)
    return max(closer._replace(motion=closer.motion.inverse), wider, key=lambda match: match.significance).motion


def _find_inside(narrow: Thumbnail, wide: Thumbnail) -> Match:
    scene = _detail(wide)
    return max((_match(narrow, scene, zoom) for zoom in ZOOMS), key=lambda match: match.significance)


def _match(narrow: Thumbnail, scene: NDArray[np.float32], zoom: float) -> Match:
    small = cv2.resize(narrow, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
    # A margin leaves room for the view to have moved, where the zoom alone leaves none.
    top, left = (
        max(length - round(0.6 * whole), 0) // 2 for length, whole in zip(small.shape, scene.shape, strict=True)
    )
    patch = _detail(small)[top : small.shape[0] - top, left : small.shape[1] - left]
    if patch.std() < MIN_DETAIL:
        return Match(0, IDENTITY)
    _, correlation, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(scene, patch, cv2.TM_CCOEFF_NORMED))
    return Match(
        math.atanh(min(correlation, 0.999)) * math.sqrt(patch.size), Similarity(1 / zoom, complex(x - left, y - top))
    )


def _detail(picture: NDArray[np.generic]) -> NDArray[np.float32]:
    """Band-passed, because any two pictures with a sky above and ground below correlate."""
    levels = picture.astype(np.float32)
    return np.asarray(cv2.GaussianBlur(levels, (0, 0), 1) - cv2.blur(levels, (11, 11)), np.float32)
