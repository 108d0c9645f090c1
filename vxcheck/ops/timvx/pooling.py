"""Pools, and the ops that remember where a maximum was."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ir.signature import Ints
from vxcheck.ir.value import Value
from vxcheck.ops.timvx import whcn
from vxcheck.ops.timvx.family import Indices, Number, draw_float, real, widened
from vxcheck.ops.timvx.slicing import take
from vxcheck.ops.timvx.whcn import Layout1d, Layout2d, Layout3d, Padding, per_axis, reshape, shown
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import INT8, INT32, UINT8, Array
from vxcheck.tensor.tensor import TensorType

PoolType = Literal["max", "avg", "l2", "avg_android"]
RoundType = Literal["floor", "ceiling"]
Sizes = int | Sequence[int]


class PoolWindow(NamedTuple):
    """Each list is in row-major order."""

    kernel: list[int]
    strides: list[int]
    before: list[int]
    after: list[int]
    counts: list[int]
    overhangs: bool
    """Whether a last window reaches past the padding."""

    def attrs(self) -> dict[str, Any]:
        pads = self.before + self.after
        return {"kernel_shape": self.kernel, "strides": self.strides, "pads": pads, "ceil_mode": int(self.overhangs)}


def _window(
    sizes: Sequence[int], padding: Padding, pad: Ints | None, ksize: Sizes, stride: Sizes, round_type: RoundType
) -> PoolWindow:
    kernel, strides = per_axis("ksize", ksize, len(sizes)), per_axis("stride", stride, len(sizes))
    before, after = whcn.window_padding(padding, pad, sizes, kernel, strides)
    counts, overhangs = [], False
    for n, k, step, first, last in zip(sizes, kernel, strides, before, after):
        require(k <= first + n + last, f"a window of {k} does not fit {n} elements with pads {first} and {last}")
        steps, spare = divmod(first + n + last - k, step)
        if spare and round_type == "ceiling" and padding != "same":
            steps, overhangs = steps + 1, True
        require(first < k and steps * step < first + n, f"a window of {k} lies wholly outside the {n} elements")
        counts.append(steps + 1)
    # Padding that no window reaches changes nothing, and some engines refuse it.
    after = [min(last, k - 1) for last, k in zip(after, kernel)]
    return PoolWindow(kernel, strides, before, after, counts, overhangs)


def _pool(ops: Builder, image: Value, kind: PoolType, window: PoolWindow) -> Value:
    if kind == "max":
        return ops.MaxPool(image, **window.attrs())
    if kind == "l2":
        image = widened(ops, image)
        return ops.Sqrt(ops.AveragePool(ops.Mul(image, image), **window.attrs()))
    return ops.AveragePool(image, count_include_pad=int(kind == "avg"), **window.attrs())


def _any_pool(
    ops: Builder,
    x: Value,
    kind: PoolType,
    classic: tuple[Padding, Ints | None, Sizes | None, Sizes | None, RoundType],
    adaptive: tuple[Sizes | None, Sizes | None],
    layout: str,
) -> Value:
    (padding, pad, ksize, stride, round_type), (input_size, output_size) = classic, adaptive
    image = whcn.planar(ops, x, layout)
    sizes = image.shape[2:]
    if input_size is not None:
        alone = ksize is None and stride is None and pad is None and padding != "same"
        require(alone, "input_size decides the window, so give no ksize, stride or padding with it")
        given = per_axis("input_size", input_size, len(sizes))[::-1]
        wanted = per_axis("output_size", 1 if output_size is None else output_size, len(sizes))[::-1]
        require(all(m <= n for n, m in zip(given, wanted)), f"output_size {wanted} cannot be above input_size {given}")
        stride = [n // m for n, m in zip(given, wanted)]
        ksize = [n - (m - 1) * (n // m) for n, m in zip(given, wanted)]
    else:
        complete = ksize is not None and stride is not None and output_size is None
        require(complete, "give ksize and stride, or input_size with or without output_size")
    assert ksize is not None and stride is not None
    y = _pool(ops, image, kind, _window(sizes, padding, pad, ksize, stride, round_type))
    return whcn.restored(ops, y, layout, x.ndim)


def _draw_window(d: Draw, axes: str) -> tuple[dict[str, int], dict[str, Any]]:
    """The spatial sizes, and a window whose stride is never above its size, so that none is empty."""
    padding = "padding" if "padding" in d.op.attributes else "pad_type"
    attrs = d.options(padding, "round_type")
    kernel = [d.integer(1, 4) for _ in axes]
    strides = [d.integer(1, k) for k in kernel]
    if "pad" in d.op.attributes and attrs.get(padding, "auto") == "auto":
        attrs["pad"] = [d.integer(0, k - least) for k, step in zip(kernel, strides) for least in (1, step)]
    attrs["ksize"], attrs["stride"] = (kernel, strides) if len(axes) > 1 else (kernel[0], strides[0])
    return {axis: k - 1 + d.size(17 // len(axes)) for axis, k in zip(axes, kernel)}, attrs


def _pools(axes: str) -> Drawer:
    def draw(d: Draw) -> Sample:
        sizes, attrs = _draw_window(d, axes)
        if "input_size" in d.op.attributes and d.flag(0.15):
            lists = {"input_size": list(sizes.values()), "output_size": [d.integer(1, n) for n in sizes.values()]}
            attrs = {name: each if len(axes) > 1 else each[0] for name, each in lists.items()}
        attrs |= d.options(*(name for name in ("type", "layout") if name in d.op.attributes))
        shape = whcn.shape_in(d.op.with_defaults(attrs)["layout"], c=d.size(9), n=d.integer(1, 2), **sizes)
        return Sample([d.tensor(shape, INT8 if d.flag(0.1) else draw_float(d))], attrs)

    return draw


@real(_pools("w"))
def Pool1d(
    ops: Builder,
    x: Number,
    *,
    type: PoolType,
    padding: Padding = "auto",
    pad: Ints | None = None,
    ksize: int | None = None,
    stride: int | None = None,
    round_type: RoundType = "floor",
    input_size: int | None = None,
    output_size: int | None = None,
    layout: Layout1d = "wcn",
) -> Value:
    """Pool2d for x [W,C,N]."""
    return _any_pool(ops, x, type, (padding, pad, ksize, stride, round_type), (input_size, output_size), layout)


@real(_pools("wh"))
def Pool2d(
    ops: Builder,
    x: Number,
    *,
    type: PoolType,
    padding: Padding = "auto",
    pad: Ints | None = None,
    ksize: Ints | None = None,
    stride: Ints | None = None,
    round_type: RoundType = "floor",
    input_size: Ints | None = None,
    output_size: Ints | None = None,
    layout: Layout2d = "whcn",
) -> Value:
    """Pools W and H. `max` ignores the padding, `avg` counts it and `avg_android` does not.

    `l2` is the root of the mean square, without the padding. What `ceiling` adds past the padding never counts.
    With `input_size` alone the pool is global; with `output_size` too, the stride is input_size // output_size and
    the last window ends with the input. An x of rank 3 is [W,C,N], and only the entries for W are read.
    """
    if x.ndim == 3 and layout == "whcn":
        k, step, given, wanted = (sizes and sizes[:1] for sizes in (ksize, stride, input_size, output_size))
        return _any_pool(ops, x, type, (padding, pad and pad[:2], k, step, round_type), (given, wanted), "wcn")
    return _any_pool(ops, x, type, (padding, pad, ksize, stride, round_type), (input_size, output_size), layout)


@real(_pools("whd"))
def MaxPool3d(
    ops: Builder,
    x: Number,
    *,
    round_type: RoundType = "floor",
    ksize: Ints,
    stride: Ints,
    pad: Ints | None = None,
    pad_type: Padding = "auto",
    layout: Layout3d = "whdcn",
) -> Value:
    """The maximum of each window of x [W,H,D,C,N]. `pad` counts only with the `pad_type` auto."""
    return _any_pool(ops, x, "max", (pad_type, pad, ksize, stride, round_type), (None, None), layout)


class Maxima(NamedTuple):
    image: Value
    window: PoolWindow
    places: Array
    """[Oh, Ow, taps]: each tap's offset in its plane. A tap in the padding repeats the nearest pixel."""
    within: Array
    """The same pixels, as positions inside the window."""
    first: Value
    """[N, C, Oh, Ow, 1]: the first tap that holds the maximum."""


def _maxima(ops: Builder, x: Value, layout: str, *window_attrs: Any) -> Maxima:
    """ONNX MaxPool may name any pixel of a tie, where TIM-VX names the first, as ArgMax does."""
    image = whcn.planar(ops, x, layout)
    batch, channels, height, width = image.shape
    window = _window((height, width), *window_attrs)
    whcn.require_size((batch, channels, *window.counts, *window.kernel))
    starts = [np.arange(count)[:, None] * s - b for count, s, b in zip(window.counts, window.strides, window.before)]
    rows, columns = (np.clip(s + np.arange(k), 0, n - 1) for s, k, n in zip(starts, window.kernel, (height, width)))

    def joined(ys: Array, xs: Array, pitch: int) -> Array:
        return (ys[:, None, :, None] * pitch + xs[None, :, None, :]).reshape(*window.counts, -1)

    places, within = joined(rows, columns, width), joined(rows - starts[0], columns - starts[1], window.kernel[1])
    taps = ops.Gather(reshape(ops, image, (batch, channels, height * width)), places, axis=2)
    return Maxima(image, window, places, within, ops.ArgMax(taps, axis=4, keepdims=1))


def _chosen(ops: Builder, found: Maxima, table: Array) -> Value:
    """The entry of `table`, which broadcasts to [N, C, Oh, Ow, taps], for each window's maximum."""
    shape = found.first.shape[:4]
    entries = ops.constant(np.broadcast_to(table, (*shape, table.shape[-1])), INT32)
    return reshape(ops, ops.GatherElements(entries, found.first, axis=4), shape)


def _offsets(image: Value, places: Array) -> Array:
    """Offsets in a plane, as offsets in the whole image."""
    planes = np.arange(math.prod(image.shape[:2])).reshape(image.shape[:2] + (1,) * places.ndim)
    return planes * math.prod(image.shape[2:]) + places


@real(_pools("wh"), outputs="values indices")
def MaxpoolWithArgmax(
    ops: Builder,
    x: Number,
    *,
    padding: Padding = "auto",
    ksize: Ints,
    stride: Ints,
    round_type: RoundType = "floor",
    layout: Layout2d = "whcn",
) -> list[Value]:
    """Each window's maximum, and the uint8 position dy * Kw + dx of the first one inside the window."""
    found = _maxima(ops, x, layout, padding, None, ksize, stride, round_type)
    indices = _chosen(ops, found, found.within)
    indices = ops.Cast(indices, to=UINT8) if math.prod(ksize) <= 256 else indices
    return [whcn.restored(ops, y, layout, x.ndim) for y in (_pool(ops, found.image, "max", found.window), indices)]


@real(_pools("wh"), outputs="values indices")
def MaxpoolWithArgmax2(
    ops: Builder,
    x: Number,
    *,
    padding: Padding = "auto",
    ksize: Ints,
    stride: Ints,
    round_type: RoundType = "floor",
    layout: Literal["whcn"] = "whcn",
) -> list[Value]:
    """Each window's maximum, and the int32 offset of the first one in the whole input, channels and batch included."""
    found = _maxima(ops, x, layout, padding, None, ksize, stride, round_type)
    indices = _chosen(ops, found, _offsets(found.image, found.places))
    return [whcn.restored(ops, y, layout, x.ndim) for y in (_pool(ops, found.image, "max", found.window), indices)]


def _draw_gradient(d: Draw) -> Sample:
    sizes, attrs = _draw_window(d, "wh")
    attrs |= d.options("layout")
    stated, dtype, outer = d.op.with_defaults(attrs), draw_float(d), {"c": d.size(5), "n": d.integer(1, 2)}
    window_attrs = (stated["padding"], None, attrs["ksize"], attrs["stride"], stated["round_type"])
    pooled = dict(zip("hw", _window((sizes["h"], sizes["w"]), *window_attrs).counts))
    return Sample(
        [d.tensor(whcn.shape_in(stated["layout"], **outer, **each), dtype) for each in (sizes, pooled)], attrs
    )


@real(_draw_gradient)
def MaxpoolGrad(
    ops: Builder,
    x: Number,
    dy: Number,
    *,
    padding: Padding = "auto",
    ksize: Ints,
    stride: Ints,
    round_type: RoundType = "floor",
    layout: Layout2d = "whcn",
) -> Value:
    """Sends each dy to the first maximum of its window in x. Where windows overlap, they add up."""
    found, gradient = _maxima(ops, x, layout, padding, None, ksize, stride, round_type), whcn.planar(ops, dy, layout)
    fits = gradient.shape == found.first.shape[:4]
    require(fits, f"dy must have the pooled shape {list(found.first.shape[3::-1])}, not {shown(gradient)}")
    is_first = ops.Equal(found.first, np.arange(found.places.shape[-1]))
    shares = ops.Where(is_first, reshape(ops, gradient, found.first.shape), 0.0)
    offsets = _offsets(found.image, found.places).ravel()
    zeros = ops.Expand(ops.constant(0, shares.dtype), [math.prod(x.shape)])
    total = ops.ScatterElements(zeros, offsets, reshape(ops, shares, offsets.shape), reduction="add")
    return whcn.restored(ops, reshape(ops, total, found.image.shape), layout, x.ndim)


def _draw_unpool(d: Draw) -> Sample:
    kernel, dtype = [d.integer(1, 3), d.integer(1, 3)], draw_float(d)
    strides = [k + d.integer(0, 1) for k in kernel]
    shape = (d.integer(1, 2), d.size(5), d.size(5), d.size(9))
    sizes = [(n - 1) * step + d.integer(1, step + k - 1) for n, step, k in zip(shape[2:], strides[::-1], kernel[::-1])]
    inputs = [d.tensor(shape, dtype), d.tensor(shape, UINT8, 0, math.prod(kernel) - 1)]
    return Sample(inputs, {"ksize": kernel, "stride": strides}, declared=[TensorType(dtype, (*shape[:2], *sizes))])


@real(_draw_unpool)
def MaxUnpool2d(
    ops: Builder,
    values: Number,
    indices: Indices,
    *,
    ksize: Ints,
    stride: Ints,
    layout: Layout2d = "whcn",
    call: Call,
) -> Value:
    """Zeros, with each value at the position dy * Kw + dx of its window that `indices` gives.

    Several sizes pool to the same one, so the output takes its golden's; without one, (in - 1) * stride + ksize.
    """
    require(values.shape == indices.shape, f"values {shown(values)} and indices {shown(indices)} must have one shape")
    image, chosen = whcn.planar(ops, values, layout), whcn.planar(ops, indices, layout)
    kernel, strides, pooled = per_axis("ksize", ksize, 2), per_axis("stride", stride, 2), image.shape[2:]
    full = [(n - 1) * step + k for n, step, k in zip(pooled, strides, kernel)]
    whcn.require_size((*image.shape[:2], *full))
    corners = np.add.outer(np.arange(pooled[0]) * strides[0] * full[1], np.arange(pooled[1]) * strides[1])
    corners = corners + np.arange(math.prod(image.shape[:2])).reshape(*image.shape[:2], 1, 1) * math.prod(full)
    steps = np.add.outer(np.arange(kernel[0]) * full[1], np.arange(kernel[1])).ravel()
    offsets = ops.Add(ops.Gather(ops.constant(steps, chosen.dtype), chosen), corners)
    y = ops.MaxUnpool(image, offsets, kernel_shape=kernel, strides=strides)
    sizes = _declared_sizes(call.declared_type(), layout) or full
    if all((n - 1) * step < size < n * step + k for n, step, k, size in zip(pooled, strides, kernel, sizes)):
        y = whcn.pad_end(ops, y, [max(size - n, 0) for size, n in zip(sizes, full)])
        y = take(ops, y, [slice(None), slice(None), *map(slice, sizes)])
    return whcn.restored(ops, y, layout, values.ndim)


def _declared_sizes(declared: TensorType | None, layout: str) -> list[int] | None:
    """H and W of a golden."""
    if declared is None or declared.shape is None:
        return None
    sizes = dict(zip(layout, declared.shape[::-1]))
    return [sizes.get("h", 1), sizes.get("w", 1)]
