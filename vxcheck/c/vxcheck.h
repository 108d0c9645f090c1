/* The one function that vxcheck calls to test a kernel written in C or C++. C99, header only.
 *
 * Define vxcheck_run. The same source then works as a shared library (-e lib:), as a program (-e exec:, with
 * vxcheck_main.c) and on bare metal (with what `vxcheck export --format c` writes).
 */
#ifndef VXCHECK_H
#define VXCHECK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* vxcheck refuses a library or a live program that was built for a version that it does not know. */
#define VXC_ABI 2

#if defined(_WIN32)
#define VXC_EXPORT __declspec(dllexport)
#define VXC_WEAK __declspec(selectany)
#elif defined(__GNUC__)
#define VXC_EXPORT __attribute__((visibility("default")))
#define VXC_WEAK __attribute__((weak))
#else
#define VXC_EXPORT
#endif

#if defined(VXC_WEAK) && (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
#define VXC_HOSTED 1
#include <setjmp.h>
#include <signal.h>
#endif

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
    void *data;           /* dense; aligned to 64 bytes in the call whose result is judged */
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

/* What an integer kernel takes in place of scales: "multiplier", "shift", "activation_min", a lookup table. */
typedef struct {
    const char *name;
    int32_t count;
    const int32_t *values;
} vxc_param;

enum {
    VXC_CONSTANT = 1,     /* an input that is known when the kernel is built, such as weights */
    VXC_INTERMEDIATE = 2, /* only other nodes read it, so a fused kernel need not write it */
    VXC_IN_PLACE = 4      /* under --vary in-place, the input and the output that share their memory */
};

typedef struct {
    const char *name;
    int32_t flags;
    const int64_t *strides; /* those that vxc_strided gives; NULL for dense ones */
} vxc_detail;

/* The state of one call. Use it through the functions below. */
typedef struct vxc_harness {
    void *(*allocate)(size_t count, size_t itemsize, const char *name);
    void (*finish)(struct vxc_harness *harness);
    struct vxc_view *views;
    int32_t fused;   /* how many later nodes the call has computed too */
    int32_t strided; /* whether it asked for strides */
    char reason[200];
} vxc_harness;

/* Attributes come with the op's defaults filled in. For convolutions and pools, auto_pad is resolved, and
 * kernel_shape, strides, dilations and pads are always there. Outputs are allocated, typed and shaped. */
typedef struct vxc_call {
    const char *op; /* "Conv", "tflite.CONV_2D", "custom.MyOp" */
    int32_t opset;
    int32_t num_inputs;
    int32_t num_outputs;
    int32_t num_attrs;
    const vxc_tensor *inputs;
    const vxc_tensor *outputs;
    const vxc_attr *attrs;
    int32_t num_params; /* 0 unless the op has an integer kernel for these types */
    const vxc_param *params;
    const vxc_detail *details;   /* of the inputs, then of the outputs */
    const struct vxc_call *next; /* the graph's next node, or NULL */
    vxc_harness *harness;
} vxc_call;

/* Write every element of every output, and nothing else. It is called more than once for a case. */
VXC_EXPORT int vxcheck_run(const vxc_call *call);

/* ---- Reading a call ---- */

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

static inline const vxc_param *vxc_find_param(const vxc_call *call, const char *name) {
    int32_t i;
    for (i = 0; i < call->num_params; i++)
        if (strcmp(call->params[i].name, name) == 0) return &call->params[i];
    return NULL;
}

/* Entry `index` of a parameter or an attribute (0 for a single value), or `otherwise` if there is none. */
static inline int64_t vxc_int(const vxc_call *call, const char *name, int index, int64_t otherwise) {
    const vxc_param *param = vxc_find_param(call, name);
    const vxc_attr *attr = vxc_find(call, name);
    if (param) return index < param->count ? param->values[index] : otherwise;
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

/* Of an input or an output of this node or a later one. */
static inline vxc_detail vxc_detail_of(const vxc_call *call, const vxc_tensor *tensor) {
    vxc_detail unknown = {"view", 0, NULL};
    int32_t i;
    for (; call; call = call->next)
        for (i = 0; i < call->num_inputs + call->num_outputs; i++)
            if (tensor == (i < call->num_inputs ? &call->inputs[i] : &call->outputs[i - call->num_inputs]))
                return call->details[i];
    return unknown;
}

static inline int vxc_is_constant(const vxc_call *call, const vxc_tensor *tensor) {
    return vxc_detail_of(call, tensor).flags & VXC_CONSTANT;
}

/* ---- Answering ---- */

/* Gives `code`, and a reason that the report shows: return vxc_because(call, VXC_REJECTED, "no such axis"); */
static inline int vxc_because(const vxc_call *call, int code, const char *reason) {
    size_t i;
    for (i = 0; reason[i] && i < sizeof call->harness->reason - 1; i++)
        call->harness->reason[i] = (unsigned char)reason[i] < ' ' ? ' ' : reason[i];
    call->harness->reason[i] = 0;
    return code;
}

static inline int vxc_decline(const vxc_call *call, const char *reason) {
    return vxc_because(call, VXC_UNSUPPORTED, reason);
}

/* ---- Fused kernels ---- */

/* With `ops` such as "Conv+Add+Relu": the last of those nodes if they start at this call, and each one's result is
 * read by the next and by nothing else. Otherwise NULL. To match a graph of another form, follow `next`. */
static inline const vxc_call *vxc_chain(const vxc_call *call, const char *ops) {
    for (; call; call = call->next) {
        size_t length = strlen(call->op);
        const vxc_call *later;
        int32_t i, reads = 0;
        if (strncmp(ops, call->op, length) != 0 || (ops[length] && ops[length] != '+')) return NULL;
        if (!ops[length]) return call;
        if (call->num_outputs != 1 || !(call->details[call->num_inputs].flags & VXC_INTERMEDIATE)) return NULL;
        for (later = call->next; later; later = later->next)
            for (i = 0; i < later->num_inputs; i++)
                if (later->inputs[i].data == call->outputs[0].data) reads |= later == call->next ? 1 : 2;
        if (reads != 1) return NULL;
        ops += length + 1;
    }
    return NULL;
}

/* Return this from a call that has computed every node from its own to `last`, or to the graph's end for NULL. */
static inline int vxc_fused(const vxc_call *call, const vxc_call *last) {
    for (call->harness->fused = 0; call != last && call->next; call = call->next) call->harness->fused++;
    return VXC_OK;
}

/* ---- Memory. All of it is guarded as tensors are, and lasts until the call returns. ---- */

/* It starts as poison, not as zeros. */
static inline void *vxc_scratch(const vxc_call *call, size_t bytes) {
    return call->harness->allocate(bytes, 1, "scratch");
}

/* A parameter, such as "multiplier" or a lookup table, as integers of 1, 2 or 4 bytes. NULL if there is none. */
static inline void *vxc_array(const vxc_call *call, const char *name, size_t itemsize) {
    const vxc_param *param = vxc_find_param(call, name);
    void *array = param ? call->harness->allocate((size_t)param->count, itemsize, param->name) : NULL;
    int32_t i;
    for (i = 0; array && i < param->count; i++) {
        if (itemsize == 1) ((int8_t *)array)[i] = (int8_t)param->values[i];
        if (itemsize == 2) ((int16_t *)array)[i] = (int16_t)param->values[i];
        if (itemsize == 4) ((int32_t *)array)[i] = param->values[i];
    }
    return array;
}

/* A tensor in another layout. It is copied back when the call returns, so it serves for outputs too. */
typedef struct vxc_view {
    struct vxc_view *next;
    vxc_tensor source, tensor;
    int64_t *strides; /* for each axis of the source, in elements */
    int32_t bits;     /* of a packed element, else 0 */
} vxc_view;

static inline void vxc_copy_view(const vxc_view *view, int back) {
    const vxc_tensor *source = &view->source;
    const int is_signed = source->dtype == VXC_INT4 || source->dtype == VXC_INT2;
    const unsigned mask = (1u << view->bits) - 1;
    uint8_t *dense = (uint8_t *)source->data, *other = (uint8_t *)view->tensor.data;
    int64_t i, rest, at;
    int32_t axis;
    for (i = 0; i < source->count; i++, dense += source->itemsize) {
        if (view->bits) {
            uint8_t *byte = other + i * view->bits / 8;
            unsigned shift = (unsigned)(i * view->bits % 8), value = (unsigned)*byte >> shift & mask;
            if (back) *dense = (uint8_t)(is_signed && value > mask / 2 ? value | ~mask : value);
            if (!back) *byte = (uint8_t)((shift ? *byte : 0u) | (*dense & mask) << shift);
            continue;
        }
        for (axis = source->rank, rest = i, at = 0; axis--; rest /= source->shape[axis])
            at += rest % source->shape[axis] * view->strides[axis] * source->itemsize;
        memcpy(back ? dense : other + at, back ? other + at : dense, (size_t)source->itemsize);
    }
}

static inline void vxc_copy_back(vxc_harness *harness) {
    const vxc_view *view;
    for (view = harness->views; view; view = view->next) vxc_copy_view(view, 1);
}

/* With room for the strides, and for a shape after them. */
static inline vxc_view *vxc_new_view(const vxc_call *call, const vxc_tensor *source) {
    size_t words = (sizeof(vxc_view) + 7) / 8;
    int64_t *memory = (int64_t *)call->harness->allocate(words + 2 * (size_t)source->rank, 8, "view");
    vxc_view *view = (vxc_view *)(void *)memory;
    if (view) view->source = view->tensor = *source, view->strides = memory + words, view->bits = 0;
    return view;
}

/* Gives the view memory for `count` elements, and fills it. */
static inline void *vxc_fill_view(const vxc_call *call, const vxc_tensor *source, vxc_view *view, int64_t count) {
    vxc_detail detail = vxc_detail_of(call, source);
    view->tensor.data = call->harness->allocate((size_t)count, (size_t)source->itemsize, detail.name);
    if (!view->tensor.data) return NULL;
    vxc_copy_view(view, 0);
    /* Copying back an input that is shared would undo the result. */
    if (!(detail.flags & VXC_IN_PLACE) || source == call->outputs)
        view->next = call->harness->views, call->harness->views = view, call->harness->finish = vxc_copy_back;
    return view->tensor.data;
}

/* The tensor with axis 1 moved to the end: NCHW as NHWC, and OIHW weights as OHWI. NULL gives NULL. */
static inline const vxc_tensor *vxc_channels_last(const vxc_call *call, const vxc_tensor *tensor) {
    vxc_view *view = tensor && tensor->rank > 2 ? vxc_new_view(call, tensor) : NULL;
    int64_t *shape, stride = 1;
    int32_t at;
    if (!view) return tensor && tensor->rank > 2 ? NULL : tensor;
    view->tensor.shape = shape = view->strides + tensor->rank;
    for (at = tensor->rank; at--; stride *= shape[at]) {
        int32_t axis = at == 0 ? 0 : at == tensor->rank - 1 ? 1 : at + 1;
        shape[at] = tensor->shape[axis];
        view->strides[axis] = stride;
        if (tensor->quant.axis == axis) view->tensor.quant.axis = at;
    }
    return vxc_fill_view(call, tensor, view, tensor->count) ? &view->tensor : NULL;
}

/* The data with two 4-bit or four 2-bit elements in a byte, low bits first. Other types are given as they are. */
static inline void *vxc_packed(const vxc_call *call, const vxc_tensor *tensor) {
    int32_t type = tensor->dtype, nibbles = type == VXC_INT4 || type == VXC_UINT4 || type == VXC_FLOAT4_E2M1FN;
    vxc_view *view;
    if (!nibbles && type != VXC_INT2 && type != VXC_UINT2) return tensor->data;
    if ((view = vxc_new_view(call, tensor)) == NULL) return NULL;
    view->bits = nibbles ? 4 : 2;
    return vxc_fill_view(call, tensor, view, (tensor->count * view->bits + 7) / 8);
}

/* For a kernel that takes strides: the data, and in `strides` one for each axis, in elements. They are dense, except
 * under --vary strides. */
static inline void *vxc_strided(const vxc_call *call, const vxc_tensor *tensor, int64_t *strides) {
    const int64_t *varied = tensor->count ? vxc_detail_of(call, tensor).strides : NULL;
    int64_t dense = 1, last = 0;
    vxc_view *view = varied ? vxc_new_view(call, tensor) : NULL;
    int32_t axis;
    for (axis = tensor->rank; axis--; dense *= tensor->shape[axis]) {
        strides[axis] = view ? (view->strides[axis] = varied[axis]) : dense;
        last += strides[axis] * (tensor->shape[axis] - 1);
    }
    call->harness->strided = 1;
    return view ? vxc_fill_view(call, tensor, view, last + 1) : tensor->data;
}

/* ---- For vxcheck's own use ---- */

#ifdef VXC_HOSTED
/* To catch a read of one byte too many, one call gets tensors that end at a guard page, and so are not aligned. A
 * kernel that needs the alignment may crash in that call, which is then abandoned through vxc_escape. Define
 * VXC_ALWAYS_ALIGNED if it could do so in a thread of its own, or with a lock held. */
static jmp_buf vxc_resume;

static void vxc_escape(int number) { longjmp(vxc_resume, number); }

static int vxc_try(int (*run)(const vxc_call *), const vxc_call *call) {
    volatile int code = -1;
#ifdef _WIN32 /* where each C library has signals of its own, so vxcheck cannot set this one */
    void (*volatile before)(int) = signal(SIGABRT, vxc_escape);
#endif
    if (!setjmp(vxc_resume)) code = run(call);
#ifdef _WIN32
    signal(SIGABRT, before);
#endif
    return code;
}

typedef struct {
    int32_t version, always_aligned;
    int (*attempt)(int (*)(const vxc_call *), const vxc_call *);
    void (*escape)(int);
} vxc_abi;

#ifdef VXC_ALWAYS_ALIGNED
VXC_EXPORT VXC_WEAK vxc_abi vxcheck_abi = {VXC_ABI, 1, vxc_try, vxc_escape};
#else
VXC_EXPORT VXC_WEAK vxc_abi vxcheck_abi = {VXC_ABI, 0, vxc_try, vxc_escape};
#endif
#endif

#ifdef __cplusplus
}
#endif
#endif
