"""What the wrong values have in common: saturation, rounding, precision, NaNs, zeros."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array, DType
from vxcheck.verdict.diagnose.cause import Cause, Rank, listed
from vxcheck.verdict.diagnose.sample import Elements, distance

TF32 = DType("TF32", "float", 19, 0, -FLOAT32.max, FLOAT32.max, 10, -126, True, True)


def narrower(dtype: DType) -> list[DType]:
    """The types that a kernel for `dtype` may work in by mistake, the coarsest first."""
    known = (BFLOAT16, FLOAT16, TF32, FLOAT32)
    return [each for each in known if dtype.is_float and each.fraction < dtype.fraction]


def holds(dtype: DType, values: Array) -> bool:
    return not any(distance(dtype.round(part), part).any() for part in (values[:16], values))


def _index(sample: Elements, mask: Array) -> list[int]:
    return [int(i) for i in np.unravel_index(sample.flat[mask.argmax()], sample.shape)]


def _invented(sample: Elements) -> bool:
    """Whether a NaN stands for a number, or a number for a NaN."""
    return bool((np.isnan(sample.got) != np.isnan(sample.want)).any())


def saturation(sample: Elements) -> Iterator[Cause]:
    if sample.dtype.kind == "bool":
        return
    got, want, wrong, dtype = sample.got, sample.want, sample.wrong, sample.dtype
    if dtype.is_integer:
        yield from _wrapping(sample)
    for clamped, free, words in ((got, want, "are clamped {}"), (want, got, "are not clamped {}")):
        finite = clamped[np.isfinite(clamped)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
        ends = clamped[wrong]
        if low == high or ((ends != low) & (ends != high)).any() or not np.isfinite(free[wrong]).all():
            continue
        if (distance(np.clip(free, low, high), clamped) > sample.room)[wrong].any():
            continue
        limits = [f"{side} at {end:.7g}" for side, end in (("below", low), ("above", high)) if (ends == end).any()]
        # Any wrong value may happen to be the extreme one; a clamp gathers several there.
        gathered = sample.count > len(limits) or (dtype.is_integer and abs(ends[0]) in (127, 32767))
        cause = Cause(Rank.RULE, "saturation", f"values {words.format(listed(limits))}, and are right otherwise")
        rest = ~wrong & (clamped > low) & (clamped < high)
        # Where zeros stand for all of some region, little else of that sign is left to tell a clamp by.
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
        # An unsigned zero is at a limit too, and is what an element that was never written holds.
        plain = got.any() and sample.count > 2 and not sample.expected.value.quant
        if far and ends[sample.wrong].all() and (side is sample.want or plain):
            cause = Cause(Rank.RULE, "saturation", text)
            yield cause if bits >= 3 or np.unique(got).size > 4 else cause.doubted()
            return
    for bits in (32, 16, 8):
        small = (sample.got >= -(2.0 ** (bits - 1))) & (sample.got < 2.0**bits)
        if bits < dtype.bits and np.abs(want).max() < 2.0**53 and small.all() and not ((got - want) % 2.0**bits).any():
            yield Cause(Rank.RULE, "saturation", f"values wrap around at {bits} bits: some step is that narrow")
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
    else:
        text += ": another rounding rule"
    cause = Cause(Rank.PLACE if whole or way else Rank.HINT, "rounding", text)
    yield cause if sample.count > 2 or sample.got.size > 15 else cause.doubted()


def precision(sample: Elements) -> Iterator[Cause]:
    dtype, wrong = sample.dtype, sample.wrong
    if not dtype.is_float:
        return
    if not sample.got[wrong].any() and (np.abs(sample.want[wrong]) < dtype.tiny).all():
        if sample.want[wrong].any():
            yield Cause(Rank.RULE, "precision", "only subnormal values are wrong: they are flushed to zero")
        return
    scale = np.maximum(np.abs(sample.want), sample.typical)
    for narrow in narrower(dtype):
        if not holds(narrow, sample.got) or holds(narrow, sample.want[wrong]):
            continue
        low, high = (narrow.round(sample.want + sign * sample.room) for sign in (-1, 1))
        if (distance(np.fmax(low, np.fmin(sample.got, high)), sample.got) == 0).all() and not _invented(sample):
            yield Cause(Rank.RULE, "precision", f"the values are the expected ones rounded to {narrow}")
            return
        # Each value has one chance in two, for each bit that the types differ by, to fit by itself.
        telling = np.unique(sample.got[sample.wrong][:64]).size * (dtype.fraction - narrow.fraction) >= 10
        if telling and (sample.error <= min(256 * narrow.unit, 0.5) * scale).all():
            yield Cause(Rank.RULE, "precision", f"every value fits {narrow}: it was computed or stored in that type")
            return
    largest = float(sample.error.max())
    if sample.expected.accepted is None and dtype.bits >= 32 and 0 < largest <= 2 * sample.rounding_noise:
        text = f"no error is over {largest:.2g}, a few roundings of a typical value, as from summing in another order"
        yield Cause(Rank.HINT, "tolerance", f"{text}; if that is fine, allow abs={2 * largest:.1g}")
    elif 2 * sample.count > wrong.size >= 16 and (sample.error <= scale / 16).all():
        bits = -math.log2(math.sqrt(np.mean((sample.error / scale) ** 2)) or 1.0)
        like = "bfloat16" if 6.5 < bits < 10 else "float16 or TF32" if 10 <= bits < 13.5 else ""
        if like and dtype.fraction > bits + 1:
            text = f"errors are everywhere and about {bits:.0f} bits are right: an approximation, or working in {like}"
            yield Cause(Rank.HINT, "precision", text)


def nonfinite(sample: Elements) -> Iterator[Cause]:
    if not sample.dtype.is_float or np.isfinite(sample.error).all():
        return
    got, want, wrong = sample.got, sample.want, sample.wrong
    sorts = {
        "NaN where a number is expected": np.isnan(got),
        "infinite where a finite value is expected": np.isinf(got) & np.isfinite(want),
        "a number where NaN is expected": np.isnan(want),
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


def blank(sample: Elements) -> Iterator[Cause]:
    """Wrong values that are all one constant, as memory is that nothing wrote."""
    got = sample.got[sample.wrong]
    value = got[0]
    if (got != value).any() or not math.isfinite(value) or not sample.error[sample.wrong].all():
        return
    name = "zero" if value == 0 else f"{value:.7g}"
    if (sample.got == value).all() and sample.got.size > (3 if value else 0):
        saturated = sample.dtype.is_integer and value and value in (sample.dtype.min, sample.dtype.max)
        cause = ("saturation", "all of it saturates") if saturated else ("unwritten", "it may never have been written")
        yield Cause(
            Rank.PLACE if value and not saturated else Rank.RULE, cause[0], f"the whole output is {name}: {cause[1]}"
        )
    elif sample.dtype.kind != "bool" and (sample.count > 3 or (value == 0 and sample.dtype.bits > 8)):
        ends = [(int(at.min()), int(at.max())) for at in (each[sample.wrong] for each in sample.coordinates)]
        box = ", ".join(str(low) if low == high else f"{low}..{high}" for low, high in ends)
        partial = [high - low + 1 for (low, high), n in zip(ends, sample.shape) if high - low + 1 < n]
        # For one whole channel, which one it is says more.
        rank = Rank.PLACE if partial == [1] and len(ends) > 1 else Rank.SPECIAL
        yield Cause(rank, "unwritten", f"every wrong value is {name}, within [{box}]: it may never have been written")
