"""A reference as a list of steps. Operands are views of buffers, so views and in-place ops need no rules."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vxcheck.errors import InputError
from vxcheck.torch_check import aten
from vxcheck.torch_check.aten import Kind


@dataclass(eq=False)
class Buffer:
    """One storage."""

    dtype: torch.dtype
    device: torch.device
    size: int
    initial: Tensor | None = None
    """The flat contents of an input, a parameter or a constant."""
    holds: torch.dtype | None = None
    """A narrower float type that holds its values, as after `x.float()`."""
    narrow: torch.dtype | None = None
    """The 16-bit type of some value that it was computed from."""
    eight: torch.dtype | None = None
    """The float8 type of the values that it is a scaled copy of."""
    from_eight: bool = False
    """Whether it was computed from float8 values, in any way."""
    computed: bool = False
    """Whether a kernel may have other values here than the reference has."""
    _maker: weakref.ref[Step] | None = None

    @property
    def maker(self) -> Step | None:
        """The last step that wrote it. A cycle of references would keep the inputs' copies on the device."""
        return self._maker() if self._maker else None

    @maker.setter
    def maker(self, step: Step) -> None:
        self._maker = weakref.ref(step)


class View(NamedTuple):
    buffer: Buffer
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    conjugate: bool = False

    def of(self, flat: Tensor) -> Tensor:
        return flat.as_strided(self.shape, self.strides, self.offset)


@dataclass(eq=False)
class Step:
    index: int
    op: Any
    kind: Kind
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    reads: list[View]
    results: list[View | None]
    scope: str
    """The op that this step is part of."""
    backward: bool
    line: str
    """In the reference's source, as file:line; empty in the backward pass."""
    rounds_inside: torch.dtype | None
    """The narrow type in which PyTorch's own kernel for the op may hold what it works out on the way."""
    name: str = field(init=False)
    dtype: torch.dtype = field(init=False)
    """Of the first result."""
    final: bool = False
    """Its result is only ever moved to an output, where its rounding is judged exactly."""
    unread: bool = False
    """A selection whose indices go nowhere."""
    prescaled: bool = False
    """A product whose scale may be folded into an operand."""
    rounded: dict[Buffer, torch.dtype] = field(default_factory=dict)
    """Operands of which the reference makes a narrow copy, which a kernel may read instead."""
    frees: list[Buffer] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name = aten.base_name(self.op)
        self.dtype = next((view.dtype for view in self.results if view), torch.bool)

    @property
    def writes(self) -> list[Buffer]:
        return [view.buffer for view in self.results if view]

    @property
    def selects(self) -> bool:
        """Whether it chooses indices that are used."""
        return self.kind is Kind.SELECTION and not self.unread

    @property
    def signature(self) -> tuple[Any, ...]:
        return self.op, [view and view.shape for view in (*self.reads, *self.results)]

    def argument(self, name: str) -> Any:
        return aten.argument(self.op, self.args, self.kwargs, name)


@dataclass
class Tape:
    steps: list[Step] = field(default_factory=list)
    inputs: dict[str, View] = field(default_factory=dict)
    """The arguments and parameters that are used."""
    outputs: dict[str, View] = field(default_factory=dict)
    draws: list[tuple[Tensor, InputError]] = field(default_factory=list)
    """The random values that the reference drew, each with the error to raise if it does not draw them again."""
    dynamic: bool = False
    """Whether shapes or control flow depend on computed values, so that the steps hold for one run only."""

    def analyse(self) -> None:
        """Fill in what each step needs to know of those after it."""
        outputs = {view.buffer for view in self.outputs.values()}
        needed, computed_from, multiplied = set(outputs), set[Buffer](), set[Buffer]()
        copies: dict[Buffer, torch.dtype] = {}
        for step in reversed(self.steps):
            reads, writes = {view.buffer for view in step.reads}, step.writes
            step.unread = step.kind is Kind.SELECTION and writes[-1] not in needed
            step.frees = list((reads | set(writes)) - needed)
            live = not needed.isdisjoint(writes)
            needed |= reads
            if not live:
                continue
            step.final = computed_from.isdisjoint(writes)
            moves = step.kind is Kind.MOVE or step.unread or (step.kind is Kind.CAST and not narrows(step))
            if not (step.final and moves and all(v.dtype is step.dtype for v in step.reads if aten.is_real(v.dtype))):
                computed_from |= reads
            if step.kind is Kind.CAST and narrows(step) and step.dtype.itemsize == 2:
                copies.update({buffer: step.dtype for buffer in reads if buffer.computed})
            if step.kind is Kind.PRODUCT or not multiplied.isdisjoint(writes):
                multiplied |= reads
                if step.name in ("mul", "div") and len(step.reads) == 1 and (product := product_behind(step.reads[0])):
                    product.prescaled = True
        for step in self.steps:
            if step.kind is not Kind.CAST and not step.op._schema.is_mutable:
                step.rounded = {view.buffer: copies[view.buffer] for view in step.reads if view.buffer in copies}


def narrows(step: Step) -> bool:
    """Whether a cast may change a value."""
    source = step.reads[0]
    held = source.buffer.holds or source.dtype
    if held is step.dtype or not aten.is_real(step.dtype):
        return False
    return not aten.is_real(held) or held.itemsize >= step.dtype.itemsize


def product_behind(view: View) -> Step | None:
    """The product whose result this is, or is a copy of."""
    step = view.buffer.maker
    while step and step.name in ("_to_copy", "clone"):
        step = step.reads[0].buffer.maker
    return step if step and step.kind is Kind.PRODUCT else None


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """Nested tuples, lists and dicts, with `function` applied to all else."""
    if type(tree) in (tuple, list):
        return type(tree)([mapped(function, each) for each in tree])
    if type(tree) is dict:
        return {key: mapped(function, each) for key, each in tree.items()}
    return function(tree)


def tensors(tree: Any) -> Iterator[Tensor]:
    if isinstance(tree, Tensor):
        yield tree
    elif isinstance(tree, tuple | list | dict):
        for each in tree.values() if isinstance(tree, dict) else tree:
            yield from tensors(each)
