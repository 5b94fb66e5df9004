"""How well any linear predictor could centre a target, given true boxes and a gimbal that moves in no time."""

import math
from collections.abc import Sequence

import numpy as np

from moetrack.runtime.geo.attitude import Vector

_MEMORY = 0.5
"""Seconds of past motion that it uses."""


def ideal_offsets(paths: Sequence[Vector], fps: float, delay: float) -> list[Vector]:
    """What is left of each path, [frames, 2] with NaN where absent, after predicting it `delay` seconds ahead.

    The weights are fitted to these very paths by least squares, which no controller could do.
    """
    ahead, taps = math.ceil(delay * fps - 1e-9), round(_MEMORY * fps)
    pasts, futures = [], []
    for path in paths:
        known = np.flatnonzero(np.isfinite(path[:, 0]))
        # Before its start, and while it is absent, a target is taken to be where it was last seen.
        held = path[known[(np.searchsorted(known, np.arange(-ahead - taps, len(path)), "right") - 1).clip(0)]]
        pasts.append(np.lib.stride_tricks.sliding_window_view(np.diff(held, axis=0), taps, axis=0)[: len(path)])
        futures.append(path - held[taps:-ahead])
    past, future = np.concatenate(pasts).reshape(-1, taps), np.concatenate(futures).ravel()
    weights = np.linalg.lstsq(past[np.isfinite(future)], future[np.isfinite(future)], rcond=None)[0]
    return [future - past @ weights for past, future in zip(pasts, futures, strict=True)]
