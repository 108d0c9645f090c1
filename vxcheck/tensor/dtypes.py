"""Element types. Their limits are tabulated here so that ml_dtypes, slow to import, loads only for stored values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from vxcheck.errors import InputError, suggest

Array = NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """One element type. There is one object for each, so compare them with `is`."""

    name: str
    kind: Literal["bool", "int", "uint", "float"]
    bits: int
    onnx: int
    """The TensorProto code; 0 where ONNX has none."""
    min: Any
    max: Any
    fraction: int = 0
    emin: int = 0
    """The exponent of the smallest normal number."""
    has_inf: bool = False
    has_nan: bool = False

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.name,)

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "float"

    @cached_property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @cached_property
    def native(self) -> bool:
        """Whether NumPy has this type without ml_dtypes."""
        return self.name in ("float16", "float32", "float64") if self.is_float else self.bits >= 8

    @cached_property
    def itemsize(self) -> int:
        return max(self.bits // 8, 1)

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        """The type of stored values. Types under 8 bits take a byte each."""
        if self.native:
            return np.dtype(self.name)
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, self.name))

    @cached_property
    def wide(self) -> np.dtype[Any]:
        """The type that the reference computes in."""
        if self.is_float:
            return np.dtype(np.float64)
        return self.numpy if self.native else np.dtype(f"{self.kind}8")

    @property
    def tiny(self) -> float:
        """The smallest normal number."""
        return 2.0**self.emin

    @property
    def unit(self) -> float:
        """The unit roundoff: the largest relative error of one rounding."""
        return 2.0 ** -(self.fraction + 1)

    def ulp(self, x: Array | float) -> Array:
        """The spacing of this float type around the float64 values `x`."""
        power = (np.asarray(x, np.float64).view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
        return np.clip(power, self.tiny, 2.0**1023) * 2.0**-self.fraction

    def round(self, x: Array) -> Array:
        """Float64 values rounded once to this float type, ties to even, as float64. Overflow gives an infinity."""
        if self.bits == 64:
            return x
        with np.errstate(all="ignore"):
            if self.bits == 32:
                return np.asarray(x).astype(np.float32).astype(np.float64)
            # ml_dtypes would round twice, through float32.
            step = self.ulp(x)
            y = np.rint(x / step) * step
            return np.where(np.abs(y) > self.max, np.copysign(np.inf, y), y)

    def truncate(self, x: Array) -> Array:
        """As `round`, but toward zero. What lies a whole step past the largest number still gives an infinity."""
        with np.errstate(all="ignore"):
            step = self.ulp(x)
            return self.round(np.trunc(x / step) * step)

    def store(self, x: Array) -> Array:
        """Computed values as stored ones. Floats round once; integers wrap."""
        x = np.asarray(x)
        with np.errstate(all="ignore"):
            if self.is_float and not self.native:
                x = self.round(x.astype(np.float64))
            return x.astype(self.numpy, order="C", copy=False)


def _integer(kind: Literal["int", "uint"], bits: int, onnx: int) -> DType:
    low = -(1 << (bits - 1)) if kind == "int" else 0
    return DType(f"{kind}{bits}", kind, bits, onnx, low, low + (1 << bits) - 1)


def _float(name: str, bits: int, onnx: int, top: float, fraction: int, emin: int, specials: str) -> DType:
    return DType(name, "float", bits, onnx, -top, top, fraction, emin, "inf" in specials, "nan" in specials)


ALL = (
    BOOL := DType("bool", "bool", 8, 9, 0, 1),
    INT2 := _integer("int", 2, 26),
    INT4 := _integer("int", 4, 22),
    INT8 := _integer("int", 8, 3),
    INT16 := _integer("int", 16, 5),
    INT32 := _integer("int", 32, 6),
    INT64 := _integer("int", 64, 7),
    UINT2 := _integer("uint", 2, 25),
    UINT4 := _integer("uint", 4, 21),
    UINT8 := _integer("uint", 8, 2),
    UINT16 := _integer("uint", 16, 4),
    UINT32 := _integer("uint", 32, 12),
    UINT64 := _integer("uint", 64, 13),
    FLOAT16 := _float("float16", 16, 10, 65504.0, 10, -14, "inf nan"),
    FLOAT32 := _float("float32", 32, 1, (2 - 2.0**-23) * 2.0**127, 23, -126, "inf nan"),
    FLOAT64 := _float("float64", 64, 11, (2 - 2.0**-52) * 2.0**1023, 52, -1022, "inf nan"),
    BFLOAT16 := _float("bfloat16", 16, 16, (2 - 2.0**-7) * 2.0**127, 7, -126, "inf nan"),
    _float("float8_e3m4", 8, 0, 15.5, 4, -2, "inf nan"),
    _float("float8_e4m3", 8, 0, 240.0, 3, -6, "inf nan"),
    _float("float8_e4m3b11fnuz", 8, 0, 30.0, 3, -10, "nan"),
    _float("float8_e4m3fn", 8, 17, 448.0, 3, -6, "nan"),
    _float("float8_e4m3fnuz", 8, 18, 240.0, 3, -7, "nan"),
    _float("float8_e5m2", 8, 19, 57344.0, 2, -14, "inf nan"),
    _float("float8_e5m2fnuz", 8, 20, 57344.0, 2, -15, "nan"),
    DType("float8_e8m0fnu", "float", 8, 24, 2.0**-127, 2.0**127, 0, -127, False, True),
    _float("float6_e2m3fn", 6, 27, 7.5, 3, 0, ""),
    _float("float6_e3m2fn", 6, 28, 28.0, 2, -2, ""),
    _float("float4_e2m1fn", 4, 23, 6.0, 1, 0, ""),
)
BY_NAME = {dtype.name: dtype for dtype in ALL}
TFLOAT32 = _float("tfloat32", 19, 0, (2 - 2.0**-10) * 2.0**127, 10, -126, "inf nan")
FLOAT22 = _float("float22", 22, 0, (2 - 2.0**-13) * 2.0**127, 13, -126, "inf nan")
INTERNAL = {"tfloat32": TFLOAT32, "tf32": TFLOAT32, "float22": FLOAT22}
"""Types that only tensor cores hold: TF32 operands, and the accumulator of a float8 product."""
BY_ONNX = {dtype.onnx: dtype for dtype in ALL if dtype.onnx}

# Short forms count bits, as kernel writers mean them; NumPy would read i8 as int64.
_SHORT = {"float": "float32", "double": "float64", "half": "float16", "bf16": "bfloat16", "boolean": "bool"}
_SHORT |= {f"{prefix}{bits}": f"float{bits}" for prefix in ("f", "fp") for bits in (16, 32, 64)}
_SHORT |= {
    short: dtype.name
    for dtype in ALL
    if dtype.is_integer
    for short in (f"{dtype.name}_t", *(f"{letter}{dtype.bits}" for letter in ("is" if dtype.min else "u")))
}


def named(name: object) -> DType:
    """The type that a user means by `name`, in any letter case."""
    key = str(name).strip().lower()
    if dtype := BY_NAME.get(_SHORT.get(key, key)):
        return dtype
    raise InputError(f"unknown dtype '{name}'; {suggest(name, BY_NAME)}")


def _unpickled(name: str) -> DType:
    return INTERNAL.get(name) or BY_NAME[name]


@cache
def of(dtype: np.dtype[Any]) -> DType:
    """The type of an array of stored values."""
    if found := BY_NAME.get(dtype.name):
        return found
    raise InputError(f"arrays of {dtype.name} are not tensors here; use a bool, integer or float type")
