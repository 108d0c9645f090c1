"""The task that a worker runs, and the record of a worker that died or hung."""

from __future__ import annotations

import contextlib
from typing import Any, Literal, NamedTuple, Protocol

DEFAULT_TIMEOUT = 120
"""Seconds that one call into an engine may take."""


class Placement(NamedTuple):
    """Where cases run."""

    jobs: int | None = None
    """None: one for each core."""
    timeout: float | None = DEFAULT_TIMEOUT
    in_process: bool = False
    fork: bool = False


class Watch:
    """Wraps each call into an engine, so that only the engine's time counts as a hang. This one does nothing."""

    isolated = False
    """Whether this is a worker process."""
    timeout: float | None = None
    scratch: str | None = None
    """A worker's temporary folder."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass

    def doing(self, what: str) -> contextlib.AbstractContextManager[None]:
        """Words to add to the report of a crash or a hang within this block."""
        return contextlib.nullcontext()

    def printed(self) -> str:
        """What has been printed since the last call."""
        return ""


class Task(Protocol):
    """Must be picklable until it is started.

    If it has a true `interleaves`, a worker takes groups of items through three steps instead:
    `state = begin(item)`; `advance(state)`, which it may leave out; and `finish(state)`, which gives the answer.

    If it has `head_start(item, folder)`, the parent steps through that generator until a lone worker has started.
    It gets the worker's first item, and its `Watch.scratch`.
    """

    def start(self, watch: Watch) -> Any: ...

    def __call__(self, item: Any, /) -> Any: ...


class Lost(NamedTuple):
    """Stands in for the answer to an item whose worker died or hung."""

    status: Literal["crash", "timeout", "error"]
    reason: str
    log: str
