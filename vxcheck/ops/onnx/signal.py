"""Fourier transforms, and the windows and filter banks that go with them."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vxcheck.bounds.rules import opened, ulps
from vxcheck.bounds.sums import summation
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, axis_of, scalar, shaped
from vxcheck.ir.signature import FLOATS, NUMBERS, Axis, Flag, Float, Index
from vxcheck.ir.split import across
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Typed
from vxcheck.tensor.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, INT64, Array, DType
from vxcheck.tensor.tensor import Tensor

_ROW = 2048
Hertz = Annotated[Array, FLOATS.apart()]
_ANGLE_ROUNDINGS = 12
"""Roundings of 1 that a window's cosine loses: about one rounding of an angle of 4 pi."""
_FFT_STAGE, _BLUESTEIN = 6, 20
"""Margins, in roundings of the signal's norm: for each stage, and for each sample if the length is no power of two."""
_WINDOWED_DEVIATIONS = 4
"""A margin: the windowed samples' roundings add up to at most this many times their root sum of squares."""
_MEL_CORNER = 32
"""A margin, in float32 roundings, for the logarithms and powers that place a band's corner."""


def _count(x: Array, name: str, least: int = 1) -> int:
    count: int = scalar(x, name)
    require(count >= least, f"{name} must be at least {least}, not {count}")
    return count


def _as_type(values: Array, dtype: DType) -> Typed:
    require(dtype in NUMBERS.allowed, f"output_datatype must be a float or integer type, not {dtype}")
    return Typed(values.astype(dtype.wide, copy=False), dtype)


def _within(call: Call, values: Array, radius: Array | float) -> Bound:
    """Limits for real `values` that are cast to the output type."""
    low, high = values - radius, values + radius
    if call.dtype.is_float:
        return Bound(low, high)
    low, high = (np.maximum(end, call.dtype.min).astype(call.dtype.wide) for end in (low, high))
    return Bound(low, high)


def _cosine_window(size: Array, periodic: int, dtype: DType, *coefficients: float) -> Typed:
    (length,) = allocatable([_count(size, "size")])
    rates = np.arange(len(coefficients)) * (2 * np.pi / max(length - 1 + periodic, 1))
    # Cosines are slow, so a long window is built in rows, by cos(a + b) = cos a cos b - sin a sin b.
    starts, offsets = np.outer(np.arange(0, length, _ROW), rates), np.outer(rates, np.arange(min(length, _ROW)))
    weighted = np.hstack([np.cos(starts) * coefficients, -np.sin(starts) * coefficients])
    return _as_type((weighted @ np.vstack([np.cos(offsets), np.sin(offsets)])).ravel()[:length], dtype)


def _window_error(call: Call) -> Loss:
    """What float32 loses on an angle of up to 4 pi, whatever the output type. A symmetric window of 1 is open."""
    window = call.rerun(call.inputs, output_datatype=FLOAT64)[0]
    height = abs(call.attrs.get("alpha", 0.5)) + abs(call.attrs.get("beta", 0.5))
    undefined = np.full(window.shape, len(window) == 1 and not call.attrs["periodic"])
    return opened(call, _within(call, window, _ANGLE_ROUNDINGS * FLOAT32.unit * height), undefined)


def _draw_window(d: Draw) -> Sample:
    attrs = {"output_datatype": d.choice((None, FLOAT64, FLOAT16)), **d.options("periodic")}
    if "alpha" in d.op.attributes and d.flag():
        attrs |= {"alpha": 0.6, "beta": d.choice((0.4, 0.25))}
    return Sample([d.given(d.size(65, 2), d.choice((INT64, INT32)))], attrs)


window = op(error=_window_error, draw=_draw_window, since=17, outputs="output", unwidened=True)


@window
def HannWindow(size: Index, *, output_datatype: DType = FLOAT32, periodic: Flag = 1) -> Typed:
    """0.5 - 0.5 cos(2 pi n / D), where D is `size` if periodic, and otherwise `size` - 1."""
    return _cosine_window(size, periodic, output_datatype, 0.5, -0.5)


@window
def BlackmanWindow(size: Index, *, output_datatype: DType = FLOAT32, periodic: Flag = 1) -> Typed:
    """0.42 - 0.5 cos(2 pi n / D) + 0.08 cos(4 pi n / D), with D as in HannWindow."""
    return _cosine_window(size, periodic, output_datatype, 0.42, -0.5, 0.08)


@window
def HammingWindow_17(size: Index, *, output_datatype: DType = FLOAT32, periodic: Flag = 1) -> Typed:
    """25/46 - 21/46 cos(2 pi n / D), with D as in HannWindow."""
    return _cosine_window(size, periodic, output_datatype, 25 / 46, -21 / 46)


@op(error=_window_error, draw=_draw_window, since=29, outputs="output", unwidened=True)
def HammingWindow(
    size: Index, *, alpha: float = 0.54, beta: float = 0.46, output_datatype: DType = FLOAT32, periodic: Flag = 1
) -> Typed:
    """alpha - beta cos(2 pi n / D), with D as in HannWindow."""
    return _cosine_window(size, periodic, output_datatype, alpha, -beta)


def _samples(x: Array) -> Array:
    """A tensor whose last axis holds real parts, or real and imaginary ones, as numbers."""
    require(x.ndim >= 2 and x.shape[-1] in (1, 2), f"the last of 2 or more axes must have size 1 or 2: {list(x.shape)}")
    return x[..., 0] if x.shape[-1] == 1 else np.ascontiguousarray(x).view(np.complex128)[..., 0]


def _parts(z: Array) -> Array:
    return np.ascontiguousarray(z)[..., None].view(np.float64)


def _transform_loss(call: Call, sizes: Array, carried: Array | None, length: int, axis: int, gain: float = 1) -> Array:
    """For outputs that each add up terms of these `sizes` along `axis`, with factors of magnitude `gain`."""
    magnitude = gain * sizes.sum(axis, keepdims=True)[..., None]
    energy = gain * np.sqrt((sizes * sizes).sum(axis, keepdims=True))[..., None]
    modulus = np.sqrt((call.result**2).sum(-1, keepdims=True))
    # Where the length is no power of two, kernels round angles that grow to pi times it, thrice over.
    roundings = _FFT_STAGE * np.log2(2 * length) + (_BLUESTEIN * length if length & length - 1 else 0)
    loss = summation(call, magnitude, length, modulus) + roundings * call.accumulator.unit * energy
    if call.dtype.bits < call.accumulator.bits:
        # A narrow kernel may round the windowed samples.
        loss = loss + call.dtype.unit * np.minimum(magnitude, _WINDOWED_DEVIATIONS * energy) * (call.op.name == "STFT")
    return loss if carried is None else loss + gain * carried.sum(axis, keepdims=True)[..., None]


def _dft_plan(
    shape: tuple[int, ...], dft_length: Array | None, axis: int, inverse: int, onesided: int
) -> tuple[int, int]:
    """The axis, from the front, and the length of the transform."""
    axis = axis_of(axis, len(shape))
    require(axis < len(shape) - 1, "axis cannot be the last, which holds the real and imaginary parts")
    default = 2 * (shape[axis] - 1) if inverse and onesided else shape[axis]
    return axis, _count(np.asarray(default) if dft_length is None else dft_length, "dft_length")


def _planned(call: Call) -> tuple[int, int]:
    length, *rest = (None if each is None else each.data for each in call.operands[1:])
    stated = call.attrs["axis"] if not rest else -2 if rest[0] is None else rest[0].item()
    return _dft_plan(call.operand(0).shape, length, stated, call.attrs["inverse"], call.attrs["onesided"])


def _dft_split(call: Call) -> Split:
    return across(call, (_planned(call)[0], call.operand(0).ndim - 1), ())


def _dft_error(call: Call) -> Loss:
    """The bound of a sum of all the samples, plus 6 roundings of the signal's norm for each stage of a fast transform.

    A length that is no power of two adds 20 such roundings a sample, for the angles of Bluestein's algorithm.
    """
    x, inverse, onesided = call.inputs[0], call.attrs["inverse"], call.attrs["onesided"]
    axis, length = _planned(call)
    used = (slice(None),) * axis + (slice(length // 2 + 1 if inverse and onesided else length),)
    carried = None if (radius := call.radius(0)) is None else np.abs(_samples(radius))[used]
    gain = (1 + onesided) / length if inverse else 1
    return _transform_loss(call, np.abs(_samples(x))[used], carried, length, axis, gain)


def _draw_signal(d: Draw, shape: tuple[int, ...]) -> Tensor:
    dtype = d.dtype()
    return d.tensor(shape, dtype if dtype.bits >= 16 else FLOAT32)


def _draw_dft(d: Draw) -> Sample:
    attrs, shape = d.options("inverse", "onesided"), list(d.shape(2, 3, 200))
    axis = d.integer(0, len(shape) - 1)
    shape[axis] = max(shape[axis], 2)
    parts = 1 + (attrs.get("inverse", 0) if attrs.get("onesided") else d.flag())
    length = d.given(d.size(33, 2)) if d.flag(0.4) else None
    x, axis = _draw_signal(d, (*shape, parts)), axis - (len(shape) + 1) * d.flag()
    if "axis" in d.op.attributes:
        return Sample([x, length], {"axis": None if axis == 1 else axis, **attrs})
    return Sample([x, length, None if axis == -2 else d.given(axis)], attrs)


@op(error=_dft_error, split=_dft_split, traits=Trait.SUMS, draw=_draw_dft, since=17, outputs="output")
def DFT_17(
    input: Float, dft_length: Index | None = None, *, axis: Axis = 1, inverse: Flag = 0, onesided: Flag = 0
) -> Array:
    """The discrete Fourier transform along `axis`, which is cut or padded with zeros to `dft_length`.

    The last axis holds real, or real and imaginary, parts. `onesided` goes between a real signal and half its spectrum.
    """
    return DFT(input, dft_length, np.asarray(axis), inverse=inverse, onesided=onesided)


@op(error=_dft_error, split=_dft_split, traits=Trait.SUMS, draw=_draw_dft, since=20, outputs="output")
def DFT(
    input: Float, dft_length: Index | None = None, axis: Index | None = None, *, inverse: Flag = 0, onesided: Flag = 0
) -> Array:
    """The discrete Fourier transform along `axis` (by default -2), which is cut or padded with zeros to `dft_length`.

    The last axis holds real, or real and imaginary, parts. `onesided` goes between a real signal and half its spectrum.
    """
    z = _samples(input)
    along, length = _dft_plan(input.shape, dft_length, -2 if axis is None else scalar(axis, "axis"), inverse, onesided)
    require(
        not onesided or input.shape[-1] == 1 + inverse,
        f"a one-sided {'inverse needs complex' if inverse else 'transform needs real'} input, not {list(input.shape)}",
    )
    allocatable((*z.shape[:along], length, *z.shape[along + 1 :], 2))
    transforms: Any = (np.fft.fft, np.fft.ifft), (np.fft.rfft, np.fft.irfft)
    return _parts(transforms[onesided][inverse](z, length, along))


def _frames(z: Array, frame_step: Array, window: Array | None, frame_length: Array | None) -> Array:
    """The windowed frames of a batch of signals."""
    require(z.ndim == 2, f"signal must have rank 3, not {z.ndim + 1}")
    default = z.shape[1] if window is None else window.size
    length = _count(np.asarray(default) if frame_length is None else frame_length, "frame_length")
    require(length <= z.shape[1], f"a frame of {length} does not fit in a signal of {z.shape[1]}")
    frames = sliding_window_view(z, length, 1)[:, :: _count(frame_step, "frame_step")]
    allocatable((*frames.shape, 2))
    return frames if window is None else frames * shaped(window, "window", length)


def _stft_error(call: Call) -> Loss:
    """As for DFT, on each windowed frame."""
    x, step, window, length = call.inputs
    size, taper = np.abs(_samples(x)), None if window is None else np.abs(window)
    sizes, carried = _frames(size, step, taper, length), None
    if call.inexact:
        first, second = call.radius(0), call.radius(2)
        size = size if first is None else size + np.abs(_samples(first))
        carried = _frames(size, step, taper if second is None else taper + second, length) - sizes
    return _transform_loss(call, sizes, carried, sizes.shape[2], 2) + ulps(call, 1)


def _draw_stft(d: Draw) -> Sample:
    length, step, parts = d.size(33, 2), d.size(9), d.integer(1, 2)
    x = _draw_signal(d, (d.size(3), length + d.integer(0, 20), parts))
    window = d.tensor([length], x.dtype, 0.1, 1) if d.flag() else None
    stated = d.given(length) if window is None or d.flag() else None
    return Sample([x, d.given(step), window, stated], {"onesided": 0} if parts == 2 else d.options("onesided"))


@op(error=_stft_error, traits=Trait.SUMS, draw=_draw_stft, since=17, outputs="output")
def STFT(
    signal: Float,
    frame_step: Index,
    window: Float | None = None,
    frame_length: Index | None = None,
    *,
    onesided: Flag = 1,
) -> Array:
    """The DFT of each whole frame of [batch, length, 1 or 2] signals, times `window`. Nothing is padded."""
    frames = _frames(_samples(signal), frame_step, window, frame_length)
    require(not onesided or signal.shape[-1] == 1, "a complex signal has no one-sided transform; set onesided to 0")
    return _parts(np.fft.rfft(frames) if onesided else np.fft.fft(frames))


def _mel_edges(bands: Array, dft_length: Array, sample_rate: Array, lower: Array, upper: Array) -> Array:
    """The corners of the triangles, in bins, not yet rounded down."""
    count, length = _count(bands, "num_mel_bins") + 2, _count(dft_length, "dft_length")
    rate, low, high = (
        _count(sample_rate, "sample_rate"),
        scalar(lower, "lower_edge_hertz"),
        scalar(upper, "upper_edge_hertz"),
    )
    require(0 <= low <= high <= rate / 2, f"the edges must rise from 0 to half of {rate} Hz at most, not {low}, {high}")
    allocatable((length // 2 + 1, count))
    # Equal steps in mel are equal ratios of 700 + f.
    hertz = (700 + low) * ((700 + high) / (700 + low)) ** (np.arange(count) / count) - 700
    return np.asarray(hertz * (length + 1) / rate)


def _mel_error(call: Call) -> Loss:
    """Two float32 ULP. A band with a corner that float32 could round down to another bin is open."""
    _, length, rate, lower, _ = call.inputs
    edges = _mel_edges(*call.inputs)
    slack = _MEL_CORNER * FLOAT32.unit * (edges + 700 * (length.item() + 1) / rate.item())
    unsure = (np.floor(edges - slack) != np.floor(edges + slack)) & ((edges > 0) | (lower.item() > 0))
    weights = call.rerun(call.inputs, output_datatype=FLOAT64)[0]
    limits = _within(call, weights, 4 * FLOAT32.unit * weights * (weights < 1))
    return opened(call, limits, np.broadcast_to(unsure[:-2] | unsure[1:-1] | unsure[2:], weights.shape))


def _draw_mel(d: Draw) -> Sample:
    sizes = d.size(17), d.choice((16, 31, 64, 128)), d.choice((8192, 16000, 22050))
    edges = d.choice((0, 20, 125.5)), d.choice((4000, 3000.5))
    inputs = [*(d.given(n) for n in sizes), *(d.given(edge, FLOAT32) for edge in edges)]
    return Sample(inputs, {"output_datatype": d.choice((None, FLOAT64))})


@op(error=_mel_error, draw=_draw_mel, since=17, outputs="output", unwidened=True)
def MelWeightMatrix(
    num_mel_bins: Index,
    dft_length: Index,
    sample_rate: Index,
    lower_edge_hertz: Hertz,
    upper_edge_hertz: Hertz,
    *,
    output_datatype: DType = FLOAT32,
) -> Typed:
    """Triangular filters of height 1, one a column, whose corners are whole bins evenly spaced in mel.

    As in ONNX's own vector, the range is cut into num_mel_bins + 2 steps, so the last corner is a step below the top.
    """
    corners = np.floor(_mel_edges(num_mel_bins, dft_length, sample_rate, lower_edge_hertz, upper_edge_hertz))
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins, bands = np.arange(dft_length.item() // 2 + 1), np.arange(len(peak))
    weights = np.zeros((len(bins), len(bands)))
    # A bin lies between two corners: on the rise of one triangle, and on the fall of the one before.
    rising = np.searchsorted(corners, bins, "right") - 1
    for band, foot in ((rising, left), (rising - 1, right)):
        inside = (band >= 0) & (band < len(bands))
        row, column = bins[inside], band[inside]
        weights[row, column] = np.abs(row - foot[column]) / np.abs(peak - foot)[column]
    weights[peak.astype(np.int64), bands] = 1
    return _as_type(weights, output_datatype)
