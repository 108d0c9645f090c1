"""What `torch.save` writes, through PyTorch's restricted loader, which runs no code from the file."""

from __future__ import annotations

import pickle
import zipfile
from functools import partial
from typing import Any

from vxcheck.errors import InputError
from vxcheck.formats import libraries
from vxcheck.formats.header import TensorHeader
from vxcheck.tensor.dtypes import Array

_SAFE_FROM = "2.6"
"""Before this version, a crafted file could run code despite `weights_only` (CVE-2025-32434)."""


def index(path: str, size: int) -> libraries.Index:
    with libraries.reading(path, "a PyTorch file", "torch"):
        import torch

        if torch.__version__ < _SAFE_FROM:
            raise InputError(f"only torch {_SAFE_FROM} or later reads this without running code; upgrade it")
        try:
            # Otherwise it cannot rebuild a float8 tensor that requires a gradient.
            with torch.no_grad():
                saved = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        except (pickle.UnpicklingError, RuntimeError) as error:
            if "weights_only" not in str(error):
                raise
            raise InputError(
                "is damaged, or holds objects whose loading would run code; torch.save a tensor or a dict of tensors"
            ) from None
    return libraries.index_of((key, partial(_entry, path, value)) for key, value in libraries.leaves(saved))


def _entry(path: str, value: Any) -> TensorHeader:
    import torch

    if not isinstance(value, torch.Tensor):
        return libraries.header_of(value)
    tensor = value.int_repr() if value.is_quantized else value.detach()
    dtype, shape = libraries.dtype_named(str(tensor.dtype).removeprefix("torch.")), tuple(tensor.shape)

    def load() -> Array:
        with libraries.reading(path, "a PyTorch file"):
            # As bytes, since NumPy has no bfloat16 or float8 of its own.
            flat = torch.empty(shape, dtype=tensor.dtype).copy_(tensor.to_dense()).reshape(-1)
            return flat.view(torch.uint8).numpy().view(dtype.numpy).reshape(shape)

    return libraries.header(dtype, shape, load)
