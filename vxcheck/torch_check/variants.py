"""The reference with one of the usual faults of GPU kernels planted in it."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, TFLOAT32, DType
from vxcheck.torch_check import sums
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.disturbing import binade, format_of
from vxcheck.torch_check.exact import Following
from vxcheck.torch_check.leaning import truncated
from vxcheck.torch_check.rules import Rules
from vxcheck.torch_check.tape import Buffer, Step, Tape, View

Change = Callable[[Step, list[Any], dict[str, Any]], Any]
"""Gives the step's result; or None, after any change to the arguments."""
_BLOCKS = (64, 32, 128, 16, 256, 1024, 512, 2048, 4096, 8192, 8, 4)
_MATRIX_PRODUCTS = ("mm", "bmm", "addmm", "baddbmm", "mv")


class TapeVariant(NamedTuple):
    kind: str
    text: str
    """Follows "matches the reference with"."""
    steps: Sequence[Step] = ()
    change: Change | None = None
    inputs: Sequence[View] = ()
    misread: Callable[[Tensor], Tensor] | None = None
    """What is read in place of each of `inputs`. Without it, the two are swapped."""


class Constant(NamedTuple):
    """A number in the reference, which can be fitted to the output."""

    kind: str
    what: str
    value: float
    steps: Sequence[Step]
    change: Callable[..., Any]
    """A `Change` that takes the number first."""

    def variant(self, value: float) -> TapeVariant:
        if abs(value) < abs(self.value) / 100 and self.steps[0].name != "div":
            text = f"the term of {_the(self.steps)} left out"
            return TapeVariant("operands", text, self.steps, partial(self.change, value))
        text = f"{value:.4g} in place of {self.value:.4g} as {self.what}"
        return TapeVariant(self.kind, text, self.steps, partial(self.change, value))


class Varied(Following):
    def __init__(self, rules: Rules, variant: TapeVariant) -> None:
        super().__init__(rules, {})
        self.variant, self.changed = variant, set(variant.steps)

    def load(self, buffer: Buffer) -> Tensor:
        flat = super().load(buffer)
        misread, inputs = self.variant.misread, self.variant.inputs
        for view, other in zip(inputs, reversed(inputs)):
            if view.buffer is buffer:
                read = misread(view.of(flat).clone()) if misread else other.of(other.buffer.initial)
                view.of(flat).copy_(read)
        return flat

    def evaluate(self, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Any:
        result = self.variant.change(step, args, kwargs) if self.variant.change and step in self.changed else None
        return super().evaluate(step, args, kwargs) if result is None else result


def _groups(steps: Iterable[Step], key: Callable[[Step], Any] = lambda step: step.name) -> list[list[Step]]:
    """The steps of one line of the reference go together, since a loop there is one place in the kernel."""
    groups = defaultdict(list)
    for step in steps:
        groups[step.line or step.index, key(step)].append(step)
    return list(groups.values())


def _the(steps: Sequence[Step], noun: str = "") -> str:
    step = steps[0]
    noun = noun or ("product" if step.name in _MATRIX_PRODUCTS else step.name.strip("_").removesuffix("_backward_data"))
    return f"{'a' if step.backward else 'the'} {noun}" + (
        " in the backward pass" if step.backward else f" at {step.line}" if step.line else ""
    )


def _masks(tape: Tape) -> Iterator[TapeVariant]:
    def moved(by: int, step: Step, args: list[Any], kwargs: dict[str, Any]) -> None:
        args[1:] = [(args[1] if len(args) > 1 else 0) + by]

    edges = [step for step in tape.steps if step.name in ("tril", "triu") and not step.backward]
    edges += [step for step in tape.steps if step.name in ("lt", "le", "gt", "ge") and step.kind is Kind.MOVE]
    for steps in _groups(edges, lambda step: (step.name, step.args[1:] if len(step.reads) == 1 else ())):
        shape = steps[0].results[0].shape  # type: ignore[union-attr]
        edge = _the(steps, f"mask of `{steps[0].name}`")
        for by in (1, -1):
            yield TapeVariant("mask", f"{edge} off by one ({by:+})", steps, partial(moved, by))
        if len(shape) > 1 and min(shape[-2:]) > 1 and abs(gap := shape[-1] - shape[-2]) > 1:
            for by in (gap, -gap):
                yield TapeVariant("mask", f"{edge} aligned to the other corner", steps, partial(moved, by))
        for by in (1 << 30, -(1 << 30)):
            yield TapeVariant("mask", f"{edge} left out", steps, partial(moved, by))
    for name, view in tape.inputs.items():
        if view.dtype is torch.bool and view.shape:
            for join, by in ((join, by) for join in (torch.logical_or, torch.logical_and) for by in (1, -1)):
                misread = partial(lambda join, by, mask: join(mask, _neighbours(mask, -1, by)), join, by)
                yield TapeVariant("mask", f"an edge of the mask {name} off by one", inputs=[view], misread=misread)


def _neighbours(x: Tensor, axis: int, by: int) -> Tensor:
    return x.index_select(axis, (torch.arange(x.shape[axis], device=x.device) + by).clamp(0, x.shape[axis] - 1))


def _repeated_axis(step: Step) -> int:
    """The axis along which `repeat_interleave` copies each entry of the axis before; 0 for any other step."""
    view = step.reads[0] if step.name == "clone" else None
    axes = range(1, len(view.shape)) if view else ()
    return next((i for i in axes if view and not view.strides[i] and min(view.shape[i - 1 : i + 1]) > 1), 0)


def _heads(tape: Tape) -> Iterator[TapeVariant]:
    def tiled(step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        return args[0].transpose(_repeated_axis(step) - 1, _repeated_axis(step)).reshape(args[0].shape)

    if steps := [step for step in tape.steps if _repeated_axis(step)]:
        shape, axis = steps[0].reads[0].shape, _repeated_axis(steps[0])
        noun = "head" if any(step.kind is Kind.SOFTMAX for step in tape.steps) else "block"
        text = f"the wrong {noun} of a group: index % {shape[axis - 1]} in place of index // {shape[axis]}"
        for some in [steps, *(_groups(steps) if len(steps) > 1 else ())]:
            yield TapeVariant("group", text, some, tiled)


_MISREADINGS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "always at index 0": lambda x, axis: x.narrow(axis, 0, 1),
    "at the next index": lambda x, axis: _neighbours(x, axis, 1),
    "at the previous index": lambda x, axis: _neighbours(x, axis, -1),
    "at the next index, wrapping around,": lambda x, axis: x.roll(-1, axis),
    "at the previous index, wrapping around,": lambda x, axis: x.roll(1, axis),
}


def _misread_inputs(tape: Tape) -> Iterator[TapeVariant]:
    """The smallest first, since those are the scales and tables. Inputs of one shape, as K and V, also go together."""
    alike = defaultdict(list)
    for name, view in tape.inputs.items():
        alike[view.shape].append(name)
    for shape in sorted(alike, key=math.prod):
        names = alike[shape]
        for first, second in itertools.combinations(names[:3], 2):
            views = [tape.inputs[first], tape.inputs[second]]
            if views[0].dtype is views[1].dtype and views[0].dtype.is_floating_point:
                yield TapeVariant("operands", f"{first} and {second} swapped", inputs=views)
        for some in [*([names[-2:]] if len(names) > 1 else []), *([name] for name in names)]:
            views, words = [tape.inputs[name] for name in some], " and ".join(some)
            for by in (1, -1) if views[0].dtype in (torch.int32, torch.int64) and all(shape) else ():
                moved = partial(lambda by, x: (x + by).clamp(x.min(), x.max()), by)
                yield TapeVariant("index", f"the values of {words} off by one ({by:+})", inputs=views, misread=moved)
            if len(shape) > 2 and any(step.name == "convolution" for step in tape.steps):
                flipped = partial(torch.flip, dims=tuple(range(2, len(shape))))
                yield TapeVariant("layout", f"{words} flipped", inputs=views, misread=flipped)
            for axis in (axis for axis, length in enumerate(shape) if length > 1):
                for how, misread in _MISREADINGS.items():
                    text = f"{words} read {how} of axis {axis}"
                    yield TapeVariant("index", text, inputs=views, misread=partial(misread, axis=axis))  # type: ignore[call-arg]
            if len(shape) > 1 and min(shape[-2:]) > 1:
                for transposed in (lambda x: x.mT.reshape(x.shape), lambda x: x.reshape(x.mT.shape).mT):
                    yield TapeVariant(
                        "layout", f"{words} read with the last two axes swapped", (), None, views, transposed
                    )


def _summed_axis(step: Step) -> tuple[int, int] | None:
    """The operand and its axis along which a kernel would loop."""
    if step.name in _MATRIX_PRODUCTS:
        return sums.factors(step)[0], -1
    if step.name == "convolution":
        return 0, 1
    if step.kind is Kind.SOFTMAX:
        return 0, step.args[1]
    if step.name in ("sum", "mean") and (rank := len(step.reads[0].shape)):
        return 0, max(axis % rank for axis in step.argument("dim") or [-1])
    return None


def _dropped(tape: Tape) -> Iterator[TapeVariant]:
    def drop(kept: Callable[[Any], Any], by_row: bool, step: Step, args: list[Any], kwargs: dict[str, Any]) -> None:
        position, axis = _summed_axis(step) or (0, 0)
        x = args[position].movedim(axis, -1)
        places = torch.arange(x.shape[-1], device=x.device)
        # A masked row ends at its last live element.
        length = torch.where(x.isneginf(), 0, places.int() + 1).amax(-1, keepdim=True) if by_row else x.shape[-1]
        nothing = -math.inf if step.kind is Kind.SOFTMAX else 0
        args[position] = x.masked_fill(places >= kept(length), nothing).movedim(-1, axis)

    def drop_from_total(kept: Callable[[Any], Any], step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        x = args[0]
        drop(kept, False, step, args, kwargs)
        y = x - args[0].logsumexp(args[1], keepdim=True)
        return y.exp_() if step.name == "_softmax" else y

    groups = _groups(filter(_summed_axis, tape.steps), lambda step: (step.kind, len(step.reads[0].shape)))
    masks = any(step.name in ("masked_fill", "where") for step in tape.steps)
    tried = set()
    for block, steps in itertools.product((*_BLOCKS, 1), groups):
        places = [_summed_axis(step) or (0, 0) for step in steps]
        lengths = tuple(step.args[i].shape[axis] for step, (i, axis) in zip(steps, places))
        ways = {f"the remainder after blocks of {block}": partial(lambda block, n: n - n % block, block)}
        last = f"the last block of {block}" if block > 1 else "the last term"
        ways[last] = partial(lambda block, n: (n - 1) // block * block, block)
        softmax = steps[0].kind is Kind.SOFTMAX
        weighs = any(step.kind is Kind.PRODUCT and step.index > steps[0].index for step in tape.steps)
        for what, kept in ways.items() if block < max(lengths) else ():
            if (ends := tuple(map(kept, lengths))) != lengths and (steps[0], ends) not in tried:
                tried.add((steps[0], ends))
                if steps[0].name != "_log_softmax":
                    yield TapeVariant("tail", f"{what} left out of {_the(steps)}", steps, partial(drop, kept, False))
                if softmax and not weighs:
                    text = f"{what} left out of the sum of {_the(steps)}"
                    yield TapeVariant("tail", text, steps, partial(drop_from_total, kept))
            if softmax and weighs and masks and 16 <= block <= 128:
                text = f"{what} of each masked row left out of {_the(steps)}"
                yield TapeVariant("tail", text, steps, partial(drop, kept, True))


def _online_softmax(tape: Tape) -> Iterator[TapeVariant]:
    def unscaled(block: int, output: bool, total: bool, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        x = args[0].movedim(args[1], -1)
        blocks = torch.nn.functional.pad(x, (0, -x.shape[-1] % block), value=-math.inf).unflatten(-1, (-1, block))
        running = blocks.amax(-1, keepdim=True).cummax(-2).values.clamp_(min=-1e300)
        factors, weights = (running - running[..., -1:, :]).exp_(), blocks.sub_(running).exp_()
        divisor = (weights.sum(-1, keepdim=True) * (1 if total else factors)).sum(-2, keepdim=True)
        y = weights.mul_((1 if output else factors) / divisor).flatten(-2)[..., : x.shape[-1]].movedim(-1, args[1])
        return y if step.name == "_softmax" else y.log()

    def padded(block: int, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        x, dim = args[:2]
        y = x - x.logsumexp(dim, keepdim=True).logaddexp(x.new_tensor(-x.shape[dim] % block).log())
        return y.exp_() if step.name == "_softmax" else y

    for steps in _groups(step for step in tape.steps if step.kind is Kind.SOFTMAX and step.reads[0].shape):
        length = max(step.reads[0].shape[step.args[1]] for step in steps)
        for block in (block for block in _BLOCKS[:-2] if block < length):
            for what, flags in (("output", (True, False)), ("sum", (False, True)), ("output and sum", (True, True))):
                text = f"a missed rescale in {_the(steps)}: blocks of {block} raise the maximum, but the running {what}"
                yield TapeVariant("rescale", f"{text} keeps the old one", steps, partial(unscaled, block, *flags))
        for block in {-length % block: block for block in sorted(_BLOCKS, reverse=True) if length % block}.values():
            text = f"no mask on the padding of {_the(steps)}: zeros up to a multiple of {block} take part"
            yield TapeVariant("mask", text, steps, partial(padded, block))


def _divided(divisor: float, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
    return step.op(*args, **kwargs) * (sums.length(step) / divisor)


def _divisors(tape: Tape) -> Iterator[TapeVariant]:
    for steps in _groups(step for step in tape.steps if step.name == "mean"):
        count = sums.length(steps[0])
        for divisor in sorted({1 << (count - 1).bit_length(), count - 1} - {count, 0}, reverse=True):
            text = f"{divisor:,} in place of {count:,} as the divisor of {_the(steps)}"
            yield TapeVariant("scale", text, steps, partial(_divided, divisor))


def _left_out(tape: Tape) -> Iterator[TapeVariant]:
    def only(position: int, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        return args[position].expand(step.results[0].shape).clone()  # type: ignore[union-attr]

    def no_bias(step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        return sums.total(step, args, kwargs)

    def no_inner_sum(step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        return args[0] * args[1]

    def tanh_form(step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        x = args[0] * math.sqrt(2)
        return torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))

    def other_sign(step: Step, args: list[Any], kwargs: dict[str, Any]) -> None:
        args[-1] = -args[-1]

    if erfs := [step for step in tape.steps if step.name == "erf"]:
        yield TapeVariant("formula", "GELU's tanh approximation in place of erf", erfs, tanh_form)
    for step in tape.steps:
        if step.name in ("addmm", "baddbmm") or (step.name == "convolution" and step.args[2]):
            yield TapeVariant("operands", f"the bias of {_the([step])} left out", [step], no_bias)
        elif step.kind is Kind.SOFTMAX_GRADIENT:
            yield TapeVariant("operands", "the sum in softmax's gradient left out", [step], no_inner_sum)
    binary = (step for step in tape.steps if step.name in ("add", "sub", "mul", "div") and step.kind is not Kind.MOVE)
    for steps in _groups(binary, lambda step: (step.name, len(step.reads))):
        for position in range(len(steps[0].reads) if steps[0].name in ("add", "mul") else 1):
            kind, what = "operands", "a term" if steps[0].name in ("add", "sub") else "a factor"
            if type(number := steps[0].args[1]) in (int, float):
                kind, what = "scale" if what == "a factor" else "constant", f"the constant {number:.4g}"
            yield TapeVariant(kind, f"{what} of {_the(steps)} left out", steps, partial(only, position))
    for steps in _groups(step for step in tape.steps if step.name in ("add", "sub", "neg") and step.reads):
        yield TapeVariant("formula", f"the other sign in {_the(steps)}", steps, other_sign)


def _selections(tape: Tape) -> Iterator[TapeVariant]:
    def skipping(rank: int, step: Step, args: list[Any], kwargs: dict[str, Any]) -> list[Tensor]:
        x, count, dim, largest = args
        ranks = torch.tensor([i for i in range(count + 1) if i != rank % count], device=x.device)
        return [each.index_select(dim, ranks) for each in x.topk(count + 1, dim, largest)]

    def reversed_order(step: Step, args: list[Any], kwargs: dict[str, Any]) -> list[Tensor]:
        return [each.flip(args[2]) for each in step.op(*args)]

    for steps in _groups(step for step in tape.steps if step.name == "topk"):
        yield TapeVariant("index", f"the next best in place of the last of {_the(steps)}", steps, partial(skipping, -1))
        yield TapeVariant("index", f"the best left out of {_the(steps)}", steps, partial(skipping, 0))
        yield TapeVariant(
            "layout", f"{_the(steps)} in reverse order; if any order will do, say sorted=False", steps, reversed_order
        )


def nearest(x: Tensor, dtype: DType) -> Tensor:
    spacing = binade(x, dtype) * 2.0**-dtype.fraction
    return (x / spacing).round_().mul_(spacing)


def _precisions(tape: Tape) -> Iterator[TapeVariant]:
    def operands(cut: Callable[[Tensor, DType], Tensor], dtype: DType, step: Step, args: list[Any], _: Any) -> None:
        for position in sums.factors(step):
            args[position] = cut(args[position].clone(), dtype)

    def accumulated(block: int, dtype: DType, twice: bool, step: Step, args: list[Any], kwargs: Any) -> Tensor:
        a, b = (args[position] for position in sums.factors(step))
        total: Any = 0
        for left, right in zip(a.split(block, -1), b.split(block, max(-2, -b.ndim))):
            total = nearest(total + (nearest(left @ right, dtype) if twice else left @ right), dtype)
        return total + (0 if (bias := sums.bias(step, args)) is None else bias)

    def rounded(dtype: DType, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        return nearest(step.op(*args, **kwargs), dtype)

    def rounded_sum(dtype: DType, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        return nearest(step.op(*args, **kwargs) * sums.length(step), dtype) / sums.length(step)

    def running_sum(block: int, dtype: DType, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Tensor:
        x, dim = args[:2]
        top, mass = x.new_tensor(-1e300), x.new_zeros(())
        for part in x.split(block, dim):
            old, top = top, part.amax(dim, keepdim=True).maximum(top)
            mass = nearest(mass * (old - top).exp() + (part - top).exp().sum(dim, keepdim=True), dtype)
        y = x - (top + mass.log())
        return y.exp_() if step.name == "_softmax" else y

    products = [step for step in tape.steps if step.kind is Kind.PRODUCT]
    if wide := [step for step in products if not step.writes[0].narrow and not step.writes[0].eight]:
        for dtype in (TFLOAT32, BFLOAT16):
            name = "TF32 or float16" if dtype is TFLOAT32 else dtype.name
            for cut, how in ((nearest, "rounded"), (truncated, "truncated")):
                text = f"the operands of its products {how} to {name}; if that is meant, say so in a profile"
                yield TapeVariant("precision", text, wide, partial(operands, cut, dtype))
    for step in products[-1:]:
        narrow = step.writes[0].narrow
        for dtype in [format_of(narrow)] if narrow else [FLOAT16, BFLOAT16]:
            for block, twice in ((block, twice) for block in _BLOCKS[:4] for twice in (False, True)):
                if step.name in _MATRIX_PRODUCTS and block < sums.length(step):
                    text = f"{_the([step])} accumulated in {dtype}, in blocks of {block}"
                    yield TapeVariant("precision", text, [step], partial(accumulated, block, dtype, twice))
    for steps in _groups(step for step in tape.steps if step.kind is Kind.SOFTMAX and step.writes[0].narrow):
        dtype, length = format_of(steps[0].writes[0].narrow), (steps[0].reads[0].shape or (1,))[steps[0].args[1]]
        for block in (length, *(block for block in _BLOCKS if length / 512 < block < length)):
            text = f"the sum of {_the(steps)} kept in {dtype}" + f", in blocks of {block}" * (block < length)
            yield TapeVariant("precision", text, steps, partial(running_sum, block, dtype))
    worked = (Kind.SUM, Kind.PRODUCT, Kind.FUNCTION, Kind.ARITHMETIC)
    singles = (step for step in tape.steps if step.kind in worked and step.dtype is torch.float32)
    for steps in _groups(step for step in singles if step.writes[0].narrow and len(step.results) == 1):
        dtype = format_of(steps[0].writes[0].narrow)
        yield TapeVariant(
            "precision", f"the result of {_the(steps)} rounded to {dtype}", steps, partial(rounded, dtype)
        )
        if steps[0].name == "mean":
            yield TapeVariant("precision", f"the sum of {_the(steps)} in {dtype}", steps, partial(rounded_sum, dtype))


def families(tape: Tape) -> list[Iterator[TapeVariant]]:
    """Within each, the likeliest come first."""
    makers = (
        _masks,
        _heads,
        _selections,
        _online_softmax,
        _dropped,
        _divisors,
        _left_out,
        _precisions,
        _misread_inputs,
    )
    return [make(tape) for make in makers]


def constants(tape: Tape) -> Iterator[Constant]:
    def replaced(value: float, step: Step, args: list[Any], kwargs: dict[str, Any]) -> None:
        args[1] = value

    def sharpened(value: float, step: Step, args: list[Any], kwargs: dict[str, Any]) -> None:
        args[0] = args[0] * value

    for steps in _groups(step for step in tape.steps if step.kind is Kind.SOFTMAX):
        yield Constant("scale", f"a factor on the logits of {_the(steps)}", 1.0, steps, sharpened)
    numbers = (step for step in tape.steps if step.kind is Kind.ARITHMETIC and len(step.reads) == 1 < len(step.args))
    for steps in _groups(numbers, lambda step: (step.name, step.args[1])):
        if type(value := steps[0].args[1]) in (int, float) and value and math.isfinite(value):
            kind = "scale" if steps[0].name in ("mul", "div") else "constant"
            yield Constant(kind, f"the constant of {_the(steps)}", value, steps, replaced)
    for steps in _groups(step for step in tape.steps if step.name == "mean"):
        yield Constant("scale", f"the divisor of {_the(steps)}", sums.length(steps[0]), steps, _divided)
