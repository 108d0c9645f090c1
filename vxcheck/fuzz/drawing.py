"""Drawing a case for the fuzzer, with each choice filed under the place in the code that made it.

Filed so, one choice can be changed while the others keep their meaning, and the fuzzer can learn which choices lead
to cases that an engine declines.
"""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any, NamedTuple

from vxcheck.fuzz.draw_quantised import quantise_sample
from vxcheck.ir import registry
from vxcheck.ir.declare import Op
from vxcheck.ir.draw import Draw, T, as_graph, opset_for
from vxcheck.ir.graph import Graph
from vxcheck.spec.case import Case
from vxcheck.spec.write import case_of
from vxcheck.tensor.dtypes import INT32, DType
from vxcheck.tensor.generate import Random, generate, seed_of
from vxcheck.tensor.tensor import Tensor

Decision = tuple[int, int]
"""A place in the code, and the value chosen there."""
Choices = Mapping[int, Sequence[int]]
"""The values chosen at each place, in order."""
SEEDS = 0x10000
"""A choice among this many values is a tensor's seed, and no value of it is simpler than another."""
_FAVOURED = {"int32": 4, "float16": 2, "int8": 2, "uint8": 2}
_REDRAWS = 30


class Version(NamedTuple):
    """Names one declaration of an op, in a form that can be sent to a worker."""

    name: str
    since: int

    @property
    def op(self) -> Op:
        return registry.lookup(self.name, self.since)


class Drawn(NamedTuple):
    """One node and its inputs."""

    graph: Graph
    inputs: Mapping[str, Tensor]
    const: bool = False
    """Whether every input but the first is a constant, as in a model."""

    @property
    def op(self) -> Op:
        return registry.lookup(self.graph.nodes[0].op, self.graph.opset)

    @property
    def constants(self) -> dict[str, Tensor]:
        return dict(list(self.inputs.items())[1:]) if self.const else {}

    def case(self) -> Case:
        graph = self.graph._replace(constants=self.constants)
        return case_of("drawn", graph, self.inputs, dict.fromkeys(graph.outputs, "reference"))


class Recorder(Draw):
    """Draws afresh, taking each step of `avoid` with the chance given there, or replays `choices`.

    A `plain` draw varies little but the dtype and quantisation, to find something that an engine runs at all.
    """

    def __init__(
        self,
        op: Op,
        seed: int = 0,
        avoid: Mapping[Decision, float] | None = None,
        choices: Choices | None = None,
        plain: bool = False,
    ) -> None:
        super().__init__(op, seed)
        self.made: dict[int, list[int]] = {}
        self.counts: dict[int, int] = {}
        """The most values that each place had to choose from."""
        self._avoid, self._given, self._plain = avoid, choices, plain
        self._subject = 0
        # In half of the cases, corners that are rare by themselves meet.
        self._bold = self._random.random() < 0.5

    def drawn(self) -> Drawn:
        sample = self.op.draw(self)
        if self._choose(2, lambda: int(self._random.random() < (0.5 if self._plain else 0.2))):
            sample = quantise_sample(self, sample) or sample
        graph, inputs = as_graph(self.op, sample, opset_for(self.op))
        return Drawn(graph, inputs, len(inputs) > 1 and super().flag(0.25))

    @property
    def steps(self) -> list[Decision]:
        """The distinct steps taken, seeds aside."""
        return [(at, value) for at, values in self.made.items() if self.counts[at] < SEEDS for value in set(values)]

    def _place(self) -> int:
        """The call stack inside `drawn`, as a number that is the same in every process."""
        place, frame = self._subject, sys._getframe(2)
        while frame.f_code is not _ROOT and frame.f_back:
            place = hash((place, _position(frame)))
            frame = frame.f_back
        return hash((place, _position(frame)))

    def _choose(self, count: int, fresh: Callable[[], int]) -> int:
        place = self._place()
        made = self.made.setdefault(place, [])
        if self._given is None:
            value = fresh()
            for _ in range(_REDRAWS if self._avoid else 0):
                if not self._avoid or self._random.random() < self._avoid.get((place, value), 1):
                    break
                value = fresh()
        else:
            given = self._given.get(place, ())
            value = min(given[len(made)], count - 1) if len(made) < len(given) else 0
        made.append(value)
        self.counts[place] = max(count, self.counts.get(place, 0))
        return value

    def flag(self, chance: float = 0.5) -> bool:
        bold = 0.5 if self._bold and 0.1 <= chance < 0.5 else chance
        return super().flag(chance / 4 if self._plain else bold)

    def choice(self, options: Sequence[T]) -> T:
        def fresh() -> int:
            return 0 if self._plain and self._random.random() < 0.6 else self._random.randrange(len(options))

        return options[self._choose(len(options), fresh)]

    def options(self, *names: str) -> dict[str, Any]:
        chosen: dict[str, Any] = {}
        for name in names:
            self._subject = zlib.crc32(name.encode())
            attribute = self.op.attributes[name]
            if attribute.required or self.flag(0.7):
                # The order in an annotation can depend on which equal one `typing` met first in this process.
                others = sorted((value for value in attribute.choices if value != attribute.default), key=str)
                chosen[name] = self.choice([value for value in attribute.choices if value not in others] + others)
        self._subject = 0
        return chosen

    def _pick_dtype(self, options: Sequence[DType], common: int) -> int:
        """The types that kernels are most often written for come up most."""
        weights = [_FAVOURED.get(dtype.name, 1 if i < common else 0.05) for i, dtype in enumerate(options)]
        weights[0] = max(sum(weights[1:]) * (0.4 if INT32 in options else 1.2), 1)
        return self._random.choices(range(len(options)), weights)[0]

    def tensor(
        self,
        shape: Sequence[int],
        dtype: DType,
        low: float | None = None,
        high: float | None = None,
        special: bool = False,
    ) -> Tensor:
        """Where any value is allowed, integers often use all their bits, which a detour through floats loses."""
        if special and dtype.is_integer and low is None and high is None and self.flag(0.6):
            self._tensors += 1
            return Tensor(generate(Random(), seed_of(self.integer(0, SEEDS - 1), self._tensors), dtype, tuple(shape)))
        return super().tensor(shape, dtype, low, high, special)


_ROOT = Recorder.drawn.__code__
_POSITIONS: dict[int, tuple[CodeType, list[int]]] = {}


def _position(frame: FrameType) -> int:
    """The line and column of a frame's call. `f_lasti` alone shifts as the interpreter specialises the code."""
    code = frame.f_code
    if id(code) not in _POSITIONS:
        _POSITIONS[id(code)] = code, [hash(tuple(n or 0 for n in position)) for position in code.co_positions()]
    return _POSITIONS[id(code)][1][frame.f_lasti // 2]
