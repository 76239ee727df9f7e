"""The 256 levels of an int8 activation, and the levels of int8 weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Range = tuple[float, float]
Ranges = Mapping[str, Range]
Array = NDArray[np.float32]

CALIBRATION_CROPS = 1024
CALIBRATION_FRAMES = 100
SMALLEST_SPAN = 1e-4


@dataclass(frozen=True)
class Grid:
    """Level q, from 0 to 255, stands for (q - zero_level) * step. Zero is always a level."""

    step: float
    zero_level: int

    @classmethod
    def covering(cls, value_range: Range) -> Self:
        low, high = min(value_range[0], 0.0), max(value_range[1], 0.0)
        step = max(high - low, SMALLEST_SPAN) / 255
        return cls(step, round(-low / step))

    @property
    def bounds(self) -> Range:
        return -self.zero_level * self.step, (255 - self.zero_level) * self.step

    def snap(self, values: Array) -> Array:
        return np.asarray(np.round(np.clip(values, *self.bounds) / self.step) * self.step)


def quantize_per_channel(
    kernel: Array, axis: int, top: int = 127
) -> tuple[NDArray[np.int8], Array]:
    """Symmetric levels within ±`top`, and a step for each channel that broadcasts against them."""
    others = tuple(other for other in range(kernel.ndim) if other != axis % kernel.ndim)
    steps = np.maximum(np.abs(kernel).max(axis=others, keepdims=True), SMALLEST_SPAN) / top
    return np.round(kernel / steps).astype(np.int8), steps


def balance_rounding(levels: NDArray[np.int8], exact: Array) -> NDArray[np.int8]:
    """Rounds a few taps the other way, so that each window's errors cancel (Guo et al., 2022).

    Both are (outputs, inputs, height, width). Neighbouring values are alike, so what reaches the
    output is mostly the sum of a window's errors.
    """
    errors = (levels - exact).reshape(*levels.shape[:2], -1)
    excess = np.round(errors.sum(axis=-1, keepdims=True))
    ranks = np.argsort(np.argsort(-np.sign(excess) * errors, axis=-1), axis=-1)
    changes = np.sign(excess) * (ranks < np.abs(excess))
    return np.asarray(levels - changes.reshape(levels.shape), np.int8)
