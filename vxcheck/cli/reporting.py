"""The report options that commands share, and the way each of them ends."""

from __future__ import annotations

import functools
import importlib
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

import click

from vxcheck.errors import InputError, InputErrors, Where

if TYPE_CHECKING:
    from vxcheck.verdict.result import Report, Result

Command = TypeVar("Command", bound=Callable[..., Any])
FORMATS = {
    "json": "a JSON report",
    "junit": "JUnit XML",
    "html": "a self-contained HTML report",
    "markdown": "a summary",
}
_INPUTS = (
    ".yaml", ".yml", ".npy", ".npz", ".safetensors", ".pb", ".bin", ".raw", ".csv", ".tensor", ".png", ".onnx",
    ".tflite", ".py", ".c", ".h", ".so", ".sh",
)  # fmt: skip
_PRESENTED = "vxcheck.presented"


def report_options(command: Command) -> Command:
    """Adds -v and an option for each format. Take them as `**reporting`, and pass them to `present`."""
    command = _guarded(command)
    for name, what in reversed(FORMATS.items()):
        command = click.option(f"--{name}", metavar="FILE", type=click.Path(dir_okay=False), help=f"Write {what}.")(
            command
        )
    return click.option("-v", "--verbose", is_flag=True, help="Show every case.")(command)


def _guarded(command: Command) -> Command:
    """No report replaces an input, and a command that cannot start leaves no earlier report to pass for its own."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> Any:
        _refuse_inputs(arguments)
        try:
            return command(**arguments)
        except (InputError, KeyboardInterrupt) as error:
            if not click.get_current_context().meta.get(_PRESENTED):
                from vxcheck.verdict.result import Report

                errors = list(map(str, error.each())) if isinstance(error, InputError) else []
                _write(Report(errors=errors, interrupted=not errors), arguments)
            raise

    return cast(Command, guarded)


def _refuse_inputs(arguments: Mapping[str, Any]) -> None:
    others = [value for name, value in arguments.items() if name not in FORMATS]
    words = [word for value in others for word in (value if type(value) is tuple else [value]) if isinstance(word, str)]
    # An engine's file follows its colon, and an archive's member its #.
    named = [part for word in words for part in (word, *re.split(r"[:#\s]", word))]
    taken = {os.path.realpath(part) for part in named if os.path.isfile(part)}
    for name in FORMATS:
        if (path := arguments[name]) and (os.path.isfile(path) or not os.path.exists(path)):
            is_input = os.path.isfile(path) and (
                path.lower().endswith(_INPUTS) or os.path.basename(path) == "case.json"
            )
            if is_input or os.path.realpath(path) in taken:
                problem = f"--{name} would overwrite this file, which is {'not a report' if is_input else 'in use'}"
                raise InputError(f"{problem}; give the report a name of its own", Where(path))
            taken.add(os.path.realpath(path))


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
    broken = None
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
    except OSError as error:
        # Most often a closed pipe, which should not cost the reports.
        report.errors.append(f"{error.filename or 'output'}: {error.strerror}")
        broken = error
    finally:
        terminal.close()
        getattr(stream, "close", lambda: None)()
    report.seconds = report.seconds or time.perf_counter() - started
    # Files first: they matter more than a terminal that may have gone away.
    errors += _write(report, reporting)
    click.get_current_context().meta[_PRESENTED] = True
    if broken:
        raise broken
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
