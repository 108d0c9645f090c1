"""Sums in which a few terms dominate."""

import numpy as np


def test_a_serial_channels_last_kernel_passes_on_activations_with_outliers(check, tmp_path):
    """Trained layers have a few strong channels and edge filters, whose taps cancel on a smooth image."""
    random = np.random.default_rng(0)
    x = np.abs(random.normal(1, 0.05, (1, 128, 18, 18)) * random.lognormal(0, 2, (128, 1, 1))).astype(np.float32)
    w = (random.normal(0, 1, (32, 128, 1, 1)) * [[1], [0], [-1]] + random.normal(0, 0.05, (32, 128, 3, 3))).astype("f")
    y = np.zeros((1, 32, 16, 16), np.float32)
    for i, j, channel in np.ndindex(3, 3, 128):
        y[0] += w[:, channel, i, j, None, None] * x[0, channel, i : i + 16, j : j + 16]
    np.savez(tmp_path / "t.npz", x=x, w=w, y=y, narrow=y.astype(np.float16).astype(np.float32))
    case = "{op: Conv, inputs: [{file: ../t.npz#x}, {file: ../t.npz#w}], golden: {file: ../t.npz#%s}}"
    assert [check(case % golden)["case"].status for golden in ("y", "narrow")] == ["pass", "fail"]
