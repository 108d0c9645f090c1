"""What two tensors alone say about a failure."""

from __future__ import annotations

import numpy as np

from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose import noise, values
from vxcheck.verdict.diagnose.cause import Cause, Rank
from vxcheck.verdict.diagnose.elements import Elements
from vxcheck.verdict.diagnose.lines import lines
from vxcheck.verdict.diagnose.moves import moves, other_shape
from vxcheck.verdict.diagnose.places import places
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Stats

WHOLE_IN_DIFF = 1 << 14
WHOLE_IN_RUN = 1 << 20
"""Outputs of more elements than these are sampled. A match is always checked on every element."""


def sample_of(actual: Tensor, expected: Expected, stats: Stats | None, most: int) -> Elements | None:
    """None if the two cannot be compared element by element, or no error is in sight."""
    if actual.type[:2] != expected.value.type[:2] or expected.source == "any" or not actual.data.size:
        return None
    sample = Elements(actual, expected, most, [each.index for each in stats.worst] if stats else [])
    return sample if sample.count else None


def patterns(sample: Elements, windowed: bool | None = None, sums: bool | None = None) -> list[Cause]:
    """`windowed` and `sums` say whether the op reads past an image's edges and adds many terms; None if not known."""
    averages = list(noise.systematic(sample))
    rules = [cause for cause in averages if cause.kind == "rounding"]
    # Zeros fit every narrow type, and are what many values wrap to.
    rules += [*values.precision(sample), *values.saturation(sample)] if sample.got.any() else []
    if not any(cause.standing is Rank.RULE for cause in rules):
        rules[:0] = [cause.doubted(not sample.conclusive) for cause in (*lines(sample), *moves(sample))]
    rules += (cause for cause in averages if cause.rank is Rank.RULE)
    # A region of small errors is only where they happen to pass their limits.
    regions = () if sample.only_as_a_whole and sample.dtype.is_float else places(sample, windowed)
    sorts = [*values.nonfinite(sample), *values.constant(sample), *values.rounding(sample)]
    others = [*regions, *sorts, *noise.imprecise(sample, sums), *(each for each in averages if each.rank > Rank.RULE)]
    found = [(cause, False) for cause in rules] + [(cause, True) for cause in others]
    return [cause._replace(text=cause.text + sample.caveat(exclusive)) for cause, exclusive in found]


def reshaped(actual: Tensor, expected: Expected, most: int) -> list[Cause]:
    """For an output of the right dtype and size in another shape."""
    want = expected.value
    if actual.dtype is not want.dtype or actual.shape == want.shape or expected.source == "any":
        return []
    if not 0 < actual.data.size == want.data.size:
        return []
    sample = Elements(want, expected, most)
    sample.wrong, sample.count = np.ones(sample.got.size, bool), sample.got.size
    if sample.dtype.is_float and sample.dtype.bits >= 32 and expected.accepted is None:
        sample.room = sample.room + sample.rounding_noise
    found = other_shape(sample, actual.data) if sample.count else ()
    return [cause._replace(text=cause.text + sample.caveat()) for cause in found]
