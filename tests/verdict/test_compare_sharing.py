"""Large mapped files are compared on several threads, which drop the pages that they have read."""

import numpy as np
import pytest

from vxcheck.tensor import tiles
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected


@pytest.mark.parametrize("mode", ["r", "c"])
def test_a_map_keeps_its_values(tmp_path, mode):
    golden = np.zeros(tiles.TILE * 70, np.int8)
    np.save(tmp_path / "a.npy", np.append(golden[1:], np.int8(3)))
    actual = np.load(tmp_path / "a.npy", mmap_mode=mode)
    if mode == "c":
        actual[5] = golden[5] = 7  # in memory alone, so dropping the page would lose it
    for _ in range(2):
        stats = compare(Tensor(actual), Expected(Tensor(golden)))
        assert (stats.mismatched, stats.worst[0].index) == (1, [golden.size - 1])
