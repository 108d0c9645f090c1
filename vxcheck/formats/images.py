"""Images, through Pillow: [height, width] for grey and [height, width, channels] for colour."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from vxcheck.errors import InputError
from vxcheck.formats.header import (
    Request,
    Shape,
    TensorHeader,
    check_bytes,
    checked_count,
    refuse_lfs_pointer,
    squeezed,
)
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import UINT8, UINT16, Array, DType

# Named, since some of Pillow's other readers run programs.
_FORMATS = ("PNG", "PPM", "BMP", "JPEG", "GIF", "TIFF", "WEBP")


def entry(path: str, size: int) -> TensorHeader:
    from PIL import ImageMode

    with _opened(path) as image:
        if (frames := getattr(image, "n_frames", 1)) > 1:
            raise InputError(f"holds {frames} frames; save each in its own file")
        mode = ImageMode.getmode(_mode(image))
        dtype = dtypes.of(np.dtype(mode.typestr))
        if (top := _netpbm_top(image)) is not None:
            dtype = UINT16 if top > 255 else UINT8
        elif image.format == "TIFF" and (integers := _tiff_integers(image)):
            dtype = integers
        elif (
            dtype is UINT8
            and ";16" in (packing := str(image.tile[0][3]) if image.tile else "")
            and image.format != "BMP"
        ):
            if image.format != "PNG" or packing not in ("RGB;16B", "RGBA;16B"):
                raise InputError("has 16-bit channels of which only 8 bits can be read; save it as RGB PNG or .npy")
            dtype = UINT16
        shape = (image.height, image.width, *([len(mode.bands)] if len(mode.bands) > 1 else []))
    check_bytes(checked_count(shape) * dtype.itemsize)

    def load(request: Request) -> Array:
        with _opened(path) as image:
            if top is not None:
                pixels = _netpbm_pixels(image, top, shape)
            elif dtype is UINT16 and len(shape) == 3:
                pixels = _deep_colour(image, path)
            else:
                pixels = np.array(image if image.mode == mode.mode else image.convert(mode.mode))
        # Pillow stores a true bit as 255.
        pixels = pixels.view(np.uint8) != 0 if pixels.dtype == bool else pixels.astype(dtype.numpy, copy=False)
        if request.shape is not None and squeezed(request.shape) == squeezed(shape):
            return pixels.reshape(request.shape)
        return pixels

    return TensorHeader(dtype, shape, load)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    from PIL import Image

    with open(path, "rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        refuse_lfs_pointer(stream.peek(32))
        try:
            yield Image.open(stream, formats=_FORMATS)
        except InputError:
            raise
        except Image.UnidentifiedImageError:
            raise InputError(f"is not an image in a format read here ({', '.join(_FORMATS)}); save it as PNG") from None
        except Exception as error:  # Pillow's readers raise many kinds on damaged files
            raise InputError(f"cannot be read as an image: {error}; save it again, or as .npy") from None


def _mode(image: Any) -> str:
    """A palette's indices are not pixel values, so its colours are looked up."""
    if image.mode in ("P", "PA"):
        return "RGBA" if image.mode == "PA" or "transparency" in image.info else "RGB"
    return str(image.mode)


def _tiff_integers(image: Any) -> DType | None:
    """The stated type of grey samples. Pillow reads int8 as uint8, and int16 and uint32 as int32."""
    from PIL.TiffImagePlugin import BITSPERSAMPLE, SAMPLEFORMAT

    kind = {1: "uint", 2: "int"}.get(image.tag_v2.get(SAMPLEFORMAT, (1,))[0])
    bits = image.tag_v2.get(BITSPERSAMPLE, (1,))[0]
    return dtypes.BY_NAME.get(f"{kind}{bits}") if image.mode in ("L", "I") and bits >= 8 else None


def _netpbm_top(image: Any) -> int | None:
    """The stated maximum of a PGM or PPM whose values Pillow would stretch to its own range."""
    if image.format != "PPM" or image.mode in ("1", "F"):
        return None
    decoder, _, _, arguments = image.tile[0]
    return int(arguments[-1]) if decoder != "raw" else 65535 if image.mode.startswith("I") else None


def _netpbm_pixels(image: Any, top: int, shape: Shape) -> Array:
    decoder, _, offset, _ = image.tile[0]
    image.fp.seek(offset)
    data = image.fp.read()
    if decoder == "ppm_plain":
        pixels = np.array([int(word) for line in data.splitlines() for word in line.partition(b"#")[0].split()])
    else:
        pixels = np.frombuffer(data, ">u2" if top > 255 else "u1", checked_count(shape)).copy()
    if not 0 <= pixels.min() <= pixels.max() <= top:
        raise InputError(f"holds a value outside 0 to {top}, the maximum that it states; correct its header")
    return pixels.reshape(shape)


def _deep_colour(image: Any, path: str) -> Array:
    """Pillow keeps one byte of a 16-bit colour channel; told the other byte order, it keeps the other."""
    with _opened(path) as again:
        again.tile = [tile._replace(args=tile.args.replace(";16B", ";16L")) for tile in again.tile]
        return np.array(image).astype(np.uint16) << 8 | np.array(again)
