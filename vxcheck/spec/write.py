"""From cases back to spec files: short YAML, with the large tensors in a .npz file beside it."""

from __future__ import annotations

import hashlib
import math
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vxcheck import atomic, formats
from vxcheck.errors import InputError, Where
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.spec.case import NO_MARGIN, Case, Golden, Reasons
from vxcheck.spec.recipe import Cycle, Iota, Recipe, Word
from vxcheck.spec.tolerance import AUTO, Tolerance
from vxcheck.spec.yaml_output import Spelt, comment, flow, short_float, wrapped
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.generate import Random
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType

Keys = dict[str, Any]
_SHARED = ("op", "opset", "tolerance")
_BLOCKS = ("graph", "inputs", "types", "golden")


class Spec(NamedTuple):
    """What one file holds."""

    cases: Sequence[Case]
    header: str = ""
    """A comment for the top of the file."""
    comments: Mapping[str, str] = {}
    """By the name of the case that each stands above."""
    inline: int = 32
    """A tensor of more elements goes in the .npz file."""
    compress: bool = True
    """Weights and activations hardly shrink, and take ten times as long to read once they have."""


def case_of(
    name: str,
    graph: Graph,
    inputs: Mapping[str, Tensor],
    goldens: Mapping[str, Tensor | Word],
    tolerance: Tolerance = AUTO,
) -> Case:
    """A case of these tensors. A golden that is a word, such as `reference`, states its type from `graph.types`.

    The graph's constants become `const` inputs. Set any other key with `_replace`.
    """

    def golden(output: str, value: Tensor | Word) -> Golden:
        if isinstance(value, Tensor):
            return Golden(Recipe.of(value), tolerance)
        declared = graph.types.get(output)
        return Golden(
            Recipe(value, declared.dtype, declared.shape, declared.quant) if declared else Recipe(value), tolerance
        )

    recipes = {key: Recipe.of(t, key in graph.constants) for key, t in {**inputs, **graph.constants}.items()}
    declared = graph._replace(inputs=tuple(recipes), constants={}, name=name)
    return Case(name, declared, recipes, {key: golden(key, value) for key, value in goldens.items()}, seed=name)


def write_specs(specs: Mapping[Path, Spec], overwrite: bool = False) -> list[Path]:
    """Write each spec, and `NAME.npz` beside `NAME.yaml` if it needs one. Returns the files written.

    Unless `overwrite` is set, nothing is written if any of the files exists.
    """
    contents: dict[Path, str | Mapping[str, Array]] = {}
    owners = {path.with_suffix(".npz"): path for path in specs}
    for path, spec in specs.items():
        text, arrays = render(spec, path)
        contents |= {path.with_suffix(".npz"): arrays, path: text} if arrays else {path: text}
    if not overwrite and (taken := [path for path in contents if os.path.lexists(path)]):
        others = f", like {len(taken) - 1:,} more" if len(taken) > 1 else ""
        raise InputError(f"exists already{others}; choose another folder, or pass --force", Where(str(taken[0])))
    for path, content in contents.items():
        if isinstance(content, str):
            atomic.write(path, content)
        else:
            formats.write_npz(path, content, specs[owners[path]].compress)
    return list(contents)


def render(spec: Spec, path: Path) -> tuple[str, dict[str, Array]]:
    """The text of the spec that will be at `path`, and the members of its .npz file."""
    tensors = _Tensors(path.with_suffix(".npz").name, spec.inline)
    cases = [_CaseWriter(case, tensors, path.parent).keys() for case in spec.cases]
    lines = [*comment(spec.header), "vxcheck: 1"]
    for key in _SHARED:
        if all(key in keys for keys in cases):
            commonest, count = Counter(flow(keys[key]) for keys in cases).most_common(1)[0]
            if key == "op" and count < len(cases):
                # Among cases that name their ops, one that did not would puzzle a reader.
                continue
            lines += [] if commonest == "auto" else [f"{key}: {commonest}"]
            for keys in cases:
                if flow(keys[key]) == commonest:
                    del keys[key]
    lines.append("cases:")
    for position, (case, keys) in enumerate(zip(spec.cases, cases)):
        lines += [""] * bool(position) + comment(spec.comments.get(case.name, ""), "  ")
        first, *rest = (line for key, value in keys.items() for line in _entry(key, value))
        lines += ["  - " + first.lstrip(), *rest]
    return "\n".join(lines) + "\n", tensors.arrays


class _Named(dict[str, Any]):
    """A mapping with one tensor a line."""


def _entry(key: str, value: Any) -> list[str]:
    if key in _BLOCKS and isinstance(value, list):
        return [f"    {key}:", *(line for item in value for line in wrapped("      - ", item))]
    if isinstance(value, _Named):
        return [
            f"    {key}:",
            *(line for name, item in value.items() for line in wrapped(f"      {flow(name)}: ", item)),
        ]
    return wrapped(f"    {key}: ", value)


class _Tensors:
    """Describes tensors, and gathers the large ones, each distinct one once."""

    def __init__(self, archive: str, inline: int) -> None:
        self.archive, self.inline = archive, inline
        self.arrays: dict[str, Array] = {}
        self._keys: dict[tuple[Any, ...], str] = {}

    def describe(self, tensor: Tensor) -> Keys:
        return _type(tensor.type) | self._source(tensor.data)

    def _source(self, data: Array) -> Keys:
        flat = np.ascontiguousarray(data).reshape(-1)
        bits = flat.view(f"u{flat.itemsize}")
        if flat.size > 4 and (bits == bits[0]).all() and _spellable(flat[:1]):
            return {"fill": _values(flat[:1])[0]}
        if flat.size <= self.inline and _spellable(flat):
            return {"data": _values(flat)}
        identity = (data.dtype, data.shape, hashlib.sha256(bits.data).digest())
        key = self._keys.setdefault(identity, f"t{len(self._keys)}")
        self.arrays[key] = data
        return {"file": self.archive, "key": key} if "#" in self.archive else {"file": f"{self.archive}#{key}"}


def _spellable(flat: Array) -> bool:
    """YAML spells only one NaN, so a tensor with any other NaN bit pattern needs a file."""
    dtype = dtypes.of(flat.dtype)
    if not dtype.has_nan:
        return True
    nans = flat[np.isnan(Tensor(flat).real())]
    return nans.tobytes() == dtype.store(np.full(nans.size, np.nan)).tobytes()


def _values(flat: Array) -> list[Any]:
    dtype, values = dtypes.of(flat.dtype), Tensor(flat).real().tolist()
    return [short_float(value, dtype) for value in values] if dtype.is_float else list(values)


def _type(type_: TensorType) -> Keys:
    dtype, shape, quant = type_
    return _stated(dtype=dtype.name, shape=shape, quant=quant and _quant(quant))


def _quant(quant: Quant) -> Keys:
    def one_or_all(values: Sequence[Any]) -> Any:
        return values[0] if len(values) == 1 else values

    scale, zero = one_or_all([short_float(scale) for scale in quant.scale]), one_or_all(quant.zero_point)
    return _stated(scale=scale, zero_point=zero or None, axis=quant.axis, block=quant.block, rounding=quant.rounding)


def _stated(**keys: Any) -> Keys:
    return {key: value for key, value in keys.items() if value is not None}


def _reasons(reasons: Reasons) -> str | Keys | None:
    return dict(reasons).get("") or dict(reasons) or None


class _CaseWriter:
    def __init__(self, case: Case, tensors: _Tensors, folder: Path) -> None:
        self.case, self.graph, self.tensors, self.folder = case, case.graph, tensors, folder
        self.name = re.sub(r"^\$", "_", case.name)
        self.tolerance = next((golden.tolerance for golden in case.goldens.values()), AUTO)

    def keys(self) -> Keys:
        case, graph = self.case, self.graph
        structure = self._single(graph.nodes[0]) if self._is_single() else self._graph()
        frozen = case.vectors and any(golden.recipe.source == "frozen" for golden in case.goldens.values())
        return _stated(
            name=self.name,
            tags=sorted(case.tags) or None,
            opset=graph.opset,
            **structure,
            tolerance=self.tolerance.plain(),
            accumulator=graph.accumulator and graph.accumulator.name,
            vectors=os.path.relpath(case.vectors, self.folder) if frozen else None,
            after=[earlier.name for earlier in case.after] or None,
            skip=_reasons(case.skip),
            xfail=_reasons(case.xfail),
            lint=dict(case.lint) or None,
        )

    def _is_single(self) -> bool:
        """Whether `op` says all that `graph` would."""
        node = self.graph.nodes[0]
        read = [name for name in node.inputs if name]
        if len(self.graph.nodes) > 1 or len(set(read)) < len(read) or not self.case.inputs.keys() >= set(read):
            return False
        if self.case.rejected or node.outputs == ("output_*",):
            least = 1 if registry.is_custom(node.op) else registry.lookup(node.op, self.graph.opset).least_outputs
            outputs_fit = node.outputs == ("output_*",) if least is None else len(node.outputs) == least
            return outputs_fit and (self.case.rejected or self._word(self._golden("output_*", "")) is not None)
        unchecked = (self.graph.types.get(name) for name in node.outputs if name not in self.case.goldens)
        return not any("*" in name for name in node.outputs) and not any(
            t and (t.quant or not node.dialect.is_onnx) for t in unchecked
        )

    def _single(self, node: Node) -> Keys:
        inputs = [self._input(name, f"input_{i}") if name else None for i, name in enumerate(node.inputs)]
        goldens = [self._golden(name, f"output_{i}") for i, name in enumerate(node.outputs)]
        golden: Any = goldens if len(goldens) > 1 else goldens[0]
        decides = not registry.is_custom(node.op) and registry.lookup(node.op, self.graph.opset).least_outputs is None
        if self.case.rejected:
            golden = "rejected"
        elif (first := self.case.goldens.get(node.outputs[0])) and first.maybe_listed:
            # Only the bare form leaves open whether the outer list is an axis.
            golden = np.array(golden["data"], object).reshape(golden["shape"]).tolist()
        elif len(goldens) == 1 and (not decides or node.outputs == ("output_*",)):
            golden = self._word(golden) or golden
        return {"op": node.op, "attrs": self._attrs(node), "inputs": inputs or None, "golden": golden}

    @staticmethod
    def _word(golden: Keys | None) -> str | None:
        """The bare word, such as `reference`, for a golden that states nothing else."""
        return golden["data"] if golden and list(golden) == ["data"] and isinstance(golden["data"], str) else None

    def _graph(self) -> Keys:
        case, graph, names = self.case, self.graph, _legal_names(self.graph)
        read = {name for node in graph.nodes for name in node.inputs}
        nodes = [
            _stated(
                op=node.op,
                attrs=self._attrs(node),
                inputs=[names.get(name) for name in node.inputs] or None,
                outputs=[names.get(name) for name in node.outputs],
            )
            for node in graph.nodes
        ]
        runs = tuple(name[:-1] for name in read if name.endswith("*"))
        used = [name for name in case.inputs if name in read or name.startswith(runs)]
        inputs = _Named({names[name]: self._input(name, names[name]) for name in used})
        between = {name: t for name, t in graph.types.items() if name not in case.inputs and name not in case.goldens}
        types = _Named({names[name]: _type(t if t.quant else t._replace(shape=None)) for name, t in between.items()})
        goldens = _Named({names[name]: self._golden(name, names[name]) for name in case.goldens})
        golden = "rejected" if case.rejected else goldens
        return {"graph": nodes, "inputs": inputs or None, "types": types or None, "golden": golden}

    def _attrs(self, node: Node) -> Keys | None:
        def plain(value: Any) -> Any:
            if isinstance(value, Tensor):
                return self.tensors.describe(value)
            if isinstance(value, tuple):
                return [plain(item) for item in value]
            if isinstance(value, float):
                # The point tells a float from an integer, for attributes that take either.
                text = short_float(value)
                return Spelt(text + ".0") if text.lstrip("-").isdecimal() else text
            return value.name if isinstance(value, DType) else value

        is_custom = registry.is_custom(node.op)
        return {name: value if is_custom else plain(value) for name, value in node.attrs.items()} or None

    def _input(self, name: str, written: str) -> Keys:
        recipe = self.case.inputs[name]
        return self._recipe(recipe, name, written) | ({"const": True} if recipe.const else {})

    def _golden(self, name: str, written: str) -> Keys | None:
        if (golden := self.case.goldens.get(name)) is None:
            return None
        tolerance = None if golden.tolerance == self.tolerance else golden.tolerance.plain()
        margin = None if golden.margin == NO_MARGIN else golden.margin
        return self._recipe(golden.recipe, name, written) | _stated(tolerance=tolerance, margin=margin)

    def _recipe(self, recipe: Recipe, name: str, written: str) -> Keys:
        """A generator is written as a generator wherever it would give the same values again."""
        source, shape = recipe.source, recipe.shape
        stated = _stated(
            dtype=recipe.dtype and recipe.dtype.name, shape=shape, quant=recipe.quant and _quant(recipe.quant)
        )
        if isinstance(source, str):
            return stated | {"data": source}
        if isinstance(source, Iota):
            return stated | {"iota": _stated(**source._asdict() | {"shuffled": source.shuffled or None})}
        if isinstance(source, Random) and name == written and (source.seed is not None or self.case.seed == self.name):
            settings = _stated(**source._asdict())
            return stated | {"random": source.kind if len(settings) == 1 else settings}
        if isinstance(source, Cycle):
            values = source.values
            repeats = len(values) < math.prod(shape or ())
            if isinstance(values, list):
                return stated | {"cycle" if repeats else "data": values}
            if repeats and 1 < len(values) <= self.tensors.inline and _spellable(values):
                return stated | {"cycle": _values(values)}
        return self.tensors.describe(recipe.make(self.case.seed, name))


def _legal_names(graph: Graph) -> dict[str, str]:
    """A name for each tensor that a spec allows: its own, unless the format gives that another meaning."""
    every = [*graph.inputs, *(name for node in graph.nodes for name in (*node.inputs, *node.outputs))]
    names = {name: name for name in (*every, *graph.outputs, *graph.types) if name}
    taken = set(names)
    for name in names:
        if name.startswith(("%", "$", "x-")):
            legal = "t_" + name.lstrip("%$")
            while legal in taken:
                legal = "t" + legal
            taken.add(legal)
            names[name] = legal
    return names
