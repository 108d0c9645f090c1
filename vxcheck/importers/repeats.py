"""Leaving out the large layers that differ from an earlier one only in their weights and activations."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from vxcheck.importers.fusing import Run
from vxcheck.importers.network import Network, is_custom, read_by

LARGE_BYTES = 256 << 10
"""A case with fewer bytes of tensors costs too little to be worth leaving out."""
_PARAMETER_ELEMENTS = 16
"""A constant this small holds sizes, axes or a scale, and so is a part of what the layer does."""


def without_repeats(network: Network, runs: Sequence[Run]) -> list[Run]:
    seen: set[Hashable] = set()
    kept = []
    for run in runs:
        names = (*read_by([node for layer in run.layers for node in layer.nodes]), *run.outputs)
        is_large = sum(network.values[name].data.nbytes for name in names) >= LARGE_BYTES
        form = _form(network, run, names) if is_large and not is_custom(run.own[0]) else id(run)
        if form not in seen:
            kept.append(run)
            seen.add(form)
    return kept


def _form(network: Network, run: Run, names: Sequence[str]) -> Hashable:
    """All that a kernel could choose its path by: ops, attributes, wiring, types, scales and which inputs are fixed."""
    numbers = {name: number for number, name in enumerate(("", *names))}

    def numbered(tensors: Sequence[str]) -> tuple[int, ...]:
        return tuple(numbers.setdefault(name, len(numbers)) for name in tensors)

    def described(name: str) -> Hashable:
        tensor, is_fixed = network.values[name], name in network.constants
        return tensor.type, is_fixed, is_fixed and tensor.data.size <= _PARAMETER_ELEMENTS and tensor.data.tobytes()

    nodes = [node for layer in run.layers for node in layer.nodes]
    wiring = tuple((n.op, numbered(n.inputs), numbered(n.outputs), repr(sorted(n.attrs.items()))) for n in nodes)
    return wiring, tuple(map(described, names))
