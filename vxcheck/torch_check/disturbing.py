"""Random errors, added in place to float64 tensors. The user's random state is never touched."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
from torch import Tensor

from vxcheck.bounds.noise import ROUNDING
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import DType

_UNIFORM = math.sqrt(3)
"""The limit of a uniform variable whose RMS is 1."""
_PIECE = {"cpu": 1 << 17}
_DEVICE_PIECE = 1 << 20


@cache
def format_of(dtype: torch.dtype) -> DType:
    return dtypes.named(str(dtype.to_real() if dtype.is_complex else dtype).removeprefix("torch."))


def piece_size(tensor: Tensor) -> int:
    """Small enough for a CPU's cache, or for a GPU's temporaries to count for little."""
    return _PIECE.get(tensor.device.type) or max(_DEVICE_PIECE, tensor.numel() // 32)


def pieces(first: Tensor, *others: Any, most: int = 0) -> Iterator[tuple[Any, ...]]:
    """Matching views of `first` and of what broadcasts to it. Numbers are passed along."""
    most = most or piece_size(first)
    if first.numel() <= most:
        yield first, *others
        return
    every = [first, *(x.expand(first.shape) if isinstance(x, Tensor) else x for x in others)]
    rows = most // (first.numel() // len(first))
    for start in range(0, len(first), rows or 1):
        at = slice(start, start + rows) if rows else start
        yield from pieces(*(x[at] if isinstance(x, Tensor) else x for x in every), most=most)


def binade(x: Tensor, dtype: DType) -> Tensor:
    """The power of two that sets the spacing of `dtype` around the float64 values `x`."""
    return (x.view(torch.int64) & (0x7FF << 52)).view(torch.float64).clamp_(dtype.tiny, dtype.max)


class Disturbance:
    """The errors of one disturbed copy. Sizes are RMS values."""

    def __init__(self, seed: int) -> None:
        self.seed, self.numbers = seed, random.Random(seed)
        self._generators: dict[torch.device, torch.Generator] = {}
        self._grids: dict[Any, tuple[float, int]] = {}

    def uniform(self, like: Tensor, middle: float = 0.0, size: float = 1.0, dtype: Any = torch.float32) -> Tensor:
        if like.device not in self._generators:
            self._generators[like.device] = torch.Generator(like.device).manual_seed(self.seed)
        values = torch.empty(like.shape, dtype=dtype, device=like.device)
        reach = size * _UNIFORM
        return values.uniform_(middle - reach, middle + reach, generator=self._generators[like.device])

    def number(self) -> float:
        return self.numbers.uniform(-_UNIFORM, _UNIFORM)

    def scale(self, y: Tensor, size: Tensor | float, gain: float = 0.0) -> Tensor:
        """Relative errors. `gain` is the size of a further one that all elements share."""
        middle = 1 + gain * self.number()
        if y.is_complex():
            return self.add(y.mul_(middle), y.abs() * size)
        for part, own in pieces(y, size):
            if isinstance(own, Tensor):
                part.mul_(self.uniform(part, dtype=torch.float64).mul_(own).add_(middle))
            else:
                part.mul_(self.uniform(part, middle, own, torch.float64))
        return y

    def add(self, y: Tensor, size: Tensor | float) -> Tensor:
        """Absolute errors, whose size must be finite."""
        if y.is_complex():
            self.add(torch.view_as_real(y), size[..., None] if isinstance(size, Tensor) else size)
            return y
        for part, own in pieces(y, size):
            if isinstance(own, Tensor):
                part.addcmul_(self.uniform(part), own)
            else:
                part.add_(self.uniform(part), alpha=own)
        return y

    def shift(self, y: Tensor, dtype: DType, addend: Tensor | float) -> Tensor:
        """The errors of rounding `y`, the sum of narrow values and an addend that many of them share.

        The narrow values lie on the result's grid, so the error is that of rounding the addend, and is shared too.
        """
        errors = self.uniform(addend).mul_(addend != 0) if isinstance(addend, Tensor) else self.number() * bool(addend)
        for part, error in pieces(y, errors * (ROUNDING * 2.0**-dtype.fraction)):
            part.add_(binade(part, dtype).mul_(error))
        return y

    def round(self, y: Tensor, dtype: DType, key: Any = None, always: bool = False) -> Tensor:
        """The errors of rounding to a type narrower than float32. Calls with one `key` round alike.

        The error is a sawtooth of the value, as a real rounding's is, but with a random period and phase. So equal
        and nearly equal values err alike, and their errors do not cancel in a sum. Values that the type holds stay
        as they are, unless `always`.
        """
        grid = 1 + self.numbers.random(), self.numbers.randrange(-(1 << 31), 1 << 31)
        stretch, phase = grid if key is None else self._grids.setdefault(key, grid)
        dropped = dtypes.FLOAT32.fraction - dtype.fraction
        # The product wraps around in 32 bits. An even factor gives x and -x the same tooth.
        factor = 2 * int(stretch * 2 ** (31 - dropped))
        for (part,) in pieces(y):
            bits = part.float().view(torch.int32)
            tooth = (bits * factor).add_(phase)
            if not always:
                tooth.mul_((bits & ((1 << dropped) - 1)).clamp_(max=1))
            power = (bits & -(1 << 23)).view(torch.float32).nan_to_num_(0, 0, 0)
            if dtype.emin > dtypes.FLOAT32.emin:
                # Subnormals have a fixed spacing, yet no error exceeds the value itself.
                size = power.abs()
                power = (size * 2.0 ** (dtype.fraction + 2)).clamp_(max=dtype.tiny).maximum(size).copysign_(power)
            part.addcmul_(power, tooth, value=2.0 ** -(32 + dtype.fraction))
        return y
