"""Moving data, and making tensors."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F

from vxcheck.engines.torch.kernels import Ints, T, direct, kernel, listed, need, to_torch, torch_dtype
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor

direct(Identity=torch.clone)


@kernel
def Concat(*operands: T, axis: int) -> T:
    return torch.cat(operands, axis)


@kernel
def Split(x: T, sizes: T | None = None, *, axis: int, outputs: int, split: Ints = (), num_outputs: int = 0) -> list[T]:
    count, length = num_outputs or outputs, x.shape[axis]
    chunk = -(-length // count)
    return list(x.split(listed(sizes, split) or [*[chunk] * (count - 1), length - chunk * (count - 1)], axis))


@kernel
def Expand(x: T, shape: T) -> T:
    return x.expand(torch.broadcast_shapes(x.shape, tuple(listed(shape))))


@kernel
def Flatten(x: T, *, axis: int) -> T:
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@kernel
def Reshape(x: T, shape: T, *, allowzero: int = 0) -> T:
    return x.reshape([n if n or allowzero else x.shape[axis] for axis, n in enumerate(listed(shape))])


@kernel
def Squeeze(x: T, operand: T | None = None, *, axes: Ints | None = None) -> T:
    if operand is None and axes is None:
        return x.squeeze()
    chosen = listed(operand, axes)
    squeezed = x.squeeze(chosen)
    need(squeezed.ndim == x.ndim - len(chosen), "torch's Squeeze keeps an axis that is longer than 1")
    return squeezed


@kernel
def Unsqueeze(x: T, operand: T | None = None, *, axes: Ints = ()) -> T:
    chosen = listed(operand, axes)
    rank = x.ndim + len(chosen)
    need(len({axis % rank for axis in chosen}) == len(chosen), "torch's Unsqueeze adds one axis at a time")
    for axis in sorted(axis + rank if axis < 0 else axis for axis in chosen):
        x = x.unsqueeze(axis)
    return x


@kernel
def Transpose(x: T, *, perm: Ints = ()) -> T:
    return x.permute(perm or tuple(reversed(range(x.ndim))))


@kernel
def Tile(x: T, repeats: T) -> T:
    return x.repeat(listed(repeats))


@kernel
def Trilu(x: T, k: T | None = None, *, upper: int) -> T:
    # Beyond the matrix all diagonals are alike, and torch's index arithmetic overflows on huge ones.
    reach = sum(x.shape[-2:])
    diagonal = 0 if k is None else max(-reach, min(int(k.item()), reach))
    return torch.triu(x, diagonal) if upper else torch.tril(x, diagonal)


@kernel
def Slice(x: T, starts: T, ends: T, axes: T | None = None, steps: T | None = None) -> T:
    count = starts.numel()
    spans = zip(listed(axes) or range(count), listed(starts), listed(ends), listed(steps) or [1] * count, strict=True)
    for axis, start, end, step in spans:
        n = x.shape[axis]
        if step < 0:
            # torch steps forwards only.
            start, end = (i + n if i < 0 else i for i in (start, end))
            x, start, end, step = (
                x.flip(axis),
                n - 1 - max(0, min(start, n - 1)),
                n - 1 - max(-1, min(end, n - 1)),
                -step,
            )
        x = torch.ops.aten.slice(x, axis, start, end, min(step, n + 1))
    return x


@kernel
def Pad(x: T, pads: T, value: T | None = None, axes: T | None = None, *, mode: str) -> T:
    amounts, chosen = listed(pads), range(x.ndim) if axes is None else listed(axes)
    pairs = [(0, 0)] * x.ndim
    for axis, before, after in zip(chosen, amounts[: len(chosen)], amounts[len(chosen) :], strict=True):
        pairs[axis] = (before, after)
    if mode == "constant":
        fill = 0 if value is None or not value.numel() else value.item()
        return torch.constant_pad_nd(x, [n for pair in reversed(pairs) for n in pair], fill)
    need(min(amounts, default=0) >= 0, f"torch and ONNX differ on negative pads in {mode} mode")
    name = {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
    for axis, pair in enumerate(pairs):
        if any(pair):
            rows = x.movedim(axis, -1)
            padded = F.pad(rows.reshape(1, -1, rows.shape[-1]), pair, name)
            x = padded.reshape(*rows.shape[:-1], padded.shape[-1]).movedim(-1, axis)
    return x


@kernel
def DepthToSpace(x: T, *, blocksize: int, mode: str = "DCR") -> T:
    if mode == "DCR":
        x = F.channel_shuffle(x, blocksize**2)
    return F.pixel_shuffle(x, blocksize)


@kernel
def SpaceToDepth(x: T, *, blocksize: int, mode: str = "DCR") -> T:
    need(x.numel(), "torch's pixel_unshuffle keeps the shape of an empty tensor")
    y = F.pixel_unshuffle(x, blocksize)
    return F.channel_shuffle(y, x.shape[1]) if mode == "DCR" else y


@kernel
def Shape(x: T, *, start: int = 0, end: int | None = None) -> T:
    return torch.tensor(x.shape[start:end], dtype=torch.int64, device=x.device)


@kernel
def Size(x: T) -> T:
    return torch.tensor(x.numel(), device=x.device)


@kernel
def Constant(
    *,
    device: str,
    value: Tensor | None = None,
    value_float: float | None = None,
    value_floats: tuple[float, ...] | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
) -> T:
    if value is not None:
        return to_torch(value, device)
    if value_float is not None or value_floats is not None:
        return torch.tensor(value_floats if value_float is None else value_float, dtype=torch.float32, device=device)
    return torch.tensor(value_ints if value_int is None else value_int, dtype=torch.int64, device=device)


@kernel
def ConstantOfShape(shape: T, *, device: str, value: Tensor | None = None) -> T:
    if value is None:
        return torch.zeros(listed(shape), device=device)
    return to_torch(value, device).reshape(()).expand(listed(shape))


@kernel
def EyeLike(x: T, *, dtype: DType | None = None) -> T:
    return torch.eye(*x.shape, dtype=torch_dtype(dtype) if dtype else x.dtype, device=x.device)


@kernel
def Range(start: T, limit: T, delta: T) -> T:
    need(start.dtype != torch.float16 and start.dtype != torch.bfloat16, "torch's half-precision Range has no stash")
    return torch.arange(start.item(), limit.item(), delta.item(), dtype=start.dtype, device=start.device)
