"""Reading operands that hold axes, sizes or one number, and refusing those that make no sense."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from vxcheck import limits
from vxcheck.errors import Rejected
from vxcheck.tensor.dtypes import Array


def axis_of(axis: int, rank: int, name: str = "axis") -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        allowed = f"in [{-rank}, {rank - 1}]" if rank else "an axis of the tensor, which has none"
        raise Rejected(f"{name} must be {allowed}, not {axis}")
    return axis % rank


def axes_of(axes: Iterable[int], rank: int, name: str = "axes") -> list[int]:
    """Distinct axes, counted from the front, in the order given."""
    found = [axis_of(axis, rank, name) for axis in axes]
    if len(set(found)) != len(found):
        raise Rejected(f"{name} must not repeat an axis, as {found} does")
    return found


def vector(x: Array, name: str, length: int | None = None) -> list[Any]:
    """A 1-D operand as Python numbers, which cannot overflow."""
    if x.ndim != 1 or (length is not None and len(x) != length):
        wanted = "be 1-D" if length is None else f"have shape [{length}]"
        raise Rejected(f"{name} must {wanted}, not of shape {list(x.shape)}")
    return list(x.tolist())


def scalar(x: Array, name: str) -> Any:
    """The one value of an operand, as a Python number."""
    if x.size != 1:
        raise Rejected(f"{name} must hold one value, not shape {list(x.shape)}")
    return x.item()


def shaped(x: Array, name: str, *shape: int) -> Array:
    """`x`, which must have that shape."""
    if x.shape != shape:
        raise Rejected(f"{name} must have shape {list(shape)}, not {list(x.shape)}")
    return x


def allocatable(shape: Sequence[int], itemsize: int = 8) -> tuple[int, ...]:
    """A shape that came from a case's values, checked before anything of that size is made."""
    if len(shape) > limits.RANK:
        raise Rejected(f"the result would have rank {len(shape)}, past the limit of {limits.RANK}")
    if min(shape, default=0) < 0:
        raise Rejected(f"the result's sizes cannot be negative, as in {list(shape)}")
    # An empty result may still need index arrays as long as its other axes.
    if math.prod(filter(None, shape)) * itemsize > limits.TENSOR_BYTES:
        raise Rejected(f"a result of shape {list(shape)} is past the limit of {limits.TENSOR_BYTES >> 30} GiB")
    return tuple(shape)
