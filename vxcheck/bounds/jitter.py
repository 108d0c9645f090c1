"""Error bounds for recurrences, found by running them with rounding errors put in.

Limits carried from step to step grow exponentially even where real errors die away, because they forget signs. So a
recurrence is written once over `Steady`, and its rule runs it again over `Jitter`, which disturbs every step by as
much as a kernel may lose there. The disturbances then grow or fade as a kernel's errors would.
"""

from __future__ import annotations

import numpy as np

from vxcheck.bounds.noise import FUNCTION
from vxcheck.bounds.rules import sampled
from vxcheck.bounds.sums import merely_rounded
from vxcheck.ir.call import Call
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.generate import words

_FRESH, _STEADY = 8, 4
"""How many trials get new noise at each step, and how many get the same noise at every step."""
TRIALS = _FRESH + _STEADY
_SPARE = 4093
"""The noise table is this much longer than a state, so each operation can read it at another offset. A prime."""
_MARGIN = 5
"""Each step is disturbed by the limit of its error, which is over twice its RMS, so this is about `DEVIATIONS`."""
_CARRIED_TRIALS = 24
"""Reruns with inexact operands at the ends of their intervals."""


def carried(call: Call) -> list[Array | float]:
    """What each result carries from inexact operands. The margin covers those that are only rounded to float32."""
    return sampled(call, 0 if all(merely_rounded(call, position) for position in call.inexact) else _CARRIED_TRIALS)


class Steady:
    """Arithmetic with no errors put in."""

    def next_step(self) -> None:
        """Called before each step of the recurrence."""

    def matmul(self, a: Array, b: Array) -> Array:
        return a @ b

    def rounded(self, x: Array) -> Array:
        """The result of one product or sum."""
        return x

    def approximated(self, x: Array, floor: float = 0.0) -> Array:
        """The result of a library function, whose error is relative to its size plus `floor`."""
        return x


class Jitter(Steady):
    """Arithmetic on arrays of rank `rank`, whose results gain a leading axis of trials.

    Most trials are disturbed afresh at each step. The rest are pushed the same way every time, as a biased
    approximation or a state that has stopped changing would be.
    """

    def __init__(self, call: Call, rank: int, stores_narrow: bool = True) -> None:
        self._working, self._rank, self._arithmetic = call.accumulator, rank, call.arithmetic
        coarser = call.dtype.unit > call.accumulator.unit and call.arithmetic.intermediates != "wide"
        self._stored = call.dtype if coarser and stores_narrow else call.accumulator
        self._pool = np.empty((TRIALS, 0))
        self._step = self._site = 0

    def next_step(self) -> None:
        self._step += 1
        self._site = 0

    def matmul(self, a: Array, b: Array) -> Array:
        result = a @ b
        size = np.abs(self._first(result))
        summing = np.abs(self._first(a)) @ np.abs(self._first(b)) + np.sqrt(a.shape[-1]) * size
        loss = self._working.unit * summing + self._storing(size)
        if operands := self._arithmetic.operands:
            loss = loss + operands.unit * (np.sqrt(np.square(self._first(a)) @ np.square(self._first(b))) + size)
        return self._disturbed(result, loss)

    def rounded(self, x: Array) -> Array:
        return self._disturbed(x, self._storing(np.abs(self._first(x))))

    def approximated(self, x: Array, floor: float = 0.0) -> Array:
        size = np.abs(self._first(x))
        stated = np.maximum((self._arithmetic.ulp or 0) * self._stored.unit * size, (self._arithmetic.abs or 0) / 2)
        return self._disturbed(x, FUNCTION * self._working.unit * (size + floor) + stated + self._storing(size))

    def radius(self, trials: Array, result: Array) -> Array:
        """How far a correct kernel may be from `result`, going by where the trials ended."""
        change = np.broadcast_to(trials - result, (TRIALS, *result.shape))
        return np.asarray(_MARGIN * np.sqrt(np.einsum("t...,t...->...", change, change) / TRIALS))

    def _first(self, x: Array) -> Array:
        return x[0] if x.ndim > self._rank else x

    def _storing(self, size: Array) -> Array:
        return self._stored.unit * (size + self._stored.tiny * (size > 0))

    def _disturbed(self, x: Array, loss: Array) -> Array:
        count = loss.size
        if self._pool.shape[1] < count + _SPARE:
            uniform = (words(1, TRIALS * (count + _SPARE)) >> np.uint64(11)) * 2.0**-52 - 1
            self._pool = np.sqrt(3) * uniform.reshape(TRIALS, -1)
            self._pool[-1] = 1
        self._site += 1
        steady = self._site * 389 % _SPARE
        fresh = (steady + self._step * 1511) % _SPARE
        pushes = np.concatenate(
            [self._pool[:_FRESH, fresh : fresh + count], self._pool[_FRESH:, steady : steady + count]]
        )
        return x + pushes.reshape(TRIALS, *loss.shape) * np.where(loss < np.inf, loss, 0.0)
