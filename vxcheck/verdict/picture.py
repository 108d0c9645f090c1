"""What the HTML report draws of a failing output, as a little plain data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import mismatches
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Stats

KEPT = 2000
"""Failures of one run that keep their pictures."""
_LARGEST = 1 << 24
_SAMPLE = 1 << 16
_MAP, _WINDOW, _BINS = (24, 48), (6, 8), 16


def picture(actual: Tensor, expected: Expected, stats: Stats) -> dict[str, Any] | None:
    """None where there are no elements to show, or too many to hold a mask of."""
    if not stats.worst or actual.data.size > _LARGEST or actual.type[:2] != expected.value.type[:2]:
        return None
    missed = mismatches(actual, expected)
    with np.errstate(all="ignore"):
        return {
            "maps": _maps(missed),
            "histogram": _histogram(actual.data, expected),
            "window": _window(actual.data, expected.value.data, missed, stats.worst[0].index),
        }


def _maps(missed: Array) -> list[dict[str, Any]]:
    """The share of failing elements over the last two axes, and over the others; 0 to 9, and never 0 for some."""
    rank = missed.ndim
    cube = missed.reshape((1,) * (4 - rank) + missed.shape) if rank < 4 else missed.reshape(-1, *missed.shape[-3:])
    views = {"the last two axes" if rank > 1 else "the elements": cube.mean((0, 1))}
    if cube.shape[0] * cube.shape[1] > 1:
        views["the axes before them" if rank > 3 else "axis 0"] = cube.mean((2, 3))
    maps = []
    for title, shares in views.items():
        extent = list(shares.shape)
        for axis, most in enumerate(_MAP):
            starts = np.arange(0, extent[axis], -(-extent[axis] // most))
            sizes = np.diff(starts, append=extent[axis])
            shares = np.add.reduceat(shares, starts, axis) / np.expand_dims(sizes, 1 - axis)
        digits = np.clip(np.ceil(shares * 9), 0, 9).astype(np.uint8) + np.uint8(ord("0"))
        maps.append({"title": title, "extent": extent, "rows": [row.tobytes().decode() for row in digits]})
    return maps


def _histogram(got: Array, expected: Expected) -> dict[str, Any]:
    """Of got - want in stored values, over an even sample of the elements that count."""
    want = expected.value.data
    sample = slice(None, None, (got.size // _SAMPLE) | 1)
    errors = got.flat[sample].astype(np.float64) - want.flat[sample].astype(np.float64)
    kept = np.abs(errors) < 1e300
    if expected.counted is not None:
        kept &= np.broadcast_to(expected.counted, want.shape).flat[sample]
    errors = errors[kept]
    reach, bins = float(np.abs(errors).max(initial=0)) or 1.0, _BINS + 1
    if not expected.value.dtype.is_float and reach <= _BINS / 2:
        bins = 2 * int(reach) + 1
    # The bins are centred on their labels, with 0 in the middle.
    places = np.rint(errors / reach * (bins // 2)).astype(np.intp) + bins // 2
    return {"reach": reach, "counts": np.bincount(places, minlength=bins).tolist()}


def _window(got: Array, want: Array, missed: Array, worst: list[int]) -> dict[str, Any]:
    """The neighbours of the worst element."""
    shown = _WINDOW[2 - min(got.ndim, 2) :]
    lead = worst[: got.ndim - len(shown)]
    sides = zip(worst[len(lead) :], got.shape[len(lead) :], shown)
    starts = [max(0, min(at - size // 2, length - size)) for at, length, size in sides]
    box: tuple[Any, ...] = (*lead, *(slice(start, start + size) for start, size in zip(starts, shown)))

    def cells(array: Array) -> list[list[str]]:
        rows = Tensor(np.atleast_2d(array[box])).real().tolist()
        return [[str(int(x)) if not isinstance(x, float) else _short(x, array) for x in row] for row in rows]

    marks = np.atleast_2d(missed[box]).astype(int).tolist()
    return {"origin": [*lead, *starts], "got": cells(got), "want": cells(want), "missed": marks}


def _short(value: float, array: Array) -> str:
    """The fewest digits that tell a value from its neighbours."""
    return str(array.dtype.type(value)) if array.itemsize >= 4 or not math.isfinite(value) else f"{value:.5g}"
