"""What a kernel may do in each step, by the reference's dtypes and the profile."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from torch import Tensor

from vxcheck.ir.profile import Arithmetic, Profile
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, DType
from vxcheck.torch_check import aten, sums
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.disturbing import format_of
from vxcheck.torch_check.tape import Step

LOSSLESS = (Kind.MOVE, Kind.EMPTY, Kind.COMPARISON, Kind.STAIRCASE, Kind.SELECTION)


@dataclass
class Rules:
    profile: Profile
    double: bool
    """Whether the inputs are float64. If not, float64 steps only make the reference better, and count as float32."""
    chosen: dict[int, Tensor] = field(default_factory=dict)
    """The indices that the kernel gave for some selections."""
    _found: WeakKeyDictionary[Step, Arithmetic] = field(default_factory=WeakKeyDictionary)

    def working(self, step: Step) -> DType:
        return FLOAT64 if self.double and format_of(step.dtype) is FLOAT64 else FLOAT32

    def arithmetic(self, step: Step) -> Arithmetic:
        if step not in self._found:
            self._found[step] = self._look_up(step)
        return self._found[step]

    def _look_up(self, step: Step) -> Arithmetic:
        views = [step.args[i] for i in sums.factors(step)] if step.kind is Kind.PRODUCT else step.reads[:1]
        eights, narrows = [v.buffer.eight for v in views], [v.buffer.narrow for v in views if v.buffer.narrow]
        dtype = eights[0] if eights and all(eights) else narrows[0] if narrows else views[0].dtype if views else None
        # The gradient of a convolution's input is the other kind of convolution.
        transposed = bool(step.argument("transposed")) != (
            step.name == "convolution_backward" and bool(step.results[0])
        )
        names = ["ConvTranspose" if transposed else aten.onnx_name(step.name)]
        names += [aten.onnx_name(step.scope)] if step.scope else []
        return self.profile.arithmetic(format_of(dtype) if dtype else None, *names)

    def stored(self, step: Step, arithmetic: Arithmetic) -> DType | None:
        """The narrow type that the result may be rounded to."""
        if not aten.is_real(step.dtype) or step.dtype.is_complex:
            return None
        if step.dtype.itemsize < 4:
            return format_of(step.dtype)
        narrow = step.writes[0].narrow if arithmetic.intermediates == "narrow" else step.rounds_inside
        return format_of(narrow) if narrow else None

    def narrowed(self, step: Step, arithmetic: Arithmetic) -> dict[int, DType]:
        """The operands of a product that may be rounded first, by position."""
        views = {i: step.args[i] for i in sums.factors(step)}
        types = [format_of(view.buffer.narrow) for view in views.values() if view.buffer.narrow]
        types += [arithmetic.operands] if arithmetic.operands else []
        buffers = [view.buffer for view in views.values()]
        if not types and all(each.eight or each.from_eight for each in buffers):
            # As float8 attention's weights are. A kernel scales them, so they have the type's precision at any size.
            eights = [replace(format_of(each.eight), emin=FLOAT32.emin) for each in buffers if each.eight]
            return {i: eights[0] for i, view in views.items() if eights and not view.buffer.eight}
        if not types or step.dtype.is_complex:
            return {}
        coarsest = min(types, key=lambda dtype: dtype.fraction)
        held = {i: format_of(view.buffer.holds or view.dtype) for i, view in views.items()}
        return {i: coarsest for i in views if held[i].fraction > coarsest.fraction or not held[i].is_float}

    def accumulator(self, step: Step, arithmetic: Arithmetic) -> DType:
        own = format_of(step.dtype) if sums.gathers_in_place(step) and step.dtype.itemsize < 4 else None
        return arithmetic.accumulator or own or self.working(step)

    def tensor_cores(self, step: Step, arithmetic: Arithmetic) -> bool:
        if step.kind is not Kind.PRODUCT:
            return False
        return bool(arithmetic.operands) or any(view.buffer.narrow or view.buffer.eight for view in step.reads)

    def sum_loss(self, step: Step, args: list[Any], kwargs: dict[str, Any], y: Tensor) -> Tensor:
        arithmetic = self.arithmetic(step)
        accumulator = self.accumulator(step, arithmetic)
        return sums.loss(step, args, kwargs, y, accumulator, arithmetic, self.tensor_cores(step, arithmetic))
