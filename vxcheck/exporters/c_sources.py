"""Cases as C sources for bare metal: vectors, accepted intervals and a runner."""

from __future__ import annotations

import hashlib
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vxcheck import atomic
from vxcheck.errors import InputError, InputErrors, Unsupported, Where
from vxcheck.exporters.intervals import intervals
from vxcheck.formats import c_form
from vxcheck.spec.case import Case, reason_for
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.judge import canonical_form, outside_bound
from vxcheck.verdict.trial import Target, Trial, prepare, targets, with_golden_types

_SHIPPED = ("vxcheck.h", "vxcheck_guard.h", "vxcheck_runner.h", "vxcheck_runner.c")
_BANNER = "/* Written by `vxcheck export --format c`, for vxcheck_runner.c. Exporting again replaces it. */\n"
_GUARD = 256
"""VXC_GUARD in vxcheck_runner.c."""
_VECTORS = "vxcheck_vectors.h"
_SIZES = {"float": 4, "double": 8, "char *const": 8, "vxc_tensor": 72, "vxc_attr": 40, "vxc_param": 24}
_SIZES |= {"vxc_detail": 24, "vxc_node": 56, "vxc_check": 64, "vxc_case": 72}
_SIZES |= {f"{sign}int{bits}_t": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)}
"""The bytes that an element takes with 64-bit pointers, and so at most with narrower ones."""


class _Definition(NamedTuple):
    text: str
    size: int
    """Bytes of flash."""


class _Compiled(NamedTuple):
    """One case."""

    name: str
    arrays: dict[str, _Definition]
    """Each is named after its content, so cases share those that are equal."""
    memory: int


def export(
    cases: Sequence[Case], root: str | Path, overwrite: bool = False, flash: int | None = None, ram: int | None = None
) -> dict[str, list[str]]:
    """Write the sources; with `flash`, as numbered parts whose cases each fit in that many bytes.

    Returns the ids of the cases left out, by reason.
    """
    compiled, left_out, errors = [], dict[str, list[str]](), []
    for case in cases:
        try:
            one = _case(case)
            if flash and _flash(one.arrays) > flash:
                raise Unsupported("it alone is larger than --flash")
            if ram and one.memory > ram:
                raise Unsupported("it needs more memory than --ram")
            compiled.append(one)
        except Unsupported as reason:
            left_out.setdefault(str(reason), []).append(case.id)
        except InputError as error:
            errors.append(error.at(case.where))
    if errors:
        raise InputErrors(errors)
    parts = _split(compiled, flash)
    folders = [Path(root, f"part_{n}") for n in range(1, len(parts) + 1)] if flash else [Path(root)] * len(parts)
    shipped = {name: (Path(__file__).parent.parent / "c" / name).read_bytes() for name in _SHIPPED}
    for path in (folder / name for folder in folders for name in (*shipped, _VECTORS)):
        if not overwrite and path.exists() and not _is_ours(path, shipped):
            problem = "this file has been changed, or is another version's"
            raise InputError(f"{problem}; move it, or pass --force", Where(str(path)))
    # An earlier export's cases must not be built and pass for these.
    for path in (Path(root, _VECTORS), *parts_in(root)):
        if path.exists() and _is_ours(path, shipped):
            _remove_part(path.parent, shipped if path.parent != Path(root) else {})
    for folder, part in zip(folders, parts):
        for name, content in {**shipped, _VECTORS: _vectors(part)}.items():
            atomic.write(folder / name, content)
    return left_out


def parts_in(root: str | Path) -> list[Path]:
    return list(Path(root).glob(f"part_*/{_VECTORS}"))


def _is_ours(path: Path, shipped: Mapping[str, bytes]) -> bool:
    content = path.read_bytes()
    return content == shipped[path.name] if path.name in shipped else content.startswith(_BANNER.encode())


def _remove_part(folder: Path, shipped: Mapping[str, bytes]) -> None:
    for path in (folder / name for name in (_VECTORS, *shipped)):
        if path.exists() and _is_ours(path, shipped):
            path.unlink()
    if shipped and not any(folder.iterdir()):
        folder.rmdir()


def _flash(arrays: Mapping[str, _Definition]) -> int:
    return sum(each.size for each in arrays.values())


def _split(cases: Sequence[_Compiled], flash: int | None) -> list[list[_Compiled]]:
    """In order, since the neighbours in a sweep share the most."""
    parts: list[list[_Compiled]] = []
    defined, used = set[str](), 0
    for case in cases:
        used += _flash({name: each for name, each in case.arrays.items() if name not in defined})
        if not parts or (flash and used > flash):
            parts.append([])
            defined, used = set(), _flash(case.arrays)
        parts[-1].append(case)
        defined.update(case.arrays)
    return parts


def _vectors(cases: Sequence[_Compiled]) -> bytes:
    arrays = {name: each.text for case in cases for name, each in case.arrays.items()}
    listing = _definition("vxc_case *const", "vxc_cases", [case.name for case in cases])
    memory = f"#define VXC_ARENA {max(case.memory for case in cases)}"
    return "\n".join([_BANNER, *arrays.values(), memory, listing, ""]).encode()


def _definition(kind: str, name: str, items: Sequence[str]) -> str:
    rows = (", ".join(items[start : start + 12]) for start in range(0, len(items), 12))
    return f"static const {kind} {name}[] = {{\n" + textwrap.indent(",\n".join(rows), "    ") + "\n};"


class _StaticArrays:
    """The static arrays of one case."""

    def __init__(self) -> None:
        self.arrays: dict[str, _Definition] = {}

    def array(self, kind: str, items: Sequence[str]) -> str:
        if not items:
            return "NULL"
        content = ",".join(items)
        name = f"vxc_{hashlib.sha256(f'{kind} {content}'.encode()).hexdigest()[:16]}"
        strings = sum(len(text) + 8 for text in re.findall(r'"[^"]*"', content))
        # Compilers align larger arrays to as much as 32 bytes.
        size = len(items) * _SIZES[kind] + strings
        self.arrays[name] = _Definition(_definition(kind, name, items), size + (31 if size >= 16 else 7))
        return name

    def integers(self, values: Sequence[int] | None, kind: str = "int64_t") -> str:
        return self.array(kind, ["INT64_MIN" if value == -(1 << 63) else str(value) for value in values or ()])

    def bits(self, *tensors: Array) -> str:
        """As unsigned numbers of the element's width, which holds on either byte order. C has no empty array."""
        size = tensors[0].itemsize
        values = np.concatenate([c_form.c_bytes(each) for each in tensors]).view(f"u{size}").tolist()
        return self.array(f"uint{size * 8}_t", list(map(hex, values or [0])))


def _string(text: str) -> str:
    """Octal escapes leave no quote, backslash, trigraph or comment marker."""
    safe = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,:;=+-[]() "
    return '"' + "".join(chr(b) if b in safe else f"\\{b:03o}" for b in text.encode(errors="replace")) + '"'


def _double(value: float) -> str:
    if math.isfinite(value):
        return value.hex()
    return "(0.0 / 0.0)" if math.isnan(value) else f"({math.copysign(1, value)} / 0.0)"


def _braces(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def _tensor(source: _StaticArrays, tensor: c_form.CTensor, given: Tensor | None) -> str:
    dtype, shape, quant = tensor.dtype, tensor.shape, tensor.quant
    scales, zeros = source.array("float", list(map(_double, quant.scale))), source.integers(quant.zero_point)
    described = _braces(len(quant.scale), quant.axis, quant.block, scales, zeros, _string(quant.rounding))
    data = "NULL" if given is None else f"(void *){source.bits(given.data)}"
    code = c_form.dtype_code(dtype)
    return _braces(code, dtype.itemsize, len(shape), source.integers(shape), tensor.elements, data, described)


def _node(source: _StaticArrays, node: c_form.CNode) -> str:
    attributes = [
        _braces(
            _string(each.name),
            each.length,
            source.integers(each.ints),
            source.array("double", list(map(_double, each.floats or ()))),
            source.array("char *const", list(map(_string, each.strings or ()))),
        )
        for each in node.attrs
    ]
    params = [_braces(_string(name), len(v), source.integers(v, "int32_t")) for name, v in node.params.items()]
    wiring = (source.integers(side, "int32_t") for side in (node.inputs, node.outputs))
    counts = len(node.inputs), len(node.outputs), len(attributes), len(params)
    lists = source.array("vxc_attr", attributes), source.array("vxc_param", params)
    return _braces(_string(node.op), *counts, *wiring, *lists)


def _check(
    source: _StaticArrays, position: int, target: Target, found: list[tuple[Array, Array]], states: Array
) -> str:
    want, dtype = target.expected.value.data, target.expected.value.dtype
    signed_float = dtype.is_float and dtype.min < 0
    order = "f" if signed_float else "i" if dtype.kind == "int" else "u"

    def pattern(value: float) -> int:
        return int(dtype.store(np.array([value])).view(f"u{dtype.itemsize}")[0])

    largest = pattern(np.inf if dtype.has_inf else dtype.max) if signed_float else 0
    limits = [source.bits(*ends) for ends in zip(*found)] or ["NULL", "NULL"]
    counted = "NULL" if (states == 1).all() else source.bits(states)
    nan = pattern(np.nan) if dtype.has_nan else 0
    return _braces(
        position, len(found), dtype.bits, f"'{order}'", hex(largest), hex(nan), source.bits(want), *limits, counted
    )


def _accepted(trial: Trial, target: Target) -> tuple[list[tuple[Array, Array]], Array]:
    """The intervals, and vxc_check's `counted`."""
    expected = target.expected
    if target.digest:
        raise Unsupported("the golden is kept as a digest")
    # This also refuses an output of which nothing would be compared.
    if compare(expected.value, expected).inconclusive:
        raise Unsupported("its bound is so wide that a pass would be inconclusive")
    golden = expected.value if target.golden is None else target.golden
    fits = golden.type[:2] == expected.value.type[:2] == trial.graph.types[expected.name][:2]
    if not fits or (target.golden is not None and outside_bound(trial, golden, expected).any()):
        raise InputError("the reference contradicts the golden; `vxcheck run` shows where")
    found, is_open = ([], None) if expected.source == "any" else intervals(expected)
    counts = (np.True_ if expected.counted is None else expected.counted) & (True if is_open is None else ~is_open)
    return found, np.broadcast_to(counts * (2 if expected.source == "any" else 1), expected.value.shape).astype("u1")


def _allows_any_order(trial: Trial) -> bool:
    outputs = [value.tensor().data for value in trial.reference.outputs] if trial.reference else []
    flipped: list[Array | None] = [np.flip(output) for output in outputs]
    return any(a is not b for a, b in zip(flipped, canonical_form(trial, flipped)))


def _case(case: Case) -> _Compiled:
    if reason_for(case.skip, "") is not None or reason_for(case.xfail, "") is not None:
        raise Unsupported("skipped, or expected to fail")
    trial = prepare(case)
    if _allows_any_order(trial):
        raise Unsupported("the op may give its results in any order, which no interval can say")
    trial = with_golden_types(trial, found := targets(trial))
    graph, source = c_form.c_graph(trial.graph), _StaticArrays()
    wanted = [(target, *_accepted(trial, target)) for target in found if target]
    positions = {tensor.name: index for index, tensor in enumerate(graph.tensors)}
    lists = (
        source.array("vxc_tensor", [_tensor(source, each, trial.inputs.get(each.name)) for each in graph.tensors]),
        source.array("vxc_detail", [_braces(_string(each.name), each.flags, "NULL") for each in graph.tensors]),
        source.array("vxc_node", [_node(source, node) for node in graph.nodes]),
    )
    checks = [_check(source, positions[each[0].expected.name], *each) for each in wanted]
    described = _braces(graph.opset, graph.over_read, len(graph.tensors), len(graph.nodes), *lists)
    whole = _braces(_string(case.id), described, int(case.rejected), len(checks), source.array("vxc_check", checks))
    arena = sum(each.size * (1 if each.given else 2) + 2 * _GUARD + 80 for each in graph.tensors)
    records = len(graph.tensors) + sum(1 + len(node.inputs) + len(node.outputs) for node in graph.nodes)
    return _Compiled(source.array("vxc_case", [whole]), source.arrays, arena + 128 * records)
