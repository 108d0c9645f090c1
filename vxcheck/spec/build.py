"""Building a `Case` from one case's keys, with its sweep values filled in."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

from vxcheck.errors import InputError, InputErrors, Where, suggest
from vxcheck.ir import registry
from vxcheck.ir.declare import Op
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.signature import EVERY, Types
from vxcheck.spec import settings, tensors
from vxcheck.spec.biases import with_bias_scales
from vxcheck.spec.case import NO_MARGIN, Case, Golden, Margin
from vxcheck.spec.document import Map, Seq
from vxcheck.spec.nodes import read_attrs, read_nodes
from vxcheck.spec.recipe import WORDS, Recipe
from vxcheck.spec.scalars import show
from vxcheck.spec.tolerance import AUTO, Tolerance
from vxcheck.spec.wiring import check_wiring
from vxcheck.tensor.dtypes import FLOAT32, DType
from vxcheck.tensor.tensor import TensorType

T = TypeVar("T")
Named = dict[str, Map]
"""Tensor descriptions by name."""


class CaseBuilder:
    """Builds the cases of one file. Parts that cases share are parsed once, and then shared in memory too."""

    def __init__(self, path: str) -> None:
        self.folder = os.path.dirname(path)
        self.default_vectors = os.path.splitext(path)[0] + ".frozen.npz"
        self._parsed: dict[Hashable, tuple[Any, Any]] = {}
        self._errors: list[InputError] = []

    def build(self, keys: Map, id: str, seed: str) -> Case:
        """Raises `InputErrors` with every error that does not follow from another."""
        self._errors = []
        if len(self._parsed) > 50_000:
            self._parsed.clear()
        tolerance = self._key(keys, "tolerance", settings.read_tolerance) or AUTO
        margin = self._key(keys, "margin", settings.read_margin) or NO_MARGIN
        accumulator = self._key(keys, "accumulator", settings.read_accumulator)
        tags = self._key(keys, "tags", settings.read_tags) or frozenset()
        skip, xfail = (self._key(keys, key, settings.read_reasons) or () for key in ("skip", "xfail"))
        lint = self._key(keys, "lint", settings.read_waivers) or ()
        vectors = self._key(keys, "vectors", self._vectors) or self.default_vectors
        rejected = isinstance(keys.get("golden"), str) and keys["golden"].lower() == "rejected"
        built = self._attempt(keys.where, self._structure, keys, rejected, tolerance, margin)
        if self._errors or built is None:
            raise InputErrors(self._errors)
        graph, inputs, goldens = built
        graph = graph._replace(accumulator=accumulator, name=id)
        listed = _listed_runs(keys["golden"]) if keys.get("graph") else ()
        return Case(
            id, graph, inputs, goldens, rejected, keys.where, seed, tags, skip, xfail, lint, vectors, None, listed
        )

    def _attempt(self, where: Where, parse: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return parse(*arguments)
        except InputError as error:
            self._errors += [each.at(where) for each in error.each()]
            return None

    def _once(self, parse: Callable[..., T], node: Any, *context: Hashable) -> T:
        key = (parse, id(node), context)
        if (found := self._parsed.get(key)) is None:
            # Holding the node keeps its id from being reused.
            found = self._parsed[key] = (node, parse(node, *context))
        parsed: T = found[1]
        return parsed

    def _key(self, keys: Map, key: str, parse: Callable[..., T], *context: Hashable) -> T | None:
        if keys.get(key) is None:
            return None
        return self._attempt(keys.at(key), self._once, parse, keys[key], *context)

    def _vectors(self, name: Any) -> str:
        if not isinstance(name, str) or not name.endswith(".npz") or "\0" in name:
            raise InputError(f"vectors cannot be {show(name)}; name a .npz file")
        return os.path.normpath(os.path.join(self.folder, name))

    def _structure(
        self, keys: Map, rejected: bool, tolerance: Tolerance, margin: Margin
    ) -> tuple[Graph, dict[str, Recipe], dict[str, Golden]] | None:
        if (keys.get("op") is None) == (keys.get("graph") is None):
            raise InputError("a case has either op or graph; give one, and set a default to null to drop it")
        if keys.get("golden") is None:
            self._errors.append(InputError("the case has no golden; add one, or golden: reference", keys.where))
        opset = self._key(keys, "opset", settings.read_opset)
        shape = self._single if keys.get("graph") is None else self._graph
        graph, given, wanted, maybe_listed = shape(keys, opset, rejected)
        inputs = self._once(self._inputs, given, tuple((node.op, node.inputs) for node in graph.nodes), graph.opset)
        goldens = self._once(self._goldens, wanted, tolerance, margin, maybe_listed)
        if not wanted and not rejected:
            raise InputError("no output is checked; give at least one golden", keys.at("golden"))
        declared = self._once(_declared, goldens)
        for name in declared.keys() & graph.types.keys():
            if declared[name].dtype is not graph.types[name].dtype or declared[name].quant not in (
                None,
                graph.types[name].quant,
            ):
                raise InputError(f"types and golden give '{name}' different types; keep one", keys.at("types"))
        if declared:
            graph = graph._replace(types={**declared, **graph.types} if graph.types else declared)
        return graph, with_bias_scales(graph, inputs), goldens

    def _single(self, keys: Map, opset: int | None, rejected: bool) -> tuple[Graph, Named, Named, bool]:
        if keys.get("types") is not None:
            raise InputError("types belongs to a graph; state the output's type in its golden", keys.at("types"))
        found = self._key(keys, "op", settings.read_op, opset)
        if found is None:
            raise InputErrors([])
        name, op, opset = found
        attrs = self._key(keys, "attrs", read_attrs, op, opset, self.folder)
        names, given = self._once(_positional_inputs, keys.get("inputs"), op, keys.at("inputs"))
        golden = "reference" if rejected or keys.get("golden") is None else keys["golden"]
        whole = isinstance(golden, Seq) and _is_one_tensor(golden, op, given)
        outputs, wanted, maybe_listed = self._once(_positional_goldens, golden, op, keys.at("golden"), whole)
        if op and (attrs is not None or keys.get("attrs") is None):
            self._attempt(keys.where, op.check_complete, names, attrs or {}, opset)
        graph = self._once(_one_node, attrs, name, names, outputs, opset)
        return graph, given, _NOTHING if rejected else wanted, maybe_listed

    def _graph(self, keys: Map, opset: int | None, rejected: bool) -> tuple[Graph, Named, Named, bool]:
        if keys.get("attrs"):
            raise InputError("a graph's attrs belong to its nodes; move them there", keys.at("attrs"))
        found = self._key(keys, "graph", read_nodes, opset, self.folder)
        given = self._once(_named, keys.get("inputs"), "inputs", keys.at("inputs"))
        types = self._key(keys, "types", settings.read_types) or {}
        if found is None:
            raise InputErrors([])
        nodes, places, opset = found
        golden = "reference" if keys.get("golden") is None else keys["golden"]
        by_name = None if isinstance(golden, str) else self._once(_named, golden, "golden", keys.at("golden"))
        outputs = check_wiring(nodes, places, given, by_name, types, keys)
        if rejected:
            by_name = _NOTHING
        elif by_name is None:
            # The unread members of a `name*` run are known only once its length is.
            runs = (name for node in nodes for name in node.outputs if name.endswith("*"))
            whole = {name for node in nodes for name in node.inputs}
            names = [*outputs, *(run for run in runs if run not in whole)]
            by_name = dict.fromkeys(names, _word(golden, keys.at("golden")))
        return Graph(nodes, tuple(given), outputs, types, opset=opset), given, by_name, False

    def _inputs(self, given: Named, readers: tuple[tuple[str, tuple[str, ...]], ...], opset: int) -> dict[str, Recipe]:
        defaults = self._default_dtypes(given, readers, opset)
        return self._each(given, lambda name, node: self._once(tensors.read_recipe, node, self.folder, defaults[name]))

    def _default_dtypes(
        self, given: Named, readers: tuple[tuple[str, tuple[str, ...]], ...], opset: int
    ) -> dict[str, DType]:
        """Each input's default dtype, from the first op that reads it: that of an operand it must match, if any."""
        defaults: dict[str, DType] = dict.fromkeys(given, FLOAT32)
        if all("dtype" in node for node in given.values()):
            return defaults
        stated = {
            name: self._attempt(node.where, tensors.stated_dtype, node, self.folder)
            for name, node in given.items()
            if node.get("quant") is None and ("dtype" in node or "file" in node)
        }
        return defaults | _implied_dtypes(readers, opset, tuple(stated.items()))

    def _goldens(self, wanted: Named, tolerance: Tolerance, margin: Margin, maybe_listed: bool) -> dict[str, Golden]:
        def golden(name: str, node: Map) -> Golden:
            recipe = self._once(tensors.read_recipe, node, self.folder, None)
            own_tolerance = tensors.field(node, "tolerance", settings.read_tolerance)
            own_margin = tensors.field(node, "margin", settings.read_margin)
            return Golden(recipe, own_tolerance or tolerance, own_margin or margin, maybe_listed)

        return self._each(wanted, golden)

    def _each(self, named: Named, parse: Callable[[str, Map], T]) -> dict[str, T]:
        parsed = {name: self._attempt(node.where, parse, name, node) for name, node in named.items()}
        return {name: value for name, value in parsed.items() if value is not None}


_NOTHING: Named = {}


@lru_cache(64)
def _implied_dtypes(
    readers: tuple[tuple[str, tuple[str, ...]], ...], opset: int, stated: tuple[tuple[str, DType | None], ...]
) -> dict[str, DType]:
    implied: dict[str, DType] = {}
    dtypes = dict(stated)
    for op_name, names in reversed(readers):
        op = None if registry.is_custom(op_name) else registry.lookup(op_name, opset)
        fits = op and op.operands and (len(names) <= len(op.operands) or op.operands[-1].variadic)
        kinds = [op.operand(i).types if op and fits else EVERY for i in range(len(names))]
        known: dict[Types, DType] = {}
        for kind, name in zip(kinds, names):
            if op and kind.shared and (dtype := dtypes.get(name)):
                known.setdefault(kind, dtype)
        implied |= {name: known.get(kind, kind.allowed[0]) for kind, name in zip(kinds, names)}
    return implied


def _declared(goldens: dict[str, Golden]) -> dict[str, TensorType]:
    recipes = ((name, golden.recipe) for name, golden in goldens.items())
    return {name: TensorType(recipe.dtype, recipe.shape, recipe.quant) for name, recipe in recipes if recipe.dtype}


def _one_node(attrs: Any, op: str, inputs: tuple[str, ...], outputs: tuple[str, ...], opset: int) -> Graph:
    return Graph((Node(op, inputs, outputs, attrs or {}),), tuple(filter(None, inputs)), outputs, opset=opset)


def _positional_inputs(inputs: Any, op: Op | None, where: Where) -> tuple[tuple[str, ...], Named]:
    """The node's input names, and their descriptions."""
    if isinstance(inputs, Map) and op is None:
        placed = [(value, inputs.at(key)) for key, value in inputs.items() if not key.startswith("x-")]
    elif isinstance(inputs, Map) and op is not None:
        known = [operand.name for operand in op.operands]
        if unknown := inputs.unknown(known, f"the inputs of {op.name}"):
            raise InputErrors(unknown)
        placed = []
        for operand in op.operands:
            value: Any = inputs.get(operand.name)
            is_run = operand.variadic and isinstance(value, Seq)
            placed += [(item, inputs.at(operand.name)) for item in (value if is_run else [value])]
    elif isinstance(inputs, Seq):
        placed = [(value, inputs.at(index)) for index, value in enumerate(inputs)]
    elif inputs is None:
        placed = []
    else:
        raise InputError(f"inputs cannot be {show(inputs)}; write a list of tensors, or a mapping by name", where)
    while placed and placed[-1][0] is None:
        placed.pop()
    names = tuple("" if value is None else sys.intern(f"input_{i}") for i, (value, _) in enumerate(placed))
    return names, {name: tensors.as_mapping(*entry) for name, entry in zip(names, placed) if name}


def _written_shape(tensor: Any) -> tuple[Any, ...] | None:
    """None where the description does not show it."""
    if isinstance(tensor, Map):
        for key, order in (("shape", 1), ("shape_whcn", -1)):
            if isinstance(tensor.get(key), Seq):
                return tuple(tensor[key][::order])
        tensor = tensor.get("data")
    try:
        return tensors.read_values(tensor, None)[1]
    except InputError:
        return None


def _is_one_tensor(golden: Seq, op: Op | None, given: Named) -> bool:
    """Where [[1, 2], [3, 4]] may be one output or two, it is one if it looks like the first input."""
    if op and (op.least_outputs != 1 or len(op.output_names) == 1):
        return False
    own, first = _written_shape(golden), _written_shape(next(iter(given.values()), None))
    return own is not None and first is not None and (own == first if op else len(own) == len(first))


def _positional_goldens(golden: Any, op: Op | None, where: Where, whole: bool) -> tuple[tuple[str, ...], Named, bool]:
    """The node's output names, the goldens' descriptions, and whether a list of one list was read as one tensor."""
    least = op.least_outputs if op else 1
    if isinstance(golden, str):
        outputs = ("output_*",) if least is None else tuple(f"output_{i}" for i in range(least))
        return outputs, dict.fromkeys(outputs, _word(golden, where)), False
    most = len(op.output_names) if op and least is not None else None
    by_position = isinstance(golden, Seq) and not whole and _is_list_of_tensors(golden, least, most)
    items = [(value, golden.at(i)) for i, value in enumerate(golden)] if by_position else [(golden, where)]
    if op and least is not None and most is not None and not least <= len(items) <= most:
        problem = f"{op.name} gives {op.outputs.replace(' ', ', ')}, but golden lists {len(items)}"
        raise InputError(f"{problem}; list each output, with null for one that is not checked", where)
    outputs = tuple(f"output_{i}" for i in range(len(items)))
    wanted = {name: tensors.as_mapping(*item) for name, item in zip(outputs, items) if item[0] is not None}
    return outputs, wanted, not by_position and isinstance(golden, Seq) and len(golden) == 1


def _word(golden: str, where: Where) -> Map:
    if golden.lower() not in WORDS:
        raise InputError(f"golden cannot be {show(golden)}; {suggest(golden, (*WORDS, 'rejected'))}", where)
    return tensors.as_mapping(golden, where)


def _listed_runs(golden: Any) -> tuple[tuple[str, int], ...]:
    entries = golden.items() if isinstance(golden, Map) else ()
    return tuple((name, len(value)) for name, value in entries if _is_listed_run(name, value))


def _is_listed_run(name: str, value: Any) -> bool:
    return name.endswith("*") and isinstance(value, Seq) and not name.startswith("x-")


def _is_list_of_tensors(golden: Seq, least: int | None, most: int | None) -> bool:
    """Tells a list by position from one tensor's bare data."""
    if any(isinstance(item, Map) or (isinstance(item, str) and item.lower() in WORDS) for item in golden):
        return True
    if len(golden) < 2 or (most is not None and len(golden) > most):
        return False
    return len(golden) == least or any(item is None or isinstance(item, Seq) for item in golden)


def _named(node: Any, key: str, where: Where) -> Named:
    """A graph's inputs or goldens. `name*` with a list stands for name0, name1 and so on."""
    if node is None:
        return {}
    if not isinstance(node, Map):
        raise InputError(f"a graph's {key} is a mapping by name, as in {key}: {{x: ...}}", where)
    named: Named = {}
    for name, value in node.items():
        entries = [(name, value, node.at(name))]
        if _is_listed_run(name, value):
            entries = [(f"{name[:-1]}{i}", item, value.at(i)) for i, item in enumerate(value)]
        for each, item, at in entries:
            if each in named:
                raise InputError(f"'{each}' is given twice, by name and in a run; keep one", at)
            if item is not None and not each.startswith("x-"):
                named[each] = tensors.as_mapping(item, at)
    return named
