"""The half of a case folder that a kernel sees: the graph, its inputs, and what the kernel leaves there."""

from __future__ import annotations

import hashlib
import json
import math
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vxcheck import formats, limits
from vxcheck.engines.base import Crashed, Faulty, Outputs
from vxcheck.engines.user import c_form, faults
from vxcheck.errors import InputError, Where
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor

FORMAT_VERSION = 1
STATUS = "status.txt"
OWN_FILES = re.compile(
    r"case\.(json|txt)|status\.txt|(input|constant|golden|output|unwritten_[a-z]+)_\d+\.(bin|npy|txt)"
)


class Problem(NamedTuple):
    description: dict[str, Any]
    """case.json, without what judging needs."""
    contents: dict[str, bytes]
    """The other files, by name."""


def is_answer(file: str) -> bool:
    """Whether a kernel writes the file."""
    return file.startswith(("output", "unwritten", "status")) and bool(OWN_FILES.fullmatch(file))


def description_in(folder: Path) -> dict[str, Any]:
    path = folder / "case.json"
    try:
        if path.stat().st_size > limits.SPEC_BYTES:
            raise ValueError(f"it is over {limits.SPEC_BYTES >> 20} MiB")
        description: dict[str, Any] = json.loads(path.read_bytes())
        version, id = description["vxcheck"], description["id"]
    except FileNotFoundError:
        problem = "is missing: it was not copied back, or the export or run that writes it stopped early"
        raise InputError(f"{problem}; write it again, or remove the folder", Where(str(path))) from None
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}; check its permissions", Where(str(path))) from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"is not a case description ({error}); export again", Where(str(path))) from None
    if version != FORMAT_VERSION or not isinstance(id, str):
        raise InputError(f"has the unknown format {version!r:.20}; upgrade vxcheck", Where(str(path)))
    return description


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def plain(value: Any) -> Any:
    """An attribute or a quantisation in strict JSON."""
    if isinstance(value, Tensor):
        return {"dtype": value.dtype.name, "shape": value.shape, "data": plain(value.real().reshape(-1).tolist())}
    if isinstance(value, Quant):
        stated = {key: getattr(value, key) for key in value.__slots__ if getattr(value, key) is not None}
        return {key: v[0] if isinstance(v, tuple) and value.axis is None else v for key, v in stated.items()}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return str(value) if isinstance(value, DType) or (isinstance(value, float) and not math.isfinite(value)) else value


def problem(graph: Graph, inputs: Mapping[str, Tensor]) -> Problem:
    names = c_form.file_names(graph)
    given = {**graph.constants, **inputs}
    contents = {f"{names[name]}.bin": c_form.c_bytes(tensor.data).tobytes() for name, tensor in given.items()}

    def tensor(name: str) -> dict[str, Any]:
        dtype, shape, quant = graph.types[name]
        entry = {"name": name, "dtype": dtype.name, "shape": shape, "quant": plain(quant)}
        if name in given or name in graph.outputs:
            entry["file"] = f"{names[name]}.bin"
        if name in given:
            entry |= {"const": name in graph.constants, "digest": digest(contents[f"{names[name]}.bin"])}
        return entry

    nodes = [
        {**node._asdict(), "attrs": plain(node.attrs), "resolved": plain(c_form.resolved_attrs(graph, node))}
        for node in graph.nodes
    ]
    description = {
        "vxcheck": FORMAT_VERSION,
        "id": graph.name,
        "op": graph.label,
        "opset": graph.opset,
        "inputs": [tensor(name) for name in dict.fromkeys([*graph.inputs, *graph.constants])],
        "outputs": [tensor(name) for name in graph.outputs],
        "temporaries": [tensor(name) for name, file in names.items() if file.startswith("temporary")],
        "nodes": nodes,
    }
    stamp = description["stamp"] = digest(json.dumps(description).encode())
    contents["case.txt"] = b"\n".join(map(_line, _tokens(graph, names, given, stamp))) + b"\n"
    return Problem(description, contents)


def encoded(description: Mapping[str, Any]) -> bytes:
    """case.json, with a line for each key."""
    return ("{\n" + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in description.items()) + "\n}\n").encode()


def _tokens(graph: Graph, names: Mapping[str, str], given: Mapping[str, Tensor], stamp: str) -> Iterator[list[Any]]:
    """The lines of case.txt, in the order that vxcheck_main.c reads them."""
    yield [FORMAT_VERSION, stamp, graph.opset, len(names), *names.values()]
    for name in names:
        dtype, shape, quant = graph.types[name].dtype, graph.shape(name), c_form.c_quant(graph.types[name])
        yield [int(name in given), c_form.dtype_code(dtype), dtype.itemsize, math.prod(shape), len(shape), *shape]
        yield [quant.axis, quant.block, len(quant.scale), *quant.scale, *quant.zero_point, quant.rounding]
    yield [len(graph.nodes)]
    positions = {"": -1} | {name: index for index, name in enumerate(names)}
    for node in graph.nodes:
        attributes = c_form.c_attributes(graph, node)
        wiring = [n for side in (node.inputs, node.outputs) for n in (len(side), *map(positions.get, side))]
        yield [node.op, *wiring, len(attributes)]
        for each in attributes:
            numbers = [0] if each.ints is None else [1, *each.ints, *(each.floats or ())]
            yield [each.name, each.length, *numbers, *([0] if each.strings is None else [1, *each.strings])]


def _line(tokens: Sequence[Any]) -> bytes:
    """Floats are written as their bits, since small C libraries read neither hex floats nor inf."""

    def token(value: Any) -> bytes:
        if isinstance(value, str):
            return b"%d %s" % (len(value.encode()), value.encode())
        return b"%d" % (struct.unpack("<q", struct.pack("<d", value))[0] if isinstance(value, float) else value)

    return b" ".join(map(token, tokens))


def modified_inputs(folder: Path, description: Mapping[str, Any]) -> list[faults.Fault]:
    paths = ((folder / entry["file"], entry) for entry in description["inputs"])
    return [
        faults.modified(e["name"]) for path, e in paths if path.is_file() and digest(path.read_bytes()) != e["digest"]
    ]


def read_outputs(folder: Path, graph: Graph, stamp: str, found: list[faults.Fault]) -> Outputs:
    """The outputs that a kernel has left. Raises what its status file, their sizes or the faults `found` call for."""
    names = c_form.file_names(graph)
    unwritten = _read_status(folder, graph, {file: name for name, file in names.items()}, stamp, found)
    outputs = [_read_output(folder, names[name], graph, name, unwritten.get(name), found) for name in graph.outputs]
    if found or unwritten:
        raise Faulty(found, outputs, unwritten=unwritten)
    return outputs


def _read_status(
    folder: Path, graph: Graph, names: Mapping[str, str], stamp: str, found: list[faults.Fault]
) -> dict[str, Array]:
    """What vxcheck_main.c says. Other programs need not write the file."""
    path = folder / STATUS
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    lines = [line.split() for line in text.lower().splitlines()]
    unwritten, code = {}, None if ["started"] in lines else 0
    for words in filter(None, lines):
        match words:
            case ["stamp", other] if other != stamp:
                raise Faulty([("stale", "the outputs are stale: they come from an earlier export; run the case again")])
            case ["overrun", file, reach] if file in names and re.fullmatch(r"-?[0-9]{1,9}", reach):
                found.append(faults.overrun(names[file], int(reach)))
            case ["input_modified", file, _] if file in names:
                found.append(faults.modified(names[file]))
            case ["unwritten", file, _] if file in names:
                shape, mask = graph.shape(names[file]), folder / f"unwritten_{file}.bin"
                flat = np.fromfile(mask, np.uint8) if mask.is_file() else np.empty(0)
                unwritten[names[file]] = (
                    (flat != 0).reshape(shape) if flat.size == math.prod(shape) else np.ones(shape, bool)
                )
            case ["exit", number] if re.fullmatch(r"-?[0-9]{1,10}", number):
                code = int(number)
            case ["stamp", _] | ["started"]:
                pass
            case _:
                found.append(
                    ("unreadable", f"{STATUS} has the unknown line '{' '.join(words)[:80]}'; run the case again")
                )
    if code is None:
        raise Crashed("the kernel started this case and never finished it")
    if not found:
        faults.check_code(code, graph.label)
    return unwritten


def _read_output(
    folder: Path, file: str, graph: Graph, name: str, unwritten: Array | None, found: list[faults.Fault]
) -> Array | None:
    paths = [path for suffix in (".bin", ".npy", ".txt") if (path := folder / (file + suffix)).is_file()]
    if len(paths) > 1:
        found.append(("stale", f"both {paths[0].name} and {paths[1].name} are here, so one is stale; remove it"))
    if len(paths) != 1:
        return None
    dtype, shape, _ = type_ = graph.types[name]
    try:
        if paths[0].suffix == ".bin":
            if (size := paths[0].stat().st_size) > 8 * math.prod(graph.shape(name)) + (1 << 20):
                raise InputError(f"holds {size:,} bytes, far too many for {dtype} {list(graph.shape(name))}")
            return faults.decode(paths[0].name, np.fromfile(paths[0], np.uint8), type_, unwritten, found)
        if paths[0].suffix == ".npy" and dtype.native:
            # Its own dtype and shape are judged, unless it is flat.
            data = formats.read(paths[0])
            return data.reshape(graph.shape(name)) if data.shape == (math.prod(graph.shape(name)),) else data
        return formats.read(paths[0], None, dtype, shape)
    except InputError as error:
        found.append(("unreadable", f"{Where(paths[0].name, error.where.line if error.where else 0)}: {error.message}"))
        return None
