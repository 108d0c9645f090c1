"""Layer normalisation, fused with what comes before it in a transformer."""

from __future__ import annotations

import math

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import axis_of, shaped
from vxcheck.ir.signature import Axis, Flag
from vxcheck.ir.split import by_row, from_axis
from vxcheck.ir.value import Value
from vxcheck.ops.microsoft.dynamic import draw_codes
from vxcheck.ops.microsoft.family import Byte, Float32, Int32, Real, cast, contrib, draw_float
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, INT32, UINT8, DType

_SKIP_OUTPUTS = "output mean? inv_std_var? input_skip_bias_sum?"


def _inverse_rms(ops: Builder, x: Value, axis: int, epsilon: float) -> Value:
    x = x if x.dtype is FLOAT64 else cast(ops, x, FLOAT32)
    mean_square = ops.ReduceMean(ops.Mul(x, x), list(range(axis_of(axis, x.ndim), x.ndim)))
    return cast(ops, ops.Reciprocal(ops.Sqrt(ops.Add(mean_square, epsilon))), FLOAT32)


def _draw_plain(d: Draw) -> Sample:
    x = d.tensor(d.shape(1, 3), draw_float(d))
    axis = d.axis(len(x.shape)) if d.flag(0.3) else -1
    attrs = {"axis": axis, "epsilon": d.choice((None, 1e-6, 0.01))}
    return Sample([x, d.tensor(x.shape[axis:], x.dtype, -2, 2)], attrs, d.choice((1, 1, 2)))


@contrib(draw=_draw_plain, split=from_axis, outputs="Y inv_std_var?")
def SimplifiedLayerNormalization(
    ops: Builder,
    X: Real,
    scale: Real,
    *,
    axis: Axis = -1,
    epsilon: float = 1e-5,
    stash_type: DType = FLOAT32,
    call: Call,
) -> list[Value]:
    """ONNX's RMSNormalization; the second output is 1 / RMS. In a model, this op has ONNX's own domain."""
    y = ops.RMSNormalization(X, scale, axis=axis, epsilon=epsilon, stash_type=stash_type)
    return [y] if call.wanted == 1 else [y, _inverse_rms(ops, X, axis, epsilon)]


@contrib(draw=_draw_plain, split=from_axis, outputs="Y Mean? InvStdDev?")
def LayerNormalization(
    ops: Builder,
    X: Real,
    Scale: Real,
    B: Real | None = None,
    *,
    axis: Axis = -1,
    epsilon: float = 1e-5,
    stash_type: DType = FLOAT32,
    call: Call,
) -> list[Value]:
    """ONNX's LayerNormalization, which the optimiser also puts into models from before that op's opset, 17."""
    return ops.LayerNormalization(X, Scale, B, axis=axis, epsilon=epsilon, stash_type=stash_type, outputs=call.wanted)


def _residual(ops: Builder, x: Value, skip: Value, bias: Value | None, **vectors: Value | None) -> Value:
    fits = x.ndim in (2, 3) and skip.shape in (x.shape, x.shape[-2:], (1, *x.shape[-2:])) and skip.ndim <= x.ndim
    require(fits, f"input must have 2 or 3 axes, and skip the same last two, not {list(x.shape)}, {list(skip.shape)}")
    for name, vector in (vectors | {"bias": bias}).items():
        if vector:
            shaped(vector.data, name, x.shape[-1])
    total: Value = ops.Sum(x, skip, bias) if bias else ops.Add(x, skip)
    return total


def _draw_skip(d: Draw) -> Sample:
    x = d.tensor((d.size(3), d.size(5), d.size(low=2)), draw_float(d))
    skip = d.tensor(d.choice((x.shape, x.shape, (1, *x.shape[1:]), x.shape[1:])), x.dtype)
    vectors = [None if p.optional and d.flag() else d.tensor(x.shape[2:], x.dtype, -2, 2) for p in d.op.operands[2:]]
    return Sample([x, skip, *vectors], {"epsilon": d.choice((1e-5, None, 0.01))}, d.choice((1, 1, 4)))


@contrib(draw=_draw_skip, split=by_row, outputs=_SKIP_OUTPUTS)
def SkipLayerNormalization(
    ops: Builder,
    input: Real,
    skip: Real,
    gamma: Real,
    beta: Real | None = None,
    bias: Real | None = None,
    *,
    epsilon: float = 1e-12,
    call: Call,
) -> list[Value]:
    """LayerNormalization of input + skip + bias over the last axis. `skip` may be shared by the batch."""
    total = _residual(ops, input, skip, bias, gamma=gamma, beta=beta)
    return [*ops.LayerNormalization(total, gamma, beta, epsilon=epsilon, outputs=min(call.wanted or 1, 3)), total]


@contrib(draw=_draw_skip, split=by_row, outputs=_SKIP_OUTPUTS)
def SkipSimplifiedLayerNormalization(
    ops: Builder, input: Real, skip: Real, gamma: Real, bias: Real | None = None, *, epsilon: float = 1e-12, call: Call
) -> list[Value]:
    """RMSNormalization of input + skip + bias over the last axis. Nothing is subtracted, so `mean` is 0."""
    total = _residual(ops, input, skip, bias, gamma=gamma)
    y = ops.RMSNormalization(total, gamma, epsilon=epsilon)
    if call.wanted == 1:
        return [y]
    return [y, ops.constant(np.zeros((*y.shape[:-1], 1)), FLOAT32), _inverse_rms(ops, total, -1, epsilon), total]


def _looked_up(
    ops: Builder, words: Value, positions: Value | None, segments: Value | None, *tables: Value | None
) -> list[Value]:
    """Each token's row of the tables of words, of positions and, if there is one, of segments."""
    require(words.ndim == 2, f"input_ids must be [batch, sequence], not {list(words.shape)}")
    require((segments is None) == (tables[2] is None), "segment_ids and segment_embedding go together")
    given = [words, positions or ops.constant(np.arange(words.shape[1]), INT32), *filter(None, [segments])]
    require(all(ids.data.min(initial=0) >= 0 for ids in given), "an id cannot be negative")
    return list(map(ops.Gather, tables, given))


def _embedded(
    ops: Builder, rows: list[Value], gamma: Value, beta: Value, mask: Value | None, epsilon: float
) -> list[Value]:
    total, (batch, steps, *_) = ops.Sum(*rows), rows[0].shape
    shaped(total.data, "the sum of the embeddings", batch, steps, math.prod(gamma.shape))
    lengths = ops.constant(np.zeros(batch), INT32)
    if mask:
        shaped(mask.data, "mask", batch, steps)
        lengths = ops.ReduceSum(ops.Cast(ops.Equal(mask, 1), to=INT32), [1], keepdims=0)
    return [ops.LayerNormalization(total, gamma, beta, epsilon=epsilon), lengths, total]


def _draw_embed(d: Draw) -> Sample:
    dtype, tokens, width, words = draw_float(d), (d.size(3), d.size(9)), d.size(33, 2), d.size(17)
    has_segments, places = d.flag(), tokens[1] + d.integer(0, 3)
    ids = [d.tensor(tokens, INT32, 0, words - 1), d.tensor(tokens, INT32, 0, 1) if has_segments else None]
    tables = [d.tensor((rows, width), dtype) if rows else None for rows in (words, places, 2 * has_segments)]
    vectors = [d.tensor((width,), dtype, -2, 2) for _ in range(2)]
    mask = d.given([np.arange(tokens[1]) < d.integer(1, tokens[1]) for _ in range(tokens[0])], INT32)
    positions = d.tensor((d.choice((tokens[0], 1)), tokens[1]), INT32, 0, places - 1) if d.flag(0.3) else None
    inputs = [*ids, *tables, *vectors, mask if d.flag() else None, positions]
    return Sample(inputs, {"epsilon": d.choice((1e-5, None))}, d.choice((2, 3)))


@contrib(draw=_draw_embed, outputs="output mask_index? embedding_sum?")
def EmbedLayerNormalization(
    ops: Builder,
    input_ids: Int32,
    segment_ids: Int32 | None,
    word_embedding: Real,
    position_embedding: Real,
    segment_embedding: Real | None,
    gamma: Real,
    beta: Real,
    mask: Int32 | None = None,
    position_ids: Int32 | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: Flag = 1,
) -> list[Value]:
    """BERT's input: LayerNormalization of the sum of each token's word, position and segment embeddings.

    `mask_index` counts the ones in each row of `mask`, and is 0 without one. `mask_index_type` only guides
    onnxruntime's shape inference; its kernels ignore it.
    """
    rows = _looked_up(ops, input_ids, position_ids, segment_ids, word_embedding, position_embedding, segment_embedding)
    return _embedded(ops, rows, gamma, beta, mask, epsilon)


def _draw_quantised_embed(d: Draw) -> Sample:
    ids, segments, *floats, mask, _ = _draw_embed(d).inputs
    codes, scales, zeros = zip(*(draw_codes(d, x.shape, UINT8) if x else [None] * 3 for x in floats))
    return Sample([ids, segments, *codes, mask, *scales, *zeros], {"epsilon": 1e-5})


@contrib(draw=_draw_quantised_embed, outputs="layernorm_out mask_index_out", stored=True)
def QEmbedLayerNormalization(
    ops: Builder,
    input_ids: Int32,
    segment_ids: Int32 | None,
    word_embedding_quant: Byte,
    position_embedding_quant: Byte,
    segment_embedding: Byte | None,
    gamma_quant: Byte,
    beta_quant: Byte,
    mask: Int32 | None,
    word_embedding_scale: Float32,
    position_embedding_scale: Float32,
    segment_embedding_scale: Float32 | None,
    gamma_scale: Float32,
    beta_scale: Float32,
    word_embedding_zero_point: Byte,
    position_embedding_zero_point: Byte,
    segment_embedding_zero_point: Byte | None,
    gamma_zero_point: Byte,
    beta_zero_point: Byte,
    *,
    epsilon: float = 1e-12,
    mask_index_type: Flag = 1,
) -> list[Value]:
    """EmbedLayerNormalization with 8-bit tables, gamma and beta, each of which has one scale and zero point."""
    tables = word_embedding_quant, position_embedding_quant, segment_embedding
    scales = word_embedding_scale, position_embedding_scale, segment_embedding_scale
    zeros = word_embedding_zero_point, position_embedding_zero_point, segment_embedding_zero_point
    rows = list(map(ops.DequantizeLinear, _looked_up(ops, input_ids, None, segment_ids, *tables), scales, zeros))
    gamma = ops.DequantizeLinear(gamma_quant, gamma_scale, gamma_zero_point)
    return _embedded(ops, rows, gamma, ops.DequantizeLinear(beta_quant, beta_scale, beta_zero_point), mask, epsilon)
