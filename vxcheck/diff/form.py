"""What the user says about a dump that the dump does not say itself."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np

from vxcheck.diff.layout import Layout
from vxcheck.errors import InputError, suggest
from vxcheck.formats.header import Shape, checked_count
from vxcheck.key_values import key_values
from vxcheck.spec.tolerance import AUTO, Tolerance
from vxcheck.tensor.dtypes import FLOAT32, DType
from vxcheck.tensor.quant import Quant

_QUANT_KEYS = ("scale", "zero_point", "fraction_bits", "axis")


class Form(NamedTuple):
    """The shape and the quantisation's axis are counted in the actual dump's own layout."""

    tolerance: Tolerance = AUTO
    dtype: DType | None = None
    shape: Shape | None = None
    quant: Quant | None = None
    layout: Layout | None = None
    cast: bool = False
    hex: bool = False


def parse_shape(text: str) -> Shape:
    if not re.fullmatch(r"[\[(]?\s*(\d{1,18}\s*([,x]\s*|\s|(?=[\])]|$)))*[\])]?", text.strip().lower()):
        raise InputError(f"cannot read the shape {text!r}; write it slowest axis first, as 1,3,224,224 or 1x3x224x224")
    checked_count(shape := tuple(map(int, re.findall(r"\d+", text))))
    return shape


def parse_quant(text: str) -> Quant:
    """From `scale=0.5,zero_point=3`, `0.5,3`, `fraction_bits=7` or, per channel, `scale=0.5:0.25,axis=1`."""
    given: dict[str, list[float]] = {}
    items = enumerate(text.lower().split(","))
    named = (item if "=" in item else f"{_QUANT_KEYS[min(place, 1)]}={item}" for place, item in items)
    for key, words in key_values(named, f"quant '{text}'").items():
        if key not in _QUANT_KEYS:
            raise InputError(f"unknown quant key '{key}'; {suggest(key, _QUANT_KEYS)}")
        try:
            given[key] = [float(word) if key == "scale" else int(word) for word in (words or "").split(":")]
        except ValueError:
            raise InputError(f"cannot read '{key}' in quant '{text}'; write scale=0.5,zero_point=3") from None
    if ("scale" in given) == ("fraction_bits" in given):
        raise InputError("quant needs either a scale or fraction_bits; write scale=0.5,zero_point=3")
    stated = given.get("scale") or [2.0 ** -max(-200, min(bits, 200)) for bits in given["fraction_bits"]]
    scales = tuple(FLOAT32.round(np.array(stated)).tolist())
    zeros, (axis, *more) = given.get("zero_point", [0]), given.get("axis", [None])
    if not all(0 < scale < math.inf for scale in scales) or max(map(abs, zeros)) >= 1 << 32:
        raise InputError(f"quant '{text}' is out of range; a scale is a float32 above 0, and a zero point fits 32 bits")
    if len(zeros) not in (1, len(scales)) or more or (len(scales) > 1 if axis is None else axis < 0):
        raise InputError("per channel, quant needs an axis from 0 up and one zero point, or one for each scale")
    return Quant(scales, tuple(map(int, zeros)), None if axis is None else int(axis))
