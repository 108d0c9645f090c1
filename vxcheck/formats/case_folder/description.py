"""case.json: the graph for any program to read, and what is needed to judge its outputs later."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from vxcheck import limits
from vxcheck.errors import InputError, Where
from vxcheck.formats import c_form
from vxcheck.formats.case_folder import files, request
from vxcheck.ir.graph import Graph
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

FORMAT_VERSION = 1
DAMAGED = "is damaged; copy it back, or export again"


class StoredTensor(Struct, omit_defaults=True):
    name: str
    dtype: str
    shape: tuple[int, ...]
    quant: dict[str, Any] | None
    file: str = ""
    const: bool | None = None
    digest: str = ""

    @property
    def type(self) -> TensorType:
        quant = None
        if stated := self.quant:
            scale, zero = (tuple(x) if isinstance(x, list) else (x,) for x in (stated["scale"], stated["zero_point"]))
            quant = Quant(scale, zero, stated.get("axis"), stated.get("block"), stated.get("rounding"))
        return TensorType(dtypes.named(self.dtype), self.shape, quant)


class StoredNode(Struct):
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: dict[str, Any]
    """As the case states them."""
    resolved: dict[str, Any] = {}
    params: dict[str, list[int]] = {}


class StoredGolden(Struct, omit_defaults=True):
    source: str
    """As `Expected.source`, or `against` for another engine's values."""
    dtype: str
    shape: tuple[int, ...]
    tolerance: Any
    margin: Any
    sha256: str = ""
    """Stands in for the values of a large frozen golden."""
    bitwise: bool = False


class Recorded(Struct):
    """A result that `run --save` found, and that the output files alone would not give again."""

    status: str
    reason: str
    log: str
    findings: list[dict[str, Any]]
    answers: dict[str, str]
    """The digests of the outputs that were saved with it."""


class Description(Struct, omit_defaults=True):
    vxcheck: int
    id: str
    op: str
    opset: int = 0
    inputs: list[StoredTensor] | None = None
    outputs: list[StoredTensor] = []
    temporaries: list[StoredTensor] | None = None
    nodes: list[StoredNode] = []
    stamp: str = ""
    """A kernel repeats it in status.txt. It differs for each case and each export."""
    # An exec: engine is shown nothing from here on.
    export: str = ""
    export_size: int = 0
    """How many cases that export holds."""
    export_time: float = 0
    spec: tuple[str, int] = ("", 0)
    suite: str = ""
    """The spec file's path from the root of the tree."""
    profile: dict[str, Any] | None = None
    accumulator: str | None = None
    rejected: bool = False
    declared: list[str] = []
    """The tensors whose types the case states."""
    goldens: list[StoredGolden | None] | None = None
    xfail: str | None = None
    engine: str = ""
    recorded: Recorded | None = None

    def encoded(self) -> bytes:
        """With a line for each key."""
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in msgspec.to_builtins(self).items())
        return ("{\n" + ",\n".join(lines) + "\n}\n").encode()

    def modified_inputs(self, place: Path) -> list[str]:
        paths = ((place / entry.file, entry) for entry in self.inputs or () if files.is_own(entry.file))
        return [
            entry.name for path, entry in paths if path.is_file() and files.digest(path.read_bytes()) != entry.digest
        ]


def read(place: Path) -> Description:
    path = place / files.DESCRIPTION
    try:
        if path.stat().st_size > limits.SPEC_BYTES:
            raise ValueError(f"it is over {limits.SPEC_BYTES >> 20} MiB")
        content = json.loads(path.read_bytes())
        if (version := content["vxcheck"]) != FORMAT_VERSION:
            raise InputError(f"has the unknown format {version!r:.20}; upgrade vxcheck", Where(str(path)))
        return msgspec.convert(content, Description)
    except FileNotFoundError:
        problem = "is missing: it was not copied back, or the export or run that writes it stopped early"
        raise InputError(f"{problem}; copy it back, or export again", Where(str(path))) from None
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}; check its permissions", Where(str(path))) from None
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"is not a case description ({error}); export again", Where(str(path))) from None


def describe(
    graph: Graph, form: c_form.CGraph, inputs: Mapping[str, Tensor], export: str = ""
) -> tuple[Description, dict[str, bytes]]:
    """The part of case.json that a kernel is shown, and the other files that it reads, by name."""
    values, tensors = {**graph.constants, **inputs}, {each.name: each for each in form.tensors}
    contents = {f"{t.file}.bin": c_form.c_bytes(values[t.name].data).tobytes() for t in form.tensors if t.given}

    def stored(name: str) -> StoredTensor:
        tensor = tensors[name]
        entry = StoredTensor(name, tensor.dtype.name, tensor.shape, _plain(graph.types[name].quant))
        if not tensor.flags & c_form.INTERMEDIATE:
            entry.file = f"{tensor.file}.bin"
        if tensor.given:
            entry.const, entry.digest = name in graph.constants, files.digest(contents[entry.file])
        return entry

    nodes = [
        StoredNode(*node[:3], _plain(node.attrs), _plain(c_form.resolved_attrs(graph, node)), presented.params)
        for node, presented in zip(graph.nodes, form.nodes)
    ]
    given = list(map(stored, dict.fromkeys([*graph.inputs, *graph.constants])))
    temporaries = [stored(each.name) for each in form.tensors if each.flags & c_form.INTERMEDIATE]
    outputs = list(map(stored, graph.outputs))
    description = Description(FORMAT_VERSION, graph.name, graph.label, graph.opset, given, outputs, temporaries, nodes)
    description.stamp = files.digest(description.encoded() + export.encode())
    return description, {files.REQUEST: request.encoded(form, description.stamp), **contents}


def _plain(value: Any) -> Any:
    """An attribute or a quantisation in strict JSON."""
    if isinstance(value, Tensor):
        return {"dtype": value.dtype.name, "shape": value.shape, "data": _plain(value.real().reshape(-1).tolist())}
    if isinstance(value, Quant):
        stated = {key: getattr(value, key) for key in value.__slots__ if getattr(value, key) is not None}
        return {key: v[0] if isinstance(v, tuple) and value.axis is None else v for key, v in stated.items()}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, DType) or (isinstance(value, float) and not math.isfinite(value)) else value


def numbers(value: Any) -> Any:
    """A stored attribute with its infinities and NaNs as floats again."""
    if isinstance(value, list):
        return list(map(numbers, value))
    return float(value) if value in ("inf", "-inf", "nan") else value
