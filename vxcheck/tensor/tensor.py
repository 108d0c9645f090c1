"""Tensors and their types."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import Array, DType
from vxcheck.tensor.quant import Quant


class TensorType(NamedTuple):
    """What is known of a tensor without its values. Only a declaration may omit the shape."""

    dtype: DType
    shape: tuple[int, ...] | None = None
    quant: Quant | None = None


class Tensor(NamedTuple):
    """Stored values, row-major and in native byte order, and their quantisation."""

    data: Array
    quant: Quant | None = None

    @property
    def dtype(self) -> DType:
        return dtypes.of(self.data.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.data.shape, self.quant)

    def real(self) -> Array:
        """The values that the stored ones stand for: float64, or plain integers and booleans as they are."""
        if self.quant:
            return self.quant.dequantise(self.data)
        with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
            return self.data.astype(self.dtype.wide, copy=False)
