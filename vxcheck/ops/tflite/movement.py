"""Operators that reshape, join, split or repeat tensors."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axes_of, axis_of, scalar
from vxcheck.ir.signature import Axis, Ints, types
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.onnx.layout import resized
from vxcheck.ops.tflite.copying import Data, copied, draw_data, draw_like, integers, moving, reshaped, sizes
from vxcheck.ops.tflite.family import Indices, builtin
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import BY_NAME

Sizes = Annotated[Value, types("int32 int64")]
_IN_ORDER = Trait.MOVES | Trait.KEEPS_ORDER
_JOINING = Trait.MOVES | Trait.JOINS | Trait.ORDERED


def _draw_reshape(d: Draw) -> Sample:
    shape = d.shape(1, elements=300)
    x, cut = draw_data(d, shape), d.integer(0, len(shape))
    new = [*reversed(shape[cut:]), -1 if d.flag() else math.prod(shape[:cut])]
    return copied(x, [x], {"new_shape": new}) if d.flag(0.2) else copied(x, [x, sizes(new)])


@moving(draw=_draw_reshape, traits=_IN_ORDER)
def RESHAPE(ops: Builder, input: Data, shape: Indices | None = None, *, new_shape: Ints | None = None) -> Value:
    """The same elements in another shape, one size of which may be -1.

    `shape` decides if it is 1-D; otherwise `new_shape` does, where [0] is an old spelling of a scalar.
    """
    if shape is not None and shape.ndim == 1:
        wanted = integers(shape, "shape")
    else:
        wanted = [] if new_shape == (0,) else list(new_shape or ())
    return reshaped(ops, input, wanted)


def _draw_squeeze(d: Draw) -> Sample:
    shape = [1 if d.flag() else n for n in d.shape(1, elements=300)]
    x, axes = draw_data(d, shape), [i - len(shape) * d.flag(0.3) for i, n in enumerate(shape) if n == 1 and d.flag()]
    return copied(x, [x], {"squeeze_dims": axes or None})


@moving(draw=_draw_squeeze, traits=_IN_ORDER)
def SQUEEZE(ops: Builder, input: Data, *, squeeze_dims: Ints = ()) -> Value:
    """Removes the axes listed, which must have size 1; by default, all that do."""
    axes = {axis_of(axis, input.ndim, "squeeze_dims") for axis in squeeze_dims}
    return ops.Squeeze(input, sorted(axes) or None)


def _draw_expand_dims(d: Draw) -> Sample:
    x = draw_data(d, d.shape(0, 3, 300))
    return copied(x, [x, sizes([d.axis(len(x.shape) + 1)])])


@moving(draw=_draw_expand_dims, traits=_IN_ORDER)
def EXPAND_DIMS(ops: Builder, input: Data, axis: Indices) -> Value:
    """Adds an axis of size 1, which is the result's `axis`."""
    return ops.Unsqueeze(input, [scalar(axis.data, "axis")])


@builtin(draw=lambda d: Sample([draw_data(d, d.shape(1, elements=100))]))
def SHAPE(ops: Builder, input: Data, *, out_type: Literal["INT32", "INT64"] = "INT32") -> Value:
    """The input's sizes."""
    return ops.Cast(ops.Shape(input), to=BY_NAME[out_type.lower()])


def _draw_concatenation(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, elements=200))
    axis = d.axis(len(x.shape))
    others = [draw_like(d, resized(x.shape, axis, d.size(17)), x) for _ in range(d.integer(0, 3))]
    return copied(x, [x, *others], {"axis": axis})


@moving(draw=_draw_concatenation, traits=_JOINING)
def CONCATENATION(
    ops: Builder, *inputs: Data, axis: Axis = 0, fused_activation_function: Literal["NONE"] = "NONE"
) -> Value:
    """Joins tensors along `axis`. TFLite's kernels refuse a fused activation."""
    return ops.Concat(*inputs, axis=axis)


def _draw_pack(d: Draw) -> Sample:
    x = draw_data(d, d.shape(0, 3, 200))
    inputs = [x, *(draw_like(d, x.shape, x) for _ in range(d.integer(0, 3)))]
    return copied(x, inputs, {"values_count": len(inputs), "axis": d.axis(len(x.shape) + 1)})


@moving(draw=_draw_pack, traits=Trait.MOVES | Trait.ORDERED)
def PACK(ops: Builder, *inputs: Data, values_count: int, axis: Axis = 0) -> Value:
    """Stacks `values_count` tensors of one shape along a new axis."""
    require(values_count == len(inputs), f"values_count must be the number of inputs, {len(inputs)}")
    shapes = [list(x.shape) for x in inputs]
    require(shapes.count(shapes[0]) == len(shapes), f"the inputs must have one shape, not {shapes}")
    return ops.Concat(*(ops.Unsqueeze(x, [axis]) for x in inputs), axis=axis)


def _draw_parts(d: Draw, length: int) -> tuple[list[int], int]:
    """A shape, and an axis of it with that length."""
    shape = d.shape(1, elements=100)
    axis = d.axis(len(shape))
    return resized(shape, axis, length), axis


def _draw_unpack(d: Draw) -> Sample:
    shape, axis = _draw_parts(d, d.integer(1, 4))
    x = draw_data(d, shape)
    return copied(x, [x], {"num": shape[axis], "axis": axis}, shape[axis])


@moving(draw=_draw_unpack, outputs="outputs*")
def UNPACK(ops: Builder, input: Data, *, num: int, axis: Axis = 0) -> list[Value]:
    """The `num` slices along `axis`, each without that axis."""
    length = input.shape[axis_of(axis, input.ndim)]
    require(0 < num == length, f"num must be the size of axis {axis}, {length}, and at least 1; it is {num}")
    return [ops.Gather(input, place, axis=axis) for place in range(num)]


def _draw_split(d: Draw) -> Sample:
    count = d.integer(1, 4)
    shape, axis = _draw_parts(d, count * d.size(9))
    x = draw_data(d, shape)
    return copied(x, [sizes(axis), x], {"num_splits": count}, count)


@moving(draw=_draw_split, outputs="outputs*")
def SPLIT(ops: Builder, axis: Indices, input: Data, *, num_splits: int) -> list[Value]:
    """Cuts the input into `num_splits` equal parts. The axis is the first operand."""
    along = axis_of(scalar(axis.data, "axis"), input.ndim)
    length = input.shape[along]
    require(0 < num_splits <= length and length % num_splits == 0, f"num_splits must divide {length}")
    return ops.Split(input, [length // num_splits] * num_splits, axis=along, outputs=num_splits)


def _draw_split_v(d: Draw) -> Sample:
    lengths = [d.size(9) for _ in range(d.integer(1, 4))]
    shape, axis = _draw_parts(d, sum(lengths))
    if d.flag(0.3):
        lengths[d.integer(0, len(lengths) - 1)] = -1
    x = draw_data(d, shape)
    return copied(x, [x, sizes(lengths), sizes(axis)], {"num_splits": len(lengths)}, len(lengths))


@moving(draw=_draw_split_v, outputs="outputs*")
def SPLIT_V(ops: Builder, input: Data, size_splits: Indices, axis: Indices, *, num_splits: int) -> list[Value]:
    """Cuts the input into parts of the sizes given, one of which may be -1 for the rest."""
    along, lengths = axis_of(scalar(axis.data, "axis"), input.ndim), integers(size_splits, "size_splits", num_splits)
    require(lengths and lengths.count(-1) <= 1, f"size_splits must hold sizes, and at most one -1, not {lengths}")
    rest = input.shape[along] - sum(lengths) - 1
    return ops.Split(input, [rest if n == -1 else n for n in lengths], axis=along, outputs=num_splits)


def _draw_tile(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, elements=60))
    return copied(x, [x, sizes([d.integer(1, 3) for _ in x.shape])])


@moving(draw=_draw_tile)
def TILE(ops: Builder, input: Data, multipliers: Indices) -> Value:
    """Repeats the whole input along each axis. TFLite Micro has no kernel for it."""
    return ops.Tile(input, integers(multipliers, "multipliers", input.ndim))


def _draw_broadcast_to(d: Draw) -> Sample:
    shape = d.shape(1, elements=300)
    x = draw_data(d, d.broadcastable(shape) or (1,))
    return copied(x, [x, sizes(shape)])


@moving(draw=_draw_broadcast_to)
def BROADCAST_TO(ops: Builder, input: Data, shape: Indices) -> Value:
    """Repeats the input along its axes of size 1, and along new leading ones."""
    wanted = integers(shape, "shape")
    y = ops.Expand(input, wanted)
    require(list(y.shape) == wanted, f"input {list(input.shape)} does not broadcast to {wanted}")
    return y


def _draw_broadcast_args(d: Draw) -> Sample:
    shape = d.shape(1)
    return Sample([sizes(d.broadcastable(shape) or (1,)) for _ in range(2)])


@builtin(draw=_draw_broadcast_args)
def BROADCAST_ARGS(ops: Builder, shape1: Sizes, shape2: Sizes) -> Value:
    """The shape to which two shapes broadcast."""
    require(shape1.dtype is shape2.dtype, f"the shapes must have one dtype, not {shape1.dtype} and {shape2.dtype}")
    first, second = integers(shape1, "shape1"), integers(shape2, "shape2")
    fits = all(a == b or 1 in (a, b) for a, b in zip(first[::-1], second[::-1]))
    require(fits, f"{first} and {second} do not broadcast")
    rank = max(len(first), len(second))
    a, b = (ops.Pad(x, [rank - x.shape[0], 0], 1) for x in (shape1, shape2))
    return ops.Where(ops.Equal(a, 1), b, a)


def _draw_fill(d: Draw) -> Sample:
    x = draw_data(d, ())
    return copied(x, [sizes(d.shape(1, elements=300)), x])


@moving(draw=_draw_fill)
def FILL(ops: Builder, dims: Indices, value: Data) -> Value:
    """A tensor of shape `dims` that holds the scalar `value`."""
    require(value.ndim == 0, f"value must be a scalar, not of shape {list(value.shape)}")
    return ops.Expand(value, integers(dims, "dims"))


@builtin(draw=lambda d: Sample([d.tensor(d.shape(elements=300), BY_NAME[d.choice(("float32", "int8", "int32"))])]))
def ZEROS_LIKE(ops: Builder, input: Data) -> Value:
    """Zeros with the input's shape and dtype."""
    return ops.Expand(ops.constant(0, input.dtype), ops.Shape(input))


def _draw_reverse(d: Draw) -> Sample:
    x = draw_data(d, d.shape(1, elements=300))
    first = d.integer(0, len(x.shape) - 1)
    # The kernels take only axes that are next to each other.
    return copied(x, [x, sizes(range(first, d.integer(first, len(x.shape) - 1) + 1))])


@moving(draw=_draw_reverse)
def REVERSE_V2(ops: Builder, input: Data, axis: Indices) -> Value:
    """Reverses the axes listed."""
    axes = axes_of(integers(axis, "axis"), input.ndim, "axis")
    back = [-1] * len(axes)
    return ops.Slice(input, back, [-input.shape[each] - 1 for each in axes], axes, back)
