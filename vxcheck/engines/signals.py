"""How a process ended, in words."""

from __future__ import annotations

import signal

_WINDOWS_FAULTS = {
    0x80000003: "breakpoint",
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC0000094: "integer division by zero",
    0xC00000FD: "stack overflow",
    0xC0000135: "a DLL was not found",
    0xC0000374: "heap corruption",
    0xC0000409: "abort, or a stack buffer overrun",
}


def is_crash(code: int) -> bool:
    """`code` is as `subprocess` gives it: negative for a signal, and on Windows the NTSTATUS of a fault."""
    return not 0 <= code < 1 << 31


def describe_exit(code: int) -> str:
    if not is_crash(code):
        return f"the process called exit({code})"
    if code > 0:
        return f"killed by exception 0x{code:08X} ({_WINDOWS_FAULTS.get(code, 'see NTSTATUS')})"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    meaning = "perhaps out of memory" if name == "SIGKILL" else (signal.strsignal(-code) or "").lower()
    return f"killed by {name} ({meaning})"
