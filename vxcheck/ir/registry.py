"""Finding an op by name, importing only its own family."""

from __future__ import annotations

import importlib
import re
from functools import cache
from pathlib import Path

from vxcheck.errors import InputError, suggest
from vxcheck.ir.declare import DECLARED, Op
from vxcheck.ir.dialect import DIALECTS, Dialect, dialect_of
from vxcheck.ir.graph import DEFAULT_OPSET, NEWEST_OPSET

# Ops are the only functions with capital names, so reading the sources finds them with no table to keep.
_DEFINITION = re.compile(rb"\ndef ([A-Z]\w*?)(?:_\d+)?\(")


@cache
def _families(dialect: Dialect) -> dict[str, str]:
    return {
        dialect.prefix + name.decode(): f"vxcheck.ops.{dialect.name}.{path.stem}"
        for path in sorted((Path(__file__).parent.parent / "ops" / dialect.name).glob("*.py"))
        for name in _DEFINITION.findall(path.read_bytes())
    }


def names() -> list[str]:
    return [name for dialect in DIALECTS.values() for name in sorted(_families(dialect))]


def is_custom(name: str) -> bool:
    """Whether `name` is an op of the user's own, which has no declaration."""
    return name.startswith("custom.")


def module_of(name: str) -> str:
    dialect = dialect_of(name)
    if name not in _families(dialect):
        hint = suggest(name, names())
        remedy = hint if hint.endswith("?") else "`vxcheck ops` lists them"
        raise InputError(f"unknown op '{name}'; {remedy} (an op of your own is written custom.NAME)")
    return _families(dialect)[name]


@cache
def versions(name: str) -> list[Op]:
    importlib.import_module(module_of(name))
    return DECLARED[name]


def default_opset(name: str) -> int:
    return max(DEFAULT_OPSET, versions(name)[0].since) if dialect_of(name).is_onnx else DEFAULT_OPSET


@cache
def lookup(name: str, opset: int = NEWEST_OPSET) -> Op:
    """The declaration of `name` that holds at `opset`."""
    known = versions(name)
    if not known[0].since <= opset <= NEWEST_OPSET:
        raise InputError(f"{name} is not implemented at opset {opset}; use {known[0].since} to {NEWEST_OPSET}")
    return next(version for version in reversed(known) if version.since <= opset)
