"""What TFLite's operators share: operand types, fused activations and the channels-last layout."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Literal

from vxcheck.errors import require
from vxcheck.ir.declare import composite
from vxcheck.ir.signature import INTEGERS, Types, types
from vxcheck.ir.split import by_element
from vxcheck.ir.value import Value
from vxcheck.reference.apply import Builder

builtin = partial(composite, "tflite")
"""Declares a builtin operator."""
elementwise = partial(builtin, split=by_element)

_REALS = types("float32 float16 bfloat16 float64")
Real = Annotated[Value, _REALS]
"""Floats, or quantised integers."""
Number = Annotated[Value, _REALS | INTEGERS]
Truth = Annotated[Value, types("bool")]
Comparable = Annotated[Value, _REALS | INTEGERS | types("bool")]
Bias = Annotated[Value, _REALS.apart()]
Indices = Annotated[Value, Types(INTEGERS.allowed, shared=False, index=True)]
"""Sizes, axes or indices: int32 unless the case says."""

Activation = Literal["NONE", "RELU", "RELU_N1_TO_1", "RELU6"]
BiasType = Literal["FLOAT32", "INT32", "INT64"]
"""The schema's FLOAT32 stands for "not stated"."""
LIMITS: dict[str, tuple[int | None, int | None]] = {
    "NONE": (None, None),
    "RELU": (0, None),
    "RELU_N1_TO_1": (-1, 1),
    "RELU6": (0, 6),
}


def activate(ops: Builder, y: Value, activation: str) -> Value:
    """A fused activation. It must be a lowering's last step, for named rounding rules to clamp as kernels do."""
    if activation == "NONE":
        return y
    return ops.Relu(y) if activation == "RELU" else ops.Clip(y, *LIMITS[activation])


def require_shape(name: str, x: Value, axes: str) -> None:
    """`axes` is a shape in words, such as `batch, height, width, channels`."""
    require(x.ndim == axes.count(",") + 1, f"{name} must be [{axes}], not {list(x.shape)}")


def require_bias(bias: Value | None, count: int, name: str = "bias") -> None:
    if bias is not None:
        require(
            bias.shape == (count,), f"{name} must be [{count}], one for each output channel, not {list(bias.shape)}"
        )


def channels_first(ops: Builder, x: Value, name: str = "input") -> Value:
    require_shape(name, x, "batch, height, width, channels")
    return ops.Transpose(x, perm=[0, 3, 1, 2])


def channels_last(ops: Builder, y: Value) -> Value:
    return ops.Transpose(y, perm=[0, 2, 3, 1])
