"""Variants of integer kernels whose sums overflow or saturate, or whose channels get each other's scales."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vxcheck.errors import Unsupported
from vxcheck.ir.traits import Trait
from vxcheck.reference.evaluate import before_rounding
from vxcheck.reference.quantised import Requantisation
from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.quantisation import along_other_axes, stored_form
from vxcheck.verdict.diagnose.variant import FaultSite, Variant
from vxcheck.verdict.diagnose.windows import geometry

_MOST_PRODUCTS = 1 << 24
"""Sums are followed product by product only up to this many."""


def _wrapped(bits: int, sums: Array) -> Array:
    half = 1 << bits - 1
    return (sums + half) % (2 * half) - half


def _saturated(sums: Array) -> Array:
    return np.clip(sums, -(1 << 15), (1 << 15) - 1)


_TOTALS: dict[str, Callable[[Array], Array]] = {
    "a 32-bit accumulator that overflows and wraps": partial(_wrapped, 32),
    "a 16-bit accumulator that overflows and wraps": partial(_wrapped, 16),
    "an unsigned 16-bit accumulator that overflows and wraps": lambda sums: sums % (1 << 16),
    "a 16-bit accumulator that saturates on overflow": _saturated,
}


def _stored(site: FaultSite, last: Requantisation | None, change: Array) -> Array:
    """The result, in the terms of `site.result`, once `change` is added to its value before requantisation."""
    if last is None or not site.op.stored:
        return site.result + change
    return last._replace(real=last.real + change).value()


def _total(site: FaultSite, last: Requantisation | None, limit: Callable[[Array], Array], raw: bool) -> Array:
    """With `raw`, a mean adds its stored values, and subtracts their zero point afterwards."""
    if last is None:
        return limit(site.result.astype(np.int64))
    assert last.accumulator
    found, quant = last.accumulator, site.type(0).quant
    sums = found.counts(last.real) + (found.divisor * quant.zero_point[0] if raw and quant else 0)
    return _stored(site, last, (limit(sums) - sums) * found.scale / found.divisor)


def totals(site: FaultSite) -> Iterator[Variant]:
    """Faults that show in the finished sum."""
    dtype = site.graph.types[site.node.outputs[0]].dtype
    if not site.traits & Trait.SUMS or not dtype.is_integer or site.traits & Trait.NORMALISES:
        return
    last = cache(partial(before_rounding, site.evaluation, site.node.outputs[0]))
    quant = site.type(0).quant
    is_mean = not site.traits & (Trait.PRODUCT | Trait.CONVOLVES) and quant and any(quant.zero_point)
    for raw in (False, True)[: 1 + bool(is_mean)]:
        for text, limit in _TOTALS.items():
            compute = partial(lambda limit, raw: _total(site, last(), limit, raw), limit, raw)
            yield site.formula("overflow", text + ", before the zero point is subtracted" * raw, compute)


def channel_scales(site: FaultSite) -> Iterator[Variant]:
    """Requantisation with the per-channel multipliers indexed by something other than the channel."""
    name = site.node.outputs[0]
    if not site.traits & (Trait.PRODUCT | Trait.CONVOLVES) or not site.graph.types[name].dtype.is_integer:
        return
    quants = filter(None, (site.type(i).quant for i in site.given))
    operands = (site.shape(i) for i in site.given if site.name(i).endswith("_scale"))
    if max([1, *(len(quant.scale) for quant in quants), *map(math.prod, operands)]) == 1:
        return

    def misplaced(index: Callable[[], Array]) -> Array:
        last = before_rounding(site.evaluation, name)
        assert last and last.accumulator
        scales = last.accumulator.scale
        return _stored(site, last, last.real * (scales.ravel()[index() % scales.size] / scales - 1))

    for words, index in along_other_axes(site.graph.shape(name), None).items():
        yield site.formula("scale", f"the per-channel scales {words} of the output", partial(misplaced, index))


class _Factors(NamedTuple):
    """A layer as a matrix product of stored integers: [..., M, K] by [..., K, N]."""

    a: Array
    b: Array
    a_zero: float
    unit: Array
    """The real value of one accumulator count, for each result."""
    restore: Callable[[Array], Array]
    """From [..., M, N] to the result's shape."""


def _factors(site: FaultSite) -> _Factors:
    assert site.op.weights
    (a, a_scale, a_zero), (b, b_scale, _) = stored_form(site, 0), stored_form(site, site.op.weights)
    zero, shape, weights = float(a_zero.flat[0]), site.result.shape, (b, np.broadcast_to(b_scale, b.shape))
    if math.prod(shape) * max(a.shape[-1], b[0].size if site.has(Trait.SLIDES) else 0) > _MOST_PRODUCTS:
        raise Unsupported("too many products")
    if not site.has(Trait.SLIDES):
        a = np.atleast_2d(a.T if site.attrs.get("transA") else a)
        b, b_scale = (x.T if site.attrs.get("transB") else x[:, None] if x.ndim == 1 else x for x in weights)
        return _Factors(a, b, zero, a_scale.flat[0] * b_scale[..., :1, :], lambda y: y.reshape(shape))
    # Integer kernels keep channels last, so neighbouring products are of neighbouring channels.
    attrs, rank, groups = geometry(site), a.ndim - 2, site.attrs["group"]
    a = np.pad(a, [(0, 0), (0, 0), *zip(attrs["pads"], attrs["pads"][rank:])], constant_values=zero)
    spans = [(size - 1) * gap + 1 for size, gap in zip(attrs["kernel_shape"], attrs["dilations"])]
    steps = tuple(slice(None, None, step) for step in (*attrs["strides"], *attrs["dilations"]))
    patches = sliding_window_view(a, tuple(spans), tuple(range(2, a.ndim)))[:, :, *steps]
    patches = np.moveaxis(patches.reshape(len(a), groups, -1, *patches.shape[2:]), 2, -1)
    a = patches.reshape(len(a), groups, math.prod(shape[2:]), -1)
    b, b_scale = (np.moveaxis(x, 1, -1).reshape(groups, -1, a.shape[-1]).swapaxes(1, 2) for x in weights)
    return _Factors(a, b, zero, a_scale.flat[0] * b_scale[:, :1], lambda y: y.swapaxes(2, 3).reshape(shape))


def _in_pairs(limit: Callable[[Array], Array], products: Array) -> Array:
    return np.asarray(limit(np.add.reduceat(products, np.arange(0, products.shape[-2], 2), -2)).sum(-2))


def _running(products: Array) -> Array:
    total = np.zeros_like(products[..., 0, :])
    for product in np.moveaxis(products, -2, 0):
        total = _saturated(total + product)
    return total


_PAIRS = "each pair of products saturated to 16 bits, as by x86's pmaddubsw"
_STEPS: dict[str, Callable[[Array], Array]] = {
    _PAIRS: partial(_in_pairs, _saturated),
    "each pair of products added in 16 bits, where it overflows and wraps": partial(_in_pairs, partial(_wrapped, 16)),
    "each product kept in 16 bits, where it overflows and wraps": lambda products: _wrapped(16, products).sum(-2),
    "a 16-bit accumulator of the products that overflows and wraps": lambda products: _wrapped(16, products.sum(-2)),
    "a 16-bit running sum that saturates on overflow": _running,
}


def _product(site: FaultSite, factors: _Factors, add: Callable[[Array], Array], shift: float) -> Array:
    products = ((factors.a + shift)[..., None] * factors.b[..., None, :, :]).astype(np.int64)
    change = add(products) - products.sum(-2)
    if not site.op.stored:
        return site.result + factors.restore(change * factors.unit)
    last = before_rounding(site.evaluation, site.node.outputs[0])
    return _stored(site, last, factors.restore(change) * (last.accumulator.scale if last and last.accumulator else 1))


def products(site: FaultSite) -> Iterator[Variant]:
    """Faults in the products and partial sums, such as 16-bit saturation."""
    if not site.has(Trait.PRODUCT | Trait.SLIDES) or not site.op.weights:
        return
    try:
        stored, _, zero = stored_form(site, 0)
    except Unsupported:
        return
    factors = cache(partial(_factors, site))
    shifts = {"": 0.0} | ({", after the zero point is subtracted": -float(zero.flat[0])} if zero.any() else {})
    # pmaddubsw takes one unsigned operand, so kernels add 128 to a signed one.
    steps = [(text + words, add, shift) for words, shift in shifts.items() for text, add in _STEPS.items()]
    steps += [(f"{_PAIRS}, once 128 is added to the input", _STEPS[_PAIRS], 128.0)] * bool((stored < 0).any())
    for text, add, shift in steps:
        compute = partial(lambda add, shift: _product(site, factors(), add, shift), add, shift)
        yield site.formula("saturation" if "saturated" in text else "overflow", text, compute)
