"""The command line: one file a command, loaded on use, so that `--help` loads no NumPy."""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import click

from vxcheck import __version__
from vxcheck.cli import reporting
from vxcheck.errors import InputError, Where, suggest
from vxcheck.reports import github
from vxcheck.reports.text import printable

COMMANDS = {
    "run": "Run cases on one or more engines.",
    "diff": "Compare two tensor files or folders, or judge case folders.",
    "check": "Check a kernel against a PyTorch module, in KernelBench's form.",
    "export": "Write cases as folders, C sources or ONNX test folders.",
    "import": "Write specs from ONNX's tests, or from a model.",
    "fuzz": "Generate cases, shrink the failures and write them as specs.",
    "freeze": "Record the frozen goldens from an engine.",
    "lint": "Find invalid specs, and cases that a wrong kernel would pass.",
    "report": "Merge JSON reports, compare them and render them again.",
    "ops": "List the ops, or describe one.",
    "engines": "List the engines.",
    "profiles": "List the shipped profiles, or print one.",
    "probe": "Find an engine's arithmetic, and write its profile.",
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

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _errors_in_a_line():
            if not ctx.resilient_parsing:
                reporting.claim_reports(ctx, args)
            return super().parse_args(ctx, args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"there is no command '{printable(args[0])}'; {suggest(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with _errors_in_a_line(), reporting.failures_reported(ctx):
            super().invoke(ctx)
            sys.stdout.flush()


@contextmanager
def _errors_in_a_line() -> Iterator[None]:
    # click would turn an interrupt and a closed pipe into exit 1, which here means a failed case.
    try:
        yield
    except InputError as error:
        errors = error.each()
        with suppress(OSError):
            github.annotate(((each.where or Where(""), "vxcheck", each.message) for each in errors), len(errors))
        _stop(2, *(f"error: {each}" for each in errors), *([f"{len(errors):,} errors"] if len(errors) > 1 else []))
    except KeyboardInterrupt:
        _stop(130, "interrupted")
    except MemoryError:
        _stop(2, "error: out of memory; make the input smaller")
    except OSError as error:
        _stop(2, f"error: {error.filename or 'output'}: {error.strerror or error}")


def _stop(code: int, *lines: str) -> NoReturn:
    message = "".join(printable(line, keep_lines=True) + "\n" for line in lines)
    for stream, text in ((sys.stdout, ""), (sys.stderr, message)):
        try:
            stream.write(text)
            stream.flush()
        except OSError:
            # Python flushes the stream again as it exits, and would print a traceback and change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="vxcheck")
def vxcheck() -> None:
    """A test-vector harness for neural-network and vision kernels."""


def main() -> None:
    # Modules, cases and results live until the end, so frequent collections, and the one at exit, find nothing.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    # CI systems cancel a job with SIGTERM, and its reports should still be written.
    for name in ("SIGINT", "SIGTERM", "SIGBREAK" if sys.platform == "win32" else "SIGHUP"):
        # A script's background job starts with SIGINT ignored; only nohup's choice is kept.
        if name != "SIGHUP" or signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], signal.default_int_handler)
    for name in ("stdin", "stdout", "stderr"):
        # A daemon may start us with these closed, and a worker's pipe would then take the number.
        if getattr(sys, name) is None:
            null = open(os.devnull, "r+")  # noqa: SIM115
            setattr(sys, name, null)
            setattr(sys, f"__{name}__", null)
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            settings = {"line_buffering": bool(stream.line_buffering), "write_through": stream.write_through}
            setattr(sys, name, github.SafeOutput(stream.buffer, stream.encoding, "backslashreplace", None, **settings))
    vxcheck(prog_name="vxcheck")
