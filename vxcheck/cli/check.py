"""vxcheck check"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from vxcheck.cli import options
from vxcheck.cli.reporting import present, report_options

if TYPE_CHECKING:
    from vxcheck.verdict.result import Result

_FILE = click.Path(exists=True, dir_okay=False)


@click.command()
@click.argument("problem", type=_FILE)
@click.argument("solution", type=_FILE)
@options.profile
@click.option("--device", metavar="DEVICE", help="A PyTorch device.  [default: cuda if there is one, else cpu]")
@click.option(
    "--dtype", type=click.Choice(["float64", "float32", "float16", "bfloat16"]), help="Cast inputs and parameters."
)
@click.option("--grad", is_flag=True, help="Check the gradients too.")
@click.option("--eval", "evaluation", is_flag=True, help="Put both modules in evaluation mode, as dropout needs.")
@click.option("--strided/--no-strided", default=True, help="Also call the solution on strided views.  [default: on]")
@click.option("--seed", type=click.IntRange(0, 1 << 62), default=0, metavar="N", help="Of inputs and parameters.")
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    default=600,
    metavar="S",
    help="Seconds to load the solution, and for each call; 0 for no limit.  [default: 600]",
)
@click.option("--in-process", is_flag=True, help="No worker and no timeout, for a debugger.")
@report_options
def check(timeout: float, in_process: bool, **arguments: Any) -> None:
    """Check ModelNew in SOLUTION against Model, get_inputs and get_init_inputs in PROBLEM, as KernelBench has them."""
    from dataclasses import fields

    from vxcheck.runner.plan import profile_record
    from vxcheck.runner.task import Lost, Watch
    from vxcheck.runner.workers import Workers
    from vxcheck.spec.profile import load
    from vxcheck.torch_check.problem import ENGINE, Problem
    from vxcheck.verdict.result import Report

    task = Problem(**{field.name: arguments[field.name] for field in fields(Problem)})
    report = Report(engines={ENGINE: ""})

    def results() -> Iterator[Result]:
        if in_process:
            greeting, answer = task.start(Watch()), task(None)
        else:
            with Workers(task, 1, timeout or None) as workers:
                ((_, answer),) = workers.map([ENGINE])
                greeting = workers.greeting
        report.engines[ENGINE], report.profiles[ENGINE] = greeting[0], profile_record(task.profile or load(greeting[1]))
        if isinstance(answer, Lost):
            lost, answer = answer, task.result()
            answer.status, answer.reason, answer.log = lost
        yield answer

    present(results(), arguments, report, 1, table=False)
