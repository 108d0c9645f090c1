"""Judging dumped outputs against the reference and its derived bounds, as `run` judges an engine's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from vxcheck.diff.converting import narrow_type
from vxcheck.diff.hints import hints
from vxcheck.diff.judging import EXPLAINED, Judge, merged
from vxcheck.diff.listing import Dump
from vxcheck.errors import InputError
from vxcheck.ir.graph import Graph, Node
from vxcheck.runner.check import Ran, conclude
from vxcheck.spec.tolerance import Tolerance
from vxcheck.spec.write import case_of
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.result import Finding, Result, Status
from vxcheck.verdict.trial import Trial, prepare, targets

_PARAMETERS = 8
"""A float operand of so few elements may stay float32 in a float16 model, as Resize's scales do."""


class Output(NamedTuple):
    dump: Dump
    held: Tensor


def trial_for(
    graph: Graph,
    inputs: Mapping[str, Tensor],
    wanted: Mapping[str, TensorType],
    outputs: Mapping[str, Output],
    tolerance: Tolerance,
) -> Trial:
    """The graph as the device computed it: where it holds a float output narrower or quantised, so does the trial."""

    def prepared(graph: Graph, inputs: Mapping[str, Tensor]) -> Trial:
        graph = graph._replace(constants={name: inputs[name] for name in graph.constants})
        return prepare(case_of(graph.label, graph, inputs, dict.fromkeys(outputs, "reference"), tolerance))

    floats = {name: output.held for name, output in outputs.items() if wanted[name].dtype.is_float}
    quantised = {name: held.type._replace(shape=None) for name, held in floats.items() if held.quant}
    graph = graph._replace(types={**graph.types, **quantised})
    narrow = {
        n: held.dtype for n, held in floats.items() if held.dtype.is_float and held.dtype.bits < wanted[n].dtype.bits
    }
    if not narrow:
        return prepared(graph, inputs)
    dtype = next(iter(narrow.values()))
    types = {name: t._replace(dtype=dtype) if t.dtype.is_float else t for name, t in graph.types.items()}
    for least in (0, _PARAMETERS):
        rounded = {
            n: Tensor(dtype.store(t.real())) for n, t in inputs.items() if t.dtype.is_float and t.data.size > least
        }
        with suppress(InputError):
            trial = prepared(graph._replace(types=types), {**inputs, **rounded})
            if all(trial.graph.types[name].dtype is held for name, held in narrow.items()):
                if _status(trial, outputs) != "fail":
                    return trial
                # A device may also read wide operands, and narrow only its result.
                mixed = prepared(_with_rounded_outputs(graph, narrow), inputs)
                return mixed if _status(mixed, outputs) == "pass" else trial
    return prepared(_with_rounded_outputs(graph, narrow), inputs)


def _ran(trial: Trial, outputs: Mapping[str, Output]) -> Ran:
    return Ran([outputs[name].held.data if name in outputs else None for name in trial.graph.outputs], [])


def _status(trial: Trial, outputs: Mapping[str, Output]) -> Status:
    conclude(result := Result("", "", "", "error"), trial, targets(trial), _ran(trial, outputs), False)
    return result.status


def _with_rounded_outputs(graph: Graph, narrow: Mapping[str, DType]) -> Graph:
    """For ops whose result has a type of its own, whatever their operands'."""

    def wide(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"{name}#wide" if name in narrow else name for name in names)

    nodes = [node._replace(inputs=wide(node.inputs), outputs=wide(node.outputs)) for node in graph.nodes]
    nodes += [Node("Cast", wide((name,)), (name,), {"to": to}) for name, to in narrow.items()]
    return graph._replace(nodes=tuple(nodes), types=dict(zip(wide(tuple(graph.types)), graph.types.values())))


def decide(result: Result, trial: Trial, outputs: Mapping[str, Output], judge: Judge) -> None:
    """Fill in `result`, with the causes of a failure."""
    wanted, explain = targets(trial), judge.failures < EXPLAINED
    conclude(result, trial, wanted, _ran(trial, outputs), explain)
    checked = zip(filter(None, wanted), result.outputs)
    if failing := next(((target.expected, stats) for target, stats in checked if not stats.passed), None):
        expected, stats = failing
        dump, held = outputs[expected.name]
        actual = Tensor(held.data, expected.value.quant if held.dtype is expected.value.dtype else None)
        judge.failures += 1
        if explain:
            same_type = held.dtype is expected.value.dtype or held.shape != expected.value.shape
            own = hints([dump], actual, expected, stats) if same_type else _of_type(held, expected.value)
            result.findings = merged([*own, *_of_width(trial, held)], result.findings)
        if judge.on_failure:
            judge.on_failure(result, actual, expected)


def _of_type(held: Tensor, wanted: Tensor) -> Iterator[Finding]:
    if wanted.quant:
        yield Finding("dtype", f"the values are no {wanted.dtype} steps of the tensor's own scale and zero point")
    elif held.dtype.is_float != wanted.dtype.is_float:
        yield Finding("dtype", "if the integers are quantised values, add --quant scale=S,zero_point=Z, or a --map")


def _of_width(trial: Trial, held: Tensor) -> Iterator[Finding]:
    varying = [tensor.data for name, tensor in trial.inputs.items() if name not in trial.graph.constants]
    if narrow_type(held.data) and (dtype := narrow_type(held.data, *varying)):
        yield Finding(
            "dtype", f"the input and the output hold only {dtype} values; if so computed, add --dtype {dtype}"
        )
