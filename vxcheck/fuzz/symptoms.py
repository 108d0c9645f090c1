"""Telling failures apart: by how a case fails, and by what sets the case off from the op's plainest one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vxcheck.fuzz.drawn import Drawn
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import Node
from vxcheck.tensor.dtypes import BY_NAME, DType
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.result import BAD, INVALID, Result, Stats

Traits = frozenset[tuple[str, str]]
"""Pairs of a name and a value, which is empty where only the name counts."""
ODD = frozenset({"empty", "NaN", "infinity", "huge values", "huge indices", "quantised", "const"})
"""Traits that bring faults of their own, so that shrinking must not add them."""
_FEW_ULP = 4
_PARTICULARS = re.compile(r"[\[({].*|'[^']*'")
_NEUTRAL = {"strides": 1, "stride": 1, "dilations": 1, "dilation": 1, "pads": 0, "pad": 0, "output_padding": 0}


class Symptom(NamedTuple):
    kind: str
    """values, shape, dtype, crash, timeout, error, or the kind of a finding that needs no diagnosis."""
    detail: str = ""


def symptom_of(result: Result) -> Symptom | None:
    """How an undiagnosed case fails; None if it does not, or if it is itself invalid."""
    if result.status not in BAD or is_invalid(result):
        return None
    if result.status != "fail":
        return Symptom(result.status, gist(result.reason) if result.status == "error" else "")
    if result.findings:
        first = result.findings[0]
        return Symptom(first.kind, gist(first.text) if first.kind == "rejected" else "")
    problem = next(stats.problem for stats in result.outputs if not stats.passed)
    return Symptom(next((kind for kind in ("shape", "dtype") if problem.startswith(kind)), "values"))


def is_invalid(result: Result) -> bool:
    return any(finding.kind == INVALID for finding in result.findings)


def gist(message: str) -> str:
    """A message up to its first bracket, without numbers and names."""
    words = _PARTICULARS.sub("", message[:400].lstrip("[({")).split()
    return " ".join([word for word in words if word.rstrip(".,:;").isalpha()][:24])


def traits_of(drawn: Drawn) -> Traits:
    nodes, tensors = drawn.graph.nodes, list(drawn.inputs.values())
    traits = {trait for node in nodes for trait in _node_traits(drawn.op(node), node)}
    if len(nodes) > 1:
        traits |= {(node.op, "") for node in nodes}
    if tensors:
        # A kernel is written anew for each quantised type.
        traits.add(("dtype", tensors[0].dtype.name if tensors[0].quant else _family(tensors[0].dtype)))
    if any(tensor.quant for tensor in tensors):
        traits.add(("quantised", ""))
    if drawn.const:
        traits.add(("const", ""))
    for name, operand in drawn.operands.items():
        oddities = _oddities(drawn.inputs[name])
        traits |= {(each.replace("values", "indices") if operand.types.index else each, "") for each in oddities}
    return frozenset(traits)


def _node_traits(op: Op, node: Node) -> Iterator[tuple[str, str]]:
    for name, value in node.attrs.items():
        attribute = op.attributes[name]
        if isinstance(value, Tensor) or not _is_neutral(name, value, op.defaults.get(name)):
            if isinstance(value, DType):
                yield name, _family(value)
            elif attribute.choices or not attribute.required:
                yield name, str(value) if attribute.choices else ""
    for position, name in enumerate(node.inputs):
        if name and op.operand(position).optional:
            yield op.operand(position).name, ""
    if op.least_outputs is not None and len(node.outputs) > op.least_outputs:
        yield "optional outputs", ""


def invites_other_faults(before: Traits, after: Traits) -> bool:
    """Whether a simpler case might fail for a new reason: it has a new oddity or mode, or extremes of another type."""
    had, has = dict(before), dict(after)
    if any(name in ODD or (value and name not in had and name != "dtype") for name, value in after - before):
        return True
    return "huge values" in has and "integer" in had.get("dtype", "") and "integer" not in has.get("dtype", "")


def is_slight(result: Result) -> bool:
    """Whether the values are wrong by no more than a few roundings."""
    failed = [stats for stats in result.outputs if not stats.passed]
    return bool(failed) and all(_is_slight(stats) for stats in failed)


def _is_slight(stats: Stats) -> bool:
    if stats.max_steps is not None:
        # Wider integers are indices and counts, which nothing rounds.
        return stats.max_steps <= 1 and BY_NAME[stats.dtype].bits in range(2, 17)
    if stats.max_ulp is None or stats.sqnr_db is None:
        return False
    # The ULPs of a result that cancels are large however slight the error.
    is_small = stats.sqnr_db > 6 * (BY_NAME[stats.dtype].fraction - 2)
    return not stats.nonfinite and (stats.max_ulp <= _FEW_ULP or is_small)


def _is_neutral(name: str, value: Any, default: Any) -> bool:
    return bool(value == default) or (name in _NEUTRAL and bool(np.all(np.asarray(value) == _NEUTRAL[name])))


def _family(dtype: DType) -> str:
    """Kernels for the integer types of like width mostly share their code, and so their faults."""
    if dtype.is_integer:
        return "wide integer" if dtype.bits > 16 else "narrow integer"
    return dtype.name if dtype.bits > 8 else "8 bits or fewer"


def _oddities(tensor: Tensor) -> list[str]:
    if not tensor.data.size:
        return ["empty"]
    sizes = np.abs(tensor.real().astype(np.float64))
    found = {"NaN": np.isnan(sizes), "infinity": np.isinf(sizes), "huge values": (sizes > 2**24) & (sizes < np.inf)}
    return [name for name, mask in found.items() if mask.any()]


def describe(traits: Traits) -> list[str]:
    """Those that a reader of the spec might overlook."""
    return [f"{name} {value}".strip() for name, value in sorted(traits) if name != "dtype"]
