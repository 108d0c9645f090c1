"""How a process ended, in words."""

from __future__ import annotations

import signal


def describe_exit(code: int) -> str:
    """`code` is negative for a signal, as `subprocess` gives it."""
    if code >= 0:
        return f"the process called exit({code})"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    meaning = "perhaps out of memory" if -code == signal.SIGKILL else (signal.strsignal(-code) or "").lower()
    return f"killed by {name} ({meaning})"
