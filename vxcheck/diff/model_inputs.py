"""A model's inputs, from among the dumps."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from vxcheck import formats
from vxcheck.diff.device import as_operand, differs_in_form, read_held
from vxcheck.diff.form import Form
from vxcheck.diff.hints import layouts_by_shape
from vxcheck.diff.listing import Dump, Listing
from vxcheck.diff.pairing import Pair, Rule, pair_up
from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.formats.header import Shape
from vxcheck.importers.network import Input, Network
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor, TensorType


def named(network: Network, name: str, dtype: DType | None) -> Dump:
    """A tensor of the model, to be paired as a golden would be. Its key is its name in the network."""
    own = network.own_name(name)
    return Dump(str(network.path), name, own, own, name, dtype)


def read_inputs(
    network: Network, dumps: Listing, form: Form, rules: Sequence[Rule], note: Callable[[str], None]
) -> list[Pair]:
    """Put each input's dump in the network's values. Returns the pairs that were used."""
    wanted = {named(network, each.name, each.dtype): each for each in network.inputs}
    own = [rule for rule in rules if any(rule.golden in (tensor.id, tensor.key) for tensor in wanted)]
    pairs = [pair for pair in pair_up(dumps, Listing(list(wanted)), form, own, whole=True).pairs if pair.golden]
    errors = []
    for dump, tensor, stated, _ in pairs:
        assert tensor
        if dump is None:
            remedy = "save it beside the other dumps under that name, or pair it in a --map file"
            errors.append(InputError(f"no dump is named for its input '{tensor.id}'; {remedy}", Where(tensor.path)))
            continue
        try:
            network.values[wanted[tensor].name] = _read(dump, wanted[tensor], stated, note)
        except InputError as error:
            errors.append(error.at(Where(str(dump))))
    if errors:
        raise InputErrors(errors)
    return pairs


def _read(dump: Dump, wanted: Input, form: Form, note: Callable[[str], None]) -> Tensor:
    type_ = TensorType(wanted.dtype, _filled(wanted, None), wanted.quant)
    is_flat = not (formats.describe(dump.path, dump.key)[1] or dump.shape or form.shape)
    if type_.shape is None and is_flat:
        count = read_held(dump, type_, form._replace(layout=None), lambda text: None).data.size
        type_ = type_._replace(shape=_filled(wanted, count))
    elif type_.shape is None and form.layout and form.layout.blocks:
        type_ = type_._replace(shape=_filled(wanted, None, 1))
    held = read_held(dump, type_, form, note)
    if not wanted.fits(held.shape):
        shape = _filled(wanted, held.data.size)
        if shape is None or not differs_in_form(held.shape, shape):
            causes = [finding.text for finding in layouts_by_shape(held.shape, shape or ())]
            remedy = causes[0] if causes else "give its --layout, or its shape in a --map file"
            raise InputError(f"has shape {list(held.shape)}, but the model's input has {wanted.shown()}; {remedy}")
        held = Tensor(held.data.reshape(shape), held.quant)
    if (tensor := as_operand(held, type_)) is None:
        raise InputError(f"holds {held.dtype}, but the model's input is {wanted.dtype}; save it so, or give its quant")
    return tensor


def _filled(wanted: Input, count: int | None, batch: int | None = None) -> Shape | None:
    """The input's shape, where `count` values settle its open axes. Of two open axes, a first is a batch of 1."""
    if wanted.dims is None:
        return None
    sizes = [dim if isinstance(dim, int) else None for dim in wanted.dims]
    if sizes and sizes[0] is None and (batch or sizes.count(None) > 1):
        sizes[0] = 1
    known = math.prod(size for size in sizes if size is not None)
    if None in sizes and (sizes.count(None) > 1 or count is None or not known or count % known):
        return None
    shape = tuple((count or 0) // known if size is None else size for size in sizes)
    return shape if count in (None, math.prod(shape)) else None
