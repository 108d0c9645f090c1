"""The exceptions that cross module boundaries."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Where(NamedTuple):
    """A place in a user's file. Line 0 means the file as a whole."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class InputError(Exception):
    """A spec, file or option that cannot be used. The message says what was found and how to fix it."""

    def __init__(self, message: str, where: Where | None = None) -> None:
        super().__init__(message, where)
        self.message = message
        self.where = where

    def at(self, where: Where) -> InputError:
        """This error, placed at `where` unless it has a place already."""
        return self if self.where else InputError(self.message, where)

    def each(self) -> list[InputError]:
        return [self]

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


class InputErrors(InputError):
    """Several input errors, so that one run lists them all."""

    def __init__(self, errors: Iterable[InputError]) -> None:
        self.errors = list({str(error): error for error in errors}.values())
        super().__init__("\n".join(map(str, self.errors)))

    def each(self) -> list[InputError]:
        return self.errors

    def __reduce__(self) -> tuple[type, tuple[list[InputError]]]:
        return InputErrors, (self.errors,)


def read_all(read: Callable[[T], R], items: Iterable[T], where: Callable[[T], Where] | None = None) -> list[R]:
    """`read` of each item. The errors of all are raised together, each placed at `where` of its item."""
    found: list[R] = []
    errors: list[InputError] = []
    for item in items:
        try:
            found.append(read(item))
        except InputError as error:
            errors += [each.at(where(item)) if where else each for each in error.each()]
    if errors:
        raise InputErrors(errors)
    return found


class Unsupported(Exception):
    """The case is valid, but this engine cannot run it."""


class Rejected(Exception):
    """The case is invalid for its op. The message names the constraint that it breaks."""


def require(condition: object, constraint: str) -> None:
    """Reject the case unless `condition` holds."""
    if not condition:
        raise Rejected(constraint)


def suggest(word: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: its nearest right spelling, else the choices."""
    import difflib

    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(str(word).lower()[:100], names, 1):
        return f"did you mean '{names[close[0]]}'?"
    if not names:
        return "none is allowed here"
    return "use one of " + ", ".join(list(names.values())[:24]) + (", ..." if len(names) > 24 else "")
