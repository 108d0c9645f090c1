"""Getting a case ready to run: its inputs, its settled graph, and what each output is compared with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.ir.profile import Profile
from vxcheck.ir.value import Bound, Value
from vxcheck.reference.blocked import Blocked
from vxcheck.reference.evaluate import Evaluation, evaluate
from vxcheck.spec.case import NO_MARGIN, Case, Golden, Margin, members
from vxcheck.spec.tolerance import AUTO, EXACT, Tolerance
from vxcheck.tensor.dtypes import BY_NAME, Array
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict import type_inference, whole
from vxcheck.verdict.compare import compare, mismatches
from vxcheck.verdict.expected import Expected

if TYPE_CHECKING:
    from vxcheck.spec.frozen import Digest


class Trial(NamedTuple):
    case: Case
    graph: Graph
    """With every name and type resolved; see `Graph`."""
    inputs: dict[str, Tensor]
    reference: Evaluation | None
    """None for a custom op, and for a case that the reference refuses."""
    refusal: Exception | None = None
    """The reference's `Rejected` or `Unsupported`."""
    engine: Callable[[Graph, Mapping[str, Tensor]], Sequence[Array | None] | None] | None = None
    """Runs a settled graph on the engine under test, for diagnosis; it gives None if the engine refuses or faults."""


@dataclass
class Target:
    """One checked output."""

    expected: Expected
    golden: Tensor | None = None
    """A typed or frozen golden under `auto`, which must itself meet `expected`."""
    digest: Digest | None = None
    """Stands in for the values of a large frozen golden."""


class BlockedTarget(Target):
    """A large output under `auto`. Its intervals are derived only if `screen` does not pass it, or an export asks."""

    def __init__(self, value: Blocked, name: str) -> None:
        self.value, self.name = value, name
        self.limits: list[tuple[Array, Array]] = []
        """`screen.cheap_limits` of the first blocks, if they were computed ahead."""

    @cached_property
    def expected(self) -> Expected:  # type: ignore[override]
        return derived(self.value, AUTO, None, "reference", self.name)


class Oracle(NamedTuple):
    """An engine that computes the `reference` goldens in the reference's place."""

    name: str
    run: Callable[[Trial], Sequence[Array | None]]


def with_tolerance(case: Case, tolerance: Tolerance | None) -> Case:
    if tolerance is None:
        return case
    return case._replace(goldens={name: g._replace(tolerance=tolerance) for name, g in case.goldens.items()})


def with_profile(case: Case, profile: Profile) -> Case:
    """The case, to be judged under that profile."""
    return case if profile is case.graph.profile else case._replace(graph=case.graph._replace(profile=profile))


def prepare(case: Case, bounds: bool = True, made: Mapping[str, Tensor] = {}) -> Trial:
    """Bounds are derived only if `bounds` is set and some output's tolerance is `auto`."""
    inputs = case.make_inputs(made)
    if case.graph.profile.clauses:
        case = _with_promised_tolerance(case, inputs)
    constants = {name: inputs[name] for name, recipe in case.inputs.items() if recipe.const}
    graph = case.graph._replace(constants=constants) if constants else case.graph
    bounds = bounds and any(g.tolerance.kind == "auto" and g.recipe.source != "any" for g in case.goldens.values())
    try:
        reference = evaluate(graph, inputs, bounds)
        if (completed := _completed(case, graph, reference.graph)) is not graph:
            reference = evaluate(completed, inputs, bounds)
    except InputError as error:
        raise error.at(case.where) from None
    except (Rejected, Unsupported) as refusal:
        if isinstance(refusal, Rejected) and not case.rejected:
            raise InputError(f"{refusal}; fix the case, or write golden: rejected", case.where) from None
        return Trial(case, type_inference.settle(case, graph, inputs), inputs, None, refusal)
    return Trial(case, reference.graph, inputs, reference)


def _with_promised_tolerance(case: Case, inputs: Mapping[str, Tensor]) -> Case:
    """A profile's tolerance replaces `auto` for an op alone, and for a graph all of whose ops have that tolerance."""
    graph = case.graph
    leading = inputs.get(next(iter(graph.nodes[0].inputs), ""))
    promised = {graph.profile.arithmetic(leading and leading.dtype, node.op).tolerance for node in graph.nodes}
    if len(promised) > 1 or (tolerance := promised.pop()) is None:
        return case
    auto = {name: g._replace(tolerance=tolerance) for name, g in case.goldens.items() if g.tolerance.kind == "auto"}
    return case._replace(goldens={**case.goldens, **auto})


def _completed(case: Case, graph: Graph, settled: Graph) -> Graph:
    """`graph` with the goldens' types for tensors that only evaluation reveals, such as the members of `name*`."""
    found, types, unread, read = settled.types, dict[str, TensorType](), [], set[str]()
    for run, length in case.listed:
        if (count := len(members(run, found))) > length:
            problem = f"'{run}' is a run of {count} tensors, but golden lists {length}"
            raise InputError(f"{problem}; list each, with null for one that is not checked")
    for name, (dtype, shape, _) in graph.types.items():
        stated = (golden := case.golden(name)) and golden.recipe.dtype
        if not stated and name in found and (dtype is not found[name].dtype or shape not in (None, found[name].shape)):
            raise InputError(f"'{name}' is {found[name].dtype} {list(settled.shape(name))}; fix its entry in types")
    for name, golden in case.goldens.items():
        if name.endswith("*"):
            names = members(name, found)
            if name not in graph.outputs:
                read = read or {each for node in settled.nodes for each in node.inputs}
                unread += [each for each in names if each not in read]
            if name in graph.types:
                types |= dict.fromkeys(names, graph.types[name])
        elif name in found and name not in graph.types and golden.recipe.shape not in (None, found[name].shape):
            # A few ops take their shape from the golden, and one without a dtype has not declared it yet.
            types[name] = found[name]._replace(shape=golden.recipe.shape)
    if not types and not unread:
        return graph
    return graph._replace(types=types | dict(graph.types), outputs=(*graph.outputs, *unread))


def targets(
    trial: Trial, oracle: Oracle | None = None, digests: Mapping[str, Digest] | None = None
) -> list[Target | None]:
    """What each output is compared with; None where it is not checked. `digests` stand in for the frozen file."""
    case, names = trial.case, trial.graph.outputs
    goldens = [case.golden(name) for name in names]
    sources = [golden and golden.recipe.source for golden in goldens]
    given: dict[str, Array | Digest | None] = {**(digests or {})}
    if oracle and "reference" in sources:
        given |= {n: out for n, out, source in zip(names, oracle.run(trial), sources) if source == "reference"}
    if "frozen" in sources and not digests:
        from vxcheck.spec.frozen import recorded

        frozen = [name for name, source in zip(names, sources) if source == "frozen"]
        record = recorded(case, trial.inputs, frozen)
        given |= {name: record.outputs[name] for name in frozen}
    try:
        return [g and _target(trial, name, g, given.get(name), oracle) for name, g in zip(names, goldens)]
    except InputError as error:
        raise error.at(case.where) from None


def with_golden_types(trial: Trial, wanted: Sequence[Target | None]) -> Trial:
    """The trial, with each guessed output type replaced by that of its frozen or `--against` golden."""
    if not (graph := trial.graph).guessed:
        return trial
    types = dict(graph.types)
    for name, target in zip(graph.outputs, wanted):
        if target and (golden := trial.case.golden(name)) and golden.recipe.source in ("frozen", "reference"):
            types[name] = target.expected.value.type
    return trial._replace(graph=graph._replace(types=types))


def _target(trial: Trial, name: str, golden: Golden, given: Array | Digest | None, oracle: Oracle | None) -> Target:
    recipe, tolerance = golden.recipe, golden.tolerance
    value = trial.reference.values[name] if trial.reference else None
    settled = trial.graph.types[name]
    if recipe.source == "any":
        shape = settled.shape if recipe.shape is None else recipe.shape
        blank = np.broadcast_to(np.zeros((), (recipe.dtype or settled.dtype).numpy), shape or ())
        mask = counted(value if value and value.shape == blank.shape else None, golden.margin, blank.shape)
        return Target(Expected(Tensor(blank), tolerance, None, mask, "any", name))
    if recipe.source == "reference" and oracle is None:
        if value is None:
            raise InputError(f"{trial.refusal}; give a typed or frozen golden, or run with --against ENGINE")
        _check_stated(golden, value.type, "the reference gives")
        is_plain = tolerance.kind == "auto" and golden.margin == NO_MARGIN
        if is_plain and isinstance(value, Blocked) and value.bounded and value.blocks.are_disjoint(value.position):
            return BlockedTarget(value, name)
        return Target(derived(value, tolerance, counted(value, golden.margin, value.shape), "reference", name))
    if isinstance(recipe.source, str):
        source = oracle.name if oracle and recipe.source == "reference" else "frozen"
        if given is None:
            raise InputError(f"{source} gave no output '{name}' to compare with; fix it, or leave out --against")
        if not isinstance(given, np.ndarray):
            return _from_digest(given, value, golden, settled, name)
        if given.dtype.name not in BY_NAME:
            raise InputError(f"{source} gave '{name}' as {given.dtype.name}, which is no tensor type; fix it")
        tensor = Tensor(given, settled.quant)
        _check_stated(golden, tensor.type, f"the {source} golden has")
    else:
        source = getattr(recipe.source, "origin", "typed")
        tensor = recipe.make(trial.case.seed, name, settled.dtype)
        listed = golden.maybe_listed and tensor.shape[1:] == settled.shape
        tensor = Tensor(tensor.data[0, ...] if listed else tensor.data, settled.quant)
    comparable = value is not None and value.type[:2] == tensor.type[:2]
    mask = counted(value if comparable else None, golden.margin, tensor.shape)
    if value is None or tolerance.kind != "auto":
        return Target(Expected(tensor, tolerance, None, mask, source, name))
    if recipe.source == "reference":
        own = derived(value, AUTO, mask, source, name) if comparable else None
        bound = _around(tensor, own) if own else None
        # The limits on the whole tensor lie around the exact result, so they hold only if the other engine meets them.
        test = own.whole if own and own.whole and compare(tensor, own).passed else None
        return Target(Expected(tensor, tolerance if bound else EXACT, bound, mask, source, name, test))
    return Target(derived(value, tolerance, counted(value, golden.margin, value.shape), source, name), tensor)


def derived(value: Value, tolerance: Tolerance, mask: Array | None, source: str, name: str) -> Expected:
    """The reference's value, under `auto` with the bound that its op derives."""
    if tolerance.kind != "auto":
        return Expected(value.tensor(), tolerance, None, mask, source, name)
    accepted = value.accepted()
    test = whole.test_of(value, mask) if accepted else None
    return Expected(value.tensor(), tolerance if accepted else EXACT, accepted, mask, source, name, test)


def _check_stated(golden: Golden, found: TensorType, whose: str) -> None:
    recipe = golden.recipe
    if recipe.dtype not in (None, found.dtype) or recipe.shape not in (None, found.shape):
        problem = f"{whose} {found.dtype} {list(found.shape or ())}, not the dtype and shape that the golden states"
        raise InputError(f"{problem}; fix or remove them", recipe.where)


def _from_digest(digest: Digest, value: Value | None, golden: Golden, settled: TensorType, name: str) -> Target:
    mask = counted(value if value and value.shape == digest.shape else None, golden.margin, digest.shape)
    if value and value.shape == digest.shape and digest.of(value.tensor().data, mask, digest.bitwise) == digest:
        # The reference has the very values, so a failure can still name its elements.
        return Target(derived(value, golden.tolerance, mask, "frozen", name))
    if value and golden.tolerance.kind == "auto":
        raise InputError("the reference contradicts the frozen digest; freeze it from a correct engine")
    blank = Tensor(np.broadcast_to(np.zeros((), digest.dtype.numpy), digest.shape), settled.quant)
    return Target(Expected(blank, EXACT, None, mask, "any", name), digest=digest)


def _around(golden: Tensor, reference: Expected) -> Bound | None:
    """The reference's bound where another engine's value lies in it; elsewhere, as wide a bound around that value."""
    bound = reference.accepted
    if bound is None:
        return None
    outside, wide = mismatches(golden, reference), Tensor(golden.data).real()
    with np.errstate(all="ignore"):
        shift = wide - reference.value.real() if golden.dtype.is_float else None

        def moved(end: Array) -> Array:
            # A NaN or an infinity has no neighbours, so it alone passes.
            there = wide if shift is None else np.where(np.isfinite(end + shift), end + shift, wide)
            return np.where(outside, there, end)

        return Bound(moved(bound.low), moved(bound.high), tuple((moved(low), moved(high)) for low, high in bound.also))


def counted(value: Value | None, margin: Margin, shape: tuple[int, ...]) -> Array | None:
    """Which elements count, given the margin and what the op leaves undefined; None for all."""
    mask = None if value is None or value.undefined is None else ~value.undefined
    if margin == NO_MARGIN:
        return mask
    if len(shape) < 2:
        raise InputError(f"margin needs two axes, and the output has shape {list(shape)}; remove it")
    top, bottom, left, right = margin
    inside = np.zeros(shape[-2:], bool)
    inside[top : max(shape[-2] - bottom, 0), left : max(shape[-1] - right, 0)] = True
    return inside if mask is None else mask & inside
