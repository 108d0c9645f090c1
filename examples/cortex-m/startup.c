/* Start-up code for a Cortex-M. The report and the exit code reach the host by semihosting. */
#include "vxcheck_runner.h"

extern uint32_t data_load[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

enum { SYS_WRITE0 = 0x04, SYS_EXIT_EXTENDED = 0x20, APPLICATION_EXIT = 0x20026 };

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

/* On a board with no debugger, write to a UART here. */
void vxc_print(const char *text) { semihost(SYS_WRITE0, text); }

static void finish(int code) {
    const uint32_t reason[] = {APPLICATION_EXIT, (uint32_t)code};
    for (;;) semihost(SYS_EXIT_EXTENDED, reason);
}

void reset(void) {
    memcpy(data_start, data_load, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    finish(vxc_run_all());
}

/* The runner has printed the case's id, so this ends its line. */
static void fault(void) {
    vxc_print(" CRASH\n");
    finish(1);
}

/* Every other fault becomes a HardFault while it is not enabled. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
