"""Running one op on arrays, for the tests of windows and sampling."""

import numpy as np
from single_op import accepted, apply


def values(op, *inputs, **options):
    """As `apply`, where floats that are not yet arrays are float32."""
    floats = [isinstance(x, list | float) and np.asarray(x).dtype == float for x in inputs]
    return apply(op, *(np.float32(x) if is_float else x for x, is_float in zip(inputs, floats)), **options)


def value(op, *inputs, **attrs):
    return values(op, *inputs, **attrs)[0]


def result(op, *inputs, **attrs):
    return value(op, *inputs, **attrs).data


def accepts(expected, actual):
    """Whether `tolerance: auto` passes every element."""
    return bool(accepted(expected, np.reshape(np.asarray(actual), expected.shape)).all())
