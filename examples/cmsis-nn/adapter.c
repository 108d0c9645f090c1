/* Arm's CMSIS-NN under vxcheck, through the tflite.* ops. The Makefile builds it. */
#include "arm_nnfunctions.h"
#include "vxcheck.h"

/* An option of the op, or a parameter that vxcheck has derived from the scales as TFLite does. */
#define GET(name) ((int32_t)vxc_int(call, name, 0, 0))
#define TILE(w, h) {(int32_t)vxc_int(call, w, 0, 1), (int32_t)vxc_int(call, h, 0, 1)}
#define OFFSETS GET("input_offset"), GET("output_offset")
#define STRIDE_AND_PADDING TILE("stride_w", "stride_h"), TILE("pad_left", "pad_top")
#define DILATION TILE("dilation_w_factor", "dilation_h_factor")
#define ACTIVATION GET("activation_min"), GET("activation_max")
#define PER_CHANNEL vxc_array(call, "multiplier", 4), vxc_array(call, "shift", 4)
#define SCRATCH(bytes) (&(cmsis_nn_context){vxc_scratch(call, (size_t)(bytes)), (bytes)})

static cmsis_nn_dims dims(const vxc_tensor *t) {
    return (cmsis_nn_dims){(int32_t)t->shape[0], (int32_t)t->shape[1], (int32_t)t->shape[2], (int32_t)t->shape[3]};
}

/* Every convolution has this form, from the parameters on. */
#define CONVOLVE(kernel, params, bias)                                                                           \
    kernel(SCRATCH(kernel##_get_buffer_size(params, &in, &filter, &out)), params, &quant, &in, x->data, &filter, \
           vxc_packed(call, w), &channels, bias, &out, y->data)

static int convolution(const vxc_call *call, const vxc_tensor *x, const vxc_tensor *b, const vxc_tensor *y) {
    const vxc_tensor *w = vxc_input(call, 1);
    const cmsis_nn_dims in = dims(x), filter = dims(w), out = dims(y), channels = {1, 1, 1, out.c};
    const cmsis_nn_per_channel_quant_params quant = {PER_CHANNEL};
    const void *bias = b ? b->data : NULL;
    const int wide = x->dtype == VXC_INT16, packed = w->dtype == VXC_INT4;
    if ((wide && packed) || (b && b->dtype == VXC_INT16)) return vxc_decline(call, "no kernel for these types");
    if (vxc_is(call, "tflite.CONV_2D")) {
        const cmsis_nn_conv_params p = {OFFSETS, STRIDE_AND_PADDING, DILATION, {ACTIVATION}};
        const cmsis_nn_bias_data wide_bias = {bias, GET("accumulator_bits") == 32};
        if ((wide || packed) && filter.c != in.c) return vxc_decline(call, "only int8 convolutions have groups");
        if (wide) return CONVOLVE(arm_convolve_wrapper_s16, &p, &wide_bias);
        return packed ? CONVOLVE(arm_convolve_wrapper_s4, &p, bias) : CONVOLVE(arm_convolve_wrapper_s8, &p, bias);
    }
    if (vxc_is(call, "tflite.DEPTHWISE_CONV_2D")) {
        const int32_t copies = GET("depth_multiplier");
        const cmsis_nn_dw_conv_params p = {OFFSETS, copies, STRIDE_AND_PADDING, DILATION, {ACTIVATION}};
        if (wide) return CONVOLVE(arm_depthwise_conv_wrapper_s16, &p, bias);
        if (packed && in.n > 1) return vxc_decline(call, "int4 depthwise convolutions take one image");
        if (packed) return CONVOLVE(arm_depthwise_conv_wrapper_s4, &p, bias);
        return CONVOLVE(arm_depthwise_conv_wrapper_s8, &p, bias);
    }
    if (wide || packed) return vxc_decline(call, "transposed convolutions are int8");
    const cmsis_nn_tile odd = {GET("pad_right") - GET("pad_left"), GET("pad_bottom") - GET("pad_top")};
    const cmsis_nn_transpose_conv_params p = {OFFSETS, STRIDE_AND_PADDING, odd, DILATION, {ACTIVATION}};
    return arm_transpose_conv_wrapper_s8(SCRATCH(arm_transpose_conv_s8_get_buffer_size(&p, &in, &filter, &out)),
                                         SCRATCH(arm_transpose_conv_s8_get_reverse_conv_buffer_size(&p, &in, &filter)),
                                         &p, &quant, &in, x->data, &filter, w->data, &channels, bias, &out, y->data);
}

static int fully_connected(const vxc_call *call, const vxc_tensor *x, const vxc_tensor *b, const vxc_tensor *y) {
    const vxc_tensor *w = vxc_input(call, 1);
    const int32_t units = (int32_t)w->shape[0], depth = (int32_t)w->shape[1], rows = (int32_t)(x->count / depth);
    const cmsis_nn_dims in = {rows, 1, 1, depth}, filter = {depth, 1, 1, units}, out = {rows, 1, 1, units};
    const cmsis_nn_fc_params p = {GET("input_offset"), GET("filter_offset"), GET("output_offset"), {ACTIVATION}};
    const cmsis_nn_per_tensor_quant_params whole = {GET("multiplier"), GET("shift")};
    const void *bias = b ? b->data : NULL;
#define CONNECT(kernel, context, quant) \
    kernel(context, &p, quant, &in, x->data, &filter, vxc_packed(call, w), &out, bias, &out, y->data)
    if (x->dtype == VXC_INT8 && w->dtype == VXC_INT8) {
        const cmsis_nn_quant_params each = {PER_CHANNEL, w->quant.count > 1};
        const cmsis_nn_context *sums = SCRATCH(arm_fully_connected_s8_get_buffer_size(&filter));
        if (sums->size) arm_vector_sum_s8(sums->buf, depth, units, w->data, p.input_offset, p.filter_offset, bias);
        return CONNECT(arm_fully_connected_wrapper_s8, sums, &each);
    }
    if (w->quant.count > 1 || p.filter_offset) return vxc_decline(call, "only int8 layers have such weights");
    if (x->dtype == VXC_INT8) return CONNECT(arm_fully_connected_s4, SCRATCH(0), &whole);
    if (w->dtype != VXC_INT8 || GET("accumulator_bits") != 64 || (b && b->dtype != VXC_INT64))
        return vxc_decline(call, "no kernel for these types");
    return CONNECT(arm_fully_connected_s16, SCRATCH(arm_fully_connected_s16_get_buffer_size(&filter)), &whole);
}

static int pool(const vxc_call *call, const vxc_tensor *x, const vxc_tensor *y) {
    const cmsis_nn_dims in = dims(x), window = {1, GET("filter_height"), GET("filter_width"), 1}, out = dims(y);
    const cmsis_nn_pool_params p = {STRIDE_AND_PADDING, {ACTIVATION}};
#define POOL(kernel, bytes) kernel(SCRATCH(bytes), &p, &in, x->data, &window, &out, y->data)
    if (vxc_is(call, "tflite.MAX_POOL_2D"))
        return x->dtype == VXC_INT8 ? POOL(arm_max_pool_s8, 0) : POOL(arm_max_pool_s16, 0);
    if (x->dtype == VXC_INT8) return POOL(arm_avgpool_s8, arm_avgpool_s8_get_buffer_size(out.w, in.c));
    return POOL(arm_avgpool_s16, arm_avgpool_s16_get_buffer_size(out.w, in.c));
}

static int softmax(const vxc_call *call, const vxc_tensor *x, const vxc_tensor *y) {
    const int32_t size = (int32_t)x->shape[x->rank - 1], rows = (int32_t)(x->count / size);
    const int32_t multiplier = GET("input_multiplier"), shift = GET("input_shift");
    const cmsis_nn_softmax_lut_s16 tables = {vxc_array(call, "exp_table", 2), vxc_array(call, "reciprocal_table", 2)};
    if (x->dtype == VXC_INT16) return arm_softmax_s16(x->data, rows, size, multiplier, shift, &tables, y->data);
    if (y->dtype == VXC_INT16) arm_softmax_s8_s16(x->data, rows, size, multiplier, shift, GET("diff_min"), y->data);
    if (y->dtype == VXC_INT8) arm_softmax_s8(x->data, rows, size, multiplier, shift, GET("diff_min"), y->data);
    return VXC_OK;
}

static int elementwise(const vxc_call *call, const vxc_tensor *a, const vxc_tensor *b, const vxc_tensor *y) {
    if (a->count != y->count || b->count != y->count) return vxc_decline(call, "no broadcasting");
#define TERM(name) GET(name "_offset"), GET(name "_multiplier"), GET(name "_shift")
#define RESULT y->data, GET("output_offset"), GET("multiplier"), GET("shift"), ACTIVATION, (int32_t)y->count
#define ADD(kernel) kernel(a->data, b->data, TERM("input1"), TERM("input2"), GET("left_shift"), RESULT)
#define MUL(kernel) kernel(a->data, b->data, GET("input1_offset"), GET("input2_offset"), RESULT)
    if (vxc_is(call, "tflite.ADD"))
        return y->dtype == VXC_INT8 ? ADD(arm_elementwise_add_s8) : ADD(arm_elementwise_add_s16);
    return y->dtype == VXC_INT8 ? MUL(arm_elementwise_mul_s8) : MUL(arm_elementwise_mul_s16);
}

/* The library's success is 0 and its errors are negative, so vxcheck reports each as an error. */
int vxcheck_run(const vxc_call *call) {
    const vxc_tensor *x = vxc_input(call, 0), *y = vxc_output(call, 0);
    if (!call->num_params || !y->count || (y->dtype != VXC_INT8 && y->dtype != VXC_INT16))
        return vxc_decline(call, "not one of TFLite's int8 or int16 kernels");
    if (vxc_is(call, "tflite.CONV_2D") || vxc_is(call, "tflite.DEPTHWISE_CONV_2D"))
        return convolution(call, x, vxc_input(call, 2), y);
    if (vxc_is(call, "tflite.TRANSPOSE_CONV")) return convolution(call, vxc_input(call, 2), vxc_input(call, 3), y);
    if (vxc_is(call, "tflite.FULLY_CONNECTED")) return fully_connected(call, x, vxc_input(call, 2), y);
    if (vxc_is(call, "tflite.MAX_POOL_2D") || vxc_is(call, "tflite.AVERAGE_POOL_2D")) return pool(call, x, y);
    if (vxc_is(call, "tflite.SOFTMAX")) return softmax(call, x, y);
    if (vxc_is(call, "tflite.ADD") || vxc_is(call, "tflite.MUL")) return elementwise(call, x, vxc_input(call, 1), y);
    return vxc_decline(call, "the adapter has no such op");
}
