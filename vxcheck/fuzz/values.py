"""Values at which arithmetic goes wrong: wide magnitudes, the points of overflow, a type's limits and long runs."""

from __future__ import annotations

from typing import Literal

import numpy as np

from vxcheck.ir.draw import Draw
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.generate import Random, generate, in_runs

Style = Literal["usual", "runs", "limits", "magnitudes", "overflows", "offset"]
STYLES: dict[Style, float] = {"usual": 12, "runs": 1.5, "limits": 2, "magnitudes": 2.5, "overflows": 2, "offset": 0.5}
QUANTISED_STYLES = 3
"""Only the first so many suit a quantised case, whose scales would otherwise lie too far apart for fixed point."""
_MODERATE = 1000
"""The most for an op that adds and multiplies its operands: a correct float32 kernel cannot overflow with it."""


def restyled(
    d: Draw, style: Style, usual: Array, dtype: DType, seed: int, low: float | None, high: float | None, special: bool
) -> Array:
    """Other values in place of the `usual` ones, within the range that the op asked for."""
    if style == "runs":
        return in_runs(usual, seed)
    if not (dtype.is_float or dtype.is_integer):
        return np.full_like(usual, d.flag()) if style == "limits" else usual
    is_free = special or (dtype.is_integer and dtype.bits <= 8)
    is_open = low is None or high is None
    if is_free and style == "magnitudes" and dtype.is_float and not d.flag():
        reach = d.choice((2.0**8, 2.0**20))
    elif is_free:
        reach = np.inf
    else:
        reach = 8 if style == "limits" else 100 if dtype.is_integer else d.choice((_MODERATE, 100, 2.0**-6))
    bottom = max(dtype.min, min(-reach, high or 0) if low is None else low)
    top = min(dtype.max, max(reach, bottom) if high is None else high)
    if style == "limits":
        ends = d.choice(((top, top), (bottom, bottom), (bottom, top)))
        return generate(Random("limits", *ends), seed, dtype, usual.shape)
    if style == "magnitudes" or (style == "overflows" and is_open):
        return generate(Random(style, bottom, top), seed, dtype, usual.shape)
    if style == "offset" and dtype.is_float and low is None and high is None:
        # A variance taken as the difference of two large sums loses these.
        centre = min(d.choice((100, _MODERATE)), dtype.max / 2) * (-1 if dtype.min < 0 and d.flag() else 1)
        return generate(Random("uniform", centre - 4, centre + 4), seed, dtype, usual.shape)
    return usual
