"""Sliding windows: the geometry that convolutions and pools share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from vxcheck.errors import Rejected, require
from vxcheck.ir.draw import Draw
from vxcheck.ir.operands import allocatable
from vxcheck.ir.signature import Ints
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor

AutoPad = Literal["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"]

_WEIGHTS_AT = {"Conv": 1, "ConvInteger": 1, "QLinearConv": 3, "DeformConv": 1, "ConvTranspose": 1}
_POOLS = ("AveragePool", "MaxPool", "LpPool")
WINDOW_OPS = (*_WEIGHTS_AT, *_POOLS)
"""The ops that `explicit_attrs` resolves."""


class Window(NamedTuple):
    """A kernel's path over an image, with an entry for each spatial axis."""

    image: Ints
    """Without padding. For a transposed convolution this is the output."""
    kernel: Ints
    strides: Ints
    dilations: Ints
    begin: Ints
    end: Ints
    steps: Ints
    """How many positions the kernel takes."""

    @property
    def reach(self) -> Ints:
        """From the first tap of the first position to the last tap of the last."""
        return tuple(
            (n - 1) * s + (k - 1) * d + 1 for n, s, k, d in zip(self.steps, self.strides, self.kernel, self.dilations)
        )

    def positions(self, axis: int) -> Array:
        """The image coordinate under each tap, as [steps, kernel]."""
        starts = np.arange(self.steps[axis]) * self.strides[axis] - self.begin[axis]
        return starts[:, None] + np.arange(self.kernel[axis]) * self.dilations[axis]


def per_axis(name: str, values: Sequence[int] | None, count: int, least: int) -> Ints:
    """`count` values of at least `least`, which is also their default."""
    if values is None:
        return (least,) * count
    require(len(values) == count, f"{name} needs {count} values here, not {list(values)}")
    require(all(value >= least for value in values), f"{name} must be at least {least}, not {list(values)}")
    return tuple(values)


def _stated(
    rank: int, kernel: Ints, strides: Ints | None, dilations: Ints | None, pads: Ints | None, auto_pad: str
) -> tuple[Ints, Ints, Ints, Ints]:
    require(rank >= 1, "the input needs a batch axis, a channel axis and at least one spatial axis")
    pads = per_axis("pads", pads, 2 * rank, 0)
    require(auto_pad == "NOTSET" or not any(pads), f"pads {list(pads)} cannot be given with auto_pad {auto_pad}")
    kernel = per_axis("kernel_shape", kernel, rank, 1)
    return kernel, per_axis("strides", strides, rank, 1), per_axis("dilations", dilations, rank, 1), pads


def _split(total: int, auto_pad: str) -> tuple[int, int]:
    half = max(total, 0) // 2
    rest = max(total, 0) - half
    return (half, rest) if auto_pad == "SAME_UPPER" else (rest, half)


@lru_cache(4096)
def sliding(
    image: Ints,
    kernel: Ints,
    strides: Ints | None = None,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> Window:
    """The window of a convolution or pool over an input of spatial shape `image`."""
    rank = len(image)
    kernel, strides, dilations, pads = _stated(rank, kernel, strides, dilations, pads, auto_pad)
    axes = []
    for n, k, stride, dilation, begin, end in zip(image, kernel, strides, dilations, pads, pads[rank:]):
        span = (k - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            begin, end = _split((-(-n // stride) - 1) * stride + span - n, auto_pad)
        steps, spare = divmod(n + begin + end - span + stride, stride)
        # The sizes that auto_pad prescribes are the same in both modes.
        if ceil_mode and auto_pad == "NOTSET":
            steps += spare > 0
            steps -= (steps - 1) * stride >= n + begin
        require(steps >= 1, f"a kernel that spans {span} does not fit an axis of {n} with pads {begin} and {end}")
        axes.append((begin, end, steps))
    return Window(image, kernel, strides, dilations, *zip(*axes))


@lru_cache(4096)
def transposed(
    steps: Ints,
    kernel: Ints,
    strides: Ints | None = None,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    auto_pad: str = "NOTSET",
    output_padding: Ints | None = None,
    output_shape: Ints | None = None,
) -> Window:
    """The window of a transposed convolution over an input of spatial shape `steps`."""
    rank = len(steps)
    kernel, strides, dilations, pads = _stated(rank, kernel, strides, dilations, pads, auto_pad)
    require(all(steps), f"the input's spatial axes {list(steps)} cannot be empty")
    extras = per_axis("output_padding", output_padding, rank, 0)
    if output_shape is not None:
        output_shape = per_axis("output_shape", output_shape, rank, 1)
    elif auto_pad.startswith("SAME"):
        output_shape = tuple(n * stride for n, stride in zip(steps, strides))
    axes = []
    for i, (n, k, stride, dilation, extra) in enumerate(zip(steps, kernel, strides, dilations, extras)):
        require(extra < max(stride, dilation), f"output_padding {extra} must be less than the stride or the dilation")
        full = (n - 1) * stride + (k - 1) * dilation + 1 + extra
        begin, end = _split(full - output_shape[i], auto_pad) if output_shape else (pads[i], pads[rank + i])
        size = output_shape[i] if output_shape else full - begin - end
        require(size >= 1, f"pads {begin} and {end} leave nothing of an output axis of {full}")
        axes.append((size, begin, end))
    image, begins, ends = zip(*axes)
    return Window(image, kernel, strides, dilations, begins, ends, steps)


def kernel_of(weights: Sequence[int], kernel_shape: Ints | None) -> Ints:
    kernel = tuple(weights[2:])
    if kernel_shape is not None and kernel_shape != kernel:
        raise Rejected(f"kernel_shape {list(kernel_shape)} is not that of the weights, {list(kernel)}")
    return kernel


def window_of(op: str, attrs: Mapping[str, Any], shapes: Sequence[Sequence[int] | None]) -> Window:
    """The window of one of `WINDOW_OPS`, given its attributes, with or without defaults, and its inputs' shapes."""

    def listed(name: str) -> Ints | None:
        return None if attrs.get(name) is None else tuple(attrs[name])

    spatial = tuple(shapes[0] or ())[2:]
    kernel = listed("kernel_shape")
    if op in _WEIGHTS_AT:
        kernel = kernel_of(shapes[_WEIGHTS_AT[op]] or (), kernel)
    shared = (spatial, kernel, listed("strides"), listed("dilations"), listed("pads"), attrs.get("auto_pad", "NOTSET"))
    if op == "ConvTranspose":
        return transposed(*shared, listed("output_padding"), listed("output_shape"))
    return sliding(*shared, attrs.get("ceil_mode", 0))


def explicit_attrs(op: str, attrs: Mapping[str, Any], shapes: Sequence[Sequence[int] | None]) -> dict[str, Any]:
    """`attrs` with `auto_pad` and `output_shape` resolved and gone; those of an op without a window are unchanged.

    `kernel_shape`, `strides`, `dilations` and `pads` are always there, and `output_padding` for ConvTranspose, which
    may then reach the stride. `shapes` are the inputs', by position. Raises `Rejected` for invalid attributes.
    """
    if op not in WINDOW_OPS:
        return dict(attrs)
    window = window_of(op, attrs, shapes)
    explicit = {name: value for name, value in attrs.items() if name not in ("auto_pad", "output_shape")}
    explicit.update(
        kernel_shape=window.kernel, strides=window.strides, dilations=window.dilations, pads=window.begin + window.end
    )
    if op == "ConvTranspose":
        sizes = zip(window.image, window.begin, window.end, window.reach)
        explicit["output_padding"] = tuple(n + begin + end - reach for n, begin, end, reach in sizes)
    if "ceil_mode" in attrs and attrs.get("auto_pad", "NOTSET") != "NOTSET":
        explicit["ceil_mode"] = 0
    return explicit


@lru_cache(4096)
def _frame(window: Window) -> tuple[Ints, tuple[Any, ...]]:
    """The spatial shape that holds the image and every tap, and the image's place in it."""
    shape = tuple(max(reach, begin + n) for reach, begin, n in zip(window.reach, window.begin, window.image))
    return shape, (..., *(slice(begin, begin + n) for begin, n in zip(window.begin, window.image)))


def padded(x: Array, window: Window, fill: Any = 0) -> Array:
    """`x`, contiguous, with `fill` under every tap that falls outside it."""
    shape, inside = _frame(window)
    if shape == window.image:
        return np.ascontiguousarray(x)
    shape = x.shape[:2] + shape
    allocatable(shape)
    frame = np.full(shape, fill, x.dtype) if fill else np.zeros(shape, x.dtype)
    frame[inside] = x
    return frame


def patches(frame: Array, window: Window) -> Array:
    """A view of a padded tensor as [batch, channels, *kernel, *steps]."""
    strides = frame.strides[2:]
    # An axis of one tap or step may have any stride or dilation, however large.
    taps = [s * d * (k > 1) for s, d, k in zip(strides, window.dilations, window.kernel)]
    steps = [s * d * (n > 1) for s, d, n in zip(strides, window.strides, window.steps)]
    shape = frame.shape[:2] + window.kernel + window.steps
    return np.ndarray(shape, frame.dtype, frame, 0, (*frame.strides[:2], *taps, *steps))


def fold(columns: Array, window: Window) -> Array:
    """Patches [batch, channels, *kernel, *steps] added into the image that they lie on; floats in float64."""
    shape, inside = _frame(window)
    allocatable(columns.shape[:2] + shape)
    frame = np.zeros(columns.shape[:2] + shape, np.float64 if columns.dtype.kind == "f" else columns.dtype)
    target, rank = patches(frame, window), len(shape)
    # One tap's positions never overlap, nor do one position's taps: loop over whichever are fewer.
    loops = [2 + i + rank * (window.steps[i] < window.kernel[i]) for i in range(rank)]
    target, columns = (np.moveaxis(each, loops, range(rank)) for each in (target, columns))
    for index in np.ndindex(columns.shape[:rank]):
        target[index] += columns[index]
    return frame[inside]


def draw_image(d: Draw, least: Sequence[int]) -> Ints:
    """A spatial shape no smaller than `least`. Only the last axis gets as long as a vector."""
    longest = (65, 33, 9)[min(len(least), 3) - 1]
    return tuple(max(n, 1) + d.size(longest if i == len(least) - 1 else 5) - 1 for i, n in enumerate(least))


def draw_window(d: Draw, pool: bool = False, auto_pad: bool = True) -> tuple[Ints, Ints, dict[str, Any]]:
    """An image shape, a kernel and attributes that fit them. A pool's pads are shorter than its kernel."""
    rank = d.choice((2, 1, 2, 3))
    kernel = tuple(d.integer(1, 3 if rank == 3 else 5) for _ in range(rank))
    attrs: dict[str, Any] = {"kernel_shape": kernel} if pool or d.flag(0.3) else {}
    for name, chance in (("strides", 0.6), ("dilations", 0.35)):
        if d.flag(chance):
            attrs[name] = tuple(d.integer(1, 3) for _ in range(rank))
    dilations = attrs.get("dilations", (1,) * rank)
    spans = [(k - 1) * dilation + 1 for k, dilation in zip(kernel, dilations)]
    if auto_pad and d.flag(0.35):
        attrs["auto_pad"] = d.choice(("SAME_UPPER", "SAME_LOWER", "VALID"))
        spans = spans if attrs["auto_pad"] == "VALID" else [1] * rank
    elif d.flag(0.7):
        pads = attrs["pads"] = tuple(d.integer(0, k - pool) for k in kernel * 2)
        spans = [span - begin - end for span, begin, end in zip(spans, pads, pads[rank:])]
    # A dilated kernel could step over a shorter image, leaving a pool nothing to read.
    return draw_image(d, [max(pair) for pair in zip(spans, dilations)] if pool else spans), kernel, attrs


def draw_batch(d: Draw) -> int:
    return 0 if d.flag(0.02) else 1 + d.flag(0.3)


def draw_pixels(d: Draw, shape: Sequence[int], dtype: DType) -> Tensor:
    """Moderate values, with now and then one that is not finite."""
    tensor = d.tensor(shape, dtype)
    if not (dtype.has_inf and tensor.data.size and d.flag(0.08)):
        return tensor
    data = tensor.data.copy()
    data.flat[d.integer(0, data.size - 1)] = d.choice((np.inf, -np.inf, np.nan))
    return Tensor(data)
