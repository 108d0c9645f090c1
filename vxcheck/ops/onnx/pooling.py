"""Pools."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Annotated, Any, cast

import numpy as np

from vxcheck.bounds.products import as_product, products, sum_of_products
from vxcheck.bounds.rules import exact, first, narrow, opened, ulps, widen, working
from vxcheck.bounds.sums import mean_noise, summed
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Noise
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Drawer, Sample
from vxcheck.ir.operands import allocatable, vector
from vxcheck.ir.signature import FLOATS, Flag, Float, Index, Ints, types
from vxcheck.ir.split import by_channel
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.ops.onnx import windows
from vxcheck.ops.onnx.windows import AutoPad, Window
from vxcheck.reference import accumulate
from vxcheck.tensor.dtypes import Array

Poolable = Annotated[Array, FLOATS | types("int8 uint8")]


def pool(x: Array, window: Window, combine: np.ufunc, fill: Any = 0) -> Array:
    """Each window reduced with `combine`, one axis at a time."""
    y = windows.padded(x, window, fill)
    for i, (kernel, stride, dilation, steps) in enumerate(
        zip(window.kernel, window.strides, window.dilations, window.steps)
    ):
        spans = np.lib.stride_tricks.sliding_window_view(y, (kernel - 1) * dilation + 1, axis=2 + i)
        taps = spans[(slice(None),) * (2 + i) + (slice(0, (steps - 1) * stride + 1, stride), ...)][..., ::dilation]
        # NumPy reduces a short last axis slowly.
        y = combine.reduce(taps, axis=-1) if kernel > 16 else reduce(combine, (taps[..., k] for k in range(kernel)))
    return y


def _counts(window: Window, with_pads: int = 0) -> Array:
    """How many pixels each window covers. What ceil_mode adds beyond the pads never counts."""
    counts = []
    for i, n in enumerate(window.image):
        low, high = (-window.begin[i], n + window.end[i]) if with_pads else (0, n)
        starts = np.arange(window.steps[i]) * window.strides[i] - window.begin[i]
        start, stop = (np.clip(-((starts - edge) // window.dilations[i]), 0, window.kernel[i]) for edge in (low, high))
        counts.append(stop - start)
    return reduce(np.multiply.outer, counts)


def _window(call: Call) -> Window:
    return windows.window_of(call.op.name, call.attrs, [call.operand(0).shape])


def _taps(call: Call) -> int:
    return math.prod(call.attrs.get("kernel_shape") or call.operand(0).shape[2:])


def _unread(call: Call) -> Array | None:
    """The windows that lie wholly in the padding, if there are any."""
    if "kernel_shape" not in call.attrs or call.attrs.get("count_include_pad"):
        return None
    window = _window(call)
    if not any(window.begin + window.end) or (counts := _counts(window)).all():
        return None
    return counts == 0


def _past_the_end(image: Ints, attrs: dict[str, Any]) -> tuple[Ints, Ints]:
    """An image and strides at which rounding up would start one more window just past the last pixel."""
    window = windows.window_of("MaxPool", attrs, [(1, 1, *image)])
    span = (window.kernel[-1] - 1) * window.dilations[-1] + 1
    stride = max(window.strides[-1], span - window.end[-1] + 1)
    return (*image[:-1], image[-1] + -(image[-1] + window.begin[-1]) % stride), (*window.strides[:-1], stride)


def _drawer(*options: str, **attrs: tuple[int, ...]) -> Drawer:
    def draw(d: Draw) -> Sample:
        dtype = d.dtype()
        image, _, stated = windows.draw_window(d, pool=True)
        overhangs = "auto_pad" not in stated and d.flag(0.15)
        if overhangs:
            image, stated["strides"] = _past_the_end(image, stated)
        x = windows.draw_pixels(d, (windows.draw_batch(d), d.size(17), *image), dtype)
        stated |= d.options(*options) | {name: d.choice(values) for name, values in attrs.items()}
        stated |= {"ceil_mode": 1} if overhangs else {}
        return Sample([x], stated, 2 if len(d.op.output_names) > 1 and d.flag(0.3) else None)

    return draw


def _global_drawer(**attrs: tuple[int, ...]) -> Drawer:
    def draw(d: Draw) -> Sample:
        dtype = d.dtype()
        shape = (windows.draw_batch(d), d.size(33), *windows.draw_image(d, [1] * d.choice((2, 1, 3))))
        return Sample([windows.draw_pixels(d, shape, dtype)], {name: d.choice(v) for name, v in attrs.items()})

    return draw


def _spatial_axes(x: Array) -> Ints:
    require(x.ndim >= 2, f"X must be [N, C, *image], not {list(x.shape)}")
    require(all(x.shape[2:]), f"the spatial axes of X {list(x.shape)} cannot be empty")
    return tuple(range(2, x.ndim))


_window_sums = as_product(_taps, data=(0,))


def _average_noise(call: Call) -> Noise:
    if "kernel_shape" in call.attrs:
        return _window_sums(call).noise(call)
    return mean_noise(call, call.inputs[0], _spatial_axes(call.inputs[0]))


def _average_loss(call: Call) -> Loss:
    """The summation bound, and the division's rounding. A window wholly in the padding is open unless pads count."""
    x, terms = call.inputs[0], _taps(call)
    if "kernel_shape" in call.attrs:
        loss = first(sum_of_products(_window_sums)(call))
    else:
        loss = summed(call, x, _spatial_axes(x)) / terms
        if (radius := call.radius(0)) is not None:
            loss = loss + call.rerun([radius])[0]
    loss = widen(loss, ulps(call, 1))
    if max(x.max(initial=0), -x.min(initial=0)) * terms > call.accumulator.max:
        # The sum may overflow though the mean does not.
        overflows = call.rerun([np.abs(x)])[0] * terms > call.accumulator.max
        loss = opened(call, loss, overflows & np.isfinite(call.result))
    unread = _unread(call)
    return loss if unread is None else opened(call, loss, unread)


@op(
    error=_average_loss,
    noise=_average_noise,
    split=by_channel(),
    draw=_drawer("ceil_mode", "count_include_pad"),
    since=7,
    accumulate=accumulate.window_mean,
    added={"ceil_mode": 10, "dilations": 19},
    traits=Trait.SUMS | Trait.POOLS | Trait.SLIDES,
)
def AveragePool(
    X: Float,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    count_include_pad: Flag = 0,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """The mean of each window. What ceil_mode adds beyond the pads never counts; no window starts in the end pad."""
    window = windows.sliding(X.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    return pool(X, window, np.add) / np.maximum(_counts(window, count_include_pad), 1).astype(np.float64)


def average_pool_whole_window(X: Array, **attrs: Any) -> Array:
    """The other reading of count_include_pad, which one of ONNX's vectors takes: what ceil_mode adds counts too.

    It takes `Call.inputs` and `.attrs`.
    """
    window = windows.window_of("AveragePool", attrs, [X.shape])
    return pool(X, window, np.add) / math.prod(window.kernel)


@op(
    error=_average_loss,
    noise=_average_noise,
    split=by_channel(),
    draw=_global_drawer(),
    accumulate=accumulate.mean,
    traits=Trait.SUMS | Trait.POOLS,
)
def GlobalAveragePool(X: Float) -> Array:
    """The mean of each channel of X [N, C, *image]."""
    return X.sum(_spatial_axes(X), keepdims=True) / math.prod(X.shape[2:])


def _lowest(x: Array) -> Any:
    return -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min


def _columns(x: Array, window: Window, fill: Any) -> Array:
    """Each window's pixels, as [N, C, taps, *steps]."""
    view = windows.patches(windows.padded(x, window, fill), window)
    allocatable(view.shape)
    return view.reshape(*x.shape[:2], math.prod(window.kernel), *window.steps)


def _candidates(x: Array, y: Array, window: Window, storage_order: int) -> tuple[Array, Array]:
    """For each tap of each window, whether it is a pixel that reaches `y`, and its index."""
    size = math.prod(window.image)
    places = np.arange(size).reshape(window.image, order="F" if storage_order else "C")
    places = _columns(places[None, None], window, -1)
    values = _columns(x, window, 0)
    starts = np.arange(math.prod(x.shape[:2])).reshape(x.shape[:2] + (1,) * (x.ndim - 1)) * size
    return ((values >= y[:, :, None]) | (values != values)) & (places >= 0), places + starts


def _first(chosen: Array, places: Array) -> Array:
    return np.take_along_axis(places, chosen.argmax(axis=2)[:, :, None], axis=2)[:, :, 0]


def _maximum_loss(call: Call) -> Bound | None:
    """Exact. The standard does not order NaN: under one, NaN or at most the largest other pixel is accepted."""
    x = call.inputs[0]
    has_nan = x.dtype.kind == "f" and np.isnan(x).any()
    if not has_nan:
        return cast(Bound | None, first(exact(call)))
    # A kernel that starts from the lowest finite number keeps it when it sees only NaN.
    low, high = (call.rerun([np.where(np.isnan(x), call.dtype.min, end)])[0] for end in call.operand(0).span())
    return Bound(np.where(np.isnan(call.result), -np.inf, low), high, ((call.result, call.result),))


def _max_pool_loss(call: Call) -> list[Loss]:
    """Exact. Any index of a tie is accepted; under a NaN, so is any other pixel; a window of only padding is open."""
    limits, unread = _maximum_loss(call), _unread(call)
    least = call.result if limits is None else limits.low
    values = limits if unread is None else opened(call, limits, unread)
    if len(call.results) == 1:
        return [values]
    chosen, places = _candidates(call.operand(0).span()[1], least, _window(call), call.attrs["storage_order"])
    if call.arithmetic.ties != "either" and unread is None and limits is None:
        order = slice(None, None, 1 if call.arithmetic.ties == "first" else -1)
        one = _first(chosen[:, :, order], places[:, :, order])
        return [values, Bound(one, one)]
    return [values, _any_tie(call, chosen, places, unread)]


def _any_tie(call: Call, chosen: Array, places: Array, unread: Array | None) -> Bound:
    indices = call.results[1]
    order = np.argsort(~chosen, axis=2, kind="stable")[:, :, : chosen.sum(axis=2).max(initial=0)]
    tied = np.take_along_axis(np.where(chosen, places, indices[:, :, None]), order, axis=2)
    low = high = indices
    if unread is not None:
        low, high = (np.where(unread, end, indices) for end in (call.result_dtypes[1].min, call.result_dtypes[1].max))
    return Bound(low, high, tuple((each, each) for each in np.moveaxis(tied, 2, 0)))


@op(
    error=_max_pool_loss,
    split=lambda call: by_channel()(call) if call.wanted == 1 else None,
    draw=_drawer("ceil_mode", "storage_order"),
    since=8,
    unwidened=True,
    outputs="Y Indices?",
    added={"ceil_mode": 10, "dilations": 10},
    traits=Trait.SELECTS | Trait.POOLS | Trait.SLIDES,
)
def MaxPool(
    X: Poolable,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    storage_order: Flag = 0,
    strides: Ints | None = None,
    call: Call,
) -> list[Array]:
    """The largest pixel of each window, and the first flat index in X that holds it. Padding is never chosen.

    With ceil_mode, no window starts in the end pad. storage_order 1 reverses the spatial axes in the index.
    """
    window = windows.sliding(X.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    y = pool(X, window, np.maximum, _lowest(X))
    return [y] if call.wanted == 1 else [y, _first(*_candidates(X, y, window, storage_order))]


@op(error=_maximum_loss, split=by_channel(), draw=_global_drawer(), unwidened=True, traits=Trait.SELECTS | Trait.POOLS)
def GlobalMaxPool(X: Float) -> Array:
    """The largest pixel of each channel of X [N, C, *image]."""
    return X.max(_spatial_axes(X), keepdims=True)


def _norm(x: Array, p: int, add_up: Callable[[Array], Array]) -> Array:
    require(p >= 1, f"p must be at least 1, not {p}")
    return add_up(np.abs(x) ** p) ** (1 / p)


def _norm_loss(call: Call) -> Array:
    """The summation bound of the powers, through the root. Its rounded exponent costs more far from a norm of 1."""
    p, terms, work, norm = call.attrs["p"], _taps(call), working(call), call.result
    total, powers = norm**p, np.abs(call.inputs[0]) ** p
    # Powers too small for the working type may vanish.
    slack = ulps(call, 1, total) + terms * work.tiny
    if "kernel_shape" in call.attrs:
        slack = slack + products(replace(call, results=[total]), total, terms, [powers])
    else:
        slack = slack + summed(call, powers, range(2, total.ndim))
    slack = np.where(total > call.accumulator.max, np.inf, slack)
    loss = np.where(total > 2 * slack, norm * slack / (p * (total - slack)), (total + slack) ** (1 / p))
    loss = np.where(norm > 0, loss + narrow(call) + ulps(call, 1 + (p > 2) * np.abs(np.log(norm))), 0.0)
    radius = call.radius(0)
    return loss if radius is None else loss + call.rerun([radius])[0]


@op(
    error=_norm_loss,
    split=by_channel(),
    draw=_drawer("ceil_mode", p=(2, 1, 3, 4)),
    since=2,
    added={"ceil_mode": 18, "dilations": 18},
    traits=Trait.SUMS | Trait.POOLS | Trait.SLIDES,
)
def LpPool(
    X: Float,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints | None = None,
    p: int = 2,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """The p-norm of each window."""
    window = windows.sliding(X.shape[2:], kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    return _norm(X, p, lambda powers: pool(powers, window, np.add))


@op(error=_norm_loss, split=by_channel(), draw=_global_drawer(p=(2, 1, 3, 4)), since=2, traits=Trait.SUMS | Trait.POOLS)
def GlobalLpPool(X: Float, *, p: int = 2) -> Array:
    """The p-norm of each channel of X [N, C, *image]."""
    return _norm(X, p, lambda powers: powers.sum(_spatial_axes(X), keepdims=True))


def _draw_unpool(d: Draw) -> Sample:
    dtype = d.dtype()
    image, kernel, attrs = windows.draw_window(d, pool=True, auto_pad=False)
    attrs.pop("dilations", None)
    window = windows.sliding(image, kernel, attrs.get("strides"), None, attrs.get("pads"))
    if not (sized := d.flag()):
        whole = tuple(reach - begin - end for reach, begin, end in zip(window.reach, window.begin, window.end))
        sized = min(whole) < 1
        window = window if sized else window._replace(image=whole)
    x = d.tensor((d.integer(1, 2), d.size(9), *window.image), dtype).real()
    y = pool(x, window, np.maximum, -np.inf)
    indices = _first(*_candidates(x, y, window, 0))
    return Sample([d.given(y, dtype), d.given(indices), d.given(x.shape) if sized else None], attrs)


def _unpool_loss(call: Call) -> Loss:
    """Exact. Where an index repeats, anything from the least to the largest of its values is accepted."""
    places = call.inputs[1].ravel()
    ends = []
    for combine, end in zip((np.fmin, np.fmax), call.operand(0).span()):
        ends.append(call.result.copy())
        combine.at(ends[-1].reshape(-1), places, end.ravel())
    return Bound(ends[0], ends[1], ((call.result, call.result),))


@op(error=_unpool_loss, draw=_draw_unpool, since=9, outputs="output", unwidened=True)
def MaxUnpool(
    X: Float,
    I: Index,  # noqa: E741
    output_shape: Index | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Array:
    """Zeros, with the elements of X at the flat indices I."""
    require(X.shape == I.shape, f"I must have the shape of X, {list(X.shape)}, not {list(I.shape)}")
    if output_shape is None:
        shape = X.shape[:2] + windows.transposed(X.shape[2:], kernel_shape, strides, None, pads).image
    else:
        windows.transposed(X.shape[2:], kernel_shape, strides)
        shape = windows.per_axis("output_shape", vector(output_shape, "output_shape"), X.ndim, 0)
        require(shape[:2] == X.shape[:2], f"output_shape {list(shape)} must begin as X {list(X.shape)} does")
    allocatable(shape)
    y = np.zeros(math.prod(shape), X.dtype)
    if I.size:
        require(I.min() >= 0 and I.max() < y.size, f"I must be from 0 to {y.size - 1}, not {I.min()} to {I.max()}")
    y[I.ravel()] = X.ravel()
    return y.reshape(shape)
