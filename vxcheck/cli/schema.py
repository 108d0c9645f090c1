"""vxcheck schema"""

from __future__ import annotations

import json

import click


@click.command()
@click.argument("kind", type=click.Choice(["spec", "report"]))
def schema(kind: str) -> None:
    """Print the JSON Schema of the spec format or of the JSON report."""
    from vxcheck.reports import schemas

    click.echo(json.dumps(getattr(schemas, kind)(), indent=1))
