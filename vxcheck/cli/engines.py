"""vxcheck engines"""

from __future__ import annotations

import click

from vxcheck.engines import registry
from vxcheck.reports import text


@click.command()
def engines() -> None:
    """List the engines, and how to install those that are missing."""
    rows = [
        (name, "ready", entry.summary) if entry.installed else (name, "missing", f"{entry.summary}: {entry.install}")
        for name, entry in registry.entries().items()
    ]
    click.echo(text.printable("\n".join(text.columns(rows, left=3)), keep_lines=True))
