"""Which large comparisons may fork: a caller's own process may hold a GPU or locks, and `diff`'s does not."""

import numpy as np
import pytest

from vxcheck import formats
from vxcheck.tensor import forking, tiles
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected


@pytest.mark.parametrize(("mapped", "safe"), [(True, True), (True, False), (False, True)])
def test_only_a_mapped_file_is_shared_out_by_forking(tmp_path, monkeypatch, mapped, safe):
    golden, forks = np.zeros(tiles.TILE * 70, np.int8), []
    np.save(tmp_path / "a.npy", np.append(golden[1:], np.int8(3)))
    actual = (
        formats.find(tmp_path / "a.npy").load(formats.Request(None, None, True))
        if mapped
        else np.load(tmp_path / "a.npy")
    )
    monkeypatch.setattr(forking, "can_fork", lambda: safe)
    monkeypatch.setattr(forking, "forked_map", lambda work, items: forks.append(1) or map(work, items))
    stats = compare(Tensor(actual), Expected(Tensor(golden)))
    assert (stats.mismatched, stats.worst[0].index, bool(forks)) == (1, [golden.size - 1], mapped and safe)
