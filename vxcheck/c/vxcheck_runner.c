/* Checks the cases in vxcheck_vectors.h against your vxcheck_run. It compares bit patterns as integers, so its
 * verdict does not depend on the floating-point unit under test. */
#include "vxcheck_runner.h"

#define VXC_GUARD 256
#include "vxcheck_guard.h"

/* One checked output. An element passes if it lies in any of its `intervals` intervals. */
typedef struct {
    int32_t tensor, intervals, bits;
    char order;             /* 'u' unsigned, 'i' two's complement, 'f' sign and magnitude */
    uint64_t largest;       /* a float of a larger magnitude is NaN */
    uint64_t nan;           /* or one with these bits, unless 0 */
    const void *want;
    const void *low, *high; /* `intervals` tensors each, end to end; a NaN limit accepts NaN */
    const uint8_t *counted; /* 0: left out; 1: compared; 2: need only be written. NULL: all are compared */
} vxc_check;

typedef struct {
    const char *id;
    vxc_graph graph;
    int32_t rejected, num_checks;
    const vxc_check *checks;
} vxc_case;

#include "vxcheck_vectors.h"

#ifndef VXC_OWN_PRINT
#include <stdio.h>
void vxc_print(const char *text) {
    fputs(text, stdout);
    fflush(stdout);
}
#endif

/* Bytes for vxc_scratch, vxc_array and views, beyond what the largest case's tensors take. */
#ifndef VXC_SCRATCH
#define VXC_SCRATCH 4096
#endif

static uint64_t arena[(VXC_ARENA + VXC_SCRATCH) / 8 + 1];
static size_t used;

static void *vxc_reserve(size_t bytes) {
    size_t words = (bytes + 7) / 8;
    return words > sizeof arena / 8 - used ? NULL : arena + (used += words) - words;
}

static void vxc_release(void *memory) { used = (size_t)((uint64_t *)memory - arena); }

static void print_number(uint64_t value, unsigned base) {
    char text[24], *at = text + sizeof text;
    *--at = 0;
    do *--at = "0123456789abcdef"[value % base];
    while (value /= base);
    vxc_print(base == 16 ? "0x" : "");
    vxc_print(at);
}

static void vxc_fault(const char *kind, const char *tensor, long bytes) {
    vxc_print("\n  "), vxc_print(kind), vxc_print(": "), vxc_print(tensor);
    if (kind[0] == 'o' && !bytes) vxc_print("; define a larger VXC_SCRATCH");
    if (!bytes) return;
    vxc_print(", "), print_number((uint64_t)(bytes < 0 ? -bytes : bytes), 10);
    vxc_print(bytes < 0 ? " bytes before its start" : " bytes past its end");
}

static uint64_t load(const void *array, size_t index, int32_t itemsize) {
    switch (itemsize) {
    case 1: return ((const uint8_t *)array)[index];
    case 2: return ((const uint16_t *)array)[index];
    case 4: return ((const uint32_t *)array)[index];
    default: return ((const uint64_t *)array)[index];
    }
}

static uint64_t sign_bit(const vxc_check *check) { return (uint64_t)1 << (check->bits - 1); }

static int is_nan(const vxc_check *check, uint64_t bits) {
    return (check->nan && bits == check->nan) || (check->order == 'f' && (bits & ~sign_bit(check)) > check->largest);
}

/* A number that rises with the value. */
static uint64_t key(const vxc_check *check, uint64_t bits) {
    uint64_t sign = sign_bit(check);
    if (check->order == 'f') return bits & sign ? sign - (bits ^ sign) : sign + bits;
    return check->order == 'i' ? bits ^ sign : bits;
}

static int accepts(const vxc_check *check, const vxc_tensor *tensor, size_t index, uint64_t got) {
    int32_t i;
    if (got == load(check->want, index, tensor->itemsize)) return 1;
    /* A type under 8 bits may be stored without its sign extended. */
    if (check->bits < 8 && got >> check->bits && (check->order != 'i' || got >> (check->bits - 1) != 0xFFu >> (check->bits - 1)))
        return 0;
    for (i = 0; i < check->intervals; i++, index += (size_t)tensor->count) {
        uint64_t mask = sign_bit(check) * 2 - 1, value = got & mask;
        uint64_t low = load(check->low, index, tensor->itemsize) & mask;
        uint64_t high = load(check->high, index, tensor->itemsize) & mask;
        if (is_nan(check, value) || is_nan(check, low) || is_nan(check, high)) {
            if (is_nan(check, value) && is_nan(check, low)) return 1;
        } else if (key(check, low) <= key(check, value) && key(check, value) <= key(check, high))
            return 1;
    }
    return 0;
}

static int passes(const vxc_check *check) {
    const vxc_tensor *tensor = &vxc_trial.graph->tensors[check->tensor];
    const void *result = tensor->data ? tensor->data : vxc_trial.results[check->tensor];
    size_t i, wrong = 0, unwritten = 0, first = 0;
    for (i = (size_t)tensor->count; i--;) {
        uint8_t counted = check->counted ? check->counted[i] : 1;
        if (counted && !tensor->data && vxc_unwritten(check->tensor, i))
            unwritten++, wrong++, first = i;
        else if (counted == 1 && !accepts(check, tensor, i, load(result, i, tensor->itemsize)))
            wrong++, first = i;
    }
    if (!wrong) return 1;
    vxc_fault(unwritten ? "unwritten" : "mismatch", vxc_trial.graph->details[check->tensor].name, 0);
    vxc_print(", "), print_number(unwritten ? unwritten : wrong, 10);
    vxc_print(" of "), print_number((uint64_t)tensor->count, 10);
    vxc_print("; element "), print_number(first, 10);
    vxc_print(": got "), print_number(load(result, first, tensor->itemsize), 16);
    vxc_print(", want "), print_number(load(check->want, first, tensor->itemsize), 16);
    return 0;
}

enum { PASS, FAIL, UNSUPPORTED };

static int run_case(const vxc_case *one) {
    int code, fine = 1;
    int32_t i;
    vxc_release(arena);
    code = vxc_execute(&one->graph);
    if (code != VXC_OK && *vxc_trial.harness.reason)
        vxc_print(" ("), vxc_print(vxc_trial.harness.reason), vxc_print(")");
    if (code == VXC_UNSUPPORTED && !vxc_trial.faults) return UNSUPPORTED;
    if (code != (one->rejected ? VXC_REJECTED : VXC_OK)) {
        vxc_print("\n  the kernel returned "), vxc_print(code < 0 ? "-" : "");
        print_number(code < 0 ? 0 - (uint64_t)code : (uint64_t)code, 10);
        vxc_print(one->rejected ? " for a case that it must refuse" : "");
        return FAIL;
    }
    for (i = 0; i < one->num_checks; i++) fine &= passes(&one->checks[i]);
    return fine && !vxc_trial.faults ? PASS : FAIL;
}

int vxc_run_all(void) {
    static const char *const endings[] = {" PASS\n", "\nFAIL\n", " UNSUPPORTED\n"};
    size_t i, counts[3] = {0, 0, 0};
    for (i = 0; i < sizeof vxc_cases / sizeof *vxc_cases; i++) {
        int outcome;
        /* The id comes first, so that the last line names a case that crashes or hangs. */
        vxc_print(vxc_cases[i]->id);
        counts[outcome = run_case(vxc_cases[i])]++;
        vxc_print(endings[outcome]);
    }
    print_number(counts[PASS], 10), vxc_print(" pass, ");
    print_number(counts[FAIL], 10), vxc_print(" fail, ");
    print_number(counts[UNSUPPORTED], 10), vxc_print(" unsupported\n");
    return counts[FAIL] ? 1 : counts[PASS] ? 0 : 3;
}

#ifndef VXC_NO_MAIN
int main(void) { return vxc_run_all(); }
#endif
