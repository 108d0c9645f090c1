"""llama.cpp's GGUF, through its gguf package. Block-quantised tensors are read as the float32 that they stand for."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from vxcheck.formats import libraries
from vxcheck.formats.header import TensorHeader
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT32, Array


def index(path: str, size: int) -> libraries.Index:
    with libraries.reading(path, "GGUF", "gguf"):
        import gguf

        tensors = gguf.GGUFReader(path).tensors
    return libraries.index_of((tensor.name, partial(_entry, path, tensor)) for tensor in tensors)


def _entry(path: str, tensor: Any) -> TensorHeader:
    import gguf

    # The file lists the fastest axis first.
    data, shape = np.asarray(tensor.data), tuple(map(int, tensor.shape[::-1]))
    if tensor.tensor_type.name == "BF16":
        return libraries.header_of(data.view(BFLOAT16.numpy).reshape(shape))
    if data.dtype != np.uint8:
        return libraries.header_of(data.reshape(shape))

    def load() -> Array:
        with libraries.reading(path, "GGUF"):
            return np.asarray(gguf.dequantize(data, tensor.tensor_type), np.float32).reshape(shape)

    return libraries.header(FLOAT32, shape, load)
