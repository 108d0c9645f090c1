"""Thresholds, look-up tables and statistics of the whole image."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from vxcheck.bounds import rules
from vxcheck.errors import Rejected, require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Bound
from vxcheck.ops.image.draws import draw_image, draw_shape
from vxcheck.ops.image.pixels import U8, U8OrS16, check_images, check_pixel, saturate
from vxcheck.ops.image.regions import Mask, carried, pixelwise, pruned, spoiled, union
from vxcheck.ops.openvx.allowance import any_of, one_step, opened, wide_span
from vxcheck.tensor.dtypes import UINT8, Array

_LEVELS = np.arange(256)


def _true_range(kind: str, value: int | None, lower: int | None, upper: int | None) -> tuple[int, int]:
    if kind == "binary" and value is not None:
        return value + 1, 32767
    if kind == "range" and lower is not None and upper is not None:
        return lower, upper
    raise Rejected(f"a {kind} threshold needs {'value' if kind == 'binary' else 'lower and upper'} among its attrs")


def _threshold_limits(call: Call) -> Loss:
    """Exact."""
    if not call.inexact:
        return None
    attrs, (low, high) = call.attrs, call.operand(0).span()
    first, last = _true_range(attrs["type"], attrs["value"], attrs["lower"], attrs["upper"])
    may_hold, must_hold = (high >= first) & (low <= last) & (first <= last), (low >= first) & (high <= last)
    outcomes = (_choose(holds, attrs["true_value"], attrs["false_value"]) for holds in (may_hold, must_hold))
    return any_of([Bound(each, each) for each in outcomes])


def _choose(holds: Array, true_value: int, false_value: int) -> Array:
    # Arithmetic that wraps, since np.where is slow on a mask with no pattern.
    return holds * np.uint8((true_value - false_value) % 256) + np.uint8(false_value)


def _draw_threshold(d: Draw) -> Sample:
    image = draw_image(d, draw_shape(d), d.dtype())
    lower, upper = sorted(int(image.data.flat[d.integer(0, image.data.size - 1)]) for _ in range(2))
    attrs: dict[str, Any] = {"type": "range", "lower": lower, "upper": upper} if d.flag() else {"value": lower}
    if d.flag():
        attrs |= {"true_value": d.integer(0, 255), "false_value": d.integer(0, 255)}
    return Sample([image], attrs)


@op("openvx", error=_threshold_limits, draw=_draw_threshold, undefined=pixelwise, stored=True, outputs="dst")
def Threshold(
    src: U8OrS16,
    *,
    type: Literal["binary", "range"] = "binary",
    value: int | None = None,
    lower: int | None = None,
    upper: int | None = None,
    true_value: int = 255,
    false_value: int = 0,
) -> Array:
    """`true_value` where src > value (binary) or lower <= src <= upper (range), else `false_value`, as uint8.

    As in OpenVX, each type ignores the limits of the other.
    """
    check_images(src)
    check_pixel("true_value", true_value)
    check_pixel("false_value", false_value)
    first, last = _true_range(type, value, lower, upper)
    return _choose((src >= first) & (src <= last), true_value, false_value)


def _entries(src: Array, table: Array) -> Array:
    return np.add(src, 0 if table.dtype == np.uint8 else len(table) // 2, dtype=np.intp)


def _over_runs(table: Array, first: Array, last: Array, choose: np.ufunc) -> Array:
    """The minimum or maximum of each `table[first : last + 1]`, from two runs whose length is a power of two."""
    out, length = table[first], 1
    while (fits := last - first + 1 >= 2 * length).any():
        table, length = choose(table[:-length], table[length:]), 2 * length
        out[fits] = choose(table[first[fits]], table[last[fits] + 1 - length])
    return out


def _lookup_limits(call: Call) -> Loss:
    """Exact."""
    if not call.inexact:
        return None
    low, high, _ = opened(Bound(*call.operand(1).span()), carried(call.operand(1)))
    first, last = (_entries(end, low) for end in call.operand(0).span())
    outside = (first < 0) | (last >= len(low))
    first, last = first.clip(0, len(low) - 1), last.clip(0, len(low) - 1)
    return opened(Bound(_over_runs(low, first, last, np.minimum), _over_runs(high, first, last, np.maximum)), outside)


def _lookup_mask(call: Call) -> Mask:
    src, table = call.inputs
    entries, holes = _entries(src, table), carried(call.operand(1))
    outside = pruned((entries < 0) | (entries >= len(table)))
    return union(carried(call.operand(0)), outside, None if holes is None else holes.take(entries, mode="clip"))


def _draw_lookup(d: Draw) -> Sample:
    dtype = d.dtype()
    count = d.choice((256, 2, 100, 255) if dtype is UINT8 else (256, 2, 7, 1001))
    low = 0 if dtype is UINT8 else -(count // 2)
    table = d.tensor((count,), dtype, dtype.min, dtype.max)
    return Sample([d.tensor(draw_shape(d), dtype, low, low + count - 1), table])


@op("openvx", error=_lookup_limits, draw=_draw_lookup, undefined=_lookup_mask, stored=True, outputs="dst")
def TableLookup(src: U8OrS16, table: U8OrS16) -> Array:
    """table[src] for uint8, and table[src + len(table) // 2] for int16. An index outside the table is undefined."""
    check_images(src)
    require(src.dtype == table.dtype, f"image and table must have one dtype, not {src.dtype} and {table.dtype}")
    most = 256**table.itemsize
    require(table.ndim == 1 and 1 <= len(table) <= most, f"a table is 1 to {most} values, not {list(table.shape)}")
    return table.take(_entries(src, table), mode="clip")


def _counts(image: Array) -> Array:
    return np.bincount(image.ravel(), minlength=256)


def _bins(attrs: Mapping[str, int]) -> Array:
    """The bin of each grey level, counted from 1. Bin 0 is below the range, and the one after the last above it."""
    return ((_LEVELS - attrs["offset"]) * attrs["bins"] // attrs["range"] + 1).clip(0, attrs["bins"] + 1)


def _histogram_limits(call: Call) -> Loss:
    """Exact."""
    if not call.inexact:
        return None
    first, last = (_bins(call.attrs)[end].ravel() for end in call.operand(0).span())
    size = call.attrs["bins"] + 3
    sure = np.bincount(first[first == last], minlength=size)
    possible = np.cumsum(np.bincount(first, minlength=size) - np.bincount(last + 1, minlength=size))
    return Bound(sure[1:-2].astype(np.uint32), possible[1:-2].astype(np.uint32))


def _draw_histogram(d: Draw) -> Sample:
    offset = d.choice((0, 1, 20, 100))
    span = d.choice((256 - offset, 100, 7))
    attrs = {"offset": offset, "range": span, "bins": min(span, d.choice((256, 1, 3, 10, 16)))}
    return Sample([draw_image(d, draw_shape(d))], attrs)


@op("openvx", error=_histogram_limits, draw=_draw_histogram, undefined=spoiled, stored=True, outputs="counts")
def Histogram(src: U8, *, bins: int = 256, offset: int = 0, range: int = 256) -> Array:
    """Each pixel p from offset to offset + range - 1 adds one to the uint32 bin (p - offset) * bins // range."""
    check_images(src)
    require(1 <= bins <= 65536, f"bins must be from 1 to 65536, not {bins}")
    require(1 <= range < 2**32, f"range must be from 1 to 2**32 - 1, not {range}")
    require(abs(offset) < 2**31, f"offset must fit int32, not {offset}")
    places = _bins({"bins": bins, "offset": offset, "range": range})
    return np.bincount(places, _counts(src), bins + 2)[1:-1].astype(np.uint32)


def _spread_levels(at_most: Array, darkest: int, total: int) -> Array:
    """The new value of each level, given how many pixels are at most that level and how many have the darkest."""
    share = (at_most - darkest).astype(np.float32) / np.float32(max(total - darkest, 1))
    return saturate(share * np.float32(255) + np.float32(0.5), np.uint8)


def _equalize_limits(call: Call) -> Loss:
    """Within 1."""
    if not call.inexact:
        return one_step(call.result, call.result)
    low, high = wide_span(call, 0)
    fewest, most = np.cumsum(_counts(high)), np.cumsum(_counts(low))
    darkest = int(most[high.min()])
    limits = one_step(_spread_levels(fewest, darkest, low.size)[low], _spread_levels(most, 1, low.size)[high])
    # An image that may be flat may also come out unchanged.
    return opened(limits, darkest == low.size)


def _draw_one(d: Draw) -> Sample:
    return Sample([draw_image(d, draw_shape(d))])


@op("openvx", error=_equalize_limits, draw=_draw_one, undefined=spoiled, stored=True, outputs="dst")
def EqualizeHist(src: U8) -> Array:
    """Spreads the grey levels from 0 to 255 by their cumulative counts. A flat image is unchanged."""
    check_images(src)
    at_most = np.cumsum(_counts(src))
    darkest = int(at_most[src.min()])
    return src if darkest == src.size else _spread_levels(at_most, darkest, src.size).take(src)


def _integral_mask(call: Call) -> Mask:
    mask = carried(call.operand(0))
    return None if mask is None else np.logical_or.accumulate(np.logical_or.accumulate(mask, 1), 0)


@op("openvx", error=rules.exact, draw=_draw_one, undefined=_integral_mask, stored=True, outputs="dst")
def IntegralImage(src: U8) -> Array:
    """The uint32 sum of rows 0 to y and columns 0 to x, both inclusive."""
    check_images(src)
    sums = src.cumsum(1, np.uint32)
    return sums.cumsum(0, out=sums)
