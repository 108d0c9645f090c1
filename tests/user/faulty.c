/* y = x + 1 on uint8 or float32, with the fault that the attribute names. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "vxcheck.h"

static int calls;

int vxcheck_run(const vxc_call *call) {
    const vxc_tensor *x = vxc_input(call, 0), *y = vxc_output(call, 0);
    const char *fault = vxc_string(call, "fault", 0, "");
    uint8_t *bytes = (uint8_t *)y->data;
    int64_t i, count = y->count - (strcmp(fault, "unwritten") == 0);
    volatile int forever = 1;
#define IS(name) (strcmp(fault, name) == 0)
    if (IS("unsupported")) return VXC_UNSUPPORTED;
    if (IS("rejected")) return VXC_REJECTED;
    if (IS("code")) return 256;
    if (IS("crash")) printf("last words"), raise(SIGSEGV);
    if (IS("exit")) exit(0);
    if (IS("killed")) raise(9);
    while (IS("hang") && forever) {
    }
    for (i = 0; i < count; i++) {
        if (x->dtype == VXC_UINT8)
            bytes[i] = (uint8_t)(((const uint8_t *)x->data)[i] + 1);
        else
            ((float *)y->data)[i] = ((const float *)x->data)[i] + 1 + (IS("uncleared") ? ((float *)y->data)[i] : 0);
    }
    if (IS("overrun")) bytes[y->count * y->itemsize] = 0;
    if (IS("underrun")) bytes[-3] = 0;
    if (IS("modify")) ((uint8_t *)x->data)[0] ^= 1;
    if (IS("wrong")) bytes[1] ^= 0x40;
    if (IS("flaky") && calls++) bytes[0] ^= 1;
    return VXC_OK;
}
