"""Attributes: their declared types, and checking what a spec gives against them."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from vxcheck.errors import InputError, suggest
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor

_WORDS = {
    int: "an integer",
    float: "a number",
    bool: "true or false",
    str: "text",
    DType: "a dtype",
    Tensor: "a tensor",
}


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    annotation: Any
    required: bool
    default: Any = None

    @cached_property
    def forms(self) -> tuple[Any, ...]:
        """The plain types that the annotation allows."""
        return _forms(self.annotation)

    @cached_property
    def choices(self) -> tuple[Any, ...]:
        """Every value of an enum or flag; none for other attributes."""
        if bool in self.forms:
            return (False, True)
        return tuple(value for form in self.forms if get_origin(form) is Literal for value in get_args(form))

    @property
    def is_axis(self) -> bool:
        return any(
            "axis" in getattr(part, "__metadata__", ()) for part in (self.annotation, *get_args(self.annotation))
        )

    def describe(self) -> str:
        return " or ".join(map(_describe, self.forms))

    def convert(self, value: Any) -> Any:
        """`value` as the op's body takes it."""
        for form in self.forms:
            if (converted := _convert(form, value)) is not None:
                return converted
        words = [choice for choice in self.choices if isinstance(choice, str)]
        remedy = suggest(value, words) if words and isinstance(value, str) else f"give {self.describe()}"
        raise InputError(f"attribute '{self.name}' cannot be {value!r:.80}; {remedy}")


def float32(value: float) -> float:
    """`value` rounded to float32, as attributes and scales are."""
    try:
        rounded: float = struct.unpack("<f", struct.pack("<f", value))[0]
    except (OverflowError, struct.error):
        raise InputError(f"{value!r:.40} is too large for float32; use inf or a smaller number") from None
    return rounded


def _forms(annotation: Any) -> tuple[Any, ...]:
    origin = get_origin(annotation)
    if origin is Annotated:
        return _forms(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return tuple(form for part in get_args(annotation) if part is not NoneType for form in _forms(part))
    return (annotation,)


def _describe(form: Any) -> str:
    if get_origin(form) is Literal:
        return " | ".join(map(str, get_args(form)))
    if get_origin(form) is tuple:
        return f"a list, each {_describe(get_args(form)[0])}"
    return _WORDS[form]


def _convert(form: Any, value: Any) -> Any:
    """`value` in that form, or None if it does not fit."""
    number = isinstance(value, int | float) and not isinstance(value, bool)
    if form is int:
        return int(value) if number and abs(value) <= 1 << 63 and value == math.floor(value) else None
    if form is float:
        return float32(value) if number else None
    if form is bool:
        return bool(value) if isinstance(value, int) and value in (0, 1) else None
    if form is DType:
        if isinstance(value, str):
            return dtypes.named(value)
        return dtypes.BY_ONNX.get(value) if number else value if isinstance(value, DType) else None
    if form is str or form is Tensor:
        return value if isinstance(value, form) else None
    if get_origin(form) is Literal:
        key = value.lower() if isinstance(value, str) else value
        return next((c for c in get_args(form) if (c.lower() if isinstance(c, str) else c) == key), None)
    if not isinstance(value, list | tuple):
        return None
    items = tuple(_convert(get_args(form)[0], item) for item in value)
    return None if any(item is None for item in items) else items
