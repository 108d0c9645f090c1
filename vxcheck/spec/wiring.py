"""Checking that the names in a graph connect."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from vxcheck.errors import InputError, InputErrors, Where, suggest
from vxcheck.ir.graph import Node
from vxcheck.spec.case import runs_of
from vxcheck.spec.document import SUGGESTIONS, Map
from vxcheck.spec.nodes import is_spare


class _Names(set[str]):
    def covers(self, name: str) -> bool:
        """A `name*` run matches its members, and each member matches the run."""
        first = name.endswith("*") and name[:-1] + "0" in self
        return name in self or first or not self.isdisjoint(runs_of(name))


def check_wiring(
    nodes: Sequence[Node],
    places: Sequence[Where],
    inputs: Mapping[str, Map],
    goldens: Mapping[str, Map] | None,
    types: Collection[str],
    keys: Map,
) -> tuple[str, ...]:
    """The graph's outputs: those that `goldens` names, else those that no node reads."""
    errors: list[InputError] = []

    def remedy(name: str, names: _Names) -> str:
        return suggest(name, sorted(names)) if len(errors) < SUGGESTIONS else "check its spelling"

    known, made, read = _Names(), _Names(), _Names()
    known.update(inputs)
    for node, where in zip(nodes, places):
        for name in filter(None, node.inputs):
            read.add(name)
            if not known.covers(name):
                errors.append(InputError(f"no input or earlier node gives '{name}'; {remedy(name, known)}", where))
        for name in node.outputs:
            if known.covers(name):
                errors.append(InputError(f"'{name}' is defined twice; give each tensor its own name", where))
            known.add(name)
            made.add(name)
    for name, tensor in inputs.items():
        if name.endswith("*"):
            errors.append(InputError(f"'{name}' is a run; give it a list of tensors", tensor.where))
        elif not read.covers(name):
            errors.append(InputError(f"no node reads the input '{name}'; use it or remove it", tensor.where))
    named = [(name, tensor.where) for name, tensor in (goldens or {}).items()]
    for name, where in [*named, *((name, keys.at("types")) for name in types)]:
        if not made.covers(name):
            errors.append(InputError(f"no node gives '{name}'; {remedy(name, made)}", where))
    for name, where in named:
        if goldens and (run := next((run for run in runs_of(name) if run in goldens), None)):
            errors.append(InputError(f"'{name}' has a golden of its own and that of '{run}'; keep one", where))
    for name in types:
        if name.endswith("*"):
            errors.append(
                InputError(f"types cannot hold the run '{name}'; name {name[:-1]}0 and so on", keys.at("types"))
            )
    if errors:
        raise InputErrors(errors)
    if goldens is not None:
        return tuple(goldens)
    return tuple(name for node in nodes for name in node.outputs if not read.covers(name) and not is_spare(name))
