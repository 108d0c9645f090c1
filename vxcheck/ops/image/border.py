"""What a read outside the image gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from vxcheck.ir.call import Call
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

    def extend(self, image: Array, window: Shape, rows: slice = slice(None), dtype: type | None = None) -> Array:
        """Those rows of `image`, with the rim that a window of that size reads, centred at `size // 2`."""
        start, stop, _ = rows.indices(len(image))
        out = np.empty((stop - start + window[0] - 1, image.shape[1] + window[1] - 1), dtype or image.dtype)
        first = start - window[0] // 2
        image = image[max(first, 0) : first + len(out)]
        top, left = max(-first, 0), window[1] // 2
        bottom, right = top + len(image), left + image.shape[1]
        out[top:bottom, left:right] = image
        if self.mode == "replicate":
            out[top:bottom, :left], out[top:bottom, right:] = image[:, :1], image[:, -1:]
            out[:top], out[bottom:] = out[top], out[bottom - 1]
        else:
            out[:top] = out[bottom:] = out[:, :left] = out[:, right:] = self.value
        return out

    def read(self, image: Array, rows: Sequence[Array], columns: Sequence[Array]) -> list[Array]:
        """The pixels at each of `rows` paired with each of `columns`: integers that broadcast, and may lie anywhere."""
        (height, width), extended = image.shape, self.extend(image, (3, 3))
        starts = [(np.minimum(np.maximum(row, -1), height) + 1) * (width + 2) + 1 for row in rows]
        offsets = [np.minimum(np.maximum(column, -1), width) for column in columns]
        return [extended.take(start + offset) for start in starts for offset in offsets]


REPLICATE = Border("replicate")
