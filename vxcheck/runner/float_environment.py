"""Keeping what an engine does to its process away from the reference and the comparator."""

from __future__ import annotations

import contextvars
import ctypes
import os
from collections.abc import Callable
from typing import Any, TypeVar

from vxcheck.runner import system

T = TypeVar("T")
_Environment = ctypes.c_uint64 * 32
"""Room for any platform's fenv_t."""


class FloatEnvironment:
    """Gives an engine its own floating-point mode, working folder and NumPy error state, from call to call.

    Merely loading a library built with -ffast-math turns subnormals into zeros, and the judge would then see none lost.
    """

    def __init__(self) -> None:
        self._libc, self._context = system.c_library(), contextvars.copy_context()
        self._our_mode, self._its_mode = _Environment(), _Environment()
        self._our_folder = self._its_folder = os.getcwd()
        self._libc.fegetenv(self._our_mode)
        self._libc.fegetenv(self._its_mode)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        if self._its_folder != self._our_folder:
            os.chdir(self._its_folder)
        self._libc.fesetenv(self._its_mode)
        pid = os.getpid()
        try:
            return self._context.run(function, *arguments)
        finally:
            if os.getpid() != pid:
                # The kernel forked and its child returned. It would answer too, and each answer go to the next case.
                os._exit(0)
            self._libc.fegetenv(self._its_mode)
            self._libc.fesetenv(self._our_mode)
            self._its_folder = (left := _folder()) or self._our_folder
            if left != self._our_folder:
                os.chdir(self._our_folder)


def _folder() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return None
