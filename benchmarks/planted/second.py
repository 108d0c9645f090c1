"""Faults that were written, with their right findings, after diagnosis was."""

import numpy as np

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
H = np.float16
HALF_IMAGE = ", ".join(normal(*shape, dtype="float16") for shape in ((2, 4, 11, 8), (6, 4, 3, 3), (6,)))
BYTES = ints(9, 14, dtype="uint8")
Q_PRODUCT = f"{ints(6, 20, dtype='uint8', quant='scale: 0.03, zero_point: 120')}, {ints(20, 11, quant='scale: 0.011')}"
Q_CONV = (
    f"{ints(1, 2, 6, 9, dtype='uint8')}, 0.02, {{dtype: uint8, data: 117}}, {ints(5, 2, 3, 3)}, "
    "[0.01, 0.004, 0.007, 0.012, 0.009], {dtype: int8, data: [0, 0, 0, 0, 0]}, 0.06, {dtype: uint8, data: 131}"
)


def wide_conv(x, w, b, *window, **fill):
    return conv(x.astype(F), w.astype(F), b.astype(F), *window, **fill).astype(x.dtype)


def requantised(sums, multiplier, zero, rounding=np.rint):
    return np.clip(rounding(sums * multiplier.astype(float).reshape(-1, 1, 1)) + zero, 0, 255).astype(np.uint8)


@fault("Resize", f"{BYTES}, null, null, [6, 9]", "attribute: asymmetric")
def nearest_as_opencv(x, roi, scales, sizes):
    return x[np.arange(6) * 9 // 6][:, np.arange(9) * 14 // 9]


@fault("ArgMax", ints(12, 9, span=(0, 3)), "attribute: select_last_index", attrs="axis: 1, keepdims: 0")
def argmax_takes_the_last(x, axis, keepdims):
    return 8 - x[:, ::-1].argmax(1)


@fault("CumSum", f"{ints(3, 8, dtype='int32', span=(-50, 50))}, 1", "attribute: exclusive", "shift", "exclusive: 1")
def cumsum_inclusive(x, axis, exclusive):
    return np.cumsum(x, 1, np.int32)


@fault("Gemm", f"{normal(4, 4)}, {normal(4, 4)}", "attribute: transB", attrs="transB: 1")
def gemm_untransposed(a, b, transB):
    return a @ b


@fault("Gemm", f"{normal(3, 5)}, {normal(5, 4)}, {normal(3, 4)}", "attribute: beta", attrs="alpha: 2, beta: 0.5")
def gemm_without_beta(a, b, c, alpha, beta):
    return F(alpha) * (a @ b) + c


@fault("Transpose", normal(3, 3, 3), "attribute: inverse", "layout", "perm: [1, 2, 0]")
def transpose_scatters(x, perm):
    return x.transpose(np.argsort(perm))


@fault("Pad", f"{BYTES}, [2, 2, 2, 2]", "attribute: mode=edge", "border: 2 deep", "mode: reflect")
def pad_replicates(x, pads, mode):
    return np.pad(x, 2, "edge")


@fault("Mod", f"{ints(30, dtype='int32', span=(-99, 99))}, {ints(30, dtype='int32', span=(3, 9))}", "attribute: fmod=1")
def mod_as_in_c(a, b):
    return np.fmod(a, b)


@fault("Conv", HALF_IMAGE, "attribute: SAME_LOWER", attrs="auto_pad: SAME_UPPER, strides: [2, 2]")
def conv_same_lower(x, w, b, auto_pad, strides):
    return wide_conv(x, w, b, (1, 1, 1, 0), strides)


@fault("ReduceSum", f"{normal(5, 5)}, [0]", "attribute: axes=[1]", attrs="keepdims: 0")
def sum_over_the_wrong_axis(x, axes, keepdims):
    return x.sum(1)


@fault("openvx.Add", f"{BYTES}, {BYTES}", "attribute: wrap", "saturation", "policy: saturate")
def image_add_wraps(a, b, policy):
    return a + b


@fault("openvx.Box3x3", BYTES, "attribute: border=constant", "border", "border: replicate")
def box_with_a_black_border(x, border):
    return (patches(x[None, None], (3, 3), (1, 1, 1, 1)).sum((4, 5))[0, 0] // 9).astype(np.uint8)


@fault("HardSigmoid", normal(64, std=2), "attribute: alpha=0.1666")
def hard_sigmoid_as_torch(x):
    return np.clip(x / 6 + F(0.5), 0, 1)


@fault("Conv", HALF_IMAGE, "border: mirrored", "border", "pads: [1, 1, 1, 1]")
def conv_mirrors(x, w, b, pads):
    return wide_conv(x, w, b, pads, mode="reflect")


@fault(
    "AveragePool",
    normal(1, 4, 12, 12),
    "border: bottom",
    "same",
    "kernel_shape: [5, 5], pads: [2, 2, 2, 2], count_include_pad: 1",
)
def pool_reads_below_the_image(x, kernel_shape, pads, count_include_pad):
    padded = np.pad(x, [(0, 0), (0, 0), (2, 2), (2, 2)])
    padded[:, :-1, -2:, 2:-2] = x[:, 1:, :2]
    return patches(padded, kernel_shape).mean((4, 5))


@fault("QLinearConv", Q_CONV, "zero_point: padding", "border", "pads: [1, 1, 1, 1]")
def qlinear_pads_zero(x, xs, xz, w, ws, wz, ys, yz, pads):
    return requantised(conv(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]).astype(int) - xz, w), xs * ws / ys, yz)


@fault("QLinearConv", Q_CONV, "scale: w_scale", "scale: channel")
def qlinear_one_multiplier(x, xs, xz, w, ws, wz, ys, yz):
    return requantised(conv(x.astype(int) - xz, w), xs * ws[:1] / ys, yz)


@fault("QLinearConv", Q_CONV, "rounding: toward_zero", "rounding")
def qlinear_casts_to_int(x, xs, xz, w, ws, wz, ys, yz):
    return requantised(conv(x.astype(int) - xz, w), xs * ws / ys, yz, np.trunc)


@fault("QLinearConv", Q_CONV, "saturation: wrap", "saturation")
def qlinear_without_clamp(x, xs, xz, w, ws, wz, ys, yz):
    return (np.rint(conv(x.astype(int) - xz, w) * (xs * ws / ys).reshape(-1, 1, 1)).astype(int) + yz).astype(np.uint8)


@fault("MatMul", Q_PRODUCT, "zero_point: A ignored", "zero_point", golden=quantised("scale: 1.2, zero_point: -3"))
def product_without_column_sums(a, b, input_quant, output_quant):
    return store(a * input_quant[0].scale[0] @ real(b, input_quant[1]), output_quant[0])


@fault("MatMul", Q_PRODUCT, "scale: 2", "same", golden=quantised("scale: 0.5, zero_point: 5"))
def product_shifts_one_too_few(a, b, input_quant, output_quant):
    return store(2 * real(a, input_quant[0]) @ real(b, input_quant[1]), output_quant[0])


@fault(
    "Sigmoid",
    ints(70, quant="scale: 0.05"),
    "zero_point",
    "same",
    golden=quantised("scale: 0.00390625, zero_point: -128"),
)
def sigmoid_table_without_offset(x, input_quant):
    return np.clip(np.rint(256 / (1 + np.exp(-real(x, input_quant[0])))), -128, 127).astype(np.int8)


@fault(
    "Concat",
    f"{ints(2, 9, quant='scale: 0.1')}, {ints(2, 7, quant='scale: 0.04')}",
    "scale",
    attrs="axis: 1",
    golden=quantised("scale: 0.1"),
)
def concat_does_not_requantise(a, b, axis):
    return np.concatenate([a, b], axis)


@fault(
    "Div", f"{ints(40, dtype='int32', span=(-900, 900))}, {ints(40, dtype='int32', span=(2, 9))}", "rounding", "same"
)
def div_floors(a, b):
    return a // b


@fault("Cast", normal(80), "rounding", attrs="to: float16")
def cast_truncates(x, to):
    return cut_bits(x, 13).astype(H)


@fault(
    "Mul", f"{ints(2, 3, 45, dtype='int16', span=(-99, 99))}, {ints(45, dtype='int16', span=(2, 99))}", "tail", "same"
)
def mul_copies_its_tail(a, b):
    return np.concatenate([a[..., :32] * b[:32], a[..., 32:]], -1)


@fault("Sqrt", "{shape: [1001], random: {low: 1, high: 9}}", "tail", "same")
def sqrt_one_short(x):
    return np.append(np.sqrt(x[:-1]), F(0))


@fault("GlobalAveragePool", normal(2, 37, 3, 3, dtype="float16"), "tail: 32..36", "same")
def pool_of_whole_vectors(x):
    y = x.astype(F).mean((2, 3), keepdims=True)
    y[:, 32:] = y[:, 27:32]
    return y.astype(H)


@fault("ReduceSum", f"{normal(7, 1003)}, [1]", "tail: left out")
def sum_unrolled_by_eight(x, axes):
    return x[:, :1000].sum(1, keepdims=True)


@fault("Conv", f"{normal(1, 10, 5, 5)}, {normal(3, 10, 1, 1)}", "tail: input channels")
def conv_of_four_channels_at_a_time(x, w):
    return conv(x[:, :8], w[:, :8])


@fault("PRelu", f"{normal(2, 8, 5, 5)}, {normal(8, 1, 1)}", "channel: 5", "same")
def prelu_one_slope_lost(x, slope):
    return np.where(x < 0, x * np.where(np.arange(8)[:, None, None] == 5, F(1), slope), x)


@fault("Exp", normal(5, 32), "channel: columns 3, 7", "same")
def exp_with_a_dead_lane(x):
    return np.where(np.arange(32) % 4 == 3, x, np.exp(x))


@fault("MatMul", f"{normal(7, 3)}, {normal(3, 7)}", "layout", "same")
def product_stored_by_columns(a, b):
    return (a @ b).T


@fault("MaxPool", ints(1, 5, 8, 12), "layout: NHWC", "layout", "kernel_shape: [2, 2], strides: [2, 2]")
def pool_in_nhwc(x, kernel_shape, strides):
    return patches(x, kernel_shape, strides=strides).max((4, 5)).transpose(0, 2, 3, 1).reshape(1, 5, 4, 6)


@fault("Conv", f"{normal(1, 3, 6, 6)}, {normal(5, 3, 2, 2)}", "layout: OHWI")
def conv_with_tflite_weights(x, w):
    return conv(x, w.reshape(5, 2, 2, 3).transpose(0, 3, 1, 2))


@fault("Relu", normal(1, 8, 3, 5), "layout", "same")
def relu_in_channel_blocks(x):
    return np.maximum(x, 0).reshape(2, 4, 15).transpose(0, 2, 1).reshape(x.shape)


@fault("Slice", f"{normal(6, 20)}, [1, 3], [5, 15]", "shift", "same")
def slice_starts_late(x, starts, ends):
    return x[1:5, 4:16]


@fault("Sigmoid", normal(2, 6, 9, dtype="float16"), "shift", "same")
def sigmoid_a_row_behind(x):
    return np.roll(1 / (1 + np.exp(-x.astype(F))), 1, 1).astype(H)


@fault("Pow", "{shape: [24], random: {low: 0.5, high: 3}}, {shape: [24], random: {low: 0.5, high: 3}}", "operands")
def pow_reversed(a, b):
    return b**a


@fault("Where", f"{ints(4, 6, dtype='bool')}, {normal(4, 6)}, {normal(4, 6)}", "operands: swapped")
def where_inverted(condition, a, b):
    return np.where(condition, b, a)


@fault("InstanceNormalization", f"{normal(2, 3, 4, 5)}, {normal(3)}, {normal(3)}", "operands: swapped", "scale")
def norm_with_beta_first(x, bias, scale):
    y = (x - x.mean((2, 3), keepdims=True)) / np.sqrt(x.var((2, 3), keepdims=True) + F(1e-5))
    return y * scale[:, None, None] + bias[:, None, None]


@fault("timvx.FullyConnected", f"{normal(6, 9)}, {normal(5, 9)}, {normal(5)}", "operands: bias", "offset", "axis: 0")
def dense_without_bias(x, w, b, axis):
    return x @ w.T


@fault("Conv", f"{normal(1, 8, 6, 6)}, {normal(4, 8, 3, 3)}, {normal(4)}", "precision: bfloat16", "precision")
def conv_in_bfloat16(x, w, b):
    return conv(cut_bits(x, 16), cut_bits(w, 16), b)


@fault("ReduceSum", "{dtype: float16, shape: [3, 6000], random: {low: 0.5, high: 1.5}}, [1]", "precision")
def sum_stalls(x, axes):
    return np.add.accumulate(x, 1)[:, -1:]


@fault("Tanh", normal(90, dtype="float64"), "precision: float32", "same")
def tanh_in_single(x):
    return np.tanh(x.astype(F)).astype(float)


@fault("Softplus", normal(120, std=50), "overflow: exp", "nonfinite")
def softplus_overflows(x):
    with np.errstate(all="ignore"):
        return np.log1p(np.exp(x))


@fault(
    "LayerNormalization",
    f"{{shape: [3, 8], cycle: [2, 2, 2, 2, 2, 2, 2, 2, 1, 5, 3]}}, {normal(8)}",
    "attribute: epsilon=0",
    "nonfinite",
)
def norm_of_a_constant_row(x, scale):
    with np.errstate(all="ignore"):
        return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * scale


@fault("Clip", f"{normal(70, std=4)}, 0, 6", "operands: max left out", "saturation")
def clip_from_below_only(x, low, high):
    return np.maximum(x, low)


@fault("Softmax", normal(4, 12), "constant", "same")
def softmax_never_stored(x):
    return 0 * softmax(x)


@fault("MatMul", f"{normal(96, 16)}, {normal(16, 600)}", "constant", "same")
def product_with_an_idle_thread(a, b):
    y = a @ b
    y[24:48] = 0
    return y


@fault("Add", f"{normal(3, 130, 33, 33)}, {normal(130, 1, 1)}", "tail: 128..129", "same")
def large_add_with_a_stale_tail(a, b):
    return a + b[np.minimum(np.arange(130), 127)]


@fault("LogSoftmax", normal(5, 10), "offset: each row", "same")
def log_softmax_unnormalised(x):
    return x - x.max(-1, keepdims=True)
