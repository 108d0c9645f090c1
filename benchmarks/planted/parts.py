"""How a fault is declared, and the correct pieces that faulty kernels are made of."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = Any
F = np.float32


class Fault(NamedTuple):
    kernel: Callable[..., Any]
    op: str
    """The op that the kernel stands in for."""
    spec: str
    run: str
    """The right first finding of `run`: a kind, and after a colon words that its text must hold."""
    diff: str
    """The same for `diff`; empty where the two tensors cannot tell the cause."""


def planter(faults: list[Fault]) -> Callable[..., Callable[[Any], Any]]:
    def fault(
        op: str, inputs: str, run: str, diff: str = "", attrs: str = "", golden: str = "reference", more: str = ""
    ) -> Any:
        """An empty `inputs` says that `more` holds the whole case."""
        spec = f"op: {op}\nattrs: {{{attrs}}}\ninputs: [{inputs}]\ngolden: {golden}\n" * bool(inputs) + more
        return lambda kernel: faults.append(Fault(kernel, op, spec, run, run if diff == "same" else diff)) or kernel

    return fault


def normal(*shape: int, dtype: str = "float32", std: float = 1, mean: float = 0) -> str:
    return f"{{dtype: {dtype}, shape: {list(shape)}, random: {{kind: normal, std: {std}, mean: {mean}}}}}"


def ints(*shape: int, dtype: str = "int8", quant: str = "", span: tuple[int, int] | None = None) -> str:
    source = f"{{low: {span[0]}, high: {span[1]}}}" if span else "uniform"
    return f"{{dtype: {dtype}, shape: {list(shape)}, random: {source}{f', quant: {{{quant}}}' if quant else ''}}}"


def quantised(quant: str, dtype: str = "int8") -> str:
    return f"{{dtype: {dtype}, quant: {{{quant}}}, data: reference}}"


def patches(x: Array, kernel: Any, pads: Any = (0, 0, 0, 0), strides: Any = (1, 1), **fill: Any) -> Array:
    """[N, C, rows, columns, *kernel]"""
    padded = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]], **fill)
    return sliding_window_view(padded, kernel, (2, 3))[:, :, :: strides[0], :: strides[1]]


def conv(x: Array, w: Array, b: Array = None, pads: Any = (0, 0, 0, 0), strides: Any = (1, 1), **fill: Any) -> Array:
    y = np.einsum("nchwij,mcij->nmhw", patches(x, w.shape[2:], pads, strides, **fill), w)
    return y if b is None else y + b[:, None, None]


def softmax(x: Array, axis: int = -1) -> Array:
    terms = np.exp(x - x.max(axis, keepdims=True))
    return terms / terms.sum(axis, keepdims=True)


def real(x: Array, quant: Any) -> Array:
    scale, zero = quant.broadcast(x.shape)
    return (x - zero) * scale


def store(y: Array, quant: Any, dtype: Any = np.int8, rounding: Callable[[Array], Array] = np.rint) -> Array:
    scale, zero = quant.broadcast(y.shape)
    return np.clip(rounding(y / scale) + zero, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def cut_bits(x: Array, dropped: int, rounded: bool = False) -> Array:
    """Float32 values without their last bits."""
    bits = np.ascontiguousarray(x).view(np.uint32) + np.uint32(rounded << dropped - 1)
    return (bits >> dropped << dropped).view(F)
