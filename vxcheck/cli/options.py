"""Options that several commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import click

from vxcheck.runner.task import DEFAULT_TIMEOUT, Placement

if TYPE_CHECKING:
    from vxcheck.ir.profile import Profile
    from vxcheck.spec.tolerance import Tolerance

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _tolerance(ctx: click.Context, parameter: click.Parameter, value: str | None) -> Tolerance | None:
    from vxcheck.spec.tolerance import parse

    return None if value is None else parse(value)


def _profile(ctx: click.Context, parameter: click.Parameter, value: str | None) -> Profile | None:
    if value is None:
        return None
    from vxcheck.spec.profile import load

    return load(value)


def _engine_names(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from vxcheck.engines.registry import entries

    return [name for name in entries() if name.startswith(start)]


selection = _together(
    click.argument("paths", nargs=-1, type=click.Path()),
    click.option("-k", "keyword", metavar="EXPR", help="Only ids that hold this text; join with and, or, not."),
    click.option("--tags", metavar="EXPR", help="Only cases with these tags. Name nightly to include that tier."),
)
engines = click.option(
    "-e",
    "--engine",
    "engines",
    multiple=True,
    metavar="ENGINE",
    shell_complete=_engine_names,
    help="An engine; repeat it for several. `vxcheck engines` lists them.  [default: reference]",
)


def placement_within(seconds: int) -> Callable[[Command], Command]:
    """The options for workers, with that timeout as the default."""
    return _together(
        click.option("-j", "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Workers.  [default: the cores]"),
        click.option(
            "--timeout",
            type=click.FloatRange(0),
            default=seconds,
            metavar="S",
            help=f"Seconds that an engine may take for one case; 0 for no limit.  [default: {seconds}]",
        ),
        click.option("--in-process", is_flag=True, help="No workers and no timeout, for a debugger."),
    )


placement = placement_within(DEFAULT_TIMEOUT)
tolerance = click.option(
    "--tolerance",
    metavar="T",
    callback=_tolerance,
    help="Replace every tolerance: auto, exact, bitwise, or pairs such as abs=1e-5,rel=1e-3.",
)
profile = click.option(
    "--profile",
    metavar="NAME_OR_FILE",
    callback=_profile,
    help="The arithmetic that the engine promises; `vxcheck profiles` lists some.  [default: the engine's own]",
)
vary = click.option(
    "--vary",
    multiple=True,
    type=click.Choice(["strides", "in-place"]),
    callback=lambda ctx, parameter, kinds: tuple(dict.fromkeys(kinds)),
    help="Also give the kernel strided views, or an output that shares an input's memory. Repeat it for both.",
)


def only(command: Command) -> Command:
    """Adds --dtype and --attr, which the command takes as one `Filter` named `only`."""

    @click.option("--dtype", multiple=True, metavar="DTYPE,...", help="Only cases whose first input has one of these.")
    @click.option("--attr", multiple=True, metavar="NAME=VALUE,...", help="Only these values, where an op has NAME.")
    @functools.wraps(command)
    def filtered(dtype: tuple[str, ...], attr: tuple[str, ...], **arguments: Any) -> Any:
        from vxcheck.spec.select import Filter

        return command(only=Filter.parse(dtype, attr), **arguments)

    return cast(Command, filtered)


def placed(jobs: int | None, timeout: float, in_process: bool) -> Placement:
    return Placement(jobs, timeout or None, in_process, fork=True)
