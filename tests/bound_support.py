"""Values with stated limits, and calls on them, as error rules see both."""

import numpy as np

from vxcheck.ir import registry
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import Builder, bind
from vxcheck.tensor.dtypes import FLOAT32


def value(data, dtype=FLOAT32):
    return Value(np.asarray(data, dtype.wide), dtype)


def inexact(data, low, high, dtype=FLOAT32):
    return Value(np.asarray(data, dtype.wide), dtype, Bound(np.asarray(low, dtype.wide), np.asarray(high, dtype.wide)))


def called(name, *operands, accumulator=None, **attrs):
    """The call, with its results."""
    call = bind(registry.lookup(name, 21), operands, attrs, 1, (), 21, accumulator)
    Builder().apply(call)
    return call


def limits(bound):
    """Each interval as [lows, highs]."""
    return [[np.asarray(end).tolist() for end in interval] for interval in (bound[:2], *bound.also)]
