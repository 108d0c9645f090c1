"""Reading a tensor's description in a spec."""

from __future__ import annotations

import itertools
import math
import operator
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from vxcheck import limits
from vxcheck.errors import InputError, InputErrors, Where, suggest
from vxcheck.ir.attributes import float32
from vxcheck.spec import recipe as recipes
from vxcheck.spec.document import Map, Seq
from vxcheck.spec.recipe import BadValue, Cycle, File, Iota, Recipe
from vxcheck.spec.scalars import not_a_number, show
from vxcheck.tensor import dtypes, generate
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.generate import Random
from vxcheck.tensor.quant import ROUNDINGS, Quant
from vxcheck.tensor.tensor import TensorType

T = TypeVar("T")
SOURCES = ("data", "file", "fill", "cycle", "iota", "random")
TYPE_KEYS = ("dtype", "shape", "shape_whcn", "quant")
INPUT_KEYS = (*TYPE_KEYS, *SOURCES, "key", "const")
GOLDEN_KEYS = (*TYPE_KEYS, *SOURCES, "key", "tolerance", "margin")
QUANT_KEYS = ("scale", "zero_point", "axis", "block", "fraction_bits", "rounding")


def field(node: Map, key: str, parse: Callable[[Any], T]) -> T | None:
    """The value of `key`, parsed, with any error placed on its line. None if it is absent or null."""
    try:
        return None if node.get(key) is None else parse(node[key])
    except InputErrors:
        raise
    except InputError as error:
        raise error.at(node.at(key)) from None


def mapping(node: Any, keys: tuple[str, ...], what: str) -> Map:
    if not isinstance(node, Map):
        raise InputError(f"{what} cannot be {show(node)}; write a mapping with keys among {', '.join(keys)}")
    if unknown := node.unknown(keys, what):
        raise InputErrors(unknown)
    return node


def number(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise InputError(
            f"{show(value)} is not finite; give a finite number" if type(value) in (int, float) else not_a_number(value)
        )
    return value


def integer(value: Any) -> int:
    if number(value) != int(value):
        raise InputError(f"{value} is not a whole number; give an integer")
    return int(value)


def word(value: Any, choices: tuple[str, ...], what: str) -> Any:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{what} cannot be {show(value)}; {suggest(value, choices)}")
    return value.lower()


def as_mapping(node: Any, where: Where) -> Map:
    """A bare list, number or word stands for {data: ...}."""
    if isinstance(node, Map):
        return node
    wrapped = Map(node.where if isinstance(node, Seq) else where)
    wrapped["data"] = node
    return wrapped


def read_type(node: Any) -> TensorType:
    node = mapping(node, TYPE_KEYS, "a type")
    dtype, shape = field(node, "dtype", dtypes.named), _shape(node)
    if dtype is None:
        raise InputError("a type needs a dtype; add one", node.where)
    _check_size(node, shape, dtype)
    return TensorType(dtype, shape, field(node, "quant", lambda q: _quant(q, dtype, shape, "shape_whcn" in node)))


def stated_dtype(node: Map, folder: str) -> DType | None:
    """The dtype that a tensor or its file gives."""
    dtype = field(node, "dtype", dtypes.named)
    return _describe(node, _file(node, folder))[0] if dtype is None and node.get("file") is not None else dtype


def read_recipe(node: Map, folder: str, default: DType | None) -> Recipe:
    """An input's recipe, or with no `default` dtype, a golden's."""
    mapping(node, GOLDEN_KEYS if default is None else INPUT_KEYS, "a tensor")
    given = [key for key in SOURCES if node.get(key) is not None]
    if len(given) != 1:
        found = " and ".join(given) or "no values"
        choices = ", ".join(SOURCES) + (", or data: reference, frozen or any" if default is None else "")
        raise InputError(f"this tensor has {found}; give one of {choices}", node.where)
    (key,) = given
    if "key" in node and key != "file":
        raise InputError("key picks a member of a file; add file, or remove key", node.at("key"))
    stated = stated_dtype(node, folder)
    dtype, shape = stated or default, _shape(node)
    _check_size(node, shape, dtype)
    source: Any
    if key == "file":
        source = _file(node, folder)
        shape = _file_shape(node, source, shape)
    elif key == "data" and default is None and isinstance(node[key], str) and node[key].isalpha():
        source = field(node, key, lambda text: word(text, recipes.WORDS, "a golden's data"))
    elif key == "data":
        source, shape = _data(node, dtype, shape)
    elif shape is None:
        raise InputError(f"{key} needs a shape; add shape: [...]", node.at(key))
    else:
        count = math.prod(shape)
        source = field(node, key, lambda value: _GENERATORS[key](value, dtype, count))
    if key == "file":
        _check_size(node, shape, dtype)
    const = _switch(node, "const")
    quant = field(node, "quant", lambda q: _quant(q, stated, shape, "shape_whcn" in node))
    if quant and quant.rounding and default is not None:
        # One anchor often serves inputs and outputs, and an input is never rounded.
        quant = Quant(quant.scale, quant.zero_point, quant.axis, quant.block)
    return Recipe(source, dtype, shape, quant, const, node.at(key))


def _check_size(node: Map, shape: tuple[int, ...] | None, dtype: DType | None) -> None:
    try:
        recipes.check_size(shape or (), dtype)
    except InputError as error:
        raise error.at(node.where) from None


def _shape(node: Map) -> tuple[int, ...] | None:
    def sizes(value: Any) -> tuple[int, ...]:
        if not isinstance(value, list) or len(value) > limits.RANK:
            raise InputError(f"a shape cannot be {show(value)}; write up to {limits.RANK} sizes, as in [2, 3]")
        if any(integer(size) < 0 for size in value):
            raise InputError(f"shape {list(value)} has a negative size; give every size")
        return tuple(map(int, value))

    if "shape" in node and "shape_whcn" in node:
        raise InputError("a tensor has shape or shape_whcn, not both; keep one", node.at("shape_whcn"))
    whcn = field(node, "shape_whcn", sizes)
    return field(node, "shape", sizes) if whcn is None else whcn[::-1]


def _file(node: Map, folder: str) -> File:
    path, key = node.text("file"), node.text("key") if node.get("key") is not None else None
    if "\0" in path:
        raise InputError(f"{path!r} is no file name; in double quotes a backslash is an escape", node.at("file"))
    if "#" in path and not os.path.exists(os.path.join(folder, path)):
        if key is not None:
            raise InputError("the member is given after # and by key; keep one", node.at("key"))
        path, _, key = path.partition("#")
    return File(os.path.join(folder, path), key)


def _describe(node: Map, file: File) -> tuple[DType | None, tuple[int, ...] | None]:
    from vxcheck import formats

    try:
        return formats.describe(file.path, file.key)
    except InputError as error:
        raise recipes.placed(error, node.at("file")) from None


def _file_shape(node: Map, file: File, shape: tuple[int, ...] | None) -> tuple[int, ...] | None:
    own = _describe(node, file)[1]
    if shape is not None and own is not None and math.prod(own) != math.prod(shape):
        raise InputError(f"the file has shape {list(own)}, not {list(shape)}; fix or remove shape", node.at("file"))
    return own if shape is None else shape


def _flatten(value: Any) -> tuple[list[Any], tuple[int, ...]]:
    level, shape = [value], []
    while level and isinstance(level[0], list):
        for row in level:
            if not isinstance(row, list) or len(row) != len(level[0]):
                found = f"a row of {len(row)}" if isinstance(row, list) else show(row)
                problem = f"found {found} among rows of {len(level[0])}"
                raise InputError(f"{problem}; make them equal, or write the data flat", getattr(row, "where", None))
        shape.append(len(level[0]))
        level = list(itertools.chain.from_iterable(level))
    if len(shape) > limits.RANK:
        raise InputError(f"the data has over {limits.RANK} axes; flatten it")
    return level, tuple(shape)


def _places(value: Any) -> Iterator[tuple[Seq, int]]:
    for index, item in enumerate(value):
        yield from _places(item) if isinstance(item, Seq) else [(value, index)]


def read_values(value: Any, dtype: DType | None) -> tuple[Cycle, tuple[int, ...]]:
    """A number or a list as flat values, and the shape of its nesting."""

    def read() -> tuple[Cycle, tuple[int, ...]]:
        flat, nested = _flatten(value)
        if dtype is None:
            recipes.check_numbers(flat, booleans=True)
        return Cycle(flat if dtype is None else recipes.stored(flat, dtype)), nested

    if not isinstance(value, Seq):
        return read()
    try:
        return value.read_once(dtype, read)
    except BadValue as error:
        row, index = next(itertools.islice(_places(value), error.index, None), (value, 0))
        raise InputError(f"value {error.index}: {error.message}", row.at(index)) from None


def _data(node: Map, dtype: DType | None, shape: tuple[int, ...] | None) -> tuple[Cycle, tuple[int, ...]]:
    try:
        cycle, nested = read_values(node["data"], dtype)
        if shape is None:
            return cycle, nested
        if (count := len(cycle.values)) != math.prod(shape):
            hint = "use fill for one value" if count == 1 else "fix the shape or the data"
            raise InputError(f"found {count} values, but the shape holds {math.prod(shape)}; {hint}")
        ends = [{1, *itertools.accumulate(sizes, operator.mul)} for sizes in (nested, shape)]
        if count and not ends[0] <= ends[1]:
            raise InputError(f"the data is nested as {list(nested)}, not as row-major {list(shape)}; write it flat")
    except InputError as error:
        raise error.at(node.at("data")) from None
    return cycle, shape


def _fill(value: Any, dtype: DType | None, count: int) -> Cycle:
    if isinstance(value, list):
        raise InputError("fill takes one value; use cycle for a list")
    return read_values(value, dtype)[0]


def _repeated(value: Any, dtype: DType | None, count: int) -> Cycle:
    if not isinstance(value, list) or not len((cycle := read_values(value, dtype)[0]).values):
        raise InputError("cycle takes a list of one or more values; use fill for one")
    return cycle


def _switch(node: Map, key: str) -> bool:
    if not isinstance(value := node.get(key, False), bool):
        raise InputError(f"{key} cannot be {show(value)}; write true or false", node.at(key))
    return value


def _iota(value: Any, dtype: DType | None, count: int) -> Iota:
    node = mapping(value, Iota._fields, "iota")
    stated = {key: parsed for key in ("start", "step") if (parsed := field(node, key, number)) is not None}
    iota = Iota(**stated, shuffled=_switch(node, "shuffled"))
    if not math.isfinite(iota.start + float(iota.step) * count):
        raise InputError("iota runs past the largest float; give a smaller step")
    if dtype:
        recipes.check_iota(iota, dtype, count)
    return iota


def _random(value: Any, dtype: DType | None, count: int) -> Random:
    if not isinstance(value, Map):
        return Random(word(value, generate.KINDS, "random"))
    node = mapping(value, Random._fields, "random")
    low, high, mean, std = (field(node, key, number) for key in ("low", "high", "mean", "std"))
    spread = mean is not None or std is not None
    kind = field(node, "kind", lambda text: word(text, generate.KINDS, "kind")) or ("normal" if spread else "uniform")
    if spread and kind != "normal":
        raise InputError(f"mean and std belong to kind: normal; give {kind} a low and a high")
    if std is not None and std < 0:
        raise InputError(f"std cannot be {std}; give 0 or more", node.at("std"))
    random = Random(kind, low, high, mean, std, field(node, "seed", integer))
    if dtype:
        recipes.stored([end for end in (low, high) if end is not None], dtype)
        low, high = generate.limits(random, dtype) if kind in ("uniform", "runs") else (low, high)
    if low is not None and high is not None and low > high:
        raise InputError(f"random runs from {low} to {high}, which is empty; give both low and high, in that order")
    return random


_GENERATORS: dict[str, Callable[[Any, DType | None, int], Any]] = {
    "fill": _fill,
    "cycle": _repeated,
    "iota": _iota,
    "random": _random,
}


def _quant(value: Any, dtype: DType | None, shape: tuple[int, ...] | None, whcn: bool) -> Quant:
    node = mapping(value, QUANT_KEYS, "quant")
    if dtype is None or not dtype.is_integer:
        raise InputError(f"quant needs an integer dtype, found {dtype or 'none'}; add one, such as dtype: int8")
    if ("scale" in node) == ("fraction_bits" in node) or ("fraction_bits" in node and "zero_point" in node):
        raise InputError("quant is {scale, zero_point} or {fraction_bits}; give one of the two")

    def scales(given: Any) -> tuple[float, ...]:
        found = tuple(float32(number(each)) for each in _flatten(given)[0])
        if not found or min(found) <= 0:
            raise InputError("a scale must be a float32 above 0; fix it")
        return found

    def powers(given: Any) -> tuple[float, ...]:
        return scales([2.0 ** -max(-200, min(integer(bits), 200)) for bits in _flatten(given)[0]])

    def zeros(given: Any) -> tuple[int, ...]:
        recipes.stored(flat := _flatten(given)[0], dtype)
        return tuple(map(int, flat))

    def cycled(given: Any) -> tuple[float, ...]:
        axis, listed = field(node, "axis", integer), mapping(given, ("cycle",), "scale").get("cycle", [])
        if shape is None or axis is None or not -len(shape) <= axis < len(shape) or node.get("block") is not None:
            raise InputError("a cycle of scales fills one axis; give the shape and one of its axes, and no block")
        return tuple(itertools.islice(itertools.cycle(scales(listed)), shape[::-1][axis] if whcn else shape[axis]))

    read = cycled if isinstance(node.get("scale"), Map) else scales
    scale = field(node, "scale", read) or field(node, "fraction_bits", powers) or scales([])
    zero_point = field(node, "zero_point", zeros) or (0,)
    axis, block = field(node, "axis", integer), field(node, "block", integer)
    if len(zero_point) not in (1, len(scale)):
        raise InputError(f"found {len(zero_point)} zero points for {len(scale)} scales; give one, or one for each")
    if axis is None and (len(scale) > 1 or block is not None):
        raise InputError("a list of scales needs the axis that it runs along; add axis")
    if block is not None and block < 1:
        raise InputError(f"block cannot be {block}; give 1 or more")
    if axis is not None and (shape is not None or axis < 0):
        if shape is None or not -len(shape) <= axis < len(shape):
            raise InputError(f"quant axis {axis} is not an axis of the shape; give the shape and one of its axes")
        axis = len(shape) - 1 - axis % len(shape) if whcn else axis % len(shape)
    quant = Quant(scale, zero_point, axis, block, field(node, "rounding", lambda r: word(r, ROUNDINGS, "rounding")))
    if shape is not None:
        quant.grid(shape)
    return quant
