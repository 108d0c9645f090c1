"""The named behaviours that a probe may choose among. Nothing else ever widens a bound."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from vxcheck.ir.profile import BIT_EXACT
from vxcheck.spec import profile as profiles
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, TFLOAT32, DType
from vxcheck.tensor.quant import ROUNDINGS


class Behaviour(NamedTuple):
    setting: str
    value: Any
    comment: str


def shortcuts(topic: str, op: str, dtype: DType) -> Iterator[Behaviour]:
    """What `default` does not allow, the mildest first. `topic` is a tag of the probe's cases."""
    narrow = dtype.is_float and dtype.bits < 32
    if topic == "store":
        yield Behaviour("store", "truncate", "results are cut toward zero, not rounded")
    elif topic == "subnormals":
        yield Behaviour("subnormals", "flush", "subnormal operands and results may count as zero")
    elif topic == "nan":
        yield Behaviour("nan", "ignore", "NaN is passed over")
        yield Behaviour("nan", "any", "what NaN gives depends on where it stands")
    elif topic == "operands" and dtype is FLOAT32:
        yield Behaviour("operands", TFLOAT32, "a product's operands keep 10 fraction bits")
        yield Behaviour("operands", BFLOAT16, "a product's operands keep 7 fraction bits")
    elif topic == "accumulator":
        for each in (dtype,) if narrow else (FLOAT16,):
            yield Behaviour("accumulator", each, f"it works in {each}")
    elif topic == "partial_sums" and narrow:
        yield Behaviour("partial_sums", "narrow", "a sum is stored in parts, in the output's type")
    elif topic == "winograd":
        yield Behaviour("winograd", True, "its errors are those of Winograd's transform")
    elif topic == "folds":
        yield Behaviour("folds", True, "a scale is folded into the weights before it")
    elif topic == "accuracy":
        yield from _published_accuracies(op, dtype)
    elif topic == "rounding":
        yield from _rules()


def _published_accuracies(op: str, dtype: DType) -> list[Behaviour]:
    """A function is granted only an accuracy that a shipped profile states for it."""
    found: dict[tuple[str, float], Behaviour] = {}
    for name in profiles.shipped():
        arithmetic = profiles.load(name).arithmetic(dtype, op)
        for setting in ("ulp", "abs"):
            if (value := getattr(arithmetic, setting)) is not None:
                found.setdefault((setting, value), Behaviour(setting, value, f"as accurate as the profile {name} asks"))
    return [found[key] for key in sorted(found, key=lambda key: (key[0] == "abs", key[1]))]


def _rules() -> list[Behaviour]:
    return [Behaviour("rounding", rule, "every result follows this rule") for rule in ROUNDINGS]


def habits(topic: str, dtype: DType) -> Iterator[Behaviour]:
    """Choices that `default` leaves open. At most one of a topic's can hold."""
    if topic == "intermediates" and dtype.bits < 32:
        yield Behaviour("intermediates", "wide", "nothing is rounded to the output's type but the result")
        yield Behaviour("intermediates", "narrow", "each step's result is stored in the output's type")
    elif topic == "subnormals" and dtype.emin <= FLOAT32.emin:
        yield Behaviour("subnormals", "keep", "subnormal results are kept")
    elif topic == "ties":
        yield from (Behaviour("ties", end, f"the {end} of equal values wins") for end in ("first", "last"))
    elif topic == "nan":
        yield Behaviour("nan", "propagate", "NaN always wins")
        yield Behaviour("nan", "ignore", "NaN is passed over")
    elif topic == "accuracy" and not dtype.bits < 32:
        yield Behaviour("ulp", 1, "correctly rounded on every value tried")
    elif topic == BIT_EXACT:
        yield Behaviour("rounding", BIT_EXACT, "bit for bit with the op's own library")
    elif topic == "rounding":
        yield from _rules()
