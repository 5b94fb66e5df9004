"""Measures what each layer reads, and chooses how to fit that and its weights into 8 bits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from moetrack.calibration.layers import Layer
from moetrack.calibration.watching import Tensor
from moetrack.runtime.result import Int8Target

WEIGHT_LIMIT: dict[Int8Target, int] = {"cpu": 64, "tensorrt": 127}
"""Without VNNI, x86 adds pairs of products in 16 bits, and 2 * 255 * 64 is the most that fits."""
SMALLEST_STEP = float(np.finfo(np.float16).tiny)
STRENGTHS = (0.3, 0.5, 0.7)
"""SmoothQuant's alpha: how much of an outlying channel's range moves into the weights."""
WORTH_A_PASS = 0.7
"""Where no norm can absorb it, smoothing costs a pass over the input, and must cut the squared error to this share."""
KEPT_ROWS = 256
SYMMETRIC = 128


class Activations:
    """The range of each of a layer's input channels, and a fixed number of its rows, drawn evenly from all seen."""

    def __init__(self, layer: Layer) -> None:
        channels = len(layer.weights)
        self.low, self.high = np.full(channels, np.inf, np.float32), np.full(channels, -np.inf, np.float32)
        self.rows = np.empty((0, channels), np.float32)
        self.largest_output = 0.0
        self._tickets = np.empty(0)
        self._random = np.random.default_rng(0)

    def add(self, rows: Tensor) -> None:
        self.low, self.high = np.minimum(self.low, rows.min(0)), np.maximum(self.high, rows.max(0))
        tickets = np.concatenate([self._tickets, self._random.random(len(rows))])
        drawn = np.argsort(tickets)[:KEPT_ROWS]
        self.rows, self._tickets = np.concatenate([self.rows, rows])[drawn], tickets[drawn]


@dataclass(frozen=True)
class Scales:
    """The layer reads round((input - shift) / smoothing / step) + zero; its weights and bias make up for the rest."""

    shift: Tensor
    smoothing: Tensor
    step: float
    zero: int
    """The unsigned byte that stands for 0."""
    weights: NDArray[np.int8]
    """[inputs, taps, outputs]."""
    weight_steps: Tensor
    """One for each output."""
    output_step: float
    """For the CPU's convolutions, which write bytes. Only what passes the ReLU counts."""

    @property
    def is_smoothed(self) -> bool:
        return bool((self.smoothing != 1).any())

    @property
    def rounded_weights(self) -> Tensor:
        return self.weights * self.weight_steps


def choose_scales(
    layer: Layer, seen: Activations, target: Int8Target, strengths: Sequence[float] = STRENGTHS
) -> Scales:
    """Of no smoothing and each of `strengths`, whichever best keeps the layer's output. Nothing seen is clipped."""
    weights = layer.weights
    # A norm's bias centres each channel for nothing.
    shift = (seen.low + seen.high) / 2 if layer.norm and strengths else np.zeros_like(seen.low)
    low, high, rows = seen.low - shift, seen.high - shift, seen.rows - shift
    # A channel that was quiet on these frames may fire on others, so each gets at least the room of a typical one.
    # Smoothing would otherwise magnify it until it clipped.
    low, high = np.minimum(low, np.median(low)), np.maximum(high, np.median(high))
    exact = rows @ weights.reshape(len(weights), -1)

    def fitted(smoothing: Tensor) -> Scales:
        step, zero = _input_grid(float((low / smoothing).min()), float((high / smoothing).max()), target)
        smoothed = weights * smoothing[:, None, None]
        steps = _as_half(np.abs(smoothed).max((0, 1)) / WEIGHT_LIMIT[target])
        integers = np.rint(smoothed / steps).astype(np.int8)
        return Scales(shift, smoothing, step, zero, integers, steps, max(seen.largest_output / 255, SMALLEST_STEP))

    def cost(scales: Scales) -> float:
        rounded = np.rint(rows / scales.smoothing / scales.step) * scales.step
        error = float(np.square(rounded @ scales.rounded_weights.reshape(len(weights), -1) - exact).mean())
        return error / WORTH_A_PASS if scales.is_smoothed and not layer.norm else error

    input_range, weight_range = _floored(np.maximum(high, -low)), _floored(np.abs(weights).max((1, 2)))
    smoothings = [input_range**strength / weight_range ** (1 - strength) for strength in strengths]
    # About 1, so that both sides stay in the range where FP16 is precise.
    return min(map(fitted, [np.ones_like(low), *(one / np.median(one) for one in smoothings)]), key=cost)


def _input_grid(low: float, high: float, target: Int8Target) -> tuple[float, int]:
    low, high = min(low, 0), max(high, 0)
    # TensorRT's grids are symmetric. Moving the input onto one takes a subtraction, which pays after a GELU.
    if target == "tensorrt" and max(high, -low) < 2 * min(high, -low):
        return float(_as_half(np.array(max(high, -low) / 127))), SYMMETRIC
    step = float(_as_half(np.array((high - low) / 254)))
    return step, int(np.ceil(-low / step))


def _as_half(steps: Tensor) -> Tensor:
    """Rounded up to what FP16 holds exactly, so that the FP16 graph has the very grid that was judged."""
    return np.nextafter(np.maximum(steps, SMALLEST_STEP).astype(np.float16), np.float16(np.inf)).astype(np.float32)


def _floored(ranges: Tensor) -> Tensor:
    """So that a dead channel does not get a smoothing without limit."""
    return np.asarray(np.maximum(ranges, max(float(np.median(ranges)) / 4, SMALLEST_STEP)))
