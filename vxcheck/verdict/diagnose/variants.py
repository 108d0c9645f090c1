"""Every variant of a case, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from vxcheck.errors import Rejected, Unsupported
from vxcheck.ir.graph import Graph
from vxcheck.reference.evaluate import Evaluation, evaluate
from vxcheck.reference.lowering import lower
from vxcheck.tensor.dtypes import BFLOAT16, Array, DType
from vxcheck.tensor.quant import REAL_RULES
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose import attributes, operands, quantisation, windows
from vxcheck.verdict.diagnose.readings import readings
from vxcheck.verdict.diagnose.values import TF32, narrower
from vxcheck.verdict.diagnose.variant import Changed, Inputs, Site, Variant

_SOURCES = (
    attributes.ignored,
    attributes.others,
    windows.padding,
    operands.swapped,
    operands.dropped,
    quantisation.of_operands,
    quantisation.of_tensors,
    readings,
    operands.misread,
    operands.cut_short,
    operands.unsigned,
    attributes.unlikely,
)
_MOST_NODES = 32
"""Of a larger graph, only the last nodes are changed."""


def _sites(evaluation: Evaluation, inputs: Inputs, outputs: Iterable[str]) -> list[Site]:
    """The nodes that `outputs` depend on, the last first."""
    needed = set(outputs)
    sites: list[Site] = []
    for position, node in reversed(list(enumerate(evaluation.graph.nodes))):
        if needed.intersection(node.outputs) and len(sites) < _MOST_NODES:
            needed.update(node.inputs)
            sites.append(Site(evaluation, inputs, position))
    return sites


def variants(evaluation: Evaluation, inputs: Inputs, outputs: Iterable[str]) -> Iterator[Variant]:
    sites = _sites(evaluation, inputs, outputs)
    for source in _SOURCES:
        for site in sites:
            yield from (variant._replace(family=source.__name__) for variant in source(site))


def lowered(evaluation: Evaluation, inputs: Inputs, output: str) -> Iterator[Variant]:
    """A dialect's convolutions and pools show their windows only as ONNX ops."""
    graph = evaluation.graph
    sliding = [n for n in graph.nodes if n.dialect.width_first and ("Conv" in n.op or "Pool" in n.op)]
    if not sliding:
        return
    try:
        plain = evaluate(lower(graph, inputs), inputs)
    except (Rejected, Unsupported):
        return
    for site in _sites(plain, inputs, [output]):
        if site.op.name in (*windows.SLIDING, "ConvTranspose"):
            site.label = ""
            yield from windows.padding(site, graph.types[sliding[0].inputs[0]].quant)
            yield from (each for each in operands.misread(site) if each.kind == "operands")
            site.label = " in its ONNX form"
            yield from (each for each in attributes.others(site) if each.text.startswith(("pads", "count_include")))


def _rounded(narrow: DType, rule: str, values: Array) -> Array:
    if rule == "half_even":
        return narrow.round(values)
    step = narrow.ulp(values)
    return np.where(np.isfinite(values), REAL_RULES[rule](values / step) * step, values)


def _narrowed(graph: Graph, inputs: Inputs, names: list[str], narrow: DType, rule: str) -> Changed:
    changed = {name: Tensor(inputs[name].dtype.store(_rounded(narrow, rule, inputs[name].real()))) for name in names}
    return graph, {**inputs, **changed}


def narrowed(graph: Graph, inputs: Inputs, dtype: DType) -> Iterator[Variant]:
    """Float inputs cut to a narrower type. Matrix units take the two factors so, and leave the bias as it is."""
    for narrow in narrower(dtype):
        names = [name for name, tensor in inputs.items() if narrow in narrower(tensor.dtype)]
        groups = {"its inputs": names} if names else {}
        groups |= {"its first two inputs": names[:2]} if len(names) > 2 else {}
        groups |= {name: [name] for name in names[:2]} if len(names) > 1 and narrow is not TF32 else {}
        rules = {"half_even": f"rounded to {narrow}"}
        rules |= {"half_away": f"rounded to {narrow}, ties away from zero"} if narrow is TF32 else {}
        rules |= {"toward_zero": f"truncated to {narrow}"} if narrow in (TF32, BFLOAT16) else {}
        for what, group in groups.items():
            for rule, how in rules.items():
                build = partial(_narrowed, graph, inputs, group, narrow, rule)
                yield Variant("precision", f"{what} {how}", build, key=narrow.name, family="narrowed")
