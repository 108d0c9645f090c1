"""The command line: one file a command, loaded on use, so that `--help` loads no NumPy."""

from __future__ import annotations

import importlib
import os
import signal
import sys
from typing import NoReturn

import click

from vxcheck import __version__
from vxcheck.errors import InputError, Where
from vxcheck.reports import github
from vxcheck.reports.text import printable

COMMANDS = {
    "run": "Run cases on one or more engines.",
    "diff": "Compare two tensor files or folders, or judge case folders.",
    "export": "Write cases as folders, C sources or ONNX test folders.",
    "import": "Write specs from ONNX's tests, or from a model.",
    "fuzz": "Generate cases, shrink the failures and write them as specs.",
    "freeze": "Record the frozen goldens from an engine.",
    "lint": "Find invalid specs, and cases that a wrong kernel would pass.",
    "report": "Merge JSON reports, compare them and render them again.",
    "ops": "List the ops, or describe one.",
    "engines": "List the engines.",
    "init": "Write a working starter: spec, python or c.",
    "schema": "Print the JSON Schema of specs or of reports.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"vxcheck.cli.{'import_' if cmd_name == 'import' else cmd_name}")
        return next(value for value in vars(module).values() if isinstance(value, click.Command))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> None:
        # click would turn an interrupt and a closed pipe into exit 1, which here means a failed case.
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except InputError as error:
            errors = error.each()
            for line in github.annotations((each.where or Where(""), "vxcheck", each.message) for each in errors):
                click.echo(line)
            _stop(2, *(f"error: {each}" for each in errors), *([f"{len(errors)} errors"] if len(errors) > 1 else []))
        except KeyboardInterrupt:
            _stop(130, "interrupted")
        except MemoryError:
            _stop(2, "error: out of memory; make the input smaller")
        except OSError as error:
            # Python flushes stdout again as it exits, and would print a traceback.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            _stop(2, f"error: {error.filename or 'output'}: {error.strerror or error}")


def _stop(code: int, *lines: str) -> NoReturn:
    click.echo("\n".join(printable(line, keep_lines=True) for line in lines), err=True)
    sys.exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="vxcheck")
def vxcheck() -> None:
    """A test-vector harness for neural-network and vision kernels."""


def main() -> None:
    # CI systems cancel a job with SIGTERM, and its reports should still be written.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    vxcheck(prog_name="vxcheck")
