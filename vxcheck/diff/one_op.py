"""`diff ACTUAL --op OP --input FILE...`: one dumped output, against an op and its dumped inputs."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from vxcheck import formats
from vxcheck.diff.derived import Output, decide, trial_for
from vxcheck.diff.device import read_held
from vxcheck.diff.form import Form
from vxcheck.diff.judging import ENGINE, Judge
from vxcheck.diff.listing import Dump, Listing, list_dumps
from vxcheck.errors import InputError, InputErrors, Rejected, Unsupported, Where
from vxcheck.ir.graph import Graph
from vxcheck.ir.profile import Profile
from vxcheck.key_values import key_values
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec import document
from vxcheck.spec.build import CaseBuilder
from vxcheck.spec.document import Map, Seq
from vxcheck.tensor.dtypes import FLOAT32, DType
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.result import Result

_WHERE = Where("--op")


class OpArguments(NamedTuple):
    """The op, as the command line gives it."""

    op: str
    inputs: Sequence[str]
    """Each is a file, an archive of several, or a tensor as a spec writes it."""
    attrs: Sequence[str] = ()
    """Each is NAME=VALUE."""
    opset: int | None = None


def judge_op(actual: Listing, call: OpArguments, form: Form, profile: Profile, judge: Judge) -> Result:
    """An archive holds the op's outputs in their order."""
    started = time.perf_counter()
    graph, inputs = _graph(call, len(actual.dumps), form.dtype)
    graph = graph._replace(profile=profile)
    if any(tensor.quant for tensor in inputs.values()):
        graph = graph._replace(types={graph.outputs[0]: _quantised_type(actual.dumps[0], form, inputs)})
    try:
        graph = graph._replace(outputs=(settled := evaluate(graph, inputs).graph).outputs, nodes=settled.nodes)
    except (Rejected, Unsupported) as error:
        raise InputError(f"{error}; check the op, the order of the inputs, and each --attr", _WHERE) from None
    if len(actual.dumps) > len(graph.outputs):
        raise InputError(
            f"{call.op} has {len(graph.outputs)} outputs here, not {len(actual.dumps)}; pick one with #key"
        )
    outputs = {
        name: Output(dump, read_held(dump, settled.types[name], form, judge.notes.append))
        for name, dump in zip(graph.outputs, actual.dumps)
    }
    judge.turned = any(form.layout and held.data.ndim == len(form.layout.golden) for _, held in outputs.values())
    if unchecked := len(graph.outputs) - len(outputs):
        judge.notes.append(f"{call.op} has {unchecked} more outputs; to judge them too, give an archive of all")
    first = actual.dumps[0]
    result = Result(first.id if actual.single else first.path, graph.label, ENGINE, "error", file=first.path)
    decide(result, trial_for(graph, inputs, settled.types, outputs, form.tolerance), outputs, judge)
    result.seconds = time.perf_counter() - started
    return result


def _quantised_type(dump: Dump, form: Form, inputs: dict[str, Tensor]) -> TensorType:
    """Only the user can say what an op on quantised inputs gives."""
    own = dump.own_dtype()
    first = next(tensor.dtype for tensor in inputs.values() if tensor.quant)
    if form.quant:
        return TensorType(next(each for each in (own, form.dtype, first) if each and each.is_integer), None, form.quant)
    if (dtype := own or form.dtype or FLOAT32).is_integer:
        raise InputError("the inputs are quantised, so say what ACTUAL's integers stand for; add --quant")
    return TensorType(dtype)


def _graph(call: OpArguments, outputs: int, dtype: DType | None) -> tuple[Graph, dict[str, Tensor]]:
    """Through a spec's own reader, which knows each op's operands and attributes."""
    attrs = Map(Where("--attr"))
    for name, value in key_values(call.attrs, "--attr").items():
        if not value:
            raise InputError(f"'{name}' has no value; write axis=1, or 'strides=[2, 2]'", attrs.where)
        attrs[name] = _yaml(value, attrs.where)
    described = [each for argument in call.inputs for each in _described(argument, dtype)]
    golden = "reference" if outputs == 1 else Seq(_WHERE, [_map(_WHERE, data="reference") for _ in range(outputs)])
    keys = _map(_WHERE, op=call.op, opset=call.opset, attrs=attrs, inputs=Seq(_WHERE, described), golden=golden)
    case = CaseBuilder("").build(keys, call.op, "")
    return case.graph, case.make_inputs()


def _map(where: Where, **entries: Any) -> Map:
    node = Map(where)
    node.update({key: value for key, value in entries.items() if value is not None})
    return node


def _yaml(text: str, where: Where) -> Any:
    errors: list[InputError] = []
    documents = document.read(os.fsencode(text), where.file, errors.append)
    if errors:
        raise InputErrors(errors)
    return documents[0] if documents else None


def _described(argument: str, dtype: DType | None) -> list[Any]:
    """The tensors that one --input stands for, as a spec describes them."""
    where = Where("--input")
    if not os.path.exists(argument) and formats.format_of(argument.partition("#")[0]) is None:
        written = _yaml(argument, where)
        if not isinstance(written, str):
            return [written]

    def described(dump: Dump) -> Map:
        own, shape = formats.describe(dump.path, dump.key)
        stated = dtype.name if dtype and own is None else None
        if shape is None and dump.shape is None and formats.format_of(dump.path) == "raw":
            remedy = f"write --input '{{file: {argument}, dtype: float32, shape: [2, 3]}}'"
            raise InputError(f"holds raw bytes, which state no shape; {remedy}", Where(dump.path))
        named = dump.shape and shape is None and Seq(where, dump.shape)
        return _map(where, file=dump.path, key=dump.key, dtype=stated, shape=named or None)

    if os.path.isdir(argument):
        raise InputError("is a folder; give each input's file, in the op's order", Where(argument))
    listing = list_dumps(argument)
    if len(listing.dumps) > 1 and not listing.ordered:
        raise InputError("does not keep its members in order; give each, as FILE#key", Where(argument))
    return list(map(described, listing.dumps))
