"""Hybrid layers, which dynamic-range quantisation makes: float activations and quantised weights."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from vxcheck.bounds.noise import ROUNDING
from vxcheck.ir.call import Call, Noise
from vxcheck.ir.value import Value
from vxcheck.reference.allowance import allowing
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import FLOAT64, Array


def layer_of(
    ops: Builder,
    call: Call,
    linear: Callable[..., Value],
    axes: tuple[int, ...],
    x: Value,
    w: Value,
    *bias: Value | None,
) -> Value:
    """`linear(ops, x, w, *bias)`. A hybrid kernel first rounds `x` to int8, with one scale over `axes`."""
    y = linear(ops, x, w, *bias)
    if call.operand(0).quantised or not call.operand(1).quantised:
        return y

    def product(a: Array, b: Array) -> Array:
        return linear(Builder(), Value(a, FLOAT64), Value(b, FLOAT64)).data

    def noise() -> Noise:
        steps = np.broadcast_to(np.abs(x.data).max(axes, keepdims=True, initial=0) / 127, x.shape)
        # Equal inputs, as in a flat part of an image, have equal errors, which meet the sum of the weights.
        return Noise([(ROUNDING * np.sqrt(product(steps**2, w.data**2)), y.data)], np.abs(product(steps, w.data)) / 2)

    return allowing(ops, y, noise)
