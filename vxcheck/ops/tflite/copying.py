"""What the operators that only move data share: their operand types, their integer kernel and their draws."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import vector
from vxcheck.ir.signature import INTEGERS, types
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import builtin
from vxcheck.ops.tflite.scaling import same_quant, zero_point
from vxcheck.reference.apply import Builder, bind
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT8, INT16, INT32, INT64, UINT8, Array
from vxcheck.tensor.tensor import Tensor, TensorType

_DATA = types("float32 float16 bfloat16 float64") | INTEGERS | types("bool")
Data = Annotated[Value, _DATA]
"""Anything that can be copied, quantised or not."""


def _prepare_copy(site: Site) -> Parameters:
    data = [x for position, x in enumerate(site.inputs) if x and site.op.operand(position).types is _DATA]
    needs(all(x.quant and x.dtype is site.output.dtype for x in (*data, *site.outputs)))
    # LiteRT's uint8 CONCATENATION rescales its operands. Every other kernel copies bytes, whatever they stand for.
    needs(site.output.dtype is not UINT8 or Trait.JOINS not in site.op.traits or same_quant(*data, site.output))
    return {"output_offset": zero_point(site.output)}


def _run_copy(site: Site, p: Parameters, *operands: Array | None) -> list[Array]:
    """The lowering on stored values, shifted so that what it pads with becomes the zero point."""
    values: list[Value | None] = []
    for position, (x, type_) in enumerate(zip(operands, site.inputs)):
        if x is not None and site.op.operand(position).types is _DATA:
            values.append(Value(x - p["output_offset"], INT64))
        else:
            values.append(type_ and Value.of(Tensor(np.asarray(x, type_.dtype.numpy))))
    call = bind(site.op, values, site.attrs, len(site.outputs), (), site.op.since, None)
    return [y.data + p["output_offset"] for y in Builder().apply(call)]


COPY = Kernel(_prepare_copy, _run_copy)
moving = partial(builtin, traits=Trait.MOVES, integer_kernel=COPY)
"""Declares an operator each of whose results is an element of an operand."""


def integers(x: Value, name: str, length: int | None = None) -> list[int]:
    """An operand that holds sizes or axes. TFLite's converter makes it a constant, so a lowering may read it."""
    return vector(x.data, name, length)


def reshaped(ops: Builder, x: Value, shape: Sequence[int]) -> Value:
    result: Value = ops.Reshape(x, list(shape), allowzero=1 if 0 in shape else None)
    return result


def draw_data(d: Draw, shape: Sequence[int]) -> Tensor:
    if d.flag(0.1):
        return d.tensor(shape, INT32)
    return draws.activations(d, shape, draws.draw_type(d, INT8, INT8, INT16))


def draw_like(d: Draw, shape: Sequence[int], x: Tensor) -> Tensor:
    return draws.like(d, shape, x) if x.quant else d.tensor(shape, x.dtype)


def sizes(values: Any) -> Tensor:
    return Draw.given(values, INT32)


def copied(x: Tensor, inputs: Sequence[Tensor | None], attrs: dict[str, Any] | None = None, count: int = 1) -> Sample:
    """A sample whose `count` outputs are quantised as `x` is."""
    return Sample(inputs, attrs or {}, count, [TensorType(x.dtype, None, x.quant)] * count if x.quant else [])
