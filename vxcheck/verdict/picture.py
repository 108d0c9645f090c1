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
            "histogram": _histogram(actual.data, expected, missed),
            "window": _window(actual.data, expected.value.data, missed, stats.worst[0].index),
        }


def _maps(missed: Array) -> list[dict[str, Any]]:
    """Heat maps of failing elements, over the last two axes and over the others. A cell is 0 if none fails, to 9."""
    rank = missed.ndim
    cube = missed.reshape((1,) * (4 - rank) + missed.shape) if rank < 4 else missed.reshape(-1, *missed.shape[-3:])
    names = [f"axis {axis}" for axis in range(rank)]
    if rank > 4:
        names[: rank - 3] = [f"axes 0 to {rank - 4}"]
    names = [""] * (4 - len(names)) + names
    views = {"the last two axes" if rank > 1 else "the elements": (cube.mean((0, 1)), names[2:])}
    if cube.shape[0] * cube.shape[1] > 1:
        views["the axes before them" if rank > 3 else "axis 0"] = cube.mean((2, 3)), names[:2]
    maps = []
    for title, (shares, axes) in views.items():
        extent = list(shares.shape)
        for axis, most in enumerate(_MAP):
            starts = np.arange(0, extent[axis], -(-extent[axis] // most))
            sizes = np.diff(starts, append=extent[axis])
            shares = np.add.reduceat(shares, starts, axis) / np.expand_dims(sizes, 1 - axis)
        digits = np.clip(np.ceil(shares * 9), 0, 9).astype(np.uint8) + np.uint8(ord("0"))
        rows = [row.tobytes().decode() for row in digits]
        steps = [-(-length // most) for length, most in zip(extent, _MAP)]
        maps.append({"title": title, "extent": extent, "axes": axes, "steps": steps, "rows": rows})
    return maps


def _histogram(got: Array, expected: Expected, missed: Array) -> dict[str, Any]:
    """Of got - want in stored values. Failures are sampled apart from the rest, so that a single one still shows."""
    want = expected.value.data
    passed = ~missed if expected.counted is None else ~missed & expected.counted

    def errors(mask: Array) -> tuple[Array, int]:
        places = np.flatnonzero(mask)
        step = (places.size // _SAMPLE) | 1
        return got.flat[places[::step]].astype(np.float64) - want.flat[places[::step]].astype(np.float64), step

    (good, good_step), (bad, bad_step) = errors(passed), errors(missed)
    nonfinite = int(np.count_nonzero(~(np.abs(bad) < 1e300))) * bad_step
    good, bad = good[np.abs(good) < 1e300], bad[np.abs(bad) < 1e300]
    reach, bins = max(float(np.abs(each).max(initial=0)) for each in (good, bad)) or 1.0, _BINS + 1
    if not expected.value.dtype.is_float and reach <= _BINS / 2:
        bins = 2 * int(reach) + 1

    def counts(values: Array) -> Array:
        # The bins are centred on their labels, with 0 in the middle.
        return np.bincount(np.rint(values / reach * (bins // 2)).astype(np.intp) + bins // 2, minlength=bins)

    failed = counts(bad) * bad_step
    every = counts(good) * good_step + failed
    return {"reach": reach, "counts": every.tolist(), "failed": failed.tolist(), "nonfinite": nonfinite}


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
