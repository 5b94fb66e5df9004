"""The false colours that thermal cameras and their viewers show, from cold to hot."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

STANDARD = {
    "jet": cv2.COLORMAP_JET,
    "turbo": cv2.COLORMAP_TURBO,
    "spectrum": cv2.COLORMAP_RAINBOW,
    "hsv": cv2.COLORMAP_HSV,
    "hot": cv2.COLORMAP_HOT,
    "inferno": cv2.COLORMAP_INFERNO,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "parula": cv2.COLORMAP_PARULA,
    "ocean": cv2.COLORMAP_OCEAN,
    "twilight": cv2.COLORMAP_TWILIGHT,
}
SKETCHED = {
    "ironbow": "000000 20008c 91009d cc2a7a e85a10 f89000 fec80a ffee70 ffffff",
    "glowbow": "000000 800000 ff8000 ffff80 ffffff",
    "red heat": "000000 600000 c00000 ff8000 ffffff",
    "lava": "000000 1c3c96 00809a 6e3c82 b41e50 f02814 ff8c00 ffdc28 ffffff",
    "arctic": "0a0a78 0a1ee6 288cfa 46e6f0 5a6464 be6432 ff8c00 ffd21e fff5c8",
    "blue to red": "3b4cc0 8db0fe dddddd f4987a b40426",
    "violet to red": "8000ff 4062fa 00b4ec 40ecd4 80ffb4 c0eb8d ffb360 ff6030 ff0000",
    "rainbow": "000028 003c9b 0082d2 3caa50 c8d200 ffb414 ff3c32 ff5a78 ffebdc",
    "high-contrast rainbow": "000000 dc00dc 0000b4 00dcdc 006e00 e6e600 c80000 ffffff",
}
"""Evenly spaced R, G, B stops. Each maker has its own version of these, so they are only likenesses."""


@cache
def palettes() -> dict[str, NDArray[np.uint8]]:
    """B, G, R for each of the 256 levels."""
    levels = np.arange(256, dtype=np.uint8)
    colours = {name: np.asarray(cv2.applyColorMap(levels[None], code)[0], np.uint8) for name, code in STANDARD.items()}
    for name, text in SKETCHED.items():
        stops = np.frombuffer(bytes.fromhex(text), np.uint8).reshape(-1, 3)
        channels = [np.interp(levels, np.linspace(0, 255, len(stops)), channel) for channel in stops.T[::-1]]
        colours[name] = np.column_stack(channels).round().astype(np.uint8)
    return colours
