"""The file of frozen goldens.

It is a .npz file. The member `frozen.json` lists, by the hash of each case, the engine, its version and the outputs.
Small outputs lie end to end in `frozen.bin`, which compresses and loads far better than a member each.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import shlex
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vxcheck import formats
from vxcheck.errors import InputError, Where
from vxcheck.spec.case import Case
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.tensor import Tensor

VERSION = 1
LARGE = 1 << 16
"""Bytes from which an output has a member of its own or, if it is compared exactly, only a digest."""
_INDEX, _SMALL = "frozen.json", "frozen.bin"


class Digest(NamedTuple):
    dtype: DType
    shape: tuple[int, ...]
    sha256: str
    bitwise: bool

    @staticmethod
    def of(data: Array, counted: Array | None, bitwise: bool) -> Digest:
        """Equal for two tensors whose counted elements are equal."""
        dtype, values = dtypes.of(data.dtype), data
        if dtype.is_float and not bitwise:
            values = Tensor(data).real() + 0.0
            values = np.where(np.isnan(values), np.nan, values)
        if counted is not None:
            values = values[np.broadcast_to(counted, data.shape)]
        return Digest(dtype, data.shape, hashlib.sha256(raw(values).data).hexdigest(), bitwise)


class FrozenOutputs(NamedTuple):
    """One case's frozen outputs."""

    case: str
    engine: str
    version: str
    outputs: Mapping[str, Array | Digest]


def raw(data: Array) -> Array:
    """The bytes of an array, row-major."""
    return np.ascontiguousarray(data).reshape(-1).view(np.uint8)


def case_key(case: Case) -> str:
    """The case's name in the file, whichever folder a command was given."""
    return f"{os.path.splitext(os.path.basename(case.where.file))[0]}::{case.name}"


def case_hash(case: Case, inputs: Mapping[str, Tensor]) -> str:
    """Changes with anything that could change the outputs, and with nothing else."""
    graph = case.graph
    nodes = [[node.op, node.inputs, node.outputs, node.attrs] for node in graph.nodes]
    types = {name: [type_.dtype, type_.quant] for name, type_ in graph.types.items()}
    text = json.dumps([nodes, graph.opset, graph.outputs, types], sort_keys=True, default=_plain)
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(inputs.items()):
        quant = _plain(tensor.quant) if tensor.quant else None
        digest.update(json.dumps([name, tensor.dtype.name, tensor.shape, quant]).encode())
        digest.update(raw(tensor.data).data)
    return digest.hexdigest()[:24]


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [value.dtype.name, value.shape, value.tobytes().hex()]
    if isinstance(value, DType):
        return value.name
    return [value.scale, value.zero_point, value.axis, value.block, value.rounding]


class Vectors:
    """A file as it is on disk; empty if there is none."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.members = formats.members(path) if os.path.exists(path) else []
        self.index: dict[str, Any] = {}
        self.cases: set[str] = set()
        if _INDEX in self.members:
            try:
                content = json.loads(formats.read(path, _INDEX).tobytes())
                version, self.index = content["vxcheck"], dict(content["cases"])
                self.cases = {entry["case"] for entry in self.index.values()} if version == VERSION else set()
            except (ValueError, KeyError, TypeError, RecursionError):
                raise self._damaged() from None
            if version != VERSION:
                raise InputError(f"frozen goldens of format {version} are too new; upgrade vxcheck", Where(path))
            self.small = formats.read(path, _SMALL)

    def _damaged(self) -> InputError:
        return InputError("the frozen goldens are damaged; restore the file, or delete it and freeze", Where(self.path))

    def record(self, hash: str) -> FrozenOutputs:
        try:
            entry = self.index[hash]
            outputs = {name: self._output(output) for name, output in entry["outputs"].items()}
            return FrozenOutputs(entry["case"], entry["engine"], entry["version"], outputs)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._damaged() from None

    def _output(self, entry: dict[str, Any]) -> Array | Digest:
        dtype, shape = dtypes.named(entry["dtype"]), tuple(entry["shape"])
        if "sha256" in entry:
            return Digest(dtype, shape, entry["sha256"], entry["bitwise"])
        if "member" in entry:
            data = formats.read(self.path, entry["member"])
        else:
            data = self.small[entry["at"] : entry["at"] + math.prod(shape) * dtype.itemsize].copy()
        return data.view(dtype.numpy).reshape(shape)

    def save(self, records: Mapping[str, FrozenOutputs]) -> None:
        """Replace the file's records. Members that are the user's own stay."""
        arrays = {name: formats.read(self.path, name) for name in self.members if not name.startswith("frozen.")}
        small, placed, index = bytearray(), dict[bytes, int](), {}

        def entry(output: Array | Digest) -> dict[str, Any]:
            if isinstance(output, Digest):
                return output._asdict() | {"dtype": output.dtype.name}
            content = output.tobytes()
            typed = {"dtype": output.dtype.name, "shape": output.shape}
            if len(content) >= LARGE:
                member = f"frozen.{hashlib.sha256(content).hexdigest()[:24]}"
                arrays[member] = raw(output)
                return typed | {"member": member}
            if content not in placed:
                placed[content] = len(small)
                small.extend(content)
            return typed | {"at": placed[content]}

        for hash, record in sorted(records.items(), key=lambda item: item[1].case):
            index[hash] = record._asdict() | {"outputs": {name: entry(out) for name, out in record.outputs.items()}}
        arrays[_INDEX] = np.frombuffer(json.dumps({"vxcheck": VERSION, "cases": index}).encode(), np.uint8)
        arrays[_SMALL] = np.frombuffer(small, np.uint8)
        formats.write_npz(self.path, arrays)


@lru_cache(maxsize=8)
def _opened(path: str, stamp: tuple[int, ...]) -> Vectors:
    return Vectors(path)


def recorded(case: Case, inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> FrozenOutputs:
    """The case's record, which must hold `outputs`."""
    if case.record and set(outputs) <= case.record.outputs.keys():
        return case.record
    stat = os.stat(case.vectors) if os.path.exists(case.vectors) else None
    vectors = _opened(case.vectors, (stat.st_ino, stat.st_mtime_ns, stat.st_size) if stat else ())
    hash = case_hash(case, inputs)
    if hash in vectors.index and set(outputs) <= (record := vectors.record(hash)).outputs.keys():
        return record
    stale = case_key(case) in vectors.cases
    state = "is stale: the case has changed since it was frozen in" if stale else "is missing from"
    command = f"vxcheck freeze {shlex.quote(case.where.file)} -e ENGINE"
    raise InputError(f"the frozen golden {state} {case.vectors}; run `{command}`", case.where)
