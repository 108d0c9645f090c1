"""The generators for wide magnitudes, points of overflow, limits and runs."""

import numpy as np
import pytest

from vxcheck.spec.recipe import Iota, Recipe
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import FLOAT32, INT8
from vxcheck.tensor.generate import Random, generate
from vxcheck.tensor.tensor import Tensor

KINDS = ("magnitudes", "overflows", "limits", "runs")


@pytest.mark.parametrize("kind", KINDS)
def test_values_keep_to_the_type_and_the_stated_range(kind):
    for dtype in dtypes.ALL:
        assert generate(Random(kind), 1, dtype, (0, 2)).shape == (0, 2)
        values = Tensor(generate(Random(kind), 1, dtype, (3, 200))).real()
        assert np.isfinite(values.astype(float)).all()
    for dtype, low, high in ((FLOAT32, -3, 100), (FLOAT32, 1e-5, 2), (INT8, -100, -7), (INT8, 0, 0)):
        values = generate(Random(kind, low, high), 2, dtype, (20_000,))
        assert np.float32(low) <= values.min() and values.max() <= high


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("magnitudes", [4, -1, -128, -97, 51, -5, -12, -124, -128, -3]),
        ("overflows", [-46, 83, -102, -17, 90, -83, 87, 6, 40, 17]),
        ("limits", [-128, 127, -128, -128, -128, -128, 127, 127, -128, 127]),
        ("runs", [-38] * 5 + [-60] * 5),
    ],
)
def test_the_stream_never_changes(kind, values):
    """Frozen goldens depend on it."""
    assert generate(Random(kind), 5, INT8, (10,)).tolist() == values


def test_magnitudes_fill_every_octave_alike():
    exponents = np.frexp(generate(Random("magnitudes"), 3, FLOAT32, (100_000,)))[1]
    counts = np.bincount(exponents + 125)
    assert len(counts) == 254 and counts.min() > 300 and counts.max() < 500


def test_a_shuffled_iota_holds_each_value_once():
    values = Recipe(Iota(-128, 1, shuffled=True), INT8, (256,)).make().data
    assert sorted(values) == list(range(-128, 128)) and 100 < (np.diff(values.astype(int)) > 0).sum() < 156
