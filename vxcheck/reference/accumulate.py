"""The `accumulate=` hooks: what integer accumulator a kernel holds for a result. `quantised` explains their use.

A hook finds only the scale. The accumulator's value, its *counts*, is the real result over that scale, so nothing
is summed twice.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from vxcheck.ir.accumulator import Accumulator
from vxcheck.ir.call import Call
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.tensor.dtypes import INT32, INT64, Array
from vxcheck.tensor.requantise import ONE, Term

_SAME_SCALE = 2.0**-21
"""How far a bias's scale, a float32 typed in decimal, may be from the product that it stands for."""
_COUNTABLE = 2.0**46
"""The largest sum of magnitudes that can be read back from a float64 result."""


def accumulator_of(value: Value | None) -> Accumulator | None:
    """Stored integers count as an accumulator too: requantising them rounds in the same way."""
    if value is None:
        return None
    if value.stored is None:
        return value.accumulator
    dtype, shape, quant = value.stored.type
    if not dtype.is_integer:
        return None
    return Accumulator(quant.broadcast(shape or ())[0] if quant else ONE, bits=dtype.bits)


def _plain(value: Value | None) -> Accumulator | None:
    found = accumulator_of(value)
    return found if found and not (found.terms or found.clamp) and found.divisor is ONE else None


def _along(value: Value, scale: Array, axes: tuple[int, ...]) -> Array | None:
    """`scale` with `axes` cut to size 1, if it does not vary along them."""
    scale = scale.reshape((1,) * (value.ndim - scale.ndim) + scale.shape)
    first = scale[tuple(slice(1) if i in axes else slice(None) for i in range(value.ndim))]
    return first if first.size == scale.size or (scale == first).all() else None


def _others(value: Value, *kept: int) -> tuple[int, ...]:
    return tuple(i for i in range(value.ndim) if i not in kept)


def _products(
    call: Call, scale: Array, data: tuple[Accumulator, Accumulator], bias_shape: tuple[int, ...] | None = None
) -> Accumulator | None:
    """The accumulator of a sum of products of the first two operands, to which the third is added."""
    if not (data[0].raw and data[1].raw and call.result.size):
        return None
    bits = max(each.bits for each in data)
    flaw = data[0].flaw or data[1].flaw
    if bits > 16:
        first, second = (np.abs(each.counts(x)) for each, x in zip(data, call.inputs))
        if first.max(initial=0) * second.sum() > _COUNTABLE:
            flaw = "its sums are too large for any kernel's accumulator"
    bias = call.operands[2] if len(call.operands) > 2 else None
    own = _plain(bias)
    wide = own.bits > 32 if own else bits > 8
    if call.stated_accumulator in (INT32, INT64):
        wide = call.stated_accumulator is INT64
    found = Accumulator(scale, ONE, bits, wide, flaw, raw=False)
    if bias is None or flaw:
        return found
    shaped = bias.data.reshape(bias_shape or bias.shape) * call.attrs.get("beta", 1)
    return _with_bias(found, shaped, own and own.counts(bias.data).reshape(shaped.shape))


def _with_bias(found: Accumulator, bias: Array, counts: Array | None) -> Accumulator:
    """`found` after a bias is added, which must be stored at its scale. `counts` are the bias's stored integers."""
    if counts is not None:
        excess = bias / found.scale - counts
        if (np.abs(excess) <= _SAME_SCALE * np.abs(counts)).all():
            # A smaller excess is lost when the result is rounded to counts.
            return found._replace(excess=excess * found.scale) if np.abs(excess).max(initial=0) > 0.125 else found
    return found._replace(flaw=found.flaw or "its bias is not stored at input scale times weight scale")


def _convolution(call: Call, channel_scales: Callable[[Value, Array], Array | None]) -> Accumulator | None:
    x, w = call.operand(0), call.operand(1)
    a, b = _plain(x), _plain(w)
    if not (a and b):
        return None
    first = _along(x, a.scale, _others(x))
    second = b.scale if b.scale.size == 1 else channel_scales(w, np.broadcast_to(b.scale, w.shape))
    if first is None or second is None:
        return None
    shape = (-1,) + (1,) * (x.ndim - 2)
    return _products(call, (first.ravel() * second.ravel()).reshape(shape), (a, b), shape)


def convolution(call: Call) -> Accumulator | None:
    """X, W and B, where W has the output channels first."""
    return _convolution(call, lambda w, scale: _along(w, scale, _others(w, 0)))


def transposed_convolution(call: Call) -> Accumulator | None:
    """X, W and B, where W has the input channels first and each group's output channels second."""

    def channel_scales(w: Value, scale: Array) -> Array | None:
        group = call.attrs["group"]
        grouped = scale.reshape(group, w.shape[0] // group, w.shape[1], -1)
        return grouped[:, 0, :, 0] if grouped.size and (grouped == grouped[:, :1, :, :1]).all() else None

    return _convolution(call, channel_scales)


def matrix_product(call: Call) -> Accumulator | None:
    """A and B; for Gemm also C, with `alpha`, `beta`, `transA` and `transB`."""
    x, w = call.operand(0), call.operand(1)
    a, b = _plain(x), _plain(w)
    alpha = abs(call.attrs.get("alpha", 1))
    if not (a and b and 0 < alpha < np.inf):
        return None
    flip_a, flip_b = (bool(call.attrs.get(name)) for name in ("transA", "transB"))
    rows = _along(x, a.scale, (x.ndim - 1 - flip_a,))
    columns = _along(w, b.scale, (max(w.ndim - 2 + flip_b, 0),))
    if rows is None or columns is None or not (rows.size and columns.size):
        return None
    scale = np.asarray((rows.T if flip_a else rows) @ (columns.T if flip_b else columns))
    return _products(call, scale * alpha, (a, b))


def product(call: Call) -> Accumulator | None:
    """Two operands multiplied element by element. A constant factor joins the scale."""
    a, b = (_plain(value) for value in call.operands)
    if a and b:
        bits = max(a.bits, b.bits)
        usable = a.raw and b.raw and a.bits + b.bits <= 48
        return Accumulator(a.scale * b.scale, bits=bits, flaw=a.flaw or b.flaw, raw=False) if usable else None
    kept, factor = (a, call.operand(1)) if a else (b, call.operand(0))
    if kept and factor.data.size == 1 and 0 < (size := abs(factor.data.item())) < np.inf:
        return kept._replace(scale=kept.scale * size, raw=False)
    return None


def addition(call: Call, sign: int = 1) -> Accumulator | None:
    """Two operands added: two quantised tensors, or an accumulator and its bias."""
    x, y = call.operand(0), call.operand(1)
    a, b = _plain(x), _plain(y)
    for kept, bias, own, direction in ((a, y, b, sign), (b, x, a, 1)):
        if kept and not kept.raw and (own is None or own.raw):
            found = _with_bias(kept, direction * bias.data, own and direction * own.counts(bias.data))
            return found._replace(wide=own.bits > 32 if own else kept.wide)
    if not (a and b and a.raw and b.raw) or max(a.bits, b.bits) > 16:
        return None
    terms = Term(a.counts(x.data), a.scale), Term(b.counts(y.data), b.scale, sign)
    return Accumulator(np.maximum(a.scale, b.scale), ONE, max(a.bits, b.bits), False, a.flaw or b.flaw, terms, False)


def subtraction(call: Call) -> Accumulator | None:
    return addition(call, -1)


def _uniform(value: Value) -> Accumulator | None:
    found = _plain(value)
    if not found or not found.scale.size or (found.scale != found.scale.flat[0]).any():
        return None
    return found._replace(scale=np.asarray(found.scale.flat[0]), raw=False)


def total(call: Call) -> Accumulator | None:
    """A sum of elements of the first operand."""
    return _uniform(call.operand(0))


def mean(call: Call) -> Accumulator | None:
    """A mean over whole axes of the first operand."""
    found, x = _uniform(call.operand(0)), call.operand(0).data
    return found._replace(divisor=np.asarray(x.size / call.result.size)) if found and x.size else None


def window_mean(call: Call) -> Accumulator | None:
    """A mean over windows of the first operand, whose sizes differ at the borders."""
    found, x = _uniform(call.operand(0)), call.operand(0).data
    if not found or not x.size:
        return None
    # With the padding counted, the mean of ones is the share of each window that is not padding.
    full = np.asarray(np.prod(call.attrs["kernel_shape"]), np.float64)
    if call.attrs.get("count_include_pad") and not call.attrs.get("ceil_mode"):
        return found._replace(divisor=full, pooled=True)
    share = call.rerun([np.ones((1, 1, *x.shape[2:]))], count_include_pad=1)[0]
    divisor = np.maximum(np.rint(share * full), 1)
    flaw = "its last windows are cut short" if call.attrs.get("ceil_mode") else ""
    return found._replace(divisor=divisor, flaw=flaw, pooled=True)


def leaky(call: Call) -> Accumulator | None:
    """The first operand, times a slope where it is negative: the attribute `alpha`, or the second operand."""
    x = call.operand(0)
    found = _plain(x)
    if len(call.operands) == 1:
        slope = np.asarray(abs(call.attrs["alpha"]))
    else:
        own = _plain(call.operand(1))
        slope = own.scale if own else np.abs(call.operand(1).data)
    if not found or not np.isfinite(slope).all():
        return None
    return found._replace(scale=np.where((x.data < 0) & (slope > 0), found.scale * slope, found.scale), raw=False)


_SELECTING = Trait.MOVES | Trait.KEEPS_SCALE | Trait.SELECTS
"""These need no hook of their own: their results are elements of their operands."""


def _selected(call: Call) -> list[Accumulator | None]:
    name, traits = call.op.name, call.op.traits
    floats = {i: v for i, v in enumerate(call.operands) if v is not None and v.dtype.is_float}
    found = {i: each for i, v in floats.items() if (each := accumulator_of(v))}
    if Trait.KEEPS_SCALE in traits or name == "Pad":
        found = {0: found[0]} if 0 in found else {}
    if not found or (Trait.CONVERTS in traits and call.dtype.bits < 32):
        return []
    first = next(iter(found.values()))
    if name == "Identity":
        return [first]
    if any(each.terms or each.clamp or each.divisor.ndim or each.divisor != first.divisor for each in found.values()):
        return []
    if Trait.CLAMPS in traits and not first.flaw and len(call.operands) == 3:
        low, high = (float(x.item()) if x is not None else end for x, end in zip(call.inputs[1:], (-np.inf, np.inf)))
        first = first._replace(clamp=(low, high) if low <= high else None)
    if any(v.data.any() for i, v in floats.items() if i not in found):
        first = first._replace(flaw="it mixes in values that are not on its input's scale")
    first = first._replace(raw=all(each.raw for each in found.values()))
    if Trait.KEEPS_SCALE in traits or all(
        e.scale.size == 1 and e.scale.item() == first.scale.item() for e in found.values()
    ):
        return [first._replace(scale=first.scale.reshape(())) if first.scale.size == 1 else first] * len(call.results)
    if (Trait.SELECTS | Trait.JOINS) in traits:
        chosen = [floats[i].data == call.result for i in found]
        return [first._replace(scale=np.select(chosen, [each.scale for each in found.values()], 1.0))]
    if Trait.SELECTS in traits:
        return []
    inputs = call.inputs
    for i, value in floats.items():
        inputs[i] = np.broadcast_to(found[i].scale if i in found else 0.0, value.shape)
    return [first._replace(scale=scale if scale.all() else np.where(scale, scale, 1)) for scale in call.rerun(inputs)]


def attach(call: Call, values: list[Value]) -> None:
    """Give the real results of a call their accumulators, where they have any, and make them whole counts."""
    op = call.op
    found: list[Accumulator | None] = []
    if not values or not values[0].dtype.is_float:
        return
    if op.accumulate:
        found = [op.accumulate(call)]
    elif op.error and op.traits & _SELECTING:
        found = _selected(call)
    for value, each in zip(values, found):
        if each and each.excess is not None:
            value.data, each = value.data - each.excess, each._replace(excess=None)
        value.accumulator = each if value.dtype.is_float else None
