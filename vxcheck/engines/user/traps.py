"""Catching a C function's accesses to guard pages, so that it can go on and the finding can name the tensor."""

from __future__ import annotations

import ctypes
import signal
import sys
from collections.abc import Callable
from ctypes import c_int, c_size_t, c_void_p
from typing import Any

from vxcheck.engines.base import Crashed

Touched = Callable[[int], bool]
"""Takes the address of a fault, and says whether it has made it accessible."""

if sys.platform == "win32":
    _ACCESS_VIOLATION = 0xC0000005
    _kernel32 = ctypes.windll.kernel32
    _kernel32.AddVectoredExceptionHandler.restype = c_void_p

    class _Record(ctypes.Structure):
        _fields_ = (
            *(("code", ctypes.c_ulong), ("flags", ctypes.c_ulong), ("record", c_void_p), ("instruction", c_void_p)),
            *(("count", ctypes.c_ulong), ("writes", c_size_t), ("address", c_size_t)),
        )

    class Traps:
        def __init__(self, touched: Touched) -> None:
            def handle(pointers: Any) -> int:
                record = pointers[0][0]
                return -1 if record.code == _ACCESS_VIOLATION and touched(record.address) else 0

            self._handler = ctypes.WINFUNCTYPE(ctypes.c_long, ctypes.POINTER(ctypes.POINTER(_Record)))(handle)

        def call(self, function: Callable[[], int], escape: int | None) -> int:
            handle = _kernel32.AddVectoredExceptionHandler(1, self._handler)
            try:
                return function()
            except OSError as error:
                # ctypes turns any other fault into this.
                if escape:
                    return -1
                raise Crashed(str(error)) from None
            finally:
                _kernel32.RemoveVectoredExceptionHandler(c_void_p(handle))
else:
    _libc, _MAC = ctypes.CDLL(None), sys.platform == "darwin"
    _FLAGS = 0x40 | 0x10 if _MAC else 0x4 | 0x40000000
    """SA_SIGINFO and SA_NODEFER."""
    _FAULTS, _OTHERS = (signal.SIGSEGV, signal.SIGBUS), (signal.SIGABRT, signal.SIGILL)

    class _Action(ctypes.Structure):
        """struct sigaction"""

        _fields_ = (("handler", c_void_p), ("mask", c_int * (1 if _MAC else 32)), ("flags", c_int), ("rest", c_void_p))

    class _Information(ctypes.Structure):
        """The start of siginfo_t."""

        _fields_ = (("before", c_int * 2), ("code", c_int), ("between", c_int * (3 * _MAC)), ("address", c_size_t))

    class Traps:
        """The handler runs at the faulting instruction, inside the C function, so it may take the interpreter."""

        def __init__(self, touched: Touched) -> None:
            self._touched, self._escape = touched, _Action(flags=_FLAGS)
            self._handler = ctypes.CFUNCTYPE(None, c_int, ctypes.POINTER(_Information), c_void_p)(self._handle)
            self._action = _Action(ctypes.cast(self._handler, c_void_p), flags=_FLAGS)
            self._previous = {number: _Action() for number in (*_FAULTS, *_OTHERS)}

        def call(self, function: Callable[[], int], escape: int | None) -> int:
            """`escape` is the address of a C signal handler for any other crash, which otherwise ends the process."""
            self._escape.handler = escape
            actions = dict.fromkeys(_FAULTS, self._action) | dict.fromkeys(_OTHERS if escape else (), self._escape)
            for number, action in actions.items():
                _libc.sigaction(number, ctypes.byref(action), ctypes.byref(self._previous[number]))
            try:
                return function()
            finally:
                for number in actions:
                    _libc.sigaction(number, ctypes.byref(self._previous[number]), None)

        def _handle(self, number: signal.Signals, information: Any, context: int) -> None:
            is_fault = 0 < information[0].code < 0x10000
            if is_fault and self._touched(information[0].address):
                return
            # A fault happens again on return. A signal that was sent does not, and cannot be escaped from here.
            action = self._escape if is_fault and self._escape.handler else self._previous[number]
            _libc.sigaction(number, ctypes.byref(action), None)
            if not is_fault:
                signal.raise_signal(number)
