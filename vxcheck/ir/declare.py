"""Declaring an op. Its signature gives operands and attributes; its docstring is its documentation."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, TypeVar, Unpack, get_args

from vxcheck.errors import InputError, suggest
from vxcheck.ir.attributes import Attribute
from vxcheck.ir.dialect import Dialect, dialect_of
from vxcheck.ir.signature import EVERY, Types
from vxcheck.ir.traits import Trait
from vxcheck.tensor.dtypes import Array

if TYPE_CHECKING:
    from vxcheck.ir.call import Call, Noise, Rule, Split
    from vxcheck.ir.draw import Drawer

Body = TypeVar("Body", bound=Callable[..., Any])
DECLARED: dict[str, list[Op]] = {}
"""The versions of each op whose family has been imported, oldest first. Look ops up through `registry`."""
POSITIVE, FRACTION, UNIT = (0.0, math.inf), (0.0, 1.0), (-1.0, 1.0)
"""Common ranges of results."""


class Operand(NamedTuple):
    name: str
    types: Types
    optional: bool
    variadic: bool


class OpOptions(TypedDict, total=False):
    """What a declaration may add; `Op` explains each."""

    since: int
    outputs: str
    added: Mapping[str, int]
    undefined: Callable[[Call], Any]
    accumulate: Callable[[Call], Any]
    canonical: Callable[[Mapping[str, Any], list[Array], Sequence[Array]], list[Array]]
    stored: bool
    lossless: bool
    unwidened: bool
    traits: Trait
    weights: int
    range: tuple[float, float]
    noise: Callable[[Call], Noise | None]
    split: Callable[[Call], Split | None]
    floor: Callable[[Call], Array]
    integer_kernel: Callable[[Call], Sequence[Array] | None]


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    body: Callable[..., Any]
    draw: Drawer
    error: Rule | None
    """None for a composite, whose bound flows through its lowering."""
    since: int = 1
    """The first opset that this declaration is right for. It holds until the op's next declaration."""
    outputs: str = "Y"
    """Output names: `Indices?` is optional, and `parts*` is a run whose length the body decides."""
    added: Mapping[str, int] = field(default_factory=dict)
    """The opset that brought an attribute, an operand or a value (`mode=wrap`), where later than `since`."""
    undefined: Callable[[Call], Any] | None = None
    """A mask, or a list of them by output, of the elements that no tolerance counts."""
    accumulate: Callable[[Call], Any] | None = None
    """The integer accumulator of a quantised call, for fixed-point rounding rules; see `quantised`."""
    canonical: Callable[[Mapping[str, Any], list[Array], Sequence[Array]], list[Array]] | None = None
    """Puts an engine's outputs in the order of the reference's, given last, where the op leaves the order open."""
    stored: bool = False
    """The op works on stored values, so `quant` on its tensors does not make it compute on real ones."""
    lossless: bool = False
    """The body rounds nothing and exact operands give no bound, so it may be given float32 and float16 as they are."""
    unwidened: bool = False
    """The body's results round to the same values on operands as stored, so it gets those when no bound is wanted."""
    traits: Trait = Trait.NONE
    """A composite also has those of its lowering; see `Evaluation.traits`."""
    weights: int | None = None
    """The position of the operand that holds a layer's weights."""
    range: tuple[float, float] | None = None
    """The least and the most that the first result can be. No interval reaches past them."""
    noise: Callable[[Call], Noise | None] | None = None
    """The usual size of the op's own errors, where that is well within its rule's limit, as for a sum."""
    split: Callable[[Call], Split | None] | None = None
    """How a large call is cut into blocks; see `ir.split`. It reads no float operand's values."""
    floor: Callable[[Call], Array] | None = None
    """A radius that is cheap to find and never above the rule's, for a float first result of exact operands.

    A block of a large output that lies within it passes without the rule.
    """
    integer_kernel: Callable[[Call], Sequence[Array] | None] | None = None
    """The stored results of a quantised call as the op's own library computes them; None where it has no such kernel.

    A dialect's own are always accepted, and under `rounding: bit_exact` nothing else is.
    """

    @cached_property
    def dialect(self) -> Dialect:
        return dialect_of(self.name)

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.body) or ""

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        parameters = list(inspect.signature(self.body, eval_str=True).parameters.values())
        return parameters if self.error else parameters[1:]

    @cached_property
    def takes_call(self) -> bool:
        """A keyword parameter named `call` is no attribute: it receives the `Call`."""
        return any(parameter.name == "call" for parameter in self._parameters)

    @cached_property
    def operands(self) -> tuple[Operand, ...]:
        return tuple(
            Operand(p.name, _types(p.annotation) or EVERY, _is_optional(p), p.kind is p.VAR_POSITIONAL)
            for p in self._parameters
            if p.kind is not p.KEYWORD_ONLY
        )

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        return {
            p.name: Attribute(p.name, p.annotation, p.default is p.empty, None if p.default is p.empty else p.default)
            for p in self._parameters
            if p.kind is p.KEYWORD_ONLY and p.name != "call"
        }

    @cached_property
    def defaults(self) -> dict[str, Any]:
        optional = (a for a in self.attributes.values() if not a.required)
        return {a.name: None if a.default is None else a.convert(a.default) for a in optional}

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.outputs.split())

    @cached_property
    def least_outputs(self) -> int | None:
        """How many outputs a node has at least; None where the body decides."""
        return None if "*" in self.outputs else sum(not name.endswith("?") for name in self.output_names)

    def operand(self, position: int) -> Operand:
        """The operand at `position`; a variadic one takes all the rest."""
        if position < len(self.operands) or (self.operands and self.operands[-1].variadic):
            return self.operands[min(position, len(self.operands) - 1)]
        names = ", ".join(operand.name for operand in self.operands) or "none"
        raise InputError(f"{self.name} takes {len(self.operands)} inputs ({names}); remove the rest")

    def with_defaults(self, attrs: Mapping[str, Any]) -> dict[str, Any]:
        return {**self.defaults, **attrs}

    def convert_attribute(self, name: str, value: Any, opset: int) -> Any:
        if name not in self.attributes:
            raise InputError(f"{self.name} has no attribute '{name}'; {suggest(name, self.attributes)}")
        converted = self.attributes[name].convert(value)
        if self.added:
            self._check_opset(name, opset)
            if isinstance(converted, str):
                self._check_opset(f"{name}={converted}", opset)
        return converted

    def check_complete(self, given: Sequence[object], attrs: Mapping[str, Any], opset: int) -> None:
        """Refuse a node that lacks a required operand or attribute. `given` is true for each operand present."""
        if given:
            self.operand(len(given) - 1)
        for position, operand in enumerate(self.operands):
            if position < len(given) and given[position]:
                self._check_opset(operand.name, opset)
            elif not operand.optional and not (operand.variadic and position):
                raise InputError(f"{self.name} needs its input '{operand.name}'; add it at position {position}")
        if missing := [a.name for a in self.attributes.values() if a.required and a.name not in attrs]:
            raise InputError(f"{self.name} needs the attribute '{missing[0]}'; add it to attrs")

    def _check_opset(self, feature: str, opset: int) -> None:
        if opset < (first := self.added.get(feature, 0)):
            raise InputError(f"{self.name} has '{feature}' from opset {first}, not in {opset}; set opset: {first}")


def _is_optional(parameter: inspect.Parameter) -> bool:
    """An operand that stands before required ones can have no default, and says so by its annotation alone."""
    skippable = parameter.kind is not parameter.VAR_POSITIONAL and type(None) in get_args(parameter.annotation)
    return skippable or parameter.default is not parameter.empty


def _types(annotation: Any) -> Types | None:
    if isinstance(annotation, Types):
        return annotation
    return next(filter(None, map(_types, get_args(annotation))), None)


def _register(body: Body, dialect: str, draw: Drawer, error: Rule | None, options: OpOptions) -> Body:
    name = re.sub(r"_\d+$", "", body.__name__)
    declared = Op(f"{dialect}.{name}" if dialect else name, body, draw, error, **options)
    versions = DECLARED.setdefault(declared.name, [])
    versions.append(declared)
    versions.sort(key=lambda version: version.since)
    return body


def op(dialect: str = "", *, error: Rule, draw: Drawer, **options: Unpack[OpOptions]) -> Callable[[Body], Body]:
    """Declare an op with a NumPy body. An older version of `Softmax` is a function `Softmax_11`.

    Floats arrive as float64 and leave unrounded; integers and booleans keep their type. The body returns an array,
    or a tuple or list of them, and never changes its operands. A float result has the dtype of the first float
    operand; return `Typed` to say otherwise.
    """
    return lambda body: _register(body, dialect, draw, error, options)


def composite(dialect: str = "", *, draw: Drawer, **options: Unpack[OpOptions]) -> Callable[[Body], Body]:
    """Declare an op as a function over ONNX ops. Its first parameter is the `Builder`."""
    return lambda body: _register(body, dialect, draw, None, options)
