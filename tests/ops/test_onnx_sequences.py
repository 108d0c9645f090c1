"""The bounds of recurrences, attention and transforms: plain kernels pass them, and planted faults do not."""

import numpy as np
import pytest
from single_op import accepted, apply

DTYPES = [np.float32, np.float16]


def normal(seed, dtype, *shapes, gain=1.0):
    random = np.random.default_rng(seed)
    return [(gain * random.standard_normal(shape)).astype(dtype) for shape in shapes]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def lstm(x, w, r, b, fault=None):
    """Every intermediate is rounded to the inputs' type."""
    h = c = np.zeros((x.shape[1], r.shape[2]), x.dtype)
    first, second = np.split(b[0], 2)
    ys = []
    for step in x:
        i, o, f, g = np.split(step @ w[0].T + h @ r[0].T + first + (0 if fault == "one bias" else second), 4, 1)
        o, f = (f, o) if fault == "swapped gates" else (o, f)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        c = c.astype(np.float16).astype(x.dtype) if fault == "float16 cell" else c
        h = sigmoid(o) * np.tanh(c)
        ys.append(h)
    return np.array(ys)[:, None]


def lstm_inputs(dtype, steps, forget_bias=0.0):
    (x,) = normal(0, dtype, (steps, 2, 16))
    w, r, b = normal(1, dtype, (1, 128, 16), (1, 128, 32), (1, 256), gain=0.2)
    b[0, 64:96] += forget_bias
    return x, w, r, b


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("steps", [3, 400])
def test_lstm_bound_passes_a_plain_kernel_and_catches_faults_at_the_last_step(dtype, steps):
    inputs = lstm_inputs(dtype, steps)
    (y,) = apply("LSTM", *inputs)
    assert accepted(y, lstm(*inputs)).all()
    for fault in ("swapped gates", "one bias", *(["float16 cell"] if dtype is np.float32 else [])):
        assert accepted(y, lstm(*inputs, fault))[-1].mean() < 0.5, fault


def test_lstm_bound_does_not_grow_with_time():
    (y,) = apply("LSTM", *lstm_inputs(np.float32, 400))
    radius = y.bound.high - y.data
    assert radius[-50:].mean() < 1.5 * radius[10:60].mean() < 1e-5


@pytest.mark.parametrize("dtype", DTYPES)
def test_lstm_bound_holds_with_a_long_memory_and_a_constant_input(dtype):
    x, *weights = lstm_inputs(dtype, 300, forget_bias=4)
    x[:] = x[0]
    assert accepted(apply("LSTM", x, *weights)[0], lstm(x, *weights)).all()


def test_lstm_clip_accepts_both_readings():
    """Every gate's input is clipped to 1, and the cell is 5 sigmoid(1) + sigmoid(1) tanh(1)."""
    one, weights = np.ones((1, 1, 1), np.float32), np.full((1, 4, 1), 9, np.float32)
    (y,) = apply("LSTM", one, weights, weights, None, None, None, 5 * one, clip=1.0)
    cell = sigmoid(1) * (5 + np.tanh(1))
    verdicts = [accepted(y, one[None] * np.float32(sigmoid(1) * np.tanh(c))).item() for c in (cell, 1, 2)]
    assert verdicts == [True, True, False]


def attention(q, k, v, fault=None):
    """ONNX's own recipe, with every intermediate rounded to the inputs' type."""
    root = q.dtype.type(q.shape[-1] ** -0.25)
    if fault == "float16 inputs":
        q, k = (x.astype(np.float16).astype(x.dtype) for x in (q, k))
    if fault == "dropped key":
        k, v = k[:, :, :-1], v[:, :, :-1]
    scores = (q * root) @ (k * root).swapaxes(2, 3) * q.dtype.type(1.05 if fault == "scale" else 1)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True, dtype=np.float32).astype(q.dtype) @ v


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("keys", "size"), [(7, 8), (512, 64)])
@pytest.mark.parametrize("data", ["random", "offset values", "self", "sharp", "repeated keys"])
def test_attention_bound_passes_a_plain_kernel_and_catches_faults(dtype, keys, size, data):
    q, k, v = normal(2, dtype, (1, 2, 24, size), (1, 2, keys, size), (1, 2, keys, size))
    if data == "repeated keys":
        k, v = (x[:, :, np.arange(keys) % 3] for x in (k, v))
    v = {"offset values": v + dtype(3), "self": k}.get(data, v)
    q = q * dtype(4 if data == "sharp" else 1)
    (y,) = apply("Attention", q, k, v)
    assert accepted(y, attention(q, k, v)).all()
    if data in ("random", "self"):
        for fault in ("dropped key", "scale", *(["float16 inputs"] if dtype is np.float32 else [])):
            assert not accepted(y, attention(q, k, v, fault)).all(), fault


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_large_negative_mask_does_not_loosen_the_bound(dtype):
    q, k, v = normal(3, dtype, (1, 1, 4, 8), (1, 1, 9, 8), (1, 1, 9, 8))
    seen = np.tri(4, 9, 2, dtype=bool)
    radii = []
    for mask in (seen, np.where(seen, 0, np.finfo(dtype).min).astype(dtype)):
        (y,) = apply("Attention", q, k, v, mask)
        radii.append(y.bound.high - y.data)
    np.testing.assert_allclose(*radii, rtol=0.1)


def delta_rule(q, k, v, decay, beta, late_decay=False):
    state, outs = np.zeros((k.shape[2], v.shape[2]), np.float32), []
    for t in range(q.shape[1]):
        decayed = np.exp(decay[0, t]) * state
        state = decayed + np.outer(k[0, t], beta[0, t] * (v[0, t] - k[0, t] @ (state if late_decay else decayed)))
        outs.append(q[0, t] @ state / np.float32(k.shape[2] ** 0.5))
    return np.array(outs)[None]


def test_linear_attention_bound_stays_tight_over_many_tokens():
    q, k, v, gate = normal(4, np.float32, (1, 300, 16), (1, 300, 16), (1, 300, 8), (1, 300, 1))
    k /= np.linalg.norm(k, axis=2, keepdims=True)
    decay, beta = -np.abs(gate) / 100, sigmoid(gate)
    y, _ = apply("LinearAttention", q, k, v, None, decay, beta, q_num_heads=1, kv_num_heads=1)
    assert accepted(y, delta_rule(q, k, v, decay, beta)).all()
    assert accepted(y, delta_rule(q, k, v, decay, beta, late_decay=True))[0, -20:].mean() < 0.1


@pytest.mark.parametrize("length", [7, 64, 400, 1024])
@pytest.mark.parametrize("offset", [0, 3])
def test_dft_bound_passes_fast_and_direct_kernels_and_catches_a_dropped_sample(length, offset):
    x = normal(5, np.float32, (length,))[0] + np.float32(offset)
    (y,) = apply("DFT", x[None, :, None])
    turns = np.outer(np.arange(length), np.arange(length)) % length / length
    terms = np.exp(-2j * np.pi * turns).astype(np.complex64) * x

    def passes(spectrum):
        return accepted(y, np.stack([spectrum.real, spectrum.imag], -1)[None]).all()

    assert passes(np.fft.fft(x)) and passes(np.cumsum(terms, 1)[:, -1])
    assert not passes(terms[:, 1:].sum(1))


def test_a_long_window_has_no_seams():
    (y,) = apply("BlackmanWindow", 5001, periodic=0, output_datatype="float64")
    np.testing.assert_allclose(y.data, np.blackman(5001), rtol=0, atol=1e-15)
