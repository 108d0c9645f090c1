"""Reductions, running totals and ranking."""

from __future__ import annotations

from collections.abc import Callable

import torch

from vxcheck.engines.torch.kernels import KERNELS, Ints, T, kernel, listed, need


def _reduction(reducer: Callable[[T, list[int]], T]) -> Callable[..., T]:
    def run(
        x: T, operand: T | None = None, *, keepdims: int, axes: Ints | None = None, noop_with_empty_axes: int = 0
    ) -> T:
        chosen = listed(operand, axes)
        if not x.ndim or (noop_with_empty_axes and not chosen):
            # No axis is reduced, but the op's other steps, such as a square or a logarithm, still apply.
            return reducer(x[None], [0])[0]
        chosen = chosen or list(range(x.ndim))
        kept = reducer(x, chosen)
        return kept if keepdims else kept.squeeze(chosen)

    return run


def _product(x: T, axes: list[int]) -> T:
    # torch multiplies along one axis only.
    last = list(range(-len(axes), 0))
    product = x.movedim(axes, last).flatten(last[0]).prod(-1, dtype=x.dtype)
    return product.reshape([1 if i in axes or i - x.ndim in axes else n for i, n in enumerate(x.shape)])


_REDUCERS: dict[str, Callable[[T, list[int]], T]] = {
    "ReduceL1": lambda x, axes: torch.linalg.vector_norm(x, 1, axes, True),
    "ReduceL2": lambda x, axes: torch.linalg.vector_norm(x, 2, axes, True),
    "ReduceLogSumExp": lambda x, axes: torch.logsumexp(x, axes, True),
    "ReduceMax": lambda x, axes: torch.amax(x, axes, True),
    "ReduceMean": lambda x, axes: torch.mean(x, axes, True),
    "ReduceMin": lambda x, axes: torch.amin(x, axes, True),
    "ReduceProd": _product,
    "ReduceSum": lambda x, axes: torch.sum(x, axes, True, dtype=x.dtype),
}
KERNELS.update({name: _reduction(reducer) for name, reducer in _REDUCERS.items()})


def _position(find: Callable[..., T]) -> Callable[..., T]:
    def run(x: T, *, axis: int, keepdims: int, select_last_index: int = 0) -> T:
        if select_last_index:
            return x.shape[axis] - 1 - find(x.flip(axis), axis, bool(keepdims))
        return find(x, axis, bool(keepdims))

    return run


def _running(total: Callable[..., T], identity: int) -> Callable[..., T]:
    def run(x: T, operand: T, *, exclusive: int, reverse: int) -> T:
        axis = int(operand.item())
        y = total(x.flip(axis) if reverse else x, axis, dtype=x.dtype)
        if exclusive and x.numel():
            y = y.roll(1, axis)
            y.select(axis, 0).fill_(identity)
        return y.flip(axis) if reverse else y

    return run


KERNELS.update(ArgMax=_position(torch.argmax), ArgMin=_position(torch.argmin))
KERNELS.update(CumSum=_running(torch.cumsum, 0), CumProd=_running(torch.cumprod, 1))


@kernel
def LogCumSumExp(x: T, *, axis: int) -> T:
    return torch.logcumsumexp(x, axis)


@kernel
def TopK(x: T, k: T, *, axis: int, largest: int = 1, sorted: int = 1) -> tuple[T, T]:
    """A sorted answer is also a valid unsorted one."""
    count = int(k.item())
    need(not x.isnan().any(), "torch ranks NaN above every number")
    ranked = torch.topk(x, min(count + 1, x.shape[axis]), axis, bool(largest))[0].movedim(axis, -1)
    if (ranked[..., 1:] == ranked[..., :-1]).any():
        # topk breaks ties in any order, and ONNX by the lower index.
        values, indices = torch.sort(x, dim=axis, descending=bool(largest), stable=True)
        return values.narrow(axis, 0, count), indices.narrow(axis, 0, count)
    values, indices = torch.topk(x, count, axis, bool(largest))
    return values, indices
