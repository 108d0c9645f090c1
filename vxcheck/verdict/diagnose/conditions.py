"""Which input values a failure needs: large ones, NaNs, a type's limits, ties, masked keys."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from vxcheck.tensor.dtypes import FLOAT16, FLOAT32, Array, DType
from vxcheck.verdict.diagnose.cause import PASSES, Cause, Rank
from vxcheck.verdict.diagnose.elements import Elements, gather
from vxcheck.verdict.diagnose.observation import Observation
from vxcheck.verdict.diagnose.retest import Retests, data_inputs, redrawn

_ORDINARY = 4.0
"""No kernel overflows on inputs up to this size."""
_CLOSE = 1.25
"""A threshold is sought to within this factor."""
_INTEGER_LIMITS = {2.0 ** (bits - 1): f"a value overflows int{bits}" for bits in (8, 16, 32)}
_INTEGER_LIMITS |= {2.0**24: "float32 no longer holds every integer", 2.0**53: "float64 no longer holds every integer"}
_SPECIAL: dict[str, Callable[[Array, DType], Array | bool]] = {
    "NaN": lambda x, dtype: dtype.is_float and np.isnan(x),
    "-inf (masked)": lambda x, dtype: dtype.is_float and np.isneginf(x),
    "+inf": lambda x, dtype: dtype.is_float and np.isposinf(x),
    "subnormal": lambda x, dtype: dtype.is_float and (np.abs(x) < dtype.tiny) & (x != 0),
    "the least of their type, which overflows when negated": lambda x, dtype: dtype.kind == "int" and x == dtype.min,
    "the greatest of their type": lambda x, dtype: dtype.is_integer and x == dtype.max,
    "zero": lambda x, dtype: dtype.is_float and x == 0,
}


def _is_nonfinite(sample: Elements) -> bool:
    return not np.isfinite(sample.error).all()


def _float_limits(dtype: DType) -> dict[float, str]:
    limits = {"exp(x)": math.log(dtype.max), "exp(2x)": math.log(dtype.max) / 2, "a square": math.sqrt(dtype.max)}
    return {
        limit: f"{what} overflows {dtype}"
        for what, limit in (limits | {"a cube": dtype.max ** (1 / 3), "a value": dtype.max}).items()
    }


def _beyond(sample: Elements, dtype: DType, side: int, passes: float, fails: float) -> tuple[str, str]:
    """The kind and the likely reason of a failure that begins between two sizes. `side` is their sign, or 0."""
    # A sum of two integers passes a limit when each is half of it.
    suspects, reach = [_INTEGER_LIMITS], 1.01 if dtype.is_float else 2.5
    if dtype.is_float:
        if side < 0 and passes / _CLOSE <= -math.log(FLOAT32.tiny * FLOAT32.unit) and fails >= -math.log(FLOAT32.tiny):
            return "overflow", "as when exp(x) underflows float32, or exp(-x) overflows it"
        suspects = [_float_limits(FLOAT32) | _float_limits(dtype)]
        suspects.append({2.0 ** (bits - 1): f"a value overflows int{bits}" for bits in (32, 64)})
        # A float16 intermediate is suspected only if infinities or NaNs show an overflow.
        suspects += [_float_limits(FLOAT16)] * _is_nonfinite(sample)
    near = (
        [f"{words} past {limit:.4g}" for limit, words in limits.items() if passes / _CLOSE <= limit <= fails * reach]
        for limits in suspects
    )
    known = next(filter(None, near), [])
    if 0 < len(known) <= 2:
        return "overflow", f"as when {', or '.join(known)}"
    if _is_nonfinite(sample):
        return "overflow", "as when an intermediate overflows"
    return "input", "as when an intermediate overflows or saturates, or an approximation leaves its range"


def _inputs_words(side: int, size: float, above: str, below: str) -> str:
    return {1: f"{above} {size:.4g}", -1: f"{below} {-size:.4g}", 0: f"{above} {size:.4g} in size"}[side]


def magnitudes(retests: Retests) -> Iterator[Cause]:
    """The size of input from which the engine fails, found by bisection."""
    sample = retests.failure.sample
    wide = {name: t for name, t in retests.data.items() if not t.quant and (t.dtype.is_float or t.dtype.bits > 8)}
    values = {name: tensor.data.astype(np.float64) for name, tensor in wide.items()}
    shares = {name: retests.rng.uniform(0.9, 1, x.shape) for name, x in values.items()}
    if sample is None or not values:
        return

    def sized(x: Array, side: int) -> Array:
        return np.where(np.isfinite(x), x * side if side else np.abs(x), 0)

    def passes(side: int, size: float, spread: float = 1) -> bool | None:
        """With the larger values just under `size`, and still all different."""
        limited = {}
        for name, x in values.items():
            under = wide[name].dtype.store(np.sign(x) * size * shares[name] ** spread)
            limited[name] = np.where(sized(x, side) > size, under, wide[name].data)
        return retests.nearly_passes(retests.replaced(limited))

    tops = {side: max(sized(x, side).max() for x in values.values()) for side in (1, -1, 0)}
    if tops[0] < 2 * _ORDINARY or not sample.gross or not passes(0, _ORDINARY, 20):
        return
    sides = [side for side in (1, -1) if tops[side] > _ORDINARY]
    side = sides[0] if len(sides) == 1 else next((side for side in sides if passes(side, _ORDINARY)), 0)
    low, high = _ORDINARY, float(tops[side])
    while high > _CLOSE * low and (passed := passes(side, middle := math.sqrt(low) * math.sqrt(high))) is not None:
        low, high = (middle, high) if passed else (low, middle)
    # Replacing values also removes their ties and their cancellation, so values that are merely as large must fail too.
    nudged = {name: np.where(sized(x, side) > low, x * (1 - (1 - shares[name]) / 8), x) for name, x in values.items()}
    if retests.nearly_passes(retests.replaced(nudged)) is not False:
        return
    kind, reason = _beyond(sample, next(iter(wide.values())).dtype, side, low, high)
    # If only the case's own values fail, they may do so for another reason than their size.
    if high < tops[side] or kind == "overflow":
        limit, failing = _inputs_words(side, low, "up to", "down to"), f"{(side or 1) * high:.4g}"
        yield Cause(Rank.CONDITION, kind, f"{PASSES} with inputs {limit}, and fails by {failing}, {reason}")


def special_values(retests: Retests) -> Iterator[Cause]:
    """A kind of value without which the engine passes."""
    failure, sample = retests.failure, retests.failure.sample
    if sample is None or not sample.gross:
        return
    kind = "nonfinite" if _is_nonfinite(sample) else "input"
    values = {name: tensor.data.astype(tensor.dtype.wide) for name, tensor in retests.data.items()}
    tests = dict(_SPECIAL)
    if (
        sample.dtype.bits == 64
        and sample.dtype.is_integer
        and not any(t.dtype is sample.dtype for t in retests.data.values())
    ):
        tests["equal to an earlier one (ties)"] = _repeated
    for words, test in tests.items() if retests.needs_its_values else ():
        changed = {}
        for name, x in values.items():
            tensor = retests.data[name]
            if np.any(mask := test(x, tensor.dtype)):
                other = x - np.sign(x) if "their type" in words else redrawn(tensor, retests.rng).data.astype(x.dtype)
                # Zeros become small values, so that nothing else about the case changes much.
                changed[name] = np.where(mask, other / 256 if words == "zero" else other, x)
        if changed and retests.nearly_passes(retests.replaced(changed)):
            text = f"{PASSES} without the inputs that are {words}"
            yield Cause(Rank.CONDITION, kind, text + ", and gives NaN or infinity with them" * (kind == "nonfinite"))
            return
    for site in failure.sites if kind == "nonfinite" else ():
        if (at := site.find("attn_mask")) is not None and site.node.inputs[at] in failure.inputs:
            mask = site.tensor(at).data.copy()
            mask[..., 0] = mask.dtype == bool
            if retests.nearly_passes(retests.replaced({site.node.inputs[at]: mask})):
                text = f"{PASSES} once each row's first key is unmasked: while all keys so far are masked, the running"
                yield Cause(Rank.CONDITION, kind, f"{text} maximum is -inf, and -inf minus -inf is NaN")


def _repeated(x: Array, dtype: DType) -> Array:
    mask = np.ones(x.size, bool)
    mask[np.unique(x, return_index=True)[1]] = False
    return mask.reshape(x.shape)


def elementwise(failure: Observation) -> Iterator[Cause]:
    """What the inputs at the wrong elements have in common. This needs no engine."""
    sample = failure.sample
    if sample is None or sample.only_as_a_whole or sample.count == sample.got.size:
        return
    wrong = sample.far if sample.gross else sample.wrong
    count = int(np.count_nonzero(wrong))
    for name in data_inputs(failure):
        tensor = failure.inputs[name]
        if tensor.shape != sample.shape or tensor.dtype.kind == "bool" or tensor.quant:
            continue
        x = gather(tensor.data, sample.shape, sample.flat).astype(np.float64)
        for kind, words, chosen, is_known in _classes(sample, wrong, x, tensor.dtype):
            held = int(np.count_nonzero(chosen))
            if (wrong & ~chosen).any() or 2 * count < held:
                continue
            # Where the inputs are sorted, the largest ones are also the tail.
            scattered = np.ptp(np.flatnonzero(wrong)) >= count
            bits = count * math.log2(x.size / held)
            if is_known or (scattered and bits >= 10):
                text = "slight errors aside, " * (count < sample.count) + f"only the elements whose input is {words}"
                yield Cause(Rank.CONDITION if sample.gross else Rank.HINT, kind, text, bits < 3)
                return


def _classes(sample: Elements, wrong: Array, x: Array, dtype: DType) -> Iterator[tuple[str, str, Array, bool]]:
    """Sets of inputs: a kind, words, a mask, and whether the set is a usual suspect that needs few values as proof."""
    for words, test in _SPECIAL.items():
        if np.any(mask := test(x, dtype)):
            yield (
                "nonfinite" if _is_nonfinite(sample) else "input",
                words,
                np.asarray(mask),
                "NaN" in words or "inf" in words,
            )
    for side in (1, -1, 0):
        size = x * side if side else np.abs(x)
        least = np.fmin.reduce(size[wrong])
        if _ORDINARY < least < np.inf:
            kind, reason = _beyond(sample, dtype, side, size[size < least].max(initial=1), least)
            words = _inputs_words(side, least, "at least", "at most")
            is_usual = dtype.is_float and "exp(" in reason and str(dtype) in reason and _is_nonfinite(sample)
            yield kind, f"{words}, {reason}", size >= least, is_usual and int(np.count_nonzero(wrong)) > 1
    yield "input", "negative", x < 0, False
    most = np.abs(x[wrong]).max()
    yield "input", f"at most {most:.4g} in size", np.abs(x) <= most, False
