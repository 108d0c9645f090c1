"""A map file: YAML that gives each dump's golden and, in a spec's words, how the dump is stored."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vxcheck import limits
from vxcheck.diff.form import Form
from vxcheck.diff.layout import parse_layout
from vxcheck.diff.pairing import Rule
from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.spec import document, settings, tensors
from vxcheck.spec.document import Map

_KEYS = ("golden", *tensors.TYPE_KEYS, "layout", "tolerance")


def read_map(path: str, defaults: Form) -> list[Rule]:
    """The rules, in the file's order. What an entry does not state is taken from `defaults`."""
    try:
        if Path(path).stat().st_size > limits.SPEC_BYTES:
            raise InputError(f"is larger than {limits.SPEC_BYTES:,} bytes; name the map, not a tensor", Where(path))
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}; check the path", Where(path)) from None
    errors: list[InputError] = []
    documents = document.read(content, path, errors.append)
    if len(documents) != 1 or not isinstance(entries := documents[0], Map):
        raise InputError("a map is one YAML mapping; write a line 'dump: golden' for each layer", Where(path))
    rules = []
    for name in entries:
        try:
            rules += [] if name.startswith("x-") else [_rule(entries, name, defaults)]
        except InputError as error:
            errors += [each.at(entries.at(name)) for each in getattr(error, "errors", [error])]
    if errors:
        raise InputErrors(errors)
    return rules


def _rule(entries: Map, name: str, defaults: Form) -> Rule:
    if not isinstance(node := entries[name], Map):
        return Rule(name, None if node is None else entries.text(name), defaults, entries.at(name))
    tensors.mapping(node, _KEYS, "a map's entry")
    typed = Map(node.where)
    # A quant needs an integer dtype, which the command line may have given. int32 holds any dump's integers.
    typed["dtype"] = defaults.dtype.name if defaults.dtype and defaults.dtype.is_integer else "int32"
    for key in node.keys() & tensors.TYPE_KEYS:
        typed.take(node, key)
    dtype, shape, quant = tensors.read_type(typed)
    stated: dict[str, Any] = {
        "dtype": dtype if "dtype" in node else None,
        "shape": shape,
        "quant": quant,
        "layout": tensors.field(node, "layout", lambda _: parse_layout(node.text("layout"))),
        "tolerance": tensors.field(node, "tolerance", settings.read_tolerance),
    }
    form = defaults._replace(**{key: value for key, value in stated.items() if value is not None})
    return Rule(name, node.text("golden") if "golden" in node else name, form, entries.at(name))
