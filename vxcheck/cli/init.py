"""vxcheck init"""

from __future__ import annotations

from pathlib import Path

import click

from vxcheck import atomic
from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.reports.text import printable

_PACKAGE = Path(__file__).parent.parent
_C_FILES = ("vxcheck.h", "vxcheck_guard.h", "vxcheck_pages.h", "vxcheck_main.c")
_NEXT = {
    "spec": "vxcheck run",
    "python": "vxcheck run -e python:kernels.py",
    "c": "make && vxcheck run -e lib:./libkernel.so",
    "headers": "build your kernel again",
}


@click.command()
@click.argument("kind", type=click.Choice(list(_NEXT)))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--force", is_flag=True, help="Overwrite files that exist.")
def init(kind: str, folder: Path, force: bool) -> None:
    """Write a starter that passes as it is into FOLDER, by default the current one.

    `headers` writes only vxcheck.h and the files of vxcheck_main.c; --force replaces those of an older version.
    """
    root = _PACKAGE / "starters" / kind
    sources = {
        path.relative_to(root): path for path in sorted(root.rglob("*")) if path.is_file() and path.suffix != ".pyc"
    }
    if kind in ("c", "headers"):
        sources |= {Path(name): _PACKAGE / "c" / name for name in _C_FILES}
    contents = {folder / name: source.read_bytes() for name, source in sources.items()}
    changed = [path for path, content in contents.items() if path.exists() and path.read_bytes() != content]
    if changed and not force:
        remedy = "this file exists; move it, name another folder, or pass --force"
        raise InputErrors(InputError(remedy, Where(str(path))) for path in changed)
    for path, content in contents.items():
        atomic.write(path, content)
        click.echo(printable(f"wrote {path}"))
    click.echo(f"next{'' if folder == Path() else ', in that folder'}: {_NEXT[kind]}")
