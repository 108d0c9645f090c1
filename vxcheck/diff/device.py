"""A dump as its device held it, given the type that a model or an op prescribes."""

from __future__ import annotations

import math
from collections.abc import Callable

from vxcheck.diff.converting import exactly_as, on_grid, turned_quant
from vxcheck.diff.form import Form
from vxcheck.diff.listing import Dump
from vxcheck.diff.loading import load_like
from vxcheck.errors import InputError, Where
from vxcheck.formats.header import Shape, squeezed
from vxcheck.tensor.dtypes import INT32, DType
from vxcheck.tensor.tensor import Tensor, TensorType


def read_held(dump: Dump, wanted: TensorType, form: Form, note: Callable[[str], None]) -> Tensor:
    """In the wanted type where that loses nothing, except that a float tensor stays narrower or quantised."""
    dtype, shape, quant = wanted
    is_real = dtype.is_float or quant is not None
    # --dtype speaks of activations, and of files that state no type: token ids stay integers under float16.
    stated = form.dtype if is_real or not _is_narrow_float(form.dtype) else None
    own = dump.own_dtype()
    is_bits = stated is not None and not stated.native and own is not None and own.is_integer
    reading = form._replace(dtype=stated if own is None or is_bits else None, quant=form.quant or quant)
    data, layout = load_like(dump, dtype, shape, reading, note)
    held = Tensor(data)
    try:
        if form.quant and held.dtype.is_float:
            given = turned_quant(form.quant, layout)
            stored = next(each for each in (stated, dtype, INT32) if each and each.is_integer)
            held = held if (steps := on_grid(data, given, stored)) is None else Tensor(steps, given)
        elif form.quant and is_real:
            (given := turned_quant(form.quant, layout)).grid(data.shape)
            held = Tensor(data, given)
    except InputError as error:
        raise error.at(Where(str(dump))) from None
    if quant and (held.quant or held.dtype.is_float):
        same = (
            on_grid(held.real() if held.quant else held.data, quant, dtype)
            if held.shape == shape or quant.axis is None
            else None
        )
    elif not dtype.is_float:
        same = held.data if held.dtype is dtype else exactly_as(held.data, dtype)
    else:
        narrow = stated if stated and _is_narrow_float(stated) else dtype
        same = exactly_as(held.data, narrow) if held.dtype.is_float and held.dtype.bits > narrow.bits else None
    return held if same is None else Tensor(same, quant)


def _is_narrow_float(dtype: DType | None) -> bool:
    return dtype is not None and dtype.is_float and dtype.bits < 32


def differs_in_form(dumped: Shape, wanted: Shape) -> bool:
    """Whether the shapes differ only as tools make them: by axes of size 1, or by writing a tensor flat."""
    return squeezed(dumped) == squeezed(wanted) or dumped == (math.prod(wanted),)


def as_operand(held: Tensor, wanted: TensorType) -> Tensor | None:
    """The nearest tensor of the wanted type, for the layers that read it; None if the values mean nothing there."""
    dtype, _, quant = wanted
    if held.dtype is dtype and held.quant == quant:
        return held
    if not (held.quant or held.dtype.is_float):
        return None
    if quant:
        return Tensor(dtype.store(quant.quantise(held.real(), dtype)), quant)
    return Tensor(dtype.store(held.real())) if dtype.is_float else None
