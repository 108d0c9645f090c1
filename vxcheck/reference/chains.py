"""Bounds that need the whole graph: weights that an engine folds, and errors carried through many layers.

Limits carried from op to op forget signs, so they widen with every layer even where real errors do not. In a deep graph
a few disturbed copies therefore run beside the reference. Each op adds to them what it may lose itself, and a bound is
cut down to a multiple of how far they have strayed.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from vxcheck.bounds.rules import first
from vxcheck.ir.call import Call
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.apply import bound_of
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.generate import words

_WEIGHTED = frozenset({"Conv", "ConvTranspose", "Gemm", "MatMul"})
_MIXING = _WEIGHTED | {
    "Einsum", "GroupNormalization", "InstanceNormalization", "LayerNormalization", "LpNormalization", "LRN",
    "RMSNormalization", "Softmax", "LogSoftmax", "ReduceMean", "ReduceSum", "AveragePool", "GlobalAveragePool",
}  # fmt: skip
"""Each result of these takes in many errors, so that its own is near normal, and a few copies can measure it."""
_CONTINUOUS = _MIXING | {
    "Add", "Sub", "Mul", "Div", "Sum", "Mean", "Neg", "Abs", "Pow", "Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Max",
    "Min", "Clip", "Relu", "LeakyRelu", "PRelu", "Elu", "Selu", "Celu", "Gelu", "GeGLU", "Swish", "SwiGLU", "Mish",
    "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Softplus", "BatchNormalization", "MaxPool", "GlobalMaxPool",
    "ReduceMax", "Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Concat", "Slice", "Split",
    "Gather", "Pad", "Expand", "Where", "DepthToSpace", "SpaceToDepth",
}  # fmt: skip
"""A copy may miss a jump, so after any other op the copies start afresh from its whole bound."""
_DEEP = 4
"""With fewer mixing ops than this, the copies would cut nothing."""
_RANDOM, _SHARED = 8, 4
"""How many copies have errors of random sign, and how many have one shift or one gain for a whole tensor."""
_DEVIATIONS = 7


class Chain:
    """Follows the nodes of one graph, in order."""

    def __init__(self, graph: Graph) -> None:
        self._scaled = {
            name for node in graph.nodes if node.op in ("BatchNormalization", "Mul") for name in node.inputs
        }
        self._deep = sum(node.op in _MIXING for node in graph.nodes) >= _DEEP
        self._last_reader = {name: i for i, node in enumerate(graph.nodes) for name in node.inputs}
        self._strays: dict[str, list[Array]] = {}
        """For each tensor, each copy's distance from the reference."""
        self._position = 0

    def before(self, node: Node, call: Call) -> None:
        """An engine may fold the scale that follows into narrow weights, which rounds each of them again."""
        if node.op in _WEIGHTED and node.outputs[0] in self._scaled:
            for position, value in enumerate(call.operands[1:], 1):
                if value and value.bound is None and value.dtype.is_float and value.dtype.bits < 32:
                    radius = np.abs(value.data) * value.dtype.unit
                    call.operands[position] = Value(
                        value.data, value.dtype, Bound(value.data - radius, value.data + radius)
                    )

    def after(self, node: Node, call: Call, names: Sequence[str], values: Mapping[str, Value]) -> None:
        if self._deep and node.op in _CONTINUOUS and self._can_follow(call, [values[name] for name in names]):
            self._follow(node, call, names, values)
        for name in node.inputs:
            if self._last_reader.get(name) == self._position:
                self._strays.pop(name, None)
        self._position += 1

    @staticmethod
    def _can_follow(call: Call, results: Sequence[Value]) -> bool:
        inexact = [call.operand(position) for position in call.inexact]
        plain = all(value.dtype.is_float and not value.quantised for value in (*inexact, *results))
        return bool(inexact and call.op.error) and plain and [value.dtype for value in results] == call.result_dtypes

    def _follow(self, node: Node, call: Call, names: Sequence[str], values: Mapping[str, Value]) -> None:
        given = {i: self._strays.get(node.inputs[i]) or self._afresh(call, i, node.inputs[i]) for i in call.inexact}
        runs = [
            call.rerun([x + given[i][copy] if i in given else x for i, x in enumerate(call.inputs)])
            for copy in range(_RANDOM + _SHARED)
        ]
        own = self._own_errors(call, values[names[0]])
        for output, (name, result) in enumerate(zip(names, call.results)):
            if output and own is not None:
                continue
            strays = [run[output] - result for run in runs]
            if own is not None:
                strays = [stray + error for stray, error in zip(strays, own)]
            if all(np.isfinite(stray.sum()) for stray in strays):
                self._strays[name] = strays
                if node.op in _MIXING:
                    _cut(values[name], result, strays)

    def _own_errors(self, call: Call, value: Value) -> list[Array] | None:
        """What the op adds to each copy of its first result; None if it never rounds."""
        operands = [Value(x.data, x.dtype) if x and x.bound else x for x in call.operands]
        assert call.op.error
        bound = bound_of(Value(call.result, value.dtype), first(call.op.error(replace(call, operands=operands))))
        if bound is None:
            return None
        low, high = bound.hull()
        allowance = np.maximum(high - call.result, call.result - low)
        # An allowance is several standard deviations of the error, but the final rounding may be all lost.
        random = allowance / 3 + value.dtype.ulp(call.result) / 2 * (call.result != 0)
        return _disturbances(call.result, random, allowance / 2, self._position)

    def _afresh(self, call: Call, position: int, name: str) -> list[Array]:
        radius = call.radius(position)
        assert radius is not None
        self._strays[name] = _disturbances(call.inputs[position], radius, radius, (position + 1 << 32) + self._position)
        return self._strays[name]


def _disturbances(value: Array, random: Array, shared: Array, seed: int) -> list[Array]:
    bits = words(seed, value.size + 1)
    signs = [1 - 2.0 * (bits >> np.uint64(copy) & np.uint64(1)) for copy in range(_RANDOM + 2)]
    gain = shared * np.sign(value)
    # Shared errors may add up from op to op, or alternate.
    steady = [shared, gain, shared * signs[-2][-1], gain * signs[-1][-1]]
    return [random * sign[:-1].reshape(value.shape) for sign in signs[:_RANDOM]] + steady


def _cut(value: Value, centre: Array, strays: Sequence[Array]) -> None:
    if value.bound is None or not centre.size:
        return
    low, high = value.bound.hull()
    spread, width = np.sqrt(sum(stray**2 for stray in strays[:_RANDOM]) / _RANDOM), high - low
    # A few copies may all stray little by chance, so the tensor's usual share of the width is the least.
    shaped = np.isfinite(width) & (width > 0)
    if not shaped.any():
        return
    spread = np.maximum(spread, np.sqrt(np.mean((spread[shaped] / width[shaped]) ** 2)) * width)
    radius = _DEVIATIONS * spread + 2 * np.max(np.abs(strays[_RANDOM:]), 0)
    value.bound = Bound(
        np.fmax(value.bound.low, centre - radius), np.fmin(value.bound.high, centre + radius), value.bound.also
    )
