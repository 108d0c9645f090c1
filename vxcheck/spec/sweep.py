"""Sweeps: the rows of a `matrix`, and filling in `$name`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from vxcheck import limits
from vxcheck.errors import InputError, InputErrors, Where, suggest
from vxcheck.spec.document import SUGGESTIONS, Map, Seq, Variable
from vxcheck.spec.scalars import show
from vxcheck.tensor.generate import seed_of

Row = dict[str, tuple[Any, str]]
"""For each name, its value and that value's label in an id."""
_USUAL = 100
"""Values that a case may copy without counting towards the limit."""


class Sweep:
    """A case's `matrix`. `used` holds the case's `$names`."""

    def __init__(self, matrix: Any, used: Mapping[str, Where], where: Where) -> None:
        matrices = matrix if isinstance(matrix, Seq) else [Map(where) if matrix is None else matrix]
        if not matrices or not all(isinstance(each, Map) for each in matrices):
            raise InputError("matrix is a mapping from names to lists of values, or a list of such mappings", where)
        self._parsed = [(each, _axes(each, used)) for each in matrices]
        self.count = sum(math.prod(map(len, axes)) for _, axes in self._parsed)
        """Before any is excluded."""

    def rows(self) -> Iterator[Row]:
        for matrix, axes in self._parsed:
            is_excluded = _exclusions(matrix, axes)
            kept = 0
            for parts in itertools.product(*axes):
                row = {name: entry for part in parts for name, entry in part.items()}
                if not is_excluded(row):
                    kept += 1
                    yield row
            if not kept:
                raise InputError("exclude removes every case of this sweep; exclude less", matrix.at("exclude"))


def _axes(matrix: Map, used: Mapping[str, Where]) -> list[list[Row]]:
    axes: list[list[Row]] = []
    defined: dict[str, Where] = {}
    errors = [InputError(f"a matrix cannot hold ${name}; write the value", at) for name, at in matrix.variables.items()]
    for key, values in matrix.items():
        if key == "exclude" or key.startswith("x-"):
            continue
        names = [name.strip() for name in key.split(",")]
        if not isinstance(values, Seq) or not values:
            raise InputError(f"'{key}' needs a list of one or more values, as in {key}: [1, 2]", matrix.at(key))
        for name in names:
            if name in defined:
                raise InputError(f"the matrix gives '{name}' twice; keep one", matrix.at(key))
            defined[name] = matrix.at(key)
        axes.append([])
        for index, value in enumerate(values):
            if len(names) > 1 and not (isinstance(value, Seq) and len(value) == len(names)):
                raise InputError(f"each entry of '{key}' is a list of {len(names)} values; fix this", values.at(index))
            axes[-1].append({name: (v, label(v)) for name, v in zip(names, value if len(names) > 1 else [value])})
    for name, at in used.items():
        if name not in defined:
            remedy = suggest(name, defined) if defined and len(errors) < SUGGESTIONS else "add it to a matrix"
            errors.append(InputError(f"${name} is not in the case's matrix; {remedy}", at))
    for name, at in defined.items():
        if name not in used:
            errors.append(InputError(f"the case never uses '{name}'; write ${name} in it, or remove the name", at))
    if errors:
        raise InputErrors(errors)
    return axes


def _exclusions(matrix: Map, axes: list[list[Row]]) -> Callable[[Row], bool]:
    """Rules that name the same keys are one set to look a row up in, so a long list costs no more than a short one."""
    rules = [] if matrix.get("exclude") is None else matrix["exclude"]
    if not isinstance(rules, list) or not all(isinstance(rule, Map) and rule for rule in rules):
        raise InputError("exclude is a list of mappings, as in exclude: [{levels: 3}]", matrix.at("exclude"))
    if not rules:
        return lambda row: False
    values = {name: {_key(part[name][0]) for part in axis} for axis in axes for name in axis[0]}
    groups: dict[tuple[str, ...], set[tuple[Hashable, ...]]] = {}
    for rule in rules:
        for name, value in rule.items():
            if name not in values:
                raise InputError(f"exclude names '{name}', which is not swept; {suggest(name, values)}", rule.at(name))
            if _key(value) not in values[name]:
                raise InputError(f"'{name}' is never {show(value)}; exclude one of its values", rule.at(name))
        names = tuple(sorted(rule))
        groups.setdefault(names, set()).add(tuple(_key(rule[name]) for name in names))
    return lambda row: any(tuple([_key(row[name][0]) for name in names]) in keys for names, keys in groups.items())


def _key(value: Any) -> Hashable:
    """Equal for equal values, NaN included."""
    if isinstance(value, Map):
        return frozenset((key, _key(item)) for key, item in value.items())
    if isinstance(value, Seq):
        return value.read_once(_key, lambda: frozenset([*enumerate(map(_key, value)), list]))
    return "nan" if value != value else value


def label(value: Any) -> str:
    """A swept value as it stands in an id: 37x42 for a shape."""
    return value.read_once(label, lambda: _label(value)) if isinstance(value, Seq) else _label(value)


def _label(value: Any) -> str:
    if isinstance(value, dict):
        text = ";".join(f"{key}:{label(item)}" for key, item in value.items()) or "none"
    elif isinstance(value, list):
        joint = "x" if all(type(item) is int for item in value) else "|" if isinstance(value[0], list | dict) else "_"
        text = joint.join(map(label, value)) or "empty"
    else:
        text = str(value) if isinstance(value, str) else show(value)
    return text if len(text) <= 48 else f"{text[:39]}~{seed_of(text) >> 32:08x}"


class Filler:
    """Fills in `$name`. A part comes back as the same object for the same values, so it need be parsed only once."""

    def __init__(self) -> None:
        self._filled: dict[tuple[int, ...], tuple[Any, Any]] = {}
        self.room, self._copied = limits.EXPANDED_VALUES, 0

    def spend(self, values: int, where: Where) -> None:
        """Count values that are copied for one case."""
        self.room -= max(values - _USUAL, 0)
        if self.room < 0:
            problem = f"sweeps and defaults expand the file to over {limits.EXPANDED_VALUES:,} values"
            raise InputError(f"{problem}; keep long lists out of them, or use fill, cycle or a tensor file", where)

    def fill_case(self, keys: Map, row: Row) -> Map:
        self._copied = 0
        filled: Map = self._copy(keys, row)
        self.spend(self._copied, keys.where)
        return filled

    def _fill(self, node: Any, row: Row) -> Any:
        if type(node) is Variable:
            return row[node[1:]][0]
        if not getattr(node, "variables", None):
            return node
        key = (id(node), *[id(row[name][0]) for name in node.variables])
        if key not in self._filled:
            if len(self._filled) > 20_000:
                self._filled.clear()
            # Holding the node keeps its id from being reused.
            self._filled[key] = (node, self._copy(node, row))
        return self._filled[key][1]

    def _copy(self, node: Any, row: Row) -> Any:
        self._copied += len(node)
        if isinstance(node, Seq):
            items = type(node)(node.where, [self._fill(item, row) for item in node])
            items.breaks = node.breaks
            return items
        entries = Map(node.where)
        entries.lines, entries.written = node.lines, node.written
        for key, value in node.items():
            entries[key] = self._fill(value, row)
        return entries
