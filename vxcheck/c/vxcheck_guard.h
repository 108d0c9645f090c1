/* Runs a graph through vxcheck_run, with guard bytes around every tensor and poison in every output.
 * vxcheck_main.c and the bare-metal runner share it; a kernel does not include it. It needs no heap. */
#ifndef VXCHECK_GUARD_H
#define VXCHECK_GUARD_H

#include "vxcheck.h"

#ifndef VXC_GUARD
#define VXC_GUARD 4096 /* bytes on each side; a multiple of 64 */
#endif

typedef struct {
    const char *op;
    int32_t num_inputs, num_outputs, num_attrs;
    const int32_t *inputs; /* positions in the graph's tensors; -1 skips an operand */
    const int32_t *outputs;
    const vxc_attr *attrs;
} vxc_node;

typedef struct {
    int32_t opset, num_tensors, num_nodes;
    const vxc_tensor *tensors; /* data is an input's values, and NULL for what a node computes */
    const char *const *names;
    const vxc_node *nodes;
} vxc_graph;

typedef struct {
    const vxc_graph *graph;
    uint8_t *arena; /* vxc_offset(graph, num_tensors) bytes, aligned to 64 */
    /* `bytes` is how far an overrun reaches: negative before the tensor, positive after it. */
    void (*fault)(const char *kind, const char *tensor, long bytes);
    int faults, passes;
} vxc_trial;

static size_t vxc_bytes(const vxc_tensor *tensor) { return (size_t)tensor->count * (size_t)tensor->itemsize; }

static size_t vxc_padded(const vxc_tensor *tensor) { return (vxc_bytes(tensor) + 63) / 64 * 64; }

/* Each tensor has a guard, its data, a guard, and then a copy of what the first pass gave. */
static size_t vxc_offset(const vxc_graph *graph, int32_t index) {
    size_t offset = 0;
    while (index--) offset += 2 * (VXC_GUARD + vxc_padded(&graph->tensors[index]));
    return offset;
}

static uint8_t *vxc_data(const vxc_trial *trial, int32_t index) {
    return trial->arena + vxc_offset(trial->graph, index) + VXC_GUARD;
}

static uint8_t *vxc_result(const vxc_trial *trial, int32_t index) {
    return vxc_data(trial, index) + vxc_padded(&trial->graph->tensors[index]) + VXC_GUARD;
}

/* All ones is NaN in most float types, so adding to an output that was never cleared shows too. */
static uint8_t vxc_poison(int pass) { return pass ? 0x5A : 0xFF; }

/* It differs by tensor, or copying one guard onto another would go unseen; it is never 0, 0x7F, 0x80 or 0xFF. */
static uint8_t vxc_guard_byte(int32_t index, long at, int pass) {
    return (uint8_t)(0x91 + ((unsigned long)index * 29 + (unsigned long)(at + VXC_GUARD) * 37 + (pass ? 50u : 0u)) % 101);
}

static int vxc_is_poison(const uint8_t *element, int32_t itemsize, int pass) {
    while (itemsize--)
        if (element[itemsize] != vxc_poison(pass)) return 0;
    return 1;
}

/* A value that merely equals one poison cannot equal the other as well. */
static int vxc_unwritten(const vxc_trial *trial, const uint8_t *result, const uint8_t *data, int32_t itemsize) {
    return trial->passes == 2 && vxc_is_poison(result, itemsize, 0) && vxc_is_poison(data, itemsize, 1);
}

static uint64_t vxc_checksum(const uint8_t *data, size_t size) {
    uint64_t sum = 14695981039346656037ull;
    while (size--) sum = (sum ^ data[size]) * 1099511628211ull;
    return sum;
}

static void vxc_report(vxc_trial *trial, const char *kind, int32_t index, long bytes) {
    trial->faults++;
    trial->fault(kind, trial->graph->names[index], bytes);
}

static void vxc_lay_out(const vxc_trial *trial, int32_t index, int pass) {
    const vxc_tensor *tensor = &trial->graph->tensors[index];
    uint8_t *data = vxc_data(trial, index), *end = data + vxc_bytes(tensor);
    long at;
    for (at = 0; at < VXC_GUARD; at++) {
        data[-1 - at] = vxc_guard_byte(index, -1 - at, pass);
        end[at] = vxc_guard_byte(index, at, pass);
    }
    if (tensor->data)
        memcpy(data, tensor->data, vxc_bytes(tensor));
    else
        memset(data, vxc_poison(pass), vxc_bytes(tensor));
}

static void vxc_check_guards(vxc_trial *trial, int32_t index, int pass) {
    const uint8_t *data = vxc_data(trial, index), *end = data + vxc_bytes(&trial->graph->tensors[index]);
    long at, before = 0, after = 0;
    for (at = 0; at < VXC_GUARD; at++) {
        if (data[-1 - at] != vxc_guard_byte(index, -1 - at, pass)) before = at + 1;
        if (end[at] != vxc_guard_byte(index, at, pass)) after = at + 1;
    }
    if (before) vxc_report(trial, "overrun", index, -before);
    if (after) vxc_report(trial, "overrun", index, after);
}

static int vxc_call_node(vxc_trial *trial, const vxc_node *node) {
    vxc_tensor operands[node->num_inputs + node->num_outputs];
    uint64_t sums[node->num_inputs + 1];
    vxc_call call;
    int32_t i;
    int code;
    memset(operands, 0, sizeof operands);
    for (i = 0; i < node->num_inputs + node->num_outputs; i++) {
        int32_t index = i < node->num_inputs ? node->inputs[i] : node->outputs[i - node->num_inputs];
        if (index >= 0) {
            operands[i] = trial->graph->tensors[index];
            operands[i].data = vxc_data(trial, index);
        }
        if (i < node->num_inputs) sums[i] = vxc_checksum((const uint8_t *)operands[i].data, vxc_bytes(&operands[i]));
    }
    call.op = node->op, call.opset = trial->graph->opset;
    call.num_inputs = node->num_inputs, call.inputs = operands;
    call.num_outputs = node->num_outputs, call.outputs = operands + node->num_inputs;
    call.num_attrs = node->num_attrs, call.attrs = node->attrs;
    code = vxcheck_run(&call);
    for (i = 0; i < node->num_inputs; i++) {
        int32_t index = node->inputs[i];
        if (index >= 0 && sums[i] != vxc_checksum(vxc_data(trial, index), vxc_bytes(&trial->graph->tensors[index])))
            vxc_report(trial, "input_modified", index, 0);
    }
    return code;
}

static int vxc_pass(vxc_trial *trial) {
    const vxc_graph *graph = trial->graph;
    int pass = trial->passes++, code = VXC_OK;
    int32_t i;
    for (i = 0; i < graph->num_tensors; i++) vxc_lay_out(trial, i, pass);
    for (i = 0; i < graph->num_nodes && code == VXC_OK; i++) code = vxc_call_node(trial, &graph->nodes[i]);
    for (i = 0; i < graph->num_tensors; i++) vxc_check_guards(trial, i, pass);
    return code;
}

/* Returns the kernel's code, with the outputs at vxc_result. A second pass, with other poison and guards, runs if
 * an element equals the poison, or if a stray element of one byte could have equalled a guard. */
static int vxc_execute(vxc_trial *trial) {
    int code = vxc_pass(trial), again = 0;
    int32_t i;
    size_t at;
    for (i = 0; i < trial->graph->num_tensors; i++) {
        const vxc_tensor *tensor = &trial->graph->tensors[i];
        const uint8_t *data = vxc_data(trial, i);
        if (tensor->data) continue;
        memcpy(vxc_result(trial, i), data, vxc_bytes(tensor));
        again |= tensor->itemsize == 1;
        for (at = 0; at < vxc_bytes(tensor) && !again; at += (size_t)tensor->itemsize)
            again = vxc_is_poison(data + at, tensor->itemsize, 0);
    }
    return code == VXC_OK && again && !trial->faults ? vxc_pass(trial) : code;
}

#endif
