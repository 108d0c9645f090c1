"""Variants that compute another formula than the op's: one that some framework has, or a common slip."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from vxcheck.ir.call import Call
from vxcheck.ir.graph import Node
from vxcheck.reference.apply import Builder
from vxcheck.reference.evaluate import bind_node
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.quant import REAL_RULES
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.operands import short_name
from vxcheck.verdict.diagnose.variant import Changed, Site, Variant

Formula = Callable[[Call], Array]


def _result(call: Call, **changes: float) -> Array:
    return Builder().apply(replace(call, attrs=call.attrs | changes))[0].data


def _moved(site: Site, formula: Formula) -> Changed:
    """The node, and an Add that takes its result to the formula's. So the op's own bound moves along."""
    call, _ = bind_node(site.graph, site.node, site.values)
    own = Builder().apply(call)[0]
    other = formula(call)
    change = np.where(other == own.data, 0, other - own.data) if own.dtype.is_float else other - own.data
    node = site.node._replace(outputs=("%own", *site.node.outputs[1:]))
    add = Node("Add", ("%own", "%change"), site.node.outputs[:1])
    return site.with_nodes(node, add, inputs={"%change": Tensor(own.dtype.store(change))})


def _normalised(name: str, divisor: Callable[[Array, float], Array], call: Call) -> Array:
    """A normalisation that divides by `divisor(variance, epsilon)`. Three epsilons give the parts of any of them."""
    bias = _result(call, **{name: math.inf})
    one, four = (_result(call, **{name: epsilon}) - bias for epsilon in (2.0**-20, 1.0))
    ratio = (four / one) ** 2
    variance = (ratio - 2.0**-20) / (1 - ratio)
    return bias + np.where(one == 0, 0.0, four * np.sqrt(variance + 1) / divisor(variance, call.attrs[name]))


def _sample_deviation(count: int, variance: Array, epsilon: float) -> Array:
    return np.sqrt(variance * count / (count - 1) + epsilon)


def _rounded(rule: Callable[[Array], Array], dtype: DType, call: Call) -> Array:
    return rule(call.inputs[0]).astype(dtype.wide)


def _group_size(site: Site) -> int:
    shape = site.shape(0)
    if site.op.name == "LayerNormalization":
        return math.prod(shape[site.attrs["axis"] :])
    if site.op.name == "timvx.LayerNormalization":
        return shape[::-1][site.attrs["axis"]]
    if site.op.name == "GroupNormalization":
        return int(math.prod(shape[1:]) // site.attrs["num_groups"])
    return math.prod(shape[2:]) if short_name(site) == "InstanceNormalization" else 0


def _formulas(site: Site) -> Iterator[tuple[str, str, Formula]]:
    name, attrs = short_name(site), site.attrs
    if site.op.name == "RoiAlign" and attrs["mode"] == "max":
        from vxcheck.ops.onnx.regions import roi_align_max_of_samples

        text = "mode=max read as the largest interpolated sample, not the largest weighted corner"
        yield "attribute", text, lambda call: roi_align_max_of_samples(*call.inputs, **call.attrs)
    for epsilon in {"epsilon", "eps"} & attrs.keys():
        text = f"{epsilon} added outside the square root"
        yield "attribute", text, partial(_normalised, epsilon, lambda v, e: np.sqrt(v) + e)
        if (n := _group_size(site)) > 1:
            text = f"the sample variance: divided by {n - 1:,}, not {n:,}"
            yield "formula", text, partial(_normalised, epsilon, partial(_sample_deviation, n))
    if not site.given or site.type(site.given[0]).quant:
        return
    source, result = site.type(site.given[0]).dtype, site.graph.types[site.node.outputs[0]].dtype
    if name == "Round" or (name == "Cast" and source.is_float and result.is_integer):
        for rule, function in REAL_RULES.items():
            yield "rounding", f"rounding {rule}", partial(_rounded, function, result)
    if site.op.name == "Div" and source.is_integer:
        yield "rounding", "the quotient rounded down, not toward zero", lambda call: call.inputs[0] // call.inputs[1]


def readings(site: Site) -> Iterator[Variant]:
    for kind, text, formula in _formulas(site):
        yield site.variant(kind, text, partial(_moved, site, formula))
