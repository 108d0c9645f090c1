"""Asking the engine for the same computation in another form. If it then passes, the form is the cause."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from vxcheck.ir.blocks import blocks_of
from vxcheck.ir.graph import Graph
from vxcheck.ir.traits import Trait
from vxcheck.reference.apply import Builder
from vxcheck.reference.evaluate import bind_node
from vxcheck.tensor import tiles
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.diagnose.cause import PASSES, Cause, Rank, listed
from vxcheck.verdict.diagnose.observation import BOUND_WORK, Observation
from vxcheck.verdict.diagnose.retest import Retests
from vxcheck.verdict.diagnose.variant import Changed, FaultSite, Variant, shown

_MOST_NODES = 8
_MOST_OPTIONS = 5
_JUMP = 8
_SMALL_BLOCK = 1 << 15
"""Elements. A case of about this size leaves the budget room for every change to the reference."""
_SHORTEST = 6
"""Limits on a length are sought from 2^6 up."""


def _first_equivalent(retests: Retests, forms: list[Variant], slack: float = 0) -> Variant | None:
    """The first form for which the reference gives the case's own result, within a share `slack` of its largest."""
    failure = retests.failure
    own = failure.reference.values[failure.name].data.astype(np.float64)
    for form in forms:
        if retests.budget.afford(1) and (changed := form.evaluate()):
            other = changed.values[failure.name].data.astype(np.float64)
            if other.shape == own.shape and np.allclose(other, own, 0, slack and slack * np.abs(own).max(), True):
                return form
    return None


def _cured(retests: Retests, forms: list[Variant], slack: float = 0) -> Iterator[Cause]:
    if retests.possible and (form := _first_equivalent(retests, forms, slack)):
        graph, inputs = form.build()
        if retests.passes(inputs, graph):
            yield Cause(Rank.EXPERIMENT, form.kind, f"{PASSES} {form.text}")


def _with_inputs(failure: Observation, changed: dict[str, Array]) -> Changed:
    tensors = {
        name: Tensor(np.array(data, failure.inputs[name].data.dtype), failure.inputs[name].quant)
        for name, data in changed.items()
    }
    return _unsized(failure.graph), {**failure.inputs, **tensors}


def _unsized(graph: Graph) -> Graph:
    return graph._replace(types={name: type_._replace(shape=None) for name, type_ in graph.types.items()})


def _counted_from(site: FaultSite, values: Array) -> list[Array]:
    """What negative `values` may count back from: a rank, an axis's length, or one length for each value."""
    shape, result = site.shape(site.given[0]), site.graph.shape(site.node.outputs[0])
    ends = [np.array(n) for n in dict.fromkeys((len(shape), len(result), *shape))]
    count = values.shape[-1] if values.ndim else 0
    runs = [np.array(shape[start : start + count]) for start in range(len(shape) - count + 1)] if count > 1 else []
    if (at := site.find("axes")) is not None and site.shape(at) == values.shape:
        runs.insert(0, np.take(shape, site.tensor(at).data, mode="wrap"))
    return [np.where(values < 0, np.maximum(values + end, 0), values) for end in (*runs, *ends)]


def negatives(retests: Retests) -> Iterator[Cause]:
    """Negative axes and indices, written as the positive ones that they stand for."""
    failure = retests.failure
    for site in (each for each in failure.sites[:2] if each.given and each.shape(each.given[0])):
        for name, value in site.node.attrs.items():
            if (site.op.attributes[name].is_axis or name == "axes") and (np.array(value) < 0).any():
                others = [each.tolist() for each in _counted_from(site, np.array(value))]
                others = [tuple(each) if isinstance(each, list) else each for each in others]
                words = f"for {shown(value)}, which is the same: a negative axis is not counted from the end correctly"
                build = [partial(site.with_attrs, {name: each}) for each in others]
                texts = (f"with {name}={shown(each)} {words}" for each in others)
                yield from _cured(retests, [site.variant("index", *each) for each in zip(texts, build)])
        for position in site.given[1:]:
            name, data = site.node.inputs[position], site.tensor(position).data
            if site.op.operand(position).types.index and name in failure.inputs and (data < 0).any():
                text = f"with the negative values of {site.name(position)} written as the positive ones that they mean"
                text += ": a negative index is not counted from the end correctly"
                builds = (partial(_with_inputs, failure, {name: each}) for each in _counted_from(site, data))
                yield from _cured(retests, [site.variant("index", text, build) for build in builds])


def broadcasts(retests: Retests) -> Iterator[Cause]:
    """Operands that broadcast, written out in full. A product broadcasts all but its last two axes."""
    failure = retests.failure
    data = {
        name: tensor.data
        for name, tensor in retests.data.items()
        if not (tensor.quant and tensor.quant.axis is not None)
    }
    if len(failure.sites) > 1 or len(data) < 2 or failure.has(Trait.CONVOLVES | Trait.NORMALISES | Trait.POOLS):
        return
    kept, result = 2 * failure.has(Trait.PRODUCT), failure.graph.shape(failure.name)
    shapes = {name: result[: len(result) - kept] + each.shape[each.ndim - kept :] for name, each in data.items()}
    if short := [name for name, each in data.items() if each.shape != shapes[name]]:
        site = failure.sites[0]
        names = listed([site.name(site.node.inputs.index(name)) for name in short])
        text = f"with {names} written out in full, not broadcast: its broadcasting is wrong"

        def build() -> Changed:
            return _with_inputs(failure, {name: np.broadcast_to(data[name], shapes[name]) for name in short})

        yield from _cured(retests, [Variant("broadcast", text, build)])


def centred(retests: Retests) -> Iterator[Cause]:
    """A normalisation does not depend on its input's mean, but a variance taken in one pass does."""
    failure = retests.failure
    for site in failure.sites[:2]:
        name = site.node.inputs[0] if site.traits & Trait.NORMALISES else ""
        if name not in retests.data or not site.type(0).dtype.is_float:
            continue
        x, forms = failure.inputs[name].real(), []
        groups = [tuple(range(start, x.ndim)) for start in reversed(range(x.ndim))]
        for axes in (*groups, (0, *range(2, x.ndim))):
            mean = site.type(0).dtype.round(x.mean(axes, keepdims=True))
            if (np.abs(mean) > 8 * x.std(axes, keepdims=True)).any():
                text = "once the input's mean is subtracted, which changes nothing: the variance is lost to"
                text += " cancellation, as in E[x^2] - E[x]^2"
                forms.append(site.variant("precision", text, partial(_with_inputs, failure, {name: x - mean})))
        yield from _cured(retests, forms, 16 * site.type(0).dtype.unit)


def alone(retests: Retests, site: FaultSite) -> Observation | None:
    """One node of a graph on the reference's own values of its operands."""
    graph, names = site.graph, tuple(dict.fromkeys(filter(None, site.node.inputs)))
    types = {name: graph.types[name] for name in (*names, *site.node.outputs)}
    part = graph._replace(nodes=(site.node,), inputs=names, outputs=site.node.outputs, types=types)
    name = retests.failure.name if retests.failure.name in site.node.outputs else site.node.outputs[0]
    return retests.run({each: site.values[each].tensor() for each in names}, part, name)


def apart(retests: Retests) -> tuple[FaultSite, Observation] | Cause | None:
    """For a graph: a node that fails alone or, if each passes, the finding that they fail only together."""
    sites = retests.failure.sites
    if not 1 < len(sites) <= _MOST_NODES:
        return None
    found = [(site, alone(retests, site)) for site in sites]
    if failing := [(site, each) for site, each in found if each and not each.stats.passed]:
        return failing[-1]
    if not all(each for _, each in found) or not retests.repeats:
        return None
    ops = listed([site.node.op for site in reversed(sites)])
    return Cause(
        Rank.EXPERIMENT, "fusion", f"{PASSES} each of {ops} alone: it fuses them, or hands a tensor on, wrongly"
    )


def _cropped(start: Observation, length: int, shorter: int) -> Changed:
    """Every axis of `length` cut short, and with it the scales and the sizes that belong to it."""

    def crop(type_: TensorType) -> TensorType:
        quant = type_.quant
        if quant and len(quant.scale) == length:
            quant = replace(quant, scale=quant.scale[:shorter], zero_point=quant.zero_point[:shorter])
        return TensorType(type_.dtype, None, quant)

    types = {name: crop(type_) for name, type_ in start.graph.types.items()}
    inputs = {}
    for name, tensor in start.inputs.items():
        kept = tuple(slice(shorter if n == length else n) for n in tensor.shape)
        inputs[name] = Tensor(np.array(tensor.data[kept]), types[name].quant)
    return start.graph._replace(types=types), inputs


def _limit(retests: Retests, start: Observation, length: int, where: str) -> Iterator[Cause]:
    @cache
    def run(shorter: int) -> Observation | None:
        graph, inputs = _cropped(start, length, shorter)
        return start if shorter == length else retests.run(inputs, graph)

    # A length just under a power of two leaves a remainder after any block, so a pass there rules out a tail.
    low, high = _SHORTEST - 1, length.bit_length()
    while high - low > 1:
        middle = _SHORTEST if low < _SHORTEST else (low + high) // 2
        if (found := run((1 << middle) - 1)) is None:
            return
        low, high = (middle, high) if found.stats.passed else (low, middle)
    if low < _SHORTEST or not retests.repeats:
        return
    passing = run((1 << low) - 1)
    for shorter in (1 << low, (1 << low) + 1):
        if not passing or not (found := run(shorter)):
            return
        if not found.stats.passed:
            # These lengths leave the same remainders after blocks of 3 * 2^n, which no length so far has tested.
            block = 3 << low - 2
            controls = (run(n % block + block * (n % block < block // 3)) for n in (shorter, length))
            if any(control and not control.stats.passed for control in controls):
                return
            # An error that grows with the length also passes its bound at some length, but not with a jump.
            if found.sample is None or found.sample.gross or found.stats.max_abs > _JUMP * passing.stats.max_abs:
                text = f"{PASSES} with {shorter - 1} along {where}, and fails with {shorter}"
                yield Cause(Rank.LIMIT, "size", f"{text}: a table, an index, a block or a grid ends there")
                return
            break
        passing = found
    yield Cause(Rank.HINT, "size", f"{PASSES} with {(1 << low) - 1:,} along {where}, so the fault needs a long axis")


def sizes(retests: Retests) -> Iterator[Cause]:
    """The length of an axis from which the engine fails."""
    start = retests.fresh
    if start is None or start.stats.passed:
        return
    places: dict[int, str] = {}
    for site in start.sites:
        for position in site.given:
            long = {n: axis for axis, n in enumerate(site.shape(position)) if n >= 1 << _SHORTEST}
            if site.node.inputs[position] in retests.data:
                places |= {n: f"axis {axis} of {site.name(position)}" for n, axis in long.items() if n not in places}
    for length in sorted(places, reverse=True)[:2]:
        yield from _limit(retests, start, length, places[length])


def block_alone(retests: Retests) -> Observation | None:
    """For one large op: the block that holds the worst element, as a case of its own, if the engine fails that too."""
    failure, graph = retests.failure, retests.failure.graph
    node, worst = graph.nodes[0], failure.stats.worst
    if len(graph.nodes) > 1 or not worst or failure.name not in node.outputs or not retests.calls:
        return None
    call, _ = bind_node(graph, node, failure.reference.values)
    if (blocks := blocks_of(call, Builder().apply)) is None:
        return None
    boxes = tiles.boxes(blocks.split.grid, int(_SMALL_BLOCK / blocks.split.weight), blocks.split.strides)
    places = ((box, blocks.place(box, node.outputs.index(failure.name))) for box in boxes)
    box = next(box for box, place in places if all(s.start <= i < s.stop for s, i in zip(place, worst[0].index)))
    parts = {name: value.tensor() for name, value in zip(node.inputs, blocks.part(box).operands) if value}
    inputs = {name: tensor._replace(data=tensor.data.copy()) for name, tensor in parts.items()}
    types = {**_unsized(graph).types, **{name: tensor.type for name, tensor in inputs.items()}}
    # The budget is in runs of the whole case, beside which one block is free.
    retests.budget.runs += BOUND_WORK + 1
    seen = retests.run(inputs, graph._replace(types=types))
    return seen if seen and not seen.stats.passed else None


def options(retests: Retests) -> Iterator[Cause]:
    """An attribute or an optional operand without which the engine passes."""
    failure = retests.failure
    start = retests.fresh if retests.fresh and not retests.fresh.stats.passed else None
    if start is None or len(failure.sites) > 1:
        return
    site, node = start.sites[0], start.sites[0].node
    nodes = {
        f"{name}={shown(value)}": node._replace(attrs={key: v for key, v in node.attrs.items() if key != name})
        for name, value in node.attrs.items()
        if not isinstance(value, Tensor) and value != site.op.defaults.get(name, value)
    }
    for position in (each for each in site.given if site.op.operand(each).optional):
        kept = [name if i != position else "" for i, name in enumerate(node.inputs)]
        nodes[site.name(position)] = node._replace(inputs=tuple(kept[:-1] if position == len(kept) - 1 else kept))
    tried = list(nodes.items())[:_MOST_OPTIONS]
    if cures := [words for words, other in tried if retests.passes(start.inputs, _unsized(site.with_nodes(other)[0]))]:
        yield Cause(Rank.SPECIAL, "option", f"{PASSES} the case without {listed(cures, 'or without')}")
