"""Comparisons and logic. The operands broadcast."""

from __future__ import annotations

import numpy as np

from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Comparable, Number, Truth, builtin
from vxcheck.ops.tflite.scaling import aligned, data_type, input_offsets, multiplier, scale
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import BOOL, INT8, INT32


def _prepare(site: Site) -> Parameters:
    x, y = site.input(0), site.input(1)
    data_type(x, y, among=(INT8,))
    needs(max(scale(x), scale(y)) < 1)
    return {
        "left_shift": 8,
        **input_offsets(site),
        **multiplier(scale(x), "input1_"),
        **multiplier(scale(y), "input2_"),
    }


def _kernel(relation: np.ufunc) -> Kernel:
    return Kernel(_prepare, lambda site, p, x, y: relation(*aligned(p, x, y)))


def _draw_comparison(d: Draw) -> Sample:
    return Sample(draws.pair(d, draws.draw_type(d, INT8, INT8, INT32), alike=d.flag()))


def _draw_truths(d: Draw) -> Sample:
    shape = d.shape()
    return Sample([d.tensor(d.broadcastable(shape), BOOL) for _ in d.op.operands])


@builtin(draw=_draw_comparison, integer_kernel=_kernel(np.equal))
def EQUAL(ops: Builder, input1: Comparable, input2: Comparable) -> Value:
    """`input1 == input2`. The int8 kernel first rounds both to multiples of 1/256."""
    return ops.Equal(input1, input2)


@builtin(draw=_draw_comparison, integer_kernel=_kernel(np.not_equal))
def NOT_EQUAL(ops: Builder, input1: Comparable, input2: Comparable) -> Value:
    """`input1 != input2`. The int8 kernel first rounds both to multiples of 1/256."""
    return ops.Not(ops.Equal(input1, input2))


@builtin(draw=_draw_comparison, integer_kernel=_kernel(np.greater))
def GREATER(ops: Builder, input1: Number, input2: Number) -> Value:
    """`input1 > input2`. The int8 kernel first rounds both to multiples of 1/256."""
    return ops.Greater(input1, input2)


@builtin(draw=_draw_comparison, integer_kernel=_kernel(np.greater_equal))
def GREATER_EQUAL(ops: Builder, input1: Number, input2: Number) -> Value:
    """`input1 >= input2`. The int8 kernel first rounds both to multiples of 1/256."""
    return ops.GreaterOrEqual(input1, input2)


@builtin(draw=_draw_comparison, integer_kernel=_kernel(np.less))
def LESS(ops: Builder, input1: Number, input2: Number) -> Value:
    """`input1 < input2`. The int8 kernel first rounds both to multiples of 1/256."""
    return ops.Less(input1, input2)


@builtin(draw=_draw_comparison, integer_kernel=_kernel(np.less_equal))
def LESS_EQUAL(ops: Builder, input1: Number, input2: Number) -> Value:
    """`input1 <= input2`. The int8 kernel first rounds both to multiples of 1/256."""
    return ops.LessOrEqual(input1, input2)


@builtin(draw=_draw_truths)
def LOGICAL_AND(ops: Builder, input1: Truth, input2: Truth) -> Value:
    """Whether both are true."""
    return ops.And(input1, input2)


@builtin(draw=_draw_truths)
def LOGICAL_OR(ops: Builder, input1: Truth, input2: Truth) -> Value:
    """Whether either is true."""
    return ops.Or(input1, input2)


@builtin(draw=_draw_truths)
def LOGICAL_NOT(ops: Builder, input: Truth) -> Value:
    """The opposite."""
    return ops.Not(input)
