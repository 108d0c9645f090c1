"""What the recurrent ops share. Here a sequence is row-major [T, B, features]."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw
from vxcheck.ir.value import Bound, Value
from vxcheck.ops.timvx.family import draw_float
from vxcheck.ops.timvx.whcn import reshape, shown, swap
from vxcheck.reference.apply import Builder
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.generate import words
from vxcheck.tensor.tensor import Tensor

Activation = Literal["tanh", "sigmoid", "relu", "relu6", "hardsigmoid", "none"]
Step = Callable[[Builder, Value, Sequence[Value]], list[Value]]
"""The next states, from one time step's input and the states before it."""

_ONNX_NAMES = {"tanh": "Tanh", "sigmoid": "Sigmoid", "relu": "Relu", "hardsigmoid": "HardSigmoid", "none": "Affine"}
_SLOPES = {"hardsigmoid": (0.2, 0.5), "none": (1.0, 0.0)}
_TRIALS = 12


def activations(*names: str) -> dict[str, Any]:
    """The attributes that give an ONNX recurrent op these activations. It has no relu6."""
    slopes = [_SLOPES[name] for name in names if name in _SLOPES]
    return {
        "activations": [_ONNX_NAMES[name] for name in names],
        "activation_alpha": [alpha for alpha, _ in slopes] or None,
        "activation_beta": [beta for _, beta in slopes] or None,
    }


def activate(ops: Builder, x: Value, name: str) -> Value:
    if name == "relu6":
        return ops.Clip(x, 0, 6)
    return x if name == "none" else getattr(ops, _ONNX_NAMES[name])(x)


def shaped(name: str, x: Value | None, *sizes: int) -> Value:
    """`x`, which must be there and have that row-major shape."""
    require(x is not None, f"the input '{name}' cannot be skipped")
    assert x is not None
    require(x.shape == sizes, f"{name} must be {list(sizes[::-1])}, not {shown(x)}")
    return x


def or_zeros(ops: Builder, name: str, x: Value | None, like: Value, *sizes: int) -> Value:
    return ops.constant(np.zeros(sizes), like.dtype) if x is None else shaped(name, x, *sizes)


def stacked(ops: Builder, parts: Sequence[Value]) -> Value:
    """The gates' tensors joined, under an axis for one direction."""
    return ops.Unsqueeze(ops.Concat(*parts, axis=0) if parts[1:] else parts[0], [0])


def time_first(ops: Builder, x: Value, time_major: bool) -> Value:
    """Turns a batch-major sequence into a time-major one, and back."""
    require(x.ndim == 3, f"x must be {'[I,B,T]' if time_major else '[I,T,B]'}, not {shown(x)}")
    return x if time_major else swap(ops, x, 0, 1)


def returned(
    ops: Builder, sequence: Value, last: Value, whole: bool, time_major: bool, call: Call, at: int = 0
) -> Value:
    """The sequence, or only its last step, which has a time axis of length 1 if output `at` is declared so."""
    if whole:
        return time_first(ops, sequence, time_major)
    declared = call.declared_type(at)
    if declared and declared.shape is not None and len(declared.shape) == 3:
        return ops.Unsqueeze(last, [0 if time_major else 1])
    return last


def one_direction(ops: Builder, outputs: Sequence[Value]) -> list[Value]:
    """The sequence and the last states of an ONNX recurrent op, without their direction axis."""
    sequence, *states = outputs
    return [ops.Squeeze(sequence, [1]), *(ops.Squeeze(state, [0]) for state in states)]


def unroll(ops: Builder, step: Step, x: Value, states: Sequence[Value], backward: bool) -> list[Value]:
    """The first state at every time step, and the last states, for cells that ONNX has no op for."""
    inputs = [reshape(ops, part, x.shape[1:]) for part in ops.Split(x, [1] * x.shape[0], axis=0, outputs=x.shape[0])]
    advance = _RecurrentStep(step, states) if ops.bounds else step
    history = []
    for each in reversed(inputs) if backward else inputs:
        states = advance(ops, each, states)
        history.append(ops.Unsqueeze(states[0], [0]))
    return [ops.Concat(*(history[::-1] if backward else history), axis=0), *states]


class _RecurrentStep:
    """A step whose bounds stay tight over a long sequence, where intervals would grow exponentially.

    Each step is bounded as if its states were exact. What the states carry is statistical: four times the RMS change
    over runs in which every earlier step was off by all of its own bound, in a random direction.
    """

    def __init__(self, step: Step, states: Sequence[Value]) -> None:
        self._step = step
        self._draws = 0
        self._trials = [self._disturbed(state.data, _radius(state)) for state in states]

    def _disturbed(self, data: Array, radius: Array) -> Array:
        self._draws += 1
        coins = words(self._draws, _TRIALS * radius.size).reshape(_TRIALS, *radius.shape) >> np.uint64(63)
        return np.asarray(data + np.where(coins, radius, -radius))

    def __call__(self, ops: Builder, x: Value, states: Sequence[Value]) -> list[Value]:
        results = self._step(ops, x, [replace(state, bound=None) for state in states])
        # The trials run side by side, as a larger batch.
        starts = [Value(trial.reshape(-1, trial.shape[-1]), x.dtype) for trial in self._trials]
        ends = self._step(Builder(), Value(np.tile(x.data, (_TRIALS, 1)), x.dtype), starts)
        for i, (result, end) in enumerate(zip(results, ends)):
            own, trials = _radius(result), end.data.reshape(_TRIALS, *result.shape)
            radius = own + 4 * np.sqrt(np.mean((trials - result.data) ** 2, axis=0))
            radius = np.where(np.isfinite(result.data), np.nan_to_num(radius, nan=np.inf, posinf=np.inf), 0.0)
            result.bound = Bound(result.data - radius, result.data + radius)
            self._trials[i] = self._disturbed(trials, own)
        return results


def _radius(x: Value) -> Array:
    low, high = x.span()
    return np.asarray(np.maximum(high - x.data, x.data - low))


class NetworkDraw:
    """Draws the sizes of a network, and tensors that keep it stable."""

    def __init__(self, d: Draw) -> None:
        self._d, self._dtype = d, draw_float(d)
        self.steps, self.batch, self.width, self.units = d.size(5), d.size(3), d.size(9), d.size(9)

    def values(self, *shape: int) -> Tensor:
        return self._d.tensor(shape, self._dtype, -1, 1)

    def maybe(self, *shape: int) -> Tensor | None:
        return self.values(*shape) if self._d.flag(0.6) else None

    def weights(self, *shape: int) -> Tensor:
        return self._d.tensor(shape, self._dtype, -0.9 / shape[-1] ** 0.5, 0.9 / shape[-1] ** 0.5)

    def sequence(self, time_major: bool) -> Tensor:
        return self.values(*((self.steps, self.batch) if time_major else (self.batch, self.steps)), self.width)
