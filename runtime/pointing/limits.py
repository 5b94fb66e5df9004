"""How far and how fast a gimbal may be turned."""

import math
from dataclasses import dataclass

DEFAULT_RATE = 90
"""Degrees a second, on each axis. At 60, the limit itself left agile targets off centre."""


@dataclass(frozen=True)
class Limits:
    """In degrees. Yaw is from the vehicle's heading."""

    pitch: tuple[float, float] = (-90, 90)
    yaw: tuple[float, float] = (-math.inf, math.inf)
