"""What two tensors alone say about a failure."""

from __future__ import annotations

import numpy as np

from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose import values
from vxcheck.verdict.diagnose.cause import Cause, Rank
from vxcheck.verdict.diagnose.lines import lines
from vxcheck.verdict.diagnose.moves import moves, other_shape
from vxcheck.verdict.diagnose.places import places
from vxcheck.verdict.diagnose.sample import Elements
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.result import Stats


def sample_of(actual: Tensor, expected: Expected, stats: Stats | None, most: int) -> Elements | None:
    """None if the two cannot be compared element by element, or no error is in sight."""
    if actual.type[:2] != expected.value.type[:2] or expected.source == "any" or not actual.data.size:
        return None
    sample = Elements(actual, expected, most, [each.index for each in stats.worst] if stats else [])
    return sample if sample.count else None


def patterns(sample: Elements, windowed: bool | None = None) -> list[Cause]:
    # Zeros fit every narrow type, and are what many values wrap to.
    rules = [*values.precision(sample), *values.saturation(sample)] if sample.got.any() else []
    if not any(cause.rank is Rank.RULE for cause in rules):
        fitted = [*lines(sample), *moves(sample)]
        rules[:0] = fitted if not fitted or sample.telling else [cause.doubted() for cause in fitted]
    sorts = [*values.nonfinite(sample), *values.blank(sample), *values.rounding(sample)]
    found = [(cause, False) for cause in rules] + [(cause, True) for cause in (*places(sample, windowed), *sorts)]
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
