"""Drawing a case for the fuzzer: afresh, as a variation of an earlier one, or again from its choices."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from vxcheck.errors import InputError, Rejected
from vxcheck.fuzz import graphs, lengths, values
from vxcheck.fuzz.draw_quantised import quantise_sample
from vxcheck.fuzz.drawn import Drawn, Version
from vxcheck.ir.declare import Op
from vxcheck.ir.draw import SEED, SIZE, Choice, Draw, Sample, T, as_graph, opset_for
from vxcheck.ir.graph import Node
from vxcheck.ir.traits import Trait
from vxcheck.ops.fusions import LAYERS
from vxcheck.spec.select import Filter
from vxcheck.tensor import generate
from vxcheck.tensor.dtypes import INT32, DType
from vxcheck.tensor.tensor import Tensor

Choices = Sequence[Choice]
Decision = tuple[str, str, int]
"""A choice as the search learns from it: the last other question before it, its question, and its value."""
_FAVOURED = {"int32": 4, "float16": 2, "int8": 2, "uint8": 2}
_REDRAWS = 30
_MOST_ELEMENTS = 400_000
_LONGEST_IF_COSTLY = 300
_STRETCHED_SHARE = 0.25
_ATTEMPTS, _ATTEMPTS_FOR_ATTRIBUTES = 30, 200


class Scope(NamedTuple):
    """What the command line holds every draw to."""

    partners: frozenset[str] = frozenset()
    """The ops that may be drawn as neighbours."""
    only: Filter = Filter()

    def admits(self, drawn: Drawn) -> bool:
        return not any(self.only) or self.only.admits(drawn.case())


class CaseKind(NamedTuple):
    """What an engine is most often particular about."""

    dtype: DType | None
    quantised: bool


class Ticket(NamedTuple):
    """All that a worker needs to draw a case."""

    version: Version
    seed: int
    avoid: Mapping[Decision, float] = {}
    """The chance with which each of these is kept, once drawn."""
    deadly: Sequence[frozenset[Decision]] = ()
    """A case with all the decisions of one of these is drawn again."""
    plain: bool = False
    """Vary little but the dtype and quantisation, to find something that the engine runs at all."""
    like: CaseKind | None = None
    parent: Choices | None = None
    """The case to vary."""
    constants: Sequence[int] = ()
    """Numbers that the kernel's code compares with."""


class _TooLarge(Exception):
    pass


class FuzzDraw(Draw):
    """Without a ticket it replays `choices`. With one, it makes a share `change` of them anew, and any they lack."""

    def __init__(
        self, op: Op, scope: Scope, choices: Choices | None, ticket: Ticket | None = None, change: float = 0
    ) -> None:
        super().__init__(op, ticket.seed if ticket else 0, choices)
        self.scope, self.ticket, self._change = scope, ticket, change
        self.decisions: set[Decision] = set()
        self.fresh: set[Decision] = set()
        """The decisions that were not taken over."""
        self._plain, self._like = bool(ticket and ticket.plain), ticket and ticket.like
        self._before = self._last = ""
        self._elements = 0
        self._style: values.Style = "usual"
        # In half of the cases, corners that are rare by themselves meet.
        self._bold = self._random.random() < 0.5

    def drawn(self) -> Drawn | None:
        """None if the choices give no valid case within the scope."""
        return self._unless_invalid(self._admitted)

    def outlined(self) -> bool:
        """Make only the choices of the op's own draw, which is quicker than the whole case."""
        return bool(self._unless_invalid(self._sample))

    def _admitted(self) -> Drawn | None:
        drawn = self._drawn()
        # Any length is valid, but a count or an attribute that was forced may not be.
        is_doubtful = self.scope.only.attrs or any(c.value >= c.options and c.question != SIZE for c in self.choices)
        return drawn if self.scope.admits(drawn) and (not is_doubtful or drawn.evaluated()) else None

    def _unless_invalid(self, make: Callable[[], T]) -> T | None:
        try:
            return make()
        except _TooLarge:
            return None
        except (Rejected, InputError, LookupError, ValueError, ArithmeticError):
            if not self._is_forced:
                raise
            return None

    @property
    def _is_forced(self) -> bool:
        """Whether it holds a value that the op's own draw never meant to give."""
        return bool(self.scope.only.attrs) or any(choice.value >= choice.options for choice in self.choices)

    def _sample(self) -> tuple[Sample, bool]:
        """The op's own draw, and whether to quantise it."""
        # An op with an integer kernel of its own draws the quantisation that it needs.
        quantised = not self.op.integer_kernel and bool(self._choose("quantised", 2, self._pick_quantised))
        styles = list(values.STYLES)[: values.QUANTISED_STYLES if quantised else None]
        weights = [values.STYLES[style] for style in styles]
        self._style = styles[self._weighted("values", weights[:1] if self._plain else weights, len(styles))]
        return self._aimed(self.op.draw(self)), quantised

    def _drawn(self) -> Drawn:
        sample, quantised = self._sample()
        if quantised:
            sample = quantise_sample(self, sample, self._style == "limits") or sample
        drawn = Drawn(*as_graph(self.op, sample, opset_for(self.op)))
        neighbours = graphs.stages(self.op, self.scope.partners)
        often = self.op.traits & LAYERS or len(self.scope.partners) < 5
        if any(neighbours) and self._weighted("graph", [1] if self._plain else [3 if often else 20, 1], 2):
            drawn = graphs.fused(self, drawn, neighbours)
        # Runtimes fold only constants.
        const = self._weighted("const", [1, 4] if len(drawn.graph.nodes) > 1 else [3, 1], 2)
        return drawn._replace(const=bool(const) and len(drawn.inputs) > 1)

    def _aimed(self, sample: Sample) -> Sample:
        """With the attribute values that the user asked for, which the op's own draw may never give."""
        attrs = dict(sample.attrs)
        for name, allowed in self.scope.only.attrs.items():
            stated = {name: attrs[name]} if attrs.get(name) is not None else {}
            if not Filter((), {name: allowed}).admits_node(Node(self.op.name, (), (), stated), opset_for(self.op)):
                value = self.choice(allowed)
                is_spread = isinstance(attrs.get(name), tuple | list) and not isinstance(value, list)
                attrs[name] = [value] * len(attrs[name]) if is_spread else value
        return sample._replace(attrs=attrs)

    def _answer(self, question: str, options: int, fresh: Callable[[], int]) -> int:
        if question != self._last:
            self._before, self._last = self._last, question
        if question == SEED and self.ticket:
            return fresh()
        given = self.replay and self.replay.take(question)
        if given and not (self._change and self._random.random() < self._chance_of_change(given)):
            value = given.among(options)
        elif self.ticket:
            value = self._steered(fresh, self.ticket.avoid)
            self.fresh.add(self._decision(value))
        else:
            value = 0
        if question != SEED:
            self.decisions.add(self._decision(value))
        return value

    def _chance_of_change(self, given: Choice) -> float:
        if given.value >= given.options:
            # Long axes are slow, and must not breed.
            return 0.7 if given.value < 300 else 1
        return max(2 * self._change, 0.3) if given.question in (SIZE, "values") else self._change

    def _decision(self, value: int) -> Decision:
        return self._before, self._last, 8 + value.bit_length() if value > 8 and self._last != "dtype" else value

    def _steered(self, fresh: Callable[[], int], avoid: Mapping[Decision, float]) -> int:
        value = fresh()
        for _ in range(_REDRAWS if avoid else 0):
            if self._random.random() < avoid.get(self._decision(value), 1):
                break
            value = fresh()
        return value

    def _weighted(self, question: str, weights: Sequence[float], options: int) -> int:
        return self._choose(question, options, lambda: self._random.choices(range(len(weights)), weights)[0])

    def _pick_quantised(self) -> int:
        return self._like.quantised if self._like else int(self._random.random() < (0.5 if self._plain else 0.2))

    def _flag(self, chance: float) -> bool:
        if self._plain:
            return super()._flag(chance / 4 if chance <= 0.6 else chance)
        return super()._flag(0.5 if self._bold and 0.1 <= chance < 0.5 else chance)

    def _pick(self, options: Sequence[Any]) -> int:
        if self._like and isinstance(options[0], DType) and self._like.dtype in options:
            return options.index(self._like.dtype)
        return 0 if self._plain and self._random.random() < 0.6 else super()._pick(options)

    def _pick_size(self, low: int, high: int) -> int:
        return lengths.usual(self._random, low, high)

    def _pick_dtype(self, options: Sequence[DType], common: int) -> int:
        """The types that kernels are most often written for come up most."""
        if self._like and (self._like.quantised or self._like.dtype in options) and self._random.random() < 0.9:
            is_generic = self._like.quantised and options[0].is_float and not self.op.integer_kernel
            return 0 if is_generic or self._like.dtype not in options else options.index(self._like.dtype)
        weights = [_FAVOURED.get(dtype.name, 1 if i < common else 0.05) for i, dtype in enumerate(options)]
        weights[0] = max(sum(weights[1:]) * (0.4 if INT32 in options else 1.2), 1)
        return self._random.choices(range(len(options)), weights)[0]

    def options(self, *names: str) -> dict[str, Any]:
        chosen: dict[str, Any] = {}
        for name in names:
            attribute = self.op.attributes[name]
            # The order in an annotation can depend on which equal one `typing` met first in this process.
            others = sorted((value for value in attribute.choices if value != attribute.default), key=str)
            known = [value for value in attribute.choices if value not in others] + others
            left_out = [] if attribute.required else [len(known) * (3 if self._plain else 0.43)]
            weights = left_out + [1] * len(known)
            if (picked := self._weighted(name, weights, len(weights)) - len(left_out)) >= 0:
                chosen[name] = known[picked]
        return chosen

    def tensor(
        self,
        shape: Sequence[int],
        dtype: DType,
        low: float | None = None,
        high: float | None = None,
        special: bool = False,
    ) -> Tensor:
        if low is not None and high is not None and low > high:
            raise ValueError(f"no value lies from {low} to {high}")
        self._elements += math.prod(max(length, 1) for length in shape)
        if self._elements > _MOST_ELEMENTS:
            raise _TooLarge
        if self._style != "usual" and self._weighted("styled", [1, 3], 2):
            usual = super().tensor(shape, dtype, low, high).data
            return Tensor(values.restyled(self, self._style, usual, dtype, self._seed(), low, high, special))
        if special and dtype.is_integer and low is None and high is None and self.flag(0.6):
            # Integers that use all their bits, which a detour through floats loses.
            return Tensor(generate.generate(generate.Random(), self._seed(), dtype, tuple(shape)))
        return super().tensor(shape, dtype, low, high, special)


def draw(ticket: Ticket, scope: Scope) -> tuple[FuzzDraw, Drawn] | None:
    """The ticket's case, with the draw that made it; None if no case within the scope was found."""
    random, op = Random(ticket.seed), ticket.version.op
    attempts = _ATTEMPTS_FOR_ATTRIBUTES if scope.only.attrs else _ATTEMPTS
    stretches = 3 * (not ticket.plain and random.random() < _STRETCHED_SHARE)
    longest = _LONGEST_IF_COSTLY if Trait.COSTLY in op.traits else lengths.LONGEST
    for attempt in range(attempts):
        this = ticket._replace(seed=random.getrandbits(64))
        d = FuzzDraw(op, scope, ticket.parent, this, random.choice((0.05, 0.1, 0.2, 0.4)))
        if attempt < stretches:
            usual = d
            if not usual.outlined():
                continue
            # What the outline left unasked is taken from the parent, or drawn afresh.
            rest = filter(None, usual.replay.unused) if usual.replay else ()
            d = FuzzDraw(op, scope, [*lengths.stretched(usual.choices, random, longest, this.constants), *rest], this)
            d.fresh |= usual.fresh
        drawn = d.drawn()
        d.fresh &= d.decisions
        if drawn and (attempt > _ATTEMPTS / 2 or not any(each <= d.decisions for each in ticket.deadly)):
            return d, drawn
    return None


def replayed(version: Version, scope: Scope, choices: Choices) -> Drawn:
    drawn = FuzzDraw(version.op, scope, choices).drawn()
    assert drawn is not None
    return drawn
