"""How a dump's axes lie in its file: in another order, and perhaps cut into padded blocks."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from vxcheck.errors import InputError
from vxcheck.formats.header import Shape
from vxcheck.tensor.dtypes import Array

_CHANNELS_FIRST = "ncdhw"
_VENDORS_BLOCKS = (
    (r"(nd?)c1(hw)c[02]", r"\1c\2?c"),  # Rockchip's NC1HWC2 and Ascend's NC1HWC0
    (r"nc(\d+)(d?hw)\1", r"nc\2\1c"),  # MNN's NC4HW4
    (r"(n?cd?hw)(\d+)", r"\1\2c"),  # TensorRT's CHW32
)


class Layout(NamedTuple):
    """Each side's axes, a letter each, slowest first."""

    actual: str
    golden: str
    blocks: tuple[tuple[str, int], ...] = ()
    """The axes that ACTUAL splits, and the size of a block; 0 if its shape says. The blocks are its fastest axes."""

    @property
    def to_golden(self) -> tuple[int, ...]:
        return tuple(map(self.actual.index, self.golden))

    @property
    def to_actual(self) -> tuple[int, ...]:
        return tuple(map(self.golden.index, self.actual))

    def sized(self, stored: Shape | None) -> Layout | None:
        """With the size of each block, if that is stated or `stored` shows it."""
        if all(size for _, size in self.blocks):
            return self
        if stored is None or len(stored) != len(self.actual) + 1 or not stored[-1]:
            return None
        return self._replace(blocks=((self.blocks[0][0], stored[-1]),))

    def stored_shape(self, golden: Shape) -> Shape:
        """ACTUAL's shape in its file, padding included."""
        sizes, lengths = dict(self.blocks), dict(zip(self.golden, golden))
        return (*(-(-lengths[letter] // sizes.get(letter, 1)) for letter in self.actual), *sizes.values())

    def unblocked(self, stored: Array, golden: Shape) -> Array:
        """The values without blocks or padding, with their axes still in ACTUAL's order."""
        shape, letters = self.stored_shape(golden), [*self.actual, *dict(self.blocks)]
        parts = [[axis for axis, each in enumerate(letters) if each == letter] for letter in self.actual]
        gathered = stored.reshape(shape).transpose([axis for part in parts for axis in part])
        padded = gathered.reshape([math.prod(shape[axis] for axis in part) for part in parts])
        return padded[tuple(slice(golden[axis]) for axis in self.to_actual)]


def parse_layout(text: str) -> Layout:
    """From `nhwc`, `nchw:nhwc` or, with blocks as oneDNN writes them, `nchw8c`."""
    actual, _, golden = text.strip().lower().partition(":")
    if {actual, golden} & {"whcn", "cwhn"}:
        raise InputError("a layout is written slowest axis first; TIM-VX's whcn is nchw here, and its cwhn is nhwc")
    for pattern, spelling in _VENDORS_BLOCKS:
        if named := re.fullmatch(pattern, actual):
            actual = named.expand(spelling)
    found = re.fullmatch(r"([a-z]+)(\?c|(?:[1-9]\d{0,5}[a-z])*)", actual)
    actual, inner = found.groups() if found else ("", "")
    blocks = tuple((letter, int(size or 0)) for size, letter in re.findall(r"(\d*)([a-z])", inner))
    golden = golden or "".join(letter for letter in _CHANNELS_FIRST if letter in actual)
    is_each_once = len(set(actual)) == len(actual) and len(dict(blocks).keys() & set(actual)) == len(blocks)
    if not actual or sorted(actual) != sorted(golden) or not is_each_once:
        raise InputError(
            f"cannot read the layout {text!r}; give the actual dump's axes, as nhwc or, in blocks, nchw8c, "
            "or both sides', as nchw:nhwc"
        )
    return Layout(actual, golden, blocks)
