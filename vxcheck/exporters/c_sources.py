"""Cases as C sources for bare metal: vectors, accepted intervals and a runner."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vxcheck import atomic
from vxcheck.engines.user import c_form
from vxcheck.errors import InputError, InputErrors, Unsupported, Where
from vxcheck.exporters.intervals import intervals
from vxcheck.ir.graph import Graph, Node
from vxcheck.spec.case import Case, reason_for
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.judge import canonical_form, outside_bound
from vxcheck.verdict.trial import Target, Trial, prepare, targets

_SHIPPED = ("vxcheck.h", "vxcheck_guard.h", "vxcheck_runner.h", "vxcheck_runner.c")
_BANNER = "/* Written by `vxcheck export --format c`, for vxcheck_runner.c. Exporting again replaces it. */\n"
_GUARD = 256
"""VXC_GUARD in vxcheck_runner.c."""


def export(cases: Sequence[Case], root: str | Path, overwrite: bool = False) -> dict[str, list[str]]:
    """Write the sources. Returns the ids of the cases left out, by reason."""
    contents = {name: (Path(__file__).parent.parent / "c" / name).read_bytes() for name in _SHIPPED}
    for name, content in {**contents, "vxcheck_vectors.h": _BANNER.encode()}.items():
        path = Path(root, name)
        found = path.read_bytes() if path.exists() else content
        if not overwrite and (found if name in _SHIPPED else found[: len(content)]) != content:
            raise InputError("this file has been changed; move it, or pass --force", Where(str(path)))
    source, left_out, errors, names, arena = _Source(), dict[str, list[str]](), [], [], 0
    for case in cases:
        try:
            name, needed = _case(source, case)
            names.append(f"&{name}")
            arena = max(arena, needed)
        except Unsupported as reason:
            left_out.setdefault(str(reason), []).append(case.id)
        except InputError as error:
            errors.append(error.at(case.where))
    if errors:
        raise InputErrors(errors)
    if names:
        ending = f"#define VXC_ARENA {arena}\n{_definition('vxc_case *const', 'vxc_cases', names)}"
        contents["vxcheck_vectors.h"] = "\n".join([_BANNER, *source.lines, ending, ""]).encode()
        for name, content in contents.items():
            atomic.write(Path(root, name), content)
    return left_out


def _definition(kind: str, name: str, items: Sequence[str]) -> str:
    rows = (", ".join(items[start : start + 12]) for start in range(0, len(items), 12))
    return f"static const {kind} {name}[] = {{\n" + textwrap.indent(",\n".join(rows), "    ") + "\n};"


class _Source:
    """Static arrays, each distinct one defined once."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[tuple[str, Any], str] = {}

    def array(self, kind: str, items: Sequence[str]) -> str:
        key = (kind, ",".join(items))
        if items and key not in self._names:
            self._names[key] = f"vxc_{len(self._names)}"
            self.lines.append(_definition(kind, self._names[key], items))
        return self._names[key] if items else "NULL"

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


def _tensor(source: _Source, graph: Graph, name: str, given: Tensor | None) -> str:
    dtype, shape, quant = graph.types[name].dtype, graph.shape(name), c_form.c_quant(graph.types[name])
    scales, zeros = source.array("float", list(map(_double, quant.scale))), source.integers(quant.zero_point)
    described = _braces(len(quant.scale), quant.axis, quant.block, scales, zeros, _string(quant.rounding))
    data = "NULL" if given is None else f"(void *){source.bits(given.data)}"
    code = c_form.dtype_code(dtype)
    return _braces(code, dtype.itemsize, len(shape), source.integers(shape), math.prod(shape), data, described)


def _node(source: _Source, graph: Graph, node: Node, positions: Mapping[str, int]) -> str:
    attributes = [
        _braces(
            _string(each.name),
            each.length,
            source.integers(each.ints),
            source.array("double", list(map(_double, each.floats or ()))),
            source.array("char *const", list(map(_string, each.strings or ()))),
        )
        for each in c_form.c_attributes(graph, node)
    ]
    wiring = (source.integers([positions[name] for name in side], "int32_t") for side in (node.inputs, node.outputs))
    counts = len(node.inputs), len(node.outputs), len(attributes)
    return _braces(_string(node.op), *counts, *wiring, source.array("vxc_attr", attributes))


def _check(source: _Source, position: int, target: Target, found: list[tuple[Array, Array]], states: Array) -> str:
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
    compare(expected.value, expected)
    golden = expected.value if target.golden is None else target.golden
    fits = golden.type[:2] == expected.value.type[:2] == trial.graph.types[expected.name][:2]
    if not fits or (target.golden is not None and outside_bound(trial, golden, expected).any()):
        raise InputError("the reference contradicts the golden; `vxcheck run` shows where")
    found, is_open = ([], np.True_) if expected.source == "any" else intervals(expected)
    states = np.where(False if is_open is None else is_open, 2, 1) * (
        True if expected.counted is None else expected.counted
    )
    return found, np.broadcast_to(states, expected.value.shape).astype(np.uint8)


def _allows_any_order(trial: Trial) -> bool:
    outputs = [value.tensor().data for value in trial.reference.outputs] if trial.reference else []
    flipped: list[Array | None] = [np.flip(output) for output in outputs]
    return any(a is not b for a, b in zip(flipped, canonical_form(trial, flipped)))


def _case(source: _Source, case: Case) -> tuple[str, int]:
    """The name of the case's definition, and the memory that running it takes."""
    if reason_for(case.skip, "") is not None or reason_for(case.xfail, "") is not None:
        raise Unsupported("skipped, or expected to fail")
    trial = prepare(case)
    if _allows_any_order(trial):
        raise Unsupported("the op may give its results in any order, which no interval can say")
    graph, names = trial.graph, c_form.file_names(trial.graph)
    # Whatever can refuse the case comes first, since an unused array would be a compiler warning.
    wanted = [(target, *_accepted(trial, target)) for target in targets(trial) if target]
    positions = {"": -1} | {name: index for index, name in enumerate(names)}
    tensors = source.array("vxc_tensor", [_tensor(source, graph, name, trial.inputs.get(name)) for name in names])
    nodes = source.array("vxc_node", [_node(source, graph, node, positions) for node in graph.nodes])
    labels = source.array("char *const", list(map(_string, names)))
    checks = [_check(source, positions[each[0].expected.name], *each) for each in wanted]
    described = _braces(graph.opset, len(names), len(graph.nodes), tensors, labels, nodes)
    whole = _braces(_string(case.id), described, int(case.rejected), len(checks), source.array("vxc_check", checks))
    sizes = (math.prod(graph.shape(name)) * graph.types[name].dtype.itemsize for name in names)
    return source.array("vxc_case", [whole]) + "[0]", sum(2 * (_GUARD + -(-size // 64) * 64) for size in sizes)
