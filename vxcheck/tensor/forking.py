"""Sharing out work that holds the interpreter's lock. This is for speed alone: it isolates nothing."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, TypeVar

from vxcheck.tensor.tiles import cores

T = TypeVar("T")
R = TypeVar("R")
_MOST = 8


def can_fork() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1


def forked_map(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`work` of each item, in order. What a child fails to answer is done here, so errors are raised as usual."""
    count = min(cores(), len(items), _MOST) if can_fork() else 1
    with ExitStack() as children:
        pipes = [None, *(_child(work, items[place::count], children) for place in range(1, count))]
        for index, item in enumerate(items):
            answers = []
            if pipe := pipes[index % count]:
                with suppress(EOFError, pickle.UnpicklingError):
                    answers.append(pickle.load(pipe))
            yield answers[0] if answers else work(item)


def _child(work: Callable[[T], R], items: Sequence[T], children: ExitStack) -> BinaryIO | None:
    source, sink = os.pipe()
    pipe = children.enter_context(os.fdopen(source, "rb"))
    with os.fdopen(sink, "wb") as out:
        try:
            pid = os.fork()
        except OSError:
            return None
        if pid == 0:
            try:
                # With no reader left, the next write ends a child whose parent was killed.
                pipe.close()
                for item in items:
                    pickle.dump(work(item), out, pickle.HIGHEST_PROTOCOL)
                    out.flush()
            finally:
                os._exit(0)
    children.callback(os.waitpid, pid, 0)
    children.callback(os.kill, pid, signal.SIGKILL)
    return pipe
