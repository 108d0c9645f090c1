"""One call of a reference or a kernel, and all that it gives: results, changed inputs and gradients."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import _disable_current_modes

from vxcheck.errors import InputError
from vxcheck.torch_check.expectation import as_outputs, leaves
from vxcheck.torch_check.tape import mapped

Function = Callable[..., Any]
_REFERENCE = "the reference"
"""It always runs with gradients enabled, since it may take some itself."""
UPSTREAM = "the upstream gradient"


class NoGradient(Exception):
    """The kernel's backward pass cannot be run."""


def named_inputs(function: Function, args: Sequence[Any]) -> dict[str, Tensor]:
    """The tensors among the arguments, by the names of the reference's parameters. Each appears once."""
    try:
        parameters = inspect.signature(function.forward if isinstance(function, nn.Module) else function).parameters
    except (TypeError, ValueError):
        parameters = {}  # type: ignore[assignment]
    names = [name for name, each in parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    found: dict[int, tuple[str, Tensor]] = {}
    for position, argument in enumerate(args):
        for name, x in leaves(argument, names[position] if position < len(names) else f"args[{position}]"):
            if isinstance(x, Tensor):
                found.setdefault(id(x), (name, x))
    return dict(found.values())


def parameters_of(function: Function) -> dict[str, Tensor]:
    return dict(function.named_parameters()) if isinstance(function, nn.Module) else {}


def _captured(outputs: Mapping[str, Tensor], known: Sequence[Tensor]) -> dict[str, Tensor]:
    """Other tensors that ask for a gradient, such as those in a function's closure."""
    nodes, seen, found = [x.grad_fn for x in outputs.values()], set(), []
    while nodes:
        if (node := nodes.pop()) is not None and node not in seen:
            seen.add(node)
            found += [node.variable] if hasattr(node, "variable") else []
            nodes += [each for each, _ in node.next_functions]
    others = [x for x in found if all(x is not each for each in known)]
    return {f"captured tensor {list(x.shape)}" + f" ({i + 1})" * bool(i): x for i, x in enumerate(others)}


class CheckArguments:
    """The arguments of a check. The reference is called first, and decides what the kernel must give."""

    def __init__(self, reference: Function, args: Sequence[Any], grad: bool) -> None:
        self.reference, self.args, self.grad = reference, tuple(args), grad
        self.originals, self.parameters = named_inputs(reference, args), parameters_of(reference)
        asked = grad and not any(x.requires_grad for x in (*self.originals.values(), *self.parameters.values()))
        self.inputs = {
            name: _compact(x).requires_grad_(x.requires_grad or (asked and x.is_floating_point() and x.itemsize > 1))
            for name, x in self.originals.items()
        }
        self.changed: list[str] = []
        """The inputs that the reference changes in place, and does not return."""
        self.written: list[str] = []
        """All that it changes."""
        self._differentiable: list[int] = []
        self._upstream: dict[int, Tensor] = {}

    def _results(self, function: Function, inputs: Mapping[str, Tensor], source: str) -> dict[str, Tensor]:
        own = {id(x): inputs[name] for name, x in self.originals.items()}
        with torch.set_grad_enabled(self.grad or source == _REFERENCE):
            return as_outputs(function(*mapped(lambda x: own.get(id(x), x), self.args)), source)

    def of_reference(self, changed: bool) -> dict[str, Tensor]:
        versions = {name: x._version for name, x in self.inputs.items()}
        with _no_stored_gradients([*self.inputs.values(), *self.parameters.values()]):
            outputs = self._results(self.reference, self.inputs, _REFERENCE)
        self.written = [name for name, x in self.inputs.items() if x._version != versions[name]]
        self.changed = [name for name in self.written if all(self.inputs[name] is not y for y in outputs.values())]
        self.changed *= changed or not outputs
        if self.grad:
            self._differentiable = [i for i, y in enumerate(outputs.values()) if y.requires_grad and y.itemsize > 1]
            if not self._differentiable:
                raise InputError("no output of the reference has a gradient; leave out grad=True, or any detach()")
            self.parameters |= _captured(outputs, [*self.inputs.values(), *self.parameters.values()])
        return self._completed(outputs, self.inputs, self.parameters, Tensor.clone)

    def of_kernel(
        self, kernel: Function, inputs: Mapping[str, Tensor], upstream: Callable[[Tensor], Tensor]
    ) -> dict[str, Tensor]:
        outputs = self._results(kernel, inputs, "the kernel")
        if not self.grad or any(y.shape != self._upstream[i].shape for i, y in self._followed(outputs)):
            return outputs | {f"{name}, after the call": inputs[name] for name in self.changed}
        return self._completed(outputs, inputs, self._paired(kernel), upstream)

    def _followed(self, outputs: Mapping[str, Tensor]) -> list[tuple[int, Tensor]]:
        return [(i, y) for i, y in enumerate(outputs.values()) if i in self._differentiable]

    def _paired(self, kernel: Function) -> dict[str, Tensor]:
        """The kernel's parameter for each of the reference's: the same tensor, or by name, or in order."""
        own, wanted = parameters_of(kernel), parameters_of(self.reference)
        if not own or {id(x) for x in wanted.values()} <= {id(x) for x in own.values()}:
            return self.parameters
        paired = own if wanted.keys() <= own.keys() else dict(zip(wanted, own.values()))
        if [paired[name].shape for name in wanted if name in paired] != [x.shape for x in wanted.values()]:
            raise InputError("the two modules' parameters cannot be paired; give them the same names, or one order")
        return self.parameters | {name: paired[name] for name in wanted}

    def _completed(
        self,
        outputs: dict[str, Tensor],
        inputs: Mapping[str, Tensor],
        parameters: Mapping[str, Tensor],
        upstream: Callable[[Tensor], Tensor],
    ) -> dict[str, Tensor]:
        results = outputs | {f"{name}, after the call": inputs[name] for name in self.changed}
        if not self.grad:
            return results
        followed = self._followed(outputs)
        if cut := next((list(outputs)[i] for i, y in followed if not y.requires_grad), None):
            raise NoGradient(f"{cut} has no gradient; use a torch.autograd.Function, or detach it in the reference")
        with _disable_current_modes():
            gradients = [upstream(self._gradient(i, y).to(y.device, y.dtype)) for i, y in followed]
        if parameters is not self.parameters or inputs is not self.inputs:
            # A backward pass may use the memory of the outputs that it has saved.
            results = {name: y.detach().clone() for name, y in results.items()}
        wanted = {name: x for name, x in inputs.items() if x.requires_grad}
        wanted |= {name: x for name, x in parameters.items() if self.parameters[name].requires_grad}
        found = torch.autograd.grad([y for _, y in followed], list(wanted.values()), gradients, materialize_grads=True)
        return results | {f"the gradient of {name}": gradient for name, gradient in zip(wanted, found)}

    def _gradient(self, position: int, y: Tensor) -> Tensor:
        """Random values that both 16-bit types hold, so that a kernel with a narrower output gets the same."""
        if position not in self._upstream or self._upstream[position].shape != y.shape:
            generator = torch.Generator(y.device).manual_seed(0x5EED + position)
            values = torch.randn(y.shape, generator=generator, device=y.device, dtype=torch.float32)
            self._upstream[position] = values.bfloat16().half()
        return self._upstream[position]


@contextmanager
def _no_stored_gradients(leaves: Sequence[Tensor]) -> Iterator[None]:
    """A reference that calls `backward` starts from no gradients, and leaves the user's as they were."""
    before = [x.grad for x in leaves]
    try:
        for x in leaves:
            x.grad = None
        yield
    finally:
        for x, gradient in zip(leaves, before):
            x.grad = gradient


def _compact(x: Tensor) -> Tensor:
    """A leaf with the values of `x`. A small part of a large storage is copied out of it."""
    x = x.detach()
    if x.layout is not torch.strided:
        raise InputError(f"an input has the layout {x.layout}; use dense tensors")
    return x.clone() if x.is_inference() or x.untyped_storage().nbytes() > 4 * x.nbytes else x
