"""The ops that the command line names."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from vxcheck.errors import InputError, read_all
from vxcheck.fuzz.drawn import Version
from vxcheck.ir import registry
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import Node
from vxcheck.spec.select import Filter
from vxcheck.tensor import dtypes


def select_ops(words: Sequence[str], only: Filter = Filter()) -> list[Version]:  # noqa: B008
    """Every version of each op that a word names. A word is an op, a dialect or a pattern; no word means all."""
    chosen = {name for names in read_all(_named, words or ["*"]) for name in names}
    ops = [op for name in registry.names() if name in chosen for op in registry.versions(name)]
    only.check_names((Node(op.name, (), (), dict.fromkeys(op.attributes)), op.since) for op in ops)
    return [Version(op.name, op.since) for op in ops if not only.dtypes or _may_take(op, only.dtypes)]


def _may_take(op: Op, names: Sequence[str]) -> bool:
    """Whether the first operand can have one of these dtypes, plain or quantised."""
    allowed = op.operands[0].types.allowed if op.operands else ()
    return any(t in allowed or (t.is_integer and dtypes.FLOAT32 in allowed) for t in map(dtypes.named, names))


def _named(word: str) -> list[str]:
    names = registry.names()
    if matches := [name for name in names if word == (name.rpartition(".")[0] or "onnx") or fnmatchcase(name, word)]:
        return matches
    if registry.is_custom(word):
        raise InputError(f"{word} has no declaration to draw cases from; write a spec with a matrix for it")
    if not set(word) & set("*?["):
        registry.module_of(word)
    raise InputError(f"no op matches '{word}'; `vxcheck ops` lists them")
