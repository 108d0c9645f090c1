"""4-bit values are unpacked with the high nibble first."""

import numpy as np
from parts import dump

golden = np.random.default_rng(0).integers(0, 16, (24, 64), np.uint8)
dump(golden.reshape(-1, 2)[:, ::-1].reshape(golden.shape), golden)
