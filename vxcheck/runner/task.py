"""What a worker runs, and what it says when it cannot answer."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, Protocol

DEFAULT_TIMEOUT = 120
"""Seconds that one call into an engine may take."""


class Watch:
    """Wraps each call into an engine, so that only the engine's time counts as a hang. This one does nothing."""

    isolated = False
    """Whether this is a worker process."""
    timeout: float | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass

    def printed(self) -> str:
        """What has been printed since the last call."""
        return ""


class Task(Protocol):
    """Must be picklable until it is started.

    If it has a true `interleaves`, a worker calls `stages(item)` instead, which yields None between its stages and
    then the answer.
    """

    def start(self, watch: Watch) -> Any: ...

    def __call__(self, item: Any, /) -> Any: ...


class Lost(NamedTuple):
    """Stands in for the answer to an item whose worker died or hung."""

    status: Literal["crash", "timeout", "error"]
    reason: str
    log: str
