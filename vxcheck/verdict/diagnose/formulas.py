"""Variants that compute another formula than the op's: one that some framework has, or a common slip."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from vxcheck.ir.traits import Trait
from vxcheck.tensor.dtypes import FLOAT16, Array
from vxcheck.tensor.quant import REAL_RULES
from vxcheck.verdict.diagnose.variant import FaultSite, Variant

_BLOCKS = (4, 8, 16, 32, 64, 128, 256, 1024)


def _normalised(site: FaultSite, divisor: Callable[[Array, float], Array]) -> Array:
    """A normalisation that divides by `divisor(variance, epsilon)`.

    The op is run with three epsilons, which is enough to solve for its bias, its variance and its numerator.
    """
    bias = site.result_with(epsilon=math.inf)
    small, large = (site.result_with(epsilon=epsilon) - bias for epsilon in (2.0**-20, 1.0))
    ratio = (large / small) ** 2
    variance = (ratio - 2.0**-20) / (1 - ratio)
    return bias + np.where(small == 0, 0.0, large * np.sqrt(variance + 1) / divisor(variance, site.attrs["epsilon"]))


def _rescaled(factor: float, variance: Array, epsilon: float) -> Array:
    return np.sqrt(variance * factor + epsilon)


def _group_size(site: FaultSite) -> int:
    """How many elements share a variance."""
    shape = site.shape(0)
    if "num_groups" in site.attrs:
        return int(math.prod(shape[1:]) // site.attrs["num_groups"])
    return math.prod(shape[site.attrs.get("axis", 2) :])


def _padded_counts(count: int) -> list[int]:
    """`count` rounded up to whole blocks, and to a power of two."""
    return sorted({1 << (count - 1).bit_length(), *(-(-count // b) * b for b in _BLOCKS if b < 4 * count)} - {count})


def normalisations(site: FaultSite) -> Iterator[Variant]:
    if not site.has(Trait.NORMALISES) or "epsilon" not in site.attrs:
        return
    outside = partial(_normalised, site, lambda variance, epsilon: np.sqrt(variance) + epsilon)
    yield site.formula("attribute", "epsilon added outside the square root", outside)
    if not site.has(Trait.SUMS) or (count := _group_size(site)) < 2:
        return
    texts = {count - 1: f"the sample variance: divided by {count - 1:,}, not {count:,}"}
    for padded in _padded_counts(count):
        texts[padded] = f"the sum of squares divided by the padded length {padded:,}, not {count:,}"
    for divisor, text in texts.items():
        yield site.formula("formula", text, partial(_normalised, site, partial(_rescaled, count / divisor)))


def _largest(site: FaultSite, axes: tuple[int, ...]) -> Array:
    return np.asarray(np.abs(site.call.inputs[0]).max(axes, keepdims=True))


def _overflowed(site: FaultSite) -> Array:
    """An infinite variance leaves only the bias."""
    axes = tuple(range(site.attrs.get("axis", 2) % len(site.shape(0)), len(site.shape(0))))
    return np.where(_largest(site, axes) ** 2 > FLOAT16.max, site.result_with(epsilon=math.inf), site.result)


def squares(site: FaultSite) -> Iterator[Variant]:
    if site.has(Trait.NORMALISES) and site.has(Trait.SUMS) and "epsilon" in site.attrs:
        text = "squares that overflow float16, as they do past 255.9"
        yield site.formula("overflow", text, partial(_overflowed, site))


def extremes(site: FaultSite) -> Iterator[Variant]:
    """A running maximum or minimum with a wrong initial value."""
    if not site.has(Trait.SELECTS) or site.has(Trait.JOINS):
        return
    dtype = site.values[site.node.outputs[0]].dtype
    starts = {"at 0" + " or FLT_MIN" * dtype.is_float: 0}
    starts |= {"at a finite value, not at infinity": dtype.max} if dtype.is_float else {}
    for words, start in starts.items():
        for what, pick, sign in (("maximum", np.maximum, -1), ("minimum", np.minimum, 1)):
            limited = partial(lambda pick, start: pick(site.result, start), pick, sign * start)
            yield site.formula("formula", f"a running {what} that starts {words}", limited)


def _rounded(site: FaultSite, rule: str) -> Array:
    return REAL_RULES[rule](site.call.inputs[0]).astype(site.result.dtype)


def roundings(site: FaultSite) -> Iterator[Variant]:
    if not site.op.error or site.op.stored or not site.given or site.type(site.given[0]).quant:
        return
    source, result = site.values[site.node.inputs[site.given[0]]], site.values[site.node.outputs[0]]
    if source.dtype.is_integer and site.has(Trait.DIVIDES):
        text = "the quotient rounded down, not toward zero"
        yield site.formula("rounding", text, lambda: site.call.inputs[0] // site.call.inputs[1])
    if not source.dtype.is_float or source.shape != result.shape:
        return
    some = (value.data.flat[:64].astype(np.float64) for value in (source, result))
    rounds = len(site.op.operands) == 1 and not site.attrs and np.array_equal(np.rint(next(some)), next(some), True)
    if rounds or (site.has(Trait.CONVERTS) and result.dtype.is_integer):
        for rule in REAL_RULES:
            yield site.formula("rounding", f"rounding {rule}", partial(_rounded, site, rule))


def _groups_interleaved(site: FaultSite, groups: int) -> Array:
    """Output channel m reads group m % groups, so it stands at that group's place in a correct convolution."""
    weights, bias = site.call.inputs[1:3]
    order = np.argsort(np.arange(len(weights)) % groups, kind="stable")
    return site.result_with({1: weights[order]} | ({} if bias is None else {2: bias[order]}))[:, np.argsort(order)]


def other_readings(site: FaultSite) -> Iterator[Variant]:
    attrs = site.attrs
    if site.op.error and "sampling_ratio" in attrs and attrs.get("mode") == "max":
        from vxcheck.ops.onnx.regions import roi_align_max_of_samples

        text = "mode=max read as the largest interpolated sample, not the largest weighted corner"
        yield site.formula("attribute", text, lambda: roi_align_max_of_samples(*site.call.inputs, **site.call.attrs))
    if site.has(Trait.SLIDES) and not site.op.stored and 1 < attrs.get("group", 1) < site.shape(1)[0]:
        text = f"output channel m reading group m % {attrs['group']}, not m / {site.shape(1)[0] // attrs['group']}"
        yield site.formula("layout", text, partial(_groups_interleaved, site, attrs["group"]))


def formulas(site: FaultSite) -> Iterator[Variant]:
    for source in (other_readings, normalisations, squares, extremes, roundings):
        yield from source(site)
