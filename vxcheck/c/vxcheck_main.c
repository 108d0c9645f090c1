/* Makes a program of your vxcheck_run, for -e exec: and for a board with a file system.
 *
 *     cc -std=c99 kernel.c vxcheck_main.c -lm -o kernel
 *     ./kernel CASE_FOLDER...    reads case.txt and input_N.bin; writes output_N.bin and status.txt
 *     ./kernel --live            the same for one case after another, as lines of text on stdin and stdout
 *
 * For one folder it exits with the kernel's code. Give it one folder at a time if a crash should cost only one case.
 * The machine must be little-endian. Define VXC_NO_PAGES on a POSIX system that has no MMU.
 */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* -std=c99 hides mmap and sigaction */
#endif
#include <stdio.h>
#include <stdlib.h>

#include "vxcheck.h"

#if defined(VXC_HOSTED) && !defined(VXC_NO_PAGES)
#define VXC_PAGES
#endif
#include "vxcheck_guard.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#elif defined(VXC_HOSTED)
#include <unistd.h>
#endif

/* It begins each line of a live answer. Any other line is something that the kernel printed. */
#define MARK "\n@vxcheck "

typedef union piece {
    union piece *next;
    long double aligned;
} piece;

static const char *folder; /* NULL when live */
static FILE *request, *status;
static piece *pieces;

static void stop(const char *problem, const char *name) {
    fprintf(stderr, "%s: %s %s\n", folder ? folder : "--live", problem, name);
    exit(2);
}

/* Zeroed, and freed when the case is done. */
static void *allocate(size_t count, size_t size) {
    piece *made = count > (SIZE_MAX - sizeof(piece)) / size ? NULL : (piece *)calloc(1, sizeof(piece) + count * size);
    if (!made) stop("out of memory for", "the case");
    made->next = pieces;
    pieces = made;
    return made + 1;
}

static void *vxc_reserve(size_t bytes) { return allocate(bytes, 1); }

static void vxc_release(void *memory) {
    int done = 0;
    while (pieces && !done) {
        piece *next = pieces->next;
        done = (void *)(pieces + 1) == memory;
        free(pieces);
        pieces = next;
    }
}

static const char *path_of(const char *prefix, const char *name, const char *suffix) {
    size_t size = strlen(folder) + strlen(prefix) + strlen(name) + strlen(suffix) + 2;
    char *path = (char *)allocate(size, 1);
    snprintf(path, size, "%s/%s%s%s", folder, prefix, name, suffix);
    return path;
}

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) stop("cannot open", path);
    return file;
}

/* ---- Reading a case ---- */

static void unreadable(void) { stop("cannot read", folder ? "case.txt; export again" : "the case"); }

/* The next character that is not white space, which stays unread. */
static int peek(void) {
    int c;
    do c = getc(request);
    while (c == ' ' || c == '\n' || c == '\r');
    return ungetc(c, request);
}

/* Small C libraries cannot scan 64 bits. This also takes the one space that follows. */
static int64_t read_int(void) {
    int negative = peek() == '-' && getc(request), digits = 0, c;
    uint64_t value = 0;
    for (; (c = getc(request)) >= '0' && c <= '9'; digits++) value = value * 10 + (uint64_t)(c - '0');
    if (!digits) unreadable();
    return (int64_t)(negative ? 0 - value : value);
}

static int32_t read_count(void) { return (int32_t)read_int(); }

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
    if (fread(text, 1, size, request) != size) unreadable();
    return text;
}

#define READ_LIST(type, list, count, read)                                 \
    do {                                                                   \
        type *items = (type *)allocate((size_t)(count), sizeof(type));     \
        int32_t item;                                                      \
        for (item = 0; item < (count); item++) items[item] = (type)read(); \
        (list) = items;                                                    \
    } while (0)

static void read_tensor(vxc_tensor *tensor) {
    int is_input = (int)read_int();
    tensor->dtype = read_count();
    tensor->itemsize = read_count();
    tensor->count = read_int();
    tensor->rank = read_count();
    READ_LIST(int64_t, tensor->shape, tensor->rank, read_int);
    tensor->quant.axis = read_count();
    tensor->quant.block = read_count();
    tensor->quant.count = read_count();
    READ_LIST(float, tensor->quant.scale, tensor->quant.count, read_float);
    READ_LIST(int64_t, tensor->quant.zero_point, tensor->quant.count, read_int);
    tensor->quant.rounding = read_string();
    if (is_input) tensor->data = allocate(vxc_bytes(tensor) + 1, 1);
}

static void read_attr(vxc_attr *attr) {
    attr->name = read_string();
    attr->count = read_count();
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
    node->num_inputs = read_count();
    READ_LIST(int32_t, node->inputs, node->num_inputs, read_int);
    node->num_outputs = read_count();
    READ_LIST(int32_t, node->outputs, node->num_outputs, read_int);
    node->num_attrs = read_count();
    node->attrs = attrs = (vxc_attr *)allocate((size_t)node->num_attrs, sizeof *attrs);
    for (i = 0; i < node->num_attrs; i++) read_attr(&attrs[i]);
}

static void read_params(vxc_node *node) {
    vxc_param *params;
    int32_t i;
    node->num_params = read_count();
    node->params = params = (vxc_param *)allocate((size_t)node->num_params, sizeof *params);
    for (i = 0; i < node->num_params; i++) {
        params[i].name = read_string();
        params[i].count = read_count();
        READ_LIST(int32_t, params[i].values, params[i].count, read_int);
    }
}

static void read_data(const vxc_tensor *tensor, const char *name) {
    uint8_t *data = (uint8_t *)tensor->data, text[1024];
    size_t i, part, left = vxc_bytes(tensor);
    if (folder) {
        const char *path = path_of("", name, ".bin");
        FILE *file = open_file(path, "rb");
        if (fread(data, 1, left + 1, file) != left) stop("wrong size:", path);
        fclose(file);
        return;
    }
    for (; left; left -= part) {
        part = left < sizeof text / 2 ? left : sizeof text / 2;
        if (peek() == EOF || fread(text, 2, part, request) != part) unreadable();
        for (i = 0; i < 2 * part; i++) text[i] = (uint8_t)((text[i] & 15) + (text[i] >> 6) * 9);
        for (i = 0; i < part; i++) *data++ = (uint8_t)(text[2 * i] << 4 | text[2 * i + 1]);
    }
}

static void read_graph(vxc_graph *graph) {
    vxc_tensor *tensors;
    vxc_detail *details;
    vxc_node *nodes;
    int32_t i;
    graph->opset = read_count();
    graph->num_tensors = read_count();
    graph->details = details = (vxc_detail *)allocate((size_t)graph->num_tensors, sizeof *details);
    for (i = 0; i < graph->num_tensors; i++) details[i].name = read_string();
    graph->tensors = tensors = (vxc_tensor *)allocate((size_t)graph->num_tensors, sizeof *tensors);
    for (i = 0; i < graph->num_tensors; i++) read_tensor(&tensors[i]);
    graph->num_nodes = read_count();
    graph->nodes = nodes = (vxc_node *)allocate((size_t)graph->num_nodes, sizeof *nodes);
    for (i = 0; i < graph->num_nodes; i++) read_node(&nodes[i]);
    graph->over_read = 0;
    /* A folder that was written for ABI 1 ends here. */
    if (peek() != EOF) {
        if (read_int() != VXC_ABI) stop("unknown ABI; build again after", "`vxcheck init headers --force`");
        graph->over_read = read_count();
        for (i = 0; i < graph->num_tensors; i++) {
            details[i].flags = read_count();
            if (read_int()) READ_LIST(int64_t, details[i].strides, tensors[i].rank, read_int);
        }
        for (i = 0; i < graph->num_nodes; i++) read_params(&nodes[i]);
    }
    for (i = 0; i < graph->num_tensors; i++)
        if (tensors[i].data) read_data(&tensors[i], details[i].name);
}

/* ---- Answering ---- */

static void say(const char *word, const char *text) {
    fprintf(status, "%s%s %s\n", folder ? "" : MARK, word, text);
    fflush(status);
}

static void vxc_fault(const char *kind, const char *name, long reach) {
    char text[128];
    snprintf(text, sizeof text, "%.100s %ld", name, reach);
    say(kind, text);
}

static void write_data(const char *prefix, const char *name, const char *suffix, const uint8_t *data, size_t size) {
    char text[2048];
    size_t i, part;
    if (folder) {
        const char *path = path_of(prefix, name, suffix);
        FILE *file = open_file(path, "wb");
        if (fwrite(data, 1, size, file) != size || fclose(file)) stop("cannot write", path);
        return;
    }
    do {
        /* Each line is written at once, so that what another thread prints cannot land inside it. */
        char *at = text + snprintf(text, 100, MARK "file %s%s%s ", prefix, name, suffix);
        part = size < 960 ? size : 960;
        for (i = 0; i < 2 * part; i++) *at++ = "0123456789abcdef"[data[i / 2] >> (i % 2 ? 0 : 4) & 15];
        *at++ = '\n';
        fwrite(text, 1, (size_t)(at - text), status);
        data += part;
    } while ((size -= part) != 0);
}

/* Only vxcheck knows which elements count, so it is told which were left unwritten: a byte for each. */
static int write_unwritten(int32_t index) {
    const char *name = vxc_trial.graph->details[index].name;
    size_t i, count = (size_t)vxc_trial.graph->tensors[index].count;
    uint8_t *mask = (uint8_t *)allocate(count, 1), any = 0;
    for (i = 0; i < count; i++) any |= mask[i] = (uint8_t)vxc_unwritten(index, i);
    if (any) write_data("unwritten_", name, ".bin", mask, count), vxc_fault("unwritten", name, 0);
    return any;
}

static int is_output(const char *name) { return strncmp(name, "output_", 7) == 0; }

static int run_case(void) {
    vxc_graph graph;
    char number[16];
    int32_t i;
    int code, suspect;
    if (read_int() != 1) stop("build again with a newer vxcheck_main.c: unknown format of", "case.txt");
    if (folder) status = open_file(path_of("", "status", ".txt"), "w");
    /* If the kernel crashes, the lack of a later "exit" line says so. */
    say("stamp", read_string());
    say("started", "");
    read_graph(&graph);
    for (i = 0; folder && i < graph.num_tensors; i++) {
        if (!is_output(graph.details[i].name)) continue;
        remove(path_of("", graph.details[i].name, ".bin"));
        remove(path_of("", graph.details[i].name, ".suspect.bin"));
    }
    code = vxc_execute(&graph);
    suspect = vxc_trial.faults;
    for (i = 0; i < graph.num_tensors && code == VXC_OK; i++)
        if (vxc_trial.results[i]) suspect |= write_unwritten(i);
    /* Outputs that come with findings have another name, so that they cannot pass if status.txt is lost. */
    for (i = 0; i < graph.num_tensors && code == VXC_OK; i++)
        if (vxc_trial.results[i] && is_output(graph.details[i].name))
            write_data("", graph.details[i].name, suspect ? ".suspect.bin" : ".bin", vxc_trial.results[i],
                       vxc_bytes(&graph.tensors[i]));
    if (code != VXC_OK && *vxc_trial.harness.reason) say("reason", vxc_trial.harness.reason);
    if (vxc_trial.strided) say("strided", "");
    snprintf(number, sizeof number, "%d", code);
    say("exit", number);
    vxc_unplace();
    vxc_release(NULL);
    return code;
}

static int run_folder(void) {
    int code;
    request = open_file(path_of("", "case", ".txt"), "rb");
    code = run_case();
    fclose(request);
    if (ferror(status) || fclose(status)) stop("cannot write", "status.txt");
    return code;
}

static int serve(void) {
    request = stdin, status = stdout;
    /* With one stream, what the kernel prints stays with its case, even through ssh. */
#ifdef _WIN32
    _setmode(0, _O_BINARY), _dup2(1, 2);
#elif defined(VXC_HOSTED)
    dup2(1, 2);
#endif
    if (peek() == EOF) return 2;
    read_int();
    printf(MARK "ready %d\n", VXC_ABI);
    while (peek() != EOF) run_case();
    return 0;
}

int main(int argc, char **argv) {
    int i, failed = 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc < 2) {
        fprintf(stderr, "usage: %s CASE_FOLDER... | --live\n", argv[0]);
        return 2;
    }
    if (strcmp(argv[1], "--live") == 0) return serve();
    /* By this name for its first folder, vxcheck asks whether the program can stay alive. */
    if (strstr(argv[argc - 1], "vxcheck-first-case")) {
        folder = argv[argc - 1];
        printf(MARK "offers %s\n", folder);
        if ((request = fopen(path_of("", "case", ".txt"), "rb")) == NULL) return 2; /* it is on another machine */
        fclose(request);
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
