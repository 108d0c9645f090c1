"""A test-vector harness for neural-network and vision kernels."""

import os

from vxcheck.errors import InputError, Rejected, Unsupported

__version__ = "0.1.0"
__all__ = ["InputError", "Rejected", "Unsupported"]

# onnxruntime reads this once, as it loads; child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
