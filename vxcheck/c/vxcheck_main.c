/* Makes a program of your vxcheck_run, for -e exec: and for a board with a file system.
 *
 *     cc -std=c99 kernel.c vxcheck_main.c -lm -o kernel
 *     ./kernel CASE_FOLDER...
 *
 * It reads case.txt and input_N.bin, and writes output_N.bin and status.txt. For one folder it exits with the kernel's
 * code. Give it one folder at a time if a crash should cost only one case. The machine must be little-endian.
 */
#include <stdio.h>
#include <stdlib.h>

#include "vxcheck_guard.h"

typedef union block {
    union block *next;
    long double aligned;
} block;

static const char *folder;
static FILE *description, *status;
static block *blocks;

static void stop(const char *problem, const char *name) {
    fprintf(stderr, "%s: %s %s\n", folder, problem, name);
    exit(2);
}

/* Zeroed, and freed when the case is done. */
static void *allocate(size_t count, size_t size) {
    block *made = count > (SIZE_MAX - sizeof(block)) / size ? NULL : (block *)calloc(1, sizeof(block) + count * size);
    if (!made) stop("out of memory for", "the case");
    made->next = blocks;
    blocks = made;
    return made + 1;
}

static const char *path_of(const char *prefix, const char *name, const char *suffix) {
    char *path = (char *)allocate(strlen(folder) + strlen(prefix) + strlen(name) + strlen(suffix) + 2, 1);
    sprintf(path, "%s/%s%s%s", folder, prefix, name, suffix);
    return path;
}

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) stop("cannot open", path);
    return file;
}

static void write_file(const char *path, const void *data, size_t size) {
    FILE *file = open_file(path, "wb");
    if (fwrite(data, 1, size, file) != size || fclose(file)) stop("cannot write", path);
}

static int64_t read_int(void) {
    long long value = 0;
    if (fscanf(description, "%lld", &value) != 1) stop("export again: cannot read", "case.txt");
    return value;
}

static double read_float(void) {
    uint64_t bits = (uint64_t)read_int();
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Its length, a space, and its bytes. */
static const char *read_string(void) {
    size_t size = (size_t)read_int();
    char *text = (char *)allocate(size + 1, 1);
    if (fgetc(description) != ' ' || fread(text, 1, size, description) != size)
        stop("export again: cannot read", "case.txt");
    return text;
}

#define READ_LIST(type, list, count, read)                                        \
    do {                                                                          \
        type *items = (type *)allocate((size_t)(count), sizeof(type));            \
        int32_t item;                                                             \
        for (item = 0; item < (count); item++) items[item] = (type)read();        \
        (list) = items;                                                           \
    } while (0)

static void read_tensor(vxc_tensor *tensor, const char *name) {
    int is_input = (int)read_int();
    tensor->dtype = (int32_t)read_int();
    tensor->itemsize = (int32_t)read_int();
    tensor->count = read_int();
    tensor->rank = (int32_t)read_int();
    READ_LIST(int64_t, tensor->shape, tensor->rank, read_int);
    tensor->quant.axis = (int32_t)read_int();
    tensor->quant.block = (int32_t)read_int();
    tensor->quant.count = (int32_t)read_int();
    READ_LIST(float, tensor->quant.scale, tensor->quant.count, read_float);
    READ_LIST(int64_t, tensor->quant.zero_point, tensor->quant.count, read_int);
    tensor->quant.rounding = read_string();
    if (is_input) {
        const char *path = path_of("", name, ".bin");
        FILE *file = open_file(path, "rb");
        tensor->data = allocate(vxc_bytes(tensor) + 1, 1);
        if (fread(tensor->data, 1, vxc_bytes(tensor) + 1, file) != vxc_bytes(tensor)) stop("wrong size:", path);
        fclose(file);
    }
}

static void read_attr(vxc_attr *attr) {
    attr->name = read_string();
    attr->count = (int32_t)read_int();
    if (read_int()) {
        READ_LIST(int64_t, attr->ints, attr->count, read_int);
        READ_LIST(double, attr->floats, attr->count, read_float);
    }
    if (read_int()) READ_LIST(const char *, attr->strings, attr->count, read_string);
}

static void read_node(vxc_node *node) {
    vxc_attr *attrs;
    int32_t i;
    node->op = read_string();
    node->num_inputs = (int32_t)read_int();
    READ_LIST(int32_t, node->inputs, node->num_inputs, read_int);
    node->num_outputs = (int32_t)read_int();
    READ_LIST(int32_t, node->outputs, node->num_outputs, read_int);
    node->num_attrs = (int32_t)read_int();
    node->attrs = attrs = (vxc_attr *)allocate((size_t)node->num_attrs, sizeof *attrs);
    for (i = 0; i < node->num_attrs; i++) read_attr(&attrs[i]);
}

static void read_graph(vxc_graph *graph) {
    vxc_tensor *tensors;
    vxc_node *nodes;
    int32_t i;
    graph->opset = (int32_t)read_int();
    graph->num_tensors = (int32_t)read_int();
    READ_LIST(const char *, graph->names, graph->num_tensors, read_string);
    graph->tensors = tensors = (vxc_tensor *)allocate((size_t)graph->num_tensors, sizeof *tensors);
    for (i = 0; i < graph->num_tensors; i++) read_tensor(&tensors[i], graph->names[i]);
    graph->num_nodes = (int32_t)read_int();
    graph->nodes = nodes = (vxc_node *)allocate((size_t)graph->num_nodes, sizeof *nodes);
    for (i = 0; i < graph->num_nodes; i++) read_node(&nodes[i]);
}

static void note_fault(const char *kind, const char *tensor, long bytes) {
    fprintf(status, "%s %s %ld\n", kind, tensor, bytes);
}

/* Only vxcheck knows which elements count, so it is told which were left unwritten: a byte for each. */
static void write_results(const vxc_trial *trial, int32_t index) {
    const vxc_tensor *tensor = &trial->graph->tensors[index];
    const char *name = trial->graph->names[index];
    const uint8_t *result = vxc_result(trial, index), *data = vxc_data(trial, index);
    uint8_t *mask = (uint8_t *)allocate((size_t)tensor->count, 1), any = 0;
    size_t i, size = (size_t)tensor->itemsize;
    for (i = 0; i < (size_t)tensor->count; i++)
        any |= mask[i] = (uint8_t)vxc_unwritten(trial, result + i * size, data + i * size, tensor->itemsize);
    if (any) {
        write_file(path_of("unwritten_", name, ".bin"), mask, (size_t)tensor->count);
        note_fault("unwritten", name, 0);
    }
    if (strncmp(name, "output_", 7) == 0) write_file(path_of("", name, ".bin"), result, vxc_bytes(tensor));
}

static int run_folder(void) {
    vxc_graph graph;
    vxc_trial trial = {NULL, NULL, note_fault, 0, 0};
    int32_t i;
    int code;
    description = open_file(path_of("", "case", ".txt"), "rb");
    if (read_int() != 1) stop("build again with a newer vxcheck_main.c: unknown format of", "case.txt");
    status = open_file(path_of("", "status", ".txt"), "w");
    /* If the kernel crashes, the lack of a later "exit" line says so, whatever an earlier run has left here. */
    fprintf(status, "stamp %s\nstarted\n", read_string());
    fflush(status);
    read_graph(&graph);
    fclose(description);
    trial.graph = &graph;
    trial.arena = (uint8_t *)allocate(vxc_offset(&graph, graph.num_tensors) + 64, 1);
    trial.arena += (64 - (uintptr_t)trial.arena % 64) % 64;
    code = vxc_execute(&trial);
    for (i = 0; i < graph.num_tensors && code == VXC_OK; i++)
        if (!graph.tensors[i].data) write_results(&trial, i);
    fprintf(status, "exit %d\n", code);
    if (fclose(status)) stop("cannot write", "status.txt");
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    return code;
}

int main(int argc, char **argv) {
    int i, failed = 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc < 2) {
        fprintf(stderr, "usage: %s CASE_FOLDER...\n", argv[0]);
        return 2;
    }
    for (i = 1; i < argc; i++) {
        int code;
        folder = argv[i];
        code = run_folder();
        /* An exit status has eight bits, and 256 must not read as success. */
        if (argc == 2) return code < 0 || code > 125 ? 1 : code;
        failed |= code != VXC_OK && code != VXC_UNSUPPORTED && code != VXC_REJECTED;
    }
    return failed;
}
