"""Drawing valid cases for an op.

Every decision is one small integer, and 0 is always the simplest. So a case can be replayed from its choices, and
shrunk or varied by changing them, with no shrinker for each op.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import INT64, DType
from vxcheck.tensor.generate import Random, generate, seed_of, words
from vxcheck.tensor.tensor import Tensor, TensorType

if TYPE_CHECKING:
    from vxcheck.ir.declare import Op

T = TypeVar("T")
_AROUND_WIDTHS = (7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65)
SIZE, COUNT, RANK, SEED = "size", "count", "rank", "seed"
"""The kinds of choice that the fuzzer mutates in special ways."""
_NARROW = ("float8_e4m3fn", "float8_e5m2")


class Sample(NamedTuple):
    inputs: Sequence[Tensor | None]
    attrs: Mapping[str, Any] = {}
    """None leaves an attribute out."""
    outputs: int | None = None
    """How many outputs to ask for, if not the least."""
    declared: Sequence[TensorType | None] = ()
    """Output types that the case must state."""


Drawer = Callable[["Draw"], Sample]


class Choice(NamedTuple):
    question: str
    """What was asked for, such as `size`."""
    value: int
    options: int
    """How many values there were to choose from. The fuzzer stretches a length by giving it a value past them."""

    def among(self, options: int) -> int:
        """The value, where the question now has that many answers."""
        return self.value if self.value >= self.options else min(self.value, options - 1)


class ChoiceReplay:
    """Answers each question with the next unused choice that answered the same one.

    So when a changed choice adds or drops questions, those that follow still get their own answers.
    """

    def __init__(self, choices: Sequence[Choice]) -> None:
        self.unused: list[Choice | None] = list(choices)
        self._next = 0

    def take(self, question: str) -> Choice | None:
        for position in chain(range(self._next, len(self.unused)), range(self._next)):
            if (choice := self.unused[position]) and choice.question == question:
                self.unused[position], self._next = None, position + 1
                return choice
        return None


class Draw:
    def __init__(self, op: Op, seed: int, replay: Sequence[Choice] | None = None) -> None:
        self.op = op
        self.choices: list[Choice] = []
        self.replay = None if replay is None else ChoiceReplay(replay)
        self._random = random.Random(seed)
        self._tensors = 0

    def _choose(self, question: str, options: int, fresh: Callable[[], int]) -> int:
        value = self._answer(question, options, fresh)
        self.choices.append(Choice(question, value, options))
        return value

    def _answer(self, question: str, options: int, fresh: Callable[[], int]) -> int:
        if self.replay is None:
            return fresh()
        return choice.among(options) if (choice := self.replay.take(question)) else 0

    def _uniform(self, question: str, low: int, high: int) -> int:
        return low + self._choose(question, high - low + 1, lambda: self._random.randint(0, high - low))

    def integer(self, low: int, high: int) -> int:
        """From `low`, the simplest, to `high` inclusive. The fuzzer may go a little higher with a count from 1."""
        return self._uniform(COUNT if low == 1 else "integer", low, high)

    def flag(self, chance: float = 0.5) -> bool:
        return bool(self._choose(f"flag {chance}", 2, lambda: int(self._flag(chance))))

    def _flag(self, chance: float) -> bool:
        return self._random.random() < chance

    def choice(self, options: Sequence[T]) -> T:
        """One of `options`, the simplest first."""
        return options[self._choose(f"choice of {len(options)}", len(options), lambda: self._pick(options))]

    def _pick(self, options: Sequence[Any]) -> int:
        return self._random.randint(0, len(options) - 1)

    def size(self, high: int = 65, low: int = 1) -> int:
        """A length that the op leaves free: mostly small, and at most `high` unless the fuzzer stretches it."""
        return low + self._choose(SIZE, high - low + 1, lambda: self._pick_size(low, high) - low)

    def _pick_size(self, low: int, high: int) -> int:
        wide = [n for n in _AROUND_WIDTHS if low <= n <= high]
        if wide and self._random.random() < 0.3:
            return self._random.choice(wide)
        return low + self._random.randint(0, min(high - low, 5))

    def shape(self, low: int = 0, high: int = 4, elements: int = 1200, empty: bool = False) -> tuple[int, ...]:
        """A shape of rank `low` to `high`. With `empty`, an axis is sometimes 0."""
        sizes = []
        for _ in range(self._uniform(RANK if low < high >= 4 else "low rank", low, high)):
            sizes.append(self.size(max(1, min(65, elements))))
            elements //= sizes[-1]
        if empty and sizes and self.flag(0.04):
            sizes[self.integer(0, len(sizes) - 1)] = 0
        return tuple(reversed(sizes))

    def broadcastable(self, shape: Sequence[int]) -> tuple[int, ...]:
        """A shape that broadcasts to `shape`."""
        if not self.flag():
            return tuple(shape)
        return tuple(1 if self.flag(0.4) else n for n in shape[self.integer(0, len(shape)) :])

    def axis(self, rank: int) -> int:
        """An axis, counted from either end."""
        return self.integer(0, rank - 1) - rank * self.flag(0.3)

    def permutation(self, count: int) -> list[int]:
        rest = list(range(count))
        return [rest.pop(self.integer(0, len(rest) - 1)) for _ in range(count)]

    def dtype(self, operand: int = 0) -> DType:
        """A dtype for that operand: its default half of the time, and rarely one that few engines have."""
        allowed = self.op.operand(operand).types.allowed
        common = [t for t in allowed if t.native or t is dtypes.BFLOAT16] or list(allowed)
        options = common + [t for t in allowed if t not in common and (t.is_integer or t.name in _NARROW)]
        return options[self._choose("dtype", len(options), lambda: self._pick_dtype(options, len(common)))]

    def _pick_dtype(self, options: Sequence[DType], common: int) -> int:
        chance = self._random.random()
        return 0 if chance < 0.5 else self._random.randrange(common if chance < 0.97 else len(options))

    def options(self, *names: str) -> dict[str, Any]:
        """Values for those enum and flag attributes. One that has a default is often left out."""
        attributes = (self.op.attributes[name] for name in names)
        return {a.name: self.choice(a.choices) for a in attributes if a.required or self.flag(0.7)}

    def tensor(
        self,
        shape: Sequence[int],
        dtype: DType,
        low: float | None = None,
        high: float | None = None,
        special: bool = False,
    ) -> Tensor:
        """Values from `low` to `high`. With `special`, now and then the type's edges, infinities and NaN."""
        seed, shape = self._seed(), tuple(shape)
        if special and self.flag(0.2):
            data = generate(Random("edges", low, high), seed, dtype, shape)
            if dtype.has_inf and low is None and high is None and self.flag():
                pick = words(seed + 1 & (1 << 64) - 1, data.size).reshape(shape) % np.uint64(16)
                for code, value in enumerate((np.nan, np.inf, -np.inf)):
                    data[pick == code] = value
            return Tensor(data)
        style = self._uniform("reach", 0, 2)
        reach = (4, 1, 8)[style] if dtype.is_float else (4, 20, 100)[style]
        bottom = max(dtype.min, min(-reach, high - reach) if high is not None else -reach) if low is None else low
        top = min(dtype.max, max(reach, bottom + reach)) if high is None else high
        if dtype.is_float and style == 0 and np.ceil(bottom) < np.floor(top):
            # Whole numbers make a shrunk case easy to read.
            whole = generate(Random("uniform", np.ceil(bottom), np.floor(top)), seed, INT64, shape)
            return Tensor(dtype.store(whole.astype(np.float64)))
        return Tensor(generate(Random("uniform", bottom, top), seed, dtype, shape))

    def _seed(self) -> int:
        self._tensors += 1
        return seed_of(self._uniform(SEED, 0, 0xFFFF), self._tensors)

    @staticmethod
    def given(values: Any, dtype: DType = INT64) -> Tensor:
        """A tensor of these values, such as sizes or axes."""
        return Tensor(dtype.store(np.asarray(values, dtype.wide)))


def as_graph(op: Op, sample: Sample, opset: int) -> tuple[Graph, dict[str, Tensor]]:
    """A sample as the graph and inputs of a case."""
    names = ["" if tensor is None else f"input_{i}" for i, tensor in enumerate(sample.inputs)]
    while names and not names[-1]:
        names.pop()
    inputs = {name: tensor for name, tensor in zip(names, sample.inputs) if tensor is not None}
    attrs = {key: op.convert_attribute(key, value, opset) for key, value in sample.attrs.items() if value is not None}
    count = sample.outputs or op.least_outputs
    outputs = tuple(f"output_{i}" for i in range(count)) if count else ("output_*",)
    types = {f"output_{i}": declared for i, declared in enumerate(sample.declared) if declared}
    return Graph((Node(op.name, tuple(names), outputs, attrs),), tuple(inputs), outputs, types, opset=opset), inputs


def opset_for(op: Op) -> int:
    """The opset to draw `op` at: the nearest to the default that has all its features."""
    from vxcheck.ir import registry

    later = [version.since for version in registry.versions(op.name) if version.since > op.since]
    return min([max(registry.default_opset(op.name), op.since, *op.added.values()), *(since - 1 for since in later)])


def elementwise(
    operands: int = 1, low: float | None = None, high: float | None = None, **attrs: Sequence[Any]
) -> Drawer:
    """Operands of one dtype that broadcast together, and for each of `attrs` one of the values listed."""

    def draw(d: Draw) -> Sample:
        dtype, shape = d.dtype(), d.shape(empty=True)
        shapes = [d.broadcastable(shape) if operands > 1 else shape for _ in range(operands)]
        inputs = [d.tensor(each, dtype, low, high, special=True) for each in shapes]
        return Sample(inputs, {name: d.choice(values) for name, values in attrs.items()})

    return draw
