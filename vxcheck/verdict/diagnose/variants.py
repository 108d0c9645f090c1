"""Every variant of a case, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.ir.traits import Trait
from vxcheck.reference.evaluate import Evaluation, evaluate
from vxcheck.reference.lowering import lower
from vxcheck.tensor.dtypes import BFLOAT16, TFLOAT32, Array, DType
from vxcheck.tensor.quant import REAL_RULES
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose import accumulators, attributes, operands, quantisation, windows
from vxcheck.verdict.diagnose.attention import attention
from vxcheck.verdict.diagnose.elements import narrower, type_name
from vxcheck.verdict.diagnose.formulas import formulas
from vxcheck.verdict.diagnose.variant import Changed, FaultSite, Inputs, Variant

_SOURCES = (
    attention,
    operands.negative_indices,
    attributes.ignored,
    windows.divisors,
    attributes.others,
    windows.padding,
    operands.swapped,
    operands.dropped,
    quantisation.of_operands,
    quantisation.of_tensors,
    accumulators.products,
    accumulators.totals,
    accumulators.channel_scales,
    formulas,
    operands.misread,
    operands.cut_short,
    operands.unpacked,
    operands.skipped,
    attributes.unlikely,
)
_OF_LOWERINGS = (attention, windows.divisors, accumulators.products, formulas, operands.cut_short)
_MOST_NODES = 32
"""Of a larger graph, only the last nodes are changed."""


def sites_of(evaluation: Evaluation, inputs: Inputs, outputs: Iterable[str]) -> list[FaultSite]:
    """The nodes that `outputs` depend on, the last first."""
    needed = set(outputs)
    sites: list[FaultSite] = []
    for position, node in reversed(list(enumerate(evaluation.graph.nodes))):
        if needed.intersection(node.outputs) and len(sites) < _MOST_NODES:
            needed.update(node.inputs)
            sites.append(FaultSite(evaluation, inputs, position))
    return sites


def variants(evaluation: Evaluation, inputs: Inputs, outputs: Iterable[str]) -> Iterator[Variant]:
    sites = sites_of(evaluation, inputs, outputs)
    for source in _SOURCES:
        for site in sites:
            yield from (variant._replace(family=source.__name__) for variant in source(site))


def lowered(evaluation: Evaluation, inputs: Inputs, output: str) -> Iterator[Variant]:
    """A composite shows its windows, sums and masks only as the ONNX ops of its lowering."""
    composites = [site for site in sites_of(evaluation, inputs, [output]) if site.op.error is None and site.given]
    if not composites:
        return
    try:
        graph = lower(evaluation.graph, inputs)
        # The lowered graph takes stored values, and dequantises them itself.
        inputs = {name: Tensor(tensor.data) for name, tensor in inputs.items()}
        plain = evaluate(graph, inputs)
    except (InputError, Rejected, Unsupported):
        return
    quant = composites[-1].type(composites[-1].given[0]).quant
    for site in sites_of(plain, inputs, [output]):
        site.label = ""
        found = [each for source in _OF_LOWERINGS for each in source(site)]
        found += windows.padding(site, quant)
        found += (each for each in operands.misread(site) if each.kind == "operands")
        found += quantisation.of_operands(site) if site.attrs.get("block_size") else ()
        site.label = " in its ONNX form"
        if site.has(Trait.SLIDES | Trait.CONVOLVES):
            found += (each for each in attributes.others(site) if each.text.startswith(("pads", "count_include")))
        yield from (variant._replace(family="lowered") for variant in found)


def _rounded(narrow: DType, rule: str, values: Array) -> Array:
    if rule == "half_even":
        return narrow.round(values)
    step = narrow.ulp(values)
    return np.where(np.isfinite(values), REAL_RULES[rule](values / step) * step, values)


def _narrowed(graph: Graph, inputs: Inputs, names: list[str], narrow: DType, rule: str) -> Changed:
    changed = {name: Tensor(inputs[name].dtype.store(_rounded(narrow, rule, inputs[name].real()))) for name in names}
    return graph, {**inputs, **changed}


def _flushed(graph: Graph, inputs: Inputs) -> Changed:
    def flush(tensor: Tensor) -> Tensor:
        return Tensor(tensor.dtype.store(tensor.real() * ~(np.abs(tensor.real()) < tensor.dtype.tiny)))

    return graph, {name: flush(tensor) if tensor.dtype.is_float else tensor for name, tensor in inputs.items()}


def flushed(graph: Graph, inputs: Inputs) -> Iterator[Variant]:
    sizes = ((np.abs(tensor.real()), tensor.dtype.tiny) for tensor in inputs.values() if tensor.dtype.is_float)
    if any(((size < tiny) & (size > 0)).any() for size, tiny in sizes):
        build = partial(_flushed, graph, inputs)
        yield Variant(
            "precision",
            "its subnormal inputs flushed to zero",
            build,
            family="flushed",
            key="subnormals",
            setting=("subnormals", "flush"),
        )


def narrowed(graph: Graph, inputs: Inputs, dtype: DType) -> Iterator[Variant]:
    """Float inputs cut to a narrower type. Matrix units take the two factors so, and leave the bias as it is."""
    # TF32 and float16 agree on ordinary values, and TF32 is the usual one.
    for narrow in sorted(narrower(dtype), key=lambda each: each is not TFLOAT32):
        names = [name for name, tensor in inputs.items() if narrow in narrower(tensor.dtype)]
        groups = {"its inputs": names} if names else {}
        groups |= {"its first two inputs": names[:2]} if len(names) > 2 else {}
        groups |= {name: [name] for name in names[:2]} if len(names) > 1 and narrow is not TFLOAT32 else {}
        rules = {"half_even": f"rounded to {type_name(narrow)}"}
        rules |= {"half_away": f"rounded to {type_name(narrow)}, ties away from zero"} if narrow is TFLOAT32 else {}
        rules |= {"toward_zero": f"truncated to {type_name(narrow)}"} if narrow in (TFLOAT32, BFLOAT16) else {}
        for what, group in groups.items():
            for rule, how in rules.items():
                build = partial(_narrowed, graph, inputs, group, narrow, rule)
                yield Variant(
                    "precision",
                    f"{what} {how}",
                    build,
                    key=narrow.name,
                    family="narrowed",
                    setting=("operands", narrow),
                )
