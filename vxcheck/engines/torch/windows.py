"""Convolution and pooling."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from vxcheck.engines.torch.kernels import Ints, T, kernel, listed, need


class TorchWindow(NamedTuple):
    """Worked out here, apart from the reference's own code, so that torch stays a second opinion."""

    kernel: Ints
    strides: Ints
    dilations: Ints
    before: Ints
    after: Ints

    @property
    def spans(self) -> Ints:
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations))

    def with_totals(self, totals: Sequence[int], upper: bool) -> TorchWindow:
        """With each axis's padding split in two. `upper` puts an odd element at the end."""
        small, large = tuple(t // 2 for t in totals), tuple(t - t // 2 for t in totals)
        return self._replace(before=small if upper else large, after=large if upper else small)

    def padded(self, x: T, value: float = 0) -> T:
        """For padding that torch's own argument cannot express."""
        return F.pad(x, [n for pair in zip(self.before[::-1], self.after[::-1]) for n in pair], value=value)

    @property
    def pools_natively(self) -> bool:
        return self.before == self.after and all(2 * pad <= k for pad, k in zip(self.before, self.kernel))


def _stated(kernel: Sequence[int], strides: Ints, dilations: Ints, pads: Ints) -> TorchWindow:
    rank = len(kernel)
    need(1 <= rank <= 3, "torch's windows have 1 to 3 axes")
    pads = pads or (0,) * 2 * rank
    return TorchWindow(tuple(kernel), strides or (1,) * rank, dilations or (1,) * rank, pads[:rank], pads[rank:])


def _window(x: T, kernel: Sequence[int], strides: Ints, dilations: Ints, pads: Ints, auto_pad: str) -> TorchWindow:
    window = _stated(kernel, strides, dilations, pads if auto_pad == "NOTSET" else ())
    if not auto_pad.startswith("SAME"):
        return window
    totals = [max((-(-n // s) - 1) * s + span - n, 0) for n, s, span in zip(x.shape[2:], window.strides, window.spans)]
    return window.with_totals(totals, auto_pad == "SAME_UPPER")


def _function(name: str, window: TorchWindow) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(F, f"{name}{len(window.kernel)}d")
    return function


@kernel
def Conv(
    x: T,
    w: T,
    b: T | None = None,
    *,
    auto_pad: str,
    group: int,
    kernel_shape: Ints = (),
    strides: Ints = (),
    dilations: Ints = (),
    pads: Ints = (),
) -> T:
    need(kernel_shape in ((), w.shape[2:]), "torch takes the kernel's shape from the weights")
    window = _window(x, w.shape[2:], strides, dilations, pads, auto_pad)
    x, padding = (x, window.before) if window.before == window.after else (window.padded(x), 0)
    return _function("conv", window)(x, w, b, window.strides, padding, window.dilations, group)


@kernel
def ConvTranspose(
    x: T,
    w: T,
    b: T | None = None,
    *,
    auto_pad: str,
    group: int,
    kernel_shape: Ints = (),
    strides: Ints = (),
    dilations: Ints = (),
    pads: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
) -> T:
    need(kernel_shape in ((), w.shape[2:]), "torch takes the kernel's shape from the weights")
    window = _stated(w.shape[2:], strides, dilations, pads if auto_pad == "NOTSET" else ())
    extra = output_padding or (0,) * len(window.kernel)
    if output_shape or auto_pad.startswith("SAME"):
        sizes = output_shape[-len(extra) :] or [n * s for n, s in zip(x.shape[2:], window.strides)]
        full = [(n - 1) * s + span + e for n, s, span, e in zip(x.shape[2:], window.strides, window.spans, extra)]
        window = window.with_totals([whole - size for whole, size in zip(full, sizes)], auto_pad == "SAME_UPPER")
    need(min(window.before + window.after) >= 0, "torch's ConvTranspose cannot grow its output beyond output_padding")
    common = tuple(map(min, window.before, window.after))
    y = _function("conv_transpose", window)(x, w, b, window.strides, common, extra, group, window.dilations)
    for axis, (before, after, done) in enumerate(zip(window.before, window.after, common), 2):
        y = y.narrow(axis, before - done, y.shape[axis] - before - after + 2 * done)
    return y


@kernel
def Col2Im(x: T, image: T, block: T, *, strides: Ints = (), dilations: Ints = (), pads: Ints = ()) -> T:
    window = _stated(listed(block), strides, dilations, pads)
    need(len(window.kernel) == 2 and window.before == window.after, "torch's Col2Im has 2 axes and symmetric pads")
    return F.fold(x, listed(image), window.kernel, window.dilations, window.before, window.strides)


def _rounds_up(ceil_mode: int, auto_pad: str, window: TorchWindow) -> bool:
    """Under `auto_pad`, ONNX's output sizes are the same in both modes."""
    ceil = bool(ceil_mode) and auto_pad == "NOTSET"
    need(not ceil or window.pools_natively, "with ceil_mode, torch's pads are symmetric and at most half the kernel")
    return ceil


@kernel
def MaxPool(
    x: T,
    *,
    auto_pad: str,
    kernel_shape: Ints,
    outputs: int,
    ceil_mode: int = 0,
    strides: Ints = (),
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: int = 0,
) -> T | tuple[T, T]:
    window = _window(x, kernel_shape, strides, dilations, pads, auto_pad)
    ceil, padding = _rounds_up(ceil_mode, auto_pad, window), window.before
    need(outputs == 1 or not storage_order, "torch's indices are row-major")
    if not window.pools_natively:
        need(outputs == 1, "with indices, torch's pads are symmetric and at most half the kernel")
        x = window.padded(x, -math.inf if x.is_floating_point() else torch.iinfo(x.dtype).min)
        padding = (0,) * len(padding)
    pool = _function("max_pool", window)
    if outputs == 1:
        return pool(x, window.kernel, window.strides, padding, window.dilations, ceil)
    y, within = pool(x, window.kernel, window.strides, padding, window.dilations, ceil, return_indices=True)
    # torch counts within each channel, and ONNX through the whole tensor.
    planes = torch.arange(x.shape[0] * x.shape[1], device=x.device).reshape(*x.shape[:2], *[1] * len(padding))
    return y, within + planes * math.prod(x.shape[2:])


@kernel
def AveragePool(
    x: T,
    *,
    auto_pad: str,
    kernel_shape: Ints,
    count_include_pad: int,
    ceil_mode: int = 0,
    strides: Ints = (),
    dilations: Ints = (),
    pads: Ints = (),
) -> T:
    window = _window(x, kernel_shape, strides, dilations, pads, auto_pad)
    need(window.spans == window.kernel, "torch's AveragePool has no dilations")
    ceil, padding = _rounds_up(ceil_mode, auto_pad, window), window.before
    if not window.pools_natively:
        need(count_include_pad, "torch leaves out only pads that are symmetric and at most half the kernel")
        x, padding = window.padded(x), (0,) * len(padding)
    return _function("avg_pool", window)(x, window.kernel, window.strides, padding, ceil, bool(count_include_pad))


@kernel
def LpPool(
    x: T, *, auto_pad: str, kernel_shape: Ints, p: int, strides: Ints = (), dilations: Ints = (), pads: Ints = ()
) -> T:
    window = _window(x, kernel_shape, strides, dilations, pads, auto_pad)
    need(window.spans == window.kernel, "torch's LpPool has no dilations")
    need(x.element_size() > 2, "torch's LpPool keeps its powers in the input's type")
    size, step = (window.kernel, window.strides) if x.ndim > 3 else (window.kernel[0], window.strides[0])
    # torch's own takes no absolute values.
    return _function("lp_pool", window)(window.padded(x.abs()), p, size, step)


def _planes(x: T) -> T:
    return x.reshape(*x.shape[:2], math.prod(x.shape[2:]))


def _spread(y: T, x: T) -> T:
    return y.reshape(*x.shape[:2], *[1] * (x.ndim - 2))


@kernel
def GlobalAveragePool(x: T) -> T:
    return _spread(F.adaptive_avg_pool1d(_planes(x), 1), x)


@kernel
def GlobalMaxPool(x: T) -> T:
    return _spread(F.adaptive_max_pool1d(_planes(x), 1), x)


@kernel
def GlobalLpPool(x: T, *, p: int) -> T:
    return _spread(torch.linalg.vector_norm(_planes(x), p, 2), x)


@kernel
def MaxUnpool(
    x: T, indices: T, shape: T | None = None, *, kernel_shape: Ints, strides: Ints = (), pads: Ints = ()
) -> T:
    window = _stated(kernel_shape, strides, (), pads)
    spans = zip(x.shape[2:], window.strides, window.kernel, window.before, window.after)
    sizes = [*x.shape[:2], *((n - 1) * s + k - before - after for n, s, k, before, after in spans)]
    need(listed(shape) in ([], sizes), "torch reads the indices in output_shape, and ONNX in the inferred shape")
    count = math.prod(sizes)
    need(((indices >= 0) & (indices < count)).all(), "torch's indices lie within the output")
    need(indices.unique().numel() == indices.numel(), "torch writes repeated indices in any order")
    # As one plane, since ONNX counts through the whole tensor.
    flat = (1, 1, 1, -1)
    return torch.ops.aten.max_unpool2d(x.reshape(flat), indices.reshape(flat), [1, count]).reshape(sizes)
