"""The faults that diagnosis was developed on."""

import itertools

import numpy as np
from scipy.special import erf

from benchmarks.planted.parts import (
    F,
    Fault,
    conv,
    cut_bits,
    ints,
    normal,
    patches,
    planter,
    quantised,
    real,
    softmax,
    store,
)

FAULTS: list[Fault] = []
fault = planter(FAULTS)
IMAGE = f"{normal(1, 3, 9, 10)}, {normal(4, 3, 3, 3)}, {normal(4)}"
PADS = "pads: [1, 1, 1, 1]"
Q_IMAGE = f"{ints(1, 3, 7, 8, quant='scale: 0.02, zero_point: -9')}, {ints(4, 3, 3, 3, quant='scale: 0.01')}"
Q_PAIR = f"{ints(5, 37, quant='scale: 0.5, zero_point: 3')}, {ints(5, 37, quant='scale: 0.25, zero_point: -7')}"
NORM = f"{normal(6, 24, std=0.05)}, {normal(24)}, {normal(24)}"


@fault("AveragePool", normal(1, 2, 6, 7), "attribute: count_include_pad=1", "border", f"kernel_shape: [3, 3], {PADS}")
def pool_counts_padding(x, kernel_shape, pads):
    return patches(x, kernel_shape, pads).mean((4, 5))


@fault("Softmax", normal(3, 4, 5), "attribute: axis=1 ignored", attrs="axis: 1")
def softmax_always_last(x, axis):
    return softmax(x)


@fault("Gelu", normal(200, std=2), "attribute: approximate=tanh")
def gelu_tanh(x):
    return F(0.5) * x * (1 + np.tanh(F(0.7978845608) * (x + F(0.044715) * x**3)))


@fault("Resize", f"{normal(1, 2, 4, 5)}, null, {{data: [1, 1, 1, 2]}}", "attribute: asymmetric", attrs="mode: linear")
def resize_asymmetric(x, roi, scales, mode):
    at = np.arange(10) / 2
    low, part = at.astype(int), (at % 1).astype(F)
    return x[..., low] * (1 - part) + x[..., np.minimum(low + 1, 4)] * part


@fault("DepthToSpace", ints(1, 8, 2, 3), "attribute: mode=CRD", "layout", "blocksize: 2")
def depth_to_space_crd(x, blocksize):
    return x.reshape(1, 2, 2, 2, 2, 3).transpose(0, 1, 4, 2, 5, 3).reshape(1, 2, 4, 6)


@fault("Conv", IMAGE, "attribute: other side", "shift", "pads: [0, 0, 1, 1]")
def conv_pads_before(x, w, b, pads):
    return conv(x, w, b, pads[2:] + pads[:2])


@fault("Conv", IMAGE, "attribute: strides=[1, 2]", attrs="strides: [2, 1]")
def conv_strides_swapped(x, w, b, strides):
    return conv(x, w, b, strides=strides[::-1])


@fault(
    "MaxPool", normal(1, 2, 6, 6), "attribute: ceil_mode", attrs="kernel_shape: [3, 3], strides: [2, 2], ceil_mode: 1"
)
def pool_floors(x, kernel_shape, strides, ceil_mode):
    return patches(x, kernel_shape, strides=strides).max((4, 5))


@fault("LeakyRelu", normal(40, dtype="float16"), "attribute: alpha=0.2 ignored", attrs="alpha: 0.2")
def leaky_default_slope(x, alpha):
    return np.where(x < 0, x * F(0.01), x).astype(x.dtype)


@fault("LayerNormalization", NORM, "attribute: epsilon=1e-06")
def norm_other_epsilon(x, scale, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + F(1e-6)) * scale + bias


@fault("LayerNormalization", NORM, "attribute: outside the square root")
def norm_epsilon_outside(x, scale, bias):
    return (x - x.mean(-1, keepdims=True)) / (x.std(-1, keepdims=True) + F(1e-5)) * scale + bias


@fault("LayerNormalization", NORM, "formula: sample variance", "scale")
def norm_sample_variance(x, scale, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True, ddof=1) + F(1e-5)) * scale + bias


@fault("timvx.Softmax", normal(4, 6), "attribute: beta=2 ignored", attrs="beta: 2, axis: 0")
def dialect_softmax_without_beta(x, beta, axis):
    return softmax(x)


@fault("Conv", IMAGE, "border: edge repeated", "border: every side, 1 deep", PADS)
def conv_edge_padding(x, w, b, pads):
    return conv(x, w, b, pads, mode="edge")


@fault("MaxPool", normal(1, 3, 8, 9, mean=-2), "border: zeros as padding", "border", f"kernel_shape: [3, 3], {PADS}")
def max_pool_zero_padding(x, kernel_shape, pads):
    return patches(x, kernel_shape, pads).max((4, 5))


@fault("Conv", IMAGE, "border: left and right", "same", PADS)
def conv_rows_run_together(x, w, b, pads):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    padded[..., 2:-1, 0], padded[..., 1:-2, -1] = x[..., :-1, -1], x[..., 1:, 0]
    return conv(padded, w, b)


@fault("timvx.Conv2d", IMAGE, "border: edge repeated", "border", "pad: [1, 1, 1, 1]")
def dialect_conv_edge_padding(x, w, b, pad):
    return conv(x, w, b, pad, mode="edge")


@fault("Conv", Q_IMAGE, "zero_point: stored 0 as padding", "border", PADS, quantised("scale: 0.08, zero_point: 4"))
def conv_pads_stored_zero(x, w, pads, input_quant, output_quant):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    return store(conv(real(padded, input_quant[0]), real(w, input_quant[1])), output_quant[0])


@fault("Conv", f"{normal(1, 3, 6, 6)}, {normal(19, 3, 3, 3)}, {normal(19)}", "tail: channels 16..18 of 19", "same")
def conv_tail_without_bias(x, w, b):
    return conv(x, w, np.where(np.arange(19) < 16, b, F(0)))


@fault("Relu", normal(3, 7, 5, mean=1), "tail: of 105", "same")
def relu_skips_remainder(x):
    y = np.zeros(x.size, F)
    y[:96] = np.maximum(x.ravel()[:96], 0)
    return y.reshape(x.shape)


@fault("Add", f"{normal(6, 21)}, {normal(21)}", "tail: columns 16..20", "same")
def add_tail_reads_first_lanes(a, b):
    return a + np.concatenate([b[:16], b[:5]])


@fault("MatMul", f"{normal(5, 19)}, {normal(19, 6)}", "tail: last 3 of 19 terms")
def matmul_drops_remainder(a, b):
    return a[:, :16] @ b[:16]


@fault("MatMul", f"{normal(14, 8)}, {normal(8, 19)}", "tail: tiles", "same")
def matmul_whole_tiles_only(a, b):
    y = np.zeros((14, 19), F)
    y[:12, :16] = a[:12] @ b[:, :16]
    return y


@fault("Conv", IMAGE, "channel: channel 2 of 4", "same")
def conv_one_filter_misplaced(x, w, b):
    return conv(x, w[[0, 1, 1, 3]], b)


@fault("Exp", normal(3, 4, 16), "channel: 1..2", "same")
def exp_first_image_only(x):
    return np.exp(x[[0, 0, 0]])


@fault("Conv", IMAGE, "layout: NHWC", "same")
def conv_writes_nhwc(x, w, b):
    y = conv(x, w, b)
    return y.transpose(0, 2, 3, 1).reshape(y.shape)


@fault("Relu", normal(2, 3, 4, 5), "layout: NHWC", "layout")
def relu_returns_nhwc(x):
    return np.maximum(x, 0).transpose(0, 2, 3, 1)


@fault("MatMul", f"{normal(4, 6)}, {normal(6, 5)}", "layout: B read transposed")
def matmul_column_major(a, b):
    return a @ b.reshape(5, 6).T


@fault("Neg", ints(1, 3, 5, 6, dtype="int16"), "layout: reverse", "same")
def neg_bgr(x):
    return -x[:, ::-1]


@fault("Tanh", normal(4, 33), "shift", "same")
def tanh_off_by_one(x):
    return np.tanh(np.append(x.ravel()[1:], F(0))).reshape(x.shape)


@fault("openvx.Dilate3x3", ints(12, 15, dtype="uint8"), "shift", "same", "border: replicate")
def dilate_anchored_at_corner(x, border):
    return patches(x[None, None], (3, 3), (0, 0, 2, 2), mode="edge").max((4, 5))[0, 0]


@fault("Add", Q_PAIR, "zero_point: B ignored", "zero_point", golden=quantised("scale: 0.875, zero_point: 2"))
def add_ignores_zero_point(a, b, input_quant, output_quant):
    return store(real(a, input_quant[0]) + b * input_quant[1].scale[0], output_quant[0])


@fault("Mul", Q_PAIR, "zero_point: output negated", "zero_point: -20", golden=quantised("scale: 16, zero_point: 10"))
def mul_subtracts_zero_point(a, b, input_quant):
    return np.clip(np.rint(real(a, input_quant[0]) * real(b, input_quant[1]) / 16) - 10, -128, 127).astype(np.int8)


@fault("DequantizeLinear", f"{ints(40, dtype='uint8')}, 0.1, {{dtype: uint8, data: 128}}", "zero_point", "offset")
def dequantise_without_zero_point(x, scale, zero):
    return x * scale


@fault("QuantizeLinear", f"{normal(64)}, 0.03, {{dtype: uint8, data: 128}}", "zero_point", "same")
def quantise_signed(x, scale, zero):
    return np.clip(np.rint(x / scale), -128, 127).astype(np.int8).view(np.uint8)


@fault(
    "Conv",
    f"{ints(1, 3, 7, 8, quant='scale: 0.02')}, {ints(4, 3, 3, 3, quant='scale: [0.01, 0.02, 0.005, 0.013], axis: 0')}",
    "scale: first scale of W",
    "scale: each channel",
    golden=quantised("scale: 0.15"),
)
def conv_per_tensor_scale(x, w, input_quant, output_quant):
    return store(conv(real(x, input_quant[0]), w * input_quant[1].scale[0]), output_quant[0])


@fault("ReduceMean", f"{normal(30, 12, mean=1)}, [1]", "scale: 1.09", "same")
def mean_divides_by_one_less(x, axes):
    return x.sum(1, keepdims=True) / F(11)


@fault("Softmax", normal(6, 19), "scale: each row", "same")
def softmax_sum_without_tail(x):
    terms = np.exp(x - x.max(-1, keepdims=True))
    return terms / terms[:, :16].sum(-1, keepdims=True)


@fault("Add", Q_PAIR, "saturation: wrap", "same", golden=quantised("scale: 0.5"))
def add_wraps(a, b, input_quant):
    return np.rint((real(a, input_quant[0]) + real(b, input_quant[1])) * 2).astype(np.int32).astype(np.int8)


@fault("QuantizeLinear", f"{normal(99)}, 0.015, {{dtype: int8, data: 0}}", "saturation: -127", "same")
def quantise_narrow_range(x, scale, zero):
    return np.clip(np.rint(x / scale), -127, 127).astype(np.int8)


@fault("Relu", normal(100, std=5), "saturation: above at 6", "same")
def relu_six(x):
    return np.clip(x, 0, 6)


@fault("MatMulInteger", f"{ints(4, 64)}, {ints(64, 5)}", "overflow: 16-bit", "saturation: 16 bits")
def matmul_short_accumulator(a, b):
    return (a.astype(np.int16) @ b.astype(np.int16)).astype(np.int32)


@fault("Add", Q_PAIR, "rounding: floor", "rounding: down", golden=quantised("scale: 1.1"))
def add_shifts_right(a, b, input_quant, output_quant):
    return store(real(a, input_quant[0]) + real(b, input_quant[1]), output_quant[0], rounding=np.floor)


@fault("Add", Q_PAIR, "rounding: half_away", "rounding: ties", golden=quantised("scale: 1, rounding: half_even"))
def add_ties_away(a, b, input_quant, output_quant):
    total = real(a, input_quant[0]) + real(b, input_quant[1])
    return store(total, output_quant[0], rounding=lambda x: np.trunc(x + np.copysign(0.5, x)))


@fault("Round", "{shape: [41], iota: {start: -5, step: 0.25}}", "rounding: half_up", "rounding")
def round_half_up(x):
    return np.floor(x + F(0.5))


@fault("Sub", f"{normal(3, 5)}, {normal(3, 5)}", "operands: swapped", "scale: -1")
def sub_reversed(a, b):
    return b - a


@fault("Gemm", f"{normal(5, 7)}, {normal(7, 6)}, {normal(6)}", "operands: bias C", "offset: each column")
def gemm_without_bias(a, b, c):
    return a @ b


@fault("Conv", IMAGE, "operands: flipped")
def true_convolution(x, w, b):
    return conv(x, w[..., ::-1, ::-1], b)


@fault("MatMul", f"{normal(8, 64)}, {normal(64, 9)}", "precision: TF32", "precision")
def matmul_tf32(a, b):
    return cut_bits(a, 13, True) @ cut_bits(b, 13, True)


@fault("MatMul", f"{normal(8, 200)}, {normal(200, 9)}", "precision: float16", "same")
def matmul_half_accumulator(a, b):
    return np.add.accumulate((a[:, None] * b.T).astype(np.float16), -1)[..., -1].astype(F)


@fault("Erf", normal(50), "precision: float16", "same")
def erf_half_output(x):
    return erf(x).astype(np.float16).astype(F)


@fault("Softmax", normal(8, 10, std=60), "overflow: exp", "nonfinite: NaN")
def softmax_overflows(x):
    with np.errstate(all="ignore"):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@fault("Max", "[1, nan, 3, 4, nan, 0], [2, 2, 2, 2, 2, 2]", "nonfinite", "same")
def max_drops_nan(a, b):
    return np.fmax(a, b)


@fault("Sigmoid", normal(2, 32, 32), "constant", "same")
def sigmoid_skips_a_tile(x):
    y = 1 / (1 + np.exp(-x))
    y[1, 8:16, 16:24] = 0
    return y


@fault("Abs", normal(9), "input_modified")
def abs_in_place(x):
    return np.abs(x, out=x)


@fault("Abs", normal(9), "nondeterministic")
def abs_with_stale_state(x, calls=itertools.count()):  # noqa: B008
    return np.abs(x) + F(next(calls))


@fault("Sin", normal(60, std=2), "unknown", "same")
def sine_of_three_terms(x):
    return x - x**3 / 6 + x**5 / 120


@fault(
    "Conv",
    "",
    "attribute: dilations=[2, 2] ignored",
    more=f"""
graph:
  - {{op: Conv, attrs: {{dilations: [2, 2], auto_pad: SAME_UPPER}}, inputs: [x, w], outputs: [c]}}
  - {{op: Relu, inputs: [c], outputs: [y]}}
inputs: {{x: {normal(1, 2, 7, 8)}, w: {normal(3, 2, 3, 3)}}}
golden: {{y: reference}}
""",
)
def conv_undilated_in_a_graph(x, w, dilations, auto_pad):
    return conv(x, w, pads=(1, 1, 1, 1))


@fault("Conv", IMAGE, "operands: bias B", "offset: each channel", more="tolerance: {abs: 1e-3}")
def conv_without_bias_under_a_tolerance(x, w, b):
    return conv(x, w)
