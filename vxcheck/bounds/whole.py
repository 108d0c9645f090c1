"""The test of a whole tensor: its errors must have the RMS, the bias and the gain that rounding gives.

An element's interval must hold the rarest error, so it is many standard deviations wide. A fault that moves every
element by two of them stays inside it, and shows only in the averages. Their limits come from disturbed copies of the
result, which also carry any correlation between elements. NumPy arrays and torch tensors both serve.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

FEWEST = 8
"""With fewer distinct values than this, averages tell no more than the intervals do."""
_QUANTILE = 4.5
"""In standard deviations: a kernel as noisy as the copies fails one limit once in 150,000 tensors."""
_RMS_MARGIN = 0.3
"""How far a real kernel's RMS may exceed the model's. Serial loops reach 1.1 in `benchmarks.verdicts`."""
_MEAN_MARGIN = 0.12
"""The bias or gain that is allowed however many elements there are, as a share of the RMS."""


class Averages(NamedTuple):
    """Averages of errors that are each divided by a scale of their own, such as the width of their interval."""

    rms: float
    bias: float
    gain: float
    """The mean error away from zero."""


def averages(errors: Any, signs: Any) -> Averages:
    """`signs` are those of the exact result."""
    # NumPy's `mean` costs three times what `sum` does on a small array.
    count = math.prod(errors.shape) or math.nan
    squares, total, away = (float(x.sum()) / count for x in (errors * errors, errors, errors * signs))
    return Averages(squares**0.5, total, away)


def student(quantile: float, freedom: int) -> float:
    """The quantile of Student's t with the same tail as a normal `quantile`, by Wallace's approximation."""
    return math.sqrt(freedom * math.expm1(quantile**2 * (freedom - 0.5) / freedom**2))


def limits(copies: Sequence[Averages], shared: Averages, distinct: int) -> Averages:
    """The most that each average may be, in absolute value.

    `copies` have random errors, and are rounded as the output is. `shared` is the most that errors of one sign add to
    each average. `distinct` counts the different values, since equal ones err alike.
    """
    count = len(copies)
    reach = student(_QUANTILE, count - 1) * math.sqrt(count / (count - 1))
    rms = math.sqrt(sum(copy.rms**2 for copy in copies) / count)
    chance = (_QUANTILE + 1) * rms / math.sqrt(distinct)

    def allowed(values: list[float]) -> float:
        mean = sum(values) / count
        deviation = math.sqrt(sum((value - mean) ** 2 for value in values) / (count - 1))
        return abs(mean) + math.hypot(max(reach * deviation, chance), _MEAN_MARGIN * rms)

    bias, gain = allowed([copy.bias for copy in copies]), allowed([copy.gain for copy in copies])
    scatter = math.sqrt(sum((copy.rms - rms) ** 2 for copy in copies) / (count - 1))
    # Where a few errors are shared by many elements, the copies' RMS has a long tail, which the means measure better.
    most = max(rms + math.hypot(max(reach * scatter, chance / 2**0.5), _RMS_MARGIN * rms), math.hypot(rms, bias))
    most = max(most, math.hypot(rms, gain))
    return Averages(math.hypot(most, shared.rms), bias + abs(shared.bias), gain + abs(shared.gain))


def excess(found: Averages, most: Averages) -> str:
    """Words for the average that is furthest beyond its limit; empty if none is."""
    ratios = [abs(value) / limit if limit else math.inf if value else 0.0 for value, limit in zip(found, most)]
    ratio = max(ratios)
    if ratio <= 1:
        return ""
    what = (
        "their RMS",
        f"their {'upward' if found.bias > 0 else 'downward'} bias",
        f"their bias {'away from' if found.gain > 0 else 'toward'} zero",
    )[ratios.index(ratio)]
    return f"the errors as a whole are not rounding noise: {what} is {ratio:.3g} times its limit"
