"""The ATen ops that a tape may hold, by the way in which each loses accuracy. All others are expanded into these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any

import torch


class Kind(Enum):
    MOVE = auto()
    """Every value of the result is an operand's, a constant or an integer."""
    EMPTY = auto()
    CAST = auto()
    ARITHMETIC = auto()
    FUNCTION = auto()
    SUM = auto()
    PRODUCT = auto()
    """A sum of products."""
    CHAIN = auto()
    """A running product, of values or of their exponentials' sums."""
    SOFTMAX = auto()
    SOFTMAX_GRADIENT = auto()
    FOURIER = auto()
    SOLVE = auto()
    COMPARISON = auto()
    STAIRCASE = auto()
    """A function with jumps, such as floor or a cast to an integer."""
    SELECTION = auto()
    """Gives values and their indices."""


def _names(text: str, ranks: str = "") -> frozenset[str]:
    """A `#` in a name stands for each of `ranks`."""
    return frozenset(name.replace("#", rank) for name in text.split() for rank in ranks or "#")


VIEWS = _names("_unsafe_view unsafe_split unsafe_split_with_sizes lift_fresh set resize resize_as record_stream")
EMPTIES = _names("empty empty_like empty_strided empty_permuted new_empty new_empty_strided")
SHAPE_ONLY = EMPTIES | _names("zeros_like ones_like full_like new_zeros new_ones new_full")
"""These read no value of their operand."""
DYNAMIC = _names(
    "nonzero masked_select _local_scalar_dense equal bincount _unique2 unique_dim unique_consecutive repeat_interleave"
    " allclose"
)
"""The shapes of their results, or the path of the Python code after them, depend on values."""
AVERAGES = _names("mean avg_pool#d _adaptive_avg_pool#d", "23")
INTERPOLATIONS = _names(
    """upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d _upsample_bilinear2d_aa
    _upsample_bicubic2d_aa"""
)
INTERPOLATIONS |= {f"{name}_backward" for name in INTERPOLATIONS}
SCATTERS = _names(
    """index_add scatter_add col2im unfold_backward max_pool#d_with_indices_backward adaptive_max_pool#d_backward
    reflection_pad#d_backward replication_pad#d_backward upsample_nearest#d_backward avg_pool#d_backward
    _upsample_nearest_exact#d_backward _adaptive_avg_pool#d_backward""",
    "123",
)
"""Sums that are gathered in the result's own memory, and so in its type."""
POOLS = _names("max_pool#d_with_indices adaptive_max_pool#d", "23")
ABSOLUTE = _names("tanh erf sigmoid log log2 log10 log1p expm1 sin cos sinh asinh atanh acosh lgamma digamma")
"""Kernels compute these with an error that does not shrink with the result, as in tanh(x) = 2 / (1 + exp(-2x)) - 1."""
SCALED_FIRST = _names("exp exp2 expm1 sigmoid erfc sin cos tan sinh cosh")
"""Kernels begin these by multiplying the operand by a constant, as in exp(x) = exp2(x log2(e))."""
ROUND_INSIDE = (INTERPOLATIONS | {"_adaptive_avg_pool3d"}) | _names(
    """addmv addr linalg_cross logit logit_backward logsumexp xlogy mvlgamma rsqrt _log_softmax glu_backward
    log_sigmoid_backward mse_loss mse_loss_backward huber_loss huber_loss_backward smooth_l1_loss
    smooth_l1_loss_backward soft_margin_loss soft_margin_loss_backward binary_cross_entropy
    binary_cross_entropy_backward binary_cross_entropy_with_logits native_batch_norm _native_batch_norm_legit
    _batch_norm_with_update _native_batch_norm_legit_no_training native_batch_norm_backward
    _log_softmax_backward_data _softmax_backward_data tanh_backward sigmoid_backward logcumsumexp"""
)
"""On narrow tensors, PyTorch's kernels for these round between their steps. So does softmax across an inner axis."""
KINKS = _names("relu clamp clamp_min clamp_max hardtanh maximum minimum")
"""Moves that are flat on one side of an edge."""
DRAWS = _names("rand randn randint randperm rand_like randn_like randint_like uniform normal bernoulli exponential")
"""Random ops whose values can be taken as constants, provided that the reference seeds them."""
INDEXED = _names("gather scatter scatter_add scatter_reduce index_select index_add index_copy index_fill embedding")
"""These have an operand `index` into the axis `dim`, or `indices` into axis 0."""

_KINDS = {
    Kind.MOVE: DYNAMIC
    | (SHAPE_ONLY - EMPTIES)
    | _names(
        """clone copy cat stack index _unsafe_index index_select gather take embedding where masked_fill masked_scatter
        fill zero tril triu flip roll repeat constant_pad_nd reflection_pad#d replication_pad#d im2col index_put
        _index_put_impl _unsafe_index_put scatter index_copy index_fill slice_scatter select_scatter diagonal_scatter
        slice_backward select_backward diag_embed upsample_nearest#d _upsample_nearest_exact#d pixel_shuffle
        pixel_unshuffle max_unpool#d zeros ones full scalar_tensor eye neg abs copysign relu clamp clamp_min clamp_max
        hardtanh maximum minimum fmax fmin amax amin aminmax max min median isnan isinf isposinf isneginf signbit any
        all count_nonzero logical_not logical_and logical_or logical_xor complex conj_physical _conj_physical
        nonzero_static masked_scatter_backward""",
        "123",
    ),
    Kind.EMPTY: EMPTIES,
    Kind.CAST: _names("_to_copy"),
    Kind.ARITHMETIC: _names("add sub mul div reciprocal arange"),
    Kind.FUNCTION: ABSOLUTE | SCALED_FIRST | _names("sqrt rsqrt pow asin acos atan atan2 erfinv hypot polar angle i0"),
    Kind.SUM: AVERAGES | INTERPOLATIONS | SCATTERS | _names("sum cumsum"),
    Kind.PRODUCT: _names("mm bmm mv dot addmm baddbmm convolution convolution_backward"),
    Kind.CHAIN: _names("prod cumprod logcumsumexp"),
    Kind.SOFTMAX: _names("_softmax _log_softmax"),
    Kind.SOFTMAX_GRADIENT: _names("_softmax_backward_data"),
    Kind.FOURIER: _names("_fft_r2c _fft_c2r _fft_c2c"),
    Kind.SOLVE: _names("linalg_solve_triangular linalg_cholesky_ex linalg_inv_ex _linalg_solve_ex"),
    Kind.COMPARISON: _names("eq ne lt le gt ge"),
    Kind.STAIRCASE: _names("floor ceil round trunc sign bucketize histc"),
    Kind.SELECTION: POOLS | _names("topk sort argmax argmin kthvalue cummax cummin"),
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names}

_ONNX = {
    **dict.fromkeys(("mm", "bmm", "mv", "dot"), "MatMul"),
    **dict.fromkeys(("addmm", "baddbmm"), "Gemm"),
    **dict.fromkeys(("avg_pool2d", "avg_pool3d", "_adaptive_avg_pool2d", "_adaptive_avg_pool3d"), "AveragePool"),
    **dict.fromkeys(("native_batch_norm", "_native_batch_norm_legit"), "BatchNormalization"),
    **dict.fromkeys(("rms_norm", "_fused_rms_norm"), "RMSNormalization"),
    **dict.fromkeys(("rnn_tanh", "rnn_relu"), "RNN"),
    **dict.fromkeys(POOLS, "MaxPool"),
    **dict.fromkeys(INTERPOLATIONS, "Resize"),
    **{name: f"Reduce{name.title()}" for name in ("sum", "mean", "prod")},
    **{"cumsum": "CumSum", "cumprod": "CumProd", "argmax": "ArgMax", "argmin": "ArgMin", "topk": "TopK"},
    **{"max": "ArgMax", "min": "ArgMin", "sort": "TopK", "rsqrt": "Sqrt", "_to_copy": "Cast", "silu": "Swish"},
    **{"native_layer_norm": "LayerNormalization", "native_group_norm": "GroupNormalization", "lstm": "LSTM"},
    **{"gru": "GRU", "scaled_dot_product_attention": "Attention", "logsumexp": "ReduceLogSumExp"},
    **{"hardswish": "HardSwish", "hardsigmoid": "HardSigmoid", "convolution": "Conv", "convolution_backward": "Conv"},
}


def onnx_name(name: str) -> str:
    """What a profile calls the op."""
    return _ONNX.get(name) or name.title().replace("_", "")


def base_name(op: Any) -> str:
    """The same for an op and its in-place form."""
    name: str = op.overloadpacket.__name__
    return name if name.endswith("__") else name.removesuffix("_")


def argument(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], name: str) -> Any:
    """An argument by its name in the schema; None if the op has no such."""
    for position, each in enumerate(op._schema.arguments):
        if each.name == name:
            return args[position] if position < len(args) else kwargs.get(name, each.default_value)
    return None


def is_real(dtype: torch.dtype) -> bool:
    """Whether values of this type are rounded."""
    return bool(dtype.is_floating_point or dtype.is_complex)


def kind_of(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Kind | None:
    name = base_name(op)
    if name in ("max", "min", "median") and argument(op, args, kwargs, "dim") is not None:
        return Kind.SELECTION
    if argument(op, args, kwargs, "accumulate"):
        return Kind.SUM
    if name in ("scatter", "scatter_reduce") and (how := argument(op, args, kwargs, "reduce")):
        return {"amax": Kind.MOVE, "amin": Kind.MOVE, "sum": Kind.SUM}.get(how)
    if name == "abs" and args[0].is_complex():
        return Kind.FUNCTION
    if name == "bincount" and argument(op, args, kwargs, "weights") is not None:
        return None
    if name == "_to_copy" and args[0].is_floating_point():
        target = kwargs.get("dtype") or args[0].dtype
        return Kind.CAST if is_real(target) else Kind.MOVE if target is torch.bool else Kind.STAIRCASE
    return _KIND_OF.get(name)
