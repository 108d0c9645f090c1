"""Variants that mishandle an operand: swapped, left out, read in another order, or summed without its tail."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import blocks_leaving, remainder
from vxcheck.verdict.diagnose.variant import Changed, Site, Variant

_ORDERED = {
    *("Sub", "Subtract", "Div", "FloorDiv", "Pow", "Mod", "BitShift", "Concat", "Stack", "MatMul", "Matmul", "Gemm"),
    *("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Phase", "Where", "Select"),
}
"""Ops whose cases should tell the order of their two main operands."""
_BIASES = {"B", "C", "bias", "beta"}
_PRODUCTS = {"MatMul": 1, "Matmul": 1, "Gemm": 1, "MatMulInteger": 1, "QLinearMatMul": 3, "FullyConnected": 1}
"""The position of the second factor."""
FILTERS = {"Conv": 1, "ConvInteger": 1, "QLinearConv": 3, "ConvTranspose": 1, "DeformConv": 1, "Convolve": 1}


def short_name(site: Site) -> str:
    return site.op.name.rpartition(".")[2]


def swapped(site: Site) -> Iterator[Variant]:
    name = short_name(site)
    main = (1, 2) if name in ("Where", "Select") else (0, 1)
    for a, b in itertools.pairwise(site.given[:5]):
        alike = site.type(a).dtype is site.type(b).dtype and ((a, b) == main or site.shape(a) == site.shape(b))
        if alike and site.node.inputs[a] != site.node.inputs[b] and not site.name(b).endswith("zero_point"):
            build = partial(site.with_names, {a: site.node.inputs[b], b: site.node.inputs[a]})
            telling = name in _ORDERED and (a, b) == main and all(site.shape(a) + site.shape(b))
            remedy = "give the two values on which their order matters" if telling else ""
            yield site.variant("operands", f"{site.name(a)} and {site.name(b)} swapped", build, remedy)


def dropped(site: Site) -> Iterator[Variant]:
    for position in site.given[1:]:
        operand, name = site.op.operand(position), site.name(position)
        is_bias = name in _BIASES and position > 1
        text = f"the bias {name} left out" if is_bias and name != "bias" else f"{name} left out"
        remedy = "give it values large enough to show, or remove it" if is_bias and site.attrs.get("beta", 1) else ""
        if name.endswith("zero_point"):
            continue
        if operand.optional:
            yield site.variant("operands", text, partial(site.with_names, {position: ""}), remedy)
        elif is_bias:
            yield site.variant("operands", text, partial(site.with_values, position, np.zeros_like), remedy)
        elif operand.variadic and position == site.given[-1] > 1:
            build = partial(site.with_nodes, site.node._replace(inputs=site.node.inputs[:-1]))
            yield site.variant("operands", "the last input left out", build)


def _stored_as(order: tuple[int, ...], data: Array) -> Array:
    """What a kernel sees that takes the memory of `data` to have its axes in `order`."""
    return data.reshape([data.shape[axis] for axis in order]).transpose(np.argsort(order))


def misread(site: Site) -> Iterator[Variant]:
    name = short_name(site)
    orders: list[tuple[int, tuple[int, ...], str]] = []
    if name in FILTERS:
        position, shape = FILTERS[name], site.shape(FILTERS[name])
        taps = tuple(range(0 if name == "Convolve" else 2, len(shape)))
        if math.prod(shape[axis] for axis in taps) > 1:
            build = partial(site.with_values, position, partial(np.flip, axis=taps))
            yield site.variant("operands", "the kernel flipped", build, "give it weights that are not symmetric")
        known = {(0, 1, 3, 2): "transposed", (0, 2, 3, 1): "as OHWI", (2, 3, 1, 0): "as HWIO", (1, 0, 2, 3): "as IOHW"}
        orders += [(position, order, words) for order, words in (known | {(1, 0): "transposed"}).items()]
    if name in _PRODUCTS:
        for position in (_PRODUCTS[name], 0):
            if (rank := len(site.shape(position))) > 1:
                orders.append((position, (*range(rank - 2), rank - 1, rank - 2), "transposed"))
    elif site.given and not site.op.lossless:
        orders.append((site.given[0], (0, 2, 3, 1), "as NHWC"))
    for position, order, words in orders:
        shape = site.shape(position)
        long = [axis for axis in order if len(order) == len(shape) and shape[axis] > 1]
        if long != sorted(long):
            build = partial(site.with_values, position, partial(_stored_as, order))
            yield site.variant("layout", f"{site.name(position)} read {words}", build)


def _summed_axis(site: Site) -> int | None:
    """The axis of the first operand that the op sums over, or the last of them."""
    name, rank = short_name(site), len(site.shape(0)) if 0 in site.given else 0
    if not rank:
        return None
    if name in _PRODUCTS:
        return max(rank - 1 - bool(site.attrs.get("transA") or site.attrs.get("transpose_a")), 0)
    if name in FILTERS or name in ("Conv1d", "Conv2d", "Conv3d"):
        return 1 if site.attrs.get("group", 1) == 1 and not site.attrs.get("multiplier") and rank > 2 else None
    if name in ("ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare") and site.op.dialect.is_onnx:
        axes = site.tensor(1).data.tolist() if 1 in site.given else site.attrs.get("axes")
        return max(axis % rank for axis in axes or [-1])
    return rank - 1 if name == "GlobalAveragePool" else None


def _without(site: Site, axis: int, start: int, stop: int) -> Changed:
    tensor = site.tensor(0)
    zeros = [i for i in site.given if site.name(i).lower() == f"{site.name(0)}_zero_point".lower()]
    zero = tensor.quant.zero_point[0] if tensor.quant else site.tensor(zeros[0]).data.flat[0] if zeros else 0
    data = tensor.data.copy()
    data[(slice(None),) * axis + (slice(start, stop),)] = zero
    return site.with_values(0, lambda _: data)


def cut_short(site: Site) -> Iterator[Variant]:
    """Sums that miss their first term, their last, or the remainder after whole blocks."""
    if (axis := _summed_axis(site)) is None or (length := site.shape(0)[axis]) < 2:
        return
    noun = "input channels" if "Conv" in site.op.name else "terms"
    for start in dict.fromkeys([length - 1, *(length - length % block for block in (4, 8, 16, 32, 64))]):
        if 0 < start < length:
            blocks = blocks_leaving(length, start)
            text = f"the last {length - start} of {length:,} {noun} left out of each sum"
            text += f": {remainder(blocks)}" if blocks and blocks[0] >= 4 else ""
            yield site.variant("tail", text, partial(_without, site, axis, start, length))
    text = f"the first of {length:,} {noun} left out of each sum"
    yield site.variant("operands", text, partial(_without, site, axis, 0, 1))


def unsigned(site: Site) -> Iterator[Variant]:
    """Bytes read with the other signedness, by an op that takes both."""
    for position in site.given[:4]:
        dtype, _, quant = site.type(position)
        if dtype.name in ("int8", "uint8") and (quant or site.op.stored) and math.prod(site.shape(position)) > 1:
            other = "uint8" if dtype.name == "int8" else "int8"
            changed = Tensor(site.tensor(position).data.view(other), quant)
            build = partial(site.with_names, {position: "%changed"}, {"%changed": changed})
            yield site.variant("operands", f"{site.name(position)} read as {other}", build)
