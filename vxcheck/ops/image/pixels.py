"""Images as operands, and narrowing to their types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.signature import types
from vxcheck.tensor.dtypes import Array

U8 = Annotated[Array, types("uint8")]
S16 = Annotated[Array, types("int16")]
U8OrS16 = Annotated[Array, types("uint8 int16")]
Depth = Literal["uint8", "int16"]
Shape = tuple[int, ...]


def check_images(*images: Array) -> None:
    """Reject what is not a set of images of one size."""
    for image in images:
        if image.ndim != 2 or not image.size:
            require(False, f"an image is [height, width], each at least 1, not {list(image.shape)}")
        if image.shape != images[0].shape:
            require(False, f"the images must have one size, not {list(images[0].shape)} and {list(image.shape)}")


def check_pixel(name: str, value: int) -> None:
    require(0 <= value <= 255, f"{name} must be from 0 to 255, not {value}")


def saturate(x: Array, dtype: Any) -> Array:
    """Whole numbers, in a type that holds all of `dtype`, clamped to `dtype`."""
    limits, same = np.iinfo(dtype), x.dtype.type
    return x.clip(same(limits.min), same(limits.max), out=np.empty(x.shape, dtype), casting="unsafe")


def add_saturated(a: Array, b: Array) -> Array:
    """a + b, clamped to int16."""
    # Looking for the extremes costs much less than widening.
    if int(a.min()) + int(b.min()) >= -32768 and int(a.max()) + int(b.max()) <= 32767:
        return np.add(a, b, dtype=np.int16)
    return saturate(np.add(a, b, dtype=np.int32), np.int16)


def strips(height: int, row_bytes: int) -> Iterator[slice]:
    """Runs of rows whose working arrays stay in the cache."""
    rows = max(16, (1 << 18) // row_bytes)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))
