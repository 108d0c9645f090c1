"""An image's rows are 304 bytes apart, and it is read as if they were 300 apart, its width."""

import numpy as np
from parts import dump

golden = np.random.default_rng(0).integers(0, 256, (1, 3, 40, 300), np.uint8)
stored = np.pad(golden, [(0, 0), (0, 0), (0, 0), (0, 4)])
dump(stored.ravel()[: golden.size].reshape(golden.shape), golden)
