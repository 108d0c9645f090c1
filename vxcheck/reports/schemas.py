"""JSON Schemas of the spec format, for editors, and of the JSON report. Both are made from the code's own tables."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import msgspec

from vxcheck.ir import registry
from vxcheck.ir.graph import NEWEST_OPSET
from vxcheck.reports import json
from vxcheck.spec import load, recipe, tolerance
from vxcheck.spec.case import LINT_CHECKS
from vxcheck.tensor import dtypes, generate
from vxcheck.tensor.quant import ROUNDINGS
from vxcheck.verdict.result import STATUSES, Report

Schema = dict[str, Any]
_DIALECT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_TEXT, _FLAG, _ANY = {"type": "string"}, {"type": "boolean"}, dict[str, Any]()
# An editor's YAML reads 1e-5, 0.5f and $name as text.
_NUMBER = {"type": ["number", "string"]}
_VARIABLE = {"type": "string", "pattern": r"^\$"}


def report() -> Schema:
    (_,), types = msgspec.json.schema_components([Report], ref_template="#/definitions/{name}")
    top = types.pop("Report")
    for name in ("Stats", "Element"):
        types[name]["properties"] = _with_nonfinite(types[name]["properties"])
    counts = {"type": "object", "propertyNames": {"enum": list(STATUSES)}, "additionalProperties": {"type": "integer"}}
    derived = {"vxcheck": {"const": json.FORMAT_VERSION}, "summary": counts, "exit_code": {"enum": [0, 1, 2, 3, 130]}}
    top |= {"properties": derived | top["properties"], "required": ["vxcheck", "summary", "results"]}
    return _DIALECT | top | {"title": "vxcheck report", "definitions": types}


def _with_nonfinite(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_with_nonfinite, schema))
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "number":
        return {"anyOf": [schema, {"enum": ["nan", "inf", "-inf"]}]}
    return {key: _with_nonfinite(value) for key, value in schema.items()}


def _either(*options: Schema) -> Schema:
    return {"anyOf": [*options, _VARIABLE, {"type": "null"}]}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _named(item: Schema) -> Schema:
    return {"type": "object", "additionalProperties": item}


def _keys(**properties: Schema) -> Schema:
    free = {"patternProperties": {"^x-": _ANY, "^<<$": _ANY}, "additionalProperties": False}
    return {"type": "object", "properties": properties, **free}


def _words(words: Iterable[str]) -> Schema:
    return {"enum": list(words)}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def spec() -> Schema:
    numbers = _either(_NUMBER, _list(_ANY))
    limits = dict.fromkeys(tolerance.KEYS, _NUMBER) | {"wrap": _either(_FLAG)}
    limits["outliers"] = _either(_keys(fraction=_NUMBER, abs=_NUMBER))
    quant = dict.fromkeys(("scale", "zero_point", "axis", "block", "fraction_bits"), numbers)
    quant["scale"] = _either(_NUMBER, _list(_ANY), _keys(cycle=numbers))
    random = _keys(
        **dict.fromkeys(generate.Random._fields, _either(_NUMBER)) | {"kind": _either(_words(generate.KINDS))}
    )
    typed = {"dtype": _ref("dtype"), "shape": numbers, "shape_whcn": numbers}
    typed["quant"] = _either(_keys(**quant, rounding=_either(_words(ROUNDINGS))))
    tensor = _keys(
        **typed,
        data=_either(_words(recipe.WORDS), _NUMBER, _FLAG, _list(_ANY)),
        file=_TEXT,
        key=_NUMBER,
        fill=_either(_NUMBER, _FLAG),
        cycle=numbers,
        iota=_either(_keys(start=_NUMBER, step=_NUMBER, shuffled=_either(_FLAG))),
        random=_either(_words(generate.KINDS), random),
        const=_either(_FLAG),
        tolerance=_ref("tolerance"),
        margin=numbers,
    )
    names = _either(_list(_ANY), _named(_ANY), _TEXT)
    attrs = _either(_named(_ANY))
    reasons = _either(_TEXT, _named(_either(_TEXT)), {"const": False})
    case = {
        "name": _NUMBER,
        "tags": _either(_TEXT, _list(_ANY)),
        "op": _ref("op"),
        "attrs": attrs,
        "opset": _either({"type": "integer", "minimum": 1, "maximum": NEWEST_OPSET}),
        "inputs": _either(_list(_ref("tensor")), _named(_ref("tensor"))),
        "golden": _either(_words([*recipe.WORDS, "rejected"]), _ref("tensor"), _named(_ref("tensor"))),
        "graph": _either(_list(_either(_keys(op=_ref("op"), attrs=attrs, inputs=names, outputs=names)))),
        "types": _either(_named(_either(_keys(**typed)))),
        "matrix": _either(_named(_list(_ANY)), _list(_named(_list(_ANY)))),
        "tolerance": _ref("tolerance"),
        "margin": numbers,
        "accumulator": _ref("dtype"),
        "skip": reasons,
        "xfail": reasons,
        "lint": _either(_keys(**dict.fromkeys(LINT_CHECKS, _TEXT))),
        "vectors": _TEXT,
        "after": _either(_NUMBER, _list(_NUMBER)),
    }
    shared = {key: _ref(f"case/properties/{key}") for key in load.CASE_KEYS}
    definitions = {
        "case": _keys(**case),
        "tensor": _either(tensor, _list(_ref("tensor")), _NUMBER, _FLAG),
        "dtype": _either(_words(dtypes.BY_NAME), _TEXT),
        "op": _either(_words(registry.names()), {"type": "string", "pattern": r"^custom\."}),
        "tolerance": _either(_words(tolerance.WORDS), _keys(**limits), {"type": "string", "pattern": "="}),
    }
    top = _keys(vxcheck={"const": load.FORMAT_VERSION}, cases=_list(_ref("case")), **shared)
    return _DIALECT | {"title": "vxcheck spec"} | top | {"definitions": definitions}
