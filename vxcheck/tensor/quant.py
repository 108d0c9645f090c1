"""Affine quantisation: real = (stored - zero_point) * scale."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vxcheck.errors import InputError
from vxcheck.tensor.dtypes import Array, DType


def _half_up(x: Array) -> Array:
    # floor(x + 0.5) would take 0.49999999999999994 to 1.
    low = np.floor(x)
    return low + (x - low >= 0.5)


REAL_RULES: dict[str, Callable[[Array], Array]] = {
    "half_even": np.rint,
    "half_away": lambda x: np.copysign(_half_up(np.abs(x)), x),
    "half_up": _half_up,
    "toward_zero": np.trunc,
    "floor": np.floor,
}
ACCUMULATOR_RULES = (
    "tflite_double",
    "tflite_double_up",
    "tflite_single",
    "xnnpack_fp32",
    "xnnpack_rndnu",
    "xnnpack_rndnu16",
)
ROUNDINGS = (*REAL_RULES, *ACCUMULATOR_RULES)


@dataclass(frozen=True, slots=True)
class Quant:
    """Per tensor without `axis`; per channel with it; per block with `block` too.

    Scales are float32 values. `axis` is row-major and not negative. Per block, the scales are flat and row-major
    in the tensor's shape with `axis` divided by `block`. `zero_point` has one entry, or one for each scale.
    """

    scale: tuple[float, ...]
    zero_point: tuple[int, ...] = (0,)
    axis: int | None = None
    block: int | None = None
    rounding: str | None = None

    def grid(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the scales of a tensor of `shape`, before blocks are repeated."""
        if self.axis is None:
            return ()
        if self.axis >= len(shape):
            raise InputError(f"quant has axis {self.axis}, but the tensor has rank {len(shape)}; give one of its axes")
        if self.block:
            grid = tuple(-(-n // self.block) if i == self.axis else n for i, n in enumerate(shape))
        else:
            grid = tuple(n if i == self.axis else 1 for i, n in enumerate(shape))
        if len(self.scale) != (needed := math.prod(grid)):
            raise InputError(f"quant has {len(self.scale)} scales for shape {list(shape)}; give {needed}")
        return grid

    def broadcast(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Scales and zero points, as float64 arrays that broadcast against `shape`."""
        grid = self.grid(shape)

        def spread(values: tuple[float, ...]) -> Array:
            if len(values) == 1:
                return np.asarray(values[0], np.float64)
            array = np.asarray(values, np.float64).reshape(grid)
            if self.block and self.axis is not None:
                return array.take(np.arange(shape[self.axis]) // self.block, self.axis)
            return array

        return spread(self.scale), spread(self.zero_point)

    def part(self, index: Sequence[slice]) -> Quant:
        """For the elements that the slices pick, where the scales are per tensor or per channel."""
        if self.axis is None:
            return self
        channels, zero = index[self.axis], self.zero_point
        return replace(self, scale=self.scale[channels], zero_point=zero if len(zero) == 1 else zero[channels])

    def dequantise(self, stored: Array) -> Array:
        scale, zero = self.broadcast(stored.shape)
        real = np.array(stored, np.float64)
        real -= zero
        real *= scale
        return real

    def quantise(self, real: Array, dtype: DType, rule: str = "half_even") -> Array:
        """Stored integers for `real`, in `dtype.wide`. Results saturate, and NaN becomes the zero point."""
        scale, zero = self.broadcast(real.shape)
        with np.errstate(all="ignore"):
            steps = REAL_RULES[rule](real / scale)
        return saturate(np.where(np.isnan(steps), 0.0, steps) + zero, dtype)


def saturate(whole: Array, dtype: DType) -> Array:
    """Whole float64 numbers clamped to an integer type, in `dtype.wide`."""
    if dtype.bits < 64:
        return np.asarray(np.minimum(np.maximum(whole, dtype.min), dtype.max)).astype(dtype.wide)
    # The largest 64-bit integers are not float64 values.
    inside = np.asarray(np.clip(whole, float(dtype.min), np.nextafter(float(dtype.max), 0))).astype(dtype.wide)
    return np.where(whole >= float(dtype.max), dtype.wide.type(dtype.max), inside)
