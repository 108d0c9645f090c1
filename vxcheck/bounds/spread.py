"""The spread of a result: how far disturbed copies of the computation stray from an undisturbed one.

Intervals carried from op to op forget the signs of errors, so they widen with every layer even where real errors do
not. Copies keep the signs. Each op adds its own errors to them, and each stored value its rounding. Their spread
narrows a graph's intervals, and gives the limits of the test of a whole tensor. They are computed only on demand.

Copy 0 is undisturbed. Copies 1 and up have random errors. Copies -1 to -4 have the errors that may share one sign.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from vxcheck.bounds.intervals import own_radius
from vxcheck.bounds.noise import DEVIATIONS, ROUNDING, SHARED_MARGIN
from vxcheck.bounds.rules import stored_noise
from vxcheck.bounds.sums import merely_rounded
from vxcheck.errors import Rejected
from vxcheck.ir import blocks
from vxcheck.ir.call import Call, Noise
from vxcheck.ir.traits import Trait
from vxcheck.ir.value import Bound, Value
from vxcheck.tensor.dtypes import FLOAT64, Array
from vxcheck.tensor.generate import words
from vxcheck.tensor.quant import saturate

RANDOM, SHARED = range(1, 13), range(-4, 0)
_RANDOM_ALONE = range(1, 25)
"""The random copies of a single op. With no earlier op to run again, more cost little, and give tighter limits."""
_LONGEST = 24
"""After this many steps the copies are computed and kept, so that the earlier steps can be freed."""
_POOL_BITS, _POOL_STEP = 13, 211
_HASH = np.uint64(0x9E3779B97F4A7C15)
_FLIPS = 0.4
"""In steps. Added to plain integers before they are rounded, it moves a fifth of them by one, as another rule might."""
QUANTISED_BIAS = 0.25
"""In steps: the bias of rounding ties up where half the results are ties, or of rounding twice after a shift by 1."""
_INTERVAL_DEVIATION = 0.6
"""The standard deviation of an error that is known only by its interval, in radii. A uniform one has 0.58."""


@cache
def _pool() -> Array:
    """A table of standard normal numbers. An element's key is its index, and each copy adds an offset of its own."""
    count = (1 << _POOL_BITS) + _POOL_STEP * _RANDOM_ALONE.stop
    radius, angle = ((words(seed, count) >> np.uint64(11)) * 2.0**-53 for seed in (1, 2))
    return np.asarray(np.sqrt(-2 * np.log1p(-radius)) * np.cos(2 * np.pi * angle))


class _KeyedNoise(NamedTuple):
    """`Noise`, ready to be added to any copy."""

    random: list[tuple[Array, Array]]
    """For each error: its standard deviation, and each element's index into `_pool`."""
    shared: Array | float
    signs: Array
    alternate: int

    @staticmethod
    def of(noise: Noise, value: Array, salt: int) -> _KeyedNoise:
        def places(key: Array, term: int) -> Array:
            bits = np.asarray(key, np.float64).view(np.uint64) + np.uint64(salt * 8 + term) * np.uint64(0x1234567)
            bits = bits * _HASH
            return np.asarray(((bits ^ (bits >> np.uint64(32))) * _HASH) >> np.uint64(64 - _POOL_BITS), np.intp)

        terms = [(size, places(key, term)) for term, (size, key) in enumerate(noise.random)]
        return _KeyedNoise(terms, noise.shared, np.sign(value), 1 - (salt * 5 // 3 & 2))

    def of_copy(self, copy: int) -> Array | float:
        if copy > 0:
            return sum(size * _pool()[copy * _POOL_STEP :][places] for size, places in self.random)
        # Copies -1 to -4 have a bias: an offset or a gain, with one sign in every op or a sign that changes.
        return self.shared * (self.signs if copy % 2 else 1) * (self.alternate if copy < -2 else 1) if copy else 0.0


class Copies:
    """The copies of one result of one call, before it is rounded to its type."""

    def __init__(self, call: Call, position: int, value: Value, followed: Sequence[int]) -> None:
        self._call: Call | None = call
        self._position, self._bound, self._dtype = position, value.bound, value.dtype
        self._sources: dict[int, Copies | None] = {i: call.operand(i).copies for i in followed}
        self._kept: dict[int, Array] = {}
        earlier = [each for each in self._sources.values() if each]
        self.steps: int = 1 + max((each.steps for each in earlier), default=0)
        self.sums: int = (Trait.SUMS in call.op.traits) + max((each.sums for each in earlier), default=0)
        """How many ops that add up many elements lie on the longest path here."""
        modelled = (
            call.op.noise is not None and not position and (Trait.SUMS in call.op.traits or value.dtype.bits < 32)
        )
        self.modelled: bool = modelled or any(each.modelled for each in earlier)
        """Whether some op on the way states the usual size of its errors."""

    @cached_property
    def exact(self) -> Array:
        return self._compute(0, {})

    def keep(self) -> None:
        """Compute every copy now."""
        self._kept = {copy: self._compute(copy, {}) for copy in (*RANDOM, *SHARED)}
        _ = self.exact, self._salt
        self._call, self._sources = None, {}
        for name in ("_own", "_errors"):
            self.__dict__.pop(name, None)

    def at(self, index: Any) -> tuple[Array, Array, Array]:
        """At some elements of the flattened result: its exact value, the random copies, and the shared error."""
        exact = self.exact.reshape(-1)[index]
        if self._sources or self._kept:
            random, shared = ([self._get(c, {}).reshape(-1)[index] for c in copies] for copies in (RANDOM, SHARED))
            return exact, np.array(random), np.abs(np.array(shared) - exact).max(0)

        def picked(x: Array | float) -> Array:
            return np.broadcast_to(x, self.exact.shape).flat[index]

        own = self._own or Noise(())
        errors = _KeyedNoise.of(Noise([(picked(size), picked(key)) for size, key in own.random]), exact, 0)
        return exact, np.array([exact + errors.of_copy(copy) for copy in _RANDOM_ALONE]), picked(own.shared)

    def cut(self, bound: Bound, reference: Array) -> Bound:
        """`bound`, narrowed to the spread of the copies."""
        low, high = bound.hull()
        exact = self.exact.astype(np.float64, copy=False)
        width = np.subtract(high, low, dtype=np.float64)
        if not (usable := np.isfinite(width) & (width > 0)).any():
            return bound
        # In shares of the width, so that squares stay in range.
        share = np.sqrt(sum(((self._kept[copy] - exact) / width) ** 2 for copy in RANDOM) / len(RANDOM))
        usable &= np.isfinite(share)
        # A few copies may all stray little by chance, so the tensor's RMS share is a lower limit.
        share = np.maximum(share, np.sqrt(np.mean(np.minimum(share[usable], 1) ** 2)) if usable.any() else np.nan)
        shared = np.max([np.abs(self._kept[copy] - exact) for copy in SHARED], 0)
        radius = DEVIATIONS * share * width + SHARED_MARGIN * shared
        least, most = np.minimum(exact, reference) - radius, np.maximum(exact, reference) + radius
        low, high = np.fmax(bound.low, least), np.fmin(bound.high, most)
        if self._dtype.is_integer:
            low, high = saturate(np.floor(low), self._dtype), saturate(np.ceil(high), self._dtype)
        return Bound(np.asarray(low), np.asarray(high), bound.also)

    def _get(self, copy: int, known: dict[Copies, Array]) -> Array:
        if not copy or self._kept:
            return self._kept[copy] if copy else self.exact
        if self not in known:
            known[self] = self._compute(copy, known)
        return known[self]

    def _compute(self, copy: int, known: dict[Copies, Array]) -> Array:
        call = self._call
        assert call
        inputs, result = call.inputs, call.results[self._position]
        for i, source in self._sources.items():
            if source:
                inputs[i] = source._get(copy, known)
            if copy and i in self._errors:
                inputs[i] = inputs[i] + self._errors[i].of_copy(copy)
            if i in self._rounded:
                inputs[i] = _saturated(call.operand(i), inputs[i])
        if self._sources:
            result = _rerun(call, inputs, self._position)
        if not copy or -1 not in self._errors:
            return result
        errors = self._errors[-1]
        if self._dtype.is_float:
            return result + errors.of_copy(copy)
        # Random noise goes in with the bias (dither), since rounding would remove a bias of under half a step.
        return saturate(np.rint(result + errors.of_copy(abs(copy)) + errors.of_copy(min(copy, 0))), self._dtype)

    @cached_property
    def _own(self) -> Noise | None:
        """The op's own errors; None if it never rounds."""
        call = self._call
        assert call and call.op.error
        if self._dtype.is_integer:
            requantises = call.op.stored and self._dtype.bits <= 16
            places = np.arange(call.result.size).reshape(call.result.shape)
            return Noise([(np.asarray(_FLIPS), places)], QUANTISED_BIAS) if requantises else None
        if not self._position and (noise := blocks.noise_of(call)) is not None:
            return noise
        result, radius = call.results[self._position], own_radius(call, self._position)
        if radius is None:
            return None
        if self._bound is not None:
            # An unbounded interval means a pole nearby. A few random copies would miss it, so NaN marks the element.
            radius = np.where(np.isfinite(self._bound.high - self._bound.low) | ~np.isfinite(result), radius, np.nan)
        # A limit is about two standard deviations of a rounding. A stated accuracy may be all bias.
        return Noise([(radius / 2, result)], radius if call.arithmetic.states_accuracy else radius / 2)

    @cached_property
    def _rounded(self) -> list[int]:
        """The operands whose copies are rounded here. An op that never rounds leaves that to the next one."""
        call = self._call
        assert call
        followed = [i for i, source in self._sources.items() if source and source._dtype.is_float]
        if not followed or self._own is not None:
            return followed
        declared = call.declared_type(self._position)
        own = declared[::2] if declared and declared.quant else (call.result_dtypes[self._position], None)
        return [i for i in followed if call.operand(i).type[::2] != own]

    @cached_property
    def _salt(self) -> int:
        """Seeds each rounding differently. Data movement keeps it, so that two readers see the same error."""
        earlier = max((source._salt for source in self._sources.values() if source), default=0)
        return earlier + (self._own is not None or bool(self._rounded))

    @cached_property
    def _errors(self) -> dict[int, _KeyedNoise]:
        """What is added to each operand and, under -1, to the result."""
        call = self._call
        assert call
        found = {} if self._own is None else {-1: _KeyedNoise.of(self._own, self.exact, 3 * self._salt)}
        for i, source in self._sources.items():
            if source is None:
                # Nothing is known but the interval, whose ends an error may well reach.
                radius, data = call.radius(i), call.operand(i).data
                assert radius is not None
                found[i] = _KeyedNoise.of(
                    Noise([(_INTERVAL_DEVIATION * radius, data)], radius / 2), data, 3 * self._salt + 1
                )
            elif i in self._rounded:
                found[i] = _KeyedNoise.of(_storing(call.operand(i), source.exact), source.exact, 3 * source._salt + 2)
        return found


def _rerun(call: Call, inputs: Sequence[Any], position: int) -> Array:
    """NaN, or the largest integer, where a disturbed scale or count changes the result's shape or is refused."""
    like = call.results[position]
    with suppress(Rejected, ValueError, IndexError, OverflowError):
        if (result := blocks.rerun(call, inputs)[position]).shape == like.shape:
            return result.astype(like.dtype, copy=False)
    return np.full_like(like, np.nan if like.dtype.kind == "f" else np.iinfo(like.dtype).max)


def _storing(value: Value, exact: Array) -> Noise:
    """The error of rounding `exact` to the type of `value`."""
    if quant := value.type.quant:
        step = quant.broadcast(exact.shape)[0] * (exact != 0)
        return Noise([(ROUNDING * step, np.floor(exact / (step + FLOAT64.tiny) * 4))], QUANTISED_BIAS * step)
    if value.store == "never":
        return Noise(())
    size, key = stored_noise(value.dtype, exact, exact != 0)
    return Noise(
        [(np.where(np.isfinite(exact), size, 0), key)], 0.0 if value.store == "nearest" else size / ROUNDING / 2
    )


def _saturated(value: Value, x: Array) -> Array:
    dtype, _, quant = value.type
    if quant is None:
        return x
    scale, zero = quant.broadcast(x.shape)
    return np.clip(x, (dtype.min - zero) * scale, (dtype.max - zero) * scale)


def follow(call: Call, values: Sequence[Value], quantised: bool) -> None:
    """Give the results of `call` their copies, and narrow their bounds where one sum follows another.

    Copies may all miss a jump, so after one they start afresh from its interval.
    """
    followed = call.inexact
    integers = [i for i in followed if not call.operand(i).dtype.is_float]
    if Trait.JUMPS in call.op.traits or any(
        not call.operand(i).copies or call.op.operand(i).types.index for i in integers
    ):
        return
    # Plain integers are followed where they are quantised codes, as between QuantizeLinear and DequantizeLinear.
    codes = call.op.stored or (integers and call.op.traits & (Trait.MOVES | Trait.SELECTS | Trait.SUMS))
    if quantised:
        # The error of dequantising to float32 is negligible beside a quantisation step.
        followed = [i for i in followed if call.operand(i).copies or not merely_rounded(call, i)]
    for position, value in enumerate(values):
        if value.bound is None or not value.data.size:
            continue
        if not value.dtype.is_float and not (
            codes and value.dtype.is_integer and value.dtype.bits <= 32 and not position
        ):
            continue
        value.copies = copies = Copies(call, position, value, followed)
        if copies.sums > 1 and Trait.SUMS in call.op.traits:
            copies.keep()
            value.bound = copies.cut(value.bound, value.data)
        elif copies.steps % _LONGEST == 0:
            copies.keep()
