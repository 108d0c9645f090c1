"""Bringing a dump and a golden of different types to one, where the user has said how."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vxcheck.diff.form import Form
from vxcheck.diff.layout import Layout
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
            return _quantised(got, want, turned_quant(form.quant, layout), form, note)
    if form.cast and got.dtype != want.dtype:
        from vxcheck.formats.numerals import stored_as

        want = stored_as(Tensor(want).real(), dtypes.of(got.dtype))
    return Tensor(got), Expected(Tensor(want), form.tolerance, source="file")


def turned_quant(quant: Quant, layout: Layout | None) -> Quant:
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
        if (steps := on_grid(got, quant, stored)) is not None:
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


def on_grid(floats: Array, quant: Quant, dtype: DType) -> Array | None:
    """The stored integers that dequantise to `floats`, if there are such. Rounding or clamping would hide errors."""
    steps = quant.quantise(Tensor(floats).real(), dtype)
    return dtype.store(steps) if is_near(quant.dequantise(steps), floats) else None


@np.errstate(invalid="ignore")
def is_near(exact: Array, floats: Array) -> bool:
    """Whether `floats` are the dequantised values `exact`, but for what printing and a typed scale lose."""
    real = Tensor(floats).real()
    slack = _PRINTED + max(_TYPED, dtypes.of(floats.dtype).unit) * np.abs(real)
    return bool((np.abs(exact - real) - slack <= 0).all())


def exactly_as(values: Array, dtype: DType) -> Array | None:
    """The same values in another type, if it holds every one."""
    from vxcheck.formats.numerals import misfits

    real = Tensor(values).real()
    if dtype.is_float and real.dtype.kind != "f":
        real = real.astype(np.float64)
    with np.errstate(all="ignore"):
        stored = None if misfits(real, dtype).any() else dtype.store(real)
    return stored if stored is not None and np.array_equal(Tensor(stored).real(), real, equal_nan=True) else None


def narrow_type(*arrays: Array) -> DType | None:
    """The 16-bit type that holds a sample of these wider floats, as after PyTorch's `.float()`."""
    samples = [array.flat[:: array.size // 4096 + 1] for array in arrays if dtypes.of(array.dtype).is_float]
    if not samples or min(sample.itemsize for sample in samples) <= 2:
        return None
    # Small whole numbers fit any type, and so show none.
    if all(np.array_equal(sample, np.rint(sample), equal_nan=True) for sample in samples):
        return None
    holding = (
        each for each in (dtypes.BFLOAT16, dtypes.FLOAT16) if all(exactly_as(x, each) is not None for x in samples)
    )
    return next(holding, None)
