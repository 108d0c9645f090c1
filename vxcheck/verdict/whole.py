"""Holding an output's errors, as a whole, to those of the reference's disturbed copies."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vxcheck.bounds import whole
from vxcheck.bounds.spread import QUANTISED_BIAS, Copies
from vxcheck.bounds.whole import Averages
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.blocked import Blocked
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

SAMPLE = 4096
"""More elements would not tighten the limits, which then rest on the model and not on chance."""
_QUIET = 1 / 13
"""Errors with this RMS, in half-widths of their intervals, meet any limit. A sum's half-width is up to 14 sigma."""
_REFERENCE_MARGIN = 1.5
"""Each limit is at least this times the reference's own rounding error, which a correct kernel may repeat."""
_LONG_CHAIN = 3
"""From this many ops on, worst-case intervals are far wider than the usual error, so the averages add to them."""


class WholeLimits(NamedTuple):
    """All that the test needs, as plain data."""

    places: Array
    """The sampled elements of the flattened output."""
    exact: Array
    """Their real values, with nothing rounded on the way."""
    scale: Array
    """What each one's error is divided by."""
    most: Averages


class WholeTest:
    """Gives the limits. They cost more than the intervals, so they are derived when an output first needs them."""

    def __init__(self, value: Value, counted: Array | None) -> None:
        self._value, self._counted = value, counted

    @cached_property
    def limits(self) -> WholeLimits | None:
        return _limits(self._value, self._counted)


def test_of(value: Value, counted: Array | None, block: Value | None = None) -> WholeTest | None:
    """None where intervals are all that is known: for a lone function, or an exact or quantised op.

    For a `Blocked` value, any one `block` tells that.
    """
    copies: Copies | None = (
        block or (value.block(value.blocks.corner) if isinstance(value, Blocked) else value)
    ).copies
    if copies is None or not value.dtype.is_float or math.prod(value.shape) < whole.FEWEST:
        return None
    if not (copies.modelled or copies.steps >= _LONG_CHAIN):
        return None
    return None if value.quantised and copies.sums < 2 else WholeTest(value, counted)


def sample(size: int) -> Array:
    """Places that fall evenly on the rows and columns of any shape."""
    if size <= SAMPLE:
        return np.arange(size)
    return ((np.arange(SAMPLE) + np.arange(SAMPLE) * 0.6180339887 % 1) * (size / SAMPLE)).astype(np.intp)


def _at(x: Array, shape: tuple[int, ...], index: Array) -> Array:
    # `take` is several times quicker, but would copy a view.
    return x.take(index) if x.shape == shape and x.flags.c_contiguous else np.broadcast_to(x, shape).flat[index]


def _real(tensor: Tensor, index: Array) -> Array:
    stored = tensor.data.flat[index].astype(np.float64)
    if tensor.quant is None:
        return stored
    scale, zero = (_at(x, tensor.shape, index) for x in tensor.quant.broadcast(tensor.shape))
    return np.asarray((stored - zero) * scale)


def _sampled(value: Value, index: Array) -> list[Array]:
    """At those elements: the exact value, the random copies, the shared error, the interval, and the stored value."""
    if not isinstance(value, Blocked):
        assert value.bound
        low, high = (_at(end, value.shape, index) for end in value.bound.hull())
        return [*value.copies.at(index), low, high, _real(value.tensor(), index)]
    located = value.locator(index)
    boxes = [box for box in value.blocks.boxes if located(box)[0].size]
    parts = value.blocks.each(lambda box: _sampled(value.block(box), located(box)[1]), boxes)
    order = np.argsort(np.concatenate([located(box)[0] for box in boxes]))
    return [np.concatenate(each, -1)[..., order] for each in zip(*parts)]


@np.errstate(all="ignore")
def _limits(value: Value, counted: Array | None) -> WholeLimits | None:
    shape, index = value.shape, sample(math.prod(value.shape))
    exact, random, shared, low, high, reference = _sampled(value, index)
    dtype, _, quant = value.type
    stored: Callable[[Array], Array] = dtype.round
    if quant:
        step, zero = (_at(x, shape, index) for x in quant.broadcast(shape))
        least, most = (dtype.min - zero) * step, (dtype.max - zero) * step
        exact, shared = np.clip(exact, least, most), shared + QUANTISED_BIAS * step * (exact != 0)

        def stored(x: Array) -> Array:
            return np.clip(np.rint(x / step) * step, least, most)
    else:
        step = dtype.ulp(exact)
        shared = shared if value.store == "nearest" else shared + 0.6 * step
    scale = (high - low + step) / 2
    usable = np.isfinite(stored(random).sum(0) + stored(np.abs(exact) + shared) + stored(low) + stored(high) + scale)
    usable &= scale > 0
    # What a kernel may flush to zero says nothing of its rounding.
    usable &= (np.abs(exact) >= dtype.tiny) | (exact == 0) if dtype.is_float and not quant else True
    if counted is not None:
        usable &= _at(counted, shape, index)
    if (distinct := len(np.unique(exact[usable]))) < whole.FEWEST:
        return None
    signs = np.sign(exact[usable])

    def averages(errors: Array) -> Averages:
        return whole.averages((errors / scale)[usable], signs)

    # Rounding turns a small shift into a whole step for a few elements, so the shift is rounded too.
    up, down = (stored(random[:4] + sign * shared) - stored(random[:4]) for sign in (1, -1))

    shift = max(averages(shared).bias, averages(up.mean(0)).bias, -averages(down.mean(0)).bias)
    found = whole.limits(
        [averages(errors) for errors in stored(random) - exact], Averages(averages(shared).rms, shift, shift), distinct
    )
    own = averages(reference - exact)
    found = Averages(*(max(limit, _REFERENCE_MARGIN * abs(each)) for limit, each in zip(found, own)))
    return WholeLimits(index[usable], exact[usable], scale[usable], found)


@np.errstate(all="ignore")
def excess(actual: Tensor, test: WholeTest) -> str:
    """For an output whose elements all pass: words for what is wrong with its errors as a whole; empty if nothing."""
    if (limits := test.limits) is None:
        return ""
    errors = (_real(actual, limits.places) - limits.exact) / limits.scale
    return whole.excess(whole.averages(errors, np.sign(limits.exact)), limits.most)


def widths(accepted: Bound, shape: tuple[int, ...], index: Array) -> Array:
    return _at(accepted.high, shape, index).astype(np.float64) - _at(accepted.low, shape, index)


@np.errstate(all="ignore")
def sample_is_quiet(got: Array, want: Array, accepted: Bound) -> bool:
    if want.size <= SAMPLE:
        return is_quiet(got, want, np.subtract(accepted.high, accepted.low, dtype=np.float64))
    index, shape = sample(want.size), want.shape
    return is_quiet(_at(got, shape, index), _at(want, shape, index), widths(accepted, shape, index))


def is_quiet(got: Array, want: Array, width: Array) -> bool:
    """Whether the sampled errors are so small, beside the widths of their intervals, that they meet any limits."""
    want = want.astype(np.float64)
    errors = got.astype(np.float64) - want
    shares = errors / (width / 2)
    if not math.isfinite(shares.sum()):
        shares = np.where((errors == 0) | ~np.isfinite(errors), 0, shares)
    rms, bias, gain = whole.averages(shares, np.sign(want))
    return rms <= _QUIET and max(abs(bias), abs(gain)) <= _QUIET * min(1, 5 / want.size**0.5)
