"""The inputs that a model is run on: the user's files, or seeded random values that the model can take."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vxcheck import formats, limits
from vxcheck.errors import InputError, Where, suggest
from vxcheck.importers.network import Input
from vxcheck.spec.recipe import check_size
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import BOOL, Array
from vxcheck.tensor.generate import Random, generate, seed_of
from vxcheck.tensor.tensor import Tensor, TensorType

_IMAGE_SIDE, _LENGTH = 224, 32


class Samples(NamedTuple):
    """What the user asked for."""

    files: Sequence[str] = ()
    """Each is NAME=FILE, an archive whose members have the inputs' names, or the file of the only input."""
    sizes: Sequence[str] = ()
    """Each is DIMENSION=N, or INPUT=N,N,... for a whole shape."""
    seed: int = 0


class InputData(NamedTuple):
    tensor: Tensor
    source: str


def make_samples(inputs: Sequence[Input], asked: Samples) -> dict[str, InputData]:
    by_name = {each.name: each for each in inputs}
    sizes, shapes = _sizes(asked.sizes, by_name)
    samples = {}
    for name, (path, key) in _files(asked.files, by_name).items():
        wanted = by_name[name]
        tensor = _read(wanted, path, key, shapes.get(name) or _shape(wanted, sizes))
        if shapes.setdefault(name, tensor.shape) != tensor.shape:
            raise InputError(f"has shape {list(tensor.shape)}, not that of --dim {name}; drop one", Where(path))
        samples[name] = InputData(tensor, f"from {os.path.basename(path)}")
    for name, shape in shapes.items():
        for dim, size in zip(by_name[name].dims or (), shape):
            if isinstance(dim, str) and _is_name(dim) and sizes.setdefault(dim, size) != size:
                raise InputError(f"the dimension '{dim}' is both {sizes[dim]} and, in '{name}', {size}; give one size")
    step = _decoder_step(inputs, sizes, shapes)
    for name, wanted in by_name.items():
        if name not in samples:
            if (made := shapes.get(name) or _shape(wanted, sizes)) is None:
                raise InputError(f"the model states no shape for '{name}'; give --dim {name}=N,N,... or --input")
            samples[name] = (step and _for_decoder(wanted, made, step)) or _invented(wanted, made, asked.seed)
    return {name: samples[name] for name in by_name}


class _DecoderStep(NamedTuple):
    """How many tokens a decoder has in its cache, and how many with the new ones."""

    past: int
    total: int


def _is_decoders(wanted: Input, word: str) -> bool:
    return word in wanted.name.lower() and not re.search("encoder|cross", wanted.name.lower())


def _decoder_step(
    inputs: Sequence[Input], sizes: dict[str, int], shapes: dict[str, tuple[int, ...]]
) -> _DecoderStep | None:
    """For a model with a cache, settle the sizes that must agree: the cache, the new tokens and the mask over both."""
    cache = next((each for each in inputs if _is_decoders(each, "past") and len(each.dims or ()) >= 3), None)
    tokens = next((each for each in inputs if re.search("input_ids|embeds|tokens", each.name) and each.dims), None)
    if not (cache and cache.dims and tokens and tokens.dims and len(tokens.dims) > 1):
        return None
    # The cache's length is its last dynamic axis that is not the first.
    axis = next((i for i in range(len(cache.dims) - 1, 0, -1) if isinstance(cache.dims[i], str)), None)
    if axis is None:
        return None
    if isinstance(new := tokens.dims[1], str) and _is_name(new):
        # Many exports take only one new token once there is a past.
        sizes.setdefault(new, 1)
    if isinstance(old := cache.dims[axis], str) and _is_name(old):
        sizes.setdefault(old, _LENGTH)
    for each in inputs:
        if each.name not in shapes and each.dims and (shape := _shape(each, sizes)):
            if each is tokens and new == "":
                shapes[each.name] = (shape[0], 1, *shape[2:])
            elif _is_decoders(each, "past") and each.dims[axis : axis + 1] == ("",):
                shapes[each.name] = (*shape[:axis], _LENGTH, *shape[axis + 1 :])
    past, count = ((shapes.get(x.name) or _shape(x, sizes) or ())[i] for x, i in ((cache, axis), (tokens, 1)))
    for each in inputs:
        if _is_decoders(each, "mask") and each.name not in shapes and each.dims and isinstance(each.dims[-1], str):
            length = sizes.get(each.dims[-1], past + count) if each.dims[-1] not in (new, old) else past + count
            shapes[each.name] = (*(_shape(each, sizes) or ())[:-1], length)
        elif "position" in each.name and each.name not in shapes and each.dims and each.dims[-1] == "":
            shapes[each.name] = (*(_shape(each, sizes) or ())[:-1], count)
    return _DecoderStep(past, past + count)


def _for_decoder(wanted: Input, shape: tuple[int, ...], step: _DecoderStep) -> InputData | None:
    """The inputs whose values must agree with the cache's length."""
    values: Array | int
    if _is_decoders(wanted, "position") and wanted.dtype.is_integer and shape:
        values, words = step.past + np.arange(shape[-1]), f"counting up from {step.past}"
    else:
        fixed = {"use_cache": step.past > 0, "seqlens": step.total - 1, "total_seq": step.total, "past_seq": step.past}
        fixed |= {} if wanted.dtype.is_float and "attention" not in wanted.name else {"mask": 1}
        if (word := next((word for word in fixed if _is_decoders(wanted, word)), None)) is None:
            return None
        values, words = fixed[word], f"all {fixed[word]:d}"
    check_size(shape, wanted.dtype)
    return InputData(Tensor(np.broadcast_to(values, shape).astype(wanted.dtype.numpy, order="C")), words)


def stand_in(name: str, type_: TensorType, seed: int) -> Tensor:
    """Random values of a type. Plain integers are 0 or 1, which are valid wherever they may be used as indices."""
    dtype, shape, quant = type_
    assert shape is not None
    check_size(shape, dtype)
    is_image = quant is not None or dtype.bits == 8
    random = Random("normal") if dtype.is_float else Random() if is_image else Random(low=0, high=1)
    return Tensor(generate(random, seed_of(seed, name), dtype, shape), quant)


def _invented(wanted: Input, shape: tuple[int, ...], seed: int) -> InputData:
    name, dtype = wanted.name.lower(), wanted.dtype
    check_size(shape, dtype)
    if len(shape) > limits.RANK:
        raise InputError(f"the input '{wanted.name}' has {len(shape)} axes; the limit is {limits.RANK}")
    if wanted.sizes and shape == (len(wanted.sizes),):
        return InputData(Tensor(np.array(wanted.sizes).astype(dtype.numpy)), "the sizes that the model states")
    places = np.broadcast_to(np.arange(shape[-1]) if shape else 0, shape)
    if "mask" in name and not wanted.quant and (not dtype.is_float or "attention" in name):
        # A padded end, so that the layers which apply the mask have something to do.
        kept = shape[-1] - shape[-1] // 8 if shape else 1
        return InputData(Tensor(np.asarray(places < kept).astype(dtype.numpy)), "ones, then an eighth of padding")
    if dtype.is_integer and not wanted.quant:
        if "position" in name:
            return InputData(Tensor(np.asarray(places % (wanted.rows or dtype.max)).astype(dtype.numpy)), "counting up")
        if wanted.rows:
            random = Random(low=0, high=min(wanted.rows - 1, dtype.max))
            data = generate(random, seed_of(seed, wanted.name), dtype, shape)
            return InputData(Tensor(data), f"random, below {wanted.rows:,}")
        if "len" in name:
            return InputData(Tensor(np.full(shape, min(_LENGTH, dtype.max), dtype.numpy)), f"all {_LENGTH}")
    return InputData(stand_in(wanted.name, TensorType(dtype, shape, wanted.quant), seed), "random")


def _shape(wanted: Input, sizes: Mapping[str, int]) -> tuple[int, ...] | None:
    if wanted.dims is None:
        return None
    return tuple(_size(dim, axis, len(wanted.dims), sizes) for axis, dim in enumerate(wanted.dims))


def _size(dim: int | str, axis: int, rank: int, sizes: Mapping[str, int]) -> int:
    if isinstance(dim, int):
        return dim
    if dim in sizes:
        return sizes[dim]
    if dim.isdecimal():
        return int(dim)
    if "+" in dim:
        # As in "past_sequence_length + 1".
        parts = [part.strip() for part in dim.split("+")]
        return sum(_size(part, axis, rank, sizes) for part in parts)
    name = dim.lower()
    if "seq" in name or "len" in name:
        return _LENGTH
    if "batch" in name or (axis == 0 and (rank > 1 or not name)):
        return 1
    return 3 if "channel" in name else _IMAGE_SIDE if rank == 4 else _LENGTH


def _sizes(options: Sequence[str], inputs: Mapping[str, Input]) -> tuple[dict[str, int], dict[str, tuple[int, ...]]]:
    """Sizes by the name of a dimension, and shapes by the name of an input."""
    named = [dim for each in inputs.values() for dim in each.dims or () if isinstance(dim, str) and _is_name(dim)]
    dimensions = dict.fromkeys(part.strip() for dim in named for part in (dim, *dim.split("+")))
    sizes, shapes = {}, {}
    for option in options:
        name, _, text = option.rpartition("=")
        words = text.replace("x", ",").split(",")
        if not name or not all(word.strip().isdecimal() and len(word) < 19 for word in words):
            raise InputError(f"--dim cannot be '{option}'; write DIMENSION=N, or INPUT=N,N,... for a whole shape")
        numbers = tuple(map(int, words))
        if name in dimensions and len(numbers) == 1:
            sizes[name] = numbers[0]
        elif name not in inputs:
            raise InputError(f"the model has no dimension or input '{name}'; {suggest(name, [*dimensions, *inputs])}")
        elif not inputs[name].fits(numbers):
            raise InputError(f"'{name}' has shape {inputs[name].shown()}, not {list(numbers)}; keep its fixed sizes")
        else:
            shapes[name] = numbers
    return sizes, shapes


def _is_name(dim: str) -> bool:
    return bool(dim) and not dim.isdecimal()


def _files(options: Sequence[str], inputs: Mapping[str, Input]) -> dict[str, tuple[str, str | None]]:
    """The path and archive member of each input that has a file."""
    found: dict[str, tuple[str, str | None]] = {}
    for option in options:
        for name, place in _named(option, inputs):
            if name not in inputs:
                raise InputError(f"--input {option}: the model has no input '{name}'; {suggest(name, inputs)}")
            if name in found:
                raise InputError(f"the input '{name}' is given twice; keep one")
            found[name] = place
    return found


def _named(option: str, inputs: Mapping[str, Input]) -> list[tuple[str, tuple[str, str | None]]]:
    if "=" in option and not os.path.exists(option):
        name = next((name for name in inputs if option.startswith(f"{name}=")), option.partition("=")[0])
        path = option[len(name) + 1 :]
        archive, _, key = path.rpartition("#")
        if formats.is_archive(archive) and not os.path.exists(path):
            return [(name, (archive, key))]
        return [(name, (path, name if name in formats.members(path) else None))]
    members = formats.members(option)
    if len(inputs) == 1 and len(members) <= 1:
        return [(name, (option, None)) for name in inputs]
    if not members:
        raise InputError(f"--input {option} does not say which input it is; write NAME={option}: {suggest('', inputs)}")
    return [(member, (option, member)) for member in members]


def _read(wanted: Input, path: str, key: str | None, default: tuple[int, ...] | None) -> Tensor:
    dtype, shape = formats.describe(path, key)
    # A raw dump or a text file says nothing of itself, so it is taken to be what the model wants.
    data = formats.read(path, key, None if dtype else wanted.dtype, default if shape is None else None)
    if not wanted.fits(data.shape) and wanted.fits((1, *data.shape)):
        data = data[None]
    if not wanted.fits(data.shape):
        problem = f"has shape {list(data.shape)}, but the input '{wanted.name}' has {wanted.shown()}"
        raise InputError(f"{problem}; save it in that shape", Where(path))
    return Tensor(_converted(data, wanted, path), wanted.quant)


def _converted(data: Array, wanted: Input, path: str) -> Array:
    found, dtype = dtypes.of(data.dtype), wanted.dtype
    if found is dtype:
        return data
    real = Tensor(data).real()
    if found.is_float and wanted.quant:
        return dtype.store(wanted.quant.quantise(real, dtype))
    if dtype.is_float:
        return dtype.store(real.astype(np.float64))
    whole = found is BOOL or (real == np.rint(real)).all()
    if not whole or (real.size and not dtype.min <= real.min().item() <= real.max().item() <= dtype.max):
        problem = f"holds {found} values that do not fit the {dtype} input '{wanted.name}'"
        raise InputError(f"{problem}; save it as {dtype}", Where(path))
    return dtype.store(real.astype(dtype.wide))
