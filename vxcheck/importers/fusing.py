"""Choosing which layers share a case."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from vxcheck.importers.network import Layer, Network, is_custom
from vxcheck.importers.walk import reads_only_sizes

_LEADING = frozenset({
    "Attention", "Conv", "ConvInteger", "ConvTranspose", "DeformConv", "Einsum", "GRU", "Gemm", "LSTM", "MatMul",
    "MatMulInteger", "QLinearConv", "QLinearMatMul", "RNN",
})  # fmt: skip
"""Engines fuse what follows one of these into it, and never two of them."""
_PREPARING = frozenset({"DequantizeLinear", "DynamicQuantizeLinear", "Pad"})
"""Engines fuse these into what reads them."""
_LONGEST = 32


class Run(NamedTuple):
    """The layers of one case, in order."""

    layers: Sequence[Layer]
    outputs: Sequence[str]
    own: Sequence[Layer]
    """Those that it is named after: all but the ones that it may share with other runs."""


def singly(layers: Sequence[Layer]) -> list[Run]:
    return [Run([layer], layer.outputs, [layer]) for layer in layers]


def consecutive(network: Network, layers: Sequence[Layer], count: int) -> list[Run]:
    """Runs of `count` layers. One that the reference lacks stays alone, so that the others keep their bounds."""
    groups: list[list[Layer]] = []
    for layer in layers:
        if not groups or len(groups[-1]) == count or is_custom(layer) or is_custom(groups[-1][0]):
            groups.append([])
        groups[-1].append(layer)
    return _Runs(network, layers).of(groups, [])


def fused(network: Network, layers: Sequence[Layer]) -> list[Run]:
    """Each convolution or matrix product with what prepares its operands, and what follows it up to the next one."""
    shared = _preparing(network, layers)
    skipped = set(map(id, shared))
    groups: list[list[Layer]] = []
    group_of: dict[str, int] = {}
    for layer in layers:
        if id(layer) not in skipped:
            # Arithmetic on sizes stays apart from arithmetic on activations.
            is_constant = layer.outputs[0] in network.constants
            feeding = [n for n in layer.inputs if n in group_of and (n in network.constants) == is_constant]
            _, index = max(((network.values[name].data.size, group_of[name]) for name in feeding), default=(0, -1))
            leads = is_custom(layer) or not _LEADING.isdisjoint(layer.steps)
            if index < 0 or leads or len(groups[index]) >= _LONGEST:
                index = len(groups)
                groups.append([])
            groups[index].append(layer)
            if not is_custom(layer):
                group_of |= dict.fromkeys(layer.outputs, index)
    return _Runs(network, layers).of(groups, shared)


def _preparing(network: Network, layers: Sequence[Layer]) -> list[Layer]:
    """Layers that join each run that reads them: conversions of operands, and work on weights and scales."""
    read = {name for layer in layers for name in layer.inputs}
    unshared = {name for layer in layers if is_custom(layer) for name in layer.inputs}
    prepared: set[str] = set()
    computed: set[str] = set()
    found = []
    for layer in layers:
        varying = set(layer.inputs) - network.constants
        on_scales = prepared.issuperset(varying) and all(network.values[name].data.size == 1 for name in varying)
        on_weights = on_scales and computed.isdisjoint(layer.inputs)
        is_used = read.intersection(layer.outputs) and (network.outputs | unshared).isdisjoint(layer.outputs)
        if is_used and not is_custom(layer) and (on_weights or _PREPARING.issuperset(layer.steps)):
            found.append(layer)
            prepared.update(layer.outputs)
        else:
            computed.update(layer.outputs)
    return found


class _Runs:
    def __init__(self, network: Network, layers: Sequence[Layer]) -> None:
        self.network = network
        self.place = {id(layer): place for place, layer in enumerate(layers)}
        self.readers = self._readers(layers)

    def of(self, groups: Sequence[Sequence[Layer]], shared: Sequence[Layer]) -> list[Run]:
        makers = {name: layer for layer in shared for name in layer.outputs}
        return [self._run(own, makers) for own in groups]

    def _readers(self, layers: Sequence[Layer]) -> Counter[str]:
        """How many layers read the elements of each tensor."""
        return Counter(name for layer in layers if not reads_only_sizes(layer) for name in layer.inputs)

    def _run(self, own: Sequence[Layer], makers: dict[str, Layer]) -> Run:
        members = {id(layer): layer for layer in own}
        waiting = [layer for layer in own if not is_custom(layer)]
        while waiting:
            for maker in filter(None, map(makers.get, waiting.pop().inputs)):
                if id(maker) not in members:
                    members[id(maker)] = maker
                    waiting.append(maker)
        layers = sorted(members.values(), key=lambda layer: self.place[id(layer)])
        inside = self._readers(layers)
        # A tensor that only the run reads must not be an output, or no engine could fuse it away.
        outputs = [
            name
            for layer in own
            for name in layer.outputs
            if name in self.network.outputs or not inside[name] or inside[name] < self.readers[name]
        ]
        return Run(layers, outputs, own)
