"""Devices that run a QDQ model in integers dump a float tensor's quantised values under the float tensor's name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from vxcheck.diff.converting import is_near
from vxcheck.diff.device import read_held
from vxcheck.diff.pairing import Pair
from vxcheck.errors import InputError
from vxcheck.importers.network import Layer, Network
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.tensor import Tensor


def as_quantised(
    network: Network, name: str, pairs: Mapping[str, Pair], readers: Mapping[str, Sequence[Layer]]
) -> tuple[str, Tensor] | None:
    """The integer tensor that the dump of `name` really holds, if it has no dump of its own, and its values."""
    dump, _, form, _ = pairs[name]
    if form.quant or name in network.outputs or len(readers.get(name, ())) != 1:
        return None
    quantiser = readers[name][0]
    if not _converts(network, quantiser, name, "f") or (stored := quantiser.outputs[0]) in pairs:
        return None
    back = next((layer for layer in readers.get(stored, ()) if _converts(network, layer, stored, "iu")), None)
    if back is None or dump is None:
        return None
    stated = dump.own_dtype() or form.dtype
    is_stored = stated.is_integer if stated else dump.native
    wanted = network.values[stored if is_stored else name].type
    try:
        held = read_held(dump, wanted, form, lambda note: None)
    except InputError:
        return None  # reported when the dump is read as its own tensor
    if held.type != wanted or is_stored:
        return (stored, held) if is_stored else None
    steps = _applied(network, quantiser, name, held)
    return (stored, steps) if is_near(_applied(network, back, stored, steps).real(), held.data) else None


def _converts(network: Network, layer: Layer, name: str, kinds: str) -> bool:
    """Whether the layer turns floats into narrow integers of the same shape, or back, by constants alone."""
    if len(layer.outputs) != 1 or set(layer.inputs) - network.constants != {name}:
        return False
    given, made = network.values.get(name), network.values.get(layer.outputs[0])
    if given is None or made is None or given.shape != made.shape or given.dtype.kind[0] not in kinds:
        return False
    floats, integers = (given, made) if given.dtype.is_float else (made, given)
    return floats.dtype.is_float and integers.dtype.is_integer and integers.dtype.bits <= 16 and not integers.quant


def _applied(network: Network, layer: Layer, name: str, operand: Tensor) -> Tensor:
    graph, inputs = network.graph(layer.nodes, layer.outputs)
    return evaluate(graph, {**inputs, name: operand}).outputs[0].tensor()
