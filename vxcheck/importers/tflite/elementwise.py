"""Arithmetic, activations, reductions and conversions."""

from __future__ import annotations

import numpy as np

from vxcheck.importers.tflite.step import REAL, Operator, converts
from vxcheck.tensor.dtypes import BOOL, INT64
from vxcheck.tensor.tensor import TensorType

_SAME_WORDS = (
    "ABS ADD CEIL COS DIV ELU EQUAL EXP FLOOR GREATER HARD_SWISH LESS LOG MUL NEG POW ROUND SIGN SIN SQRT SUB TANH"
)
_PLAIN = {name: name.title().replace("_", "") for name in _SAME_WORDS.split()} | {
    "ADD_N": "Sum", "GREATER_EQUAL": "GreaterOrEqual", "LESS_EQUAL": "LessOrEqual", "LOGICAL_AND": "And",
    "LOGICAL_NOT": "Not", "LOGICAL_OR": "Or", "LOGISTIC": "Sigmoid", "MAXIMUM": "Max", "MINIMUM": "Min",
    "PRELU": "PRelu", "SELECT_V2": "Where",
    # QuantizeLinear would demand ties to even, which LiteRT does not promise.
    "QUANTIZE": "Identity",
}  # fmt: skip
_CLIPS = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}
_REDUCTIONS = {
    "MEAN": "ReduceMean", "SUM": "ReduceSum", "REDUCE_MAX": "ReduceMax", "REDUCE_MIN": "ReduceMin",
    "REDUCE_PROD": "ReduceProd", "REDUCE_ANY": "ReduceMax", "REDUCE_ALL": "ReduceMin",
}  # fmt: skip


def _operands(step: Operator) -> list[str]:
    positions = range(len(step.inputs))
    step.follow_layout(*positions)
    return [step.read(position) for position in positions]


@converts(*_PLAIN)
def plain(step: Operator) -> None:
    step.add(_PLAIN[step.op], *_operands(step))


@converts(*_CLIPS)
def clip(step: Operator) -> None:
    step.clip(_operands(step)[0], *_CLIPS[step.op])


@converts("LEAKY_RELU")
def leaky_relu(step: Operator) -> None:
    step.add("LeakyRelu", *_operands(step), alpha=step.options["alpha"])


@converts("GELU")
def gelu(step: Operator) -> None:
    step.add("Gelu", *_operands(step), approximate="tanh" if step.options["approximate"] else "none")


@converts("SQUARE", "SQUARED_DIFFERENCE")
def square(step: Operator) -> None:
    operands = _operands(step)
    x = operands[0] if step.op == "SQUARE" else step.add("Sub", *operands, gives=REAL)
    step.add("Mul", x, x)


@converts("RSQRT")
def reciprocal_root(step: Operator) -> None:
    step.add("Reciprocal", step.add("Sqrt", *_operands(step), gives=REAL))


@converts("NOT_EQUAL")
def not_equal(step: Operator) -> None:
    step.add("Not", step.add("Equal", *_operands(step), gives=TensorType(BOOL)))


@converts("CAST", "DEQUANTIZE")
def cast(step: Operator) -> None:
    step.add("Cast", *_operands(step), to=step.out.dtype)


@converts("SOFTMAX", "LOG_SOFTMAX")
def softmax(step: Operator) -> None:
    (x,) = _operands(step)
    if step.op == "SOFTMAX" and step.options["beta"] != 1:
        x = step.add("Mul", x, step.number(step.options["beta"]), gives=REAL)
    step.add(step.op.title().replace("_", ""), x, axis=step.axis(-1))


@converts("L2_NORMALIZATION")
def normalise(step: Operator) -> None:
    step.add("LpNormalization", *_operands(step), axis=step.axis(-1))


def _follow_if_order_stays(step: Operator, axes: list[int], keep: bool) -> None:
    """NCHW will do if the result keeps its rank, or its axes are in the same order in both layouts."""
    step.follow_layout(0)
    left = [step.axis(axis) for axis in range(len(step.shape())) if axis not in axes]
    step.nchw &= keep or (left == sorted(left))


@converts(*_REDUCTIONS)
def reduction(step: Operator) -> None:
    axes, keep = sorted({axis % len(step.shape()) for axis in step.integers(1)}), bool(step.options["keep_dims"])
    _follow_if_order_stays(step, axes, keep)
    x, moved = step.read(), step.constant(sorted(map(step.axis, axes)))
    step.add(_REDUCTIONS[step.op], x, moved, keepdims=int(keep), noop_with_empty_axes=None if axes else 1)
    step.nchw &= keep


@converts("ARG_MAX", "ARG_MIN")
def position(step: Operator) -> None:
    axis = step.integers(1)[0] % len(step.shape())
    _follow_if_order_stays(step, [axis], False)
    y = step.add(step.op.title().replace("_", ""), step.read(), axis=step.axis(axis), keepdims=0)
    if step.out.dtype is not INT64:
        step.add("Cast", y, to=step.out.dtype)
    step.nchw = False
