"""Computing in float64 a block at a time, so that no temporary leaves the cache."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Unpack, cast

import numpy as np

from vxcheck.ir.call import Rule
from vxcheck.ir.declare import Body, Options, op
from vxcheck.ir.draw import Drawer
from vxcheck.tensor.dtypes import Array

_BLOCK = 1 << 14


def _wide(x: Array) -> Array:
    return x.astype(np.float64, copy=False) if x.dtype.kind == "f" else x


def blockwise(function: Callable[..., Array], *operands: Array, whole: int = 0) -> Array:
    """`function` of operands that broadcast, in float64, rounded to the first one's type; so it suits `unwidened`.

    The last `whole` axes are never cut, and `function` may change their sizes.
    """
    dtype = operands[0].dtype
    if max(x.size for x in operands) <= 2 * _BLOCK or whole >= operands[0].ndim:
        return np.asarray(function(*map(_wide, operands)), dtype)
    shape = np.broadcast_shapes(*(x.shape for x in operands))
    if 0 in shape:
        return np.asarray(function(*map(_wide, operands)), dtype)
    aligned = [x[(None,) * (len(shape) - x.ndim)] for x in operands]
    cut = max((axis for axis in range(len(shape) - whole) if math.prod(shape[axis:]) > _BLOCK), default=0)
    step, out = max(1, _BLOCK // math.prod(shape[cut + 1 :])), None
    for outer in np.ndindex(*shape[:cut]):
        for start in range(0, shape[cut], step):
            tile = (*(slice(i, i + 1) for i in outer), slice(start, start + step))
            block = function(
                *(_wide(x[tuple(t if n > 1 else slice(1) for t, n in zip(tile, x.shape))]) for x in aligned)
            )
            if out is None:
                out = np.empty(shape[: cut + 1] + block.shape[cut + 1 :], dtype)
            out[tile] = block
    assert out is not None
    return out


def unary_op(*, error: Rule, draw: Drawer, **options: Unpack[Options]) -> Callable[[Body], Body]:
    """Declare an ONNX op whose body is a float function of each element of its one operand."""

    def declare(body: Body) -> Body:
        @wraps(body)
        def blocked(x: Array, **attrs: Any) -> Array:
            return blockwise(partial(body, **attrs), x)

        options["unwidened"] = True
        op(error=error, draw=draw, **options)(cast(Body, blocked))
        return body

    return declare
