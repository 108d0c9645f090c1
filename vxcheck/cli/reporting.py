"""The report options that commands share, and the way each of them ends."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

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
_UNWRITTEN = "vxcheck.reports"
"""In click's context: the reports that the command still owes, by format."""


def report_options(command: Command) -> Command:
    """Adds -v and an option for each format. Take them as `**reporting`, and pass them to `present`."""
    for name, what in reversed(FORMATS.items()):
        option = click.option(f"--{name}", metavar="FILE", type=click.Path(dir_okay=False), help=f"Write {what}.")
        command = option(command)
    return click.option("-v", "--verbose", is_flag=True, help="Show every case.")(command)


def claim_reports(ctx: click.Context, words: Sequence[str]) -> None:
    """Deal with earlier reports before click reads the options, since it stops at the first bad one."""
    paths, others, followers = {}, list[str](), {}
    waiting = list(words)
    while waiting:
        option, equals, value = (word := waiting.pop(0)).partition("=")
        if word == "--":
            others, waiting = others + waiting, []
        elif option[:2] == "--" and option[2:] in FORMATS and (equals or waiting):
            paths[option[2:]] = value if equals else waiting.pop(0)
            followers[option[2:]] = waiting[0] if waiting and not equals else ""
        else:
            others.append(word)
    if not (paths := {name: path for name, path in paths.items() if path}) or {"-h", "--help"} & {*others}:
        return
    from vxcheck.reports import files
    from vxcheck.verdict.result import Report

    refused, merging = {}, words[0] == "report"
    if merging and "json" in paths and _is_meant_as_input(paths["json"], followers["json"]):
        problem = "--json would overwrite this file, which looks like one of the reports to merge"
        refused["json"] = InputError(f"{problem}; give the merged report a name of its own", Where(paths.pop("json")))
    # An engine's file follows its colon, and an archive's member its #.
    inputs = [part for word in others for part in (word, word.partition(":")[2], *re.split(r"[:#=\s]", word))]
    refused |= files.claim(paths, inputs, merging)
    ctx.meta[_UNWRITTEN] = paths = {name: path for name, path in paths.items() if name not in refused}
    if refused:
        files.write(Report(errors=list(map(str, refused.values())), merged=merging), paths)
        raise InputErrors(refused.values())


def _is_meant_as_input(path: str, next_word: str) -> bool:
    """`report --json shard-*.json`, with the output's name forgotten, would lose the first shard."""
    from vxcheck.reports import merge

    try:
        old = merge.read(path) if os.path.isfile(path) else None
    except InputError:
        return False
    return old is not None and (old.shard is not None or (os.path.isfile(next_word) and not old.merged))


@contextmanager
def failures_reported(ctx: click.Context) -> Iterator[None]:
    """A command that stops before `present` has written its reports still says why in them."""
    try:
        yield
    except (InputError, click.ClickException, KeyboardInterrupt, MemoryError, OSError) as error:
        if paths := ctx.meta.pop(_UNWRITTEN, None):
            from vxcheck.reports import files
            from vxcheck.verdict.result import Report

            errors = [str(each) or repr(each) for each in (error.each() if isinstance(error, InputError) else [error])]
            interrupted = isinstance(error, KeyboardInterrupt)
            merged = ctx.invoked_subcommand == "report"
            files.write(Report(errors=[] if interrupted else errors, interrupted=interrupted, merged=merged), paths)
        raise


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
    from vxcheck.reports import files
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
    errors += files.write(report, {name: reporting[name] for name in FORMATS if reporting[name]})
    click.get_current_context().meta.pop(_UNWRITTEN, None)
    if broken:
        raise broken
    if report.results or not errors:
        terminal.finish(table)
    sys.stdout.flush()
    if errors:
        raise InputErrors(errors)
    sys.exit(report.exit_code)
