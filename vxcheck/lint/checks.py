"""The checks. Each yields no remark for a case that it does not apply to."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator

import numpy as np

from vxcheck.ir.traits import Trait
from vxcheck.lint.subject import LintedCase, Remark
from vxcheck.spec.case import reason_for
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.diagnose.variants import variants
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.judge import outside_bound

Settled = Container[tuple[str, str]]
"""The checks and keys that an earlier case of the sweep has passed, and that need no more work."""
_FAR = {16: 16, 32: 256, 64: 256}
"""By the bits of a float type: a tolerance of this many times the derived bound is too wide."""
_FAR_STEPS = 3


def zeros(subject: LintedCase, settled: Settled) -> Iterator[Remark]:
    wanted = {name: target.expected.value for name, target in subject.checked.items()}
    blanks = {"all zeros": {name: np.zeros_like(tensor.data) for name, tensor in wanted.items()}}
    if any(tensor.quant and any(tensor.quant.zero_point) for tensor in wanted.values()):
        blanks["nothing but the zero point"] = {name: _real_zeros(tensor) for name, tensor in wanted.items()}
    words = next((words for words, outputs in blanks.items() if subject.passes_with(outputs)), "")
    remedy = "choose inputs whose result is not zero" + _or_tighten(subject)
    yield Remark("zeros", "", words and f"an output of {words} would pass; {remedy}")


def _real_zeros(tensor: Tensor) -> Array:
    zero = tensor.quant.broadcast(tensor.shape)[1] if tensor.quant else 0
    return tensor.dtype.store(np.broadcast_to(zero, tensor.shape).astype(tensor.dtype.wide))


def _is_stated(subject: LintedCase) -> bool:
    return any(target.expected.tolerance.kind == "limits" for target in subject.checked.values())


def _or_tighten(subject: LintedCase) -> str:
    return ", or tighten the tolerance" * _is_stated(subject)


def _copies(subject: LintedCase, position: int) -> bool:
    """Whether a node's right answer is its input's memory by definition."""
    graph, reference = subject.trial.graph, subject.trial.reference
    node, traits = graph.nodes[position], reference.traits(position) if reference else Trait.NONE
    if traits & Trait.CONVERTS:
        return graph.types[node.inputs[0]].dtype is graph.types[node.outputs[0]].dtype
    return bool(traits & Trait.KEEPS_ORDER or (traits & Trait.JOINS and len(node.inputs) == 1))


def copy(subject: LintedCase, settled: Settled) -> Iterator[Remark]:
    if all(_copies(subject, position) for position in range(len(subject.trial.graph.nodes))):
        return
    sources = {}
    for name, target in subject.checked.items():
        want = target.expected.value
        alike = (n for n, t in subject.trial.inputs.items() if (t.dtype, t.data.size) == (want.dtype, want.data.size))
        copies = {source: subject.trial.inputs[source].data.reshape(want.shape) for source in alike}
        # A single result, such as a maximum, may rightly equal one of the inputs.
        if want.data.size == 1:
            copies = dict(list(copies.items())[: all(t.data.size == 1 for t in subject.trial.inputs.values())])
        sources[name] = next((source for source, data in copies.items() if subject.passes_with({name: data})), "")
    problem = ""
    if all(sources.values()):
        remedy = "choose inputs or attributes that the op changes" + _or_tighten(subject)
        problem = f"a copy of {' and '.join(dict.fromkeys(sources.values()))} would pass; {remedy}"
    yield Remark("copy", "", problem)


def fault(subject: LintedCase, settled: Settled) -> Iterator[Remark]:
    reference = subject.trial.reference
    if reference is None:
        return
    stated = _is_stated(subject)
    for variant in variants(reference, subject.trial.inputs, subject.checked):
        hidden = stated and variant.family in ("others", "formulas") and variant.kind not in ("rounding", "overflow")
        if not (variant.remedy or hidden) or ("fault", variant.key) in settled:
            continue
        changed = variant.evaluate()
        outputs = {name: changed.values[name].tensor() for name in subject.checked} if changed else {}
        problem = ""
        if outputs and subject.passes_with({name: tensor.data for name, tensor in outputs.items()}):
            caught = stated and any(mismatches(t, subject.under_auto(name)).any() for name, t in outputs.items())
            remedy = "tolerance: auto would catch it" if caught else variant.remedy
            if not remedy:
                continue
            if caught or not _within_the_standard(subject, outputs):
                problem = f"a kernel with {variant.text} would pass; {remedy}"
        yield Remark("fault", variant.key, problem)


def _within_the_standard(subject: LintedCase, outputs: dict[str, Tensor]) -> bool:
    """Whether plain integers differ from the reference's and pass: the op allows both, whatever the inputs."""
    assert subject.trial.reference
    values = subject.trial.reference.values
    plain = (name for name, tensor in outputs.items() if tensor.dtype.is_integer and not tensor.quant)
    differs = any(not np.array_equal(outputs[name].data, values[name].tensor().data) for name in plain)
    return differs and not subject.requantised


def tolerance(subject: LintedCase, settled: Settled) -> Iterator[Remark]:
    for name, target in subject.checked.items():
        expected, dtype = target.expected, target.expected.value.dtype
        if expected.tolerance.kind != "limits" or subject.trial.reference is None or dtype.kind == "bool":
            continue
        own = subject.under_auto(name)
        if own.value.type[:2] != expected.value.type[:2]:
            continue
        factor = _FAR.get(dtype.bits, 4)
        stats = compare(Tensor(_spoiled(expected, own, factor), expected.value.quant), expected)
        problem = ""
        if stats.differing and not stats.problem and 2 * stats.mismatched < stats.differing:
            size = f"{factor} times" if dtype.is_float else f"{_FAR_STEPS} steps more than"
            problem = (
                f"{expected.tolerance} lets {subject.called(name)} be off by {size} what a correct kernel may lose"
            )
            problem += "; use tolerance: auto"
        yield Remark("tolerance", "", problem)


def _spoiled(expected: Expected, own: Expected, factor: int) -> Array:
    """The golden with errors far beyond the derived bound. They alternate, so as to have no bias."""
    dtype = expected.value.dtype
    want, centre = (each.value.data.astype(np.float64) for each in (expected, own))
    low, high = (np.asarray(end, np.float64) for end in own.accepted[:2]) if own.accepted else (centre, centre)
    radius = np.nan_to_num(np.maximum(high - centre, centre - low), posinf=0.0)
    signs = 1 - 2 * (np.arange(want.size).reshape(want.shape) % 2)
    if dtype.is_float:
        # An ULP of zero is too small to be an error, so zeros take the ULP of the median value.
        sizes = np.abs(centre[np.isfinite(centre) & (centre != 0)])
        radius = np.maximum(radius, dtype.ulp(np.where(centre == 0, np.median(sizes) if sizes.size else 1.0, centre)))
    error = signs * (factor * radius if dtype.is_float else radius + _FAR_STEPS)
    inside = (want + error >= dtype.min) & (want + error <= dtype.max)
    if dtype.is_float:
        return dtype.store(np.where(np.isfinite(want), np.where(inside, want + error, want - error), want))
    return dtype.store(expected.value.data.astype(dtype.wide) + np.where(inside, error, -error).astype(np.int64))


def saturation(subject: LintedCase, settled: Settled) -> Iterator[Remark]:
    shares = {}
    for name, last in subject.requantised:
        steps = subject.counted(name, np.asarray(last.real / last.scale + last.zero))
        shares[name] = np.mean((steps > last.dtype.max + 0.5) | (steps < last.dtype.min - 0.5))
    graph = subject.trial.graph
    for node in graph.nodes if subject.trial.reference else ():
        if (
            node.attrs.get("policy", node.attrs.get("overflow_policy")) == "saturate"
            and node.outputs[0] in subject.checked
        ):
            want = subject.checked[node.outputs[0]].expected.value
            ends = (want.data == want.dtype.max) | (want.data == want.dtype.min)
            shares[node.outputs[0]] = np.mean(subject.counted(node.outputs[0], np.asarray(ends)))
    for name, share in shares.items():
        problem = f"{share:.0%} of {subject.called(name)} saturates, which hides errors; "
        remedy = "raise its scale, or shrink the inputs" if graph.types[name].quant else "shrink the inputs"
        yield Remark("saturation", name, problem + remedy if share > 0.5 else "")


def ties(subject: LintedCase, settled: Settled) -> Iterator[Remark]:
    for name, last in subject.requantised:
        assert subject.trial.reference
        producer = next(i for i, node in enumerate(subject.trial.graph.nodes) if name in node.outputs)
        # Without an integer accumulator, only a quotient can be made to fall on a tie.
        can_tie = last.accumulator is not None or subject.trial.reference.traits(producer) & Trait.DIVIDES
        if ("ties", "") in settled or not can_tie:
            continue
        steps = np.asarray(last.real / last.scale)
        inside = (steps + last.zero > last.dtype.min) & (steps + last.zero < last.dtype.max)
        parts = np.abs(subject.counted(name, np.where(inside, steps - np.rint(steps), 0.0)))
        if parts.max(initial=0) > 1e-4:
            remedy = "add scales that are powers of two, with the output's at least twice that of the exact result"
            problem = f"no result lies half way between two steps, so the rule for ties is not tested; {remedy}"
            yield Remark("ties", "", "" if (parts > 0.5 - 1e-9).any() else problem)


def golden(subject: LintedCase, settled: Settled) -> Iterator[Remark]:
    if subject.trial.reference is None or reason_for(subject.case.xfail, "reference") is not None:
        return
    if subject.case.rejected:
        yield Remark("golden", "", "the reference runs this case, which is to be rejected; make it invalid")
    for name, target in zip(subject.names, subject.targets):
        if target is None or target.expected.source not in ("typed", "file", "frozen"):
            continue
        if target.golden is not None:
            given, own = target.golden, target.expected
        elif compare(subject.trial.reference.values[name].tensor(), target.expected).passed:
            continue
        else:
            given, own = target.expected.value, subject.under_auto(name)
        stats = compare(given, own)
        # As in a run, a golden may come from an engine with shortcuts, or be exact for the decimals that were typed.
        if not stats.passed and (
            given.type[:2] != own.value.type[:2]
            or outside_bound(subject.trial, given, own._replace(source=target.expected.source)).any()
        ):
            detail = f"it has {stats.problem}"
            if not stats.problem:
                first = stats.worst[0]
                detail = f"{stats.mismatched:,} of {stats.compared:,} differ, and at {first.index} it has "
                detail += f"{first.got:.9g} for the reference's {first.want:.9g}"
            remedy = "freeze it from a correct engine" if target.expected.source == "frozen" else "correct it"
            whose = f"the golden of {name}" if len(subject.names) > 1 else "the golden"
            yield Remark("golden", name, f"the reference contradicts {whose}: {detail}; {remedy}")


Check = Callable[[LintedCase, Settled], Iterator[Remark]]
ON_VALUES: tuple[Check, ...] = (zeros, copy, fault, tolerance, saturation, ties)
"""These need an output with values to compare."""
