"""The words for what a user's kernel did wrong, whichever route it ran by."""

from __future__ import annotations

import math

import numpy as np

from vxcheck.engines.base import Failed
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.formats import raw
from vxcheck.formats.c_form import REJECTED, SUCCESS, UNSUPPORTED
from vxcheck.tensor.dtypes import BOOL, Array
from vxcheck.tensor.tensor import TensorType

Fault = tuple[str, str]


NO_STRIDES = "the kernel does not ask for strides with vxc_strided"


def _distance(name: str, reach: int) -> str:
    """`reach` is negative before the tensor and positive after it."""
    side = "before the start" if reach < 0 else "past the end"
    return f"{abs(reach):,} byte{'s' * (abs(reach) > 1)} {side} of {name}"


def overrun(name: str, reach: int) -> Fault:
    return "overrun", f"overrun: wrote up to {_distance(name, reach)}"


def overread(name: str, reach: int) -> Fault:
    remedy = "; if it is meant to, state over_read in a profile" if 0 < reach <= 128 else ""
    return "overread", f"overread: read {_distance(name, reach)}{remedy}"


def modified(name: str) -> Fault:
    return "input_modified", f"the kernel modified its input {name}"


def check_code(code: int, op: str, reason: str = "") -> None:
    if code == UNSUPPORTED:
        raise Unsupported(reason or f"the kernel returned {code} for {op}")
    if code == REJECTED:
        raise Rejected(reason or f"the kernel returned {code}")
    if code != SUCCESS:
        meaning = f": {reason}" if reason else f"; 0 is success, {UNSUPPORTED} unsupported and {REJECTED} rejected"
        raise Failed(f"the kernel returned {code}{meaning}")


def decode(name: str, data: Array, type_: TensorType, unwritten: Array | None, found: list[Fault]) -> Array | None:
    """An output from its bytes. If they are no tensor of its type, the reason is added to `found`."""
    dtype, shape = type_.dtype, type_.shape or ()
    if unwritten is not None and (dtype.bits < 8 or dtype is BOOL) and data.size == unwritten.size:
        # The poison is no value of these types.
        data = np.where(unwritten.reshape(-1), np.uint8(0), data)
    try:
        if dtype is BOOL and data.size and data.max() > 1:
            raise InputError(f"holds the byte {data.max()}; write a bool as 0 or 1")
        return raw.decode(data, dtype, shape)
    except InputError as error:
        needed = math.prod(shape) * dtype.itemsize
        kind = "short" if data.size < needed else "overrun" if data.size > needed else "unreadable"
        found.append((kind, f"{name} {'is short: it ' if kind == 'short' else ''}{error.message}"))
        return None
