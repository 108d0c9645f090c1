"""vxcheck import"""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vxcheck.errors import InputError, Where
from vxcheck.reports.text import plural, printable

if TYPE_CHECKING:
    from vxcheck.exchange.importing.imported import Imported

NODE_TESTS = "onnx-node"


@click.command("import")
@click.argument("source", type=click.Path())
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write specs and their vectors to.",
)
@click.option("--expanded", is_flag=True, help="With onnx-node, also the cases that expand an op into its function.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
@click.option("-v", "--verbose", is_flag=True, help="Name each case that is left out.")
def import_(source: str, output: Path, expanded: bool, force: bool, verbose: bool) -> None:
    """Write specs and vectors from SOURCE.

    SOURCE is `onnx-node`, for the node tests of the installed onnx, or a folder of ONNX test folders.
    """
    if expanded and source != NODE_TESTS:
        raise InputError(f"--expanded is for the source {NODE_TESTS}; remove it")
    imported = _read(source, expanded)
    imported.write(output, force)
    click.echo(
        printable(f"wrote {plural(imported.count, 'case')} in {plural(len(imported.files), 'spec')} to {output}")
    )
    _account(imported, verbose)
    if not imported.count:
        sys.exit(3)
    click.echo(printable(f"run them: vxcheck run {shlex.quote(str(output))} -e ENGINE"))


def _read(source: str, expanded: bool) -> Imported:
    """Each kind of source is one branch, whose importer gives an `Imported`."""
    from vxcheck.exchange.importing import onnx_tests

    path = Path(source)
    if source == NODE_TESTS:
        return onnx_tests.import_node_tests(expanded)
    if path.is_dir():
        return onnx_tests.import_test_folders(path)
    problem = "is not a folder" if path.exists() else "no such file or folder"
    raise InputError(f"{problem}; give {NODE_TESTS} or an ONNX test folder", Where(source))


def _account(imported: Imported, verbose: bool) -> None:
    reasons = sorted(imported.left_out.items(), key=lambda item: -len(item[1]))
    if not reasons:
        return
    click.echo(f"left out {sum(len(names) for _, names in reasons):,}:")
    for reason, names in reasons:
        click.echo(printable(f"{len(names):>7,}  {reason}"))
        for name in names if verbose else ():
            click.echo(printable(f"           {name}"))
