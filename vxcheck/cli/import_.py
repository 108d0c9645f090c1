"""vxcheck import"""

from __future__ import annotations

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from vxcheck.cli import options
from vxcheck.errors import InputError, Where
from vxcheck.reports.text import plural, printable

if TYPE_CHECKING:
    from vxcheck.importers.imported import Imported
    from vxcheck.ir.profile import Profile

NODE_TESTS = "onnx-node"
MODELS = (".onnx", ".tflite")
_FOR_MODELS = ("inputs", "dims", "seed", "engines", "fuse", "group", "profile", "repeats")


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
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="NAME=FILE",
    help="A model's sample input, or one archive of them all.  [default: random]",
)
@click.option(
    "--dim",
    "dims",
    multiple=True,
    metavar="NAME=N",
    help="The size of a dynamic dimension, or INPUT=N,N,... its shape.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="The seed of random inputs.  [default: 0]")
@click.option(
    "-e",
    "--engine",
    "engines",
    multiple=True,
    metavar="ENGINE",
    help="Record a model's goldens from this engine; `reference` for none.  [default: those installed]",
)
@click.option("--fuse", is_flag=True, help="Keep together the layers that engines fuse, such as Conv, Add and Relu.")
@click.option("--group", type=click.IntRange(1), default=1, metavar="N", help="Keep N consecutive layers together.")
@click.option("--all", "repeats", is_flag=True, help="Also the large layers that repeat another with other values.")
@options.profile
@click.option("--expanded", is_flag=True, help="With onnx-node, also the cases that expand an op into its function.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
@click.option("-v", "--verbose", is_flag=True, help="Name each case that is left out, or has a note.")
def import_(source: str, output: Path, expanded: bool, force: bool, verbose: bool, **model: Any) -> None:
    """Write specs and vectors from SOURCE.

    SOURCE is a .onnx or .tflite model, which gives a case for each layer; a folder of ONNX test folders; or
    `onnx-node`, for the node tests of the installed onnx.
    """
    if expanded and source != NODE_TESTS:
        raise InputError(f"--expanded is for the source {NODE_TESTS}; remove it")
    path = Path(source)
    is_model = path.suffix.lower() in MODELS and path.is_file()
    imported = _read_model(path, **model) if is_model else _read_tests(source, expanded)
    imported.write(output, force)
    click.echo(
        printable(f"wrote {plural(imported.count, 'case')} in {plural(len(imported.files), 'spec')} to {output}")
    )
    for line in imported.summary:
        click.echo(printable(f"  {line}"))
    _account("notes on", imported.notes, verbose)
    _account("left out", imported.left_out, verbose)
    if not imported.count:
        sys.exit(3)
    profile = ["--profile", model["profile"].name] if model["profile"] else []
    click.echo(printable(f"run them: {shlex.join(['vxcheck', 'run', str(output), '-e', 'ENGINE', *profile])}"))


def _read_model(
    path: Path,
    inputs: Sequence[str],
    dims: Sequence[str],
    seed: int,
    engines: Sequence[str],
    fuse: bool,
    group: int,
    profile: Profile | None,
    repeats: bool,
) -> Imported:
    from vxcheck.importers.models import import_model
    from vxcheck.importers.samples import Samples

    if fuse and group > 1:
        raise InputError("--fuse and --group each choose the layers of a case; give one")
    return import_model(
        path, Samples(inputs, dims, seed), engines, fuse, group, fork=True, profile=profile, repeats=repeats
    )


def _read_tests(source: str, expanded: bool) -> Imported:
    from vxcheck.importers import onnx_tests

    path, context = Path(source), click.get_current_context()
    if source != NODE_TESTS and not path.is_dir():
        problem = "is no model or folder" if path.exists() else "no such file or folder"
        raise InputError(
            f"{problem}; give a {' or '.join(MODELS)} model, an ONNX test folder or {NODE_TESTS}", Where(source)
        )
    for option in context.command.params:
        if option.name in _FOR_MODELS and context.get_parameter_source(option.name) is not ParameterSource.DEFAULT:
            raise InputError(f"{option.opts[-1]} is for a {' or '.join(MODELS)} model; remove it")
    return onnx_tests.import_node_tests(expanded) if source == NODE_TESTS else onnx_tests.import_test_folders(path)


def _account(title: str, by_reason: Mapping[str, list[str]], verbose: bool) -> None:
    if not by_reason:
        return
    click.echo(f"{title} {len({name for names in by_reason.values() for name in names}):,}:")
    for reason, names in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        click.echo(printable(f"{len(names):>7,}  {reason}"))
        for name in names if verbose else ():
            click.echo(printable(f"           {name}"))
