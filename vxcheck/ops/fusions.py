"""Declares the neighbours that runtimes fuse with an op, for the fuzzer to draw short graphs from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.traits import Trait
from vxcheck.tensor.tensor import Tensor

LAYERS = Trait.CONVOLVES | Trait.PRODUCT | Trait.NORMALISES | Trait.POOLS
"""The ops that most fusions are built around."""
_LINEAR = Trait.CONVOLVES | Trait.PRODUCT | Trait.NORMALISES | Trait.SCALES | Trait.DIVIDES


class Neighbour(NamedTuple):
    op: str
    beside: Trait | None
    """It is drawn beside an op with one of these traits; None for any op."""
    draw: Callable[[Draw, Tensor], Sample]
    """Given the tensor that the two share. A neighbour in front must give a result of that type and shape."""
    quantised: bool = False
    """Whether it can take a quantised tensor, whose scale it then keeps."""


def _pad(d: Draw, x: Tensor) -> Sample:
    begins, ends = [0] * len(x.shape), [0] * len(x.shape)
    for axis, length in list(enumerate(x.shape))[2:]:
        begins[axis] = d.integer(0, min(2, length - 1))
        ends[axis] = d.integer(0, min(2, length - 1 - begins[axis]))
    inner = x.data[tuple(slice(begin, length - end) for begin, end, length in zip(begins, ends, x.shape))]
    # Only zeros may be folded into the pads of the next op, and not always even those.
    fill = d.given(d.choice((1, 0, 3)), x.dtype) if not x.quant and d.flag(0.2) else None
    reflects = all(max(pair) < length for *pair, length in zip(begins, ends, inner.shape))
    mode = d.choice(("edge", "reflect")[: 1 + reflects]) if not fill and d.flag(0.1) else None
    return Sample([x._replace(data=inner.copy()), d.given(begins + ends), fill], {"mode": mode})


def _order(d: Draw, rank: int) -> list[int]:
    return d.permutation(rank) if rank < 2 or d.flag(0.4) else [*range(rank - 2), rank - 1, rank - 2]


def _transpose_into(d: Draw, x: Tensor) -> Sample:
    order = _order(d, len(x.shape))
    return Sample([x._replace(data=x.data.transpose(np.argsort(order)).copy())], {"perm": order or None})


def _transpose(d: Draw, x: Tensor) -> Sample:
    return Sample([x], {"perm": _order(d, len(x.shape)) or None})


def _operand_shape(d: Draw, shape: Sequence[int]) -> Sequence[int]:
    """One value, one for each channel or column, or a residual."""
    by_channel = [*shape[1:2], *[1] * (len(shape) - 2)]
    return d.choice(([], by_channel, shape[-1:], shape))


def _add(d: Draw, x: Tensor) -> Sample:
    return Sample([x, d.tensor(_operand_shape(d, x.shape), x.dtype, -2, 2)])


def _scale(d: Draw, x: Tensor) -> Sample:
    low, high = d.choice(((0.25, 3), (-3, -0.25)))
    return Sample([x, d.tensor(_operand_shape(d, x.shape), x.dtype, low, high)])


def _normalise(d: Draw, x: Tensor) -> Sample:
    # Small variances make epsilon count.
    ranges = (-2, 2), (-2, 2), (-2, 2), d.choice(((0.25, 4), (1e-3, 1e-2)))
    vectors = [d.tensor(x.shape[1:2], x.dtype, *each) for each in ranges]
    return Sample([x, *vectors], {"epsilon": d.choice((None, 1e-3, 0.1))})


def _clip(d: Draw, x: Tensor) -> Sample:
    limits = d.choice(((0, 6), (-1, 1), (1, 3), (None, 2), (-2, None), (-3, -1)))
    return Sample([x, *(None if limit is None else d.given(limit, x.dtype) for limit in limits)])


def _alone(**attrs: Sequence[Any]) -> Callable[[Draw, Tensor], Sample]:
    return lambda d, x: Sample([x], {name: d.choice(values) for name, values in attrs.items()})


BEFORE = (
    Neighbour("Pad", Trait.SLIDES, _pad, quantised=True),
    Neighbour("Transpose", Trait.PRODUCT | Trait.MOVES | Trait.SUMS, _transpose_into, quantised=True),
    Neighbour("Add", Trait.NORMALISES | Trait.CONVOLVES, _add),
    Neighbour("Mul", Trait.SUMS, _scale),
    Neighbour("Relu", Trait.POOLS | Trait.KEEPS_SCALE, _alone(), quantised=True),
)
FOLDED = (
    Neighbour("BatchNormalization", Trait.CONVOLVES | Trait.PRODUCT, _normalise),
    Neighbour("Add", _LINEAR, _add),
    Neighbour("Mul", _LINEAR, _scale),
    Neighbour("Div", _LINEAR, _scale),
)
"""What is folded into the weights and bias of the op before."""
LAST = (
    Neighbour("Relu", None, _alone(), quantised=True),
    Neighbour("Clip", None, _clip),
    Neighbour("LeakyRelu", _LINEAR, _alone(alpha=(None, 0.2, 1.5))),
    Neighbour("Sigmoid", _LINEAR, _alone()),
    Neighbour("Tanh", _LINEAR, _alone()),
    Neighbour("HardSigmoid", _LINEAR, _alone(alpha=(None, 0.125), beta=(None, 0.625))),
    Neighbour("HardSwish", _LINEAR, _alone()),
    Neighbour("Gelu", _LINEAR, _alone(approximate=(None, "tanh"))),
    Neighbour("Softmax", Trait.PRODUCT | Trait.SCALES, _alone(axis=(None, 0))),
    Neighbour("MaxPool", Trait.CONVOLVES, lambda d, x: Sample([x], {"kernel_shape": [2] * (len(x.shape) - 2)}), True),
    Neighbour("Transpose", Trait.PRODUCT | Trait.MOVES, _transpose, quantised=True),
)
NAMES = frozenset(neighbour.op for neighbour in (*BEFORE, *FOLDED, *LAST))
