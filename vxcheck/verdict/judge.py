"""Judging a case's outputs."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from vxcheck.errors import InputError, Rejected
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.profile import DEFAULT
from vxcheck.ir.value import Bound
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.case import NO_MARGIN
from vxcheck.spec.tolerance import AUTO, EXACT
from vxcheck.tensor.dtypes import BY_NAME, Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.compare_limits import left_open
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.picture import picture
from vxcheck.verdict.result import Finding, Stats
from vxcheck.verdict.trial import BlockedTarget, Target, Trial, counted, derived


def judge(
    trial: Trial, targets: Sequence[Target | None], outputs: Sequence[Array | None], explain: bool = True
) -> tuple[list[Stats], list[Finding]]:
    """The statistics of each checked output and, if one fails and `explain` is set, the likely causes."""
    names = trial.graph.outputs
    outputs = canonical_form(trial, [*outputs, *[None] * (len(names) - len(outputs))])
    every: list[Stats] = []
    findings: list[Finding] = []
    for target, output in zip(targets, outputs):
        if target is None:
            continue
        try:
            stats, found = _judge_output(trial, target, output, explain and not findings)
        except InputError as error:
            raise error.at(trial.case.where) from None
        every.append(stats)
        findings += found
    if len(outputs) > len(names):
        every.append(Stats(passed=False, problem=f"got {len(outputs)} outputs, want {len(names)}"))
    return every, findings


def canonical_form(trial: Trial, outputs: list[Array | None]) -> list[Array | None]:
    """The outputs in the reference's order, where the op leaves the order open."""
    graph = trial.graph
    if trial.reference is None or len(graph.nodes) > 1 or graph.outputs != graph.nodes[0].outputs:
        return outputs
    op = registry.lookup(graph.nodes[0].op, graph.opset)
    if op.canonical is None:
        return outputs
    arrays = [out for out, name in zip(outputs, graph.outputs) if out is not None and out.shape == graph.shape(name)]
    if len(arrays) < len(outputs):
        return outputs
    expected = [value.data for value in trial.reference.outputs]
    return list(op.canonical(op.with_defaults(graph.nodes[0].attrs), arrays, expected))


def _judge_output(trial: Trial, target: Target, output: Array | None, explain: bool) -> tuple[Stats, list[Finding]]:
    if isinstance(target, BlockedTarget) and output is not None:
        from vxcheck.verdict.screen import screen

        if passed := screen(output, target.value, target.name, target.limits):
            return passed, []
    expected = target.expected
    if output is None:
        stats = Stats(expected.name, False, "the output is missing", source=expected.source)
        return stats, [Finding("missing", f"{expected.name} is missing: the engine gave none")]
    if output.dtype != expected.value.data.dtype and output.dtype.name not in BY_NAME:
        return Stats(expected.name, False, f"dtype is {output.dtype.name}, want {expected.value.dtype}"), []
    actual = Tensor(output, expected.value.quant)
    stats = compare(actual, expected)
    if target.digest and stats.passed:
        return _by_digest(target, output, stats), []
    if target.golden is not None and not _agrees(trial, target.golden, actual, stats, expected):
        return _contradicted(target.golden, actual, stats, expected, trial, explain)
    if stats.passed or not explain:
        return stats, []
    stats.picture = picture(actual, expected, stats)
    if target.golden is None and (findings := _blame_spec(trial, actual, expected)):
        return stats, findings
    return stats, _diagnose(trial, actual, expected, stats)


def _diagnose(trial: Trial, actual: Tensor, expected: Expected, stats: Stats) -> list[Finding]:
    from vxcheck.verdict.diagnose import explain

    return explain(trial, actual, expected, stats)


def _by_digest(target: Target, output: Array, stats: Stats) -> Stats:
    assert target.digest
    mask = target.expected.counted
    stats.source, stats.compared = (
        "frozen",
        output.size if mask is None else int(np.broadcast_to(mask, output.shape).sum()),
    )
    stats.left_out = output.size - stats.compared
    if target.digest.of(output, mask, target.digest.bitwise) != target.digest:
        stats.passed, stats.problem = False, "the values differ from the frozen golden, which is kept as a digest"
    return stats


def _agrees(trial: Trial, golden: Tensor, actual: Tensor, stats: Stats, expected: Expected) -> bool:
    """Whether the golden itself lies within the bound."""
    if golden.type[:2] != expected.value.type[:2]:
        return False
    if stats.passed and golden.data.tobytes() == actual.data.tobytes():
        return True
    return not outside_bound(trial, golden, expected).any()


def outside_bound(trial: Trial, golden: Tensor, expected: Expected) -> Array:
    """Where the reference contradicts a golden of the right type.

    A golden may come from any engine, so it may meet the profile `lenient` instead. And whoever types 1.3 - 1.2 = 0.1
    is right about the decimals, though their float32 values give 0.099999905.
    """
    wrong, graph = mismatches(golden, expected), trial.case.graph._replace(profile=DEFAULT)
    if wrong.any() and trial.reference:
        from vxcheck.spec.profile import load

        value = evaluate(trial.graph._replace(profile=load("lenient")), trial.inputs, bounds=True).values[expected.name]
        wrong &= mismatches(golden, derived(value, AUTO, expected.counted, expected.source, expected.name))
    if expected.source != "typed" or not golden.dtype.is_float or not wrong.any():
        return wrong
    for each, as_decimals in itertools.product((graph, _with_decimal_attributes(graph)), (True, False)):
        inputs = {name: _widened(tensor, as_decimals) for name, tensor in trial.inputs.items()}
        with suppress(Rejected, InputError):
            exact = evaluate(each, inputs).values[expected.name].data
            if exact.shape == golden.shape:
                wrong &= golden.dtype.store(exact) != golden.data
    return wrong


def _widened(tensor: Tensor, as_decimals: bool) -> Tensor:
    """Floats in float64: as they are, or as the shortest decimals that round to them."""
    if not (tensor.dtype.is_float and tensor.dtype.native and tensor.data.size <= 1 << 16):
        return tensor
    return Tensor((tensor.data.astype(str) if as_decimals else tensor.data).astype(np.float64))


def _with_decimal_attributes(graph: Graph) -> Graph:
    def decimal(node: Node) -> Node:
        attrs = registry.lookup(node.op, graph.opset).with_defaults(node.attrs)
        floats = {name: float(str(np.float32(value))) for name, value in attrs.items() if isinstance(value, float)}
        return node._replace(attrs={**node.attrs, **floats})

    return graph._replace(nodes=tuple(map(decimal, graph.nodes)))


def _contradicted(
    golden: Tensor, actual: Tensor, stats: Stats, expected: Expected, trial: Trial, explain: bool
) -> tuple[Stats, list[Finding]]:
    """The reference contradicts the golden, so the case fails whatever the engine gives."""
    own = compare(golden, expected)
    if own.problem:
        dtype, shape, _ = expected.value.type
        detail = f"it is {golden.dtype} {list(golden.shape)}, and the reference gives {dtype} {list(shape or ())}"
    else:
        first = own.worst[0]
        detail = f"at {first.index} it has {first.got:.9g}, outside the bound around the reference's {first.want:.9g}"
    if not stats.passed:
        stats.picture = picture(actual, expected, stats)
        if not own.problem and compare(actual, Expected(golden, AUTO, None, expected.counted)).passed:
            remedy = "check the case's attributes and layout, or report a fault in the reference"
            text = f"the engine gives the golden's values, and the reference does not: {detail}; {remedy}"
            return stats, [Finding("golden", text)]
        causes = _diagnose(trial, actual, expected, stats) if explain else []
        return stats, [*causes, Finding("golden", f"the reference contradicts the golden too: {detail}")]
    narrowed = Expected(golden, EXACT, None, None if own.problem else expected.counted, expected.source, expected.name)
    if not own.problem and expected.accepted:
        wrong, wide = mismatches(golden, expected), Tensor(golden.data).real()
        low, high = (np.where(wrong, wide, end) for end in expected.accepted.hull())
        narrowed = narrowed._replace(tolerance=AUTO, accepted=Bound(low, high))
    stats = compare(actual, narrowed)
    stats.passed, stats.picture = False, picture(actual, narrowed, stats)
    return stats, [Finding("golden", f"the golden is the suspect: {detail}, which the engine meets")]


def _blame_spec(trial: Trial, actual: Tensor, expected: Expected) -> list[Finding]:
    """Under a stated tolerance: is the engine within the bound that `auto` would derive?"""
    if trial.reference is None or expected.source not in ("typed", "file", "frozen", "reference"):
        return []
    golden = trial.case.golden(expected.name)
    if golden is None or golden.tolerance.kind in ("auto", "bitwise"):
        return []
    value = evaluate(trial.graph, trial.inputs, bounds=True).values[expected.name]
    if value.type[:2] != actual.type[:2]:
        return []
    same_type = value.type[:2] == expected.value.type[:2]
    bound = derived(value, AUTO, expected.counted if same_type else None, "reference", expected.name)
    if mismatches(actual, bound).any():
        return []
    wrong = mismatches(expected.value, bound) if same_type else np.True_
    if same_type and (missed := mismatches(actual, expected)).any():
        wrong = wrong & missed
    if wrong.any():
        return [Finding("golden", "the golden is the suspect: the reference sides with the engine")]
    note = Finding("tolerance", "the output is within what a correct kernel may lose; tolerance: auto would pass it")
    causes = _diagnose(trial, actual, expected, compare(actual, expected)) if not actual.dtype.is_float else []
    return [*(cause for cause in causes if cause.kind == "rounding"), note]


def where_it_counts(trial: Trial, name: str, mask: Array) -> str:
    """Describe the elements of `mask` that are compared in the tensor `name`; empty if there are none."""
    golden = trial.case.golden(name)
    value = trial.reference.values.get(name) if trial.reference else None
    if golden is None and name in trial.graph.outputs:
        return ""
    kept = counted(
        value if value and value.shape == mask.shape else None, golden.margin if golden else NO_MARGIN, mask.shape
    )
    mask = mask if kept is None else mask & kept
    if value and value.shape == mask.shape and mask.any() and (accepted := value.accepted()):
        # An element that may hold anything may also stay as it was.
        is_open = left_open([accepted[:2], *accepted.also], value.type.dtype)
        mask = mask if is_open is None else mask & ~is_open
    if not mask.any():
        return ""
    first = [int(i) for i in np.unravel_index(int(mask.argmax()), mask.shape)]
    return f"{np.count_nonzero(mask):,} of {mask.size:,} elements of {name}, the first at {first}"


def unwritten_findings(trial: Trial, unwritten: Mapping[str, Array]) -> list[Finding]:
    places = filter(None, (where_it_counts(trial, name, mask) for name, mask in unwritten.items()))
    return [Finding("unwritten", f"unwritten, or added to without being cleared: {place}") for place in places]
