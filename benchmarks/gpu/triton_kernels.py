"""Triton kernels of the usual kinds. `bug` plants one fault; it is no constant, so that each kernel compiles once."""

import torch
import triton
import triton.language as tl

BUGS = """none dropped_block narrow_accumulator no_bias tanh_gelu gain wrong_tile next_scales first_scales zero_point
    mask_late mask_early window_late head_modulo no_rescale unmasked_padding scale_off next_page no_delta unscaled_dq
    backward_mask epsilon padded_divisor no_projection position sign swapped no_renormalising runner_up
    ties_to_last scaled_query"""
CODES = {name: code for code, name in enumerate(BUGS.split())}
(
    _, DROPPED, NARROW, NO_BIAS, TANH, GAIN, TILE, NEXT_SCALES, FIRST_SCALES, ZERO_POINT, LATE, EARLY, WINDOW_LATE,
    MODULO, NO_RESCALE, UNMASKED, SCALE, NEXT_PAGE, NO_DELTA, UNSCALED, BACKWARD_MASK, EPSILON, DIVISOR, NO_PROJECTION,
    POSITION, SIGN, SWAPPED, NO_RENORMALISING, RUNNER_UP, TIES_TO_LAST, SCALED_QUERY,
) = map(tl.constexpr, CODES.values())  # fmt: skip
kernel = triton.jit(do_not_specialize=["bug"])


@triton.jit
def _kept(length, block: tl.constexpr, bug):
    """How much of an axis a loop covers."""
    return tl.where(bug == DROPPED, (length - 1) // block * block, length)


@kernel
def _gemm(A, B, Bias, C, M, N, K, span, bug, GELU: tl.constexpr, PRECISION: tl.constexpr, NARROW_TYPE: tl.constexpr):
    rows, columns = tl.program_id(0) * 64 + tl.arange(0, 64), tl.program_id(1) * 64 + tl.arange(0, 64)
    first = tl.program_id(2) * span
    total = tl.zeros((64, 64), tl.float32)
    for k in range(first, tl.minimum(first + span, _kept(K, 32, bug)), 32):
        ks = k + tl.arange(0, 32)
        a = tl.load(A + rows[:, None] * K + ks[None, :], (rows[:, None] < M) & (ks[None, :] < K), 0.0)
        b = tl.load(B + columns[None, :] * K + ks[:, None], (columns[None, :] < N) & (ks[:, None] < K), 0.0)
        total = tl.dot(a, b, total, input_precision=PRECISION)
        if bug == NARROW:
            total = total.to(NARROW_TYPE).to(tl.float32)
    if GELU:
        total += tl.load(Bias + columns, (columns < N) & (bug != NO_BIAS), 0.0).to(tl.float32)[None, :]
        inner = 1.5957691216 * (total + 0.044715 * total * total * total)
        total *= tl.where(bug == TANH, tl.sigmoid(inner), 0.5 + 0.5 * tl.erf(total * 0.70710678118))
    total *= tl.where(bug == GAIN, 1.01, 1.0)
    total *= tl.where((bug == TILE) & (tl.program_id(0) == 1) & (tl.program_id(1) == 0), 0.0, 1.0)
    places = C + tl.program_id(2) * M * N + rows[:, None] * N + columns[None, :]
    tl.store(places, total.to(C.dtype.element_ty), (rows[:, None] < M) & (columns[None, :] < N))


def gemm(a, b, bias=None, *, splits=1, dtype=None, precision="ieee", bug="none"):
    """a @ b.T, and GELU after any bias."""
    a, b, (m, k), n = a.contiguous(), b.contiguous(), a.shape, len(b)
    dtype = dtype or a.dtype
    c = torch.empty(splits, m, n, device=a.device, dtype=dtype if splits == 1 else torch.float32)
    narrow = tl.bfloat16 if dtype is torch.bfloat16 or a.itemsize == 1 else tl.float16
    grid, span = (triton.cdiv(m, 64), triton.cdiv(n, 64), splits), triton.cdiv(k, 32 * splits) * 32
    gelu = bias is not None
    _gemm[grid](a, b, bias.contiguous() if gelu else a, c, m, n, k, span, CODES[bug], gelu, precision, narrow)
    return c[0] if splits == 1 else c.sum(0).to(dtype)


@kernel
def _block_gemm(A, B, ScaleA, ScaleB, C, M, N, K, bug):
    rows, columns = tl.program_id(0) * 64 + tl.arange(0, 64), tl.program_id(1) * 64 + tl.arange(0, 64)
    total, blocks = tl.zeros((64, 64), tl.float32), K // 128
    for block in range(0, _kept(K, 128, bug) // 128):
        ks = block * 128 + tl.arange(0, 128)
        a = tl.load(A + rows[:, None] * K + ks[None, :], rows[:, None] < M, 0.0)
        b = tl.load(B + columns[None, :] * K + ks[:, None], columns[None, :] < N, 0.0)
        own = tl.where(bug == NEXT_SCALES, tl.minimum(block + 1, blocks - 1), tl.where(bug == FIRST_SCALES, 0, block))
        left = tl.load(ScaleA + rows * blocks + block, rows < M, 0.0)
        right = tl.load(ScaleB + columns // 128 * blocks + own, columns < N, 0.0)
        total += tl.dot(a, b) * left[:, None] * right[None, :]
    mask = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(C + rows[:, None] * N + columns[None, :], total.to(C.dtype.element_ty), mask)


def block_gemm(*operands, bug="none"):
    """Float8, with a scale for each 1x128 block of a and each 128x128 block of b."""
    (m, k), n = operands[0].shape, len(operands[1])
    c = torch.empty(m, n, device=operands[0].device, dtype=torch.bfloat16)
    _block_gemm[triton.cdiv(m, 64), triton.cdiv(n, 64)](*(x.contiguous() for x in operands), c, m, n, k, CODES[bug])
    return c


@kernel
def _int4_gemm(A, Packed, Scales, C, M, N, K, bug):
    rows, columns = tl.program_id(0) * 64 + tl.arange(0, 64), tl.program_id(1) * 64 + tl.arange(0, 64)
    total, groups = tl.zeros((64, 64), tl.float32), K // 64
    for group in range(0, _kept(K, 64, bug) // 64):
        ks = group * 64 + tl.arange(0, 64)
        a = tl.load(A + rows[:, None] * K + ks[None, :], rows[:, None] < M, 0.0)
        packed = tl.load(Packed + columns[None, :] * (K // 2) + ks[:, None] // 2, columns[None, :] < N, 0)
        levels = ((packed.to(tl.int32) >> (ks[:, None] % 2 * 4)) & 15) - tl.where(bug == ZERO_POINT, 7, 8)
        own = tl.where(bug == NEXT_SCALES, tl.minimum(group + 1, groups - 1), tl.where(bug == FIRST_SCALES, 0, group))
        scales = tl.load(Scales + columns * groups + own, columns < N, 0.0).to(tl.float32)
        total = tl.dot(a, (levels.to(tl.float32) * scales[None, :]).to(a.dtype), total)
        if bug == NARROW:
            total = total.to(a.dtype).to(tl.float32)
    mask = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(C + rows[:, None] * N + columns[None, :], total.to(C.dtype.element_ty), mask)


def int4_gemm(a, packed, scales, *, bug="none"):
    (m, k), n = a.shape, len(packed)
    c = torch.empty(m, n, device=a.device, dtype=a.dtype)
    operands = (x.contiguous() for x in (a, packed, scales))
    _int4_gemm[triton.cdiv(m, 64), triton.cdiv(n, 64)](*operands, c, m, n, k, CODES[bug])
    return c


@triton.jit
def _visible(rows, keys, L, S, window, bug, CAUSAL: tl.constexpr):
    gap = rows[:, None] + (S - L) - keys[None, :]
    seen = ((keys[None, :] < S) | (bug == UNMASKED)) & (gap < window + (bug == WINDOW_LATE).to(tl.int32))
    if CAUSAL:
        seen &= gap >= tl.where(bug == LATE, -1, tl.where(bug == EARLY, 1, 0))
    return seen


@kernel
def _attention(
    Q, K, V, Table, Out, Lse, H, G, L, S, window, scale, bug, D: tl.constexpr, CAUSAL: tl.constexpr, PAGE: tl.constexpr
):
    rows, own, ds = tl.program_id(0) * 64 + tl.arange(0, 64), tl.program_id(1), tl.arange(0, D)
    item, head = own // H, tl.where(bug == MODULO, own % H % G, own % H // (H // G))
    places = (own * L + rows[:, None]) * D + ds[None, :]
    q = tl.load(Q + places, rows[:, None] < L, 0.0)
    factor = scale * 1.4426950409 * tl.where(bug == SCALE, 1.02, 1.0)
    q = tl.where(bug == SCALED_QUERY, (q * factor).to(q.dtype), q)
    factor = tl.where(bug == SCALED_QUERY, 1.0, factor)
    top, mass, total = tl.full((64,), -1e30, tl.float32), tl.zeros((64,), tl.float32), tl.zeros((64, D), tl.float32)
    for start in range(0, _kept(S, 64, bug), 64):
        keys = start + tl.arange(0, 64)
        if PAGE:
            slot = tl.minimum(keys // PAGE + (bug == NEXT_PAGE).to(tl.int32), S // PAGE - 1)
            tokens = (tl.load(Table + item * (S // PAGE) + slot) * G + head) * PAGE + keys % PAGE
        else:
            tokens = (item * G + head) * S + keys
        k = tl.load(K + tokens[None, :] * D + ds[:, None], keys[None, :] < S, 0.0)
        v = tl.load(V + tokens[:, None] * D + ds[None, :], keys[:, None] < S, 0.0)
        scores = tl.dot(q, k, input_precision="ieee") * factor
        scores = tl.where(_visible(rows, keys, L, S, window, bug, CAUSAL), scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, rescale = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        mass, top = mass * rescale + tl.sum(weights, 1), new_top
        total *= tl.where(bug == NO_RESCALE, 1.0, rescale)[:, None]
        total = tl.dot(weights.to(v.dtype), v, total, input_precision="ieee")
        if bug == NARROW:
            total = total.to(v.dtype).to(tl.float32)
    tl.store(Out + places, (total / mass[:, None]).to(q.dtype), rows[:, None] < L)
    tl.store(Lse + own * L + rows, top + tl.log2(mass), rows < L)


@kernel
def _attention_gradient(
    Q, K, V, Out, Lse, DOut, DQ, DK, DV, H, G, L, S, window, scale, bug, D: tl.constexpr, CAUSAL: tl.constexpr
):
    keys, own, ds = tl.program_id(0) * 64 + tl.arange(0, 64), tl.program_id(1), tl.arange(0, D)
    shared = ((own // H * G + own % H // (H // G)) * S + keys[:, None]) * D + ds[None, :]
    k, v = tl.load(K + shared, keys[:, None] < S, 0.0), tl.load(V + shared, keys[:, None] < S, 0.0)
    dk, dv = tl.zeros((64, D), tl.float32), tl.zeros((64, D), tl.float32)
    for start in range(0, _kept(L, 64, bug), 64):
        rows = start + tl.arange(0, 64)
        places, live = (own * L + rows[:, None]) * D + ds[None, :], rows[:, None] < L
        q, do = tl.load(Q + places, live, 0.0), tl.load(DOut + places, live, 0.0)
        delta = tl.sum(do.to(tl.float32) * tl.load(Out + places, live, 0.0).to(tl.float32), 1)
        scores = tl.dot(q, tl.trans(k), input_precision="ieee") * (scale * 1.4426950409)
        seen = _visible(rows, keys, L, S, window, tl.where(bug == BACKWARD_MASK, EARLY, 0), CAUSAL) & live
        p = tl.where(seen, tl.exp2(scores - tl.load(Lse + own * L + rows, rows < L, 0.0)[:, None]), 0.0)
        dv = tl.dot(tl.trans(p.to(v.dtype)), do, dv, input_precision="ieee")
        dp = tl.dot(do, tl.trans(v), input_precision="ieee")
        dscores = (p * (dp - tl.where(bug == NO_DELTA, 0.0, delta)[:, None])).to(q.dtype)
        dk = tl.dot(tl.trans(dscores), q, dk, input_precision="ieee")
        dq = tl.dot(dscores, k, input_precision="ieee") * tl.where(bug == UNSCALED, 1.0, scale)
        tl.atomic_add(DQ + places, dq, live, sem="relaxed")
    tl.atomic_add(DK + shared, dk * scale, keys[:, None] < S, sem="relaxed")
    tl.atomic_add(DV + shared, dv, keys[:, None] < S, sem="relaxed")


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx, q, k, v, table, causal, window, bug, backward_bug):
        (batch, heads, length, size), page = q.shape, 0 if table is None else k.shape[2]
        out, lse = torch.empty_like(q), torch.empty(q.shape[:3], device=q.device)
        ctx.sizes = heads, k.shape[1], length, table.shape[1] * page if page else k.shape[2], window, size**-0.5
        grid, table = (triton.cdiv(length, 64), batch * heads), table.contiguous() if page else q
        _attention[grid](q, k, v, table, out, lse, *ctx.sizes, CODES[bug], size, causal, page, num_stages=2)
        ctx.save_for_backward(q, k, v, out, lse)
        ctx.rest = CODES[backward_bug], size, causal
        return out

    @staticmethod
    def backward(ctx, upstream):
        q, k, *_ = saved = ctx.saved_tensors
        gradients = [torch.zeros_like(x, dtype=torch.float32) for x in saved[:3]]
        grid = triton.cdiv(k.shape[2], 64), q.shape[0] * q.shape[1]
        _attention_gradient[grid](*saved, upstream.contiguous(), *gradients, *ctx.sizes, *ctx.rest, num_stages=1)
        return *(x.to(q.dtype) for x in gradients), *[None] * 5


def attention(q, k, v, table=None, *, causal=False, window=1 << 30, bug="none", backward_bug="none"):
    return _Attention.apply(q.contiguous(), k.contiguous(), v.contiguous(), table, causal, window, bug, backward_bug)


@kernel
def _rms_norm(X, W, Y, Scale, N, bug, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(X + row * N + columns, columns < N, 0.0).to(tl.float32)
    squares = tl.sum(tl.where(columns < _kept(N, 64, bug), x * x, 0.0))
    squares = tl.where(bug == NARROW, squares.to(X.dtype.element_ty).to(tl.float32), squares)
    scale = tl.rsqrt(squares / tl.where(bug == DIVISOR, BLOCK, N) + tl.where(bug == EPSILON, 1e-5, 1e-6))
    y = x * scale * tl.load(W + columns, columns < N, 0.0).to(tl.float32)
    tl.store(Y + row * N + columns, y.to(Y.dtype.element_ty), columns < N)
    tl.store(Scale + row, scale)


@kernel
def _rms_norm_gradient(X, W, Scale, DY, DX, DW, M, N, bug, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    live, scale = columns < N, tl.load(Scale + row)
    x = tl.load(X + row * N + columns, live, 0.0).to(tl.float32) * scale
    dy = tl.load(DY + row * N + columns, live, 0.0).to(tl.float32)
    scaled = dy * tl.load(W + columns, live, 0.0).to(tl.float32)
    projection = tl.where(bug == NO_PROJECTION, 0.0, tl.sum(scaled * x) / N)
    tl.store(DX + row * N + columns, ((scaled - x * projection) * scale).to(DX.dtype.element_ty), live)
    tl.atomic_add(DW + columns, dy * x, live & (row < _kept(M, 16, bug)), sem="relaxed")


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, bug, backward_bug):
        y, scale = torch.empty_like(x), torch.empty(len(x), device=x.device)
        _rms_norm[len(x),](x, w, y, scale, len(w), CODES[bug], triton.next_power_of_2(len(w)), num_warps=8)
        ctx.save_for_backward(x, w, scale)
        ctx.bug = CODES[backward_bug]
        return y

    @staticmethod
    def backward(ctx, upstream):
        x, w, scale = ctx.saved_tensors
        dx, dw, block = torch.empty_like(x), torch.zeros_like(w, dtype=torch.float32), triton.next_power_of_2(len(w))
        _rms_norm_gradient[len(x),](x, w, scale, upstream.contiguous(), dx, dw, *x.shape, ctx.bug, block, num_warps=8)
        return dx, dw.to(w.dtype), None, None


def rms_norm(x, w, *, bug="none", backward_bug="none"):
    return _RmsNorm.apply(x.contiguous(), w.contiguous(), bug, backward_bug)


@kernel
def _rope(X, Cos, Sin, Y, L, bug, HALF: tl.constexpr):
    row, ds = tl.program_id(0), tl.arange(0, HALF)
    angle = tl.minimum(row % L + (bug == POSITION).to(tl.int32), L - 1) * HALF + ds
    cos, sin = tl.load(Cos + angle).to(tl.float32), tl.load(Sin + angle).to(tl.float32)
    a, b = tl.load(X + row * 2 * HALF + ds).to(tl.float32), tl.load(X + (row * 2 + 1) * HALF + ds).to(tl.float32)
    first = a * cos - b * sin * tl.where(bug == SIGN, -1.0, 1.0)
    tl.store(Y + row * 2 * HALF + ds, first.to(Y.dtype.element_ty))
    tl.store(Y + (row * 2 + 1) * HALF + ds, (b * cos + a * sin).to(Y.dtype.element_ty))


def rope(x, cos, sin, *, bug="none"):
    y, (length, half) = torch.empty(x.shape, dtype=x.dtype, device=x.device), cos.shape
    _rope[x.numel() // (2 * half),](x.contiguous(), cos.contiguous(), sin.contiguous(), y, length, CODES[bug], half)
    return y


@kernel
def _swiglu(Gate, Up, Y, N, bug):
    places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    gate, up = tl.load(Gate + places, places < N).to(tl.float32), tl.load(Up + places, places < N).to(tl.float32)
    y = gate * up * tl.sigmoid(tl.where(bug == SWAPPED, up, gate)) * tl.where(bug == GAIN, 1.01, 1.0)
    tl.store(Y + places, tl.where(places < _kept(N, 1024, bug), y, 0.0).to(Y.dtype.element_ty), places < N)


def swiglu(gate, up, *, bug="none"):
    y = torch.empty(gate.shape, dtype=gate.dtype, device=gate.device)
    _swiglu[triton.cdiv(y.numel(), 1024),](gate.contiguous(), up.contiguous(), y, y.numel(), CODES[bug])
    return y


@kernel
def _log_sum_exp(X, Lse, N, bug):
    X += tl.program_id(0).to(tl.int64) * N
    top, mass = -1e30, 0.0
    for start in range(0, _kept(N, 256, bug), 256):
        columns = start + tl.arange(0, 256)
        x = tl.load(X + columns, columns < N, 0.0).to(tl.float32)
        x = tl.where((columns < N) | (bug == UNMASKED), x, float("-inf"))
        new_top = tl.maximum(top, tl.max(x))
        mass = mass * tl.where(bug == NO_RESCALE, 1.0, tl.exp(top - new_top)) + tl.sum(tl.exp(x - new_top))
        mass, top = tl.where(bug == NARROW, mass.to(X.dtype.element_ty).to(tl.float32), mass), new_top
    tl.store(Lse + tl.program_id(0), top + tl.log(mass))


@kernel
def _probabilities(X, Lse, Target, Upstream, Y, N, bug, GRADIENT: tl.constexpr):
    row, columns = tl.program_id(0), tl.program_id(1) * 1024 + tl.arange(0, 1024)
    places = row.to(tl.int64) * N + columns
    y = tl.exp(tl.load(X + places, columns < N, 0.0).to(tl.float32) - tl.load(Lse + row))
    if GRADIENT:
        y -= (columns == tl.load(Target + row) + (bug == POSITION).to(tl.int32)).to(tl.float32)
        y *= tl.load(Upstream + row).to(tl.float32) * tl.where(bug == GAIN, 1.01, 1.0)
    tl.store(Y + places, y.to(Y.dtype.element_ty), columns < N)


def _lse(x, bug):
    lse = torch.empty(len(x), device=x.device)
    _log_sum_exp[len(x),](x, lse, x.shape[1], CODES[bug])
    return lse


def softmax(x, *, bug="none"):
    y = torch.empty_like(x := x.contiguous())
    _probabilities[len(x), triton.cdiv(x.shape[1], 1024)](x, _lse(x, bug), x, x, y, x.shape[1], 0, False)
    return y


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, target, bug, backward_bug):
        ctx.save_for_backward(x, lse := _lse(x, bug), target)
        ctx.bug = CODES[backward_bug]
        return (lse - x.gather(1, target[:, None])[:, 0]).to(x.dtype)

    @staticmethod
    def backward(ctx, upstream):
        rows, columns = (dx := torch.empty_like(ctx.saved_tensors[0])).shape
        grid = rows, triton.cdiv(columns, 1024)
        _probabilities[grid](*ctx.saved_tensors, upstream.contiguous(), dx, columns, ctx.bug, True)
        return dx, None, None, None


def cross_entropy(x, target, *, bug="none", backward_bug="none"):
    return _CrossEntropy.apply(x.contiguous(), target.contiguous(), bug, backward_bug)


@kernel
def _route(Logits, Weights, Experts, bug, E: tl.constexpr, TOP: tl.constexpr):
    row, experts, slots = tl.program_id(0), tl.arange(0, E), tl.arange(0, TOP)
    logits = tl.load(Logits + row * E + experts).to(tl.float32)
    p = tl.exp(logits - tl.max(logits))
    p /= tl.sum(p)
    weights, chosen = tl.zeros((TOP,), tl.float32), tl.zeros((TOP,), tl.int32)
    for slot in tl.static_range(TOP + 1):
        best = p == tl.max(p)
        expert = tl.where(bug == TIES_TO_LAST, tl.max(tl.where(best, experts, -1)), tl.min(tl.where(best, experts, E)))
        taken = slots == tl.where((bug == RUNNER_UP) & (slot == TOP), TOP - 1, slot)
        weights, chosen = tl.where(taken, tl.max(p), weights), tl.where(taken, expert, chosen)
        p = tl.where(experts == expert, -1.0, p)
    weights /= tl.where(bug == NO_RENORMALISING, 1.0, tl.sum(weights))
    tl.store(Weights + row * TOP + slots, weights.to(Weights.dtype.element_ty))
    tl.store(Experts + row * TOP + slots, chosen)


def route(logits, *, bug="none"):
    weights = torch.empty(len(logits), 4, dtype=logits.dtype, device=logits.device)
    experts = torch.empty_like(weights, dtype=torch.int64)
    _route[len(logits),](logits.contiguous(), weights, experts, CODES[bug], logits.shape[1], 4)
    return weights, experts
