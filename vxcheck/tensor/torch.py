"""Converting PyTorch's tensors. PyTorch is imported only when one is given."""

from __future__ import annotations

from typing import Any

from vxcheck.tensor import dtypes
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor


def from_torch(tensor: Any) -> Tensor:
    import torch

    if tensor.is_quantized:
        if tensor.qscheme() in (torch.per_tensor_affine, torch.per_tensor_symmetric):
            quant = Quant((tensor.q_scale(),), (tensor.q_zero_point(),))
        else:
            scales, zeros = tensor.q_per_channel_scales().tolist(), tensor.q_per_channel_zero_points().tolist()
            quant = Quant(tuple(scales), tuple(zeros), tensor.q_per_channel_axis())
        return Tensor(tensor.int_repr().numpy(), quant)
    dtype = dtypes.named(str(tensor.dtype).removeprefix("torch."))
    # NumPy has no bfloat16 or float8 of its own, so those cross as bits.
    bits = tensor if dtype.native else tensor.view(torch.int16 if dtype.itemsize == 2 else torch.uint8)
    return Tensor(bits.numpy(force=True).view(dtype.numpy))
