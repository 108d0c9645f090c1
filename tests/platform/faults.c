/* Neg, with a fault that the input's length chooses. */
#include <stdio.h>
#include <stdlib.h>

#include "vxcheck.h"

int vxcheck_run(const vxc_call *call) {
    const vxc_tensor *x = vxc_input(call, 0), *y = vxc_output(call, 0);
    float *out = y->data;
    printf("last words\n");
    if (x->count == 2) *(volatile int *)0 = 1;
    if (x->count == 3) abort();
    for (volatile int forever = x->count == 4; forever;) {}
    if (x->count == 5) out[5] = 0;
    for (int64_t i = 0; i < x->count; i++) out[i] = -((const float *)x->data)[i];
    return VXC_OK;
}
