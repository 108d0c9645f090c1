"""The expected values of one output, and its tolerance."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from vxcheck.ir.value import Bound
from vxcheck.spec.tolerance import AUTO, Tolerance
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

if TYPE_CHECKING:
    from vxcheck.verdict.whole import WholeTest


class Expected(NamedTuple):
    value: Tensor
    """Errors are measured from this. Its `quant` also applies to the output."""
    tolerance: Tolerance = AUTO
    accepted: Bound | None = None
    """Under `auto`, the stored values that pass, as arrays that broadcast to the value's shape.

    An element passes if it lies in any of the intervals or equals `value`. Without it, `auto` is `diff`'s default.
    """
    counted: Array | None = None
    """False where an element is left out; it broadcasts to the value's shape."""
    source: str = "typed"
    """typed, file, frozen, reference, an engine's name, or `any`, for which only dtype and shape count."""
    name: str = ""
    whole: WholeTest | None = None
    """Beside `accepted`, the limits of the errors' RMS, bias and gain."""
