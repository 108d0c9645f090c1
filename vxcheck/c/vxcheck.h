/* The one function that vxcheck calls to test a kernel written in C or C++. C99, header only.
 *
 * Define vxcheck_run. The same source then works as a shared library (-e lib:), as a program over case folders
 * (with vxcheck_main.c) and on bare metal (with what `vxcheck export --format c` writes).
 */
#ifndef VXCHECK_H
#define VXCHECK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What vxcheck_run returns. Any other code is an error. */
enum {
    VXC_OK = 0,
    VXC_UNSUPPORTED = 77, /* the case is valid, but this kernel cannot run it */
    VXC_REJECTED = 78     /* the case is invalid */
};

/* ONNX's codes, where it has them. Types under 8 bits take a byte each, sign-extended if signed. */
enum {
    VXC_NONE = 0,
    VXC_FLOAT32 = 1, VXC_UINT8 = 2, VXC_INT8 = 3, VXC_UINT16 = 4, VXC_INT16 = 5, VXC_INT32 = 6, VXC_INT64 = 7,
    VXC_BOOL = 9, VXC_FLOAT16 = 10, VXC_FLOAT64 = 11, VXC_UINT32 = 12, VXC_UINT64 = 13, VXC_BFLOAT16 = 16,
    VXC_FLOAT8_E4M3FN = 17, VXC_FLOAT8_E4M3FNUZ = 18, VXC_FLOAT8_E5M2 = 19, VXC_FLOAT8_E5M2FNUZ = 20,
    VXC_UINT4 = 21, VXC_INT4 = 22, VXC_FLOAT4_E2M1FN = 23, VXC_FLOAT8_E8M0FNU = 24, VXC_UINT2 = 25, VXC_INT2 = 26,
    VXC_FLOAT6_E2M3FN = 27, VXC_FLOAT6_E3M2FN = 28,
    VXC_FLOAT8_E3M4 = 100, VXC_FLOAT8_E4M3 = 101, VXC_FLOAT8_E4M3B11FNUZ = 102
};

/* real = (stored - zero_point) * scale */
typedef struct {
    int32_t count; /* of scales and of zero points: 0 if the tensor is not quantised, 1 if per tensor */
    int32_t axis;  /* row-major; -1 if per tensor */
    int32_t block; /* 0 unless per block */
    const float *scale;
    const int64_t *zero_point;
    const char *rounding; /* the rule that the case names for an output, or "" */
} vxc_quant;

typedef struct {
    int32_t dtype;        /* VXC_NONE for a skipped operand */
    int32_t itemsize;     /* bytes an element */
    int32_t rank;
    const int64_t *shape; /* row-major: the last axis varies fastest */
    int64_t count;        /* elements */
    void *data;           /* dense, and aligned to 64 bytes */
    vxc_quant quant;
} vxc_tensor;

/* A number is given in both arrays. A dtype is given as its code and as its name. */
typedef struct {
    const char *name;
    int32_t count;
    const int64_t *ints;
    const double *floats;
    const char *const *strings;
} vxc_attr;

/* Attributes come with the op's defaults filled in. For convolutions and pools, auto_pad is resolved, and
 * kernel_shape, strides, dilations and pads are always there. Outputs are allocated, typed and shaped. */
typedef struct {
    const char *op; /* "Conv", "timvx.Div", "custom.MyOp" */
    int32_t opset;
    int32_t num_inputs;
    int32_t num_outputs;
    int32_t num_attrs;
    const vxc_tensor *inputs;
    const vxc_tensor *outputs;
    const vxc_attr *attrs;
} vxc_call;

/* Write every element of every output, and nothing else. It may be called more than once for a case. */
#if defined(__GNUC__)
__attribute__((visibility("default")))
#endif
int vxcheck_run(const vxc_call *call);

static inline int vxc_is(const vxc_call *call, const char *op) { return strcmp(call->op, op) == 0; }

/* NULL if the operand is skipped or absent. */
static inline const vxc_tensor *vxc_input(const vxc_call *call, int index) {
    return index < call->num_inputs && call->inputs[index].dtype != VXC_NONE ? &call->inputs[index] : NULL;
}

/* NULL if the case does not ask for that output. */
static inline const vxc_tensor *vxc_output(const vxc_call *call, int index) {
    return index < call->num_outputs ? &call->outputs[index] : NULL;
}

/* The scale and zero point of a channel, whether the tensor is quantised per channel, per tensor or not at all. */
static inline float vxc_scale(const vxc_tensor *tensor, int64_t channel) {
    return tensor->quant.count ? tensor->quant.scale[tensor->quant.count > 1 ? channel : 0] : 1.0f;
}

static inline int64_t vxc_zero_point(const vxc_tensor *tensor, int64_t channel) {
    return tensor->quant.count ? tensor->quant.zero_point[tensor->quant.count > 1 ? channel : 0] : 0;
}

/* NULL if the attribute is neither stated nor has a default. */
static inline const vxc_attr *vxc_find(const vxc_call *call, const char *name) {
    int32_t i;
    for (i = 0; i < call->num_attrs; i++)
        if (strcmp(call->attrs[i].name, name) == 0) return &call->attrs[i];
    return NULL;
}

/* Entry `index` of an attribute (0 for a single value), or `otherwise` if there is none. */
static inline int64_t vxc_int(const vxc_call *call, const char *name, int index, int64_t otherwise) {
    const vxc_attr *attr = vxc_find(call, name);
    return attr && attr->ints && index < attr->count ? attr->ints[index] : otherwise;
}

static inline double vxc_float(const vxc_call *call, const char *name, int index, double otherwise) {
    const vxc_attr *attr = vxc_find(call, name);
    return attr && attr->floats && index < attr->count ? attr->floats[index] : otherwise;
}

static inline const char *vxc_string(const vxc_call *call, const char *name, int index, const char *otherwise) {
    const vxc_attr *attr = vxc_find(call, name);
    return attr && attr->strings && index < attr->count ? attr->strings[index] : otherwise;
}

#ifdef __cplusplus
}
#endif
#endif
