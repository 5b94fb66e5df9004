"""Finds what is drawn over a patch of a picture: thin strokes that are symmetric, or stay put while the scene moves.

Patches are B, G, R. A mask is 255 where it is set, as OpenCV's are.
"""

from collections.abc import Sequence
from functools import reduce
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native

Patch = NDArray[np.uint8]
Mask = NDArray[np.uint8]

TOO_THICK = np.ones((7, 7), np.uint8)
"""No stroke holds a square of this size."""
NEIGHBOURS = np.ones((3, 3), np.uint8)
SAME_COLOUR, CONTRAST = 16, 32
"""In levels of any channel: the most that compression changes paint, and the least by which a stroke stands out."""
DARK, BRIGHT = 16, 192
"""Text is drawn to be seen. Strokes whose strongest channel lies between these are taken for the scene."""
MIN_STROKE, MIN_RETICLE = 8, 24
"""In pixels."""
MIN_OUTSIDE = 0.2
"""The share of a shape that must lie clear of the targets. With less, it may be a target that is held still."""
MIN_CHANGED = 0.15
"""The share of a shape's surroundings whose change shows that the target moves under it."""
MIN_CONTRADICTING = 0.3
"""The share of a stroke that the scene's motion must fail to explain. A line along the motion stays put anyway."""


def matches(patch: Patch, other: Patch, tolerance: int = SAME_COLOUR) -> Mask:
    return _native.find_matches(patch, other, tolerance)


def find_reticle(patch: Patch) -> Mask | None:
    """Strokes of one colour that are mirrored both ways about the middle of a patch with even sides."""
    strokes = _native.find_strokes(patch, CONTRAST)
    # The middle is either between four pixels, or the pixel after that.
    seeds, part = max(
        (
            (_native.find_mirrored(patch[part], strokes[part], SAME_COLOUR), part)
            for part in (np.s_[:, :], np.s_[1:, 1:])
        ),
        key=lambda found: np.count_nonzero(found[0]),
    )
    if np.count_nonzero(seeds) < MIN_RETICLE:
        return None
    painted = _coloured_like(patch[part], seeds)
    painted &= ~cast(Mask, cv2.morphologyEx(painted, cv2.MORPH_OPEN, TOO_THICK))
    near = grown(painted)  # Curves are not drawn quite symmetrically.
    painted &= near[::-1] & near[:, ::-1] & near[::-1, ::-1]
    reticle = np.zeros_like(strokes)
    reticle[part] = _shapes(painted, [(seeds, 0.25)])
    return reticle if cv2.countNonZero(reticle) >= MIN_RETICLE else None


def may_be_target(shape: Mask, targets: Mask, patch: Patch, earlier: Patch | None) -> bool:
    """Whether a shape could be a target that is held still in the middle, or a marking on one."""
    if _share(shape, ~targets) >= MIN_OUTSIDE:
        return False
    fills_box = np.prod(cv2.boundingRect(shape)[2:]) > cv2.countNonZero(targets) / 2
    if fills_box or earlier is None:
        return True
    around = grown(shape, 2) & ~shape
    return _share(around, ~matches(patch, earlier)) < MIN_CHANGED


def find_still_strokes(patches: Sequence[Patch], shift: tuple[int, int], targets: Mask) -> Mask | None:
    """Strokes that are the same in all patches, although the scene moved by `shift` between the last two."""
    *earlier, latest = patches
    still, black = reduce(np.bitwise_and, (matches(one, latest) for one in earlier)), np.zeros_like(latest)
    strokes = still & (matches(latest, black, DARK) | ~matches(latest, black, BRIGHT))
    if np.count_nonzero(strokes) >= MIN_STROKE:
        strokes &= _native.find_strokes(latest, CONTRAST)
    if np.count_nonzero(strokes) < MIN_STROKE:
        return None
    expected = np.roll(earlier[-1], shift[::-1], (0, 1))
    # Something else must have changed close by, or it may be a distant part of the scene that moves less.
    contradicting = ~matches(expected, latest, 2 * CONTRAST) & grown(~still, 2)
    found = _shapes(strokes, [(contradicting, MIN_CONTRADICTING), (~targets, MIN_OUTSIDE)])
    if not cv2.countNonZero(found):
        return None
    # A target that is held still may touch a stroke, and has not its colour.
    return found & (~targets | _coloured_like(latest, found & ~targets))


def grown(mask: Mask, pixels: int = 1) -> Mask:
    return cast(Mask, cv2.dilate(mask, NEIGHBOURS, iterations=pixels))


def _share(mask: Mask, other: Mask) -> float:
    return cv2.countNonZero(mask & other) / cv2.countNonZero(mask)


def _coloured_like(patch: Patch, samples: Mask) -> Mask:
    """The pixels of a colour that is common among the samples and rare elsewhere, unlike the gaps between strokes."""
    among, everywhere = (cv2.calcHist([patch], [0, 1, 2], mask, [8] * 3, [0, 256] * 3) for mask in (samples, None))
    colours = patch[samples > 0]
    common = colours[(colours >> 5) @ np.array([64, 8, 1]) == np.argmax(among**2 / np.sqrt(everywhere + 1))]
    colour = np.sort(common, axis=0)[len(common) // 2].astype(float)
    return cast(Mask, cv2.inRange(patch, colour - CONTRAST, colour + CONTRAST))


def _shapes(mask: Mask, conditions: Sequence[tuple[Mask, float]]) -> Mask:
    """The connected parts that are large enough, and have at least the given share in each of the other masks."""
    count, labels = cv2.connectedComponents(mask)
    pixels = np.flatnonzero(mask > 0)
    owners = labels.ravel()[pixels].astype(np.intp)
    areas = np.bincount(owners, minlength=count)
    accepted = areas >= MIN_STROKE
    for other, share in conditions:
        accepted &= np.bincount(owners, other.ravel()[pixels] > 0, count) >= share * areas
    found = np.zeros(mask.shape, np.uint8)
    found.ravel()[pixels[accepted[owners]]] = 255
    return found
