"""A test-vector harness for neural-network and vision kernels."""

import os
from typing import TYPE_CHECKING, Any

from vxcheck.errors import InputError, Rejected, Unsupported

if TYPE_CHECKING:
    from vxcheck.api import assert_close, check, compare, expect, run

__version__ = "0.1.0"
__all__ = ["InputError", "Rejected", "Unsupported", "assert_close", "check", "compare", "expect", "run"]

# onnxruntime reads this once, as it loads; child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    """The API loads NumPy, which `vxcheck --help` must not."""
    if name not in __all__:
        raise AttributeError(f"module 'vxcheck' has no attribute '{name}'")
    from vxcheck import api

    return getattr(api, name)
