"""Matrix products and attention."""

from __future__ import annotations

import torch
import torch.nn.functional as F

from vxcheck.engines.torch.kernels import T, direct, kernel, need

direct(Det=torch.linalg.det, MatMul=torch.matmul)


@kernel
def Gemm(a: T, b: T, c: T | None = None, *, alpha: float, beta: float, transA: int, transB: int) -> T:
    a, b = a.t() if transA else a, b.t() if transB else b
    if not a.is_floating_point():
        need(alpha.is_integer() and beta.is_integer(), "torch scales integer products only by integers")
        alpha, beta = int(alpha), int(beta)
    if c is None:
        return torch.addmm(a.new_zeros(()), a, b, alpha=alpha, beta=0)
    need(beta or c.isfinite().all(), "torch does not read C when beta is 0")
    return torch.addmm(c, a, b, alpha=alpha, beta=beta)


@kernel
def Einsum(*operands: T, equation: str) -> T:
    return torch.einsum(equation, *operands)


@kernel
def Attention(
    q: T,
    k: T,
    v: T,
    mask: T | None = None,
    past_key: T | None = None,
    past_value: T | None = None,
    nonpad_kv_seqlen: T | None = None,
    *,
    is_causal: int,
    scale: float | None = None,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
) -> tuple[T, T, T]:
    need(nonpad_kv_seqlen is None, "torch's attention has no nonpad_kv_seqlen")
    need(not is_causal or (mask is None and past_key is None), "torch's causal attention takes no mask and no cache")
    packed = q.ndim == 3
    if packed:
        heads = (q_num_heads, kv_num_heads, kv_num_heads)
        q, k, v = (x.unflatten(2, (count, -1)).transpose(1, 2) for x, count in zip((q, k, v), heads))
    if past_key is not None and past_value is not None:
        k, v = torch.cat([past_key, k], 2), torch.cat([past_value, v], 2)
    if mask is not None:
        need(mask.shape[-1:] == k.shape[2:3], "torch broadcasts a short mask, where ONNX pads it")
        mask = mask.reshape(*[1] * (4 - mask.ndim), *mask.shape)
    grouped = q.shape[1] != k.shape[1]
    y = F.scaled_dot_product_attention(q, k, v, mask, is_causal=bool(is_causal), scale=scale, enable_gqa=grouped)
    return y.transpose(1, 2).flatten(2) if packed else y, k, v
