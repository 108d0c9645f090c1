"""Resampling: whole images, and regions of interest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.attributes import float32
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import Ints
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.timvx import whcn
from vxcheck.ops.timvx.family import Indices, Number, draw_float, real, widened
from vxcheck.ops.timvx.whcn import Layout1d, Layout2d, per_axis, reshape
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import INT32, Array
from vxcheck.tensor.tensor import Tensor

ResizeType = Literal["nearest_neighbor", "bilinear"]


def _resize(
    ops: Builder,
    x: Value,
    kind: ResizeType,
    factor: float,
    align_corners: bool,
    half_pixel_centers: bool,
    target: Sequence[int],
    layout: str,
) -> Value:
    require(not (align_corners and half_pixel_centers), "align_corners and half_pixel_centers cannot both be true")
    require(0 <= factor < np.inf, f"factor must be positive, or 0 for the target size, not {factor}")
    image = whcn.planar(ops, x, layout)
    sizes = [int(np.float32(n * factor)) for n in image.shape[2:]] if factor else list(target)
    require(min(sizes) > 0, f"the output size must be positive, not {sizes[::-1]}; give a factor or a target size")
    y = ops.Resize(
        image,
        None,
        None,
        [*image.shape[:2], *sizes],
        mode="linear" if kind == "bilinear" else "nearest",
        coordinate_transformation_mode=(
            "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
        ),
        nearest_mode="round_prefer_ceil" if align_corners or half_pixel_centers else "floor",
    )
    return whcn.restored(ops, y, layout, x.ndim)


def _draw_resize(d: Draw) -> Sample:
    attrs = d.options("type", "layout")
    layout = d.op.with_defaults(attrs)["layout"]
    shape = whcn.shape_in(layout, w=d.size(17, 2), h=d.size(9, 2), c=d.size(4), n=d.integer(1, 2))
    attrs |= d.choice([{}, {"align_corners": True}, {"half_pixel_centers": True}])
    if d.flag(0.3):
        attrs["factor"] = d.choice([2.0, 0.5, 1.5, 0.7, 3.0])
    else:
        attrs |= {name: d.size(17) for name in d.op.attributes if name.startswith("target")}
    return Sample([d.tensor(shape, draw_float(d))], attrs)


@real(_draw_resize)
def Resize(
    ops: Builder,
    x: Number,
    *,
    type: ResizeType,
    factor: float = 0.0,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    target_height: int = 0,
    target_width: int = 0,
    layout: Layout2d = "whcn",
) -> Value:
    """Resizes W and H to floor(size * factor) or, if `factor` is 0, to the target size.

    Output i reads position i * in / out; i * (in - 1) / (out - 1) with `align_corners`; (i + 0.5) * in / out - 0.5
    with `half_pixel_centers`. `nearest_neighbor` floors the position, or with either flag rounds it half up.
    """
    return _resize(ops, x, type, factor, align_corners, half_pixel_centers, (target_height, target_width), layout)


@real(_draw_resize)
def Resize1d(
    ops: Builder,
    x: Number,
    *,
    type: ResizeType,
    factor: float = 0.0,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
    target_size: int = 0,
    layout: Layout1d = "wcn",
) -> Value:
    """Resize for x [W,C,N], along W alone."""
    return _resize(ops, x, type, factor, align_corners, half_pixel_centers, (target_size,), layout)


def _draw_boxes(d: Draw, width: float, height: float) -> list[list[float]]:
    """Corners on a grid of quarters, within an image of that size."""

    def ends(size: float) -> list[float]:
        return sorted(d.integer(0, int(4 * size)) / 4 for _ in range(2))

    return [[x[0], y[0], x[1], y[1]] for x, y in ((ends(width), ends(height)) for _ in range(d.integer(1, 4)))]


def _draw_image(d: Draw) -> Tensor:
    return d.tensor((d.integer(1, 2), d.size(4), d.size(9, 2), d.size(17, 2)), draw_float(d))


def _draw_roi_align(d: Draw) -> Sample:
    x = _draw_image(d)
    attrs: dict[str, float] = {}
    for side in ("height", "width"):
        attrs[f"output_{side}"] = d.integer(1, 4)
        attrs[f"{side}_ratio"] = d.choice([1.0, 2.0, 4.0, 1.5])
        attrs[f"{side}_sample_num"] = d.choice([1, 2, 0, 3])
    boxes = _draw_boxes(d, x.shape[3] * attrs["width_ratio"], x.shape[2] * attrs["height_ratio"])
    batch = [d.integer(0, x.shape[0] - 1) for _ in boxes]
    return Sample([x, d.given(boxes, x.dtype), d.given(batch, INT32)], attrs)


def _align(ops: Builder, x: Value, rois: Value, batch: object, size: Sequence[int], samples: int) -> Value:
    return ops.RoiAlign(
        x,
        rois,
        batch,
        output_height=size[0],
        output_width=size[1],
        sampling_ratio=samples,
        coordinate_transformation_mode="output_half_pixel",
    )


def _align_axis(ops: Builder, x: Value, rois: Value, batch: object, axis: int, bins: int, samples: int) -> Value:
    """RoiAlign along H (axis 0) or W (axis 1). The other axis is sampled once at each pixel, which copies it."""
    size = list(x.shape[2:])
    whole_image = [-0.5, -0.5, size[1] - 0.5, size[0] - 0.5]
    rois = ops.Where([axis == 1, axis == 0] * 2, rois, whole_image)
    size[axis] = bins * max(samples, 1)
    y = _align(ops, x, rois, batch, size, min(samples, 1))
    window = [1, samples] if axis else [samples, 1]
    return ops.AveragePool(y, kernel_shape=window, strides=window) if samples > 1 else y


def _edge_bins(call: Call, side: str, first: Array, last: Array, size: int) -> tuple[Array, Array]:
    """[R, bins] along one axis: which bins have a sample at the image's edge, and which have any that counts."""
    ratio, bins, samples = (call.attrs[name] for name in (f"{side}_ratio", f"output_{side}", f"{side}_sample_num"))
    first = first[:, None] / ratio
    width = np.maximum(last[:, None] / ratio - first, 1) / bins
    count = np.full_like(width, samples) if samples else np.ceil(width - 1e-5)
    starts, step = first + width * np.arange(bins) + width / count / 2, width / count
    slack = 4 * np.finfo(np.float32).eps * (np.abs(first) + width * bins)

    def has_sample(low: float, high: float) -> Array:
        index = np.maximum(np.ceil((low - slack - starts) / step), 0)
        return np.asarray((index < count) & (starts + index * step <= high + slack))

    return (has_sample(-2, 0) & (first < 0)) | has_sample(size, size + 1), has_sample(-2, size + 1)


def _roi_align_edges(call: Call) -> Array | None:
    """At the edge TIM-VX reads outside the image, or takes its pixels by truncation and their weights by floor."""
    layout, corners = call.attrs["input_layout"], call.operand(1).data.astype(np.float64).T
    sizes = dict(zip(layout, whcn.shown(call.operand(0))))
    edge_x, any_x = _edge_bins(call, "width", corners[0], corners[2], sizes.get("w", 1))
    edge_y, any_y = _edge_bins(call, "height", corners[1], corners[3], sizes.get("h", 1))
    bins = (edge_y[:, :, None] & any_x[:, None]) | (any_y[:, :, None] & edge_x[:, None])
    return (
        np.broadcast_to(np.expand_dims(bins, 1 if layout == "whcn" else 3), call.result.shape) if bins.any() else None
    )


@real(_draw_roi_align, undefined=_roi_align_edges, traits=Trait.COSTLY)
def RoiAlign(
    ops: Builder,
    x: Number,
    rois: Number,
    batch_index: Indices,
    *,
    output_height: int,
    output_width: int,
    height_ratio: float,
    width_ratio: float,
    height_sample_num: int,
    width_sample_num: int,
    input_layout: Layout2d = "whcn",
) -> Value:
    """Averages bilinear samples at the sub-cell centres of each bin, giving [Ow,Oh,C,R] for rois [4,R].

    A roi is x1, y1, x2, y2, divided by the ratios, with no half-pixel shift, and is at least 1 x 1. A sample count
    of 0 means ceil(bin size). A sample within the last pixel is clamped to it, and one far outside the image is 0.
    A bin with a sample between -2 and 0, or between the size and the size + 1, is undefined.
    """
    require(rois.ndim == 2 and rois.shape[1] == 4, f"rois must be [4,R], not {whcn.shown(rois)}")
    require(height_ratio > 0 and width_ratio > 0, f"the ratios must be positive, not {width_ratio}, {height_ratio}")
    size = per_axis("the output size", (output_width, output_height), 2)
    samples = per_axis("the sample counts", (width_sample_num, height_sample_num), 2, least=0)
    # Kernels work out coordinates in float32, however narrow the tensors are.
    x, rois = widened(ops, x), widened(ops, rois)
    x, batch = whcn.planar(ops, x, input_layout), reshape(ops, batch_index, rois.shape[:1])
    if (width_ratio, height_ratio) != (1, 1):
        rois = ops.Mul(rois, [float32(1 / width_ratio), float32(1 / height_ratio)] * 2)
    if samples[0] == samples[1]:
        y = _align(ops, x, rois, batch, size, samples[0])
    else:
        # ONNX has one sample count, but bilinear sampling is separable.
        rows = _align_axis(ops, x, rois, batch, 0, size[0], samples[0])
        y = _align_axis(ops, rows, rois, np.arange(rois.shape[0]), 1, size[1], samples[1])
    return whcn.restored(ops, y, input_layout, 4)


def _draw_roi_pool(d: Draw) -> Sample:
    x, scale = _draw_image(d), d.choice([1.0, 0.5, 0.25])
    boxes = [[d.integer(0, x.shape[0] - 1), *box] for box in _draw_boxes(d, x.shape[3] / scale, x.shape[2] / scale)]
    attrs = {"type": "max", "scale": scale, "size": [d.integer(1, 4), d.integer(1, 4)]}
    return Sample([x, d.given(boxes, x.dtype)], attrs)


@real(_draw_roi_pool, traits=Trait.COSTLY)
def RoiPool(ops: Builder, x: Number, rois: Number, *, type: Literal["max"] = "max", scale: float, size: Ints) -> Value:
    """The maximum of each bin, giving [Ow,Oh,C,R] for rois [5,R] and `size` [Ow,Oh].

    A roi is batch, x1, y1, x2, y2, multiplied by `scale` and rounded, with both ends included. Bins run from the
    floor of their start to the ceiling of their end.
    """
    require(rois.ndim == 2 and rois.shape[1] == 5, f"rois must be [5,R], not {whcn.shown(rois)}")
    pooled = per_axis("size", size, 2)
    return ops.MaxRoiPool(whcn.planar(ops, x, "whcn"), rois, pooled_shape=pooled, spatial_scale=scale)
