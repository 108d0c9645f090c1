"""Causes that lie in how a tensor was dumped, not in the kernel."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from vxcheck import formats
from vxcheck.diff.form import Layout, parse_layout
from vxcheck.diff.listing import Dump
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Finding, Stats

_LAYOUTS = ("nhwc:nchw", "nchw:nhwc", "hwc:chw", "chw:hwc", "ndhwc:ncdhw", "ncdhw:ndhwc", "wh:hw")
_RETRIED = 1 << 22
"""The most elements that are compared again in other layouts."""


def hints(dumps: tuple[Dump, Dump], actual: Tensor, expected: Expected, stats: Stats) -> Iterator[Finding]:
    golden = expected.value
    texts = [dump.path for dump in dumps if formats.format_of(dump.path) == "text"]
    layouts = {text: layout for text in _LAYOUTS if len((layout := parse_layout(text)).actual) == len(golden.shape)}
    if actual.shape != golden.shape:
        for text, layout in layouts.items():
            if actual.shape == tuple(golden.shape[axis] for axis in layout.to_actual):
                yield Finding("layout", f"the shapes have the same axes; if their order is meant, add --layout {text}")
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


def _other_layouts(dump: Dump, actual: Tensor, expected: Expected, layouts: dict[str, Layout]) -> Iterator[Finding]:
    """The first layout in which the dump's bytes pass."""
    for text, layout in layouts.items():
        lying = actual.data.reshape([actual.shape[axis] for axis in layout.to_actual])
        if compare(Tensor(lying.transpose(layout.to_golden)), expected).passed:
            if formats.describe(dump.path, dump.key)[1] is None and dump.shape is None:
                remedy = f"add --layout {text}"
            else:
                remedy = "save a contiguous copy, under its true shape"
            yield Finding("layout", f"the values pass if they lie as {layout.actual}, not {layout.golden}; {remedy}")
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
