"""What a read outside the image gives."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from vxcheck.ops.call import Call
from vxcheck.ops.image.pixels import Shape, check_pixel
from vxcheck.tensor.dtypes import Array

BorderMode = Literal["undefined", "constant", "replicate"]


class Border(NamedTuple):
    """`undefined` reads as `constant` does. No counted pixel can tell."""

    mode: BorderMode
    value: int = 0

    @staticmethod
    def checked(mode: BorderMode, value: int) -> Border:
        check_pixel("border_value", value)
        return Border(mode, value)

    @staticmethod
    def of(call: Call) -> Border:
        return Border(call.attrs["border"], call.attrs["border_value"])

    @property
    def undefined(self) -> bool:
        return self.mode == "undefined"

    @property
    def for_masks(self) -> Border:
        """The same border around a mask of undefined pixels."""
        return Border(self.mode, self.undefined)

    def extend(self, image: Array, window: Shape) -> Array:
        """`image` with the rim that a window of that size reads, centred at `size // 2`."""
        (height, width), top, left = image.shape, window[0] // 2, window[1] // 2
        bottom, right = top + height, left + width
        out = np.empty((height + window[0] - 1, width + window[1] - 1), image.dtype)
        out[top:bottom, left:right] = image
        if self.mode == "replicate":
            out[top:bottom, :left], out[top:bottom, right:] = image[:, :1], image[:, -1:]
            out[:top], out[bottom:] = out[top], out[bottom - 1]
        else:
            out[:top] = out[bottom:] = out[:, :left] = out[:, right:] = self.value
        return out

    def read(self, image: Array, rows: Array, columns: Array) -> Array:
        """The pixels at integer coordinates, which broadcast together and may lie anywhere."""
        height, width = image.shape
        rows, columns = np.minimum(np.maximum(rows, -1), height), np.minimum(np.maximum(columns, -1), width)
        return self.extend(image, (3, 3)).take((rows + 1) * (width + 2) + (columns + 1))


REPLICATE = Border("replicate")
