"""Cases from a whole model: one for each layer or run of layers, with its real weights and activations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from vxcheck.importers import fusing
from vxcheck.importers.fusing import Run
from vxcheck.importers.imported import Imported
from vxcheck.importers.network import Layer, Network, is_custom
from vxcheck.importers.recording import Recorder, choose_engines
from vxcheck.importers.repeats import without_repeats
from vxcheck.importers.samples import Samples, make_samples
from vxcheck.importers.walk import REFERENCE, Settled, contradiction, walk
from vxcheck.ir.graph import Graph
from vxcheck.ir.profile import DEFAULT, Profile
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.case import Case
from vxcheck.spec.profile import load
from vxcheck.spec.recipe import Word
from vxcheck.spec.write import case_of
from vxcheck.tensor.tensor import Tensor


def read_network(path: Path) -> Network:
    if path.suffix.lower() == ".tflite":
        from vxcheck.importers.tflite.network import TfliteNetwork

        return TfliteNetwork(path)
    from vxcheck.importers.onnx_network import OnnxNetwork

    return OnnxNetwork(path)


def import_model(
    path: Path,
    samples: Samples = Samples(),  # noqa: B008
    engines: Sequence[str] = (),
    fuse: bool = False,
    group: int = 1,
    fork: bool = False,
    profile: Profile | None = None,
    repeats: bool = False,
) -> Imported:
    """`fuse` keeps together what engines fuse, and `group` that many consecutive layers.

    A recorded golden must meet `profile`, or else what any golden must. With `repeats`, a large layer is written
    even if an earlier one is like it.
    """
    network = read_network(path)
    network.profile = profile or load("lenient")
    engines = choose_engines(network, engines)
    given = make_samples(network.inputs, samples)
    network.values |= {name: sample.tensor for name, sample in given.items()}
    recorder = Recorder(fork)
    with recorder:
        settled = list(walk(network, engines, recorder, samples.seed))
    kept = [each.layer for each in settled if each.source]
    if fuse:
        runs = fusing.fused(network, kept)
    else:
        runs = fusing.consecutive(network, kept, group) if group > 1 else fusing.singly(kept)
    distinct = runs if repeats else without_repeats(network, runs)
    writer = _Cases(network, settled)
    sources = Counter(writer.add(run) for run in distinct)
    imported = writer.imported
    for name, (tensor, source) in given.items():
        imported.summary.append(f"input {name}: {tensor.dtype} {list(tensor.shape)}, {source}")
    imported.summary += network.summary + _of_goldens(sources, recorder.versions)
    if count := len(runs) - len(distinct):
        imported.summary.append(f"{count:,} more repeat one of these with other values; --all writes them too")
    settings = f"seed {samples.seed}" + (f" and the profile {profile.name}" if profile else "")
    imported.header = "\n".join([f"Imported from {path.name}, with {settings}.", *imported.summary])
    return imported


def _of_goldens(sources: Counter[str], versions: Mapping[str, str]) -> list[str]:
    def words(source: str) -> str:
        if source == REFERENCE:
            return "left to the reference, and so unchecked on it"
        return "recorded by " + " and ".join(f"{engine} {versions[engine]}" for engine in source.split())

    return [f"goldens of {count:,}: {words(source)}" for source, count in sources.most_common()]


class _Cases:
    def __init__(self, network: Network, settled: Sequence[Settled]) -> None:
        self.network, self.imported = network, Imported("", is_model=True)
        self.settled = {id(each.layer): each for each in settled}
        self.digits = len(str(max((each.layer.number for each in settled), default=0)))
        for layer, source, remarks in settled:
            if not source:
                self.imported.leave_out(self._name([layer]), f"{layer.op}: {remarks[0]}")

    def _name(self, layers: Sequence[Layer]) -> str:
        numbers = dict.fromkeys(f"{layer.number:0{self.digits}}" for layer in (layers[0], layers[-1]))
        # A converter joins the names of all that it has fused with semicolons.
        words = re.sub(r"[^\w.]+", "_", layers[0].name.partition(";")[0], flags=re.ASCII).strip("_")
        return f"{'-'.join(numbers)}_{words[-80:]}"

    def add(self, run: Run) -> str:
        """Add the run's case, and say where its goldens came from."""
        name, network = self._name(run.own), self.network
        graph, inputs = network.graph([node for layer in run.layers for node in layer.nodes], run.outputs)
        outputs = {output: network.values[output] for output in run.outputs}
        layers = [self.settled[id(layer)] for layer in run.layers]
        notes = [f"{layer.op}: {', '.join(why)}; golden from {source}" for layer, source, why in layers if why]
        sources = sorted({each.source for each in layers})
        if is_custom(first := run.own[0]):
            notes.append(f"{first.op}: kept as {first.nodes[0].op}, since vxcheck cannot compute it ({first.lacking})")
        elif len(layers) > 1 and REFERENCE not in sources and contradiction(evaluate(graph, inputs, True), outputs):
            notes.append(f"{graph.label}: the record is outside the bound that auto derives; golden from {REFERENCE}")
            sources = [REFERENCE]
        source = REFERENCE if REFERENCE in sources else " ".join(sources)
        self.imported.add(network.path.stem, _case(name, graph, inputs, outputs, source != REFERENCE))
        for note in dict.fromkeys(notes):
            self.imported.note(name, note)
        return source


def _case(name: str, graph: Graph, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor], recorded: bool) -> Case:
    if len(graph.nodes) == 1:
        graph, inputs = _with_distinct_operands(graph, inputs)
    types = {**graph.types, **{key: tensor.type for key, tensor in outputs.items()}}
    graph = graph._replace(types=types, profile=DEFAULT)
    goldens: dict[str, Tensor | Word] = {key: tensor if recorded else "reference" for key, tensor in outputs.items()}
    return case_of(name, graph, inputs, goldens)


def _with_distinct_operands(graph: Graph, inputs: Mapping[str, Tensor]) -> tuple[Graph, dict[str, Tensor]]:
    """x * x is a plain case only if each operand has a name of its own."""
    (node,) = graph.nodes
    renamed = {f"{name}#{i}" if name in node.inputs[:i] else name: name for i, name in enumerate(node.inputs) if name}
    names = iter(renamed)
    node = node._replace(inputs=tuple(name and next(names) for name in node.inputs))
    constants = {new: inputs[old] for new, old in renamed.items() if old in graph.constants}
    return graph._replace(nodes=(node,), constants=constants), {new: inputs[old] for new, old in renamed.items()}
