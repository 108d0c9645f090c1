/* Runs a graph through vxcheck_run, with guards around every tensor and poison in every output.
 * vxcheck_main.c and the bare-metal runner share it; a kernel does not include it. */
#ifndef VXCHECK_GUARD_H
#define VXCHECK_GUARD_H

#include "vxcheck.h"

#ifndef VXC_GUARD
#define VXC_GUARD 4096 /* bytes on each side, where there are no guard pages */
#endif

typedef struct {
    const char *op;
    int32_t num_inputs, num_outputs, num_attrs, num_params;
    const int32_t *inputs; /* positions in the graph's tensors; -1 skips an operand */
    const int32_t *outputs;
    const vxc_attr *attrs;
    const vxc_param *params;
} vxc_node;

typedef struct {
    int32_t opset, over_read, num_tensors, num_nodes;
    const vxc_tensor *tensors; /* data is an input's values, and NULL for what a node computes */
    const vxc_detail *details;
    const vxc_node *nodes;
} vxc_graph;

/* A tensor or a piece of scratch memory. Guard bytes fill the rest of start..end. */
typedef struct vxc_block {
    struct vxc_block *next;
    const char *name;
    uint8_t *start, *data, *end;
    size_t size;
    unsigned number;
    long read, written; /* how far an access reached in a guard page: negative before the data, positive after it */
} vxc_block;

/* The file that includes this one defines these three. Memory is aligned for any type, and NULL if there is none.
 * Releasing it also releases all that was reserved later. */
static void *vxc_reserve(size_t bytes);
static void vxc_release(void *memory);
static void vxc_fault(const char *kind, const char *name, long reach);

static struct {
    const vxc_graph *graph;
    vxc_harness harness;
    vxc_call *calls;
    vxc_block *blocks;
    uint8_t **data;    /* of each tensor, in the latest pass */
    uint8_t **results; /* what the first pass computed; NULL for an input, and for what a fused kernel left out */
    void *mark;
    int faults, second, strided;
    int unaligned; /* 1 in the unaligned pass; -1 once that has shown something that needs an aligned one */
} vxc_trial;

static size_t vxc_bytes(const vxc_tensor *tensor) { return (size_t)tensor->count * (size_t)tensor->itemsize; }

#ifdef VXC_PAGES
#include "vxcheck_pages.h"
#else
static int vxc_place(vxc_block *block, size_t itemsize) {
    uint8_t *memory = (uint8_t *)vxc_reserve(block->size + 2 * VXC_GUARD + 64);
    (void)itemsize;
    if (!memory) return 0;
    block->start = memory + (0 - ((uintptr_t)memory + VXC_GUARD)) % 64;
    block->data = block->start + VXC_GUARD;
    block->end = block->data + block->size + VXC_GUARD;
    return 1;
}

static void vxc_unplace(void) {}

static int vxc_invoke(const vxc_call *call) { return vxcheck_run(call); }

static int vxc_differ(const uint8_t *a, const uint8_t *b, size_t size) {
    while (size && a[size - 1] == b[size - 1]) size--;
    return size != 0;
}
#endif

/* All ones is NaN in most float types, so adding to an output that was never cleared shows too. */
static uint8_t vxc_poison(int second) { return second ? 0x5A : 0xFF; }

/* Guard bytes repeat with this period. They differ by block and by pass, or copying one guard onto another would go
 * unseen, and they are never 0, 0x7F, 0x80 or 0xFF. */
enum { VXC_PERIOD = 101 };

static const uint8_t *vxc_pattern(const vxc_block *block) {
    static uint8_t pattern[2 * VXC_PERIOD];
    unsigned i;
    if (!pattern[0])
        for (i = 0; i < sizeof pattern; i++) pattern[i] = (uint8_t)(0x91 + i * 37 % VXC_PERIOD);
    return pattern + (block->number * 29 + (vxc_trial.second ? 50u : 0u)) % VXC_PERIOD;
}

static void vxc_fill_guard(const vxc_block *block, uint8_t *guard, const uint8_t *end) {
    size_t size = (size_t)(end - guard), done = size < VXC_PERIOD ? size : (size_t)VXC_PERIOD;
    memcpy(guard, vxc_pattern(block), done);
    for (; done < size; done *= 2) memcpy(guard + done, guard, size - done < done ? size - done : done);
}

/* How far from the data the furthest changed byte of a guard lies; 0 if none has changed. */
static long vxc_reach(const vxc_block *block, const uint8_t *guard, const uint8_t *end, int after) {
    const uint8_t *pattern = vxc_pattern(block);
    size_t i, size = (size_t)(end - guard), head = size < VXC_PERIOD ? size : (size_t)VXC_PERIOD;
    if (!vxc_differ(guard, pattern, head) && !vxc_differ(guard, guard + head, size - head)) return 0;
    for (i = size;; i--) {
        size_t at = after ? i - 1 : size - i;
        if (guard[at] != pattern[at % VXC_PERIOD]) return after ? (long)i : -(long)i;
    }
}

/* In the unaligned pass only a guard page counts. Anything else is looked for again in an aligned pass. */
static void vxc_report(const char *kind, const char *name, long reach, int certain) {
    vxc_trial.faults += certain || !vxc_trial.unaligned;
    if (certain || !vxc_trial.unaligned)
        vxc_fault(kind, name, reach);
    else
        vxc_trial.unaligned = -1;
}

static void *vxc_allocate(size_t count, size_t itemsize, const char *name) {
    vxc_block *block = (vxc_block *)vxc_reserve(sizeof *block);
    if (block) memset(block, 0, sizeof *block), block->size = count * itemsize;
    if (!block || count > SIZE_MAX / 4 / itemsize || !vxc_place(block, itemsize)) {
        vxc_report("out_of_memory", name, 0, 1);
        return NULL;
    }
    block->name = name;
    block->next = vxc_trial.blocks;
    block->number = block->next ? block->next->number + 1 : 0;
    vxc_trial.blocks = block;
    vxc_fill_guard(block, block->start, block->data);
    vxc_fill_guard(block, block->data + block->size, block->end);
    return memset(block->data, vxc_poison(vxc_trial.second), block->size);
}

static void vxc_check_block(const vxc_block *block) {
    long before = vxc_reach(block, block->start, block->data, 0);
    long after = vxc_reach(block, block->data + block->size, block->end, 1);
    if (before && block->written >= 0) vxc_report("overrun", block->name, before, 0);
    if (after && block->written <= 0) vxc_report("overrun", block->name, after, 0);
    if (block->written) vxc_report("overrun", block->name, block->written, 1);
    if (block->read && !block->written) vxc_report("overread", block->name, block->read, 1);
}

/* A value that merely equals one poison cannot equal the other as well. */
static int vxc_unwritten(int32_t index, size_t element) {
    size_t size = (size_t)vxc_trial.graph->tensors[index].itemsize, at;
    if (vxc_trial.faults) return 0; /* the second pass may not have run to its end */
    for (at = element * size; at < (element + 1) * size; at++)
        if (vxc_trial.results[index][at] != vxc_poison(0) || vxc_trial.data[index][at] != vxc_poison(1)) return 0;
    return 1;
}

static int32_t vxc_operand(const vxc_node *node, int32_t i) {
    return i < node->num_inputs ? node->inputs[i] : node->outputs[i - node->num_inputs];
}

static void vxc_describe(const vxc_node *node, vxc_call *call) {
    size_t i, count = (size_t)(node->num_inputs + node->num_outputs);
    vxc_tensor *operands = (vxc_tensor *)vxc_reserve(count * sizeof *operands);
    vxc_detail *details = (vxc_detail *)vxc_reserve(count * sizeof *details);
    memset(operands, 0, count * sizeof *operands), memset(details, 0, count * sizeof *details);
    for (i = 0; i < count; i++) {
        int32_t index = vxc_operand(node, (int32_t)i);
        if (index < 0) continue;
        operands[i] = vxc_trial.graph->tensors[index], details[i] = vxc_trial.graph->details[index];
        operands[i].data = vxc_trial.data[index];
    }
    call->op = node->op, call->opset = vxc_trial.graph->opset;
    call->num_inputs = node->num_inputs, call->inputs = operands;
    call->num_outputs = node->num_outputs, call->outputs = operands + node->num_inputs;
    call->num_attrs = node->num_attrs, call->attrs = node->attrs;
    call->num_params = node->num_params, call->params = node->params;
    call->details = details, call->harness = &vxc_trial.harness;
}

static void vxc_lay_out(void) {
    const vxc_graph *graph = vxc_trial.graph;
    uint8_t *shared = NULL;
    int32_t i;
    vxc_unplace();
    if (vxc_trial.mark) vxc_release(vxc_trial.mark);
    vxc_trial.blocks = NULL;
    vxc_trial.mark = vxc_trial.calls = (vxc_call *)vxc_reserve((size_t)graph->num_nodes * sizeof(vxc_call));
    for (i = 0; i < graph->num_tensors && !vxc_trial.faults; i++) {
        const vxc_tensor *tensor = &graph->tensors[i];
        int in_place = graph->details[i].flags & VXC_IN_PLACE;
        uint8_t *data = in_place ? shared : NULL;
        if (!data)
            data = (uint8_t *)vxc_allocate((size_t)tensor->count, (size_t)tensor->itemsize, graph->details[i].name);
        if (data && tensor->data) memcpy(data, tensor->data, vxc_bytes(tensor));
        if (in_place) shared = data;
        vxc_trial.data[i] = data;
    }
    for (i = 0; i < graph->num_nodes && !vxc_trial.faults; i++) {
        vxc_describe(&graph->nodes[i], &vxc_trial.calls[i]);
        vxc_trial.calls[i].next = i + 1 < graph->num_nodes ? &vxc_trial.calls[i + 1] : NULL;
    }
}

static void vxc_keep_results(const vxc_node *node, int fused) {
    int32_t i;
    for (i = 0; i < node->num_outputs; i++) {
        int32_t index = node->outputs[i];
        if (fused && vxc_trial.graph->details[index].flags & VXC_INTERMEDIATE)
            vxc_trial.results[index] = NULL;
        else
            memcpy(vxc_trial.results[index], vxc_trial.data[index], vxc_bytes(&vxc_trial.graph->tensors[index]));
    }
}

static int vxc_pass(void) {
    const vxc_graph *graph = vxc_trial.graph;
    vxc_harness *harness = &vxc_trial.harness;
    const vxc_block *block;
    int code = VXC_OK;
    int32_t i = 0, last;
    vxc_lay_out();
    if (vxc_trial.faults) return 1;
    while (i < graph->num_nodes && code == VXC_OK) {
        memset(harness, 0, sizeof *harness);
        harness->allocate = vxc_allocate;
        code = vxc_invoke(&vxc_trial.calls[i]);
        vxc_trial.strided |= harness->strided;
        if (code == VXC_OK && harness->finish) harness->finish(harness);
        for (last = i + harness->fused; i <= last; i++)
            if (!vxc_trial.second && code == VXC_OK) vxc_keep_results(&graph->nodes[i], i < last);
    }
    for (i = 0; i < graph->num_tensors; i++) {
        const uint8_t *was = (const uint8_t *)graph->tensors[i].data;
        if (!was && !vxc_trial.second && code == VXC_OK) was = vxc_trial.results[i];
        if (was && !(graph->details[i].flags & VXC_IN_PLACE) &&
            vxc_differ(was, vxc_trial.data[i], vxc_bytes(&graph->tensors[i])))
            vxc_report("input_modified", graph->details[i].name, 0, 0);
    }
    for (block = vxc_trial.blocks; block; block = block->next) vxc_check_block(block);
    return code;
}

/* Returns the kernel's code, with the outputs in vxc_trial.results. A second pass has other poison and other guards.
 * With guard pages, the first pass has one before each tensor and the second has one after it. */
static int vxc_execute(const vxc_graph *graph) {
    size_t i, count = (size_t)graph->num_tensors;
    int code;
    memset(&vxc_trial, 0, sizeof vxc_trial);
    vxc_trial.graph = graph;
    vxc_trial.data = (uint8_t **)vxc_reserve(2 * count * sizeof(uint8_t *));
    vxc_trial.results = vxc_trial.data + count;
    for (i = 0; i < count; i++)
        vxc_trial.results[i] = graph->tensors[i].data ? NULL : (uint8_t *)vxc_reserve(vxc_bytes(&graph->tensors[i]));
    code = vxc_pass();
    if (code != VXC_OK || vxc_trial.faults) return code;
    vxc_trial.second = 1;
#ifdef VXC_PAGES
    if (!vxcheck_abi.always_aligned) {
        vxc_trial.unaligned = 1;
        code = vxc_pass();
        if (vxc_trial.faults || (code == VXC_OK && vxc_trial.unaligned > 0)) return VXC_OK;
        vxc_trial.unaligned = 0;
    }
#endif
    return vxc_pass();
}

#endif
