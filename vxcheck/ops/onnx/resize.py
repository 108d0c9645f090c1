"""Resizing and cropping."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from vxcheck.bounds.rules import exact
from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, vector
from vxcheck.ir.signature import FLOATS, Anything, Flag, Index, Ints, types
from vxcheck.ir.split import by_channel
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Value
from vxcheck.ops.onnx import sampling, windows
from vxcheck.ops.onnx.resize_geometry import (
    CROP,
    Plan,
    Spread,
    Stretch,
    coordinates,
    deciding,
    listed_axes,
    plan_of,
    spread,
)
from vxcheck.ops.onnx.sampling import PLAIN, Image, Probe, Taps
from vxcheck.reference.integer_kernel import borrowed
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.quant import saturate

Roi = Annotated[Array, FLOATS.apart()]
Scales = Annotated[Array, types("float32")]
Mode = Literal["nearest", "linear", "cubic"]
NearestMode = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_UPSAMPLE = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
_CUBIC_CARRY = 0.75
"""A margin, in steps: an axis's rounding of half a step, through a cubic filter whose |weights| add up past 1."""


def _nearest(stretch: Stretch, x: Array, nearest_mode: str) -> Array:
    return np.clip(_NEAREST[nearest_mode](x), 0, stretch.length - 1).astype(np.int64)


def _pick(axes: Sequence[int], x: Array, pixels: Sequence[Array]) -> Array:
    for axis, chosen in zip(axes, pixels):
        x = x.take(chosen, axis)
    return x


def _taps(stretch: Stretch, x: Array, attrs: Mapping[str, Any], probe: Probe = PLAIN) -> Taps:
    over, under = stretch.scale
    widen = max(1.0, under / over) if attrs.get("antialias") else 1.0
    if stretch.transform == CROP:
        x = np.clip(x, 0, stretch.length - 1)
    taps = sampling.filter_taps(x, attrs["cubic_coeff_a"] if attrs["mode"] == "cubic" else None, widen)
    taps = (sampling.zeroed if attrs.get("exclude_outside") else sampling.clamped)(taps, stretch.length)
    total = taps.weight.sum(axis=1, keepdims=True)
    total = np.where(total == 0, 1.0, total if probe.lift is None else np.abs(total))
    return Taps(taps.pixel, probe.weighed(taps).weight / total)


def _interpolate(plan: Plan, attrs: Mapping[str, Any], spreads: Mapping[int, Spread], x: Array, probe: Probe) -> Array:
    finite = bool(np.isfinite(x).all())
    for axis, stretch in plan.items():
        places = coordinates(stretch)
        if axis == probe.axis:
            places = places + probe.sign * spreads[axis].slack
        x = sampling.resample(x, axis, _taps(stretch, places, attrs, probe), finite)
    return x


def _outside(plan: Plan, rank: int, places: Mapping[int, Array], combine: np.ufunc) -> Array:
    """Where a crop leaves the input. `places` has rows of coordinates for each axis, which `combine` reconciles."""
    mask = np.zeros((1,) * rank, bool)
    for axis, stretch in plan.items():
        beyond = combine.reduce((places[axis] < 0) | (places[axis] > stretch.length - 1), axis=0)
        mask = mask | beyond.reshape((-1,) + (1,) * (rank - axis - 1))
    return mask


def _like(x: Array, real: Array) -> Array:
    """Real values in the type of `x`."""
    if x.dtype.kind in "fb":
        return real.astype(x.dtype, copy=False)
    return saturate(np.rint(np.nan_to_num(real)), dtypes.of(x.dtype))


def _plan(call: Call, x: Array | Value, *given: Array | None) -> Plan:
    """`given` are the roi, the scales and the sizes. Those speak of the whole input, of which `x` may be a block."""
    shape = x.shape if call.block is None else tuple(map(max, x.shape, call.block.grid))
    roi, scales, sizes = given
    return plan_of(shape, roi, scales, sizes, call.attrs)


def _split(call: Call) -> Split | None:
    """By item and channel, where those are not resized."""
    x = call.operand(0)
    plan = _plan(call, x, *(value.data if value else None for value in call.operands[1:]))
    if x.ndim < 4 or plan.keys() & {0, 1}:
        return None
    pixels = math.prod(max(n, plan[axis].size) if axis in plan else n for axis, n in enumerate(x.shape) if axis > 1)
    return by_channel()(call)._replace(weight=pixels)


def _resize(x: Array, plan: Plan, attrs: Mapping[str, Any]) -> Array:
    require(attrs["mode"] == "nearest" or x.dtype != bool, f"mode {attrs['mode']} cannot interpolate booleans")
    shape = [plan[axis].size if axis in plan else n for axis, n in enumerate(x.shape)]
    if not plan or 0 in shape:
        return np.zeros(shape, x.dtype) if plan else x
    if attrs["mode"] == "nearest":
        y = _pick(list(plan), x, [_nearest(s, deciding(s), attrs["nearest_mode"]) for s in plan.values()])
    else:
        y = _like(x, _interpolate(plan, attrs, {}, x.astype(np.float64, copy=False), PLAIN))
    if attrs["coordinate_transformation_mode"] != CROP:
        return y
    outside = _outside(plan, x.ndim, {axis: deciding(s)[None] for axis, s in plan.items()}, np.logical_or)
    return np.where(outside, _like(x, np.array(attrs["extrapolation_value"])), y)


def _spreads(call: Call, plan: Plan, attrs: Mapping[str, Any]) -> dict[int, Spread]:
    """Where kernels put the samples of each axis, counting what an inexact roi or scale adds."""
    spreads = {axis: spread(stretch) for axis, stretch in plan.items()}
    axes = listed_axes(attrs.get("axes"), call.operand(0).ndim)
    for position in call.inexact:
        name, radius = call.op.operand(position).name, call.radius(position)
        if name not in ("roi", "scales") or radius is None or radius.size < len(axes):
            continue
        for axis, (transform, length, size, (scale, _), _, _) in plan.items():
            worst = radius.reshape(-1, len(axes))[:, axes.index(axis)].max()
            if (name == "roi") == (transform == CROP):
                moved = worst * (length - 1 if name == "roi" else (np.arange(size) + 0.5) / scale**2)
                low, high, slack = spreads[axis]
                spreads[axis] = Spread(low - moved, high + moved, slack + moved)
    return spreads


def _interpolated_limits(call: Call, plan: Plan, attrs: Mapping[str, Any], spreads: Mapping[int, Spread]) -> Bound:
    rank, cubic = call.result.ndim, attrs["mode"] == "cubic"
    loose = [axis for axis in plan if spreads[axis].slack.any()]
    terms = math.prod(_taps(stretch, np.zeros(1), attrs).pixel.size for stretch in plan.values())
    # Kernels run over every spatial axis, even one that keeps its size.
    axes = sorted({*plan, *range(2 if rank > 3 else 0, rank)})
    real = sampling.interpolation_limits(call, partial(_interpolate, plan, attrs, spreads), axes, loose, terms, cubic)
    limits = sampling.integer_limits(call, real, rounds=True)
    if call.dtype.is_float or not (cubic or attrs.get("antialias")) or len(plan) < 2:
        return limits
    # Kernels with long filters may round to integers after each axis.
    reach = 0.5 + (len(plan) - 1) * (_CUBIC_CARRY if cubic else 0.5)
    ends = np.ceil(real.low - reach), np.floor(real.high + reach)
    return sampling.either(limits, Bound(saturate(ends[0], call.dtype), saturate(ends[1], call.dtype)))


def _extrapolated(call: Call, limits: Bound, plan: Plan, places: Mapping[int, Array]) -> Bound:
    x, value = call.result, np.array(call.attrs["extrapolation_value"])
    surely, maybe = (_outside(plan, x.ndim, places, combine) for combine in (np.logical_and, np.logical_or))
    fills = sampling.distinct(_like(x, value), _like(x, np.trunc(value) if call.dtype.is_integer else value))
    parts = [(surely, fills[0], pair) for pair in (limits[:2], *limits.also)]
    parts += [(maybe, fill, parts[0][2]) for fill in fills]
    return sampling.either(
        *(Bound(np.where(mask, fill, low), np.where(mask, fill, high)) for mask, fill, (low, high) in parts)
    )


def _plan_limits(call: Call, plan: Plan, attrs: Mapping[str, Any]) -> Bound:
    if not plan and (attrs["mode"] == "nearest" or np.isfinite(call.inputs[0]).all()):
        return Bound(*call.operand(0).span())
    spreads = _spreads(call, plan, attrs)
    places = {axis: np.array([deciding(plan[axis]), each.low, each.high]) for axis, each in spreads.items()}
    if attrs["mode"] == "nearest":
        options = [sampling.distinct(*_nearest(s, places[axis], attrs["nearest_mode"])) for axis, s in plan.items()]
        limits = sampling.nearest_limits(call, partial(_pick, list(plan)), options)
    else:
        limits = _interpolated_limits(call, plan, attrs, spreads)
    return _extrapolated(call, limits, plan, places) if attrs["coordinate_transformation_mode"] == CROP else limits


def _resize_loss(call: Call) -> Loss:
    """Interpolation loses what its sum does, and what the image changes over the error of a float32 coordinate.

    A nearest pixel, or the edge of a crop, is held to the standard wherever the usual float32 formulas agree on it,
    and may be on either side where they do not. An interpolated integer may be rounded or truncated. An axis that
    its scale leaves as long as it was may be copied, as the standard also defines the scale as the ratio of lengths.
    """
    if not call.result.size:
        return None
    x, *rest = call.inputs
    attrs = call.attrs if len(rest) > 1 else call.attrs | _UPSAMPLE
    plan = _plan(call, x, *rest) if len(rest) > 1 else plan_of(x.shape, None, rest[0], None, attrs)
    changed = {axis: s for axis, s in plan.items() if s.size != s.length or s.transform == CROP}
    return sampling.either(*(_plan_limits(call, each, attrs) for each in [plan, changed][: 1 + (changed != plan)]))


def _draw_image(d: Draw, mode: str) -> tuple[Any, list[int]]:
    """An input, and the axes to resize: mostly the last two of four."""
    dtype = d.dtype()
    dtype = FLOAT32 if dtype.kind == "bool" and mode != "nearest" else dtype
    rank, axes = d.choice(((4, [2, 3]), (4, [2, 3]), (4, [2, 3]), (2, [0, 1]), (4, [1, 2]), (3, [2]), (5, [2, 3, 4])))
    image = dict(zip(axes, windows.draw_image(d, [1] * len(axes))))
    return windows.draw_pixels(d, [image.get(axis) or d.integer(1, 3) for axis in range(rank)], dtype), axes


def _draw_resize(d: Draw) -> Sample:
    attrs = d.options("mode", "coordinate_transformation_mode")
    mode, crops = attrs.get("mode", "nearest"), attrs.get("coordinate_transformation_mode") == CROP
    modern = "axes" in d.op.attributes
    x, resized = _draw_image(d, mode)
    attrs |= d.options("nearest_mode") if mode == "nearest" else d.options("exclude_outside")
    if mode == "cubic":
        attrs["cubic_coeff_a"] = d.choice((None, -0.5, -1.0))
    if modern and mode != "nearest" and d.flag(0.3):
        attrs["antialias"] = 1
    axes = list(range(len(x.shape)))
    if modern and d.flag(0.3):
        axes = [resized[i] for i in d.permutation(len(resized))]
        attrs["axes"] = [axis - len(x.shape) * d.flag(0.3) for axis in axes]
    roi = unused = None if d.op.operands[1].optional else d.given([], FLOAT32)
    if crops:
        starts = [d.choice((0, 0.25, 0.4, -0.2, 0.9)) if axis in resized else 0 for axis in axes]
        ends = [d.choice((1, 0.75, 0.6, 1.3, 0.1)) if axis in resized else 1 for axis in axes]
        roi, attrs["extrapolation_value"] = d.given(starts + ends, FLOAT32), d.choice((None, 1.0))
    if crops or d.flag():
        if "axes" in attrs and d.flag():
            attrs |= d.options("keep_aspect_ratio_policy")
        sizes = [d.size(33 if axis == resized[-1] else 9) if axis in resized else x.shape[axis] for axis in axes]
        if attrs.get("keep_aspect_ratio_policy") == "not_smaller":
            sizes = [min(size, 3 * x.shape[axis]) for axis, size in zip(axes, sizes)]
        return Sample([x, roi, unused, d.given(sizes)], attrs)
    factors = (2, 1, 3, 1.5, 0.5, 0.75, 0.6, 0.7, 1 / 3, 1.1, 2.5, 1.7, 4)
    scales = [d.choice([s for s in factors if s * x.shape[axis] >= 1]) if axis in resized else 1 for axis in axes]
    return Sample([x, roi, d.given(scales, FLOAT32)], attrs)


def _as_bilinear(call: Call) -> dict[str, bool] | None:
    """The options of TFLite's bilinear resize, where that is the same op: it takes its scales from the two sizes."""
    attrs, (x, _, scales, _), new = call.attrs, call.inputs, call.result.shape
    mode, scaled = attrs["coordinate_transformation_mode"], () if scales is None else scales.tolist()
    planar = x.ndim == 4 and x.shape[:2] == new[:2] and attrs["keep_aspect_ratio_policy"] == "stretch"
    plain = (
        attrs["mode"] == "linear" and not attrs["antialias"] and mode in ("asymmetric", "half_pixel", "align_corners")
    )
    if planar and plain and all(x.shape[i] * scale == new[i] for i, scale in zip(attrs["axes"] or range(4), scaled)):
        return {"align_corners": mode == "align_corners", "half_pixel_centers": mode == "half_pixel"}
    return None


@op(
    error=_resize_loss,
    draw=_draw_resize,
    integer_kernel=borrowed("tflite.RESIZE_BILINEAR", _as_bilinear, last=1),
    since=13,
    split=_split,
    unwidened=True,
    added={
        "antialias": 18,
        "axes": 18,
        "keep_aspect_ratio_policy": 18,
        "coordinate_transformation_mode=half_pixel_symmetric": 19,
    },
)
def Resize(
    X: Image,
    roi: Roi | None = None,
    scales: Scales | None = None,
    sizes: Index | None = None,
    *,
    antialias: Flag = 0,
    axes: Ints | None = None,
    coordinate_transformation_mode: Literal[
        "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel_symmetric", "tf_crop_and_resize"
    ] = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: Flag = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Mode = "nearest",
    nearest_mode: NearestMode = "round_prefer_floor",
    call: Call,
) -> Array:
    """Resamples X to `sizes`, or to floor(length * scale) computed in float32 (times the roi's extent in a crop).

    Coordinates follow the scale as given, not the ratio of the whole sizes. Integers round to nearest and saturate.
    """
    attrs = {
        "antialias": antialias,
        "axes": axes,
        "coordinate_transformation_mode": coordinate_transformation_mode,
        "cubic_coeff_a": cubic_coeff_a,
        "exclude_outside": exclude_outside,
        "extrapolation_value": extrapolation_value,
        "keep_aspect_ratio_policy": keep_aspect_ratio_policy,
        "mode": mode,
        "nearest_mode": nearest_mode,
    }
    return _resize(X, _plan(replace(call, attrs=attrs), X, roi, scales, sizes), attrs)


@op(error=_resize_loss, draw=_draw_resize, since=11, unwidened=True)
def Resize_11(
    X: Image,
    roi: Roi,
    scales: Scales,
    sizes: Index | None = None,
    *,
    coordinate_transformation_mode: Literal[
        "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "tf_half_pixel_for_nn", "tf_crop_and_resize"
    ] = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: Flag = 0,
    extrapolation_value: float = 0.0,
    mode: Mode = "nearest",
    nearest_mode: NearestMode = "round_prefer_floor",
) -> Array:
    """Resamples X. An unused roi or scales is empty; tf_half_pixel_for_nn shifts resized axes by 0.5."""
    attrs = {
        "coordinate_transformation_mode": coordinate_transformation_mode,
        "cubic_coeff_a": cubic_coeff_a,
        "exclude_outside": exclude_outside,
        "extrapolation_value": extrapolation_value,
        "mode": mode,
        "nearest_mode": nearest_mode,
    }
    return _resize(X, plan_of(X.shape, roi, scales, sizes, attrs), attrs)


def _draw_upsample(d: Draw) -> Sample:
    attrs = d.options("mode")
    x, axes = _draw_image(d, attrs.get("mode", "nearest"))
    scales = [d.choice((2, 1, 3, 1.5, 2.5, 1.7)) if axis in axes else 1 for axis in range(len(x.shape))]
    return Sample([x, d.given(scales, FLOAT32)], attrs)


@op(error=_resize_loss, draw=_draw_upsample, since=9, unwidened=True)
def Upsample(X: Image, scales: Scales, *, mode: Literal["nearest", "linear"] = "nearest") -> Array:
    """Resize by scales of at least 1, with asymmetric coordinates and floor. ONNX deprecates it after opset 9."""
    require((scales >= 1).all(), f"scales {scales.tolist()} must be at least 1")
    attrs = {"mode": mode, **_UPSAMPLE}
    return _resize(X, plan_of(X.shape, None, scales, None, attrs), attrs)


def _draw_center(d: Draw) -> Sample:
    dtype, shape = d.dtype(), d.shape(1, 4, 400)
    axes = d.permutation(len(shape))[: d.integer(1, len(shape))] if d.flag() else None
    sizes = [max(1, shape[axis] + d.choice((0, 1, -1, 2, -2, 3, -3, 5))) for axis in axes or range(len(shape))]
    attrs = {"axes": axes and [axis - len(shape) * d.flag(0.3) for axis in axes]}
    return Sample([d.tensor(shape, dtype, special=True), d.given(sizes)], attrs)


@op(error=exact, draw=_draw_center, since=18, outputs="output_data", lossless=True, traits=Trait.MOVES)
def CenterCropPad(input_data: Anything, shape: Index, *, axes: Ints | None = None) -> Array:
    """Crops, or pads with zeros, about the centre. An odd element is taken from the end, or added there."""
    listed = listed_axes(axes, input_data.ndim)
    wanted = dict(zip(listed, vector(shape, "shape", len(listed))))
    sizes = [wanted.get(axis, n) for axis, n in enumerate(input_data.shape)]
    allocatable(sizes)

    def middle(outer: Sequence[int], inner: Sequence[int]) -> tuple[slice, ...]:
        return tuple(slice(max(n - m, 0) // 2, max(n - m, 0) // 2 + m) for n, m in zip(outer, inner))

    kept = input_data[middle(input_data.shape, sizes)]
    if list(kept.shape) == sizes:
        return kept
    y = np.zeros(sizes, input_data.dtype)
    y[middle(sizes, input_data.shape)] = kept
    return y
