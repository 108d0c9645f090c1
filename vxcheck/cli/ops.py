"""vxcheck ops"""

from __future__ import annotations

import click


def _op_names(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from vxcheck.ir import registry

    return [name for name in registry.names() if name.startswith(start)]


@click.command()
@click.argument("name", required=False, shell_complete=_op_names)
@click.option("--markdown", is_flag=True, help="Print every op as a Markdown page.")
def ops(name: str | None, markdown: bool) -> None:
    """List the ops, or those of one dialect, such as onnx or timvx, or describe the op NAME."""
    from vxcheck.ir import registry
    from vxcheck.ir.dialect import DIALECTS
    from vxcheck.reports import catalogue, text

    if markdown:
        click.echo(catalogue.markdown())
    elif name is None or name in DIALECTS:
        chosen = [op for op in map(registry.lookup, registry.names()) if name in (None, op.dialect.name)]
        rows = ((op.name, catalogue.summary(op).split(". ")[0].rstrip(".")) for op in chosen)
        click.echo("\n".join(text.columns(rows, left=2)))
    else:
        click.echo("\n\n".join("\n".join(catalogue.describe(op)) for op in reversed(registry.versions(name))))
