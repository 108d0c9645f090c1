"""`diff DUMPS --model MODEL`: each layer, judged on the inputs that the device itself gave it.

An error that a layer inherits is then in the reference's inputs too, so only a layer with a fault of its own fails.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from vxcheck.diff.derived import Output, decide, trial_for
from vxcheck.diff.device import as_operand, differs_in_form, read_held
from vxcheck.diff.form import Form
from vxcheck.diff.judging import ENGINE, Judge
from vxcheck.diff.listing import Listing
from vxcheck.diff.model_inputs import named, read_inputs
from vxcheck.diff.pairing import Pair, Rule, loose_name, pair_up
from vxcheck.diff.qdq import as_quantised
from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.importers.models import read_network
from vxcheck.importers.network import Layer, is_custom
from vxcheck.importers.walk import walk
from vxcheck.ir.graph import Graph
from vxcheck.ir.profile import Profile
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.dtypes import FLOAT32, Array
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import INVALID, Finding, LayerErrors, Result, Status


class ModelJudge:
    def __init__(
        self, path: Path, dumps: Listing, form: Form, rules: Sequence[Rule], profile: Profile, judge: Judge
    ) -> None:
        self.network = network = read_network(path)
        network.profile = profile
        self.judge, self.note = judge, judge.notes.append
        inputs = read_inputs(network, dumps, form, rules, self.note)
        self.layers: list[Layer] = []
        self.unknown: set[str] = set()
        """The tensors that the reference cannot compute from the model's inputs."""
        for settled in walk(network, (), None, 0):
            self.layers.append(settled.layer)
            if not settled.source or not self.unknown.isdisjoint(settled.layer.inputs):
                self.unknown.update(settled.layer.outputs)
        self.clean = dict(network.values)
        """What the reference computes from the model's inputs. The network's own values become the device's."""
        self.makers = {name: place for place, layer in enumerate(self.layers) for name in layer.outputs}
        fixed = (network.constants & self.clean.keys()) - self.unknown
        self.known = {name for name in fixed if not self.clean[name].dtype.is_float}
        """The tensors whose values on the device are known: dumped ones, and sizes and indices, which are exact."""
        names = dict.fromkeys((*self.makers, *self.clean))
        tensors = [named(network, name, self.clean[name].dtype if name in self.clean else None) for name in names]
        pairing = pair_up(dumps, Listing(tensors, ordered=True), form, rules, whole=True)
        self.ignored = pairing.ignored
        self.uses = Counter(tensor.id for tensor in tensors)
        self.namesakes: dict[str, list[str]] = {}
        for tensor in tensors:
            self.namesakes.setdefault(loose_name(tensor), []).append(tensor.alias)
        used = {pair.actual for pair in inputs}
        given = [pair for pair in pairing.pairs if pair.actual and pair.actual not in used]
        self.pairs: dict[str, Pair] = {}
        self.spare: list[Pair] = []
        for pair in given:
            if pair.skipped or not pair.golden or self.pairs.setdefault(str(pair.golden.key), pair) is not pair:
                self.spare.append(pair._replace(golden=None))
        self.left_out = {pair.golden.key: pair.skipped for pair in pairing.pairs if pair.golden and pair.skipped}
        self.quantised: dict[str, Tensor] = {}
        self.titles: dict[str, str] = {}
        """The values of integer tensors that were dumped under a float tensor's name, and that name."""
        self._find_quantised()
        self.narrow: set[str] = set()

    def _find_quantised(self) -> None:
        readers: dict[str, list[Layer]] = {}
        for layer in self.layers:
            for name in layer.inputs:
                readers.setdefault(name, []).append(layer)
        for name in [name for name in self.pairs if name in self.makers]:
            if found := as_quantised(self.network, name, self.pairs, readers):
                stored, self.quantised[stored] = found
                self.pairs[stored], self.titles[stored] = self.pairs.pop(name), name

    @property
    def total(self) -> int:
        return len({self.makers.get(name, name) for name in (*self.pairs, *self.network.outputs)}) + len(self.spare)

    def results(self) -> Iterator[Result]:
        """In the graph's order: a result for each layer that has a dump, with the undumped layers before it."""
        for name in [name for name in self.pairs if name not in self.makers]:
            yield self._constant(name)
        for layer in self.layers:
            if dumped := [name for name in layer.outputs if name in self.pairs]:
                yield self._layer(layer, dumped)
            for name in layer.outputs:
                if name in self.network.outputs and name not in self.pairs:
                    yield self._missing(layer, name)
        yield from map(self._unmatched, self.spare)
        for dtype in sorted(self.narrow):
            self.note(f"where a float tensor's dump holds {dtype}, its layer is judged as a {dtype} one")

    def _result(self, names: Sequence[str], run: Sequence[Layer], status: Status = "error") -> Result:
        ops = [layer.op for layer in run if not self.network.constants.issuperset(layer.outputs)]
        ops = list(dict.fromkeys(ops or [layer.op for layer in run]))
        label = "+".join(ops if len(ops) <= 4 else [*ops[:2], "...", ops[-1]])
        place = self.pairs[names[0]].actual if names[0] in self.pairs else self.network.path
        title = ", ".join(self._title(self.titles.get(name, name)) for name in names)
        return Result(title, label or "constant", ENGINE, status, file=str(place))

    def _title(self, name: str) -> str:
        """A .tflite model may give several tensors one name."""
        own = self.network.own_name(name)
        return f"{own} ({name})" if own != name and self.uses[own] > 1 else own

    def _run(self, last: Layer) -> list[Layer]:
        """`last`, and the layers between it and the nearest dumps before it."""
        places, waiting = {self.makers[last.outputs[0]]}, list(last.inputs)
        while waiting:
            name = waiting.pop()
            if name in self.makers and name not in self.known and self.makers[name] not in places:
                places.add(self.makers[name])
                waiting += self.layers[self.makers[name]].inputs
        return [self.layers[place] for place in sorted(places)]

    def _graph(self, run: Sequence[Layer], outputs: Sequence[str]) -> tuple[Graph, dict[str, Tensor]]:
        """Raises `Unsupported` if the reference cannot compute the run."""
        for layer in run:
            if is_custom(layer):
                raise Unsupported(f"the reference has no {layer.op} ({layer.lacking})")
        # Where a layer runs again for an output that has no dump, its other outputs stay the device's.
        kept = self.known.difference(outputs)
        nodes = [
            node._replace(outputs=tuple(f"{name}#again" if name in kept else name for name in node.outputs))
            for layer in run
            for node in layer.nodes
        ]
        try:
            return self.network.graph(nodes, outputs)
        except KeyError:
            raise Unsupported("it reads sequences, maps or strings") from None

    def _layer(self, layer: Layer, dumped: Sequence[str]) -> Result:
        started, run = time.perf_counter(), self._run(layer)
        result = self._result(dumped, run)
        wanted = {name: self._stated_type(name) for name in dumped}
        outputs: dict[str, Output] = {}
        try:
            try:
                graph, inputs = self._graph(run, dumped)
                if not self.unknown.isdisjoint(dumped):
                    wanted = {name: value.type for name, value in zip(dumped, evaluate(graph, inputs).outputs)}
            finally:
                outputs = {name: self._read(name, wanted[name]) for name in dumped}
            self._judge(result, graph, inputs, wanted, outputs)
        except (Unsupported, Rejected) as reason:
            result.status = "skip" if self.judge.partial else "inconclusive"
            result.reason = f"not judged: {reason}" + "; --partial skips such layers" * (not self.judge.partial)
        except InputError as error:
            result.status, result.findings = "error", [Finding(INVALID, str(error))]
        for name, (_, held) in outputs.items():
            if result.status != "fail" or wanted[name].shape in (None, held.shape):
                self._keep(name, held, wanted[name])
        result.seconds = time.perf_counter() - started
        return result

    def _stated_type(self, name: str) -> TensorType:
        if name not in self.unknown:
            return self.clean[name].type
        dump = self.pairs[name].actual
        assert dump
        return self.network.stated_type(name) or TensorType(dump.own_dtype() or self.pairs[name].form.dtype or FLOAT32)

    def _read(self, name: str, wanted: TensorType) -> Output:
        dump, _, form, _ = self.pairs[name]
        assert dump
        held = self.quantised.pop(name) if name in self.quantised else read_held(dump, wanted, form, self.note)
        self.judge.turned |= form.layout is not None and len(form.layout.golden) == held.data.ndim
        if wanted.shape is not None and differs_in_form(held.shape, wanted.shape):
            held = Tensor(held.data.reshape(wanted.shape), held.quant)
        return Output(dump, held)

    def _keep(self, name: str, held: Tensor, wanted: TensorType) -> None:
        """Later layers read the device's value. If it is of no use, they are judged together with its layer."""
        if (operand := as_operand(held, wanted)) is not None:
            self.network.values[name] = operand
            self.known.add(name)

    def _judge(
        self,
        result: Result,
        graph: Graph,
        inputs: dict[str, Tensor],
        wanted: dict[str, TensorType],
        outputs: dict[str, Output],
    ) -> None:
        first = graph.outputs[0]
        try:
            trial = trial_for(graph, inputs, wanted, outputs, self.pairs[first].form.tolerance)
        except InputError:
            evaluate(graph, inputs)  # raises the reference's own words, where it refuses the dumped inputs
            raise
        if trial.reference is None:
            raise Unsupported(str(trial.refusal))
        decide(result, trial, outputs, self.judge)
        held, reference = outputs[first].held, trial.reference.values[first].tensor()
        if held.dtype.is_float and held.dtype is reference.dtype and held.dtype is not wanted[first].dtype:
            self.narrow.add(held.dtype.name)
        if held.type[:2] == reference.type[:2]:
            device, computed = held.real(), reference.real()
            clean = None if first in self.unknown else self.clean[first].real()
            result.layer = LayerErrors(
                _relative(device, computed), _relative(computed, clean), _relative(device, clean)
            )

    def _constant(self, name: str) -> Result:
        """A dump of a weight, which must hold the model's values."""
        result, constant = self._result([name], []), self.clean[name]
        try:
            held = self._read(name, constant.type).held
        except InputError as error:
            result.findings = [Finding(INVALID, str(error))]
            return result
        if held.quant and constant.dtype.is_float:
            constant = Tensor(held.dtype.store(held.quant.quantise(constant.real(), held.dtype)), held.quant)
        elif held.dtype.is_float and constant.dtype.is_float:
            constant = Tensor(held.dtype.store(constant.real()))
        result.outputs = [compare(held, Expected(constant, self.pairs[name].form.tolerance, source="model"))]
        result.status = "pass" if result.outputs[0].passed else "fail"
        return result

    def _missing(self, layer: Layer, name: str) -> Result:
        run = self._run(layer)
        result = self._result([name], run, "skip")
        result.reason = self.left_out.get(name) or "no dump has this output's name" * self.judge.partial
        if not result.reason:
            problem = f"no dump has the name of this output of the model, so {len(run):,} of its layers are not judged"
            remedy = "pair it in a --map file, or skip them with --partial"
            result.status, result.findings = "fail", [Finding("missing", f"{problem}; {remedy}")]
        return result

    def _unmatched(self, pair: Pair) -> Result:
        if pair.skipped:
            return self.judge.one(pair)
        result = self.judge.unmatched(pair, "no tensor of the model")
        if namesakes := self.namesakes.get(loose_name(pair.actual) if pair.actual else ""):
            names = ", ".join(namesakes[:5]) + ", ..." * (len(namesakes) > 5)
            problem = (
                "several tensors of the model have this name" if namesakes[1:] else "another dump has its name too"
            )
            result.status, result.reason = "fail", ""
            result.findings = [Finding("unmatched", f"{problem}; pair it in a --map file with one of {names}")]
        return result


def _relative(got: Array, want: Array | None) -> float | None:
    """The RMS of the error over that of the wanted values, where both are finite."""
    if want is None or got.shape != want.shape:
        return None
    with np.errstate(all="ignore"):
        error, want = np.subtract(got, want, dtype=np.float64).ravel(), want.astype(np.float64, copy=False).ravel()
        if not (finite := np.isfinite(error)).all():
            error, want = error[finite], want[finite]
        ratio = float(np.linalg.norm(error) / np.linalg.norm(want)) if error.any() else 0.0
    return ratio if np.isfinite(ratio) else None
