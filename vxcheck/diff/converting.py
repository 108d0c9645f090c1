"""Bringing a dump and a golden of different types to one, where the user has said how."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vxcheck.diff.form import Form, Layout
from vxcheck.errors import InputError
from vxcheck.ir.value import Bound
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import INT32, Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.expected import Expected

# float32 division by the scale, or multiplication by its inverse, can move a value this far across a tie.
_TIE = 2.0**-22
# What `%f` and a scale typed with six digits may lose.
_PRINTED, _TYPED = 5.1e-7, 1e-5


def converted(
    got: Array, want: Array, form: Form, layout: Layout | None, note: Callable[[str], None]
) -> tuple[Tensor, Expected]:
    if form.quant and got.shape == want.shape:
        with np.errstate(all="ignore"):
            return _quantised(got, want, _turned(form.quant, layout), form, note)
    if form.cast and got.dtype != want.dtype:
        from vxcheck.formats.numerals import stored_as

        want = stored_as(Tensor(want).real(), dtypes.of(got.dtype))
    return Tensor(got), Expected(Tensor(want), form.tolerance, source="file")


def _turned(quant: Quant, layout: Layout | None) -> Quant:
    if layout is None or quant.axis is None or quant.axis >= len(layout.actual):
        return quant
    if quant.block:
        raise InputError("a quant by blocks cannot change layout; save the golden in the dump's layout")
    return replace(quant, axis=layout.to_actual[quant.axis])


def _quantised(
    got: Array, want: Array, quant: Quant, form: Form, note: Callable[[str], None]
) -> tuple[Tensor, Expected]:
    """Compare in stored integers, unless the dump holds none or the tolerance speaks of a float golden's values."""
    tolerance, got_type, want_type = form.tolerance, dtypes.of(got.dtype), dtypes.of(want.dtype)
    in_steps = want_type.is_integer or tolerance.kind != "limits" or tolerance.steps is not None
    if got_type.is_float and in_steps:
        stored = next(each for each in (want_type, form.dtype, INT32) if each and each.is_integer)
        if (steps := _on_grid(got, quant, stored)) is not None:
            got, got_type = steps, stored
        else:
            note(f"the dump's values are not those of {stored} with this quant, so they are compared as floats")
            want = got_type.store(quant.dequantise(want)) if want_type.is_integer else want
    if got_type.is_float or not want_type.is_float:
        kept = quant if got_type.is_integer else None
        return Tensor(got, kept), Expected(Tensor(want, kept), tolerance, source="file")
    if not in_steps:
        return Tensor(want_type.store(quant.dequantise(got))), Expected(Tensor(want), tolerance, source="file")
    real = Tensor(want).real()
    golden = Tensor(got_type.store(quant.quantise(real, got_type, quant.rounding or "half_even")), quant)
    accepted = None
    if tolerance.kind == "auto" and not quant.rounding:
        less, more = (quant.quantise(real * factor, got_type) for factor in (1 - _TIE, 1 + _TIE))
        accepted = Bound(np.minimum(less, more), np.maximum(less, more))
    return Tensor(got, quant), Expected(golden, tolerance, accepted, source="file")


def _on_grid(floats: Array, quant: Quant, dtype: DType) -> Array | None:
    """The stored integers that dequantise to `floats`, if there are such. Rounding or clamping would hide errors."""
    real = Tensor(floats).real()
    steps = quant.quantise(real, dtype)
    slack = _PRINTED + max(_TYPED, dtypes.of(floats.dtype).unit) * np.abs(real)
    return dtype.store(steps) if (np.abs(quant.dequantise(steps) - real) - slack <= 0).all() else None
