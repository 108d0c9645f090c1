"""Filters over a window around each pixel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from vxcheck.bounds import rules
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Rule
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound
from vxcheck.ops.image.border import Border, BorderMode
from vxcheck.ops.image.draws import draw_bordered, filtering
from vxcheck.ops.image.filters import blur, correlate, extreme, rank
from vxcheck.ops.image.pixels import S16, U8, Depth, Shape, check_images, saturate
from vxcheck.ops.image.regions import windowed
from vxcheck.ops.openvx.allowance import one_step, opened, within_one
from vxcheck.tensor.dtypes import INT16, UINT8, Array

_SQUARE = np.ones((3, 3), np.int16)
_SOBEL = np.outer([1, 2, 1], [-1, 0, 1])
_LONGEST_SIDE = 127


def _extended(src: Array, window: Shape, border: BorderMode, border_value: int) -> Array:
    check_images(src)
    return Border.checked(border, border_value).extend(src, window)


def _check_window(name: str, window: Array) -> None:
    fits = window.ndim == 2 and window.size and max(window.shape) <= _LONGEST_SIDE
    require(fits, f"the {name} is [rows, columns], each from 1 to {_LONGEST_SIDE}, not {list(window.shape)}")


def _three_by_three(error: Rule = rules.exact, outputs: str = "dst") -> Callable[[Any], Any]:
    return op("openvx", error=error, draw=filtering(3), undefined=windowed(3), stored=True, outputs=outputs)


@_three_by_three(within_one)
def Box3x3(src: U8, *, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """The mean of the window, rounded down."""
    return (correlate(_extended(src, (3, 3), border, border_value), _SQUARE) // 9).astype(np.uint8)


@_three_by_three()
def Gaussian3x3(src: U8, *, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """The [1, 2, 1] filter on both axes, divided by 16 and rounded down."""
    check_images(src)
    return blur(src, Border.checked(border, border_value), 3)


@_three_by_three()
def Median3x3(src: U8, *, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """The median of the window."""
    return rank(_extended(src, (3, 3), border, border_value), _SQUARE, 4)


@_three_by_three()
def Erode3x3(src: U8, *, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """The minimum of the window."""
    return extreme(_extended(src, (3, 3), border, border_value), (3, 3), np.minimum)


@_three_by_three()
def Dilate3x3(src: U8, *, border: BorderMode = "undefined", border_value: int = 0) -> Array:
    """The maximum of the window."""
    return extreme(_extended(src, (3, 3), border, border_value), (3, 3), np.maximum)


def _sum_span(call: Call, kernel: Array) -> tuple[Array, Array]:
    """The limits of a correlation over an inexact image."""
    low, high = (Border.of(call).extend(end, kernel.shape) for end in call.operand(0).span())
    slack = correlate(high - low, np.minimum(kernel, 0))
    return correlate(low, kernel) + slack, correlate(high, kernel) - slack


def _sobel_limits(call: Call) -> list[Loss]:
    """Exact."""
    return [Bound(*_sum_span(call, kernel)) for kernel in (_SOBEL, _SOBEL.T) if call.inexact]


@_three_by_three(_sobel_limits, "gx gy")
def Sobel3x3(src: U8, *, border: BorderMode = "undefined", border_value: int = 0) -> list[Array]:
    """The int16 gradients: right minus left and below minus above, each smoothed across by [1, 2, 1]."""
    extended = _extended(src, (3, 3), border, border_value)
    return [correlate(extended, _SOBEL), correlate(extended, _SOBEL.T)]


def _scaled(sums: Array, scale: int, out_dtype: Depth) -> Array:
    return saturate(np.sign(sums) * (np.abs(sums) >> (scale.bit_length() - 1)), out_dtype)


def _convolve_limits(call: Call) -> Loss:
    """Within 1."""
    low = high = call.result
    if 0 in call.inexact:
        sums = _sum_span(call, call.inputs[1][::-1, ::-1])
        low, high = (_scaled(end, call.attrs["scale"], call.attrs["out_dtype"]) for end in sums)
    return opened(one_step(low, high), 1 in call.inexact)


def _draw_convolve(d: Draw) -> Sample:
    window = d.choice((3, 1, 5, 9)), d.choice((3, 1, 5, 7, 9))
    image, attrs = draw_bordered(d, max(window))
    bits = d.choice((2, 7, 15))
    kernel = d.tensor(window, INT16, -(1 << bits) if d.flag() else 0, (1 << bits) - 1)
    return Sample([image, kernel], attrs | d.options("out_dtype") | {"scale": 1 << d.integer(bits - 2, bits + 5)})


@op(
    "openvx",
    error=_convolve_limits,
    draw=_draw_convolve,
    undefined=windowed(),
    stored=True,
    outputs="dst",
    traits=Trait.CONVOLVES,
    weights=1,
)
def Convolve(
    src: U8,
    kernel: S16,
    *,
    scale: int = 1,
    out_dtype: Depth = "uint8",
    border: BorderMode = "undefined",
    border_value: int = 0,
) -> Array:
    """A true convolution, the kernel reversed on both axes, divided by `scale` toward zero and saturated."""
    _check_window("kernel", kernel)
    require(kernel.size % 2, f"the kernel's sides must be odd, not {list(kernel.shape)}")
    require(0 < scale <= 2**31 and scale.bit_count() == 1, f"scale must be a power of two up to 2**31, not {scale}")
    return _scaled(correlate(_extended(src, kernel.shape, border, border_value), kernel[::-1, ::-1]), scale, out_dtype)


def _rank_limits(call: Call) -> Loss:
    """Exact."""
    if not call.inexact:
        return None
    low, high = (call.rerun([end, call.inputs[1]])[0] for end in call.operand(0).span())
    return opened(Bound(low, high), 1 in call.inexact)


def _draw_non_linear(d: Draw) -> Sample:
    window = d.choice((3, 1, 5, 2)), d.choice((3, 1, 5, 4))
    image, attrs = draw_bordered(d, max(window))
    mask = np.where(d.tensor(window, UINT8, 0, 2).data > 0, 255, 0) if d.flag() else np.full(window, 255)
    mask[window[0] // 2, window[1] // 2] |= 0 if mask.any() else 255
    return Sample([image, d.given(mask, UINT8)], attrs | d.options("function"))


@op("openvx", error=_rank_limits, draw=_draw_non_linear, undefined=windowed(), stored=True, outputs="dst")
def NonLinearFilter(
    src: U8,
    mask: U8,
    *,
    function: Literal["min", "max", "median"],
    border: BorderMode = "undefined",
    border_value: int = 0,
) -> Array:
    """The minimum, maximum or upper median of the pixels under the mask's non-zero entries.

    The mask is not reversed, and its entry [rows // 2, columns // 2] lies on the output pixel.
    """
    _check_window("mask", mask)
    count = int(np.count_nonzero(mask))
    require(count, "the mask needs an entry that is not zero")
    index = {"min": 0, "max": count - 1, "median": count // 2}[function]
    return rank(_extended(src, mask.shape, border, border_value), mask, index)
