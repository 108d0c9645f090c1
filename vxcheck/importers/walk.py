"""Going through a network layer by layer, and settling each one's outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.importers.network import Layer, Network, is_custom
from vxcheck.importers.onnx_graph import RANDOM
from vxcheck.importers.recording import DECLINES, Recorder
from vxcheck.importers.samples import stand_in
from vxcheck.reference.evaluate import Evaluation, evaluate
from vxcheck.spec.case import NO_MARGIN
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.compare import compare
from vxcheck.verdict.trial import counted, derived

REFERENCE = "reference"
_NOT_TENSORS = "sequences, maps or strings"
_SIZES_ONLY = ("Shape", "Size")


class Settled(NamedTuple):
    """A layer whose outputs, if it has any, are in the network's values."""

    layer: Layer
    source: str = ""
    """The engine that gave them, or `REFERENCE`. Empty if the layer is left out."""
    remarks: tuple[str, ...] = ()
    """Why it is left out, or else what kept each engine before `source` from giving them."""


def walk(network: Network, engines: Sequence[str], recorder: Recorder | None, seed: int) -> Iterator[Settled]:
    """Without `engines` there is no need for a recorder."""
    walker = _Walker(network, engines, recorder, seed)
    for layer in network.layers():
        yield walker.settle(layer)


def reads_only_sizes(layer: Layer) -> bool:
    return bool(layer.steps) and layer.steps[0] in _SIZES_ONLY


def contradiction(reference: Evaluation, outputs: Mapping[str, Any]) -> str:
    """How outputs would fail under `auto`; empty if they would pass."""
    for name, output in outputs.items():
        value = reference.values[name]
        if not isinstance(output, Tensor) or output.type[:2] != value.type[:2]:
            return "gives another dtype or shape than the reference"
        mask = counted(value, NO_MARGIN, value.shape)
        if (mask is None or mask.any()) and not compare(output, derived(value, AUTO, mask, REFERENCE, name)).passed:
            return "is outside the bound that auto derives"
    return ""


class _Walker:
    def __init__(self, network: Network, engines: Sequence[str], recorder: Recorder | None, seed: int) -> None:
        self.network, self.engines, self.recorder, self.seed = network, engines, recorder, seed

    def settle(self, layer: Layer) -> Settled:
        network = self.network
        if any(name not in network.values and name not in network.others for name in layer.inputs):
            return self._without_outputs(layer, "it reads an output of a layer that is left out")
        if is_custom(layer) or any(name in network.others for name in layer.inputs):
            return self._without_reference(layer)
        try:
            reference = evaluate(*network.graph(layer.nodes, layer.outputs), bounds=bool(self.engines))
        except (Rejected, InputError, MemoryError) as error:
            reason = f"the reference refuses it: {str(error) or 'out of memory'}"
            if not self._record(layer):
                return self._without_outputs(layer, reason)
            return Settled(layer, "", (reason,))
        layer = layer._replace(steps=tuple(op.name for ops in reference.steps for op in ops))
        shapes = {name: reference.graph.shape(name) for name in layer.outputs}
        remarks: list[str] = []
        for engine in self.engines:
            try:
                flaw = contradiction(reference, outputs := self._run(engine, layer, shapes))
            except Unsupported as error:
                flaw = str(error)
            if not flaw:
                self._keep(layer, outputs)
                return Settled(layer, engine, tuple(each for each in remarks if not each.endswith(DECLINES)))
            remarks.append(f"{engine} {flaw}")
        self._keep(layer, {name: reference.values[name].tensor() for name in layer.outputs})
        return Settled(layer, REFERENCE, tuple(remarks))

    def _run(self, engine: str, layer: Layer, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
        assert self.recorder
        try:
            program = self.network.program(layer, shapes)
        except Unsupported as reason:
            raise Unsupported(f"cannot be given {reason}") from None
        if len(outputs := self.recorder.run(engine, program)) != len(layer.outputs):
            raise Unsupported("gives more or fewer outputs than it has")
        return self.network.results(layer, outputs)

    def _record(self, layer: Layer) -> str:
        """Keep the outputs of the first engine that runs the layer, and name it."""
        # With no reference to check it, an engine that takes the stated shapes on trust comes last.
        for engine in sorted(self.engines, key=lambda name: name == "tflite-micro"):
            with suppress(Unsupported):
                self._keep(layer, self._run(engine, layer, {}))
                return engine
        return ""

    def _keep(self, layer: Layer, outputs: Mapping[str, Any]) -> None:
        network = self.network
        for name, value in outputs.items():
            (network.values if isinstance(value, Tensor) else network.others)[name] = value
        is_fixed = layer.op not in RANDOM and network.constants.issuperset(layer.inputs)
        if is_fixed or reads_only_sizes(layer):
            network.constants.update(outputs)

    def _without_reference(self, layer: Layer) -> Settled:
        if not layer.outputs:
            return Settled(layer, "", ("it has no outputs",))
        if not (engine := self._record(layer)):
            return self._without_outputs(layer, f"{layer.lacking or _NOT_TENSORS}, and no engine runs it", guess=True)
        if layer.op in RANDOM:
            return Settled(layer, "", (layer.lacking,))
        if any(name in self.network.others for name in (*layer.inputs, *layer.outputs)):
            return Settled(layer, "", (_NOT_TENSORS,))
        return Settled(layer, engine)

    def _without_outputs(self, layer: Layer, reason: str, guess: bool = False) -> Settled:
        """Random values let the layers after it keep their cases. `guess` allows its first operand's type for them."""
        network = self.network
        first = next((network.values[name] for name in layer.inputs if name in network.values), None)
        made = False
        for name in layer.outputs:
            type_ = network.stated_type(name)
            if guess and first and (type_ is None or type_.shape is None):
                type_ = TensorType(type_.dtype, first.shape) if type_ else first.type
            if type_ and type_.shape is not None:
                network.values[name], made = stand_in(name, type_, self.seed), True
        return Settled(layer, "", (reason + "; random values stand in for its outputs" * made,))
