"""Products and convolutions that the optimiser has fused with their neighbours."""

from __future__ import annotations

from typing import Any, Literal

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import shaped
from vxcheck.ir.signature import Flag, Floats, Ints
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.family import Real, contrib, draw_float
from vxcheck.ops.onnx.convolution import draw_conv_shapes
from vxcheck.ops.onnx.windows import AutoPad
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import FLOAT32

_PARAMETERS = {"LeakyRelu": (0.1,), "HardSigmoid": (0.25, 0.5), "Clip": (-1.0, 6.0)}
"""For the activations of FusedConv that have parameters, some that are typical."""


def _stored_order(rank: int, transposed: int, batch_inside: int) -> list[int]:
    """The axes of an operand of FusedMatMul, as batch axes, rows and columns."""
    *batch, rows, columns = [*range(1, rank - 1), 0, rank - 1] if batch_inside else range(rank)
    return [*batch, columns, rows] if transposed else [*batch, rows, columns]


def _draw_matmul(d: Draw) -> Sample:
    dtype, batch, (m, k, n) = draw_float(d), d.shape(0, 2, 6), (d.size(17), d.size(), d.size(17))
    attrs = d.options("transA", "transB", *(("transBatchA", "transBatchB") if batch else ()))
    inputs = []
    for name, sizes in (("A", (*batch, m, k)), ("B", (*batch, k, n))):
        order = _stored_order(len(sizes), attrs.get(f"trans{name}", 0), attrs.get(f"transBatch{name}", 0))
        inputs.append(d.tensor([sizes[order.index(axis)] for axis in range(len(sizes))], dtype))
    return Sample(inputs, attrs | {"alpha": d.choice((None, 0.125, 0.3))})


@contrib(draw=_draw_matmul)
def FusedMatMul(
    ops: Builder,
    A: Real,
    B: Real,
    *,
    alpha: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
    transBatchA: Flag = 0,
    transBatchB: Flag = 0,
) -> Value:
    """alpha * MatMul(A, B). `transBatch` moves an operand's first axis to before its last; `trans` then swaps those."""
    if transBatchA or transBatchB:
        require(A.ndim == B.ndim >= 3, f"transBatch needs operands of one rank, 3 or more, not {A.ndim} and {B.ndim}")

    def arranged(x: Value, *flags: int) -> Value:
        return ops.Transpose(x, perm=_stored_order(x.ndim, *flags)) if any(flags) and x.ndim > 1 else x

    y = ops.MatMul(arranged(A, transA, transBatchA), arranged(B, transB, transBatchB))
    return y if alpha == 1 else ops.Mul(y, alpha)


def _draw_gemm(d: Draw) -> Sample:
    attrs, (m, k, n) = d.options("transA", "transB", "activation"), (d.size(17), d.size(), d.size(17))
    shapes = (k, m) if attrs.get("transA") else (m, k), (n, k) if attrs.get("transB") else (k, n), (n,)
    wanted = {"LeakyRelu": 1, "Elu": 1, "HardSigmoid": 2, "Selu": 0}.get(attrs["activation"], 0)
    attrs |= dict(zip(("activation_alpha", "activation_beta")[:wanted], (0.25, 0.5)))
    if attrs["activation"] == "Selu":
        attrs |= {"activation_alpha": 1.5, "activation_gamma": 1.25}
    return Sample([d.tensor(shape, FLOAT32, -1, 1) for shape in shapes[: d.integer(2, 3)]], attrs)


@contrib(draw=_draw_gemm, weights=1)
def FusedGemm(
    ops: Builder,
    A: Real,
    B: Real,
    C: Real | None = None,
    *,
    activation: Literal["Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "Elu", "Selu", "Softplus", "Softsign"],
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> Value:
    """Gemm, then the ONNX op `activation`, whose attributes are those that begin with `activation_`."""
    y = ops.Gemm(A, B, C, alpha=alpha, beta=beta, transA=transA, transB=transB)
    return getattr(ops, activation)(y, alpha=activation_alpha, beta=activation_beta, gamma=activation_gamma)


def _draw_conv(d: Draw) -> Sample:
    x, w, attrs = draw_conv_shapes(d)
    attrs |= d.options("activation")
    inputs = [d.tensor(shape, FLOAT32, -1, 1) for shape in (x, w, w[:1])[: d.integer(2, 3)]]
    if len(inputs) == 3 and d.flag(0.3):
        window = {name: value for name, value in attrs.items() if name != "activation"}
        inputs.append(d.tensor(Builder().Conv(inputs[0].data, inputs[1].data, **window).shape, FLOAT32))
    return Sample(inputs, attrs | {"activation_params": _PARAMETERS.get(attrs.get("activation", ""))})


@contrib(draw=_draw_conv, weights=1)
def FusedConv(
    ops: Builder,
    X: Real,
    W: Real,
    B: Real | None = None,
    Z: Real | None = None,
    *,
    activation: Literal["Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid"] | None = None,
    activation_params: Floats = (),
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> Value:
    """activation(Conv(X, W, B) + Z).

    `activation_params` holds LeakyRelu's alpha, HardSigmoid's alpha and beta, or Clip's limits.
    """
    window: dict[str, Any] = {"dilations": dilations, "kernel_shape": kernel_shape, "pads": pads, "strides": strides}
    y = ops.Conv(X, W, B, auto_pad=auto_pad, group=group, **window)
    if Z:
        shaped(Z.data, "Z", *y.shape)
        y = ops.Add(y, Z)
    count = len(_PARAMETERS.get(activation or "", ()))
    require(len(activation_params) == count, f"activation_params must hold {count} values for {activation}")
    if activation == "Clip":
        return ops.Clip(y, *activation_params)
    return getattr(ops, activation)(y, **dict(zip(("alpha", "beta"), activation_params))) if activation else y
