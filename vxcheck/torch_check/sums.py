"""What ATen's sums and products are made of, so that `bounds.noise` can say what they lose."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from vxcheck.bounds import noise
from vxcheck.ir.profile import Arithmetic
from vxcheck.tensor.dtypes import FLOAT22, FLOAT32, DType
from vxcheck.torch_check import aten
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.disturbing import format_of, pieces
from vxcheck.torch_check.tape import Step, View

_LARGE = 1 << 22
"""From this many elements on, sizes are worked out in float32, which halves their memory."""
_LONGEST_RUN = 1 << 15
"""No kernel lets tensor cores add more terms than this without splitting the sum."""
_SHORTEST_SPLIT, _SHORTEST_ALIGNED_SPLIT, _LONG_PART = 64, 1024, 2048
"""cuBLAS splits no shorter product than the first, or than the second if all sizes are multiples of 8. It adds the
parts in the output's type only where they are long."""
_PARTS = 0.85
"""Stored parts cost an H100 one further rounding, which is this share of what `serial_sum` allows for their sizes."""
_TRUNCATED_AT_RANDOM = 1 / 8
"""The share of the limit of truncation that scatters, where terms have both signs. An H100 reaches 1 / 16."""
_WINOGRAD = 7
"""The RMS error of F(4x4, 3x3) at the corner of its tile, in roundings of the terms' magnitude."""
_WITHOUT_BIAS = {"addmm": torch.mm, "baddbmm": torch.bmm}


def factors(step: Step) -> tuple[int, ...]:
    """The positions of the operands that the result is linear in."""
    if step.kind is Kind.SUM:
        return tuple(i for i, x in enumerate(step.args) if isinstance(x, View) and aten.is_real(x.dtype))
    if step.name == "convolution_backward":
        return (0, 2) if step.results[0] else (0, 1)
    return (1, 2) if step.name in _WITHOUT_BIAS else (0, 1)


def total(step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
    """The result without any bias."""
    if step.name in _WITHOUT_BIAS:
        return _WITHOUT_BIAS[step.name](*args[1:])
    if step.name == "convolution":
        return step.op(*args[:2], None, *args[3:])
    y = step.op(*args, **kwargs)
    return y[0 if step.results[0] else 1] if step.name == "convolution_backward" else y


def bias(step: Step, args: list[Any]) -> Tensor | None:
    if step.name == "convolution" and args[2] is not None:
        return args[2].reshape((-1,) + (1,) * (args[0].ndim - 2))
    return args[0] if step.name in _WITHOUT_BIAS else None


def length(step: Step) -> int:
    """The most terms that one element sums, unless the step scatters."""
    first, size = step.reads[0].shape, max(1, math.prod(next(view for view in step.results if view).shape))
    if step.name.startswith("convolution"):
        x, weight = (step.argument(name).shape for name in ("input", "weight"))
        y = first if step.name == "convolution_backward" else step.results[0].shape  # type: ignore[union-attr]
        return -(-math.prod(x if step.argument("transposed") else y) * math.prod(weight[1:]) // size)
    if step.kind is Kind.PRODUCT:
        return step.args[factors(step)[0]].shape[-1]
    if step.name in ("cumsum", "cumprod", "logcumsumexp"):
        return first[step.args[1]] if first else 1
    if window := step.argument("kernel_size"):
        return math.prod(window) if len(window) > 1 else window[0] ** int(step.name[8])
    return max(1, -(-math.prod(first) // size))


def gathers_in_place(step: Step) -> bool:
    return step.kind is Kind.SUM and (step.name in aten.SCATTERS or step.name.endswith(("_put", "_reduce")))


def _norm(step: Step, args: list[Any], kwargs: dict[str, Any], y: Tensor) -> Tensor:
    """The root of the sum of each element's squared terms."""
    places = factors(step)
    large = step.dtype is not torch.float64 and max(x.numel() for x in (y, *(args[i] for i in places))) >= _LARGE
    dtype = torch.float32 if large else torch.float64
    squares = list(args)
    if step.name == "convolution_backward":
        # The third operand gives only its shape, but must have the others' type.
        squares[3 - places[1]] = args[3 - places[1]].to(dtype)
    for i in places:
        squares[i] = (args[i].abs() if args[i].is_complex() else args[i]).to(dtype, copy=True).abs_().nan_to_num_(0, 0)
    peaks = [squares[i].amax() if squares[i].numel() else y.real.new_ones(()) for i in places]
    peaks = [peak.clamp(min=1e-30) / 2**16 for peak in peaks]
    if step.kind is Kind.SUM:
        peaks = [torch.stack(peaks).amax()] * len(peaks)
    for i, peak in zip(places, peaks):
        squares[i].div_(peak).square_()
    norm = total(step, squares, {key: x for key, x in kwargs.items() if key != "dtype"}).abs_().sqrt_()
    return norm.mul_(math.prod(peaks if step.kind is Kind.PRODUCT else peaks[:1]))


def holds_integers(step: Step, args: list[Any], y: Tensor) -> bool:
    """Whether every partial sum is a whole number that float32 holds, as when ones are counted."""
    if y.is_complex() or not y.numel() or step.name in aten.AVERAGES | aten.INTERPOLATIONS:
        return False
    operands = [args[i] for i in factors(step) if args[i].numel()]
    if any(x[(0,) * x.ndim].frac() != 0 for x in operands) or any(x.frac().any() for x in operands):
        return False
    terms = max((x.numel() for x in operands), default=1) if gathers_in_place(step) else length(step)
    return terms * math.prod(max(1.0, float(x.abs().max())) for x in operands) < 2**24


def _truncation(step: Step, accumulator: DType) -> float:
    return noise.truncating_sum(accumulator.unit, min(length(step), _LONGEST_RUN), 1.0, 0.0)


def truncate(step: Step, args: list[Any], kwargs: dict[str, Any], accumulator: DType) -> Tensor:
    """A product without its bias, less the most that tensor cores lose toward zero."""
    y = total(step, args, kwargs)
    if accumulator is not FLOAT22:
        return y.mul_(1 - _truncation(step, FLOAT32))
    for part, norm in pieces(y, _norm(step, args, kwargs, y)):
        one_sign = (part.abs() / (norm * math.sqrt(length(step)))).nan_to_num_(0, 0)
        part.mul_((1 - noise.eight_bit_lean(FLOAT22.unit, min(length(step), _LONGEST_RUN), one_sign)).clamp_(min=0))
    return y


def _stored_parts(step: Step, arithmetic: Arithmetic) -> tuple[DType, int] | None:
    """The narrow type in which parts of the sum may be stored, and how many of them are added up in that type."""
    if step.rounds_inside and step.dtype is step.rounds_inside:
        return format_of(step.dtype), min(length(step), 64) + 4
    narrow = step.writes[0].narrow
    if not narrow or arithmetic.partial_sums != "narrow":
        return None
    if step.name.startswith("convolution"):
        return format_of(narrow), math.prod(step.argument("weight").shape[2:])
    batched = step.name in ("bmm", "baddbmm") and step.reads[-1].shape[0] > 1
    aligned = all(size % 8 == 0 for view in step.reads[-2:] for size in view.shape[-2:])
    if (
        step.kind is not Kind.PRODUCT
        or batched
        or length(step) < (_SHORTEST_ALIGNED_SPLIT if aligned else _SHORTEST_SPLIT)
    ):
        return None
    return format_of(narrow), length(step) // _LONG_PART


def loss(
    step: Step,
    args: list[Any],
    kwargs: dict[str, Any],
    y: Tensor,
    accumulator: DType,
    arithmetic: Arithmetic,
    tensor_cores: bool,
) -> Tensor:
    """The RMS error of each element of `y`, which is the result without its bias."""
    norm, start = _norm(step, args, kwargs, y), bias(step, args)
    terms: Any
    if step.name in aten.INTERPOLATIONS:
        # The weights come from coordinates, whose rounding errors grow with the image.
        terms = (4 * max(*step.reads[0].shape[2:], *y.shape[2:])) ** 2
        accumulator = FLOAT32 if accumulator.bits < 32 else accumulator
        norm = norm.maximum(norm.mean(tuple(range(2, y.ndim)), keepdim=True))
    elif gathers_in_place(step):
        counted = [(x != 0).double() if i in factors(step) else x for i, x in enumerate(args)]
        terms = total(step, counted, kwargs).abs_()
        terms = terms.add_(8) if "avg_pool" in step.name else terms
        norm.mul_(terms > 1)
    elif step.name == "cumsum" and y.ndim:
        terms = torch.arange(1, length(step) + 1, device=y.device)
        terms = terms.reshape(-1, *[1] * (y.ndim - 1 - step.args[1] % y.ndim))
    else:
        terms = length(step)
        norm.div_(math.sqrt(terms) if step.name in aten.AVERAGES else 1)
    if arithmetic.winograd and step.name.startswith("convolution") and step.argument("weight").shape[2:] == (3, 3):
        mixed = norm.amax((2, 3), keepdim=True) * (_WINOGRAD * FLOAT32.unit * math.sqrt(terms)) if y.numel() else 0.0
    else:
        mixed = 0.0
    parts = _stored_parts(step, arithmetic)
    for out, sum_, first, count, further in pieces(norm, y, 0.0 if start is None else start, terms, mixed):
        if sum_.is_complex():
            sum_, first = sum_.abs(), abs(first)
        size = out.double()
        lost = noise.serial_sum(accumulator.unit, count, sum_, size, first) + further
        if accumulator is FLOAT22:
            lost *= noise.EIGHT_BIT_SCATTER
        elif tensor_cores:
            lost += size * (_truncation(step, FLOAT32) * _TRUNCATED_AT_RANDOM)
        elif accumulator.bits >= 32 and isinstance(count, int):
            # Equal terms round alike, so their errors add up where others cancel.
            equal = sum_.abs() > size * (0.999 * math.sqrt(count))
            lost += equal * sum_.abs() * noise.truncating_sum(accumulator.unit, min(count, _LONGEST_RUN), 0.25, 0.0)
        if parts:
            lost = lost.hypot(_PARTS * noise.serial_sum(parts[0].unit, parts[1], sum_, size))
        out.copy_(lost.nan_to_num_(0, 0, 0).mul_(size > 0))
    return norm
