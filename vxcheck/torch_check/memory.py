"""Tensors inside guard bands, on any device: copies of a kernel's inputs, and all that it gets from `torch.empty`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from vxcheck.errors import InputError
from vxcheck.torch_check import aten

POISON = 0xFF
"""As every byte of a value, it makes a NaN of any float type."""
_ALIGNMENT = 512
"""That of PyTorch's CUDA allocator, on which compiled kernels rely."""
_LEAST_BAND, _MOST_BAND = 1 << 12, 1 << 22
_WATCHED = 64
"""How many of a kernel's allocations are kept until it returns. Older ones are checked and let go."""


def span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements lie from a view's first to its last."""
    return 1 + sum((length - 1) * stride for length, stride in zip(shape, strides)) if all(shape) else 0


def bits(x: Tensor) -> Tensor:
    return x.detach().resolve_conj().contiguous().view(-1).view(torch.uint8)


class Guarded:
    """`tensor` has the given layout. Its bytes are `fill`, and those around it `band`.

    A `fresh` one starts its storage, as the result of `torch.empty` does.
    """

    def __init__(self, like: Tensor, strides: Sequence[int], fill: int, band: int, fresh: bool = False) -> None:
        size = span(like.shape, strides) * like.element_size()
        self.width = min(max(size, _LEAST_BAND), _MOST_BAND) // _ALIGNMENT * _ALIGNMENT
        self.band, self.all = band, torch.full((size + 2 * self.width,), band, dtype=torch.uint8, device=like.device)
        self.inside = self.all[self.width : self.width + size]
        self.inside.fill_(min(fill, 1) if like.dtype is torch.bool else fill)
        storage, offset = self.all.untyped_storage(), self.width // like.element_size()
        storage, offset = (storage[self.width :], 0) if fresh else (storage, offset)
        self.tensor = torch.empty(0, dtype=like.dtype, device=like.device).set_(storage, offset, like.shape, strides)

    def take(self, x: Tensor) -> None:
        """Copies `x`. If the two are laid out alike, that is with all between its elements, which may overlap."""
        target = self.tensor
        if x.stride() == target.stride():
            x, target = (each.as_strided((span(x.shape, x.stride()),), (1,)) for each in (x, target))
        with torch.no_grad():
            target.copy_(x)

    def overrun(self) -> str:
        """Where a band was written; empty if nowhere."""
        for words, band in (
            ("past the end", self.all[-self.width :]),
            ("before the start", self.all[: self.width].flip(0)),
        ):
            if len(changed := (band != self.band).nonzero()):
                return f"up to {int(changed[-1]) + 1:,} bytes {words}"
        return ""


@contextmanager
def no_eager_fallback() -> Iterator[None]:
    """Under `Allocations`, an older `torch.compile` would silently run eager PyTorch in the kernel's place."""
    if hasattr(TorchDispatchMode, "ignore_compile_internals"):
        yield
        return
    try:
        with torch.compiler.set_stance("fail_on_recompile"):
            yield
    except RuntimeError as error:
        if "fail_on_recompile" not in str(error):
            raise
        problem = f"a kernel that uses torch.compile cannot be checked on PyTorch {torch.__version__}"
        raise InputError(f"{problem}; install 2.11 or later, or judge its outputs with vxcheck.expect") from None


class Allocations(TorchDispatchMode):
    """While this is active, `torch.empty` and its like give guarded memory, in C++ too."""

    supports_higher_order_operators = True

    def __init__(self, fill: int) -> None:
        super().__init__()
        self.fill, self.overruns = fill, list[str]()
        self.watched: list[Guarded] = []

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise `torch.compile` would fall back on eager PyTorch, and that would be checked instead."""
        return True

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op is torch.ops.aten.resize_.default and not args[0].untyped_storage().resizable():
            args[0].set_(args[0].clone())
        result = op(*args, **kwargs or {})
        if not hasattr(op, "overloadpacket") or aten.base_name(op) not in aten.EMPTIES:
            return result
        if type(result) is not Tensor or not result.numel() or result.is_meta or result.layout is not torch.strided:
            return result
        if (kwargs or {}).get("pin_memory") or (result.is_cuda and torch.cuda.is_current_stream_capturing()):
            return result
        self.watched.append(Guarded(result, result.stride(), self.fill, POISON - 1, fresh=True))
        self.check(keep=_WATCHED)
        return self.watched[-1].tensor.detach()

    def check(self, keep: int = 0) -> None:
        while len(self.watched) > keep:
            guarded = self.watched.pop(0)
            if where := guarded.overrun():
                made = f"{str(guarded.tensor.dtype).removeprefix('torch.')} {list(guarded.tensor.shape)}"
                self.overruns.append(f"{where} of a {made} tensor from torch.empty")


def other_layouts(x: Tensor) -> dict[str, tuple[int, ...]]:
    """Strides that a kernel must either follow or refuse. Rows stay aligned, as in a slice of a wider tensor."""
    if x.numel() < 2:
        return {}

    def strides(step: int, padding: int) -> tuple[int, ...]:
        found = [step, x.shape[-1] * step + padding]
        for length in reversed(x.shape[1:-1]):
            found.append(found[-1] * length)
        return tuple(reversed(found[: x.ndim]))

    layouts = {"a view with padding after each row": strides(1, 16)} if x.numel() > x.shape[-1] else {}
    return layouts | ({"a view of every second element": strides(2, 0)} if x.shape[-1] > 1 else {})
