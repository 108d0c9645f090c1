"""Variants that mishandle an operand: swapped, left out, read in another order, or summed without its tail."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from vxcheck.ir.graph import Node
from vxcheck.ir.traits import Trait
from vxcheck.tensor.dtypes import BY_NAME, Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import blocks_leaving, remainder
from vxcheck.verdict.diagnose.variant import Changed, FaultSite, Variant

_BIASES = {"B", "C", "bias", "beta"}
_FILTER_ORDERS: dict[tuple[int, ...], str] = {
    (1, 0): "transposed",
    (0, 1, 3, 2): "transposed",
    (0, 2, 3, 1): "as OHWI",
    (2, 3, 1, 0): "as HWIO",
    (1, 0, 2, 3): "as IOHW",
}


def swapped(site: FaultSite) -> Iterator[Variant]:
    # A select has its condition first, so the two operands whose order matters are 1 and 2.
    main = (1, 2) if len(site.given) == 3 and site.traits & Trait.MOVES and not site.traits & Trait.JOINS else (0, 1)
    for a, b in itertools.pairwise(site.given[:5]):
        alike = site.type(a).dtype is site.type(b).dtype and ((a, b) == main or site.shape(a) == site.shape(b))
        if alike and site.node.inputs[a] != site.node.inputs[b] and not site.name(b).endswith("zero_point"):
            build = partial(site.with_names, {a: site.node.inputs[b], b: site.node.inputs[a]})
            matters = bool(site.traits & Trait.ORDERED) and (a, b) == main and all(site.shape(a) + site.shape(b))
            remedy = "give the two values on which their order matters" if matters else ""
            yield site.variant("operands", f"{site.name(a)} and {site.name(b)} swapped", build, remedy)


def dropped(site: FaultSite) -> Iterator[Variant]:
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


def skipped(site: FaultSite) -> Iterator[Variant]:
    source, result = site.node.inputs[:1], site.node.outputs[:1]
    if source and source[0] and len(site.node.outputs) == 1 and site.shape(0) == site.graph.shape(result[0]):
        text = "the op skipped, so that its input passes through"
        yield site.variant("operands", text, partial(site.with_nodes, Node("Identity", source, result)))


def _stored_as(order: tuple[int, ...], data: Array) -> Array:
    """`data` as a kernel reads it if it assumes that the axes are stored in `order`."""
    return data.reshape([data.shape[axis] for axis in order]).transpose(np.argsort(order))


def misread(site: FaultSite) -> Iterator[Variant]:
    orders: list[tuple[int, tuple[int, ...], str]] = []
    if site.has(Trait.CONVOLVES) and (position := site.op.weights):
        shape = site.shape(position)
        taps = tuple(range(0 if site.op.dialect.images else 2, len(shape)))
        if math.prod(shape[axis] for axis in taps) > 1:
            build = partial(site.with_values, position, partial(np.flip, axis=taps))
            yield site.variant("operands", "the kernel flipped", build, "give it weights that are not symmetric")
        orders += [(position, order, words) for order, words in _FILTER_ORDERS.items()]
    if site.traits & Trait.PRODUCT:
        for position in (site.op.weights or 1, 0):
            if position in site.given and (rank := len(site.shape(position))) > 1:
                orders.append((position, (*range(rank - 2), rank - 1, rank - 2), "transposed"))
    elif site.given and not site.op.lossless:
        orders.append(
            (site.given[0], (0, 2, 3, 1), "as NHWC")
            if site.op.error or site.op.dialect.width_first
            else (site.given[0], (0, 3, 1, 2), "as NCHW")
        )
    for position, order, words in orders:
        shape = site.shape(position)
        long = [axis for axis in order if len(order) == len(shape) and shape[axis] > 1]
        if long != sorted(long):
            build = partial(site.with_values, position, partial(_stored_as, order))
            yield site.variant("layout", f"{site.name(position)} read {words}", build)


def _summed_axis(site: FaultSite) -> int | None:
    """The axis of the first operand that the op sums over, or the last of them."""
    rank = len(site.shape(0)) if 0 in site.given else 0
    if not rank or not site.has(Trait.SUMS):
        return None
    if site.has(Trait.PRODUCT):
        return max(rank - 1 - bool(site.attrs.get("transA")), 0) if site.op.weights else None
    if site.has(Trait.CONVOLVES):
        return 1 if site.attrs.get("group", 1) == 1 and rank > 2 else None
    if "keepdims" in site.attrs:
        axes = site.tensor(1).data.tolist() if 1 in site.given else site.attrs.get("axes")
        return max(axis % rank for axis in axes or [-1])
    return rank - 1 if site.has(Trait.POOLS) and not site.has(Trait.SLIDES) else None


def _without(site: FaultSite, axis: int, start: int, stop: int) -> Changed:
    tensor = site.tensor(0)
    at = site.find(f"{site.name(0)}_zero_point")
    zero = tensor.quant.zero_point[0] if tensor.quant else 0 if at is None else site.tensor(at).data.flat[0]
    data = tensor.data.copy()
    data[(slice(None),) * axis + (slice(start, stop),)] = zero
    return site.with_values(0, lambda _: data)


def cut_short(site: FaultSite) -> Iterator[Variant]:
    """Sums that miss their first term, their last, or the remainder after whole blocks."""
    if (axis := _summed_axis(site)) is None or (length := site.shape(0)[axis]) < 2:
        return
    noun = "input channels" if site.has(Trait.CONVOLVES) else "terms"
    for start in dict.fromkeys([length - 1, *(length - length % block for block in (4, 8, 16, 32, 64))]):
        if 0 < start < length:
            blocks = blocks_leaving(length, start)
            text = f"the last {length - start} of {length:,} {noun} left out of each sum"
            text += f": {remainder(blocks)}" if blocks and blocks[0] >= 4 else ""
            yield site.variant("tail", text, partial(_without, site, axis, start, length))
    text = f"the first of {length:,} {noun} left out of each sum"
    yield site.variant("operands", text, partial(_without, site, axis, 0, 1))


def _reinterpreted(site: FaultSite, position: int, other: str) -> Changed:
    """An operand's bits read with the other signedness. Zero points that share its dtype keep their values."""
    tensor, dtype = site.tensor(position), BY_NAME[other]
    values = (tensor.data.astype(np.int16) - dtype.min) % (1 << dtype.bits) + dtype.min
    if (at := site.find(f"{site.name(position)}_zero_point")) is None:
        return site.with_operands({position: Tensor(dtype.store(values), tensor.quant)})
    wide = {position: values, at: site.tensor(at).data.astype(np.int16)}
    fits = np.int8 if dtype.bits < 8 else np.int16
    return site.with_operands({i: Tensor(data.astype(fits)) for i, data in wide.items()})


def _nibbles_swapped(data: Array) -> Array:
    return data.ravel()[np.minimum(np.arange(data.size) ^ 1, data.size - 1)].reshape(data.shape)


def unpacked(site: FaultSite) -> Iterator[Variant]:
    """Bytes and nibbles read with the other signedness, and nibbles in the other order."""
    for position in site.given[:4]:
        (dtype, _, quant), name = site.type(position), site.name(position)
        if not dtype.is_integer or dtype.bits > 8 or not (quant or site.op.stored) or name.endswith("zero_point"):
            continue
        other = dtype.name[1:] if dtype.kind == "uint" else f"u{dtype.name}"
        note = ", without sign extension" if dtype.kind == "int" else ""
        yield site.variant("operands", f"{name} read as {other}{note}", partial(_reinterpreted, site, position, other))
        if dtype.bits == 4:
            build = partial(site.with_values, position, _nibbles_swapped)
            yield site.variant("layout", f"the two nibbles of each byte of {name} swapped", build)


def _zero_where_negative(site: FaultSite, position: int) -> Array:
    """Zeros in the results that a negative index chooses. Those are the ones that move when the index does."""
    data, indices = site.call.inputs[0], site.call.inputs[position]
    places = np.arange(data.size, dtype=np.float64).reshape(data.shape)
    chosen = [site.result_with({0: places, position: np.where(indices < 0, end, indices)}) for end in (0, -1)]
    return np.where(chosen[0] != chosen[1], 0, site.result)


def negative_indices(site: FaultSite) -> Iterator[Variant]:
    for position in site.given[1:]:
        name = site.name(position)
        if site.op.operand(position).types.index and "ind" in name and (site.tensor(position).data < 0).any():
            for how, change in (("clamped to 0", partial(np.maximum, 0)), ("without their sign", np.abs)):
                yield site.variant("index", f"negative {name} {how}", partial(site.with_values, position, change))
            text = f"zeros for negative {name}, which should count from the end"
            yield site.formula("index", text, partial(_zero_where_negative, site, position))
