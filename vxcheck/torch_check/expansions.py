"""Ops written as simpler ones, where PyTorch's own decomposition is missing or rounds less than its kernel does.

Each takes the op's arguments, and gives NotImplemented if the op can stay as it is.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten
EXPANSIONS: dict[str, Callable[..., Any]] = {}


def _expands(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        EXPANSIONS.update(dict.fromkeys(names, function))
        return function

    return register


def _wide(x: Tensor) -> Tensor:
    return x.float() if x.element_size() < 4 else x


def _binary(op: Callable[..., Tensor]) -> Callable[..., Any]:
    def expand(a: Any, b: Any, alpha: Any = 1, rounding_mode: str | None = None) -> Any:
        dtype = torch.result_type(a, b)
        if not dtype.is_floating_point:
            return NotImplemented
        if rounding_mode:
            return getattr(torch, rounding_mode)(a / b)
        if alpha != 1:
            return op(a, b * alpha)
        # An integer, or a wider tensor of rank 0, is first rounded to the result's type.
        cast = [
            x.to(dtype) if isinstance(x, Tensor) and x.element_size() > dtype.itemsize and dtype.itemsize < 4 else x
            for x in (a, b)
        ]
        return NotImplemented if cast[0] is a and cast[1] is b else op(*cast)

    return expand


EXPANSIONS.update({name: _binary(getattr(torch, name)) for name in ("add", "sub", "mul", "div")})


@_expands("rsub")
def _rsub(a: Tensor, b: Any, alpha: Any = 1) -> Tensor:
    return -(a if alpha == 1 else a * alpha) + b


@_expands("remainder")
def _remainder(a: Any, b: Any) -> Any:
    return a - torch.floor(a / b) * b if torch.result_type(a, b).is_floating_point else NotImplemented


@_expands("fmod")
def _fmod(a: Any, b: Any) -> Any:
    return a - torch.trunc(a / b) * b if torch.result_type(a, b).is_floating_point else NotImplemented


@_expands("floor_divide")
def _floor_divide(a: Any, b: Any) -> Tensor:
    return torch.div(a, b, rounding_mode="floor")


@_expands("copy")
def _copy(target: Tensor, source: Any, non_blocking: bool = False) -> Any:
    same = not isinstance(source, Tensor) or source.dtype == target.dtype
    return NotImplemented if same else target.copy_(source.to(target.dtype))


@_expands("_efficientzerotensor")
def _zeros(size: Sequence[int], **options: Any) -> Tensor:
    return torch.zeros(size, **options)


@_expands("mm", "bmm")
def _widening_product(a: Tensor, b: Tensor, out_dtype: torch.dtype | None = None) -> Any:
    return NotImplemented if out_dtype is None else (a.float() @ b.float()).to(out_dtype)


@_expands("addbmm")
def _addbmm(bias: Tensor, a: Tensor, b: Tensor, **scales: Any) -> Tensor:
    return torch.addmm(bias, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **scales)


@_expands("_cdist_forward")
def _distances(a: Tensor, b: Tensor, order: float, mode: int | None) -> Tensor:
    return torch.linalg.vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), order, -1)


@_expands("searchsorted")
def _searchsorted(edges: Tensor, x: Any, out_int32: bool = False, right: bool = False, **options: Any) -> Any:
    if not isinstance(x, Tensor) or not torch.result_type(edges, x).is_floating_point:
        return NotImplemented
    edges, x = edges.unsqueeze(-2) if edges.ndim > 1 else edges, x.unsqueeze(-1)
    below = edges <= x if right or options.get("side") == "right" else edges < x
    return below.sum(-1, dtype=torch.int32 if out_int32 else torch.int64)


@_expands("_scaled_mm")
def _scaled_mm(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Any:
    if scale_result is not None or scale_a.numel() not in (1, len(a)) or scale_b.numel() not in (1, b.shape[1]):
        return NotImplemented
    y = (a.float() @ b.float()) * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    return (y if bias is None else y + bias).to(out_dtype or a.dtype)


@_expands("convolution_backward")
def _convolution_backward(gradient: Tensor, *rest: Any) -> Any:
    """One step for each gradient, since each is a sum of its own."""
    *rest, wanted = rest  # type: ignore[assignment]
    if sum(wanted) == 1 and not wanted[2]:
        return NotImplemented
    parts = [
        aten.convolution_backward(gradient, *rest, [i == 0, i == 1, False])[i] if wanted[i] else None for i in (0, 1)
    ]
    return *parts, gradient.sum([0, *range(2, gradient.ndim)]) if wanted[2] else None


@_expands("_safe_softmax")
def _safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return torch.softmax(x, dim, dtype).masked_fill(x.amax(dim, keepdim=True).isneginf(), 0)


@_expands("var_mean")
def _var_mean(
    x: Tensor, dim: Sequence[int] | None = None, *, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    wide = _wide(x)
    mean = wide.mean(dim, keepdim=True)
    centred = wide - mean
    count = x.numel() // max(mean.numel(), 1) - (1 if correction is None else correction)
    variance = (centred * centred).sum(dim, keepdim=keepdim) / max(count, 0)
    return variance.to(x.dtype), mean.reshape(variance.shape).to(x.dtype)


@_expands("var")
def _var(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return _var_mean(x, *args, **kwargs)[0]


@_expands("linalg_vector_norm")
def _vector_norm(
    x: Tensor, order: float = 2, dim: Sequence[int] | None = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    size = x.abs()
    dtype, size = dtype or size.dtype, _wide(size)
    if math.isinf(order):
        return (size.amax if order > 0 else size.amin)(dim or (), keepdim).to(dtype)
    total = (size != 0 if order == 0 else size**order).sum(dim, keepdim)
    return (total if order in (0, 1) else total ** (1 / order)).to(dtype)


def _affine(y: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    shape = (-1,) + (1,) * (y.ndim - 2)
    y = y if weight is None else y * weight.reshape(shape)
    return y if bias is None else y + bias.reshape(shape)


@_expands("native_group_norm")
def _group_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, items: int, channels: int, size: int, groups: int, eps: float
) -> tuple[Tensor, ...]:
    """PyTorch's kernels store the statistics in the parameters' type, and normalise with the stored values."""
    grouped = _wide(x).reshape(items, groups, channels // groups * size)
    variance, mean = _var_mean(grouped, [2], correction=0)
    dtype = (x if weight is None else weight).dtype
    mean, scale = mean.to(dtype), torch.rsqrt(variance + eps).to(dtype)
    y = ((grouped - mean[..., None]) * scale[..., None]).reshape(x.shape)
    return _affine(y, weight, bias).to(x.dtype), mean, scale


@_expands("addmm", "baddbmm")
def _scaled_product(bias: Tensor, a: Tensor, b: Tensor, *more: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    if more:
        return (_wide(bias) * beta + (a.float() @ b.float()) * alpha).to(more[0])
    if alpha == beta == 1:
        return NotImplemented
    return (a @ b) * alpha + bias * beta if beta else (a @ b) * alpha


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return _wide(gates) if bias is None else _wide(gates) + bias


@_expands("_thnn_fused_lstm_cell")
def _lstm_cell(
    inputs: Tensor, hidden: Tensor, cell: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> tuple[Tensor, ...]:
    """The last result is what the backward pass keeps."""
    i, f, g, o = (_biased(inputs, input_bias) + _biased(hidden, hidden_bias)).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    new = f * cell + i * g
    return tuple(x.to(cell.dtype) for x in (o * new.tanh(), new, torch.cat([i, f, g, o], 1)))


@_expands("_thnn_fused_lstm_cell_backward_impl")
def _lstm_cell_backward(
    of_hidden: Tensor | None, of_cell: Tensor | None, cell: Tensor, new: Tensor, kept: Tensor, has_bias: bool
) -> tuple[Tensor | None, ...]:
    (i, f, g, o), squashed = _wide(kept).chunk(4, 1), _wide(new).tanh()
    of_hidden = torch.zeros_like(squashed) if of_hidden is None else _wide(of_hidden)
    total = _biased(of_hidden * o * (1 - squashed * squashed), of_cell)
    parts = [
        total * g * i * (1 - i),
        total * cell * f * (1 - f),
        total * i * (1 - g * g),
        of_hidden * squashed * o * (1 - o),
    ]
    gates = torch.cat(parts, 1).to(cell.dtype)
    return gates, (total * f).to(cell.dtype), gates.sum(0) if has_bias else None


@_expands("_thnn_fused_gru_cell")
def _gru_cell(
    inputs: Tensor, hidden: Tensor, state: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> tuple[Tensor, ...]:
    (xr, xz, xn), (hr, hz, hn) = _biased(inputs, input_bias).chunk(3, 1), _biased(hidden, hidden_bias).chunk(3, 1)
    r, z = (xr + hr).sigmoid(), (xz + hz).sigmoid()
    n = (xn + r * hn).tanh()
    return tuple(x.to(state.dtype) for x in (n + z * (state - n), torch.cat([r, z, n, _wide(state), hn], 1)))


@_expands("_thnn_fused_gru_cell_backward")
def _gru_cell_backward(gradient: Tensor, kept: Tensor, has_bias: bool) -> tuple[Tensor | None, ...]:
    r, z, n, state, hn = _wide(kept).chunk(5, 1)
    of_z, of_n = gradient * (state - n) * z * (1 - z), gradient * (1 - z) * (1 - n * n)
    gates = [torch.cat([of_n * hn * r * (1 - r), of_z, last], 1).to(kept.dtype) for last in (of_n, of_n * r)]
    return *gates, (gradient * z).to(kept.dtype), *(each.sum(0) if has_bias else None for each in gates)
