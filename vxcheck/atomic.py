"""Writing a file so that a failure leaves either the old one or none."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vxcheck.errors import InputError, Where

_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


@contextmanager
def failures_named(path: str | Path) -> Iterator[None]:
    """Turns a failure to write `path` into an `InputError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror or error}; choose another place", Where(str(path))) from None


@contextmanager
def writing(path: str | Path) -> Iterator[BinaryIO]:
    """A binary stream whose content replaces `path` once the block ends without an error."""
    target = Path(path)
    with failures_named(path):
        if (exists := target.exists()) and (not target.is_file() or str(target) in _STREAMS):
            # Renaming would replace a pipe, or the log behind /dev/stdout, instead of writing to it.
            with open(os.dup(_STREAMS[str(target)]) if str(target) in _STREAMS else target, "wb") as stream:
                yield stream
            return
        if exists and not os.access(target, os.W_OK):
            raise PermissionError("the file is read-only")
        target = Path(os.path.realpath(target))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name[:50]}.{os.getpid()}.part")
        try:
            with open(draft, "wb") as stream:
                yield stream
            if exists:
                draft.chmod(target.stat().st_mode & 0o777)
            os.replace(draft, target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def write(path: str | Path, content: bytes | memoryview | str) -> None:
    with writing(path) as stream:
        stream.write(content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content)
