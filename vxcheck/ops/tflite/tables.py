"""TFLite's lookup tables. They are built in float32, step by step as its kernels build them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from vxcheck.ops.tflite.scaling import data_type, round_away, scale, zero_point
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site
from vxcheck.tensor.dtypes import INT8, INT16, Array, DType

Function = Callable[[Array], Array]
"""From float32 to float32."""
Scaling = tuple[np.float32, int]
"""A scale and a zero point."""


def exp(x: Array) -> Array:
    """Correctly rounded, which NumPy's own float32 function is not."""
    return np.asarray(np.exp(x.astype(np.float64)), np.float32)


def _rounded(x: Array) -> Array:
    return round_away(x.astype(np.float64)).astype(np.float32)


def int8_table(function: Function, x: Scaling, y: Scaling) -> Array:
    """The result for each input from -128 to 127."""
    real = x[0] * (np.arange(INT8.min, INT8.max + 1) - x[1]).astype(np.float32)
    return np.asarray(np.clip(_rounded(function(real) * (1 / y[0])) + y[1], INT8.min, INT8.max), np.int64)


def int16_table(function: Function, x: Scaling, y: Scaling) -> Array:
    """513 points to interpolate between. Each is moved by half the error in the middle of the stretch after it."""
    (low, high), (least, most) = (
        [step * np.float32(end - zero) for end in (INT16.min, INT16.max)] for step, zero in (x, y)
    )
    step, gain = (high - low) / 512, 65536 / (most - least)
    points = low + np.arange(513, dtype=np.float32) * step
    values = function(points) * gain
    samples, middles = _rounded(values[:-1]), _rounded(function(points[:-1] + step / 2) * gain)
    errors = _rounded((values[1:] + samples) / 2) - middles
    table = np.append(samples - _rounded(errors / 2), _rounded(function(np.array([high])) * gain))
    return np.asarray(np.clip(np.nan_to_num(table), INT16.min, INT16.max), np.int64)


def interpolate(table: Array, x: Array) -> Array:
    """Look int16 values up in an `int16_table`."""
    index = 256 + (x >> 7)
    return np.asarray(table[index] + (((table[index + 1] - table[index]) * (x & 127) + 64) >> 7))


def kernel(function: Callable[..., Array], *dtypes: DType) -> Kernel:
    """That of an op which looks `function` up in a table. The function also takes the op's attributes."""

    def prepare(site: Site) -> Parameters:
        build = int8_table if data_type(site.input(), site.output, among=dtypes) is INT8 else int16_table
        x, y = ((np.float32(scale(each)), zero_point(each)) for each in (site.input(), site.output))
        return {"table": build(partial(function, **site.attrs), x, y)}

    def run(site: Site, p: Parameters, x: Array) -> Array:
        return p["table"][x - INT8.min] if site.input().dtype is INT8 else interpolate(p["table"], x)

    return Kernel(prepare, run)
