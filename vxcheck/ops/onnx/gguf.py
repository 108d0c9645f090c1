"""The block formats of GGUF, as ONNX's DequantizePacked specifies them.

Each decoder takes an array with one block a row, and works in float32, whose roundings the formats prescribe.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import allocatable, shaped
from vxcheck.ir.signature import Ints
from vxcheck.ir.value import Typed
from vxcheck.ops.onnx.packing import Bytes, bits_error
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, UINT8, Array, DType

_NONLINEAR = np.array([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], np.int8)
_DOUBLED_FP4 = np.array([0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12], np.int8)


@cache
def _codebook(name: str) -> Array:
    """Its rows. The file writes each as digits that index its list of levels."""
    book = json.loads(Path(__file__).with_name("gguf_codebooks.json").read_bytes())[name]
    digits = np.array([list(map(int, row)) for row in " ".join(book["rows"]).split()])
    return np.array(book["levels"], np.float32)[digits]


def _field(b: Array, start: int, kind: str, count: int = 1) -> Array:
    return np.ascontiguousarray(b[:, start : start + count * int(kind[1])]).view("<" + kind)


def _half(b: Array, start: int = 0) -> Array:
    return _field(b, start, "f2").astype(np.float32)


def _split(words: Array, bits: int, run: int = 1, count: int | None = None) -> Array:
    """The `bits`-wide fields of each run of words: the lowest field of all its words, then the next, and so on."""
    shifts = (np.arange(count or 8 * words.itemsize // bits) * bits).astype(words.dtype)
    fields = words.reshape(len(words), -1, 1, run) >> shifts[:, None] & (1 << bits) - 1
    return fields.reshape(len(words), -1).astype(np.int16)


def _scaled(scales: Array, codes: Array, minima: Array | None = None) -> Array:
    """Each run of codes times its scale, less its minimum."""
    values = scales[..., None] * codes.reshape(*scales.shape, -1).astype(np.float32)
    return (values if minima is None else values - minima[..., None]).reshape(len(codes), -1)


def _five_bits(b: Array, start: int) -> Array:
    return _split(b[:, start + 4 :], 4, 16) | _split(b[:, start : start + 4], 1) << 4


def _q2_k(b: Array) -> Array:
    return _scaled(_half(b, 80) * (b[:, :16] & 15), _split(b[:, 16:80], 2, 32), _half(b, 82) * (b[:, :16] >> 4))


def _q3_k(b: Array) -> Array:
    scales = (_split(b[:, 96:104], 4, 8) | _split(b[:, 104:108], 2, 4) << 4) - 32
    return _scaled(_half(b, 108) * scales, (_split(b[:, 32:96], 2, 32) | _split(b[:, :32], 1, 32) << 2) - 4)


def _six_bit_scaled(b: Array, codes: Array) -> Array:
    first, second, third = b[:, 4:8], b[:, 8:12], b[:, 12:16]
    scales = np.hstack([first & 63, third & 15 | first >> 6 << 4])
    minima = np.hstack([second & 63, third >> 4 | second >> 6 << 4])
    return _scaled(_half(b) * scales, codes, _half(b, 2) * minima)


def _q6_k(b: Array) -> Array:
    codes = _split(b[:, :128], 4, 64) | _split(b[:, 128:192], 2, 32) << 4
    return _scaled(_half(b, 208) * _field(b, 192, "i1", 16), codes - 32)


def _iq4_xs(b: Array) -> Array:
    scales = (_split(b[:, 4:8], 4) | _split(b[:, 2:4], 2) << 4) - 32
    return _scaled(_half(b) * scales, _NONLINEAR[_split(b[:, 8:], 4, 16)])


def _tq1_0(b: Array) -> Array:
    # A byte is a fraction in base 3: multiplying by 3, and wrapping, brings up its next digit.
    runs = (b[:, :32], 5), (b[:, 32:48], 5), (b[:, 48:52], 4)
    fractions = np.hstack([run * np.uint8(3**place) for run, count in runs for place in range(count)])
    return _scaled(_half(b, 52), (fractions.astype(np.int16) * 3 >> 8) - 1)


def _mxfp4(b: Array) -> Array:
    return _scaled(np.ldexp(np.float32(1), b[:, :1].astype(np.int32) - 128), _DOUBLED_FP4[_split(b[:, 1:], 4, 16)])


def _nvfp4(b: Array) -> Array:
    exponent, fraction = b[:, :4].astype(np.int32) >> 3 & 15, b[:, :4] & 7
    scales = np.ldexp((fraction + 8 * (exponent > 0)).astype(np.float32), np.maximum(exponent, 1) - 11)
    return _scaled(scales * (b[:, :4] != 127), _DOUBLED_FP4[_split(b[:, 4:], 4, 8)])


def _with_parity(seven: Array) -> Array:
    return (seven | (np.bitwise_count(seven) & 1) << 7).astype(np.uint8)


def _signed_rows(scales: Array, book: str, rows: Array, signs: Array) -> Array:
    """Codebook rows, times their scales, negated where the bytes of `signs` have a bit set."""
    return np.asarray(_scaled(scales, _codebook(book)[rows]) * (1 - 2 * _split(signs, 1)))


def _nibble_scales(b: Array, nibbles: Array, factor: float) -> Array:
    return np.asarray(_half(b) * (nibbles.astype(np.float32) + 0.5) * factor)


def _word_scaled_rows(b: Array, book: str, rows: Array, words: Array, factor: float) -> Array:
    """Each 32-bit word holds four sets of seven signs, and a scale in its top four bits."""
    return _signed_rows(_nibble_scales(b, words >> 28, factor), book, rows, _with_parity(_split(words, 7)))


def _iq2_xxs(b: Array) -> Array:
    rows = b[:, 2:].reshape(-1, 8, 8)[..., :4]
    return _word_scaled_rows(b, "iq2_xxs", rows, _field(b, 2, "u4", 16)[:, 1::2], 0.25)


def _iq2_xs(b: Array) -> Array:
    words = _field(b, 2, "u2", 32)
    return _signed_rows(_nibble_scales(b, _split(b[:, 66:], 4), 0.25), "iq2_xs", words & 511, _with_parity(words >> 9))


def _iq2_s(b: Array) -> Array:
    rows = b[:, 2:34] | _split(b[:, 66:74], 2) << 8
    return _signed_rows(_nibble_scales(b, _split(b[:, 74:], 4), 0.25), "iq2_s", rows, b[:, 34:66])


def _iq3_s(b: Array) -> Array:
    rows = b[:, 2:66] | _split(b[:, 66:74], 1) << 8
    return _signed_rows(_half(b) * (2 * _split(b[:, 106:], 4) + 1), "iq3_s", rows, b[:, 74:106])


def _shifted_rows(scale: Array, local: Array, rows: Array, lowered: Array) -> Array:
    """Ternary rows, each moved up or down by an eighth."""
    values = _codebook("iq1_s")[rows] + np.where(lowered, np.float32(-0.125), np.float32(0.125))[..., None]
    return _scaled(scale * (2 * local.astype(np.int16) + 1), values)


def _iq1_s(b: Array) -> Array:
    words = _field(b, 34, "u2", 8)
    rows = b[:, 2:34] | _split(words, 3, count=4) << 8
    return _shifted_rows(_half(b), words >> 12 & 7, rows, (words >> 15).repeat(4, 1))


def _iq1_m(b: Array) -> Array:
    words, nibbles = _field(b, 48, "u2", 4), _split(b[:, 32:48], 4)
    # The block's scale is spread over the top four bits of the four words.
    scale = (words >> 12 << np.arange(0, 16, 4)).sum(1, keepdims=True).astype(np.uint16).view(np.float16)
    rows = b[:, :32] | (nibbles & 7) << 8
    return _shifted_rows(scale.astype(np.float32), _split(words, 3, count=4), rows, nibbles >> 3)


class _Format(NamedTuple):
    elements: int
    size: int
    decode: Callable[[Array], Array]


_FORMATS = {
    "gguf:q4_0": _Format(32, 18, lambda b: _scaled(_half(b), _split(b[:, 2:], 4, 16) - 8)),
    "gguf:q4_1": _Format(32, 20, lambda b: _scaled(_half(b), _split(b[:, 4:], 4, 16), -_half(b, 2))),
    "gguf:q5_0": _Format(32, 22, lambda b: _scaled(_half(b), _five_bits(b, 2) - 16)),
    "gguf:q5_1": _Format(32, 24, lambda b: _scaled(_half(b), _five_bits(b, 4), -_half(b, 2))),
    "gguf:q8_0": _Format(32, 34, lambda b: _scaled(_half(b), _field(b, 2, "i1", 32))),
    "gguf:q8_1": _Format(32, 36, lambda b: _scaled(_half(b), _field(b, 4, "i1", 32))),
    "gguf:q2_k": _Format(256, 84, _q2_k),
    "gguf:q3_k": _Format(256, 110, _q3_k),
    "gguf:q4_k": _Format(256, 144, lambda b: _six_bit_scaled(b, _split(b[:, 16:], 4, 32))),
    "gguf:q5_k": _Format(
        256, 176, lambda b: _six_bit_scaled(b, _split(b[:, 48:], 4, 32) | _split(b[:, 16:48], 1, 32) << 4)
    ),
    "gguf:q6_k": _Format(256, 210, _q6_k),
    "gguf:q8_k": _Format(256, 292, lambda b: _scaled(_field(b, 0, "f4"), _field(b, 4, "i1", 256))),
    "gguf:iq2_xxs": _Format(256, 66, _iq2_xxs),
    "gguf:iq2_xs": _Format(256, 74, _iq2_xs),
    "gguf:iq3_xxs": _Format(
        256, 98, lambda b: _word_scaled_rows(b, "iq3_xxs", b[:, 2:66], _field(b, 66, "u4", 8), 0.5)
    ),
    "gguf:iq1_s": _Format(256, 50, _iq1_s),
    "gguf:iq4_nl": _Format(32, 18, lambda b: _scaled(_half(b), _NONLINEAR[_split(b[:, 2:], 4, 16)])),
    "gguf:iq3_s": _Format(256, 110, _iq3_s),
    "gguf:iq2_s": _Format(256, 82, _iq2_s),
    "gguf:iq4_xs": _Format(256, 136, _iq4_xs),
    "gguf:iq1_m": _Format(256, 56, _iq1_m),
    "gguf:tq1_0": _Format(256, 54, _tq1_0),
    "gguf:tq2_0": _Format(256, 66, lambda b: _scaled(_half(b, 64), _split(b[:, :64], 2, 32) - 1)),
    "gguf:mxfp4": _Format(32, 17, _mxfp4),
    "gguf:nvfp4": _Format(64, 36, _nvfp4),
    "gguf:q1_0": _Format(128, 18, lambda b: _scaled(_half(b), 2 * _split(b[:, 2:], 1) - 1)),
    "gguf:q2_0": _Format(64, 18, lambda b: _scaled(_half(b), _split(b[:, 2:], 2) - 1)),
}
FormatName = Literal[
    "gguf:q4_0", "gguf:q4_1", "gguf:q5_0", "gguf:q5_1", "gguf:q8_0", "gguf:q8_1", "gguf:q2_k", "gguf:q3_k", "gguf:q4_k",
    "gguf:q5_k", "gguf:q6_k", "gguf:q8_k", "gguf:iq2_xxs", "gguf:iq2_xs", "gguf:iq3_xxs", "gguf:iq1_s", "gguf:iq4_nl",
    "gguf:iq3_s", "gguf:iq2_s", "gguf:iq4_xs", "gguf:iq1_m", "gguf:tq1_0", "gguf:tq2_0", "gguf:mxfp4", "gguf:nvfp4",
    "gguf:q1_0", "gguf:q2_0",
]  # fmt: skip


def _draw_packed(d: Draw) -> Sample:
    attrs = d.options("format")
    elements, size, _ = _FORMATS[attrs["format"]]
    rows, blocks = d.shape(0, 2, 3, empty=True), d.size(2)
    attrs |= {"shape": [*rows, blocks * elements], "output_dtype": d.choice((None, FLOAT16, BFLOAT16, FLOAT64))}
    return Sample([d.tensor([math.prod(rows) * blocks * size], UINT8, 0, 255)], attrs)


@op(error=bits_error, draw=_draw_packed, since=29, outputs="y", stored=True)
def DequantizePacked(x: Bytes, *, format: FormatName, output_dtype: DType = FLOAT32, shape: Ints) -> Typed:
    """Decodes the bytes of a tensor in one of GGUF's block formats, in float32, and converts the result once."""
    elements, size, decode = _FORMATS[format]
    require(shape and shape[-1] % elements == 0, f"shape must end in a multiple of {elements}, not be {list(shape)}")
    require(
        output_dtype.is_float and output_dtype.bits >= 16,
        f"output_dtype must be a float type of 16 bits or more, not {output_dtype}",
    )
    blocks = math.prod(allocatable(shape)) // elements
    shaped(x, f"x, for {blocks} blocks of {format},", blocks * size)
    values = decode(x.reshape(blocks, size)) if blocks else np.zeros(0)
    return Typed(values.astype(np.float64).reshape(shape), output_dtype)
