"""Arrays as torch tensors that keep their strides."""

from __future__ import annotations

from typing import Any

from vxcheck.engines import vary
from vxcheck.engines.torch.kernels import to_torch
from vxcheck.tensor.tensor import Tensor


def laid_out(tensor: Tensor, layout: str, device: str) -> Any:
    """A copy on the device, with one of `vary.LAYOUTS`, or dense."""
    if not layout:
        return to_torch(tensor, device)
    block: Any = vary.laid_out(tensor.data, layout).base
    flat = to_torch(Tensor(block), device)
    return flat.as_strided(tensor.shape, vary.strides(tensor.shape, layout))
