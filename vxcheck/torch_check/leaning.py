"""Copies whose errors have one sign over a whole tensor, and so do not average out."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from vxcheck.tensor.dtypes import DType
from vxcheck.torch_check import sums
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.disturbing import binade, pieces
from vxcheck.torch_check.exact import Following, summed
from vxcheck.torch_check.replay import rounded_number
from vxcheck.torch_check.rules import LOSSLESS, Rules
from vxcheck.torch_check.tape import Step


class RoundedConstants(Following):
    """A copy in which the Python numbers of narrow steps are narrow too."""

    @staticmethod
    def changes(step: Step, rules: Rules) -> bool:
        return bool(_narrow_constants(step))

    def evaluate(self, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Any:
        constants = _narrow_constants(step)
        return super().evaluate(step, [constants.get(i, x) for i, x in enumerate(args)], kwargs)


def _narrow_constants(step: Step) -> dict[int, float]:
    if step.dtype.itemsize >= 4 or step.kind not in (Kind.ARITHMETIC, Kind.MOVE) or step.name == "arange":
        return {}
    numbers = (float, int) if step.kind is Kind.ARITHMETIC else (float,)
    held = {i: rounded_number(x, step.dtype) for i, x in enumerate(step.args) if type(x) in numbers}
    return {i: x for i, x in held.items() if x is not step.args[i]}


class Truncated(Following):
    """A copy with the errors that all lean toward zero: of tensor cores, and of stores that truncate."""

    @staticmethod
    def changes(step: Step, rules: Rules) -> bool:
        if step.kind in LOSSLESS:
            return False
        arithmetic = rules.arithmetic(step)
        return rules.tensor_cores(step, arithmetic) or arithmetic.store != "nearest"

    def evaluate(self, step: Step, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if not self.changes(step, self.rules):
            return super().evaluate(step, args, kwargs)
        arithmetic = self.rules.arithmetic(step)
        truncates = arithmetic.store != "nearest"
        if step.kind is Kind.PRODUCT:
            # cuDNN's kernels for the gradients of weights take TF32 by truncation.
            cuts = truncates or (step.name == "convolution_backward" and arithmetic.operands)
            for position, dtype in self.rules.narrowed(step, arithmetic).items() if cuts else ():
                args[position] = truncated(args[position].clone(), dtype)
            result = summed(step, args, sums.truncate(step, args, kwargs, self.rules.accumulator(step, arithmetic)))
        else:
            result = super().evaluate(step, args, kwargs)
        if truncates and not step.final and (stored := self.rules.stored(step, arithmetic)):
            truncated(result if isinstance(result, Tensor) else next(y for y in result if y is not None), stored)
        return result


def truncated(y: Tensor, dtype: DType) -> Tensor:
    """Rounds toward zero, in place."""
    for (part,) in pieces(y):
        spacing = binade(part, dtype).mul_(2.0**-dtype.fraction)
        part.div_(spacing).trunc_().mul_(spacing)
    return y
