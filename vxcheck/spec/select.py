"""Choosing cases by id and by tag."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from vxcheck import limits
from vxcheck.errors import InputError
from vxcheck.spec.case import Case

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
