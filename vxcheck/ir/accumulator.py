"""The integer accumulator that a quantised kernel holds for a result."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.requantise import ONE, Term


class Accumulator(NamedTuple):
    """Says that a value is a whole number of counts, each worth `scale / divisor`. Both broadcast against it."""

    scale: Array
    divisor: Array = ONE
    bits: int = 8
    """Of the widest operand."""
    wide: bool = False
    """Whether kernels sum in 64 bits."""
    flaw: str = ""
    """Why the counts are not whole, so that no named rule applies to them."""
    terms: tuple[Term, Term] | None = None
    """For a sum of two tensors, which has no one scale."""
    raw: bool = True
    """False once it has been computed, as opposed to moved, from stored integers."""
    clamp: tuple[float, float] | None = None
    """The real limits of a Clip. They are its only flaw, and kernels apply them after rounding."""
    pooled: bool = False
    """Whether it is the mean of a sliding window, which TFLite takes of the stored values."""
    excess: Array | None = None
    """From a hook: how far the result is above its counts, because the scale of its bias was rounded to float32."""

    def counts(self, real: Array) -> Array:
        return np.rint(real * (self.divisor / self.scale))
