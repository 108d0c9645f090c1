"""Profile files: reading them, and writing them back."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_type_hints

from vxcheck.errors import InputError, InputErrors, Where, suggest
from vxcheck.ir import registry
from vxcheck.ir.profile import BIT_EXACT, DEFAULT, Arithmetic, Clause, Profile
from vxcheck.spec import document, tolerance
from vxcheck.spec.document import Map, Seq
from vxcheck.spec.load import read_file
from vxcheck.spec.scalars import show
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.quant import ROUNDINGS

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "profiles"
_KEYS = ("vxcheck", "extends", "over_read", "rules")
_MOST_OVER_READ = 1024
_DEEPEST = 8
ProfileLike = Profile | str | os.PathLike[str]


def shipped() -> list[str]:
    return sorted((path.stem for path in SHIPPED.glob("*.yaml")), key=lambda name: (name != DEFAULT.name, name))


def path_of(name: str) -> str:
    """A shipped profile's name wins over a file of that name, which is written ./NAME."""
    if name in shipped():
        return str(SHIPPED / f"{name}.yaml")
    if not os.path.isfile(name):
        raise InputError(f"'{name}' is neither a file nor a shipped profile; {suggest(name, shipped())}")
    return name


def load(profile: ProfileLike) -> Profile:
    """From a shipped profile's name, or a file."""
    if isinstance(profile, Profile):
        return profile
    name = os.fspath(profile)
    return DEFAULT if name == DEFAULT.name else _shipped(name) if name in shipped() else _read(name, name)


@cache
def _shipped(name: str) -> Profile:
    return _read(name, name)


def _read(source: str, name: str, depth: int = 0) -> Profile:
    path, errors = path_of(source), list[InputError]()
    documents = document.read(read_file(path), path, errors.append)
    if errors:
        raise InputErrors(errors)
    if len(documents) != 1:
        raise InputError("a profile is one YAML mapping; start from `vxcheck profiles default`", Where(path, 1))
    return parse(documents[0], name, depth)


def parse(top: Any, name: str, depth: int = 0) -> Profile:
    """From a YAML mapping, such as `plain` gives."""
    if not isinstance(top, Map):
        where = getattr(top, "where", Where(name, 1))
        raise InputError("a profile is a mapping with rules; start from `vxcheck profiles default`", where)
    if errors := top.unknown(_KEYS, "a profile"):
        raise InputErrors(errors)
    if top.get("vxcheck", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"this profile has format {show(top['vxcheck'])}; write vxcheck: 1, or upgrade vxcheck", top.at("vxcheck")
        )
    base = _base(top, depth) if "extends" in top else DEFAULT
    over_read, rules = top.get("over_read", base.over_read), top.get("rules") or Seq(top.where)
    if type(over_read) is not int or not 0 <= over_read <= _MOST_OVER_READ:
        problem = f"over_read cannot be {show(over_read)}; give a number of bytes up to {_MOST_OVER_READ}"
        raise InputError(problem, top.at("over_read"))
    if not isinstance(rules, Seq):
        raise InputError("rules is a list; begin each rule with '- '", top.at("rules"))
    clauses = []
    for index, rule in enumerate(rules):
        try:
            clauses.append(_clause(rule))
        except InputError as error:
            errors += [each.at(rules.at(index)) for each in error.each()]
    if errors:
        raise InputErrors(errors)
    return Profile(name, (*base.clauses, *clauses), over_read)


def _base(top: Map, depth: int) -> Profile:
    name = top.text("extends")
    try:
        if depth >= _DEEPEST:
            raise InputError(f"profiles extend each other over {_DEEPEST} deep, or in a circle; remove this extends")
        beside = name if name in shipped() else os.path.join(os.path.dirname(top.where.file), name)
        return _read(beside, name, depth + 1)
    except InputError as error:
        raise InputErrors([each.at(top.at("extends")) for each in error.each()]) from None


def _clause(rule: Any) -> Clause:
    if not isinstance(rule, Map):
        raise InputError(f"a rule cannot be {show(rule)}; write a mapping such as {{ops: Conv, operands: tfloat32}}")
    errors = rule.unknown(("ops", "dtypes", *Arithmetic._fields), "a rule")
    found: dict[str, Any] = {}
    for key in filter(_READERS.__contains__, rule):
        try:
            found[key] = _READERS[key](key, rule[key])
        except InputError as error:
            errors.append(error.at(rule.at(key)))
    if errors:
        raise InputErrors(errors)
    ops, types = found.pop("ops", ()), found.pop("dtypes", ())
    if not found:
        raise InputError(f"this rule sets nothing; add one of {', '.join(Arithmetic._fields)}")
    return Clause(ops, types, found)


def _listed(key: str, value: Any) -> list[Any]:
    if value is None or value == []:
        raise InputError(f"{key} is empty; name some, or leave it out for all")
    return list(value) if isinstance(value, list) else [value]


def _ops(key: str, value: Any) -> tuple[str, ...]:
    patterns = tuple(map(str, _listed(key, value)))
    for pattern in patterns:
        if not registry.is_custom(pattern) and not fnmatch.filter(registry.names(), pattern):
            raise InputError(f"'{pattern}' names no op; {suggest(pattern, registry.names())}")
    return patterns


def _precision(key: str, value: Any) -> DType:
    found = dtypes.INTERNAL.get(str(value).lower()) or dtypes.named(value)
    if not found.is_float and (key == "operands" or found not in (dtypes.INT32, dtypes.INT64)):
        raise InputError(f"{key} cannot be {found}; give a float type" + ", int32 or int64" * (key == "accumulator"))
    return found


def _one_of(*choices: Any) -> Callable[[str, Any], Any]:
    def read(key: str, value: Any) -> Any:
        word = value.lower() if isinstance(value, str) else value
        if not any(type(word) is type(choice) and word == choice for choice in choices):
            raise InputError(f"{key} cannot be {show(value)}; {suggest(value, [str(c).lower() for c in choices])}")
        return word

    return read


def _size(key: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e30:
        raise InputError(f"{key} cannot be {show(value)}; give a finite number, 0 or more")
    return value


_READERS: dict[str, Callable[[str, Any], Any]] = {
    **{key: _one_of(*get_args(hint)) for key, hint in get_type_hints(Arithmetic).items()},
    "ops": _ops,
    "dtypes": lambda key, value: tuple(map(dtypes.named, _listed(key, value))),
    "operands": _precision,
    "accumulator": _precision,
    "winograd": _one_of(True, False),
    "folds": _one_of(True, False),
    "ulp": _size,
    "abs": _size,
    "rounding": _one_of(*ROUNDINGS, BIT_EXACT),
    "tolerance": lambda key, value: tolerance.parse(value),
}


def plain_rule(clause: Clause) -> dict[str, Any]:
    def plain_value(value: Any) -> Any:
        return value.name if isinstance(value, DType) else value.plain() if hasattr(value, "plain") else value

    scope = {"ops": list(clause.ops), "dtypes": [dtype.name for dtype in clause.dtypes]}
    return {key: v for key, v in scope.items() if v} | {key: plain_value(v) for key, v in clause.settings.items()}


def plain(profile: Profile) -> dict[str, Any]:
    """The whole profile, with what it extends, as a file states it. Reports and case folders record this."""
    over_read = {"over_read": profile.over_read} if profile.over_read else {}
    return {"vxcheck": FORMAT_VERSION, **over_read, "rules": [plain_rule(clause) for clause in profile.clauses]}
