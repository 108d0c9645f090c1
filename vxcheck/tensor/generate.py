"""Random tensors with the same bits on every platform and NumPy version.

The stream is SplitMix64, and only integer arithmetic and IEEE addition and multiplication touch it.
"""

from __future__ import annotations

import hashlib
import math
from typing import NamedTuple

import numpy as np

from vxcheck.tensor import tiles
from vxcheck.tensor.dtypes import BOOL, Array, DType
from vxcheck.tensor.quant import Quant, saturate

KINDS = ("uniform", "normal", "edges", "magnitudes", "overflows", "limits", "runs")
_OVERFLOWS = (
    *(5.545, 11.09, 44.36, 88.72, 354.9, 709.8),  # exp(2x) and exp(x), in float16, float32 and float64
    *(9.704, 16.64, 87.34, 103.3, 708.4, 744.4),  # exp(-x) becomes subnormal, and then zero
    *(40.3, 255.9, 6.98e12, 1.845e19, 1.341e154),  # cubes and squares
    *(2.0**bits for bits in (7, 8, 11, 15, 16, 23, 24, 31, 32, 53, 63)),  # integer types, and floats' whole numbers
    *(448.0, 65504.0, 3.4e38),  # the largest float8, float16 and float32
)
_BLOCK = 1 << 15
"""Values drawn at once, so that the temporaries stay in cache."""
_OCTAVES = 20
"""How far `magnitudes` reach below the larger end of a stated range that holds zero."""
_GAMMA, _MIX_1, _MIX_2 = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_STEPS = np.arange(_BLOCK, dtype=np.uint64) * _GAMMA
_11, _27, _30, _31 = (np.uint64(n) for n in (11, 27, 30, 31))


class Random(NamedTuple):
    """A distribution of stored values. `low` and `high` are inclusive."""

    kind: str = "uniform"
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    std: float | None = None
    seed: int | None = None


def seed_of(*parts: object) -> int:
    text = "\0".join(map(str, parts)).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


def words(seed: int, count: int, start: int = 0) -> Array:
    """Words `start` to `start + count` of the stream."""
    steps = _STEPS[:count] if count <= _STEPS.size else np.arange(count, dtype=np.uint64) * _GAMMA
    return _mixed(steps + np.uint64((seed + (start + 1) * int(_GAMMA)) % (1 << 64)))


def _mixed(z: Array) -> Array:
    z ^= z >> _30
    z *= _MIX_1
    z ^= z >> _27
    z *= _MIX_2
    z ^= z >> _31
    return z


def generate(random: Random, seed: int, dtype: DType, shape: tuple[int, ...], quant: Quant | None = None) -> Array:
    """Stored values drawn from `random`."""
    count = math.prod(shape)
    if random.kind == "edges":
        return _edges(random, seed, dtype, shape, quant)
    if random.kind == "runs":
        return in_runs(generate(random._replace(kind="uniform"), seed, dtype, shape), seed)
    draw = _uniform if dtype is BOOL else _DRAWS[random.kind]

    def block(start: int) -> Array:
        drawn = draw(random, seed, dtype, min(count - start, _BLOCK), start)
        return drawn if dtype.native else dtype.store(drawn)

    if count <= _BLOCK:
        return block(0).astype(dtype.numpy).reshape(shape)
    out, starts = np.empty(count, dtype.numpy), range(0, count, _BLOCK)

    def fill(start: int) -> None:
        out[start : start + _BLOCK] = block(start)

    tiles.keep_heap()
    for _ in (tiles.on_all_cores if len(starts) > 4 else map)(fill, starts):
        pass
    return out.reshape(shape)


def limits(random: Random, dtype: DType) -> tuple[float, float]:
    """The range of a uniform draw: -1 to 1 for floats and the whole type for integers, unless stated."""
    low, high = (max(-1.0, dtype.min), 1.0) if dtype.is_float else (dtype.min, dtype.max)
    return low if random.low is None else random.low, high if random.high is None else random.high


def _unit(bits: Array) -> Array:
    return (bits >> _11).view(np.int64) * 2.0**-53


def _uniform(random: Random, seed: int, dtype: DType, count: int, start: int) -> Array:
    bits = words(seed, count, start)
    low, high = limits(random, dtype)
    if dtype.is_float:
        unit = _unit(bits)
        return low + (high - low) * unit if math.isfinite(high - low) else low * (1 - unit) + high * unit
    span = int(high) - int(low) + 1
    if span < 1 << 64:
        bits %= np.uint64(span)
    return (bits + np.uint64(int(low) % (1 << 64))).astype(dtype.wide)


def _normal(random: Random, seed: int, dtype: DType, count: int, start: int) -> Array:
    # A sum of twelve uniforms: log and cos, which an exact method needs, differ between maths libraries.
    # Each value takes four words: the twelve 16-bit fields of three, and the last for the low bits.
    states = np.arange(4 * start, 4 * (start + count), 4, dtype=np.uint64) * _GAMMA
    bits = _mixed(states + (np.arange(1, 5, dtype=np.uint64) * _GAMMA + np.uint64(seed))[:, None])
    a, b, c = bits[:3].view(np.uint32)
    # A pair of fields counts its upper one 65,536 times, and the product adds a word's lower half to its upper.
    halves = (a + b + c) - ((a >> 16) + (b >> 16) + (c >> 16)) * np.uint32(0xFFFF)
    fields = (halves.view(np.uint64) * np.uint64(0x100000001) >> np.uint64(32)).view(np.int64)
    z = (fields + _unit(bits[3]) + 5.5) * 2.0**-16 - 6
    mean, std = (0.0, 1.0) if dtype.is_float else ((dtype.min + dtype.max + 1) / 2, (dtype.max - dtype.min) / 8)
    x = (mean if random.mean is None else random.mean) + (std if random.std is None else random.std) * z
    return _within(x, *_clamp(random, dtype), dtype)


def _magnitudes(random: Random, seed: int, dtype: DType, count: int, start: int) -> Array:
    """Every power of two is as likely as any other, and so is each sign that the range allows."""
    bits = words(seed, 2 * count, 2 * start).reshape(count, 2)
    low, high = _clamp(random, dtype)
    most, least = max(-low, high), max(low, -high)
    if least <= 0:
        is_stated = most < dtype.max
        least = 1 if dtype.is_integer else max(most / 2**_OCTAVES if is_stated else 0, dtype.tiny)
    first, last = (math.frexp(size)[1] - 1 for size in (min(least, most), most))
    exponents = first + (bits[:, 0] >> _31) % np.uint64(last - first + 1) * 1.0
    negative = (bits[:, 0] & np.uint64(1)).astype(bool) if low < 0 < high else low < 0
    sizes = np.ldexp(1 + (bits[:, 1] >> np.uint64(12)) * 2.0**-52, exponents.astype(np.int32))
    return _within(np.where(negative, -sizes, sizes), low, high, dtype)


def _overflows(random: Random, seed: int, dtype: DType, count: int, start: int) -> Array:
    """Within a sixteenth of a point where some step of a kernel overflows, on either side of it."""
    bits = words(seed, 2 * count, 2 * start).reshape(count, 2)
    low, high = _clamp(random, dtype)
    points = np.array([x for size in _OVERFLOWS for x in (size, -size) if low <= x <= high] or [low, high], np.float64)
    with np.errstate(over="ignore"):
        near = points[bits[:, 0] % np.uint64(points.size)] * (1 + (_unit(bits[:, 1]) - 0.5) / 8)
    return _within(near, low, high, dtype)


def _limits(random: Random, seed: int, dtype: DType, count: int, start: int) -> Array:
    return np.array(_clamp(random, dtype), dtype.wide)[words(seed, count, start) >> np.uint64(63)]


def _within(x: Array, low: float, high: float, dtype: DType) -> Array:
    x = np.clip(x, float(low), float(high))
    return x if dtype.is_float else saturate(np.rint(x), dtype)


def in_runs(data: Array, seed: int) -> Array:
    """`data` with most values replaced by the one before, in runs of about half a row."""
    length = max(data.shape[-1] // 2, 4) if data.ndim else 1
    starts = words(seed ^ 1, data.size) % np.uint64(length) == 0
    return data.reshape(-1)[np.maximum.accumulate(np.where(starts, np.arange(data.size), 0))].reshape(data.shape)


_DRAWS = {"uniform": _uniform, "normal": _normal, "magnitudes": _magnitudes, "overflows": _overflows, "limits": _limits}


def _clamp(random: Random, dtype: DType) -> tuple[float, float]:
    return dtype.min if random.low is None else random.low, dtype.max if random.high is None else random.high


def edge_values(dtype: DType, zero: int = 0) -> list[float]:
    """Limits, zeros, subnormals and ties. Infinities and NaN are left to typed data.

    An odd multiple of a power of two is a tie under the next scale up. Integers count those from their zero point.
    """
    if dtype.is_float:
        least, step = dtype.tiny * 2.0**-dtype.fraction, 2.0**-dtype.fraction
        sizes = [0.0, 1.0, 0.5, 1.5, 2.5, 3.5, 1 + step, 1 - step / 2, least, dtype.tiny - least, dtype.tiny, dtype.max]
        sizes += [3.0, *(odd / 2**shift for shift in (2, 3, 4, 8) for odd in (1, 3))]
        return [sign * size for size in sizes for sign in (1, -1)]
    offsets = [odd << shift for shift in range(7) for odd in (1, 3, 5)] + [128, 384, 1 << 15, 3 << 15]
    ties = (zero + sign * offset for offset in offsets for sign in (1, -1))
    return [dtype.min, dtype.max, dtype.min + 1, dtype.max - 1, 0, zero, *ties]


def _edges(random: Random, seed: int, dtype: DType, shape: tuple[int, ...], quant: Quant | None) -> Array:
    low, high = _clamp(random, dtype)
    zeros = np.broadcast_to(quant.broadcast(shape)[1] if quant else 0, shape).ravel()
    out = np.empty(zeros.size, dtype.numpy)
    order = np.argsort(zeros, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(zeros[order])) + 1) if zeros.size else ():
        values = [low, high, *(x for x in edge_values(dtype, int(zeros[places[0]])) if low <= x <= high)]
        # A dictionary would take -0.0 for 0.0.
        pool = dtype.store(np.array(values if dtype.is_float else list(dict.fromkeys(values)), dtype.wide))
        # A shuffled cycle, so that a tensor with room for every edge holds every edge.
        shuffled = np.argsort(words(seed, max(places.size, pool.size), int(places[0])), kind="stable")
        out[places] = pool[shuffled[: places.size] % pool.size]
    return out.reshape(shape)
