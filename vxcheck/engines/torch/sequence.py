"""Recurrent layers and signal processing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from vxcheck.engines.torch.kernels import KERNELS, T, kernel, need, torch_dtype
from vxcheck.tensor.dtypes import FLOAT64, DType

# For each layer: ONNX's gates in torch's order, and the only activations that torch has.
_LAYERS = {
    "RNN": ([0], ["tanh"]),
    "GRU": ([1, 0, 2], ["sigmoid", "tanh"]),
    "LSTM": ([0, 2, 3, 1], ["sigmoid", "tanh", "tanh"]),
}


def _layer(kind: str, w: T, r: T, b: T | None, activations: tuple[str, ...]) -> Any:
    order, known = _LAYERS[kind]
    named = [name.lower() for name in activations][: len(known) * len(w)]
    extra = {"nonlinearity": "relu"} if kind == "RNN" and set(named) == {"relu"} else {}
    need(extra or named in ([], known * len(w)), f"torch's {kind} has no such activations")
    sizes = (w.shape[2], r.shape[2])
    layer = getattr(torch.nn, kind)(
        *sizes, bias=b is not None, bidirectional=len(w) == 2, device=w.device, dtype=w.dtype, **extra
    )
    parameters = {"weight_ih": w, "weight_hh": r} | (
        {} if b is None else dict(zip(("bias_ih", "bias_hh"), b.chunk(2, 1)))
    )
    for name, directions in parameters.items():
        for suffix, values in zip(("_l0", "_l0_reverse"), directions):
            getattr(layer, name + suffix).copy_(values.unflatten(0, (len(order), -1))[order].flatten(0, 1))
    return layer


def _recurrent(kind: str) -> Callable[..., list[T]]:
    def run(
        x: T,
        w: T,
        r: T,
        b: T | None = None,
        lengths: T | None = None,
        h: T | None = None,
        c: T | None = None,
        peepholes: T | None = None,
        *,
        direction: str,
        hidden_size: int = 0,
        layout: int = 0,
        linear_before_reset: int = 0,
        activations: tuple[str, ...] = (),
    ) -> list[T]:
        need(peepholes is None, "torch's LSTM has no peepholes")
        need(kind != "GRU" or linear_before_reset, "torch's GRU has linear_before_reset")
        need(direction != "reverse", "torch's layers run forwards or both ways")
        need(hidden_size in (0, r.shape[2]), "torch takes hidden_size from the weights")
        layer = _layer(kind, w, r, b, activations)
        x, h, c = (each.transpose(0, 1).contiguous() if layout and each is not None else each for each in (x, h, c))
        h, c = (x.new_zeros(len(w), x.shape[1], r.shape[2]) if each is None else each for each in (h, c))
        steps = x if lengths is None else pack_padded_sequence(x, lengths.cpu(), enforce_sorted=False)
        y, last = layer(steps, (h, c) if kind == "LSTM" else h)
        y = (y if lengths is None else pad_packed_sequence(y, total_length=len(x))[0]).unflatten(2, (len(w), -1))
        states = last if kind == "LSTM" else [last]
        return [y.transpose(0, 1), *(s.transpose(0, 1) for s in states)] if layout else [y.transpose(1, 2), *states]

    return run


KERNELS.update({kind: _recurrent(kind) for kind in _LAYERS})


def _window(make: Callable[..., T], size: T, periodic: int, dtype: DType, *shape: float) -> T:
    need(size.item() != 1, "torch's window of one sample is 1")
    # ONNX computes the window, then casts it.
    work = torch.float64 if dtype is FLOAT64 else torch.float32
    return make(int(size.item()), bool(periodic), *shape, dtype=work, device=size.device).to(torch_dtype(dtype))


@kernel
def HannWindow(size: T, *, periodic: int, output_datatype: DType) -> T:
    return _window(torch.hann_window, size, periodic, output_datatype)


@kernel
def BlackmanWindow(size: T, *, periodic: int, output_datatype: DType) -> T:
    return _window(torch.blackman_window, size, periodic, output_datatype)


@kernel
def HammingWindow(
    size: T, *, periodic: int, output_datatype: DType, alpha: float = 25 / 46, beta: float = 21 / 46
) -> T:
    """Before it had the attributes, ONNX's window had these coefficients."""
    return _window(torch.hamming_window, size, periodic, output_datatype, alpha, beta)


def _signal(x: T) -> T:
    """ONNX keeps real values, or real and imaginary ones, along a last axis."""
    need(x.element_size() > 2, "torch's transforms take float32 and float64")
    return x[..., 0] if x.shape[-1] == 1 else torch.view_as_complex(x.contiguous())


@kernel
def DFT(x: T, length: T | None = None, operand: T | None = None, *, inverse: int, onesided: int, axis: int = -2) -> T:
    axis = (axis if operand is None else int(operand.item())) % x.ndim
    transform = ((torch.fft.fft, torch.fft.rfft), (torch.fft.ifft, torch.fft.irfft))[inverse][onesided]
    y = transform(_signal(x), None if length is None else int(length.item()), axis)
    return torch.view_as_real(y.resolve_conj()) if y.is_complex() else y[..., None]


@kernel
def STFT(x: T, step: T, window: T | None = None, length: T | None = None, *, onesided: int) -> T:
    size = int(length.item()) if length is not None else len(window) if window is not None else x.shape[1]
    y = torch.stft(
        _signal(x), size, int(step.item()), window=window, center=False, onesided=bool(onesided), return_complex=True
    )
    return torch.view_as_real(y.transpose(1, 2))
