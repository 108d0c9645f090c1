"""`--against`: another engine computes the `reference` goldens."""

from __future__ import annotations

from itertools import zip_longest

from vxcheck.engines.base import Failed, Faulty, Outputs
from vxcheck.errors import Rejected, Unsupported
from vxcheck.runner.driver import Driver, Options, Ran
from vxcheck.runner.task import Lost, Watch
from vxcheck.runner.workers import Workers
from vxcheck.tensor.dtypes import BY_NAME
from vxcheck.verdict.trial import Oracle, Trial


class _GoldenDriver(Driver):
    """Answers a trial with what the engine gave, or with why it gave nothing."""

    def __call__(self, trial: Trial | None) -> Ran | Exception | None:
        try:
            return trial and self.run(trial)
        except Unsupported as error:
            return Unsupported(str(error))
        except Exception as error:
            kind = "" if isinstance(error, Rejected | Failed | Faulty) else f"{type(error).__name__}: "
            return Failed(f"{kind}{error}", self.watch.printed() + getattr(error, "log", ""))
        finally:
            self.watch.printed()


def _complete(trial: Trial, outputs: Outputs) -> Outputs:
    for name, output in zip_longest(trial.graph.outputs, outputs[: len(trial.graph.outputs)]):
        if (golden := trial.case.golden(name)) and golden.recipe.source == "reference":
            if output is None:
                raise Failed(f"{name} is missing")
            if output.dtype.name not in BY_NAME:
                raise Failed(f"{name} is {output.dtype.name}, which is no tensor type")
    return outputs


def oracle(name: str, lower: bool, located: dict[str, str], watch: Watch) -> Oracle:
    """The engine of `--against`. If the engine under test is isolated, this one gets a process of its own.

    In one process, two versions of a kernel would share whichever of their modules or libraries was loaded first, and
    so agree. And a crash of this one would count against the other.
    """
    source = _GoldenDriver(name, Options(lower=lower))
    source.located = located
    # It ends with the worker that owns it, whose lifeline it holds.
    worker = Workers(source, 1, watch.timeout, threads=1) if watch.isolated else None

    def ask(trial: Trial | None) -> Ran | Exception | Lost | None:
        return source(trial) if worker is None else [answer for _, answer in worker.map([trial])].pop()

    def outputs(trial: Trial) -> Outputs:
        answer = ask(trial._replace(reference=None, refusal=None))
        try:
            if isinstance(answer, Ran):
                return _complete(trial, answer.sound_outputs(trial))
            raise Failed(answer.reason, answer.log) if isinstance(answer, Lost) else answer or Failed("")
        except Unsupported as error:
            raise Unsupported(f"--against {name}: {error}") from None
        except Failed as error:
            raise Failed(f"--against {name} gave no golden: {error}", error.log) from None

    if worker is None:
        source.start(watch)
    # An engine that cannot load is bad usage, and must say so now.
    ask(None)
    return Oracle(name, outputs)
