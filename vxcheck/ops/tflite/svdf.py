"""SVDF: a layer whose filters each remember their last results."""

from __future__ import annotations

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import shaped
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Activation, Bias, Real, activate, builtin, require_bias, require_shape
from vxcheck.ops.tflite.scaling import (
    data_type,
    multiplier,
    output_stage,
    requantise,
    rescale,
    same_quant,
    scale,
    zero_point,
)
from vxcheck.ops.tflite.weights import check_bias, is_symmetric
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs, product_quant
from vxcheck.tensor.dtypes import INT8, INT16, INT32, Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor


def _prepare(site: Site) -> Parameters:
    x, features, times, bias, state = site.input(0), site.input(1), site.input(2), site.inputs[3], site.input(4)
    data_type(x, features, site.output, among=(INT8,))
    data_type(times, state)
    needs(is_symmetric(features) and is_symmetric(times) and same_quant(state, *site.outputs[1:]))
    needs(bias is None or bias.dtype is INT32)
    check_bias(bias, state, times)
    return {
        "input_offset": -zero_point(x),
        "state_offset": zero_point(state),
        **multiplier(scale(x) * scale(features) / scale(state), "state_"),
        **multiplier(scale(state) * scale(times) / scale(site.output)),
        **output_stage(site, "NONE"),
    }


def _run(
    site: Site, p: Parameters, x: Array, features: Array, times: Array, bias: Array | None, state: Array
) -> list[Array]:
    dtype, zero = site.input(4).dtype, p["state_offset"]
    newest = np.clip(rescale((x + p["input_offset"]) @ features.T, p, "state_") + zero, dtype.min, dtype.max)
    memory = np.concatenate([state.reshape(len(x), *times.shape)[..., 1:], newest[..., None]], -1)
    sums = ((memory - zero) * times).reshape(len(x), len(times) // site.attrs["rank"], -1).sum(-1)
    # Two int16 factors can overflow 32 bits within a few terms. TFLite's kernels then wrap.
    sums = (sums if bias is None else sums + bias).astype(np.int32).astype(np.int64)
    return [requantise(sums, p), memory.reshape(state.shape)]


def _draw(d: Draw) -> Sample:
    batch, depth, units, memory, rank = d.integer(1, 3), d.size(33), d.size(9), d.size(9), d.integer(1, 3)
    x, dtype = draws.activations(d, (batch, depth), draws.draw_type(d, INT8), 1.0), d.choice((INT16, INT8))
    features = draws.weights(d, (units * rank, depth), x)
    state = draws.activations(d, (batch, units * rank * memory), dtype if x.quant else x.dtype, 1.0 + depth**0.5)
    state = draws.often_symmetric(d, state)
    times = draws.weights(d, (units * rank, memory), x, dtype=dtype)
    attrs = {"rank": rank}
    if not (state.quant and times.quant):
        inputs = [x, features, times, draws.bias(d, units, x, times), state]
        return Sample(inputs, attrs | d.options("fused_activation_function"), 2)
    if dtype is INT16:
        # As a converter does, so that the sums fit 32 bits.
        times = Tensor(times.data // 64, Quant((times.quant.scale[0] * 64,)))
    assert times.quant
    bias = Tensor(d.tensor((units,), INT32, -2000, 2000).data, product_quant(state.quant, times.quant))
    sample = draws.calibrated(d, [x, features, times, bias, state], attrs, x)
    return sample._replace(outputs=2, declared=[*sample.declared, state.type._replace(shape=None)])


@builtin(draw=_draw, outputs="output state?", weights=1, integer_kernel=Kernel(_prepare, _run, {3: (4, 2)}))
def SVDF(
    ops: Builder,
    input: Real,
    weights_feature: Real,
    weights_time: Real,
    bias: Bias | None,
    activation_state: Real,
    *,
    rank: int,
    fused_activation_function: Activation = "NONE",
    asymmetric_quantize_inputs: bool = False,
) -> list[Value]:
    """One step over an input [batch, depth], with weights [filters, depth] and [filters, memory].

    The state [batch, filters * memory] holds each filter's last products with the input. It drops the oldest and gains
    the newest, and is then weighed over time; every `rank` filters add up to one unit. It can also give the new state.

    TFLite Micro's integer kernel ignores `fused_activation_function`, since the converter leaves the clamp to the
    output's range. `asymmetric_quantize_inputs` concerns hybrid kernels.
    """
    require_shape("input", input, "batch, depth")
    require_shape("weights_time", weights_time, "filters, memory")
    (batch, depth), (filters, memory) = input.shape, weights_time.shape
    require(rank > 0 and filters % rank == 0, f"rank {rank} must divide the {filters} filters")
    require(min(batch, filters, memory) > 0, "the state cannot be empty")
    shaped(weights_feature.data, "weights_feature", filters, depth)
    shaped(activation_state.data, "activation_state", batch, filters * memory)
    require_bias(bias, filters // rank)
    state = ops.Unsqueeze(ops.Gemm(input, weights_feature, transB=1), [2])
    if memory > 1:
        older = ops.Slice(ops.Reshape(activation_state, [batch, filters, memory]), [1], [memory], [2])
        state = ops.Concat(older, state, axis=2)
    y = ops.ReduceSum(ops.Reshape(ops.Mul(state, weights_time), [batch, filters // rank, -1]), [2], keepdims=0)
    y = activate(ops, ops.Add(y, bias) if bias else y, fused_activation_function)
    return [y, ops.Reshape(state, activation_state.shape)]
