"""vxcheck fuzz"""

from __future__ import annotations

import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vxcheck.cli import options
from vxcheck.cli.reporting import present, report_options
from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.reports import text

if TYPE_CHECKING:
    from vxcheck.fuzz.drawn import Version
    from vxcheck.ir.profile import Profile
    from vxcheck.spec.select import Filter
    from vxcheck.spec.tolerance import Tolerance
    from vxcheck.verdict.result import Result

_SECONDS = 30
_LEAST_SHRINK_SECONDS = 20


@click.command()
@click.argument("ops", nargs=-1)
@options.only
@options.engines
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="fuzz-failures",
    show_default=True,
    help="Where the specs of failures go.",
)
@click.option("--cases", type=click.IntRange(1), metavar="N", help="Draw this many cases.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help=f"Draw cases for this long.  [default: {_SECONDS}, without --cases]",
)
@click.option("--seed", type=int, default=0, metavar="N", show_default=True, help="Another seed draws other cases.")
@click.option(
    "--shrink-seconds",
    type=click.FloatRange(0),
    metavar="S",
    help=f"Then shrink for at most this long.  [default: as --seconds, and at least {_LEAST_SHRINK_SECONDS}]",
)
@click.option(
    "--suite",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the few cases that reach all the code of a lib: kernel built with -fsanitize-coverage.",
)
@options.tolerance
@options.profile
@options.vary
@click.option("--against", metavar="ENGINE", help="This engine computes the goldens, in the reference's place.")
@click.option("--lower", is_flag=True, help="Offer your engine the ONNX lowering of an op that it declines.")
@click.option("--known-failures", metavar="FILE", type=click.Path(dir_okay=False), help="Expect the failures it lists.")
@options.placement_within(10)
@report_options
def fuzz(
    ops: tuple[str, ...],
    only: Filter,
    engines: tuple[str, ...],
    output: Path,
    cases: int | None,
    seconds: float | None,
    seed: int,
    shrink_seconds: float | None,
    suite: Path | None,
    tolerance: Tolerance | None,
    profile: Profile | None,
    vary: tuple[str, ...],
    against: str | None,
    lower: bool,
    known_failures: str | None,
    jobs: int | None,
    timeout: float,
    in_process: bool,
    **reporting: Any,
) -> None:
    """Draw cases for OPS, shrink those that the engine gets wrong, and write each fault as a spec.

    An op is a name (Conv), a dialect (onnx, tflite, ...) or a pattern ('*Pool*'). The default is every op.
    """
    from vxcheck.fuzz.campaign import Campaign, FuzzReport, Settings
    from vxcheck.runner.driver import Options
    from vxcheck.runner.known import KnownFailures

    names = list(dict.fromkeys(engines or ["reference"]))
    if suite:
        _check_suite(suite, names)
    seconds = seconds or (math.inf if cases else _SECONDS)
    settings = Settings(
        _checked(ops, [*names, against], output, only),
        output,
        seed,
        cases or math.inf,
        seconds,
        max(seconds, _LEAST_SHRINK_SECONDS) if shrink_seconds is None else shrink_seconds,
        Options(tolerance, against, lower=lower, explain=False, profile=profile, vary=vary),
        options.placed(jobs, timeout, in_process),
        KnownFailures(known_failures),
        only,
        suite,
    )
    rerun = ["--against", against] * bool(against) + ["--lower"] * lower
    rerun += [*(["--profile", profile.name] if profile else []), *(word for kind in vary for word in ("--vary", kind))]
    report = FuzzReport(engines=dict.fromkeys(names, ""), options=[word for word in rerun if word])

    def results() -> Iterator[Result]:
        for name in names:
            with _Progress() as progress:
                found = Campaign(name, settings, report, text.details, progress.show).run()
            yield from found
            if report.interrupted:
                return

    present(results(), reporting, report, table=False)


def _checked(ops: tuple[str, ...], engines: list[str | None], folder: Path, only: Filter) -> list[Version]:
    """The ops to draw. All that is wrong with the command is said now, not after the search."""
    from vxcheck.engines.registry import find
    from vxcheck.fuzz.selection import select_ops

    errors, versions = [], []
    try:
        versions = select_ops(ops, only)
    except InputError as error:
        errors += error.each()
    for name in filter(None, engines):
        try:
            find(name)
        except InputError as error:
            errors.append(error)
    if not _is_writable(folder):
        errors.append(InputError("cannot write there; choose another folder with -o", Where(str(folder))))
    if errors:
        raise InputErrors(errors)
    return versions


def _check_suite(path: Path, engines: list[str]) -> None:
    if len(engines) > 1 or not engines[0].startswith("lib:"):
        raise InputError("--suite follows the code of one shared library; name it with -e lib:PATH")
    if path.suffix not in (".yaml", ".yml") or not _is_writable(path.parent):
        raise InputError("cannot write a spec there; give --suite a .yaml file in a writable folder", Where(str(path)))
    for taken in filter(os.path.lexists, (path, path.with_suffix(".npz"))):
        raise InputError("exists already; remove it, or give --suite another name", Where(str(taken)))


def _is_writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


class _Progress:
    """One line that is redrawn in a terminal; in a log, a line every ten seconds."""

    def __init__(self) -> None:
        self.live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.interval = 0.2 if self.live else 10
        self.due = time.monotonic() + self.interval

    def __enter__(self) -> _Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.live:
            click.echo("\r\x1b[K", nl=False, err=True)

    def show(self, words: Callable[[], str]) -> None:
        if time.monotonic() >= self.due:
            self.due, line = time.monotonic() + self.interval, text.printable(words())
            fitted = f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K"
            click.echo(fitted if self.live else line, nl=not self.live, err=True)
