"""Reading a case's small keys."""

from __future__ import annotations

from typing import Any

from vxcheck.errors import InputError, InputErrors
from vxcheck.ir import registry
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import DEFAULT_OPSET, NEWEST_OPSET
from vxcheck.spec import tensors, tolerance
from vxcheck.spec.case import LINT_CHECKS, Margin, Reasons
from vxcheck.spec.document import Map
from vxcheck.spec.scalars import show
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import TensorType

_NO_REASONS = ("", "yes", "no", "y", "n", "on", "off", "true", "false", "none", "0", "1")


def read_tolerance(value: Any) -> Tolerance:
    if isinstance(value, Map) and (unknown := value.unknown(tolerance.KEYS, "tolerance")):
        raise InputErrors(unknown)
    return tolerance.parse(value)


def read_margin(value: Any) -> Margin:
    sides = [tensors.integer(side) for side in (value if isinstance(value, list) else [value] * 4)]
    if len(sides) != 4 or min(sides) < 0:
        raise InputError("margin is a count of 0 or more, or four of them; write N or [top, bottom, left, right]")
    top, bottom, left, right = sides
    return top, bottom, left, right


def read_accumulator(value: Any) -> DType:
    dtype = dtypes.named(value)
    if not dtype.is_float and dtype not in (dtypes.INT32, dtypes.INT64):
        raise InputError(f"an accumulator cannot be {dtype}; give a float type, int32 or int64")
    return dtype


def read_opset(value: Any) -> int:
    if not 1 <= (opset := tensors.integer(value)) <= NEWEST_OPSET:
        raise InputError(f"opset {opset} is not implemented; use one up to {NEWEST_OPSET}")
    return opset


def read_op(name: Any, opset: int | None) -> tuple[str, Op | None, int]:
    """The name, its declaration unless the op is the user's own, and the opset."""
    if not isinstance(name, str):
        raise InputError(f"op cannot be {show(name)}; give an op's name")
    if registry.is_custom(name):
        if not name.removeprefix("custom.").replace(".", "_").isidentifier():
            raise InputError(f"{show(name)} is no op name; write custom. and then letters, digits or _")
        return name, None, opset or DEFAULT_OPSET
    opset = opset or registry.default_opset(name)
    return name, registry.lookup(name, opset), opset


def read_tags(value: Any) -> frozenset[str]:
    """Lists may nest, since that is how a file's tags and a case's add up."""
    if isinstance(value, list):
        return frozenset().union(*(read_tags(item) for item in value if item is not None))
    if isinstance(value, dict) or len(str(value).replace(",", " ").split()) != 1:
        raise InputError(f"a tag cannot be {show(value)}; write words in a list, as in tags: [int8, nightly]")
    return frozenset(str(value).lower().replace(",", " ").split())


def read_reasons(value: Any) -> Reasons:
    if isinstance(value, Map):
        return tuple((engine, _reason(reason)) for engine, reason in value.items() if reason not in (None, False))
    return () if value is False else (("", _reason(value)),)


def read_waivers(value: Any) -> Reasons:
    return read_reasons(tensors.mapping(value, LINT_CHECKS, "lint"))


def _reason(value: Any) -> str:
    # Taken as a reason, `xfail: no` would hide a failure.
    if isinstance(value, bool | list | dict) or str(value).strip().lower() in _NO_REASONS:
        raise InputError(f"found {show(value)} where a reason belongs; say why, in words, or write false for none")
    return str(value)


def read_types(value: Any) -> dict[str, TensorType]:
    if not isinstance(value, Map):
        raise InputError("types is a mapping from a tensor's name to its type, as in types: {t: {dtype: int8}}")
    found = {name: tensors.field(value, name, tensors.read_type) for name in value if not name.startswith("x-")}
    return {name: type_ for name, type_ in found.items() if type_}
