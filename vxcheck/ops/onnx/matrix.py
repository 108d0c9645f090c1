"""Matrix products and determinants."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

import numpy as np

from vxcheck import limits
from vxcheck.bounds.drift import run_length
from vxcheck.bounds.products import Product, product_floor
from vxcheck.bounds.rules import exact, first, narrow, opened, ulps
from vxcheck.errors import require
from vxcheck.ir.call import Call, Follows, Loss, Noise, Split
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.signature import FLOATS, Flag, Float, Index, Numeric, types
from vxcheck.ir.traits import Trait
from vxcheck.ops.onnx.arithmetic import broadcast, broadcast_to
from vxcheck.reference import accumulate
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor

Factor = Annotated[Array, FLOATS | types("int32 int64 uint32 uint64")]
Linear = Callable[[Sequence[Array]], Array]
_SPLIT = 256
"""The shortest sum that a library splits between thread blocks."""
_PARTS = 3.5
"""Roundings of A / sqrt(K), which is 0.64 of the terms' norm: 5 standard deviations of the parts' rounding errors."""
_ALPHA_ROUNDINGS = 3
"""A margin, in roundings of a narrow result, for a rounded alpha and for storing the product that it scales."""
_BACKWARD_ERROR = 4
"""A margin: the backward error of an LU factorisation, in roundings of each column's norm."""


def _product(a: Array, b: Array) -> Array:
    require(a.ndim and b.ndim, "a matrix product cannot take a scalar")
    depth = b.shape[-min(2, b.ndim)]
    require(a.shape[-1] == depth, f"the inner sizes of {list(a.shape)} and {list(b.shape)} must be equal")
    batch = a.shape[:-2]
    if b.ndim > 2:
        broadcast(*(np.broadcast_to(0, x.shape[:-2]) for x in (a, b)))
        batch = np.broadcast_shapes(batch, b.shape[:-2])
    count = math.prod((*batch, *a.shape[-2:-1], *b.shape[1:][-1:]))
    require(count * a.itemsize <= 2 * limits.TENSOR_BYTES, f"the product would have {count} elements, too many")
    if a.dtype.kind != "f" and a.size * b.size > 1 << 20:
        # NumPy has no fast integer product, and float64 is exact while the sums fit it.
        x, y = a.astype(np.float64), b.astype(np.float64)
        if np.abs(x).max() * np.abs(y).max() * depth < 2**53:
            return _product(x, y).astype(np.int64).astype(a.dtype)
    if a.ndim > 2 and b.ndim == 2 and a.size:
        # One large product is faster than a batch of small ones.
        return (a.reshape(-1, depth) @ b).reshape(*a.shape[:-1], b.shape[1])
    return a @ b


def _first_half(operand: Array, factor: Array, terms: int) -> Array:
    """`operand` with zeros for the second half of each sum, if `factor` is it or its transpose; else as it is."""
    mask = np.arange(terms) < terms // 2
    if factor.shape[-1:] != (terms,):
        return operand
    if factor.strides == operand.strides:
        return operand * mask
    return operand * mask[:, None] if factor.strides == operand.mT.strides else operand


def _as_product(
    call: Call, linear: Linear, factors: Sequence[Array], terms: int, gain: float = 1.0, start: Array | None = None
) -> Product:
    """For gain * linear(operands) + start. `factors` are the first operands, each with its summed axes last."""

    def stored_parts(magnitude: Array) -> Array | float:
        """cuBLAS cuts a long sum in a few parts, and stores each in the output's type."""
        if call.arithmetic.partial_sums == "wide" or call.dtype.bits >= 32 or terms < _SPLIT or len(factors) < 2:
            return 0.0
        whole = call.result if start is None else call.result - start
        half = gain * linear([_first_half(call.inputs[0], factors[0], terms), *call.inputs[1 : len(factors)]])
        size = np.abs(half) + np.abs(whole - half)
        # A run of equal terms counts as one.
        independent = terms / min(float(run_length(np.atleast_1d(x)).max(initial=1)) for x in factors)
        return call.dtype.unit * (size + np.maximum(magnitude - size, 0) * min(1, _PARTS / math.sqrt(independent)))

    return Product(linear, range(len(factors)), terms, factors, start, gain, stored_parts)


def _matmul(call: Call) -> Product:
    a, b = call.inputs
    return _as_product(call, lambda x: _product(*x), [a, b.mT if b.ndim > 1 else b], a.shape[-1])


def _matmul_error(call: Call) -> Loss:
    """The summation bound for the products that make each element. Integers are exact."""
    return _matmul(call).loss(call) if call.dtype.is_float or call.inexact else None


def _product_split(call: Call) -> Split | None:
    """By rows and columns, in squares, since those read the least of the operands."""
    a, b, *others = call.operands
    assert a and b
    if min(a.ndim, b.ndim) < 2:
        return None
    left, right = (-1 if call.attrs.get(name) else 1 for name in ("transA", "transB"))
    (rows, depth), (_, columns) = a.shape[-2:][::left], b.shape[-2:][::right]
    grid = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns)
    axes = tuple(range(len(grid)))
    operands: list[Follows] = [
        (*axes[-a.ndim : -2], *(axes[-2], None)[::left]),
        (*axes[-b.ndim : -2], *(None, axes[-1])[::right]),
        *(axes[len(axes) - c.ndim :] if c else () for c in others),
    ]
    weight = max(0.5, depth / 16 / max(1, min(rows, columns, 512)))
    return Split(grid, operands, [axes], weight, [math.inf] * (len(grid) - 2) + [1, 1])


def _matmul_floor(call: Call) -> Array:
    return product_floor(call, _product, call.operand(0).shape[-1])


def _gemm_floor(call: Call) -> Array:
    flags = call.attrs["transA"], call.attrs["transB"]
    depth = call.operand(1).shape[flags[1]]
    return product_floor(call, lambda a, b: abs(call.attrs["alpha"]) * _product(*_oriented(a, b, *flags)), depth)


def _factor(d: Draw, shape: Sequence[int], dtype: DType) -> Tensor:
    return d.tensor(shape, dtype, 0 if d.flag(0.2) else None)


def _sizes(d: Draw) -> list[int]:
    """Rows, depth and columns."""
    return [0 if d.flag(0.02) else d.size(high) for high in (33, 65, 33)]


def _draw_matmul(d: Draw) -> Sample:
    dtype, (m, k, n), batch = d.dtype(), _sizes(d), d.shape(0, 2, 6)
    a = (k,) if d.flag(0.1) else (*d.broadcastable(batch), m, k)
    b = (k,) if d.flag(0.1) else (*d.broadcastable(batch), k, n)
    return Sample([_factor(d, a, dtype), _factor(d, b, dtype)])


@op(
    error=_matmul_error,
    noise=lambda call: _matmul(call).noise(call),
    split=_product_split,
    floor=_matmul_floor,
    draw=_draw_matmul,
    accumulate=accumulate.matrix_product,
    traits=Trait.ORDERED | Trait.SUMS | Trait.PRODUCT,
    weights=1,
)
def MatMul(A: Factor, B: Factor) -> Array:
    """The matrix product, with batch axes that broadcast. A vector is a row on the left and a column on the right."""
    return _product(A, B)


def _oriented(a: Array, b: Array, transA: int, transB: int) -> tuple[Array, Array]:
    return a.mT if transA and a.ndim > 1 else a, b.T if transB else b


def _gemm(call: Call) -> Product:
    alpha, beta, *flags = (call.attrs[name] for name in ("alpha", "beta", "transA", "transB"))
    a, b, c = call.inputs
    left, right = _oriented(a, b, *flags)
    start = None if c is None or beta == 0 else beta * c
    return _as_product(
        call, lambda x: _product(*_oriented(x[0], x[1], *flags)), [left, right.T], len(right), alpha, start
    )


def _gemm_noise(call: Call) -> Noise | None:
    return _gemm(call).noise(call) if call.attrs["alpha"] == call.attrs["beta"] == 1 else None


def _gemm_error(call: Call) -> Loss:
    """The summation bound for the products and C. Integers are exact, or within 1 if alpha or beta is a fraction."""
    alpha, beta, c = call.attrs["alpha"], call.attrs["beta"], call.inputs[2]
    fractions = alpha % 1 != 0 or (beta % 1 != 0 and c is not None)
    if not call.dtype.is_float and not call.inexact:
        return float(fractions)
    product = _gemm(call)
    loss, start = product.loss(call), product.start
    if start is not None and (radius := call.radius(2)) is not None:
        loss = loss + abs(beta) * radius
    if not call.dtype.is_float:
        return loss + fractions
    # A narrow kernel may round alpha and beta, and what each of them scales.
    if alpha != 1:
        loss = loss + _ALPHA_ROUNDINGS * narrow(call, call.result if start is None else call.result - start)
    if start is not None and beta != 1:
        loss = loss + 2 * narrow(call, start)
    if c is not None and beta == 0 and call.op.since < 29:
        return opened(call, loss, ~np.isfinite(c))
    return loss


def _draw_gemm(d: Draw) -> Sample:
    dtype, (m, k, n), attrs = d.dtype(), _sizes(d), d.options("transA", "transB")
    batch = d.shape(0, 2, 6) if d.op.since >= 29 else ()
    a, y = (*batch, *((k, m) if attrs.get("transA") else (m, k))), (*batch, m, n)
    if d.op.since >= 29 and d.flag(0.1):
        a, y = (k,), (n,)
    scales = [None, 2.0, 0.0, *([-1.0, 0.5, 0.35] if dtype.is_float else [])]
    attrs |= {name: d.choice(scales) if d.flag() else None for name in ("alpha", "beta")}
    inputs = [_factor(d, a, dtype), _factor(d, (n, k) if attrs.get("transB") else (k, n), dtype)]
    return Sample([*inputs, d.tensor(d.broadcastable(y), dtype) if d.flag(0.7) else None], attrs)


def _scaled(x: Array, factor: float) -> Array:
    if factor == 1:
        return x
    if x.dtype.kind == "f" or factor % 1 != 0:
        return x * factor
    return x * np.array(int(factor) % (1 << 64), np.uint64).astype(x.dtype)


gemm = partial(
    op,
    error=_gemm_error,
    noise=_gemm_noise,
    split=_product_split,
    floor=_gemm_floor,
    draw=_draw_gemm,
    accumulate=accumulate.matrix_product,
)


@gemm(since=29, traits=Trait.ORDERED | Trait.SUMS | Trait.PRODUCT, weights=1)
def Gemm(
    A: Factor,
    B: Factor,
    C: Factor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> Array:
    """alpha * A * B + beta * C, with A and B transposed if asked. A may have any rank; C is unread if beta is 0."""
    require(B.ndim == 2, f"B must be a matrix, not of shape {list(B.shape)}")
    y = _scaled(_product(*_oriented(A, B, transA, transB)), alpha)
    if C is not None:
        broadcast_to("C", C, y.shape)
        y = y + _scaled(C, beta) if beta else y
    return y.astype(A.dtype, copy=False)


@gemm(since=7, traits=Trait.ORDERED | Trait.SUMS | Trait.PRODUCT, weights=1)
def Gemm_7(
    A: Factor,
    B: Factor,
    C: Factor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: Flag = 0,
    transB: Flag = 0,
) -> Array:
    """alpha * A * B + beta * C, with the matrices A and B transposed if asked."""
    require(A.ndim == 2, f"A must be a matrix before opset 29, not of shape {list(A.shape)}")
    return Gemm(A, B, C, alpha=alpha, beta=beta, transA=transA, transB=transB)


def _grouped_error(call: Call) -> Loss:
    """The summation bound for the products and the bias that make each element."""
    x, weights, groups, bias = call.inputs
    columns = weights if call.attrs["transB"] else weights.mT
    start = None if bias is None else bias[groups]
    loss = _as_product(call, lambda ab: call.rerun([*ab, groups])[0], [x, columns], x.shape[1], start=start).loss(call)
    if (radius := call.radius(3)) is not None:
        loss = loss + radius[groups]
    low, high = call.operand(2).span()
    return opened(call, loss, (low < high)[..., None])


def _draw_grouped(d: Draw) -> Sample:
    dtype, (m, k, n), count, attrs = d.dtype(), _sizes(d), d.integer(1, 4), d.options("transB")
    x, weights = _factor(d, (m, k), dtype), _factor(d, (count, n, k) if attrs.get("transB") else (count, k, n), dtype)
    groups = d.tensor((m, d.integer(1, 3)), d.op.operand(2).types.allowed[d.integer(0, 1)], 0, count - 1)
    return Sample([x, weights, groups, d.tensor((count, n), dtype) if d.flag() else None], attrs)


@op(error=_grouped_error, draw=_draw_grouped, since=29, outputs="output", traits=Trait.SUMS)
def GroupedMatMul(
    input: Float, weights: Float, group_indices: Index, bias: Float | None = None, *, transB: Flag = 0
) -> Array:
    """Each row times each of the weight matrices that `group_indices` selects for it, plus that group's bias."""
    shapes = [list(x.shape) for x in (input, weights, group_indices)]
    require(list(map(len, shapes)) == [2, 3, 2], f"shapes must be [M, K], [G, K, N] and [M, S], not {shapes}")
    weights = weights.mT if transB else weights
    count, depth, width = weights.shape
    require(input.shape == (len(group_indices), depth), f"the sizes M and K must agree in {shapes}")
    require(((group_indices >= 0) & (group_indices < count)).all(), f"group_indices must be from 0 to {count - 1}")
    require(bias is None or bias.shape == (count, width), f"bias must have shape {[count, width]}")
    y = np.empty((*group_indices.shape, width))
    for group in np.unique(group_indices):
        rows, slots = np.nonzero(group_indices == group)
        y[rows, slots] = input[rows] @ weights[group]
    return y if bias is None else y + bias[group_indices]


def _summed_letters(equation: str) -> tuple[list[str], list[str]]:
    """An equation's input terms, with a dot for an ellipsis, and the letters that it sums over."""
    left, arrow, right = equation.replace(" ", "").replace("...", ".").partition("->")
    letters = dict.fromkeys(filter(str.isalpha, left))
    return left.split(","), [c for c in letters if (c not in right if arrow else left.count(c) > 1)]


def _einsum(call: Call) -> tuple[Product, int]:
    """The product, and how many partial products a kernel may store on the way."""
    terms, letters = _summed_letters(call.attrs["equation"])
    sizes: dict[str, int] = {}
    factors = []
    for term, x in zip(terms, call.inputs):
        named = term.replace(".", "." * (x.ndim - len(term) + 1))
        sizes |= {c: n for c, n in zip(named, x.shape) if n != 1}
        axes = [named.index(c) for c in letters if c in named]
        factors.append(np.moveaxis(x, axes, range(-len(axes), 0)))
    stages = len(terms) - 2 + sum(any(c in term and "".join(terms).count(c) == 1 for c in letters) for term in terms)
    return _as_product(call, lambda x: call.rerun(x)[0], factors, math.prod(sizes.get(c, 1) for c in letters)), stages


def _einsum_noise(call: Call) -> Noise | None:
    product, stages = _einsum(call)
    return product.noise(call) if len(product.data) == 2 and stages <= 0 else None


def _einsum_error(call: Call) -> Loss:
    """The summation bound for the products that make each element; a narrow kernel may round each partial product."""
    if len(call.operands) == 1 and not _summed_letters(call.attrs["equation"])[1]:
        return first(exact(call))
    if not call.dtype.is_float and not call.inexact:
        return None
    product, stages = _einsum(call)
    loss = product.loss(call)
    if len(call.operands) > 1 and stages > 0 and call.dtype.is_float:
        loss = loss + stages * call.dtype.unit * product.magnitude(call)
    return loss


def _einsum_split(call: Call) -> Split | None:
    """By the result's letters, where the equation states them and repeats none within a term."""
    equation = call.attrs["equation"].replace(" ", "")
    (terms, summed), (_, arrow, kept) = _summed_letters(equation), equation.partition("->")
    shapes = [call.operand(i).shape for i in range(len(call.operands))]
    if not arrow or "." in equation or list(map(len, shapes)) != [len(set(term)) for term in terms]:
        return None
    sizes = {c: n for term, shape in zip(terms, shapes) for c, n in zip(term, shape, strict=True) if n != 1}
    operands = [tuple(kept.index(c) if c in kept else None for c in term) for term in terms]
    weight = max(1, math.prod(sizes.get(c, 1) for c in summed) / 512)
    return Split(tuple(sizes.get(c, 1) for c in kept), operands, [tuple(range(len(kept)))], weight)


def _einsum_floor(call: Call) -> Array:
    product, _ = _einsum(call)
    if len(product.data) != 2:
        return np.zeros(())
    return product_floor(call, lambda a, b: call.rerun([a, b])[0], int(product.terms))


_EQUATIONS = (
    "ij,jk->ik", "ij->ji", "ij->i", "i,i", "i,j->ij", "bij,bjk->bik", "bhqd,bhkd->bhqk", "ii->i", "ii", "ij,ij->ij",
    "...ij,...jk->...ik", "ij,kj", "ba", "ijk->", "ij,jk,kl->il", "...ii->...i", "aB,Bc", "ijk,jkl->li", "i..., i...",
    "ij,jk->k",
)  # fmt: skip


def _draw_einsum(d: Draw) -> Sample:
    dtype, equation = d.dtype(), d.choice(_EQUATIONS)
    terms, letters = _summed_letters(equation)
    sizes = {c: (d.size(17 if c in letters[:1] else 7),) for c in sorted(set("".join(terms)) - {"."})}
    axes = {**sizes, ".": d.shape(0, 2, 6) if "." in equation else ()}
    inputs = [d.tensor([n for c in term for n in axes[c]], dtype) for term in terms]
    return Sample(inputs, {"equation": equation})


@op(
    error=_einsum_error,
    noise=_einsum_noise,
    split=_einsum_split,
    floor=_einsum_floor,
    draw=_draw_einsum,
    since=12,
    outputs="Output",
    traits=Trait.SUMS | Trait.PRODUCT,
)
def Einsum(*Inputs: Numeric, equation: str) -> Array:
    """A sum of products in Einstein's notation. Integers wrap."""
    count = equation.count(",") + 1
    require(count == len(Inputs), f"the equation '{equation}' has {count} terms for {len(Inputs)} inputs")
    large = len(Inputs) > 1 and math.prod(x.size for x in Inputs) > 1 << 20
    return np.einsum(equation.replace(" ", ""), *Inputs, optimize=large).astype(Inputs[0].dtype, copy=False)


def _det_error(call: Call) -> Loss:
    """The backward error of an LU factorisation: a few roundings of each column's norm."""
    x = call.inputs[0]
    if not x.size:
        return None
    size, finite = x.shape[-1], np.isfinite(x).all((-2, -1))
    x = np.where(finite[..., None, None], x, 0)
    lengths = np.linalg.norm(x, axis=-2, keepdims=True)
    lengths[lengths == 0] = 1
    singular = np.linalg.svd(x / lengths, compute_uv=False)
    shift = np.asarray(_BACKWARD_ERROR * call.accumulator.unit)
    if (radius := call.radius(0)) is not None:
        shift = shift + np.linalg.norm(radius / lengths, axis=(-2, -1))[..., None]
    # In logarithms, since a long product may leave float64's range.
    reach = np.exp(np.log(singular + shift).sum(-1) + np.log(lengths).sum((-2, -1)))
    loss = reach * -np.expm1(-np.log1p(shift / singular).sum(-1))
    # Some kernels multiply the pivots in logarithms too.
    exponent = np.nan_to_num(np.abs(np.log(np.abs(call.result))), posinf=0)
    return opened(call, loss + ulps(call, size + exponent) + narrow(call), ~finite)


def _draw_det(d: Draw) -> Sample:
    size = d.integer(1, 6)
    return Sample([d.tensor((*d.shape(0, 2, 12, empty=True), size, size), d.dtype(), -2, 2)])


@op(error=_det_error, draw=_draw_det, since=11)
def Det(X: Float) -> Array:
    """The determinant of each square matrix on the last two axes."""
    require(X.ndim >= 2 and X.shape[-1] == X.shape[-2], f"X must be square on its last axes, not {list(X.shape)}")
    return np.linalg.det(X)
