"""Runs a tape in float64, with no error."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from vxcheck.torch_check import aten
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.tape import Buffer, Step, Tape, View, mapped

Arguments = tuple[list[Any], dict[str, Any]]


def widened(dtype: torch.dtype) -> torch.dtype:
    return torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype


def rounded_number(x: Any, dtype: torch.dtype) -> Any:
    """A Python number as `dtype` holds it, unless it overflows."""
    if type(x) not in (float, int) or not dtype.is_floating_point:
        return x
    return held if math.isfinite(held := _held(x, dtype)) and held != x else x


@lru_cache(maxsize=1024)
def _held(x: float, dtype: torch.dtype) -> float:
    return float(torch.tensor(x, dtype=torch.float64, device="cpu").to(dtype))


class Replay:
    """Subclasses change what a step computes."""

    def __init__(self) -> None:
        self.values: dict[Buffer, Tensor] = {}

    def run(self, tape: Tape) -> list[Tensor]:
        for step in tape.steps:
            self.execute(step)
            for buffer in step.frees:
                self.values.pop(buffer, None)
        return self.outputs(tape)

    def outputs(self, tape: Tape) -> list[Tensor]:
        outputs = [self.read(view) for view in tape.outputs.values()]
        self.values.clear()
        return outputs

    def load(self, buffer: Buffer) -> Tensor:
        assert buffer.initial is not None
        return buffer.initial.to(widened(buffer.dtype), copy=True)

    def flat(self, buffer: Buffer) -> Tensor:
        if buffer not in self.values:
            self.values[buffer] = self.load(buffer)
        flat = self.values[buffer]
        if len(flat) < buffer.size:
            flat = self.values[buffer] = torch.cat([flat, flat.new_zeros(buffer.size - len(flat))])
        return flat

    def read(self, view: View, flat: Tensor | None = None) -> Tensor:
        buffer, wide = view.buffer, widened(view.dtype)
        flat = self.flat(buffer) if flat is None else flat
        if view.dtype is not buffer.dtype:
            if view.dtype.is_complex or buffer.dtype.is_complex:
                flat = flat[: len(flat) // 2 * 2].view(wide) if view.dtype.is_complex else flat.view(wide)
            else:
                flat = flat.to(buffer.dtype).view(view.dtype).to(wide)
        return view.of(flat).conj() if view.conjugate else view.of(flat)

    def operands(self, step: Step, read: Callable[[View], Tensor] | None = None) -> Arguments:
        def operand(x: Any) -> Any:
            if type(x) is View:
                return (read or self.read)(x)
            return widened(x) if isinstance(x, torch.dtype) else x

        args, kwargs = mapped(operand, list(step.args)), mapped(operand, step.kwargs)
        if step.kind is Kind.COMPARISON:
            args[1] = rounded_number(args[1], step.reads[0].dtype)
        elif step.kind in (Kind.ARITHMETIC, Kind.FUNCTION):
            args = [x.double() if isinstance(x, Tensor) and not aten.is_real(x.dtype) else x for x in args]
        elif step.kind is Kind.SOFTMAX:
            args[2] = False
        elif step.name == "topk":
            args, kwargs = [*args[:2], step.argument("dim"), step.argument("largest")], {}
        if not step.reads and aten.is_real(step.dtype):
            kwargs["dtype"] = widened(step.dtype)
        return args, kwargs

    def compute(self, step: Step) -> Any:
        return self.evaluate(step, *self.operands(step))

    def evaluate(self, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if step.kind is Kind.EMPTY:
            return step.op(*args, **kwargs).fill_(torch.nan if aten.is_real(step.dtype) else 0)
        if step.kind is Kind.CAST and self._can_take(step, args[0]):
            return args[0]
        return step.op(*args, **kwargs)

    def _can_take(self, step: Step, x: Tensor) -> bool:
        """Whether a cast, which changes nothing in float64, may use its operand's memory."""
        source, result = step.reads[0], step.results[0]
        assert result
        alike = source[2:] == result[2:] and source.buffer.device == result.buffer.device
        unshared = source.buffer in step.frees and aten.is_real(source.buffer.dtype) and not step.rounded
        return alike and unshared and x.dtype is widened(result.dtype)

    def execute(self, step: Step) -> Any:
        result = self.compute(step)
        if not step.op._schema.is_mutable:
            for view, y in zip(step.results, result if isinstance(result, tuple | list) else [result]):
                if view:
                    self._store(view, y)
        return result

    def _store(self, view: View, y: Tensor) -> None:
        """With the strides that the reference's own result had, since later views rely on them."""
        y, size = y.to(widened(view.dtype)).resolve_conj(), view.buffer.size
        laid_out = y.shape == view.shape and y.numel() == size and not y.storage_offset() and not view.offset
        if laid_out and all(n == 1 or a == b for n, a, b in zip(view.shape, y.stride(), view.strides)):
            self.values[view.buffer] = y.as_strided((size,), (1,))
        else:
            self.values[view.buffer] = flat = y.new_zeros(size)
            view.of(flat).copy_(y)
