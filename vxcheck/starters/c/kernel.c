/* An int8 convolution under test. Put a call to your own kernel in place of conv_int8. */
#include <math.h>

#include "vxcheck.h"

static void conv_int8(const vxc_call *call) {
    const vxc_tensor *x = vxc_input(call, 0), *w = vxc_input(call, 1), *bias = vxc_input(call, 2);
    const vxc_tensor *y = vxc_output(call, 0);
    const int8_t *image = (const int8_t *)x->data, *weights = (const int8_t *)w->data;
    int8_t *out = (int8_t *)y->data;
    const int64_t channels = x->shape[1], height = x->shape[2], width = x->shape[3];
    const int64_t stride_y = vxc_int(call, "strides", 0, 1), stride_x = vxc_int(call, "strides", 1, 1);
    const int64_t gap_y = vxc_int(call, "dilations", 0, 1), gap_x = vxc_int(call, "dilations", 1, 1);
    const int64_t top = vxc_int(call, "pads", 0, 0), left = vxc_int(call, "pads", 1, 0);

    for (int64_t n = 0; n < y->shape[0]; n++)
        for (int64_t m = 0; m < y->shape[1]; m++)
            for (int64_t row = 0; row < y->shape[2]; row++)
                for (int64_t col = 0; col < y->shape[3]; col++) {
                    int64_t sum = bias ? ((const int32_t *)bias->data)[m] : 0;
                    for (int64_t c = 0; c < channels; c++)
                        for (int64_t i = 0; i < w->shape[2]; i++)
                            for (int64_t j = 0; j < w->shape[3]; j++) {
                                int64_t r = row * stride_y + i * gap_y - top, s = col * stride_x + j * gap_x - left;
                                if (r < 0 || r >= height || s < 0 || s >= width) continue;
                                int64_t a = image[((n * channels + c) * height + r) * width + s];
                                int64_t b = weights[((m * channels + c) * w->shape[2] + i) * w->shape[3] + j];
                                sum += (a - vxc_zero_point(x, 0)) * (b - vxc_zero_point(w, m));
                            }
                    double multiplier = (double)vxc_scale(x, 0) * vxc_scale(w, m) / vxc_scale(y, 0);
                    double value = rint((double)sum * multiplier) + (double)vxc_zero_point(y, 0);
                    *out++ = (int8_t)(value < -128 ? -128 : value > 127 ? 127 : value);
                }
}

static int is_int8(const vxc_tensor *tensor) {
    return tensor->dtype == VXC_INT8 && tensor->rank == 4 && tensor->quant.count && !tensor->quant.block;
}

int vxcheck_run(const vxc_call *call) {
    if (!vxc_is(call, "Conv") || vxc_int(call, "group", 0, 1) != 1) return VXC_UNSUPPORTED;
    const vxc_tensor *x = vxc_input(call, 0), *w = vxc_input(call, 1), *bias = vxc_input(call, 2);
    const vxc_tensor *y = vxc_output(call, 0);
    if (!is_int8(x) || !is_int8(w) || !is_int8(y) || (bias && bias->dtype != VXC_INT32)) return VXC_UNSUPPORTED;
    if (x->quant.count > 1 || y->quant.count > 1 || w->quant.axis > 0) return VXC_UNSUPPORTED;
    if (x->shape[1] != w->shape[1]) return VXC_REJECTED;
    conv_int8(call);
    return VXC_OK;
}
