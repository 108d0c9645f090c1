"""Running the engine again: on fresh inputs, and on other forms of the failing case."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from vxcheck.ir.graph import Graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.diagnose.observation import BOUND_WORK, Budget, Observation
from vxcheck.verdict.diagnose.variant import FaultSite, Inputs

MOST_CALLS = 24
"""The most calls of the engine for one failure."""
_LEAST_SPAN = 32
"""Fresh integers are drawn from a range of at least this many values."""


def data_inputs(failure: Observation) -> list[str]:
    """The inputs that hold data, whose values may change: not indices, scales, limits, masks or coordinates."""
    is_data: dict[str, bool] = {}
    for site in failure.sites:
        for position in site.given:
            name = site.node.inputs[position]
            is_data[name] = is_data.get(name, True) and _holds_data(site, position)
    return [name for name, tensor in failure.inputs.items() if is_data.get(name) and tensor.data.size]


def _holds_data(site: FaultSite, position: int) -> bool:
    operand, first = site.op.operand(position), site.given[0]
    is_parameter = operand.name.endswith(("_zero_point", "_scale", "_mask"))
    if operand.types.index or is_parameter:
        return False
    shape = site.shape(position)
    alike = operand.types == site.op.operand(first).types and not (operand.optional and not shape)
    return position in (first, site.op.weights) or alike or (bool(shape) and len(shape) == len(site.shape(first)))


def redrawn(tensor: Tensor, rng: np.random.Generator) -> Tensor:
    """Random finite values of the same size and signs as the tensor's, so that they stay in the op's domain."""
    dtype, shape = tensor.dtype, tensor.shape
    if dtype.kind == "bool":
        return Tensor(np.asarray(rng.random(shape) < 0.5))
    if dtype.is_float:
        values = tensor.data.astype(np.float64)
        sizes = np.abs(values[np.isfinite(values) & (np.abs(values) >= dtype.tiny)])
        size = float(np.median(sizes)) if sizes.size else 1.0
        fresh = rng.uniform(0.1, 1, shape) * min(2 * size, sizes.max(initial=size))
        fresh *= rng.choice((-1, 1), shape) if (values < 0).any() else 1
        return Tensor(dtype.store(fresh), tensor.quant)
    low, high = int(tensor.data.min()), int(tensor.data.max())
    if high - low < _LEAST_SPAN:
        low, high = max(low - _LEAST_SPAN * (low < 0), dtype.min), min(high + _LEAST_SPAN, dtype.max)
    whole = np.asarray(rng.integers(low, high, shape, dtype.wide, endpoint=True))
    # A divisor must not become zero.
    return Tensor(dtype.store(whole if (tensor.data == 0).any() else np.where(whole, whole, high or low)), tensor.quant)


def spread_out(tensor: Tensor, rng: np.random.Generator) -> Tensor:
    """Random values that are independent of the tensor's own: normal floats, or integers of up to 8 bits."""
    dtype = tensor.dtype
    if dtype.is_float:
        return Tensor(dtype.store(rng.standard_normal(tensor.shape)), tensor.quant)
    if dtype.is_integer:
        low, high = max(dtype.min, -128), min(dtype.max, 127 if dtype.min else 255)
        # Each row or channel has a range of its own, so that only some of their sums overflow or saturate.
        reach = rng.uniform(
            0.2, 1, [n if axis < min(2, len(tensor.shape) - 1) else 1 for axis, n in enumerate(tensor.shape)]
        )
        whole = np.rint(rng.uniform(low, high, tensor.shape) * reach)
        return Tensor(dtype.store(np.where(whole, whole, 1)), tensor.quant)
    return redrawn(tensor, rng)


class Retests:
    """Each method gives None where there is no answer: no engine, no budget, or a case that either side refuses."""

    def __init__(self, failure: Observation) -> None:
        self.failure, self.budget = failure, Budget(failure.reference)
        self.calls = MOST_CALLS if failure.trial.engine else 0
        self.rng = np.random.default_rng(0)

    @property
    def possible(self) -> bool:
        return self.calls > 0 and self.budget.runs > BOUND_WORK

    def run(self, inputs: Inputs, graph: Graph | None = None, name: str = "") -> Observation | None:
        """The failing case with some `inputs` replaced, or another graph and its output `name`."""
        failure, engine = self.failure, self.failure.trial.engine
        graph, name = graph or failure.graph, name or failure.name
        if engine is None or not self.calls or not self.budget.afford(BOUND_WORK + 1):
            return None
        inputs = {each: inputs.get(each) or failure.inputs[each] for each in graph.inputs}
        graph = graph._replace(constants={each: inputs[each] for each in graph.constants if each in inputs})
        try:
            reference = evaluate(graph, inputs, True)
            self.calls -= 1
            output = (engine(reference.graph, inputs) or ())[reference.graph.outputs.index(name)]
        except Exception:
            return None
        value = reference.values[name]
        if output is None or output.dtype != value.type.dtype.numpy:
            return None
        trial = failure.trial._replace(graph=reference.graph, inputs=inputs, reference=reference)
        actual, stated = Tensor(output, value.type.quant), failure.expected.tolerance
        expected = failure.expecting(value, name=name)
        if not value.data.size or (expected.counted is not None and not expected.counted.any()):
            return None
        if stated.kind == "limits" and not compare(actual, expected).passed:
            expected = failure.expecting(value, stated, name)
        return Observation(trial, actual, expected)

    def passes(self, inputs: Inputs, graph: Graph | None = None, name: str = "") -> bool | None:
        found = self.run(inputs, graph, name)
        if found is None or found.stats.inconclusive or (found.stats.passed and not self.repeats):
            return None
        return found.stats.passed

    def nearly_passes(self, inputs: Inputs) -> bool | None:
        """Whether a run has no gross error. Slight ones may remain, since they can have another cause."""
        found = self.run(inputs)
        if found is None or found.stats.inconclusive or not self.repeats:
            return None
        return found.stats.passed or (found.sample is not None and not found.sample.gross)

    @cached_property
    def repeats(self) -> bool:
        """Whether the case fails again. If not, that another case passes shows nothing."""
        self.calls += 1
        self.budget.runs += BOUND_WORK + 1
        again = self.run({})
        return again is not None and not again.stats.passed

    @cached_property
    def data(self) -> dict[str, Tensor]:
        return {name: self.failure.inputs[name] for name in data_inputs(self.failure)}

    @cached_property
    def fresh(self) -> Observation | None:
        """The same case on other values."""
        return self.draw()

    def draw(self) -> Observation | None:
        if not self.possible or not self.data:
            return None
        return self.run({name: redrawn(tensor, self.rng) for name, tensor in self.data.items()})

    @cached_property
    def unlike(self) -> Observation | None:
        """The same case on values of another size and sign, for when values like its own all give one result."""
        return self.fresh and self.run({name: spread_out(tensor, self.rng) for name, tensor in self.data.items()})

    @property
    def needs_its_values(self) -> bool:
        """Whether fresh values pass, or at least lose the gross errors."""
        fresh, sample = self.fresh, self.failure.sample
        return bool(
            fresh and (fresh.stats.passed or (sample and sample.gross and fresh.sample and not fresh.sample.gross))
        )

    def replaced(self, values: dict[str, Array]) -> dict[str, Tensor]:
        inputs = self.failure.inputs
        return {name: Tensor(inputs[name].dtype.store(data), inputs[name].quant) for name, data in values.items()}
