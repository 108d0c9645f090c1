"""Matrix products."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Literal

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Activation, Bias, BiasType, Real, activate, builtin, require_bias, require_shape
from vxcheck.ops.tflite.hybrid import layer_of
from vxcheck.ops.tflite.scaling import data_type, exactly, multiplier, output_stage, requantise, scale, zero_point
from vxcheck.ops.tflite.weights import layer
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import INT4, INT8, Array
from vxcheck.tensor.tensor import Tensor


def _prepare_fully_connected(site: Site) -> Parameters:
    p, quant = layer(site), site.input(1).quant
    assert quant
    needs(len(set(quant.zero_point)) == 1)
    return p | {"filter_offset": -quant.zero_point[0]}


def _run_product(site: Site, p: Parameters, x: Array, weights: Array, *bias: Array | None) -> Array:
    return requantise(exactly(site, x + p["input_offset"], weights + p["filter_offset"], *bias), p)


def _draw_fully_connected(d: Draw) -> Sample:
    attrs = d.options("fused_activation_function", "keep_num_dims")
    rows, depth, count = d.shape(1, 2, elements=9), d.size(), d.size(33)
    if not attrs.get("keep_num_dims") and d.flag(0.2):
        # As after a convolution, whose flattening the converter leaves out.
        parts = d.integer(2, 3)
        rows, depth = (*rows, parts), depth * parts
        shape = (*rows, depth // parts)
    else:
        shape = (*rows, depth)
    x = draws.activations(d, shape, draws.draw_type(d))
    dtype = draws.weight_type(d, x)
    w = draws.weights(d, (count, depth), x, None if dtype is INT4 else 0, dtype)
    if x.dtype is dtype is INT8 and w.quant and d.flag(0.15):
        # Older converters made asymmetric weights.
        w = Tensor(w.data, replace(w.quant, zero_point=(d.choice((3, -7, 100)),)))
    bias = draws.bias(d, count, x, w, narrow=True) if d.flag(0.8) else None
    if bias is None and x.quant and x.dtype.bits > 8:
        attrs |= d.options("quantized_bias_type")
    return draws.calibrated(d, [x, w, bias], attrs, x)


@builtin(
    draw=_draw_fully_connected, weights=1, integer_kernel=Kernel(_prepare_fully_connected, _run_product, {2: (0, 1)})
)
def FULLY_CONNECTED(
    ops: Builder,
    input: Real,
    filter: Real,
    bias: Bias | None = None,
    *,
    fused_activation_function: Activation = "NONE",
    weights_format: Literal["DEFAULT"] = "DEFAULT",
    keep_num_dims: bool = False,
    asymmetric_quantize_inputs: bool = False,
    quantized_bias_type: BiasType = "FLOAT32",
    call: Call,
) -> Value:
    """Cuts the input into rows of length K, and multiplies each by a filter [units, K].

    The result is [rows, units]; with `keep_num_dims`, the input's shape with `units` last. `quantized_bias_type` is as
    for CONV_2D. With a float input and quantised weights, a kernel may round each row to int8; the
    tolerance covers that with and without `asymmetric_quantize_inputs`.
    """
    require_shape("filter", filter, "units, depth")
    (count, depth), size = filter.shape, math.prod(input.shape)
    fits = depth and size % depth == 0 and (not keep_num_dims or input.shape[-1:] == (depth,))
    require(fits, f"input {list(input.shape)} does not consist of rows of {depth}, as filter {[count, depth]} needs")
    require_bias(bias, count)
    rows = input if input.shape == (size // depth, depth) else ops.Reshape(input, [size // depth, depth])
    y = layer_of(ops, call, lambda ops, *operands: ops.Gemm(*operands, transB=1), (1,), rows, filter, bias)
    if keep_num_dims and input.ndim != 2:
        y = ops.Reshape(y, [*input.shape[:-1], count])
    return activate(ops, y, fused_activation_function)


def _prepare_batch_matmul(site: Site) -> Parameters:
    x, y = site.input(0), site.input(1)
    return {
        "accumulator_bits": 32 if data_type(x, y, site.output) is INT8 else 64,
        "input_offset": -zero_point(x),
        "filter_offset": -zero_point(y),
        **multiplier(scale(x) * scale(y) / scale(site.output)),
        **output_stage(site),
    }


def _draw_batch_matmul(d: Draw) -> Sample:
    attrs, dtype = d.options("adj_x", "adj_y"), draws.draw_type(d)
    batch, (m, k, n) = d.shape(0, 3, elements=6), (d.size(17) for _ in range(3))
    x = draws.activations(d, d.broadcastable(batch) + ((k, m) if attrs.get("adj_x") else (m, k)), dtype)
    y = draws.activations(d, d.broadcastable(batch) + ((n, k) if attrs.get("adj_y") else (k, n)), dtype)
    return draws.calibrated(d, [x, y], attrs, x)


@builtin(draw=_draw_batch_matmul, integer_kernel=Kernel(_prepare_batch_matmul, _run_product))
def BATCH_MATMUL(
    ops: Builder,
    x: Real,
    y: Real,
    *,
    adj_x: bool = False,
    adj_y: bool = False,
    asymmetric_quantize_inputs: bool = False,
    call: Call,
) -> Value:
    """Multiplies the matrices in the last two axes, each transposed first if its `adj_` flag is set.

    The other axes broadcast. With a float input and quantised weights, a kernel may round each row to int8; the
    tolerance covers that with and without `asymmetric_quantize_inputs`.
    """
    require(min(x.ndim, y.ndim) >= 2, f"x and y must hold matrices, not {list(x.shape)} and {list(y.shape)}")

    def adjoint(a: Value) -> Value:
        return ops.Transpose(a, perm=[*range(a.ndim - 2), a.ndim - 1, a.ndim - 2])

    factors = adjoint(x) if adj_x else x, adjoint(y) if adj_y else y
    return layer_of(ops, call, lambda ops, *operands: ops.MatMul(*operands), (-1,), *factors)
