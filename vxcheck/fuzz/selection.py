"""The ops that the command line names."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from vxcheck.errors import InputError, InputErrors
from vxcheck.fuzz.drawing import Version
from vxcheck.ir import registry


def select_ops(words: Sequence[str]) -> list[Version]:
    """Every version of each op that a word names. A word is an op, a dialect or a pattern; no word means all."""
    chosen: set[str] = set()
    errors = []
    for word in words or ["*"]:
        try:
            chosen.update(_named(word))
        except InputError as error:
            errors.append(error)
    if errors:
        raise InputErrors(errors)
    return [Version(name, op.since) for name in registry.names() if name in chosen for op in registry.versions(name)]


def _named(word: str) -> list[str]:
    names = registry.names()
    if matches := [name for name in names if word == (name.rpartition(".")[0] or "onnx") or fnmatchcase(name, word)]:
        return matches
    if registry.is_custom(word):
        raise InputError(f"{word} has no declaration to draw cases from; write a spec with a matrix for it")
    if not set(word) & set("*?["):
        registry.module_of(word)
    raise InputError(f"no op matches '{word}'; `vxcheck ops` lists them")
