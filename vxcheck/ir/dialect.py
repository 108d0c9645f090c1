"""The sets of ops, and the conventions that hold for a whole set."""

from __future__ import annotations

from typing import NamedTuple


class Dialect(NamedTuple):
    name: str
    """The folder of its declarations under ops/ and, except for ONNX, the prefix of its ops' names."""
    takes_declared_dtype: bool = False
    """A result is converted to the dtype that its tensor declares."""
    width_first: bool = False
    """Attributes list the innermost axis first (WHCN)."""
    images: bool = False
    """Operands are images, with borders and valid regions."""
    draws_quantised: bool = False
    """Its ops draw their own quantised cases, in the forms that its converter makes."""

    @property
    def is_onnx(self) -> bool:
        return self.name == "onnx"

    @property
    def prefix(self) -> str:
        return "" if self.is_onnx else f"{self.name}."


ONNX = Dialect("onnx")
CUSTOM = Dialect("custom")
"""The user's own ops, which have no declarations."""
DIALECTS = {
    dialect.name: dialect
    for dialect in (
        ONNX,
        Dialect("timvx", takes_declared_dtype=True, width_first=True),
        Dialect("acl", images=True),
        Dialect("openvx", images=True),
        Dialect("tflite", draws_quantised=True),
        Dialect("microsoft"),
    )
}


def dialect_of(op: str) -> Dialect:
    prefix, dot, _ = op.partition(".")
    return DIALECTS.get(prefix, CUSTOM) if dot else ONNX
