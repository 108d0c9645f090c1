"""The size of rounding errors, as standard deviations. Graphs and PyTorch functions are both disturbed by these.

Only arithmetic operators are used, so each function takes NumPy arrays and torch tensors alike. `unit` is the unit
roundoff of the type that the kernel works in: 2^-24 for float32.
"""

from __future__ import annotations

import math
from typing import Any

ROUNDING = 1 / math.sqrt(12)
"""The RMS error of rounding to nearest, in ULP: that of a uniform error of up to half an ULP."""
RELATIVE = 0.45
"""The same in units of `unit * |x|`. It is 0.425 for a log-uniform x, and at most 0.449 over a running sum's terms."""
FUNCTION = 2.0
"""The RMS error of a library's exp, log or reciprocal root, in units of `unit * |y|`: about an ULP."""
FUNCTION_BIAS = 1.0
"""How much of that may have one sign over a whole tensor, as a polynomial's or a rounded constant's error does."""
EIGHT_BIT_SCATTER = 1.7
"""How much more float8 tensor cores scatter than rounding to nearest would, where a sum cancels. From an H100."""
_EIGHT_BIT_BIAS = 0.43
"""Roundings that float8 tensor cores may lose for each term. On positive terms an H100 loses 0.35."""
_TRUNCATION_PERIOD = 6
"""Tensor cores lose one rounding of the sum for this many terms. Measured on an H200."""
SUM_DEVIATIONS = 7
"""An element's limit, in derived standard deviations. A normal error exceeds it once in 400 billion."""
SHARED_MARGIN = 2
"""The factor on the shared error in an element's limit. A margin, checked by `benchmarks.verdicts`."""
DEVIATIONS = 10
"""An element's limit, in standard deviations that are estimated from disturbed copies.

With 12 copies, Student's t exceeds 10 once in three million elements.
"""


def serial_sum(unit: float, terms: Any, total: Any, norm: Any, start: Any = 0.0) -> Any:
    """The RMS error of adding `terms` rounded products one by one, which is the worst of the usual orders.

    `total` is their sum, `norm` the root of the sum of their squares, and `start` a bias that the sum begins from.
    Each step loses a rounding of the partial sum. In a random order that is a straight line from `start` to
    `start + total`, plus a random walk tied at both ends, whose mean square is norm^2 / 6.
    """
    size = abs(total) + abs(start) + norm + 1e-300
    total, start, norm = total / size, start / size, norm / size
    partial = abs(start) * abs(start + total) + total * total / 3 + norm * norm / 6
    return RELATIVE * unit * size * (terms * partial + norm * norm + (start + total) ** 2 / 2) ** 0.5


def truncating_sum(unit: float, terms: Any, total: Any, magnitude: Any) -> Any:
    """The limit of what tensor cores lose, all with one sign, by truncating as they add.

    `magnitude` is the sum of the terms' absolute values. They truncate once for each block of 4 to 16 products,
    so the loss grows with the length and not with its root.
    """
    return unit / _TRUNCATION_PERIOD * (terms * abs(total) + 2 * terms**0.5 * magnitude)


def eight_bit_lean(unit: float, terms: Any, one_sign: Any) -> Any:
    """The share of a sum that float8 tensor cores lose toward zero. They truncate every term.

    So the losses add up only as far as the terms have one sign: `one_sign` is |sum| over the sum of absolute values.
    """
    return _EIGHT_BIT_BIAS * unit * terms * one_sign
