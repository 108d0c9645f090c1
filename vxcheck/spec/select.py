"""Choosing cases by id, tag, dtype and attribute."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import yaml

from vxcheck import limits
from vxcheck.errors import InputError, suggest
from vxcheck.ir import registry
from vxcheck.ir.graph import Node
from vxcheck.spec.case import Case
from vxcheck.tensor import dtypes

Test = Callable[[Callable[[str], bool]], bool]
"""An expression, which is given a function that says whether one word holds."""
_OPERATORS = ("and", "or", "not")


def select(cases: Iterable[Case], keyword: str | None = None, tags: str | None = None) -> list[Case]:
    """`keyword` matches parts of ids. A nightly case is kept only if `tags` names that tag. Letter case is ignored."""
    chosen, tags = list(cases), (tags or "").lower()
    if "nightly" not in _words(tags):
        chosen = [case for case in chosen if "nightly" not in case.tags]
    if tags:
        by_tag = _Parser(tags, "--tags").parse()
        chosen = [case for case in chosen if by_tag(case.tags.__contains__)]
    if keyword:
        part = keyword.lower()
        literal = [case for case in chosen if part in case.id.lower()]
        # An id may hold spaces, brackets or the word "and", and must still select its case.
        if literal or not any(word in _OPERATORS for word in _words(part)):
            return literal
        by_id = _Parser(part, "-k").parse()
        chosen = [case for case in chosen if by_id(case.id.lower().__contains__)]
    return chosen


_UNSTATED = {"strides": 1, "dilations": 1, "pads": 0}
"""ONNX's defaults that depend on the rank, so that no declaration holds them."""


class Filter(NamedTuple):
    """`--dtype` and `--attr`. The empty one admits every case."""

    dtypes: tuple[str, ...] = ()
    """Of a case's first input."""
    attrs: Mapping[str, tuple[Any, ...]] = {}
    """The values that each may have, in any op that has it. A single value also matches a list that repeats it."""

    @staticmethod
    def parse(dtype_lists: Iterable[str], pairs: Iterable[str]) -> Filter:
        names = tuple(dtypes.named(name.strip()).name for text in dtype_lists for name in text.split(","))
        attrs: dict[str, tuple[Any, ...]] = {}
        for pair in pairs:
            name, _, text = (part.strip() for part in pair.partition("="))
            try:
                values = yaml.safe_load(f"[{text}]")
            except (yaml.YAMLError, RecursionError, ValueError):
                values = None
            if not name or not isinstance(values, list) or not values:
                raise InputError(f"--attr cannot be '{pair}'; write NAME=VALUE, as in group=1,2 or 'strides=[2,1]'")
            attrs[name] = (*attrs.get(name, ()), *values)
        return Filter(names, attrs)

    def admits(self, case: Case) -> bool:
        first = next(iter(case.inputs.values()), None)
        if self.dtypes and (first is None or (first.dtype or dtypes.FLOAT32).name not in self.dtypes):
            return False
        return not self.attrs or all(self.admits_node(node, case.graph.opset) for node in case.graph.nodes)

    def admits_node(self, node: Node, opset: int) -> bool:
        found = _attributes(node, opset)
        held = ((_UNSTATED.get(n) if found[n] is None else found[n], self.attrs[n]) for n in self.attrs if n in found)
        return all(any(_equal(value, each) for each in allowed) for value, allowed in held)

    def check_names(self, nodes: Iterable[tuple[Node, int]]) -> None:
        """Refuse a misspelt attribute, which would filter out nothing. Each node comes with its opset."""
        known: set[str] = set()
        for node, opset in nodes:
            if known.issuperset(self.attrs):
                return
            known.update(_attributes(node, opset))
        for name in self.attrs.keys() - known:
            raise InputError(f"--attr names '{name}', which none of these ops has; {suggest(name, sorted(known))}")


def _attributes(node: Node, opset: int) -> Mapping[str, Any]:
    return node.attrs if registry.is_custom(node.op) else registry.lookup(node.op, opset).with_defaults(node.attrs)


def _equal(value: Any, wanted: Any) -> bool:
    if isinstance(value, list | tuple):
        each = wanted if isinstance(wanted, list) else [wanted] * len(value)
        return len(each) == len(value) and all(map(_equal, value, each))
    if isinstance(wanted, list):
        return all(_equal(value, each) for each in wanted)
    if isinstance(value, int | float):
        try:
            # Float attributes are held as float32, and YAML reads 1e-5 as text.
            return math.isclose(value, float(wanted), rel_tol=2e-7 * isinstance(value, float))
        except (TypeError, ValueError, OverflowError):
            return False
    return str(value).lower() == str(wanted).lower()


def _words(expression: str) -> list[str]:
    return re.findall(r"[()]|[^\s()]+", expression)


class _Parser:
    """Words joined by and, or, not and brackets."""

    def __init__(self, expression: str, option: str) -> None:
        self.words = _words(expression)[::-1]
        self.error = InputError(f"cannot read {option} '{expression}'; join words with and, or, not and brackets")

    def parse(self) -> Test:
        if self.words.count("(") + self.words.count("not") > limits.NESTING:
            raise self.error
        test = self.either()
        if self.words:
            raise self.error
        return test

    def accept(self, word: str) -> bool:
        return self.words[-1:] == [word] and bool(self.words.pop())

    def joined(self, operator: str, part: Callable[[], Test], combine: Callable[[Iterable[bool]], bool]) -> Test:
        parts = [part()]
        while self.accept(operator):
            parts.append(part())
        return lambda holds: combine(each(holds) for each in parts)

    def either(self) -> Test:
        return self.joined("or", lambda: self.joined("and", self.term, all), any)

    def term(self) -> Test:
        if self.accept("not"):
            negated = self.term()
            return lambda holds: not negated(holds)
        if self.accept("("):
            inner = self.either()
            if not self.accept(")"):
                raise self.error
            return inner
        if not self.words or self.words[-1] in (*_OPERATORS, ")"):
            raise self.error
        word = self.words.pop()
        return lambda holds: holds(word)
