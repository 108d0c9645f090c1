"""The options that follow a built-in engine's name, as in `onnxruntime:provider=CUDA,opt=all`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from vxcheck.errors import InputError, suggest
from vxcheck.key_values import key_values


def parse_options(engine: str, argument: str, known: Mapping[str, Sequence[str] | None]) -> dict[str, str]:
    """The options given. `known` has each one's values: none for a bare word, and None if any text will do."""
    given: dict[str, str] = {}
    for name, value in key_values(filter(str.strip, argument.split(",")), f"the engine {engine}").items():
        if name not in known:
            raise InputError(f"the engine {engine} has no option '{name}'; {suggest(name, known)}")
        choices = known[name]
        if choices is not None and not choices:
            if value is not None:
                raise InputError(f"the option '{name}' of {engine} takes no value; write {engine}:{name}")
        elif not value:
            raise InputError(f"the option '{name}' of {engine} needs a value; write {engine}:{name}=VALUE")
        elif choices and value not in choices:
            raise InputError(f"the option '{name}' of {engine} cannot be '{value}'; {suggest(value, choices)}")
        given[name] = value or ""
    return given


def thread_count(engine: str, options: Mapping[str, str]) -> int:
    """The option `threads`. It is 1 by default, since cases already run side by side."""
    text = options.get("threads", "1")
    if not (text.isdecimal() and len(text) < 5 and 1 <= int(text) <= 1024):
        raise InputError(f"the option 'threads' of {engine} cannot be '{text}'; give a number from 1 to 1024")
    return int(text)
