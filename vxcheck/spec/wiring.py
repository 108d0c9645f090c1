"""Checking that the names in a graph connect."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from vxcheck.errors import InputError, InputErrors, Where, suggest
from vxcheck.ops.graph import Node
from vxcheck.spec.case import in_run
from vxcheck.spec.document import Map


class _Names(set[str]):
    def __init__(self) -> None:
        self.runs: list[str] = []

    def note(self, name: str) -> None:
        self.add(name)
        if name.endswith("*"):
            self.runs.append(name)

    def covers(self, name: str) -> bool:
        """A run and its members count as one another."""
        first = name.endswith("*") and name[:-1] + "0" in self
        return name in self or first or any(in_run(name, run) for run in self.runs)


def check_wiring(
    nodes: Sequence[Node],
    places: Sequence[Where],
    inputs: Mapping[str, Map],
    goldens: Mapping[str, Map] | None,
    types: Collection[str],
    keys: Map,
) -> tuple[str, ...]:
    """The graph's outputs: those that `goldens` names, else those that no node reads."""
    errors = []
    known, made, read = _Names(), _Names(), _Names()
    known.update(inputs)
    for node, where in zip(nodes, places):
        for name in filter(None, node.inputs):
            read.note(name)
            if not known.covers(name):
                errors.append(InputError(f"no input or earlier node gives '{name}'; {suggest(name, known)}", where))
        for name in node.outputs:
            if known.covers(name):
                errors.append(InputError(f"'{name}' is defined twice; give each tensor its own name", where))
            known.note(name)
            made.note(name)
    for name, tensor in inputs.items():
        if name.endswith("*"):
            errors.append(InputError(f"'{name}' is a run; give it a list of tensors", tensor.where))
        elif not read.covers(name):
            errors.append(InputError(f"no node reads the input '{name}'; use it or remove it", tensor.where))
    named = [(name, tensor.where) for name, tensor in (goldens or {}).items()]
    for name, where in [*named, *((name, keys.at("types")) for name in types)]:
        if not made.covers(name):
            errors.append(InputError(f"no node gives '{name}'; {suggest(name, made)}", where))
    for name in types:
        if name.endswith("*"):
            errors.append(
                InputError(f"types cannot hold the run '{name}'; name {name[:-1]}0 and so on", keys.at("types"))
            )
    if errors:
        raise InputErrors(errors)
    if goldens is not None:
        return tuple(goldens)
    return tuple(name for node in nodes for name in node.outputs if not read.covers(name) and "_unused_" not in name)
