"""Loading a dump and its golden. What one file does not say of dtype and shape, the user or the other file does."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from vxcheck import formats
from vxcheck.diff.form import Form
from vxcheck.diff.layout import Layout
from vxcheck.diff.listing import Dump
from vxcheck.errors import InputError, Where
from vxcheck.formats.header import Request, Shape, TensorHeader
from vxcheck.tensor import dtypes, tiles
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, INT32, Array, DType

# Reading a file of this many bytes takes far longer than starting a thread.
_WORTH_SHARING = 1 << 20
_COMPRESSED = ("npz", "images")


class _Side:
    def __init__(self, dump: Dump, entry: TensorHeader | None = None) -> None:
        self.dump, self.entry = dump, entry or formats.find(dump.path, dump.key)
        self.format = formats.format_of(dump.path)
        self.named_shape = dump.shape
        self.dtype, self.shape = self.entry.dtype, self.named_shape if self.entry.shape is None else self.entry.shape

    def load(self, hex: bool) -> tuple[Array, list[str]]:
        """The values, and what the reader skipped."""
        notes: list[str] = []
        return self.entry.load(formats.Request(self.dtype, self.shape, True, hex, notes.append)), notes


def _both(got: _Side, want: _Side, hex: bool) -> Iterator[tuple[Array, list[str]]]:
    """Compressed formats load side by side, since zlib and Pillow let threads run."""
    work, sides = partial(_Side.load, hex=hex), (got, want)
    if got.format in _COMPRESSED and want.format in _COMPRESSED and math.prod(got.shape or ()) >= _WORTH_SHARING // 8:
        return tiles.on_all_cores(work, sides)
    return map(work, sides)


def load(actual: Dump, golden: Dump, form: Form, note: Callable[[str], None]) -> tuple[Array, Array, Layout | None]:
    """Both arrays in the golden's layout, perhaps as views of their files, and the layout if it applied."""
    if not (formats.format_of(actual.path) or formats.format_of(golden.path)):
        return formats.read_as_bytes(actual.path), formats.read_as_bytes(golden.path), None
    return _load(_Side(actual), _Side(golden), form, note)


def load_like(
    dump: Dump, dtype: DType | None, shape: Shape | None, form: Form, note: Callable[[str], None]
) -> tuple[Array, Layout | None]:
    """A dump, as if its golden had that dtype and shape. A file that states its own keeps them."""
    blank = np.broadcast_to(np.zeros((), (dtype or FLOAT32).numpy), shape or ())
    like = _Side(Dump("", None, "", ""), TensorHeader(dtype, shape, lambda request: blank))
    got, _, layout = _load(_Side(dump), like, form, note)
    return np.require(got, got.dtype.newbyteorder("=") if not got.dtype.isnative else None, ["C", "A"]), layout


def _load(got: _Side, want: _Side, form: Form, note: Callable[[str], None]) -> tuple[Array, Array, Layout | None]:
    if form.layout and form.layout.blocks:
        form = _settle_blocks(got, want, form, form.layout)
    _settle_shapes(got, want, form)
    _settle_dtypes(got, want, form)
    (a, skipped_a), (b, skipped_b) = _both(got, want, form.hex)
    if skipped_a or skipped_b:
        for text in (*(f"{got.dump}: {each}" for each in skipped_a), *(f"{want.dump}: {each}" for each in skipped_b)):
            note(text)
    if got.dtype is None or want.dtype is None:
        a, b = _type_text(a, got, b, want, form)
    layout = form.layout if form.layout and a.ndim == len(form.layout.actual) else None
    a = a.transpose(layout.to_golden) if layout else a
    return *_reshaped(a, got, b, want), layout


def _settle_blocks(got: _Side, want: _Side, form: Form, layout: Layout) -> Form:
    """Have the dump read without its blocks and padding. Returns what then remains to be said of it."""
    rank, own = len(layout.golden), got.shape or form.shape
    # The padding hides the true size, so it comes from the golden or from --shape.
    if want.shape is None and form.shape is not None and len(form.shape) == rank:
        want.shape, own = form.shape, got.shape
    if (shape := want.shape) is None:
        raise InputError("states no shape, which a layout in blocks needs; give --shape", Where(str(want.dump)))
    if len(shape) != rank:
        return form._replace(layout=None)
    own = got.shape if own == shape else own
    if (sized := layout.sized(own)) is None and own is None:
        remedy = "give the layout as nchw8c or nchw16c"
        raise InputError(f"states no shape, and so not the size of its blocks; {remedy}", Where(str(got.dump)))
    if sized is None or (own == shape and math.prod(sized.stored_shape(shape)) != math.prod(shape)):
        return form._replace(layout=None, shape=None)
    stored, read = sized.stored_shape(shape), got.entry.load
    if own is not None and (own != stored if len(own) == len(stored) else math.prod(own) != math.prod(stored)):
        problem = f"has shape {list(own)}, but {list(shape)} in these blocks has {list(stored)}; check the layout"
        raise InputError(problem, Where(str(got.dump)))

    def unblocked(request: Request) -> Array:
        return sized.unblocked(read(request._replace(shape=own or stored)), shape)

    got.shape = tuple(shape[axis] for axis in layout.to_actual)
    got.entry = TensorHeader(got.entry.dtype, got.shape, unblocked)
    return form._replace(shape=None)


def _settle_shapes(got: _Side, want: _Side, form: Form) -> None:
    if form.shape is None and got.shape is not None and want.shape is not None:
        return

    def turned(shape: Shape | None, to_golden: bool) -> Shape | None:
        if shape is None or form.layout is None or len(shape) != len(form.layout.actual):
            return shape
        return tuple(shape[axis] for axis in (form.layout.to_golden if to_golden else form.layout.to_actual))

    if form.shape is not None:
        # The golden's own shape is as plain a thing to type as the dump's.
        stated = turned(form.shape, False) if form.shape == want.shape else form.shape
        got.shape = stated
        if want.entry.shape is None or len(want.entry.shape) == 1:
            want.shape = turned(stated, True)
    if got.shape is None:
        got.shape = turned(want.shape, False)
    elif want.shape is None:
        want.shape = turned(got.shape, True)


def _settle_dtypes(got: _Side, want: _Side, form: Form) -> None:
    for side in (got, want) if form.dtype and not form.dtype.native else ():
        # Types that NumPy lacks are often saved as integers of their width.
        if side.dtype and side.dtype.is_integer and form.dtype and side.dtype.itemsize == form.dtype.itemsize:
            side.dtype = form.dtype
    if got.dtype and want.dtype:
        if form.dtype and form.dtype not in (got.dtype, want.dtype) and not form.quant:
            got.dtype = form.dtype  # for the reader to refuse
        return
    for side in (got, want):
        if side.dtype is None and side.dump.float32 and _may_be_float32(side, form):
            side.dtype = FLOAT32
    for side, other in ((got, want), (want, got)):
        # Under a quantisation, only the text itself shows whether it holds stored or real values.
        if side.dtype is None and not (form.quant and side.format == "text" and not _is_hex(side, form)):
            side.dtype = form.dtype or other.dtype


def _is_hex(side: _Side, form: Form) -> bool:
    from vxcheck.formats.text import holds_bit_patterns

    return form.hex or holds_bit_patterns(side.dump.path)


def _may_be_float32(side: _Side, form: Form) -> bool:
    """A stated dtype stands, unless it is that of a quantised tensor's integers and the size says float32."""
    if form.dtype and not form.quant:
        return False
    if side.shape is None:
        return form.dtype is None
    return os.path.getsize(side.dump.path) == 4 * math.prod(side.shape) and (not form.dtype or form.dtype.bits < 32)


def _type_text(a: Array, got: _Side, b: Array, want: _Side, form: Form) -> tuple[Array, Array]:
    """Give a dtype to text that was read without one: int64, or the float type that its digits show."""
    from vxcheck.formats import numerals

    def typed(array: Array, side: _Side, dtype: DType) -> Array:
        try:
            return array if side.dtype else numerals.stored_as(array, dtype)
        except InputError as error:
            raise error.at(Where(side.dump.path)) from None

    if form.quant:
        stored = next((each for each in (form.dtype, got.dtype, want.dtype) if each and each.is_integer), INT32)
        return (
            typed(a, got, FLOAT32 if a.dtype.kind == "f" else stored),
            typed(b, want, FLOAT32 if b.dtype.kind == "f" else stored),
        )
    if "f" not in (a.dtype.kind, b.dtype.kind):
        common = dtypes.UINT64 if "u" in (a.dtype.kind, b.dtype.kind) else dtypes.INT64
    else:
        single = (_printed_from_float32(a) or _printed_from_float32(b)) and _fits_float32(a) and _fits_float32(b)
        common = FLOAT32 if single else FLOAT64
    return typed(a, got, common), typed(b, want, common)


def _printed_from_float32(values: Array) -> bool:
    """Whether each of a sample is its nearest float32, rounded to some decimal place."""
    sample = values.ravel()[:: values.size // 4096 + 1].astype(np.float64)
    with np.errstate(all="ignore"):
        gap = np.abs(sample - sample.astype(np.float32))
        units = sample / 10.0 ** np.ceil(np.log10(1.999 * gap))
        return not (np.abs(units - np.rint(units)) > 1e-15 * np.abs(units)).any()


def _fits_float32(values: Array) -> bool:
    """Whether no value overflows or vanishes, and no integer is rounded."""
    with np.errstate(all="ignore"):
        narrow = values.astype(np.float32)
        if values.dtype.kind != "f":
            return bool((narrow == values).all())
        return not ((np.isinf(narrow) | (narrow == 0)) & (narrow != values)).any()


def _reshaped(a: Array, got: _Side, b: Array, want: _Side) -> tuple[Array, Array]:
    """Set aside differences of shape that only the formats make."""
    if a.shape != b.shape and a.size == b.size:
        padded = (_pads(got) or _pads(want)) and a.squeeze().shape == b.squeeze().shape
        if padded or (got.shape is None and a.ndim == 1):
            return a.reshape(b.shape), b
        if want.shape is None and b.ndim == 1:
            return a, b.reshape(a.shape)
    return a, b


def _pads(side: _Side) -> bool:
    """Vendors' tools add and drop axes of size 1, an image has none, and MATLAB has no vectors."""
    return side.named_shape is not None or side.format in ("images", "matlab")
