"""Holds one output against its bound, on the bound's device."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from vxcheck.bounds import noise, whole
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.torch_check.bound import OutputBound
from vxcheck.torch_check.disturbing import binade, format_of, pieces
from vxcheck.torch_check.leaning import truncated
from vxcheck.verdict.compare import WORST
from vxcheck.verdict.result import Element, Stats

_REGROUPING = 1.35
"""How much noisier than the copies a fused kernel may be: it rounds other values than the reference, and a few more."""
_CLIP = 8.0
"""In deviations. A rare large error is for the test of its element to judge."""
_RESIDUE = 1e-6
"""Of the radius. An exact result below it is zero, but for the rounding errors of float64."""


def stored(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Float64 values as `dtype` holds them. Types without an infinity saturate."""
    own = format_of(dtype)
    return (x if own.has_inf else x.clamp(own.min, own.max)).to(dtype).double()


def own_type(bound: OutputBound) -> torch.dtype:
    return bound.view.dtype.to_real() if bound.view.dtype.is_complex else bound.view.dtype


def interval(bound: OutputBound, exact: Tensor, radius: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The values of `dtype` that pass: the reference's own rounding may come first, or be left out."""
    own, ends = own_type(bound), []
    for end, outermost in ((exact - radius, torch.minimum), (exact + radius, torch.maximum)):
        if own is not dtype and own.itemsize < 8:
            end = outermost(end, stored(end, own))
        rounded = stored(end, dtype)
        if bound.arithmetic.store != "nearest":
            rounded = outermost(rounded, truncated(end.clone(), format_of(min(own, dtype, key=_precision))))
        ends.append(rounded)
    return ends[0], ends[1]


def _precision(dtype: torch.dtype) -> int:
    return format_of(dtype).fraction


def _outside(bound: OutputBound, got: Tensor, exact: Tensor, radius: Tensor, dtype: torch.dtype) -> Tensor:
    low, high = interval(bound, exact, radius, dtype)
    kept = format_of(dtype)
    nan_is_right = exact.isnan() if kept.has_inf else ~(exact.abs() + radius <= kept.max)
    inside = ((got >= low) & (got <= high)) | (got.isnan() & nan_is_right) | radius.isinf()
    if bound.arithmetic.subnormals == "flush" or (bound.arithmetic.subnormals != "keep" and kept.emin <= FLOAT32.emin):
        inside |= (got == 0) & (exact.abs() < kept.tiny)
    return ~inside


def outside(bound: OutputBound, got: Tensor) -> Tensor:
    """Where the elements of an output of the right shape fail."""
    if not bound.is_float:
        return (got.long() < bound.low) | (got.long() > bound.high)
    wrong = torch.empty_like(bound.exact, dtype=torch.bool)
    for found, own, exact, radius in pieces(wrong, got, bound.exact, bound.radius):
        found.copy_(_outside(bound, own.double(), exact, radius, got.dtype))
    return wrong


def averages(bound: OutputBound, got: Tensor, dtype: torch.dtype) -> tuple[whole.Averages, whole.Averages] | None:
    """The averages of a sample's errors, and their limits. None if the sample is too small to tell."""
    if len(bound.deviations) < whole.FEWEST:
        return None
    exact, deviations = bound.sampled(bound.exact), torch.stack(bound.deviations) * _REGROUPING
    coarsest = min(own_type(bound), dtype, key=_precision)
    kept = format_of(coarsest)
    cell = binade(exact, kept) * (2.0**-kept.fraction * noise.ROUNDING)
    usable = deviations.isfinite().all(0) & got.isfinite() & (exact.abs() < kept.max / 2)
    usable &= (exact.abs() >= bound.working.tiny) | (deviations != 0).any(0)
    if bound.arithmetic.subnormals == "flush":
        usable &= exact.abs() >= kept.tiny
    at = usable.nonzero()[:, 0]
    exact, deviations, cell, got, shared = exact[at], deviations[:, at], cell[at], got[at], bound.shared[at]
    if (distinct := len(exact.float().unique())) < whole.FEWEST:
        return None
    if bound.arithmetic.store != "nearest":
        shared = shared + cell * 2
    # In units of the largest part, so that no square underflows.
    unit = deviations.abs().amax(0).maximum(cell).maximum(shared).clamp_(min=bound.working.tiny)
    squares, rest = (deviations / unit).square(), (cell / unit).square() + (shared / unit).square()
    total, count = squares.sum(0), len(squares)
    scale = (total / count + rest).sqrt() * unit
    # The kernel's error has no part in its scale, so a copy's must have none in its own.
    scales = ((total - squares).clamp_(min=0) / (count - 1) + rest).sqrt() * unit
    rows = torch.stack([got - exact, stored(exact, coarsest) - exact, shared]) / scale
    rows = torch.cat([rows, (stored(exact + deviations, coarsest) - exact) / scales]).nan_to_num_(0)
    signs = exact.sign().cpu().numpy()
    found, plain, lean, *copies = (whole.averages(row, signs) for row in rows.clamp_(-_CLIP, _CLIP).cpu().numpy())
    # Values that lie close together are all rounded one way, which the copies' noise may hide.
    lean = whole.Averages(lean.rms, lean.bias + abs(plain.bias), lean.bias + abs(plain.gain))
    return found, whole.limits(copies, lean, distinct)


def _excess(bound: OutputBound, got: Tensor, dtype: torch.dtype) -> str:
    return whole.excess(*both) if bound.is_float and (both := averages(bound, got, dtype)) else ""


def _passes_zeros(bound: OutputBound, dtype: torch.dtype) -> bool:
    """Whether an output of zeros would pass, although the exact result is mostly not zero."""
    exact = bound.sampled(bound.exact)
    if not bound.is_float:
        return bool(2 * exact.count_nonzero() > len(exact) and not outside(bound, torch.zeros_like(bound.exact)).any())
    radius, zeros = bound.sampled(bound.radius), torch.zeros_like(exact)
    if _outside(bound, zeros, exact, radius, dtype).any():
        return False
    real = (stored(exact, dtype) != 0) & ((exact.abs() > _RESIDUE * radius) | radius.isinf())
    if 2 * real.count_nonzero() <= len(exact) or _excess(bound, zeros, dtype):
        return False
    return not outside(bound, torch.zeros((), dtype=dtype, device=exact.device).expand(bound.exact.shape)).any()


def type_problem(bound: OutputBound, got: Tensor) -> str:
    want = bound.view
    if tuple(got.shape) != want.shape:
        return f"shape {list(got.shape)}, expected {list(want.shape)}"
    if (got.is_floating_point(), got.is_complex()) != (want.dtype.is_floating_point, want.dtype.is_complex):
        return f"dtype {got.dtype}, expected {want.dtype}".replace("torch.", "")
    return ""


def placed(bound: OutputBound, got: Tensor) -> Tensor:
    got = got.detach().to(bound.exact.device)
    return (torch.view_as_real(got.resolve_conj()) if got.is_complex() else got).contiguous()


def judge(bound: OutputBound, got: Tensor, wrong: Tensor | None = None) -> tuple[Stats, Tensor | None]:
    """The figures, and where the output is wrong. `wrong` is given for indices, which are judged by their values."""
    name = str(got.dtype).removeprefix("torch.")
    stats = Stats(bound.name, True, "", name, list(bound.view.shape), "auto", "reference")
    if tuple(got.shape) in bound.other_shapes:
        stats.inconclusive = "its shape rests on a near tie, so its values cannot be paired; use inputs that do not tie"
        return stats, None
    if problem := type_problem(bound, got):
        stats.passed, stats.problem = False, problem
        return stats, None
    got = placed(bound, got)
    if not got.numel():
        return stats, None
    by_value = wrong is not None
    wrong = outside(bound, got) if wrong is None else wrong
    _measure(stats, bound, got, wrong)
    if not stats.mismatched:
        stats.problem = _excess(bound, taken(got, bound.places).double(), got.dtype)
    stats.passed = not stats.mismatched and not stats.problem
    if stats.passed and not by_value and _passes_zeros(bound, got.dtype):
        stats.inconclusive = (
            "zeros would pass too: the reference's own rounding errors are as large as its result; "
            "write it in a wider type, or use inputs on which less cancels or ties"
        )
    return stats, wrong


def taken(x: Tensor, places: Tensor) -> Tensor:
    """Float8 tensors cannot be indexed on every device."""
    return x.view(torch.uint8).take(places).view(x.dtype) if x.element_size() == 1 else x.take(places)


def _measure(stats: Stats, bound: OutputBound, got: Tensor, wrong: Tensor) -> None:
    flat = [x.view(-1) for x in (got, bound.exact, wrong, bound.radius if bound.is_float else wrong)]
    sums, peaks, worst, start = [], [], [], 0
    for own, exact, missed, radius in pieces(*flat):
        own, exact = own.double(), exact.double()
        finite = own.isfinite() & exact.isfinite()
        signed = torch.where(finite, own - exact, 0)
        size, want = signed.abs(), torch.where(finite, exact, 0)
        differing = own != (stored(exact, got.dtype) if bound.is_float else exact)
        counts = [each.sum() for each in (missed, ~finite, differing & finite, radius.isinf())]
        sums.append(torch.stack([*counts, size.sum(), signed.sum(), size @ size, want @ want, want @ signed]))
        peaks.append(torch.stack([size.max(), torch.where(want != 0, size / want.abs(), 0).max()]))
        if counts[0]:
            scores, at = torch.where(missed, torch.where(finite, size, math.inf), -1).topk(min(WORST, len(size)))
            worst += [(score, start + place) for score, place in zip(scores.tolist(), at.tolist()) if score >= 0]
        start += len(own)
    *counted, total_abs, total, squares, signal, cross = torch.stack(sums).sum(0).tolist()
    stats.mismatched, stats.nonfinite, differing, stats.left_out = map(int, counted)
    stats.compared, stats.differing = got.numel() - stats.left_out, max(differing, stats.mismatched)
    stats.max_abs, stats.max_rel = torch.stack(peaks).amax(0).tolist()
    count = max(1, got.numel() - stats.nonfinite)
    stats.mean_abs, stats.bias, stats.rms = total_abs / count, total / count, math.sqrt(squares / count)
    if squares and signal and math.isfinite(squares + signal):
        stats.sqnr_db = 10 * (math.log10(signal) - math.log10(squares))
        lengths = math.sqrt(signal) * math.sqrt(max(signal + 2 * cross + squares, 0))
        stats.cosine = max(-1.0, min(1.0, (signal + cross) / lengths)) if lengths else 0.0
    if not bound.is_float:
        stats.max_steps = int(stats.max_abs)
    stats.worst = [_element(bound, got, at) for _, at in sorted(worst, key=lambda each: (-each[0], each[1]))[:WORST]]


def _element(bound: OutputBound, got: Tensor, place: int) -> Element:
    index = tuple(int(i) for i in torch.unravel_index(torch.tensor(place), got.shape))
    exact = bound.exact[index]
    if not bound.is_float:
        return Element(list(index), int(got[index]), int(exact), int(bound.low[index]), int(bound.high[index]))
    low, high = interval(bound, exact, bound.radius[index], got.dtype)
    return Element(list(index), float(got[index].double()), float(exact), float(low), float(high))
