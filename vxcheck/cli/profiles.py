"""vxcheck profiles"""

from __future__ import annotations

from pathlib import Path

import click


@click.command()
@click.argument("name", required=False)
def profiles(name: str | None) -> None:
    """List the shipped profiles, or print the profile NAME as a file to start from."""
    from vxcheck.errors import InputError, suggest
    from vxcheck.reports import text
    from vxcheck.spec.profile import path_of, shipped

    sources = {each: Path(path_of(each)).read_text("utf-8") for each in shipped()}
    if name is None:
        rows = ((each, source.partition("\n")[0].removeprefix("# ")) for each, source in sources.items())
        click.echo("\n".join(text.columns(rows, left=2)))
    elif name in sources:
        click.echo(sources[name], nl=False)
    else:
        raise InputError(f"there is no shipped profile '{name}'; {suggest(name, sources)}")
