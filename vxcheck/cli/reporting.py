"""The report options that commands share, and the way each of them ends."""

from __future__ import annotations

import importlib
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from vxcheck.errors import InputError, InputErrors

if TYPE_CHECKING:
    from vxcheck.verdict.result import Report, Result

Command = TypeVar("Command", bound=Callable[..., Any])
FORMATS = {
    "json": "a JSON report",
    "junit": "JUnit XML",
    "html": "a self-contained HTML report",
    "markdown": "a summary",
}


def report_options(command: Command) -> Command:
    """Adds -v and an option for each format. Take them as `**reporting`, and pass them to `present`."""
    for name, what in reversed(FORMATS.items()):
        command = click.option(f"--{name}", metavar="FILE", type=click.Path(dir_okay=False), help=f"Write {what}.")(
            command
        )
    return click.option("-v", "--verbose", is_flag=True, help="Show every case.")(command)


def present(
    results: Iterable[Result],
    reporting: Mapping[str, Any],
    report: Report | None = None,
    total: int | None = None,
    table: bool = True,
) -> NoReturn:
    """Show results as they come, write the reports, and exit with the run's code. Ctrl-C reports what has run.

    Results are added to `report`. A generator may still change it once it has yielded its last result.
    """
    from vxcheck.reports.terminal import Terminal
    from vxcheck.verdict.result import Report

    report = Report() if report is None else report
    terminal = Terminal(report, total, reporting["verbose"])
    started = time.perf_counter()
    stream = iter(results)
    errors: list[InputError] = []
    try:
        for result in stream:
            report.results.append(result)
            report.engines.setdefault(result.engine, "")
            terminal.add(result)
    except KeyboardInterrupt:
        report.interrupted = True
    except InputError as error:
        errors = error.each()
        report.errors += map(str, errors)
    finally:
        terminal.close()
        getattr(stream, "close", lambda: None)()
    report.seconds = report.seconds or time.perf_counter() - started
    # Files first: they matter more than a terminal that may have gone away.
    errors += _write(report, reporting)
    if report.results or not errors:
        terminal.finish(table)
    sys.stdout.flush()
    if errors:
        raise InputErrors(errors)
    sys.exit(report.exit_code)


def _write(report: Report, reporting: Mapping[str, Any]) -> list[InputError]:
    errors = []
    for name in FORMATS:
        if reporting[name]:
            try:
                importlib.import_module(f"vxcheck.reports.{name}").write(report, reporting[name])
            except InputError as error:
                errors.append(error)
    return errors
