"""Causes that lie in how a tensor was dumped, not in the kernel."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from vxcheck import formats
from vxcheck.diff.converting import narrow_type
from vxcheck.diff.layout import Layout, parse_layout
from vxcheck.diff.listing import Dump
from vxcheck.formats.header import Shape
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding, Stats

_LAYOUTS = ("nhwc:nchw", "nchw:nhwc", "hwc:chw", "chw:hwc", "ndhwc:ncdhw", "ncdhw:ndhwc", "wh:hw")
_BLOCKED = tuple(f"nchw{size}c" for size in (4, 8, 16, 32))
_RETRIED = 1 << 22
"""The most elements that are compared again in other layouts."""
_NOISE_UNITS = {16: 2, 32: 64, 64: 64}
"""The relative RMS error of plain rounding, in roundings. A float32 sum of 16,384 terms in a row loses about 40;
narrower types sum in float32, and lose one on each side."""
_PEAK = 6
"""How many times their RMS the largest of many errors or values may be."""


def hints(dumps: Sequence[Dump], actual: Tensor, expected: Expected, stats: Stats) -> Iterator[Finding]:
    """`dumps` holds the actual dump, and then the golden if that is a file."""
    golden = expected.value
    texts = [dump.path for dump in dumps if formats.format_of(dump.path) == "text"]
    parsed = {text: parse_layout(text) for text in (*_LAYOUTS, *_BLOCKED)}
    layouts = {text: layout for text, layout in parsed.items() if len(layout.actual) == len(golden.shape)}
    if actual.shape != golden.shape:
        yield from layouts_by_shape(actual.shape, golden.shape)
        if len(texts) == 2 and actual.data.size == golden.data.size:
            yield Finding("shape", "the files hold as many values, in other rows; if rows mean nothing, add --shape")
    elif actual.dtype is not golden.dtype:
        if actual.dtype.is_float != golden.dtype.is_float:
            yield Finding("dtype", "if the integers are quantised values, add --quant scale=S,zero_point=Z")
        else:
            yield Finding("dtype", f"to compare with the golden as {actual.dtype}, add --cast")
    elif stats.mismatched:
        if 4 * stats.mismatched > stats.compared and actual.data.size <= _RETRIED and actual.data.flags.c_contiguous:
            yield from _other_layouts(dumps[0], actual, expected, layouts)
        if actual.dtype.is_float and math.isfinite(stats.worst[0].got - stats.worst[0].want):
            for path in texts:
                yield from _printing(path, stats, max(abs(each.want) for each in stats.worst) * 2 * actual.dtype.unit)


def layouts_by_shape(actual: Shape, golden: Shape) -> Iterator[Finding]:
    for text in (*_LAYOUTS, "nc1hwc2", "nc1hwc2:nhwc"):
        layout = parse_layout(text).sized(actual)
        if layout and len(layout.golden) == len(golden) and layout.stored_shape(golden) == actual:
            if layout.blocks:
                fact = f"the shape is that of NC1HWC2, with the channels in padded blocks of {actual[-1]}; if that"
            else:
                fact = "the shapes have the same axes; if their order"
            yield Finding("layout", f"{fact} is meant, add --layout {text}")


def rounding_noise(actual: Tensor, expected: Expected, stats: Stats) -> Finding | None:
    """Whether the errors are as small, as even and as unbiased as those of rounding."""
    if not (actual.dtype.is_float and stats.mismatched and stats.rms) or stats.sqnr_db is None:
        return None
    dtype = narrow_type(actual.data) or actual.dtype
    relative, limit = 10 ** (-stats.sqnr_db / 20), _NOISE_UNITS.get(dtype.bits, 0) * dtype.unit
    if not 0 < relative <= limit or not math.isfinite(stats.worst[0].got - stats.worst[0].want):
        return None
    is_even = stats.max_abs <= limit * max(_PEAK * stats.rms / relative, abs(stats.worst[0].want))
    is_unbiased = abs(stats.bias) <= stats.rms * max(0.5, 3 / math.sqrt(stats.compared))
    if not (is_even and is_unbiased):
        return None
    command = "vxcheck diff ACTUAL --op OP --input FILE..." + f" --dtype {dtype}" * (dtype is not actual.dtype)
    size = f"the errors look like rounding noise, {relative / dtype.unit:.2g} roundings of {dtype} in RMS"
    return Finding("rounding", f"{size}. Only the op can say if that is too much: {command}")


def _other_layouts(dump: Dump, actual: Tensor, expected: Expected, layouts: dict[str, Layout]) -> Iterator[Finding]:
    """The first layout in which the dump's bytes pass."""
    for text, layout in layouts.items():
        if math.prod(layout.stored_shape(actual.shape)) != actual.data.size:
            continue
        lying = layout.unblocked(actual.data, actual.shape)
        if compare(Tensor(lying.transpose(layout.to_golden)), expected).passed:
            if formats.describe(dump.path, dump.key)[1] is None and dump.shape is None:
                remedy = f"add --layout {text}"
            else:
                remedy = "save a contiguous copy, under its true shape"
            order = text.partition(":")[0]
            yield Finding("layout", f"the values pass if they lie as {order}, not {layout.golden}; {remedy}")
            return


def _printing(path: str, stats: Stats, rounding: float) -> Iterator[Finding]:
    """Whether printing with as few digits as the file shows explains every error."""
    with open(path, "rb") as stream:
        numbers = re.findall(rb"(\d*)\.(\d+)([eE]?)", stream.read(1 << 14))
    decimals = {len(fraction) for _, fraction, exponent in numbers if not exponent}
    digits = max((len((whole + fraction).lstrip(b"0")) for whole, fraction, _ in numbers), default=0)
    enough = "%.17g" if stats.dtype == "float64" else "%.9g"
    if len(decimals) == 1 and not any(exponent for *_, exponent in numbers):
        lost = 0.5 * 10.0 ** -(places := decimals.pop())
        if 0 < abs(stats.worst[0].got - stats.worst[0].want) <= lost + rounding:
            style = "%f" if places == 6 else f"%.{places}f"
            remedy = f"print with {enough}, or add --tolerance abs={lost:g},rel=2e-7"
            yield Finding("precision", f"{path} was printed with {style}, which explains every error; {remedy}")
    elif digits >= 3 and stats.max_rel <= (lost := 5.1 * 10.0**-digits) and all(each.want for each in stats.worst):
        remedy = f"print with {enough}, or add --tolerance rel={lost:.2g}"
        yield Finding("precision", f"{path} was printed with {digits} digits, which explains every error; {remedy}")
