"""Objects cut from stills, to be bent, recoloured and pasted elsewhere."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.result import Box
from moetrack.training.data.shots import THERMAL, Photograph, Pixels, Pose, Random, SimulatedThermal

LEAST_AREA = 100
KNOTS = np.stack(np.meshgrid(*[np.linspace(-1, 1, 4)] * 2), -1)


@dataclass(frozen=True)
class Cutout:
    pixels: Pixels
    opacity: NDArray[Any]
    """uint8, touching all four edges."""
    has_thermal: bool

    @property
    def aspect(self) -> float:
        return float(self.opacity.shape[1] / self.opacity.shape[0])

    def with_pixels(self, pixels: Pixels) -> "Cutout":
        return Cutout(pixels, self.opacity, self.has_thermal)

    def warmed(self, warmth: SimulatedThermal) -> "Cutout":
        """Given a temperature, unless a thermal camera recorded one."""
        return self if self.has_thermal else self.with_pixels(warmth.added_to(self.pixels.copy()))

    def mirrored(self) -> "Cutout":
        return Cutout(cv2.flip(self.pixels, 1), cv2.flip(self.opacity, 1), self.has_thermal)

    def bent(self, random: Random, pose: Pose, amount: float) -> "Cutout":
        """Turned, and deformed by a smooth random field, as a body is when it moves or turns away."""
        height, width = self.opacity.shape
        matrix = pose.matrix
        reach = np.abs(matrix) @ (width, height) * (0.5 + 0.15 * amount) + 2
        size = math.ceil(2 * reach[0]), math.ceil(2 * reach[1])
        # The centres of a 4x4 grid of knots; each is sent to its place in the original, then nudged.
        knots = (KNOTS * reach) @ np.linalg.inv(matrix).T
        knots += (width / 2, height / 2) + random.normal(0, 0.09 * amount, knots.shape) * (width, height)
        spread = np.array([[3 / (size[0] - 1), 0, 0], [0, 3 / (size[1] - 1), 0]])
        field = cv2.warpAffine(
            knots.astype(np.float32),
            spread,
            size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        no_second_map: Any = None
        pixels = cv2.remap(self.pixels, field, no_second_map, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return (
            _trimmed(pixels, cv2.remap(self.opacity, field, no_second_map, cv2.INTER_LINEAR), self.has_thermal) or self
        )

    def paste(self, canvas: Pixels, box: Box, opacity: float = 1.0) -> Box:
        """Draw it over `box`, rounded to whole pixels, and return that."""
        x, y, w, h = round(box[0]), round(box[1]), max(round(box[2]), 2), max(round(box[3]), 2)
        left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, canvas.shape[1]), min(y + h, canvas.shape[0])
        if left < right and top < bottom:
            inside = np.s_[top - y : bottom - y, left - x : right - x]
            cover = cv2.resize(self.opacity, (w, h))[inside].astype(np.float32) * np.float32(opacity / 255)
            under = canvas[top:bottom, left:right]
            under[:] = cv2.blendLinear(cv2.resize(self.pixels, (w, h))[inside], under, cover, 1 - cover)
        return x, y, w, h


def any_warmth(random: Random) -> SimulatedThermal:
    level = random.uniform(140, 240) if random.random() < 0.7 else random.uniform(15, 140)
    spread = random.uniform(10, 70)
    return SimulatedThermal(random, max(level - spread, 0), min(level + spread, 255))


def _trimmed(pixels: Pixels, opacity: NDArray[Any], has_thermal: bool) -> Cutout | None:
    x, y, w, h = cv2.boundingRect((opacity > 100).astype(np.uint8))
    inside = np.s_[y : y + h, x : x + w]
    return Cutout(pixels[inside].copy(), opacity[inside].copy(), has_thermal) if min(w, h) >= 3 else None


def cut_out(photograph: Photograph, masks: Iterable[NDArray[np.uint8]], extent: float) -> list[Cutout]:
    """The masked objects, shrunk until they are no larger than `extent` pixels."""
    cutouts = []
    pixels = cv2.cvtColor(
        photograph.visible, cv2.COLOR_GRAY2BGRA if photograph.visible.ndim == 2 else cv2.COLOR_BGR2BGRA
    )
    if photograph.thermal is not None:
        pixels[..., THERMAL] = np.atleast_3d(photograph.thermal)[..., 0]
    for mask in masks:
        x, y, w, h = cv2.boundingRect(mask)
        if cv2.countNonZero(mask) < max(LEAST_AREA, 0.2 * w * h) or max(w, h) > 6 * min(w, h):
            continue
        shrink = min(1.0, extent / math.sqrt(w * h))
        size = round(w * shrink), round(h * shrink)
        picture, opacity = (
            cv2.resize(layer[y : y + h, x : x + w], size, interpolation=cv2.INTER_AREA) for layer in (pixels, mask)
        )
        if cutout := _trimmed(picture, cv2.GaussianBlur(opacity, (3, 3), 0.6), photograph.thermal is not None):
            cutouts.append(cutout)
    return cutouts
