"""The ops' documentation, made from their declarations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from vxcheck.ir import registry
from vxcheck.ir.declare import Op, Operand
from vxcheck.ir.graph import NEWEST_OPSET
from vxcheck.ir.signature import EVERY, FLOATS
from vxcheck.reports.text import columns


def summary(op: Op) -> str:
    return " ".join(op.doc.split("\n\n")[0].split())


def _dtypes(operand: Operand) -> str:
    allowed = operand.types.allowed
    if operand.types.index:
        return "any integer type"
    if set(allowed) == set(EVERY.allowed):
        return "any type"
    if set(allowed) >= set(FLOATS.allowed):
        return ", ".join(["any float", *(dtype.name for dtype in allowed if not dtype.is_float)])
    return ", ".join(dtype.name for dtype in allowed)


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)


def _operand(operand: Operand) -> str:
    return operand.name + ("*" if operand.variadic else "?" if operand.optional else "")


def _opsets(op: Op) -> str:
    later = [version.since for version in registry.versions(op.name) if version.since > op.since]
    return f"opset {op.since} to {min(later, default=NEWEST_OPSET + 1) - 1}"


def describe(op: Op) -> Iterator[str]:
    """An op's page in `vxcheck ops NAME`."""
    yield f"{op.name} ({_opsets(op)})" if op.dialect.is_onnx else op.name
    yield from ("  " + line if line else "" for line in op.doc.splitlines())
    yield "\ninputs"
    yield from ("  " + line for line in columns(((_operand(each), _dtypes(each)) for each in op.operands), left=2))
    yield f"outputs\n  {', '.join(op.output_names)}"
    if op.attributes:
        yield "attributes"
        rows = [
            (
                a.name,
                a.describe(),
                "required" if a.required else "" if a.default is None else f"default {_shown(a.default)}",
            )
            for a in op.attributes.values()
        ]
        yield from ("  " + line for line in columns(rows, left=3))
    if op.added:
        yield "later opsets\n  " + ", ".join(f"{feature} from {first}" for feature, first in op.added.items())
    rule = "The bound flows through the op's lowering." if op.error is None else op.error.__doc__
    if rule:
        yield "tolerance: auto\n  " + " ".join(rule.split())


def markdown() -> str:
    """docs/ops.md."""
    lines = [
        "# Ops",
        "",
        "`vxcheck ops NAME` gives an op's dtypes, attribute values and error rule. `?` marks an optional tensor and",
        "`*` a run of them. This page is made from the declarations by `vxcheck ops --markdown`.",
    ]
    dialect = None
    for name in registry.names():
        op = registry.lookup(name)
        if op.dialect != dialect:
            dialect = op.dialect
            lines += ["", f"## {'ONNX' if dialect.is_onnx else dialect.name}", ""]
            lines += ["| Op | Tensors | Attributes | Meaning |", "|---|---|---|---|"]
        tensors = f"`{', '.join(map(_operand, op.operands))} -> {', '.join(op.output_names)}`"
        attributes = (a.name + ("" if a.default is None else f"={_shown(a.default)}") for a in op.attributes.values())
        cells = (name, tensors, ", ".join(f"`{each}`" for each in attributes), summary(op).replace("*", "\\*"))
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)
