"""Variants with the value of a real attribute, such as a scale, that fits the output best."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from vxcheck.tensor.dtypes import Array
from vxcheck.verdict.diagnose.attention import attends, head_size
from vxcheck.verdict.diagnose.elements import gather, wide
from vxcheck.verdict.diagnose.observation import BOUND_WORK, Budget, Observation
from vxcheck.verdict.diagnose.variant import FaultSite, Variant

_STEPS = 5
_FEWEST = 16
"""With fewer values than this, one free parameter could fit them by chance."""


def _fit(failure: Observation, site: FaultSite, name: str, start: float) -> float | None:
    """Least squares by Gauss-Newton steps."""
    sample = failure.sample
    assert sample

    def predicted(value: float) -> Array:
        changed = Variant("", "", partial(site.with_attrs, {name: value})).evaluate()
        tensor = changed.values[failure.name].tensor() if changed else None
        return (
            wide(gather(tensor.data, sample.shape, sample.flat))
            if tensor and tensor.shape == sample.shape
            else sample.want
        )

    value = start
    for _ in range(_STEPS):
        # The finite-difference step is large, so that the output's rounding does not swamp it.
        here, step = predicted(value), (value or start) / 16
        slope = (predicted(value + step) - here) / step
        usable = np.isfinite(slope) & np.isfinite(sample.got)
        if not slope[usable].any():
            return None
        value += float(slope[usable] @ (sample.got - here)[usable] / (slope[usable] @ slope[usable]))
    return value if np.isfinite(value) and value != start else None


def fitted(failure: Observation, budget: Budget) -> Iterator[Variant]:
    if failure.sample is None or failure.sample.count < _FEWEST:
        return
    for site in failure.sites[:4]:
        attrs = site.attrs | ({"scale": site.attrs["scale"] or head_size(site) ** -0.5} if attends(site) else {})
        for name, start in attrs.items():
            can_fit = isinstance(start, float) and start and budget.afford(2 * _STEPS, BOUND_WORK)
            if can_fit and (value := _fit(failure, site, name, start)) is not None:
                text, build = f"{name}={value:.4g} (not {start:.4g})", partial(site.with_attrs, {name: value})
                yield site.variant("attribute", text, build, key=name)._replace(family="fitted")
