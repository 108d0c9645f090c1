/* Kernels that use what vxcheck.h offers. The attribute `fault` plants a bug; `reach` says how far it goes. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "vxcheck.h"

#define IS(name) (strcmp(vxc_string(call, "fault", 0, ""), name) == 0)

static int copy(const vxc_call *call, const vxc_tensor *x, const vxc_tensor *y) {
    const int64_t size = x->count * x->itemsize, reach = vxc_int(call, "reach", 0, 1);
    volatile uint8_t *in = (uint8_t *)x->data, *out = (uint8_t *)y->data;
    uint8_t *scratch = (uint8_t *)vxc_scratch(call, (size_t)size - IS("scratch"));
    if (IS("negative")) (void)vxc_scratch(call, (size_t)-1);
    if (IS("decline")) return vxc_decline(call, "no 100% of\nthis");
    if (IS("print")) return fprintf(stderr, "not today\n"), VXC_UNSUPPORTED;
    if (IS("error")) return vxc_because(call, -3, "bad argument");
    if (IS("asserts")) assert((uintptr_t)in % 64 == 0);
    if (IS("checks") && (uintptr_t)out % 64) return 1;
    if (IS("traps") && (uintptr_t)in % 64) *(volatile int *)(uintptr_t)(reach * 8) = 0;
    if (IS("read")) (void)in[reach > 0 ? size - 1 + reach : reach];
    if (IS("write")) out[reach > 0 ? size - 1 + reach : reach] = 0;
    memcpy(scratch, x->data, (size_t)size);
    memcpy(y->data, scratch, (size_t)size);
    return VXC_OK;
}

int vxcheck_run(const vxc_call *call) {
    const vxc_tensor *x = vxc_input(call, 0), *y = vxc_output(call, 0);
    const vxc_call *last = vxc_chain(call, "Neg+Relu");
    int64_t i, strides[2];
    if (vxc_is(call, "custom.Copy")) return copy(call, x, y);
    if (vxc_is(call, "custom.ChannelsLast")) { /* each element becomes its place in the view, plus the input's */
        const vxc_tensor *in = vxc_channels_last(call, x), *out = vxc_channels_last(call, y);
        for (i = 0; i < y->count - IS("unwritten") + IS("write"); i++)
            ((float *)out->data)[i] = (float)(i + 10 * in->shape[2]) + ((const float *)in->data)[i % y->count];
    } else if (vxc_is(call, "custom.Packed")) {
        memcpy(y->data, vxc_packed(call, x), (size_t)y->count);
    } else if (vxc_is(call, "custom.Constant")) {
        for (i = 0; i < y->count; i++) ((float *)y->data)[i] = (float)vxc_is_constant(call, vxc_input(call, (int)i));
    } else if (vxc_is(call, "MatMul")) { /* of one row and one term, by TFLite's single rounding */
        const int32_t *multiplier = (const int32_t *)vxc_array(call, "multiplier", 4);
        for (i = 0; i < y->count; i++) {
            int64_t sum = (*(const int8_t *)x->data + vxc_int(call, "input_offset", 0, 0)) *
                          ((const int8_t *)call->inputs[1].data)[i];
            int64_t shift = 31 - vxc_int(call, "shift", (int)i, 0), most = vxc_int(call, "activation_max", 0, 0);
            sum = ((sum * multiplier[i] + ((int64_t)1 << (shift - 1))) >> shift) + vxc_int(call, "output_offset", 0, 0);
            ((int8_t *)y->data)[i] = (int8_t)(sum > most ? most : sum);
        }
    } else if (vxc_is(call, "openvx.WarpAffine")) { /* by the identity; the corner may come from the border */
        memcpy((uint8_t *)y->data + 1, (const uint8_t *)x->data + 1, (size_t)y->count - 1);
    } else if (last) {
        for (i = 0; i < x->count; i++) {
            float value = ((const float *)x->data)[i];
            ((float *)last->outputs[0].data)[i] = value < 0 ? -value : 0;
        }
        return vxc_fused(call, last);
    } else if (vxc_is(call, "Abs") || vxc_is(call, "Floor")) { /* Floor ignores the stride of a row's elements */
        const float *in = (const float *)vxc_strided(call, x, strides);
        for (i = 0; i < x->count; i++)
            ((float *)y->data)[i] =
                in[i / x->shape[1] * strides[0] + i % x->shape[1] * (vxc_is(call, "Abs") ? strides[1] : 1)];
    } else if (vxc_is(call, "Ceil")) { /* it clears its output first, which is wrong in place */
        memset(y->data, 0, (size_t)(y->count * y->itemsize));
        for (i = 0; i < x->count; i++) ((float *)y->data)[i] += ((const float *)x->data)[i];
    } else {
        return vxc_decline(call, "only fused");
    }
    return VXC_OK;
}
