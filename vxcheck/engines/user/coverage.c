/* The callbacks that gcc's and clang's -fsanitize-coverage call. coverage.py builds this and loads it before the kernel. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

/* An event is one of these in its top two bits, and an address or a number in the rest. */
enum { REACHED, EXISTS, COMPARED };
enum { SLOTS = 1 << 20, MODULES = 64, LONGEST = 1 << 17 };

uint64_t vxcheck_events[SLOTS / 2];
static uint64_t seen[SLOTS];
static uint32_t filled[SLOTS / 2], count;
static struct { uint8_t *start, *stop; const uintptr_t *table; } modules[MODULES];
static int num_modules;
__thread uintptr_t __sancov_lowest_stack;

static void note(uint64_t kind, uint64_t value) {
    const uint64_t event = kind << 62 | value;
    for (uint32_t slot = event * 0x9E3779B97F4A7C15u >> 44; seen[slot] != event; slot = (slot + 1) % SLOTS) {
        /* The kernel may have threads. */
        if (count >= SLOTS / 4) return;
        if (!seen[slot] && __sync_bool_compare_and_swap(&seen[slot], 0, event)) {
            filled[__sync_fetch_and_add(&count, 1)] = slot;
            return;
        }
    }
}

/* Moves the distinct events since the last call to vxcheck_events, and returns their number. */
uint32_t vxcheck_take_events(void) {
    for (int m = 0; m < num_modules; m++)
        for (ptrdiff_t i = 0; modules[m].table && i < modules[m].stop - modules[m].start; i++)
            if (modules[m].start[i]) modules[m].start[i] = 0, note(REACHED, modules[m].table[2 * i]);
    const uint32_t taken = count;
    for (uint32_t i = 0; i < taken; i++) vxcheck_events[i] = seen[filled[i]], seen[filled[i]] = 0;
    count = 0;
    return taken;
}

/* The file that holds an address, and where it is loaded. */
const char *vxcheck_locate(void *address, void **base) {
    Dl_info info;
    if (!dladdr(address, &info)) return "";
    *base = info.dli_fbase;
    return info.dli_fname;
}

/* trace-pc and trace-pc-guard */
void __sanitizer_cov_trace_pc(void) { note(REACHED, (uintptr_t)__builtin_return_address(0)); }
void __sanitizer_cov_trace_pc_guard(uint32_t *guard) { note(REACHED, (uintptr_t)__builtin_return_address(0)); }
void __sanitizer_cov_trace_pc_guard_init(uint32_t *start, uint32_t *stop) {}

/* inline-8bit-counters and inline-bool-flag, with pc-table; -fsanitize=fuzzer-no-link uses the first. */
void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *stop) {
    if (num_modules < MODULES) modules[num_modules].start = start, modules[num_modules++].stop = stop;
}
void __sanitizer_cov_bool_flag_init(uint8_t *start, uint8_t *stop) { __sanitizer_cov_8bit_counters_init(start, stop); }
void __sanitizer_cov_pcs_init(const uintptr_t *start, const uintptr_t *stop) {
    if (!num_modules || modules[num_modules - 1].table) return;
    modules[num_modules - 1].table = start;
    for (; start < stop; start += 2) note(EXISTS, *start);
}

/* trace-cmp: a constant that the kernel compares with may be a length at which it changes course. */
static void compared(uint64_t constant) {
    if (constant > 8 && constant < LONGEST) note(COMPARED, constant);
}
void __sanitizer_cov_trace_const_cmp2(uint16_t constant, uint16_t value) { compared(constant); }
void __sanitizer_cov_trace_const_cmp4(uint32_t constant, uint32_t value) { compared(constant); }
void __sanitizer_cov_trace_const_cmp8(uint64_t constant, uint64_t value) { compared(constant); }
void __sanitizer_cov_trace_switch(uint64_t value, uint64_t *cases) {
    for (uint64_t i = 0; i < cases[0]; i++) compared(cases[2 + i]);
}

#define UNUSED(name) void __sanitizer_cov_##name(void) {}
UNUSED(trace_const_cmp1) UNUSED(trace_cmp1) UNUSED(trace_cmp2) UNUSED(trace_cmp4) UNUSED(trace_cmp8) UNUSED(trace_cmpf)
UNUSED(trace_cmpd) UNUSED(trace_div4) UNUSED(trace_div8) UNUSED(trace_gep) UNUSED(trace_pc_indir)
