"""Widening four int32 values takes the two halves of the vector in the wrong order."""

import numpy as np
from parts import dump

golden = np.random.default_rng(0).integers(-(2**31), 2**31, (30, 100))
dump(golden.reshape(-1, 2, 2)[:, ::-1].reshape(golden.shape), golden)
