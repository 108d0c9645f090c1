"""What the wrong values have in common: saturation, rounding, a narrow type, NaNs, one constant."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.cause import Cause, Rank, listed
from vxcheck.verdict.diagnose.elements import Elements, distance, holds, narrower, type_name


def _index(sample: Elements, mask: Array) -> list[int]:
    return [int(i) for i in np.unravel_index(sample.flat[mask.argmax()], sample.shape)]


def _nans_differ(sample: Elements) -> bool:
    """Whether a NaN stands for a number, or a number for a NaN."""
    return bool((np.isnan(sample.got) != np.isnan(sample.want)).any())


def saturation(sample: Elements) -> Iterator[Cause]:
    if sample.dtype.kind == "bool":
        return
    got, want, wrong, dtype = sample.got, sample.want, sample.wrong, sample.dtype
    if dtype.is_integer:
        yield from _wrapping(sample)
    elif (sample.error <= 16 * sample.step).all():
        # A function that levels off looks like a clamp within a few roundings.
        return
    for clamped, free, words in ((got, want, "are clamped {}"), (want, got, "are not clamped {}")):
        finite = clamped[np.isfinite(clamped)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
        ends = clamped[wrong]
        if low == high or ((ends != low) & (ends != high)).any() or not np.isfinite(free[wrong]).all():
            continue
        if (distance(np.clip(free, low, high), clamped) > sample.room)[wrong].any():
            continue
        limits = [f"{side} at {end:.7g}" for side, end in (("below", low), ("above", high)) if (ends == end).any()]
        # One wrong value may be the extreme one by chance. A clamp puts several at the same limit.
        gathered = sample.count > len(limits) or (dtype.is_integer and abs(ends[0]) in (127, 32767))
        cause = Cause(Rank.RULE, "saturation", f"values {words.format(listed(limits))}, and are right otherwise")
        rest = ~wrong & (clamped > low) & (clamped < high)
        # A clamp leaves some values between its limits as they are.
        # If most values at the limit are right, the clamp is there.
        gathered &= clamped is got or 4 * sample.count >= int(np.isin(clamped, ends).sum())
        if gathered and rest.any() and (clamped is got or not sample.at_limit[wrong].all()):
            yield cause if sample.count > 2 or got.size > 8 else cause.doubted()


def _wrapping(sample: Elements) -> Iterator[Cause]:
    got, want, dtype = sample.got[sample.wrong], sample.want[sample.wrong], sample.dtype
    half = 2.0 ** (dtype.bits - 1)
    far = np.count_nonzero(np.abs(got - want) > half / 2) * 2 >= got.size
    for side, text in (
        (sample.want, "only values that should saturate are wrong: they seem to wrap around"),
        (sample.got, "every wrong value is saturated, where the expected one seems to wrap around"),
    ):
        ends = (side <= dtype.min) | (side >= dtype.max)
        bits = sample.count * math.log2(ends.size / max(np.count_nonzero(ends), 1))
        # An unsigned zero is at a limit too, but many other faults give zeros.
        plain = got.any() and sample.count > 2 and not sample.expected.value.quant
        if far and ends[sample.wrong].all() and (side is sample.want or plain):
            cause = Cause(Rank.RULE, "saturation", text)
            yield cause if bits >= 3 or np.unique(got).size > 4 else cause.doubted()
            return
    for bits in (32, 16, 8):
        small = (sample.got >= -(2.0 ** (bits - 1))) & (sample.got < 2.0**bits)
        if (
            bits < dtype.bits
            and sample.error.any()
            and np.abs(want).max() < 2.0**53
            and small.all()
            and not ((got - want) % 2.0**bits).any()
        ):
            yield Cause(
                Rank.RULE, "saturation", f"values wrap around at {bits} bits: some step is that narrow, and overflows"
            )
            return


def _through_floats(sample: Elements) -> Iterator[Cause]:
    """Wide integers that have lost their last bits."""
    if not sample.dtype.is_integer:
        return
    got, want = sample.stored[sample.wrong], sample.want[sample.wrong]
    for name, bits in (("float32", 24), ("float64", 53)):
        large = np.abs(want) >= 2.0**bits
        close = sample.error[sample.wrong] <= np.abs(want) * 2.0 ** (3 - bits)
        if (large & close & (got.astype(name).astype(got.dtype) == got)).all():
            text = f"only values past 2^{bits} are wrong, in their last bits: they went through {name}"
            yield Cause(Rank.RULE, "precision", text, sample.count < 2 and abs(want[0]) < 2.0 ** (bits + 6))
            return


def rounding(sample: Elements) -> Iterator[Cause]:
    """Errors of one step, and the rule that their direction suggests."""
    wrong, dtype = sample.wrong, sample.dtype
    if dtype.kind == "bool":
        return
    error = sample.error[wrong]
    whole = dtype.is_integer or ((error == 1).all() and not (sample.want % 1).any())
    step = 1.0 if whole else dtype.ulp(np.maximum(np.abs(sample.got), np.abs(sample.want))[wrong])
    unit = "step" if whole else "ULP"
    if not (error <= step).all() or not error.all():
        return
    want, got = (sample.want - sample.zero)[wrong], (sample.got - sample.zero)[wrong]
    ways = {"down": got < want, "up": got > want, "toward zero": abs(got) < abs(want)}
    ways["away from zero"] = abs(got) > abs(want)
    way = next((name for name, moved in ways.items() if moved.all()), "") if sample.count > 3 else ""
    share = sample.count / sample.got.size
    text = f"every error is one {unit}{f' {way}' if way else ''}, in {100 * share:.3g}% of the values"
    if whole and sample.count > 5 and not (want % 2).any():
        text += ", and only even ones: ties are not rounded to even"
    elif whole and sample.count > 5 and not (got % 2).any():
        text += ", always to an even one: ties are rounded to even, and should not be"
    elif way in ("down", "toward zero") and share > 0.25:
        text += ": truncation in place of rounding"
    elif whole or way:
        text += ": another rounding rule"
    else:
        text += ", as when an intermediate or an accumulator is rounded too"
    cause = Cause(Rank.PLACE if whole or way else Rank.HINT, "rounding", text)
    yield cause if sample.count > 2 or sample.got.size > 15 else cause.doubted()


def precision(sample: Elements) -> Iterator[Cause]:
    dtype, wrong = sample.dtype, sample.wrong
    if not dtype.is_float:
        yield from _through_floats(sample)
        return
    if not sample.got[wrong].any() and (np.abs(sample.want[wrong]) < dtype.tiny).all():
        if sample.want[wrong].any():
            yield Cause(Rank.RULE, "precision", "only subnormal values are wrong: they are flushed to zero")
        return
    scale = np.maximum(np.abs(sample.want), sample.typical)
    for narrow in narrower(dtype):
        # An infinity fits every type.
        if not holds(narrow, sample.got) or holds(narrow, sample.want[wrong]) or np.isinf(sample.got[wrong]).all():
            continue
        low, high = (narrow.round(sample.want + sign * sample.room) for sign in (-1, 1))
        if (distance(np.fmax(low, np.fmin(sample.got, high)), sample.got) == 0).all() and not _nans_differ(sample):
            yield Cause(Rank.RULE, "precision", f"the values are the expected ones rounded to {type_name(narrow)}")
            return
    narrow = sample.precision
    if narrow is not dtype and (sample.error <= 8 * narrow.unit * scale).all():
        yield Cause(
            Rank.RULE, "precision", f"every value fits {type_name(narrow)}: it was computed or stored in that type"
        )


def nonfinite(sample: Elements) -> Iterator[Cause]:
    if not sample.dtype.is_float or np.isfinite(sample.error).all():
        return
    got, want, wrong = sample.got, sample.want, sample.wrong
    sorts = {
        "NaN where a number is expected": np.isnan(got),
        "infinite where a finite value is expected": np.isinf(got) & np.isfinite(want),
        "not the NaN that is expected": np.isnan(want),
        "not the infinity that is expected": np.isinf(want) & ~np.isnan(got),
    }
    masks = {words: mask & wrong for words, mask in sorts.items() if (mask & wrong).any()}
    if not masks:
        return
    counts = [int(np.count_nonzero(mask)) for mask in masks.values()]
    parts = [f"{n:,} value{'s are' if n > 1 else ' is'} {words}" for n, words in zip(counts, masks)]
    text = f"{listed(parts)}, the first at {_index(sample, np.logical_or.reduce(list(masks.values())))}"
    text += "; the rest are right" if sum(counts) == sample.count < got.size else ""
    made = np.count_nonzero(wrong & ~np.isfinite(got))
    yield Cause(Rank.SPECIAL if made or 2 * sum(counts) >= sample.count else Rank.HINT, "nonfinite", text)


def constant(sample: Elements) -> Iterator[Cause]:
    """Wrong values that are all the same. Only poisoned memory could show that they were never written."""
    got = sample.got[sample.wrong]
    value = got[0]
    if (got != value).any() or not math.isfinite(value) or not sample.error[sample.wrong].all():
        return
    name = "zero" if value == 0 else f"{value:.7g}"
    if (sample.got == value).all() and sample.got.size > (3 if value else 0):
        saturated = sample.dtype.is_integer and value and value in (sample.dtype.min, sample.dtype.max)
        kind, why = ("saturation", ": all of it saturates") if saturated else ("constant", "")
        yield Cause(Rank.PLACE if value and not saturated else Rank.EDGE, kind, f"the whole output is {name}{why}")
    elif sample.dtype.kind != "bool" and (sample.count > 3 or (value == 0 and sample.dtype.bits > 8)):
        ends = [(int(at.min()), int(at.max())) for at in (each[sample.wrong] for each in sample.coordinates)]
        box = ", ".join(str(low) if low == high else f"{low}..{high}" for low, high in ends)
        partial = [high - low + 1 for (low, high), n in zip(ends, sample.shape) if high - low + 1 < n]
        # If the errors fill one channel, the finding that names the channel says more.
        rank = Rank.PLACE if partial == [1] and len(ends) > 1 else Rank.SPECIAL
        yield Cause(rank, "constant", f"every wrong value is {name}, within [{box}]")
