/* Guard pages for vxcheck_guard.h, on POSIX systems and Windows. An access to one is noted, the page is opened, and
 * the kernel goes on. */
#ifndef VXCHECK_PAGES_H
#define VXCHECK_PAGES_H

#include <signal.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
enum { VXC_CLOSED = PAGE_NOACCESS, VXC_READABLE = PAGE_READONLY, VXC_OPEN = PAGE_READWRITE };

static size_t vxc_page_size(void) { return 4096; }

static int vxc_protect(void *at, size_t size, int access) {
    return VirtualAlloc(at, size, MEM_COMMIT, (DWORD)access) != NULL;
}

static uint8_t *vxc_map(size_t size) { return (uint8_t *)VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS); }

static void vxc_unmap(void *at, size_t size) { (void)size, VirtualFree(at, 0, MEM_RELEASE); }
#else
#include <sys/mman.h>
#include <unistd.h>
enum { VXC_CLOSED = PROT_NONE, VXC_READABLE = PROT_READ, VXC_OPEN = PROT_READ | PROT_WRITE };

static size_t vxc_page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static int vxc_protect(void *at, size_t size, int access) { return mprotect(at, size, access) == 0; }

static uint8_t *vxc_map(size_t size) {
    void *at = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return at == MAP_FAILED ? NULL : (uint8_t *)at;
}

static void vxc_unmap(void *at, size_t size) { munmap(at, size); }
#endif

#define VXC_CLOSED_BYTES ((size_t)(sizeof(void *) > 4 ? 8 : 1) << 20) /* on each side */
enum { VXC_SLACK = 256, VXC_SPARE_SLOTS = 32 };

/* Open pages between closed ones. Small ones are used again, since system calls are slow under an emulator. */
typedef struct vxc_slot {
    struct vxc_slot *next;
    vxc_block *block; /* NULL while it is spare */
    uint8_t *start, *opened;
    size_t size;
} vxc_slot;

static vxc_slot *vxc_slots;

static int vxc_differ(const uint8_t *a, const uint8_t *b, size_t size) { return memcmp(a, b, size) != 0; }

static int vxc_place(vxc_block *block, size_t itemsize) {
    size_t page = vxc_page_size(), allowed = ((size_t)vxc_trial.graph->over_read + itemsize - 1) / itemsize * itemsize;
    size_t size = (block->size + allowed + VXC_SLACK + page - 1) / page * page;
    vxc_slot *slot = vxc_slots;
    while (slot && (slot->block || slot->size != size)) slot = slot->next;
    if (!slot) {
        uint8_t *memory = vxc_map(size + 2 * VXC_CLOSED_BYTES);
        if (!memory || !vxc_protect(memory + VXC_CLOSED_BYTES, size, VXC_OPEN)) return 0;
        if ((slot = (vxc_slot *)calloc(1, sizeof *slot)) == NULL) return 0;
        slot->start = memory + VXC_CLOSED_BYTES, slot->size = size;
        slot->next = vxc_slots, vxc_slots = slot;
    }
    slot->block = block;
    block->data = block->start = slot->start, block->end = slot->start + size;
    if (vxc_trial.second) block->data = block->end - allowed - block->size;
    if (!vxc_trial.unaligned) block->data -= (uintptr_t)block->data % 64;
    return 1;
}

static void vxc_unplace(void) {
    vxc_slot **link = &vxc_slots, *slot;
    int kept = 0;
    while ((slot = *link) != NULL) {
        slot->block = NULL;
        if (!slot->opened && slot->size <= (size_t)1 << 20 && kept++ < VXC_SPARE_SLOTS) {
            link = &slot->next;
            continue;
        }
        *link = slot->next;
        vxc_unmap(slot->start - VXC_CLOSED_BYTES, slot->size + 2 * VXC_CLOSED_BYTES);
        free(slot);
    }
}

/* Whether the address lies in a guard page. The page is opened for reading first, so a second fault is a write. */
static int vxc_touched(uintptr_t address) {
    static size_t page;
    vxc_slot *slot;
    for (slot = vxc_slots; slot; slot = slot->next) {
        vxc_block *block = slot->block;
        uint8_t *at;
        long reach;
        int writes;
        if (!block || address - ((uintptr_t)slot->start - VXC_CLOSED_BYTES) >= slot->size + 2 * VXC_CLOSED_BYTES)
            continue;
        if (!page) page = vxc_page_size();
        at = (uint8_t *)address;
        reach = at < block->data ? (long)(at - block->data) : (long)(at - block->data - block->size) + 1;
        at -= address % page;
        writes = block->read && slot->opened == at;
        if (!block->read) block->read = reach;
        if (writes && !block->written) block->written = reach;
        slot->opened = at;
        return vxc_protect(at, page, writes ? VXC_OPEN : VXC_READABLE);
    }
    return 0;
}

static int vxc_attempt(const vxc_call *call) {
    return vxc_trial.unaligned ? vxc_try(vxcheck_run, call) : vxcheck_run(call);
}

#ifdef _WIN32
static LONG CALLBACK vxc_on_exception(EXCEPTION_POINTERS *info) {
    const EXCEPTION_RECORD *record = info->ExceptionRecord;
    int ours = record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION && vxc_touched(record->ExceptionInformation[1]);
    return ours ? EXCEPTION_CONTINUE_EXECUTION : EXCEPTION_CONTINUE_SEARCH;
}

static int vxc_invoke(const vxc_call *call) {
    void *handler = AddVectoredExceptionHandler(1, vxc_on_exception);
    int code;
    signal(SIGSEGV, vxc_trial.unaligned ? vxc_escape : SIG_DFL);
    code = vxc_attempt(call);
    RemoveVectoredExceptionHandler(handler);
    return code;
}
#else
static const int vxc_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL};
enum { VXC_SIGNALS = sizeof vxc_signals / sizeof *vxc_signals };
static struct sigaction vxc_actions[VXC_SIGNALS];

static void vxc_restore_actions(void) {
    int i;
    for (i = 0; i < VXC_SIGNALS; i++) sigaction(vxc_signals[i], &vxc_actions[i], NULL);
}

static void vxc_on_signal(int number, siginfo_t *info, void *context) {
    int fault = (number == SIGSEGV || number == SIGBUS) && info->si_code > 0 && info->si_code < 0x10000;
    (void)context;
    if (fault && vxc_touched((uintptr_t)info->si_addr)) return;
    if (vxc_trial.unaligned) vxc_escape(number);
    /* A fault happens again on return, where a sanitizer's handler can describe it. */
    vxc_restore_actions();
    if (!fault) raise(number);
}

static int vxc_invoke(const vxc_call *call) {
    struct sigaction action;
    pid_t process = getpid();
    int i, code;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = vxc_on_signal, action.sa_flags = SA_SIGINFO | SA_NODEFER;
    for (i = 0; i < VXC_SIGNALS; i++) sigaction(vxc_signals[i], &action, &vxc_actions[i]);
    code = vxc_attempt(call);
    vxc_restore_actions();
    /* A child that the kernel forked must not answer too. */
    if (getpid() != process) _exit(0);
    return code;
}
#endif

#endif
