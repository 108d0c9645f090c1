"""The shapes that the OpenVX conformance suite's allowances take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from vxcheck.bounds import rules
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.value import Bound, Value
from vxcheck.ops.image.border import REPLICATE, Border
from vxcheck.ops.image.pixels import Depth, saturate
from vxcheck.ops.image.regions import Mask, carried
from vxcheck.tensor.dtypes import Array

Policy = Literal["wrap", "saturate"]


def narrow(x: Array, policy: Policy, depth: Depth) -> Array:
    return x.astype(depth) if policy == "wrap" else saturate(x, depth)


def narrow_limits(low: Array, high: Array, policy: Policy, depth: Depth) -> Bound:
    """An interval of wide integers once the policy has narrowed it. Wrapping may cut it in two."""
    first, last = narrow(low, policy, depth), narrow(high, policy, depth)
    if policy == "saturate":
        return Bound(first, last)
    ends = np.iinfo(depth)
    everything = high - low >= ends.max - ends.min
    first, last = np.where(everything, ends.min, first), np.where(everything, ends.max, last)
    cut = first > last
    return Bound(first, np.where(cut, ends.max, last), ((np.where(cut, ends.min, first), last),))


def one_step(low: Array, high: Array) -> Bound:
    """One more on each side, within the type."""
    ends = np.iinfo(low.dtype)
    return Bound(low - (low > ends.min), high + (high < ends.max))


def opened(limits: Bound, where: Mask | bool) -> Bound:
    """`limits`, accepting any value `where`."""
    if where is None or not np.any(where):
        return limits
    ends = np.iinfo(limits.low.dtype)
    return Bound(np.where(where, ends.min, limits.low), np.where(where, ends.max, limits.high), limits.also)


def any_of(choices: Sequence[Bound]) -> Bound:
    return Bound(choices[0].low, choices[0].high, tuple((each.low, each.high) for each in choices[1:]))


def rising(call: Call) -> list[Bound]:
    """The limits of each result, for an op whose results never fall as an operand rises."""
    limits = rules.exact(call)
    if isinstance(limits, list):
        return [each for each in limits if isinstance(each, Bound)]
    return [Bound(result, result) for result in call.results]


def within_one(call: Call) -> list[Loss]:
    """Within 1."""
    return [one_step(low, high) for low, high, _ in rising(call)]


def wide_span(call: Call, position: int, dtype: type = np.int32) -> tuple[Array, Array]:
    low, high = call.operand(position).span()
    return low.astype(dtype), high.astype(dtype)


class Source(NamedTuple):
    """What a kernel may find in an image, for rules that let it choose among pixels."""

    low: Array
    high: Array
    border: Border

    @staticmethod
    def of(value: Value, border: Border) -> Source:
        low, high, _ = opened(Bound(*value.span()), carried(value))
        return Source(low, high, border)

    def choose(self, rows: Sequence[Array], columns: Sequence[Array]) -> Bound:
        """The pixel at any pairing of `rows` and `columns`."""
        border = REPLICATE if self.border.undefined else self.border
        lows = border.read(self.low, rows, columns)
        highs = lows if self.high is self.low else border.read(self.high, rows, columns)
        return any_of([Bound(low, high) for low, high in zip(lows, highs)])
