"""Gaussian pyramids, which both dialects build alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from vxcheck.errors import require
from vxcheck.ops.image.border import Border
from vxcheck.ops.image.filters import blur
from vxcheck.ops.image.pixels import Shape, check_images
from vxcheck.ops.image.regions import Mask, picked, spread
from vxcheck.ops.image.sampling import halved, pick
from vxcheck.tensor.dtypes import Array

MOST_LEVELS = 128


def check_pyramid(src: Array, levels: int) -> None:
    check_images(src)
    require(1 <= levels <= MOST_LEVELS, f"levels must be from 1 to {MOST_LEVELS}, not {levels}")


def half_shapes(shape: Shape, count: int) -> list[Shape]:
    shapes = [shape]
    while len(shapes) < count:
        shapes.append(halved(shapes[-1]))
    return shapes


def check_levels(levels: Sequence[Array]) -> None:
    for level in levels:
        check_images(level)
    for upper, lower in pairwise(levels):
        require(
            lower.shape == halved(upper.shape),
            f"after {list(upper.shape)} comes half that size, {list(halved(upper.shape))}, not {list(lower.shape)}",
        )


def gaussian_levels(src: Array, shapes: Sequence[Shape], border: Border) -> list[Array]:
    levels = [src]
    for shape in shapes[1:]:
        levels.append(pick(blur(levels[-1], border), shape))
    return levels


def level_masks(mask: Mask, shapes: Sequence[Shape], border: Border) -> Iterator[tuple[Mask, Mask]]:
    """For each Gaussian level, its mask and that of its blurred image."""
    for index, shape in enumerate(shapes):
        level = picked(mask, shape) if index else mask
        mask = spread(level, shape, (5, 5), border)
        yield level, mask
