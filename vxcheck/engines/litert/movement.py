"""Data movement. Its kernels keep their input's quantisation, so a QUANTIZE follows where the case asks for another."""

from __future__ import annotations

import numpy as np

from vxcheck.engines.litert.model import Model, integers, need
from vxcheck.engines.litert.step import OnnxNode, converts
from vxcheck.formats.tflite_model import ModelTensor


def _source(step: OnnxNode) -> ModelTensor:
    x: ModelTensor = step.inputs[0]
    need(not x.quant or len(x.quant.scale) == 1, "has per-channel weights only")
    return x


@converts("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze")
def reshape(model: Model, step: OnnxNode) -> ModelTensor:
    x = step.inputs[0] if step.op == "Identity" else _source(step)
    return model.retype(model.reshape(x, step.shape), step.out)


@converts("Transpose")
def transpose(model: Model, step: OnnxNode) -> ModelTensor:
    x = _source(step)
    order = [axis % x.ndim for axis in step.attrs["perm"] or reversed(range(x.ndim))]
    return model.retype(model.transpose(x, order), step.out)


@converts("Concat")
def concatenate(model: Model, step: OnnxNode) -> ModelTensor:
    parts = [model.retype(x, step.out) for x in step.inputs]
    return model.add("CONCATENATION", parts, step.out, axis=step.attrs["axis"] % len(step.shape))


@converts("Slice")
def strided_slice(model: Model, step: OnnxNode) -> ModelTensor:
    x = _source(step)
    need(x.ndim, "cannot slice a scalar")
    starts = step.values(1) or []
    begin, strides = [0] * x.ndim, [1] * x.ndim
    for start, axis, stride in zip(starts, step.values(3) or range(x.ndim), step.values(4) or [1] * len(starts)):
        size = x.shape[axis]
        begin[axis] = min(max(start + size if start < 0 else start, 0), size - 1)
        strides[axis] = max(-size, min(stride, size))
    end = [first + (count - 1) * s + (1 if s > 0 else -1) for first, count, s in zip(begin, step.shape, strides)]
    # -1 would count from the end; the mask says "past the first element".
    mask = sum(1 << axis for axis, last in enumerate(end) if last < 0)
    inputs = [x, integers(begin), integers(end), integers(strides)]
    return model.retype(model.add("STRIDED_SLICE", inputs, x.shaped(step.shape), end_mask=mask), step.out)


@converts("Split")
def split(model: Model, step: OnnxNode) -> list[ModelTensor]:
    x = _source(step)
    axis, begin, parts = step.attrs["axis"], [0] * x.ndim, []
    for out in step.outputs:
        assert out.shape is not None
        parts.append(
            model.retype(model.add("SLICE", [x, integers(begin), integers(out.shape)], x.shaped(out.shape)), out)
        )
        begin[axis] += out.shape[axis]
    return parts


@converts("Pad")
def pad(model: Model, step: OnnxNode) -> ModelTensor:
    x, mode = model.retype(_source(step), step.out), step.attrs["mode"]
    amounts = np.reshape(step.values(1) or [], (2, -1)).T
    need((amounts >= 0).all(), "has no negative padding")
    pads = [(0, 0)] * x.ndim
    for axis, (before, after) in zip(step.values(3) or range(x.ndim), amounts.tolist()):
        pads[axis] = before, after
    if mode == "constant" or not amounts.any():
        (value,) = step.values(2) or [0]
        stored = x.quant.quantise(np.array(value, np.float64), x.dtype).item() if x.quant else value
        return model.pad(x, pads, stored if value else None)
    need(mode == "reflect", f"has no {mode} padding")
    need(all(max(pair) < size for pair, size in zip(pads, x.shape)), "reflects only once")
    return model.add("MIRROR_PAD", [x, integers(pads)], step.out, mode="REFLECT")


@converts("Expand", "Tile")
def repeat(model: Model, step: OnnxNode) -> ModelTensor:
    x = _source(step)
    if step.op == "Expand":
        y = model.add("BROADCAST_TO", [x, integers(step.shape)], x.shaped(step.shape)) if step.shape else x
    else:
        y = model.add("TILE", [x, integers(step.values(1))], x.shaped(step.shape)) if step.shape else x
    return model.retype(y, step.out)


@converts("Gather")
def gather(model: Model, step: OnnxNode) -> ModelTensor:
    x, axis = _source(step), step.attrs["axis"]
    need(0 not in x.shape, "kernels are not made for empty tensors")
    indices = integers(step.inputs[1].known().data.astype(np.int64) % x.shape[axis])
    return model.retype(model.add("GATHER", [x, indices], x.shaped(step.shape), axis=axis % x.ndim), step.out)


@converts("DepthToSpace", "SpaceToDepth")
def blocks(model: Model, step: OnnxNode) -> ModelTensor:
    need(step.attrs.get("mode", "DCR") == "DCR", "orders blocks as DCR only")
    x, (n, c, h, w) = model.transpose(_source(step), (0, 2, 3, 1)), step.shape
    name = "DEPTH_TO_SPACE" if step.op == "DepthToSpace" else "SPACE_TO_DEPTH"
    y = model.add(name, [x], x.shaped((n, h, w, c)), block_size=step.attrs["blocksize"])
    return model.retype(model.transpose(y, (0, 3, 1, 2)), step.out)
